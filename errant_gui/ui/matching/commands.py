"""Menu commands of the Matches view. The page is imported only when a command runs."""

from typing import TYPE_CHECKING, cast

from errant_gui.render.view_state import PageKind
from errant_gui.ui.common.command import Command, MenuCommands
from errant_gui.ui.common.context import AppContext

if TYPE_CHECKING:
    from errant_gui.ui.matching.page import MatchesPage


def _get_page(context: AppContext) -> MatchesPage:
    return cast("MatchesPage", context.controls.get_page(PageKind.MATCHES))


MENUS: MenuCommands = {
    "&Play": (
        None,
        Command(
            "previous_query",
            "Back to the Last Query",
            lambda context: _get_page(context).go_back(),
            "B",
            "arrow-left",
            "Return to where you were before you followed a match.",
        ),
    ),
    "E&xport": (
        Command(
            "export_matches",
            "Export Matches…",
            lambda context: _get_page(context).open_export_dialog(),
            description=(
                "The nine-cell video, or a table of matches, for a segment, a range or a film."
            ),
        ),
    ),
}
