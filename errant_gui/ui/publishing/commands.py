"""Menu commands for publishing. Their dialogs are imported lazily."""

from errant_gui.publishing.interchange.model import InterchangeFormat
from errant_gui.publishing.interchange.registry import INTERCHANGE_FORMATS
from errant_gui.ui.common.command import Command, MenuCommands
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.export_prompts import prompt_export_data
from errant_gui.ui.file_prompts import prompt_import_elan
lazy from errant_gui.ui.publishing.clip_dialog import ClipDialog
lazy from errant_gui.ui.publishing.figure_dialog import FigureDialog
lazy from errant_gui.ui.publishing.interchange import prompt_export_shots
lazy from errant_gui.ui.publishing.methods_dialog import open_methods_dialog, prompt_reproduction


def _open_figure_dialog(context: AppContext) -> None:
    FigureDialog(context).open()


def _open_clip_dialog(context: AppContext) -> None:
    ClipDialog(context).open()


def _create_interchange_command(file_format: InterchangeFormat) -> Command:
    return Command(
        f"export_{file_format.name}",
        file_format.menu_text,
        lambda context: prompt_export_shots(context, file_format),
        description=file_format.menu_description,
    )


def _open_methods_dialog(context: AppContext) -> None:
    open_methods_dialog(context)


def _prompt_reproduction(context: AppContext) -> None:
    prompt_reproduction(context)


MENUS: MenuCommands = {
    "&Shot": (
        Command(
            "import_elan",
            "Import ELAN File…",
            prompt_import_elan,
            description=(
                "Import the shots and notes of an ELAN file. Your own are neither lost nor "
                "duplicated."
            ),
        ),
    ),
    "&Analysis": (
        None,
        Command(
            "repeat",
            "Repeat an Analysis…",
            _prompt_reproduction,
            requires_film=False,
            description=(
                "Repeat an analysis from its record file, and check that the results agree."
            ),
        ),
    ),
    "E&xport": (
        None,
        Command(
            "export_figure",
            "Export Figure…",
            _open_figure_dialog,
            "Ctrl+Shift+F",
            description="This view, a contact sheet or a plot, as PDF, SVG or PNG with a caption.",
        ),
        Command(
            "export_clip",
            "Export Clip…",
            _open_clip_dialog,
            description="This view in motion, as a video.",
        ),
        None,
        Command(
            "export_tables",
            "Export Tables…",
            lambda context: prompt_export_data(context, include_arrays=False),
            description="Shots, notes and every frame's activations, for a spreadsheet.",
        ),
        Command(
            "export_tables_decimal_comma",
            "Export Tables with Decimal Commas…",
            lambda context: prompt_export_data(context, include_arrays=False, decimal_comma=True),
            description="The same tables, for spreadsheets that write 1,5 instead of 1.5.",
        ),
        *map(_create_interchange_command, INTERCHANGE_FORMATS.values()),
        None,
        Command(
            "methods",
            "Methods and Record…",
            _open_methods_dialog,
            description=(
                "A methods paragraph for your paper, and a file from which others can repeat "
                "the analysis."
            ),
        ),
    ),
}
