"""The commands that edit a film's cuts."""

from errant_gui.ui import (
    file_prompts,
)
from errant_gui.ui.common.command import Command, MenuCommands

MENUS: MenuCommands = {
    "&Shot": (
        Command(
            "split",
            "Split Here",
            lambda context: context.editor.split_shot(),
            "S",
            "content-cut",
            "Start a new shot at this frame.",
        ),
        Command(
            "merge_previous",
            "Merge with Previous",
            lambda context: context.editor.merge_shots(-1),
            "M",
        ),
        Command(
            "merge_next",
            "Merge with Next",
            lambda context: context.editor.merge_shots(1),
            "Shift+M",
        ),
        Command(
            "nudge_back",
            "Nudge Nearest Cut Earlier",
            lambda context: context.editor.nudge_nearest_cut(-1),
            ",",
        ),
        Command(
            "nudge_on",
            "Nudge Nearest Cut Later",
            lambda context: context.editor.nudge_nearest_cut(1),
            ".",
        ),
        None,
        Command(
            "import_shots",
            "Import Shot List…",
            file_prompts.prompt_import_shots,
            description=(
                "Import this film's cuts from a table, a chapter file, an editor's timeline "
                "or an ELAN file."
            ),
        ),
        Command(
            "import_chapters",
            "Use the Film's Chapters as Cuts",
            file_prompts.import_chapters,
            description="Use the chapter marks in the film's file as its cuts.",
        ),
        Command(
            "restore_cuts",
            "Restore Detected Cuts",
            lambda context: context.editor.restore_detected_cuts(),
            description="Discard your corrections to this film's cuts, and any imported shot list.",
        ),
    ),
}
