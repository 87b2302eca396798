"""The commands that choose a view and arrange the window."""

from errant_gui.render.view_state import CanvasMode, PageKind, Workspace
from errant_gui.ui.common.command import Command, MenuCommands


def _create_view_command(view: CanvasMode | PageKind, shortcuts: str, description: str) -> Command:
    return Command(
        view.name.lower(),
        view.value,
        lambda context: context.session.show_view(view),
        shortcuts,
        description=description,
        is_checked=lambda context: context.session.view.active_view is view,
    )


def _create_workspace_command(workspace: Workspace, shortcuts: str, description: str) -> Command:
    return Command(
        workspace.name.lower(),
        workspace.value,
        lambda context: context.session.enter_workspace(workspace),
        shortcuts,
        description=description,
        is_checked=lambda context: context.session.view.workspace is workspace,
    )


def _create_solo_command(number: int) -> Command:
    return Command(
        f"solo_{number}",
        f"Solo {number}",
        lambda context: context.session.toggle_solo(number - 1),
        str(number),
    )


MENUS: MenuCommands = {
    "&View": (
        _create_workspace_command(Workspace.EXPLORE, "Ctrl+Shift+E", "Study one shot at a time."),
        _create_workspace_command(
            Workspace.COMPARE, "Ctrl+Shift+C", "Compare whole films and their shots."
        ),
        _create_workspace_command(
            Workspace.EXHIBIT, "Ctrl+Shift+X", "Plan, align and run the installation."
        ),
        None,
        _create_view_command(
            CanvasMode.DECOMPOSITION, "Ctrl+1", "A tile for each sub-dictionary. Click to enlarge."
        ),
        _create_view_command(
            CanvasMode.OVERLAY,
            "Ctrl+2",
            "All sub-dictionaries over the frame. Scroll or press Ctrl+= to zoom.",
        ),
        _create_view_command(
            CanvasMode.TWO_CHANNELS,
            "Ctrl+3",
            "The sub-dictionaries beside their sum, as in the installation.",
        ),
        _create_view_command(
            CanvasMode.SLOW_MOTION,
            "Ctrl+4",
            "Slow motion, with frames synthesised by a neural network.",
        ),
        _create_view_command(
            PageKind.FUTURES, "Ctrl+5", "Ways in which this frame might move next."
        ),
        _create_view_command(
            PageKind.MATCHES, "Ctrl+6", "Find moments in any film that move like this one."
        ),
        _create_view_command(
            PageKind.FILMS, "Ctrl+7", "Each film's movement over its whole length."
        ),
        _create_view_command(PageKind.SHOTS, "Ctrl+T", "Sort and filter the shots of all films."),
        _create_view_command(
            PageKind.STATISTICS, "Ctrl+Shift+T", "Compare films, groups and sets of shots."
        ),
        _create_view_command(
            PageKind.SIDE_BY_SIDE, "Ctrl+Shift+B", "Play two to four passages in sync."
        ),
        _create_view_command(
            PageKind.PROGRAMME, "Ctrl+8", "Choose and order the shots of the installation."
        ),
        _create_view_command(PageKind.WALL, "Ctrl+9", "The wall and its projectors, to scale."),
        None,
        Command(
            "show_all",
            "Show Everything",
            lambda context: context.controls.reset_view(),
            "Esc",
            description="Leave full screen, or clear the enlarged tile, selection, solo and zoom.",
            requires_film=False,
        ),
        Command(
            "full_screen",
            "Full Screen",
            lambda context: context.controls.toggle_full_screen(),
            "F",
            is_checked=lambda context: context.window.isFullScreen(),
            requires_film=False,
        ),
        Command(
            "zoom_in",
            "Zoom Timeline In",
            lambda context: context.controls.zoom_timeline(2),
            "= +",
            "magnify-plus-outline",
        ),
        Command(
            "zoom_out",
            "Zoom Timeline Out",
            lambda context: context.controls.zoom_timeline(0.5),
            "-",
            "magnify-minus-outline",
        ),
        None,
        Command(
            "reset_look",
            "Reset View Settings",
            lambda context: context.controls.reset_style(),
            icon_name="restore",
        ),
        Command(
            "reset_layout",
            "Reset Layout",
            lambda context: context.controls.reset_layout(),
            description="Restore this view's panels to their default positions.",
        ),
    ),
    "&Help": (
        Command(
            "help",
            "Keys and Terms",
            lambda context: context.controls.show_help(),
            "F1",
            requires_film=False,
        ),
    ),
}

SHORTCUT_ONLY_COMMANDS = tuple(map(_create_solo_command, range(1, 10)))
