"""The mute command, whose state persists between runs."""

from PySide6.QtGui import QAction

from errant_gui.session.audio_player import AudioPlayer
from errant_gui.session.session import Session
from errant_gui.ui.common import theme
from errant_gui.ui.common.command import Command, MenuCommands
from errant_gui.ui.common.user_settings import open_user_settings

MENUS: MenuCommands = {
    "&Play": (
        None,
        Command(
            "mute",
            "Mute",
            lambda context: context.audio_player.toggle_mute(),
            "A",
            description="Sound plays only during forward playback at normal speed.",
            is_checked=lambda context: context.audio_player.is_muted,
        ),
    )
}


def create_audio_player(session: Session, mute_action: QAction) -> AudioPlayer:
    player = AudioPlayer(session, bool(open_user_settings().value("muted", False, bool)))

    def update_icon() -> None:
        mute_action.setIcon(theme.get_icon("volume-off" if player.is_muted else "volume-high"))

    player.changed.connect(update_icon)
    player.changed.connect(lambda: open_user_settings().setValue("muted", player.is_muted))
    update_icon()
    return player
