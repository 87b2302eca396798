"""The rows of the Sub-dictionaries dock, and their menus."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Protocol

from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QIcon, QMouseEvent, QPainter, QPixmap
from PySide6.QtWidgets import (
    QAbstractButton,
    QColorDialog,
    QHBoxLayout,
    QMenu,
    QWidget,
)

from errant_gui.project.edits import SubDictionaryOverride
from errant_gui.project.sub_dictionaries import SubDictionary, format_override
from errant_gui.render.qt import style
from errant_gui.render.qt.style import ALIGN_RIGHT, draw_text
from errant_gui.render.tile_layout import get_sub_dictionary_color
from errant_gui.session.editor import ProjectEditor
from errant_gui.session.session import Session
from errant_gui.session.sub_dictionary_editor import SubDictionaryEditor
from errant_gui.ui.common import theme
from errant_gui.ui.common.motion_glyph import draw_motion_glyph
from errant_gui.ui.common.widgets import (
    STRETCH,
    CancellableLineEdit,
    ElidedLabel,
    create_chip_button,
    create_icon_button,
    escape_mnemonics,
    format_tooltip,
    populate_layout,
)

_MAX_NAME_LENGTH = 120
_MIN_CITABLE_STABILITY = 0.8
"""A lower stability is drawn in the warning color."""
_STABILITY_WIDTH = 70


class RowContainer(Protocol):
    """The members of the panel that its rows use."""

    share_scope: str
    motions: tuple[SubDictionary, ...]
    motion_editor: SubDictionaryEditor


class _ColorSwatchButton(QAbstractButton):
    def __init__(self, row: SubDictionaryRow) -> None:
        super().__init__()
        self._row = row
        self.setFixedSize(46, 30)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip(
            format_tooltip("Where it moves, and which way. Click to choose another colour.")
        )
        self.setAccessibleName("Colour")

    def paintEvent(self, _: object) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            draw_motion_glyph(
                painter, QRectF(self.rect()), self._row.sub_dictionary.pattern, self._row.color
            )
            if self.hasFocus():
                painter.setPen(style.get_color("accent"))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 3, 3)


def _add_target_menu(
    menu: QMenu,
    title: str,
    targets: Iterable[SubDictionary],
    on_chosen: Callable[[SubDictionary], None],
) -> None:
    submenu = menu.addMenu(title)
    for target in targets:
        swatch = QPixmap(10, 10)
        swatch.fill(QColor(get_sub_dictionary_color(target)))
        text = escape_mnemonics(f"{target.number}  {target.title}")
        submenu.addAction(QIcon(swatch), text, partial(on_chosen, target))
    submenu.setEnabled(not submenu.isEmpty())


def _show_menu(menu: QMenu, position: QPoint) -> None:
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    menu.popup(position)


class SubDictionaryRow(QWidget):
    def __init__(
        self,
        panel: RowContainer,
        session: Session,
        editor: ProjectEditor,
        sub_dictionary: SubDictionary,
    ) -> None:
        super().__init__()
        self._panel = panel
        self._session = session
        self._editor = editor
        self.sub_dictionary = sub_dictionary
        self._is_displayed = True
        self.setFixedHeight(37)
        self.color_button = _ColorSwatchButton(self)
        self.solo_button = create_chip_button("S", 18)
        self.color_button.clicked.connect(self.open_color_dialog)
        shortcut_hint = f" ({sub_dictionary.number})" if sub_dictionary.number < 10 else ""
        self.solo_button.setToolTip(f"Solo: show this one alone{shortcut_hint}")
        self.solo_button.clicked.connect(
            lambda: session.toggle_solo(self.sub_dictionary.number - 1)
        )
        self.visibility_button = create_icon_button(
            "eye-outline", "Show or hide", self._toggle_visibility, 14
        )
        self.menu_button = create_icon_button(
            "dots-horizontal", "Rename, merge and more", self._show_menu_at_button, 14
        )
        buttons = self.solo_button, self.visibility_button, self.menu_button
        for button in (self.color_button, *buttons):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        layout = populate_layout(
            QHBoxLayout(self), self.color_button, STRETCH, margins=(12, 0, 6, 1), spacing=2
        )
        for button in buttons:
            button.setFixedSize(18, 17)
            button.setStyleSheet("QToolButton { padding: 0; }")
            layout.addWidget(button, alignment=Qt.AlignmentFlag.AlignBottom)
        self.name_edit = CancellableLineEdit(self)
        self.name_edit.setMaxLength(_MAX_NAME_LENGTH)
        self.name_edit.hide()
        self.name_edit.editingFinished.connect(self._finish_renaming)
        self._rename_action = self.addAction("Rename", self.begin_renaming)
        self._rename_action.setShortcut("F2")
        self._rename_action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        self._pause_playback = session.playback.pause

    @property
    def is_selected(self) -> bool:
        return self._session.view.selected_layer == self.sub_dictionary.number - 1

    def select_motion(self) -> None:
        self._session.select_layer(self.sub_dictionary.number - 1, self.sub_dictionary.peak_frame)

    def create_menu(self) -> QMenu:
        motion = self.sub_dictionary
        motion_editor = self._panel.motion_editor
        others = [other for other in self._panel.motions if other is not motion]
        menu = QMenu(self)
        if motion.override and motion.is_uncertain:
            menu.addAction(
                "Confirm: This Is the Motion",
                lambda: self._editor.edit_sub_dictionary("Confirm", motion, name=motion.name),
            )
            if motion.name:
                assign = partial(motion_editor.assign_override, motion.override)
                _add_target_menu(menu, "Move the Name To", others, assign)
            menu.addSeparator()
        menu.addAction("Show Where and When", self.select_motion)
        menu.addAction(self._rename_action)
        menu.addAction("Change Colour…", self.open_color_dialog)
        if not motion.owner:
            menu.addSeparator()
            _add_target_menu(menu, "Merge With", others, partial(motion_editor.merge_pair, motion))
            if motion.members:
                menu.addAction("Split Again", partial(motion_editor.split_merged, motion))
        return menu

    def _show_menu_at_button(self) -> None:
        self._pause_playback()
        corner = self.menu_button.mapToGlobal(self.menu_button.rect().bottomLeft())
        _show_menu(self.create_menu(), corner)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._pause_playback()
        _show_menu(self.create_menu(), event.globalPos())

    @property
    def color(self) -> str:
        return (
            get_sub_dictionary_color(self.sub_dictionary)
            if self._is_displayed
            else style.THEME_COLORS["dim"]
        )

    def set_sub_dictionary(
        self, sub_dictionary: SubDictionary, is_displayed: bool, is_soloed: bool
    ) -> None:
        if (sub_dictionary.peak_frame, sub_dictionary.share) != (
            self.sub_dictionary.peak_frame,
            self.sub_dictionary.share,
        ):
            # Discard a name typed for a different sub-dictionary.
            self.name_edit.setModified(False)
            self.name_edit.hide()
        self.sub_dictionary = sub_dictionary
        self._is_displayed = is_displayed
        self.solo_button.setChecked(is_soloed)
        self.visibility_button.setIcon(
            theme.get_icon(
                "eye-off-outline" if sub_dictionary.is_hidden else "eye-outline", "faint"
            )
        )
        description = "\n".join(_describe_row(sub_dictionary, self._panel.share_scope))
        self.setAccessibleName(sub_dictionary.title)
        self.setToolTip(format_tooltip(description))
        self.update()

    def _toggle_visibility(self) -> None:
        hidden = not self.sub_dictionary.is_hidden
        self._editor.edit_sub_dictionary(
            "Hide" if hidden else "Show", self.sub_dictionary, hidden=hidden
        )

    def open_color_dialog(self) -> None:
        self._pause_playback()
        dialog = QColorDialog(QColor(get_sub_dictionary_color(self.sub_dictionary)), self.window())
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.colorSelected.connect(self._on_color_selected)
        dialog.open()

    def _on_color_selected(self, color: QColor) -> None:
        self._editor.edit_sub_dictionary("Change Colour", self.sub_dictionary, colour=color.name())

    def begin_renaming(self) -> None:
        # Otherwise playback could leave the shot while the name is being typed.
        self._pause_playback()
        self.name_edit.setText(self.sub_dictionary.name or self.sub_dictionary.description)
        self.name_edit.setPlaceholderText(self.sub_dictionary.description)
        self.name_edit.setGeometry(self._get_text_rect().toRect().adjusted(-3, 2, 2, -2))
        self.name_edit.show()
        self.name_edit.selectAll()
        self.name_edit.setFocus()

    def _finish_renaming(self) -> None:
        is_modified = self.name_edit.isModified()
        self.name_edit.setModified(False)
        self.name_edit.hide()
        if is_modified:
            self._editor.edit_sub_dictionary(
                "Rename", self.sub_dictionary, name=self.name_edit.text().strip()
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        if self.is_selected and self._session.playback.frame == self.sub_dictionary.peak_frame:
            self._session.set_view(selected_layer=None)
        else:
            self.select_motion()

    def mouseDoubleClickEvent(self, _: QMouseEvent) -> None:
        self.begin_renaming()

    def _get_text_rect(self) -> QRectF:
        left = self.color_button.geometry().right() + 9
        return QRectF(left, 2, self.width() - left - 6, self.height() - 4)

    def paintEvent(self, _: object) -> None:
        motion = self.sub_dictionary
        title_rect = self._get_text_rect()
        title_rect.setHeight(17)
        left = title_rect.x()
        detail_rect = QRectF(left, 20, self.solo_button.x() - left - 6, 14)
        with QPainter(self) as painter:
            if self.is_selected:
                painter.fillRect(self.rect(), style.get_color("hover"))
                painter.fillRect(0, 0, 3, self.height(), style.get_color(self.color))
            draw_text(painter, title_rect, str(motion.number), self.color, bold=True)
            title_rect.setLeft(left + (13 if motion.number < 10 else 20))
            icon_name = "alert-outline" if motion.is_uncertain else "set-merge"
            if motion.is_uncertain or motion.members:
                icon = theme.get_icon(icon_name, "warning" if motion.is_uncertain else "faint")
                icon.paint(painter, round(title_rect.right()) - 16, 3, 14, 14)
                title_rect.setRight(title_rect.right() - 19)
            draw_text(painter, title_rect, motion.title, "text" if self._is_displayed else "dim")
            if motion.stability is not None:
                # Compare the displayed value, so that equal texts have equal colors.
                is_unstable = round(motion.stability, 2) < _MIN_CITABLE_STABILITY
                color_name = "warning" if is_unstable else "faint"
                text = f"stability {motion.stability:.2f}"
                draw_text(painter, detail_rect, text, color_name, 10, ALIGN_RIGHT)
                detail_rect.setRight(detail_rect.right() - _STABILITY_WIDTH)
            draw_text(painter, detail_rect, motion.percentage, "faint", 10, ALIGN_RIGHT)
            bar_rect = QRectF(left, 26, detail_rect.width() - 28, 3)
            painter.fillRect(bar_rect, style.get_color("line"))
            bar_rect.setWidth(max(bar_rect.width() * motion.share, 1))
            painter.fillRect(bar_rect, style.get_color(self.color))


def _describe_row(motion: SubDictionary, share_scope: str) -> Iterator[str]:
    yield f"{motion.title}: {motion.percentage} of the {share_scope}'s motion."
    if motion.is_uncertain:
        yield (
            "This motion has changed since you edited it. Check it, and then confirm it in the ⋯ "
            "menu."
        )
    if motion.members:
        yield f"You merged {len(motion.members)} sub-dictionaries into this one."
    if motion.stability is not None:
        yield (
            f"Stability {motion.stability:.2f}: how alike it is, from 0 to 1, when the shot is "
            f"fitted again with small changes. Below {_MIN_CITABLE_STABILITY}, another copy of "
            "the film may divide this motion differently."
        )
    yield "Click to see where and when it moves. Double-click to rename."


class UnassignedNameRow(QWidget):
    """A user's name or merge that matches no motion, with a menu to move or discard it."""

    def __init__(self, panel: RowContainer, override: SubDictionaryOverride) -> None:
        super().__init__()
        self._panel = panel
        self.override = override
        self.label = ElidedLabel("warning")
        self.label.set_text(f"No motion matches “{format_override(override)}”")
        button = create_icon_button(
            "dots-horizontal",
            "Move or discard this name",
            lambda: _show_menu(self.create_menu(), self.mapToGlobal(self.rect().bottomLeft())),
        )
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        populate_layout(QHBoxLayout(self), self.label, button, margins=(12, 0, 4, 0))

    def create_menu(self) -> QMenu:
        motions = self._panel.motions
        motion_editor = self._panel.motion_editor
        menu = QMenu(self.window())
        if self.override.name:
            assign = partial(motion_editor.assign_override, self.override)
            _add_target_menu(menu, "Move the Name To", motions, assign)
        owner = motions[0].owner if motions else None
        menu.addAction("Discard", partial(motion_editor.discard_override, self.override, owner))
        return menu
