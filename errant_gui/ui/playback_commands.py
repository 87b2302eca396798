"""The commands that move the playhead and mark a range."""

from errant_gui.session.session import Session
from errant_gui.ui.common.command import Command, MenuCommands


def _step_film(session: Session, direction: int) -> None:
    if session.project and session.film:
        film_ids = list(session.project.films)
        if 0 <= (film_index := film_ids.index(session.film.id) + direction) < len(film_ids):
            session.go_to_frame(film_ids[film_index], 0)


MENUS: MenuCommands = {
    "&Play": (
        Command(
            "play",
            "Play or Pause",
            lambda context: context.session.playback.toggle_playing(),
            "Space",
            "play",
        ),
        Command(
            "backwards",
            "Play Backwards",
            lambda context: context.session.playback.shuttle(-1),
            "J",
            description="Press again to go faster.",
        ),
        Command("stop", "Stop", lambda context: context.session.playback.pause(), "K"),
        Command(
            "forwards",
            "Play Forwards",
            lambda context: context.session.playback.shuttle(1),
            "L",
            description="Press again to go faster.",
        ),
        None,
        Command(
            "previous_frame",
            "Previous Frame",
            lambda context: context.session.playback.step_frame(-1),
            "Left",
            "chevron-left",
        ),
        Command(
            "next_frame",
            "Next Frame",
            lambda context: context.session.playback.step_frame(1),
            "Right",
            "chevron-right",
        ),
        Command(
            "previous_shot",
            "Previous Shot",
            lambda context: context.session.step_shot(-1),
            "Up",
            "skip-previous",
        ),
        Command(
            "next_shot",
            "Next Shot",
            lambda context: context.session.step_shot(1),
            "Down",
            "skip-next",
        ),
        Command(
            "previous_film",
            "Previous Film",
            lambda context: _step_film(context.session, -1),
            "Shift+Up",
        ),
        Command(
            "next_film", "Next Film", lambda context: _step_film(context.session, 1), "Shift+Down"
        ),
        Command("start", "Start of Film", lambda context: context.session.playback.seek(0), "Home"),
        Command(
            "go_to",
            "Go to Timecode…",
            lambda context: context.controls.begin_timecode_entry(""),
            "G",
            description="You can also just type a timecode that starts with 0.",
        ),
        None,
        Command(
            "loop",
            "Loop This Shot",
            lambda context: context.session.toggle_shot_loop(),
            "R",
            "repeat",
            is_checked=lambda context: context.session.is_looping_shot,
        ),
        Command(
            "continue",
            "Continue This Motion",
            lambda context: context.session.toggle_extrapolation(),
            "C",
            description="Predict the next few frames from the current motion.",
        ),
        Command(
            "mark_in",
            "Mark In",
            lambda context: context.session.playback.set_mark_in(),
            "I",
            description="Playback loops between the marks.",
        ),
        Command(
            "mark_out", "Mark Out", lambda context: context.session.playback.set_mark_out(), "O"
        ),
        Command(
            "clear_marks",
            "Clear In and Out",
            lambda context: context.session.playback.clear_marks(),
            "X",
        ),
    ),
}

SHORTCUT_ONLY_COMMANDS = (
    Command(
        "go_to_zero",
        "Type a Timecode",
        lambda context: context.controls.begin_timecode_entry("0"),
        "0",
    ),
)
