"""Menu commands that exclude the current shot or the marked range, or include it again."""

from functools import partial

from errant_gui.ui.common.command import Command, MenuCommands
from errant_gui.ui.common.context import AppContext


def _set_exclusion(excluded: bool, context: AppContext) -> None:
    session = context.session
    film, shot, marked_range = session.film, session.shot, session.playback.marked_range
    if not (film and shot):
        return
    if not (marked_range or shot.is_final):
        session.notification_posted.emit(
            "Cut detection has not finished for this shot. Try again shortly."
        )
        return
    frames = marked_range or shot.frames
    verb = "Exclude" if excluded else "Include"
    label = f"{verb} {'Range' if marked_range else 'Shot'}"
    context.editor.set_film_edits(label, film, film.apply_exclusion(frames, excluded))
    subject = f"frames {frames.start} to {frames[-1]}" if marked_range else f"shot {shot.number}"
    session.notification_posted.emit(f"{verb}d {subject}.")


def _restore_detected_exclusions(context: AppContext) -> None:
    if film := context.session.film:
        context.editor.set_film_edits("Restore Exclusions", film, film.edits.changed(exclusions=()))


MENUS: MenuCommands = {
    "&Shot": (
        None,
        Command(
            "exclude",
            "Exclude",
            partial(_set_exclusion, True),
            "E",
            description=(
                "Exclude this shot, or the range marked with I and O, from dictionaries, "
                "matching and statistics."
            ),
        ),
        Command(
            "include",
            "Include",
            partial(_set_exclusion, False),
            "Shift+E",
            description=(
                "Include this shot, or the marked range, even if it is a fade or an intertitle."
            ),
        ),
        Command(
            "restore_exclusions",
            "Restore Detected Exclusions",
            _restore_detected_exclusions,
            description="Discard your changes to this film's exclusions.",
        ),
        None,
    )
}
