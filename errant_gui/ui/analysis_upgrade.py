"""The commands and the status-bar banner that move a project to the current analysis."""

from PySide6.QtWidgets import QHBoxLayout, QWidget

from errant_gui.render.view_state import CanvasMode
from errant_gui.ui.common.command import Command, MenuCommands
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.common.widgets import (
    create_chip_button,
    create_icon_button,
    create_label,
    format_tooltip,
    populate_layout,
)
lazy from errant_gui.analysis.index_upgrade import create_switched_indexes
lazy from errant_gui.project.analysis_upgrade import (
    UPGRADE_SNAPSHOT_REASON,
    UpgradeBannerState,
    iter_flagged_names,
)

_UPGRADE_DESCRIPTION = (
    "Analyse the films again with the current method, which is more accurate and more repeatable. "
    "Your sub-dictionary names are carried over, or flagged if the match is doubtful. The old "
    "results are kept, so you can go back."
)


def _can_upgrade(context: AppContext) -> bool:
    project = context.session.project
    return project is not None and project.settings.uses_released_analysis


def _can_revert(context: AppContext) -> bool:
    project = context.session.project
    return project is not None and project.settings != project.settings.with_released_analysis()


def _upgrade_analysis(context: AppContext) -> None:
    if project := context.session.project:
        settings = project.settings.with_current_analysis()
        context.editor.set_settings(
            "Upgrade Analysis",
            settings,
            snapshot_reason=UPGRADE_SNAPSHOT_REASON,
            indexes=create_switched_indexes(project, True),
        )
        if any(film.edits.parts for film in project.films.values()):
            context.session.notification_posted.emit(
                "When the analysis finishes, check your names with Analysis ▸ Next Flagged Name."
            )


def _revert_analysis(context: AppContext) -> None:
    if project := context.session.project:
        context.editor.set_settings(
            "Use Old Analysis",
            project.settings.with_released_analysis(),
            indexes=create_switched_indexes(project, False),
        )


def _go_to_next_flagged_name(context: AppContext) -> None:
    session = context.session
    if not (session.project and session.film and session.shot):
        return
    position = session.film.id, session.shot.number
    flagged_name = min(
        iter_flagged_names(session.project),
        key=lambda name: ((key := (name.film.id, name.shot.number)) <= position, key),
        default=None,
    )
    if flagged_name is None:
        session.notification_posted.emit("No name is flagged in the analysed shots.")
        return
    session.playback.pause()
    if session.view.page:
        session.show_view(CanvasMode.DECOMPOSITION)
    session.go_to_frame(flagged_name.film.id, flagged_name.shot.frames.start)
    if flagged_name.number and not session.uses_shared_dictionary:
        session.select_layer(flagged_name.number - 1)
    session.notification_posted.emit(str(flagged_name))


MENUS: MenuCommands = {
    "&Analysis": (
        None,
        Command(
            "upgrade_analysis",
            "Upgrade Analysis",
            _upgrade_analysis,
            description=_UPGRADE_DESCRIPTION,
            is_available=_can_upgrade,
        ),
        Command(
            "revert_analysis",
            "Use the Analysis of Errant 0.2",
            _revert_analysis,
            description="Return to the earlier method. Any results that it produced are reused.",
            is_available=_can_revert,
        ),
        Command(
            "next_flagged_name",
            "Next Flagged Name",
            _go_to_next_flagged_name,
            description="Go to the next sub-dictionary name that may no longer match its motion.",
        ),
    )
}


class UpgradeBanner(QWidget):
    """Offers the upgrade while the project uses the analysis of 0.2, until it is dismissed."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context = context
        self.upgrade_button = create_chip_button("Upgrade", 62, False)
        self.upgrade_button.clicked.connect(context.actions["upgrade_analysis"].trigger)
        self.dismiss_button = create_icon_button(
            "close",
            "Dismiss this notice. You can upgrade later from the Analysis menu.",
            self._dismiss,
            10,
        )
        self.setToolTip(format_tooltip(_UPGRADE_DESCRIPTION))
        label = create_label("This project uses the analysis of Errant 0.2", "faint")
        items = label, 4, self.upgrade_button, self.dismiss_button
        populate_layout(QHBoxLayout(self), *items, margins=(0, 0, 4, 0), spacing=2)
        context.session.refreshed.connect(self.update_visibility)

    def _dismiss(self) -> None:
        self._context.editor.set_document("Dismiss Notice", UpgradeBannerState(is_dismissed=True))

    def update_visibility(self) -> None:
        project = self._context.session.project
        self.setVisible(
            project is not None
            and project.settings.uses_released_analysis
            and not project.get_document(UpgradeBannerState).is_dismissed
        )
