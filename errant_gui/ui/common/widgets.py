"""Small widgets and widget factories shared by the panels."""

import html
from collections.abc import Callable

from PySide6.QtCore import QEvent, QRectF, QSize, Qt
from PySide6.QtGui import QAction, QImage, QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QBoxLayout,
    QDockWidget,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QSizePolicy,
    QStackedWidget,
    QToolButton,
    QWidget,
)

from errant_gui.core.types import ImageArray
from errant_gui.render.qt import style
from errant_gui.render.qt.style import ALIGN_LEFT, draw_text
from errant_gui.ui.common import theme

STRETCH = None


def create_label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Return a label whose text is never interpreted as markup."""
    text_label = QLabel()
    text_label.setTextFormat(Qt.TextFormat.PlainText)
    text_label.setText(text)
    text_label.setProperty("role", role)
    text_label.setWordWrap(wrap)
    return text_label


def create_styled_frame(object_name: str) -> QFrame:
    """Return a frame that the style sheet selects by `object_name`."""
    styled_frame = QFrame()
    styled_frame.setObjectName(object_name)
    return styled_frame


def create_chip_button(text: str, width: int, checkable: bool = True) -> QToolButton:
    """Return a small outlined button that does not take the focus when clicked."""
    button = QToolButton()
    button.setText(text)
    button.setProperty("role", "chip")
    button.setCheckable(checkable)
    button.setFixedSize(width, 18)
    return button


def format_tooltip(text: str) -> str:
    """Escape plain `text` as HTML for a tooltip, which also enables word wrap."""
    return f"<span>{html.escape(text).replace(chr(10), '<br>')}</span>" if text else ""


def escape_mnemonics(text: str) -> str:
    """Escape ampersands so that a menu or button does not treat them as mnemonics."""
    return text.replace("&", "&&")


def populate_layout[BoxLayoutT: QBoxLayout](
    layout: BoxLayoutT,
    *items: QWidget | QLayout | int | None,
    margins: tuple[int, int, int, int] = (0, 0, 0, 0),
    spacing: int = 6,
) -> BoxLayoutT:
    """Add widgets, layouts, spacings (integers, in pixels) and `STRETCH` items to `layout`."""
    layout.setContentsMargins(*margins)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch()
        elif isinstance(item, int):
            layout.addSpacing(item)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


def create_tool_button(action: QAction, icon_size: int = 18) -> QToolButton:
    button = QToolButton()
    button.setDefaultAction(action)
    button.setIconSize(QSize(icon_size, icon_size))
    return button


def create_icon_button(
    icon_name: str, tooltip: str, on_clicked: Callable[[], object], icon_size: int = 14
) -> QToolButton:
    button = QToolButton()
    button.setIcon(theme.get_icon(icon_name, "faint"))
    button.setIconSize(QSize(icon_size, icon_size))
    button.setToolTip(format_tooltip(tooltip))
    button.setAccessibleName(tooltip)
    button.clicked.connect(lambda: on_clicked())
    return button


def create_text_button(
    text: str, icon_name: str, tooltip: str, on_clicked: Callable[[], object]
) -> QToolButton:
    button = create_icon_button(icon_name, tooltip, on_clicked, 16)
    button.setText(text)
    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return button


def reserve_scroll_bar(area: QAbstractScrollArea, orientation: Qt.Orientation) -> None:
    """Always reserve the scroll bar's space, but draw its handle only if `area` can scroll."""
    if orientation is Qt.Orientation.Horizontal:
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        scroll_bar = area.horizontalScrollBar()
    else:
        area.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        scroll_bar = area.verticalScrollBar()
    scroll_bar.setEnabled(scroll_bar.maximum() > scroll_bar.minimum())
    scroll_bar.rangeChanged.connect(
        lambda minimum, maximum: scroll_bar.setEnabled(maximum > minimum)
    )


def draw_image(painter: QPainter, rect: QRectF, image: ImageArray | None) -> None:
    """Fill `rect` with a center crop of the RGB `image`, or with a flat color if it is None."""
    if image is None:
        painter.fillRect(rect, style.get_color("raised"))
        return
    height, width, _ = image.shape
    qimage = QImage(image.data, width, height, 3 * width, QImage.Format.Format_RGB888)
    scale = min(width / rect.width(), height / rect.height())
    source_rect = QRectF(0, 0, rect.width() * scale, rect.height() * scale)
    source_rect.moveCenter(QRectF(qimage.rect()).center())
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(rect, qimage, source_rect)


class CancellableLineEdit(QLineEdit):
    """A line edit in which Escape cancels the edit instead of triggering the window's shortcut."""

    def event(self, event: QEvent) -> bool:
        if not (isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape):
            return super().event(event)
        if event.type() == QEvent.Type.KeyPress:
            self.setModified(False)
            self.editingFinished.emit()
            self.clearFocus()
        event.accept()
        return True


class ElidedLabel(QWidget):
    """A line of plain text that is elided to fit, with the full text as its tooltip."""

    def __init__(self, color_name: str = "faint", alignment: Qt.AlignmentFlag = ALIGN_LEFT) -> None:
        super().__init__()
        self.text = ""
        self._color_name = color_name
        self._alignment = alignment
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setMinimumHeight(18)

    def set_text(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self.setToolTip(format_tooltip(text))
            self.update()

    def paintEvent(self, _: object) -> None:
        with QPainter(self) as painter:
            draw_text(
                painter, QRectF(self.rect()), self.text, self._color_name, 12, self._alignment
            )


class CompactStackedWidget(QStackedWidget):
    """A stacked widget whose minimum size is that of the current widget, not of the largest."""

    def __init__(self) -> None:
        super().__init__()
        self.currentChanged.connect(self.updateGeometry)

    def minimumSizeHint(self) -> QSize:
        current_widget = self.currentWidget()
        return (
            current_widget.minimumSizeHint().expandedTo(current_widget.minimumSize())
            if current_widget
            else QSize()
        )


class PanelDock(QDockWidget):
    """A dock with a minimal title bar. Dragging the bar moves it; double-clicking floats it."""

    def __init__(
        self, title: str, content: QWidget, *tool_buttons: QWidget, heading: QWidget | None = None
    ) -> None:
        super().__init__(title)
        self.setObjectName(title)
        self.setWidget(content)
        title_bar = QWidget()
        close_button = create_icon_button(
            "close", f"Close {title}. The View menu brings it back.", self.close, 11
        )
        close_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        items = heading or create_label(title.upper(), "heading"), *tool_buttons, close_button
        margins = 6 if heading else 12, 4, 5, 1
        populate_layout(QHBoxLayout(title_bar), *items, margins=margins, spacing=0).setStretch(0, 1)
        self.setTitleBarWidget(title_bar)

    def paintEvent(self, _: object) -> None:
        if self.isFloating():
            with QPainter(self) as painter:
                painter.fillRect(self.rect(), style.get_color("panel"))
                painter.setPen(style.get_color("faint"))
                painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
