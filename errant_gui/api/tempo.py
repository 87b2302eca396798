"""The tempo of a project's shots and sub-dictionaries."""

from dataclasses import dataclass, field

from errant_gui.api.arguments import AnyPath, as_path
from errant_gui.core.errors import ErrantError
from errant_gui.motion.tempo import Tempo, Tempogram
from errant_gui.project.export_checks import load_shot_analysis, translate_cache_errors
from errant_gui.project.lookup import resolve_film_shots
from errant_gui.project.project import Project
from errant_gui.project.tempo import TempoSignal, list_sub_dictionary_signals, load_shot_signal


@dataclass(frozen=True, eq=False)
class MotionTempo:
    """The tempo of a whole shot, or of one of its sub-dictionaries."""

    film: str
    shot: int
    sub_dictionary: int | None
    """Its number from 1, or None for the whole shot."""
    name: str
    tempo: Tempo
    _signal: TempoSignal = field(repr=False)
    is_excluded: bool = False
    """Whether the whole shot is excluded, in which case it has no tempo."""

    def compute_tempogram(self) -> Tempogram:
        return self._signal.compute_tempogram()


def measure_tempo(
    project: AnyPath, *, film: str | int | None = None, shot: int | None = None
) -> list[MotionTempo]:
    """Return the tempo of each analyzed shot, followed by those of its sub-dictionaries.

    Parameters
    ----------
    project : path-like
        The project directory.
    film : str or int, optional
        The film's name or number. The default is all films.
    shot : int, optional
        A shot's number, from 1. The default is all shots.
    """
    rows = []
    with Project(as_path(project), writable=False) as open_project:
        settings = open_project.settings
        for selected_film, shots in resolve_film_shots(open_project, film, shot):
            for selected_shot in shots:
                analysis = load_shot_analysis(open_project, selected_film, selected_shot)
                if analysis is None:
                    continue
                inputs = selected_film, selected_shot, settings
                with translate_cache_errors(open_project, selected_film):
                    signals = [load_shot_signal(open_project.results, *inputs)]
                signals += list_sub_dictionary_signals(analysis[0], *inputs)
                labels = [
                    (None, "Whole shot"),
                    *((item.number, item.title) for item in analysis[1]),
                ]
                location = selected_film.display_name, selected_shot.number
                is_excluded = selected_film.is_shot_excluded(selected_shot, settings.dictionary)
                rows += [
                    MotionTempo(*location, *label, signal.estimate_tempo(), signal, is_excluded)
                    for label, signal in zip(labels, signals, strict=True)
                ]
    if not rows:
        raise ErrantError("None of those shots is analysed yet. Run “errant analyze” first.")
    return rows
