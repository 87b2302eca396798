"""Menu commands of the programme. Their dependencies are imported when they run."""

from typing import TYPE_CHECKING, cast

from errant_gui.render.view_state import PageKind
from errant_gui.ui.common.command import Command, MenuCommands
from errant_gui.ui.common.context import AppContext
lazy from errant_gui.ui.programme.editor import append_shot, reset_programme
lazy from errant_gui.ui.programme.export_dialog import open_projection_dialog

if TYPE_CHECKING:
    from errant_gui.ui.programme.page import ProgrammePage


def _add_shot(context: AppContext) -> None:
    if (film := context.session.film) and (shot := context.session.shot):
        append_shot(context.session, context.editor, film, shot)


def _add_title_card(context: AppContext) -> None:
    context.session.show_view(PageKind.PROGRAMME)
    cast("ProgrammePage", context.controls.get_current_page()).add_card()


def _reset_programme(context: AppContext) -> None:
    context.session.show_view(PageKind.PROGRAMME)
    reset_programme(context.session, context.editor)


def _export_projection(context: AppContext) -> None:
    open_projection_dialog(context)


MENUS: MenuCommands = {
    "Exhi&bit": (
        Command(
            "add_to_programme",
            "Add Shot to Programme",
            _add_shot,
            "P",
            "playlist-plus",
            "Add the marked range, or the shot at the playhead. On the Programme page, add the "
            "selected shots.",
        ),
        Command(
            "add_card",
            "Add Title Card",
            _add_title_card,
            "T",
            "format-title",
            "Insert a card with text on black before the selected shot.",
        ),
        Command(
            "reset_programme",
            "Use Every Shot That Moves",
            _reset_programme,
            icon_name="restore",
            description="Go back to the default programme: each film in order, joined by cuts.",
        ),
    ),
    "E&xport": (
        Command(
            "export_projection",
            "Export Projection…",
            _export_projection,
            "Ctrl+Shift+P",
            description="The programme as video, at the size of the venue's projectors.",
        ),
    ),
}
