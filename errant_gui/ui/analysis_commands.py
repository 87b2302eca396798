"""The commands that configure and control the analysis."""

from functools import partial

from errant_gui.ui.common.command import Command, MenuCommands
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.settings_dialogs import AnalysisSettingsDialog


def _open_analysis_settings(context: AppContext) -> None:
    if project := context.session.project:
        on_apply = partial(context.editor.set_settings, "Analysis Settings")
        AnalysisSettingsDialog(context.window, project.settings, on_apply).open()


MENUS: MenuCommands = {
    "&Analysis": (
        Command(
            "method",
            "Analysis Settings…",
            _open_analysis_settings,
            "Ctrl+,",
            "tune-variant",
            "Choose the optical flow method and the thresholds for the whole project.",
        ),
        None,
        Command(
            "pause",
            "Pause Analysis",
            lambda context: context.session.analysis.pause(),
            description="Finish the tasks in progress, and then pause.",
        ),
        Command(
            "cancel",
            "Cancel Analysis",
            lambda context: context.session.analysis.cancel(),
            description="Stop immediately. Finished results are kept.",
        ),
        Command(
            "resume",
            "Resume Analysis",
            lambda context: context.session.analysis.resume(),
            description="Continue the analysis, and retry anything that failed.",
        ),
    ),
}
