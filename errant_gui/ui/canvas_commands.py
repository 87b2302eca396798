"""The commands that zoom and pan the Overlay view and move the wipe line."""

import math

from errant_gui.render.view_state import CanvasMode, SlowMotionDisplay
from errant_gui.session.session import Session
from errant_gui.ui.common.command import Command, MenuCommands
from errant_gui.ui.common.context import AppContext

MAX_ZOOM = 16.0
_ZOOM_STEP = math.sqrt(2)
_PAN_STEP = 0.125
"""The distance of one pan command, as a fraction of the visible extent."""
_WIPE_STEP = 0.05
"""The distance of one wipe command, as a fraction of the image width."""
_SUBMENU_TITLE = "Picture"


def set_viewport(session: Session, zoom: float, center: tuple[float, float]) -> None:
    """Set `zoom` and `center`, clamped so that the viewport stays inside the image."""
    zoom = min(max(round(zoom, 6), 1.0), MAX_ZOOM)  # Rounding lets opposite steps cancel exactly.
    half_extent = 0.5 / zoom
    x, y = (min(max(value, half_extent), 1 - half_extent) for value in center)
    session.set_view(zoom=zoom, center=(x, y))


def set_wipe_position(session: Session, position: float) -> None:
    """Show the wipe line at `position`, a fraction of the image width that is clamped to 0..1."""
    session.set_view(
        slow_motion_display=SlowMotionDisplay.WIPE, wipe_position=min(max(position, 0.0), 1.0)
    )


def _zoom_in(context: AppContext) -> None:
    session = context.session
    session.show_view(CanvasMode.OVERLAY)
    set_viewport(session, session.view.zoom * _ZOOM_STEP, session.view.center)


def _zoom_out(context: AppContext) -> None:
    view = context.session.view
    set_viewport(context.session, view.zoom / _ZOOM_STEP, view.center)


def _is_zoomed(context: AppContext) -> bool:
    view = context.session.view
    return view.active_view is CanvasMode.OVERLAY and view.zoom > 1


def _create_pan_command(direction: str, x_sign: int, y_sign: int) -> Command:
    def pan_viewport(context: AppContext) -> None:
        view = context.session.view
        step = _PAN_STEP / view.zoom
        x, y = view.center
        set_viewport(context.session, view.zoom, (x + x_sign * step, y + y_sign * step))

    return Command(
        f"pan_{direction.lower()}",
        f"Pan {direction}",
        pan_viewport,
        f"Alt+{direction}",
        description="Move around the picture when the Overlay view is zoomed in.",
        is_available=_is_zoomed,
        submenu_title=_SUBMENU_TITLE,
    )


def _create_wipe_command(direction: str, sign: int) -> Command:
    return Command(
        f"wipe_{direction.lower()}",
        f"Move Wipe Line {direction}",
        lambda context: set_wipe_position(
            context.session, context.session.view.wipe_position + sign * _WIPE_STEP
        ),
        f"Shift+{direction}",
        description="In the Slow motion view, move the line between the original frames and "
        "the slow motion.",
        is_available=lambda context: context.session.view.active_view is CanvasMode.SLOW_MOTION,
        submenu_title=_SUBMENU_TITLE,
    )


MENUS: MenuCommands = {
    "&View": (
        None,
        Command(
            "zoom_picture_in",
            "Zoom Picture In",
            _zoom_in,
            "Ctrl+= Ctrl++",
            description="Magnify the picture in the Overlay view.",
            is_available=lambda context: context.session.view.page is None,
            submenu_title=_SUBMENU_TITLE,
        ),
        Command(
            "zoom_picture_out",
            "Zoom Picture Out",
            _zoom_out,
            "Ctrl+-",
            is_available=_is_zoomed,
            submenu_title=_SUBMENU_TITLE,
        ),
        Command(
            "fit_picture",
            "Fit Picture",
            lambda context: set_viewport(context.session, 1.0, (0.5, 0.5)),
            "Ctrl+0",
            is_available=_is_zoomed,
            submenu_title=_SUBMENU_TITLE,
        ),
        _create_pan_command("Left", -1, 0),
        _create_pan_command("Right", 1, 0),
        _create_pan_command("Up", 0, -1),
        _create_pan_command("Down", 0, 1),
        _create_wipe_command("Left", -1),
        _create_wipe_command("Right", 1),
    )
}
