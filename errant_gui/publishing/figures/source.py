"""The view that a figure shows, and access to its frames and analysis results."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from cachetools import LRUCache

from errant_gui.analysis.frame_cache import FrameCache
from errant_gui.core.errors import ErrantError
from errant_gui.core.settings import NormalizedRect
from errant_gui.core.types import ImageArray
from errant_gui.motion.decomposition import Decomposition
from errant_gui.project.export_checks import load_shot_analysis
from errant_gui.project.film import Film, Shot
from errant_gui.project.passages import SideBySidePassages
from errant_gui.project.project import Project
from errant_gui.project.sub_dictionaries import SubDictionary
from errant_gui.publishing.figures.settings import FigureDialogSettings
from errant_gui.render.view_state import ViewState
lazy from errant_gui.installation.programme.timeline import RunningOrder
lazy from errant_gui.render.scene_builder import ShotMotion


@dataclass(frozen=True)
class ViewSnapshot:
    """Picklable description of a view of a film at one position."""

    project_directory: Path
    film_id: int
    position: float
    """Frame index. In slow motion it may be fractional."""
    view: ViewState = field(default_factory=ViewState)
    content: object = None
    """Results of the Futures or Matches view at this position, if already computed."""
    content_name: str = ""
    """Name of the source of `content` if it is not this position, such as an image file."""
    film_ranges: tuple[tuple[int, range], ...] = ()
    """`(film id, frame range)` for each film in the Films plot."""
    programme_frame: int | None = None
    """Programme frame that shows this position, if any."""
    passages: SideBySidePassages | None = None
    """Passages of the Side by side view. Default: the project's."""
    seconds: float | None = None
    """Time on the common clock of the Side by side view."""
    film_titles: tuple[tuple[int, str], ...] = ()
    """`(film id, title)` for each film whose title this export overrides."""
    query_box: NormalizedRect | None = None
    query_frame_count: int | None = None
    """This and `query_box` are the `MatchQuery` fields with which `content` is computed."""

    @contextmanager
    def open_data_source(self) -> Iterator[FigureDataSource]:
        """Open the project read-only, so that it may stay open in the GUI."""
        with Project(self.project_directory, writable=False) as project, ExitStack() as exit_stack:
            if self.film_id not in project.films:
                raise ErrantError("That film is no longer in the project.")
            yield FigureDataSource(self, project, project.films[self.film_id], exit_stack)


def find_programme_frame(timeline: RunningOrder, film: Film, position: float) -> int | None:
    """Return the first programme frame that shows `position` of `film`, or None."""
    shot = film.get_shot_at(int(position))
    for cue in timeline.playable_cues:
        if cue.film and cue.film.id == film.id and cue.shot == shot:
            frame_offset = bisect_left(
                range(cue.frame_count - 1),
                position,
                key=partial(cue.get_film_position, rate=timeline.rate),
            )
            return (cue.start + frame_offset) % timeline.frames
    return None


def get_entry_frames(timeline: RunningOrder, frame: int | None) -> range:
    """Return the programme frames of the shot or title card that contains `frame`."""
    cues = (
        [] if frame is None else [active_cue.cue for active_cue in timeline.get_cue_frames(frame)]
    )
    return next((range(cue.start, cue.start + cue.frame_count) for cue in cues), range(0))


@dataclass(frozen=True, eq=False)
class FigureShotAnalysis:
    """A shot with its film, decomposition and sub-dictionaries."""

    film: Film
    shot: Shot
    decomposition: Decomposition
    sub_dictionaries: tuple[SubDictionary, ...]

    @cached_property
    def motion(self) -> ShotMotion | None:
        return (
            ShotMotion.from_shot(self.film, self.shot, self.decomposition)
            if self.sub_dictionaries
            else None
        )


class FigureDataSource:
    """An opened `ViewSnapshot` that loads and caches frames and analyses on demand."""

    def __init__(
        self, snapshot: ViewSnapshot, project: Project, film: Film, exit_stack: ExitStack
    ) -> None:
        self.snapshot = snapshot
        self.project = project
        self.film = film
        self.exit_stack = exit_stack
        """Closes the resources that are opened for this data source."""
        self.frame = int(snapshot.position)
        self.shot = film.get_shot_at(self.frame)
        self._frame_cache = FrameCache(threads=True, max_frame_count=4)
        exit_stack.callback(self._frame_cache.close)
        self._analyses: LRUCache[tuple[int, int], FigureShotAnalysis] = LRUCache(2)

    def get_film_title(self, film: Film, custom_title: str | None = None) -> str:
        """Return the caption title of `film`. `custom_title` applies only to the snapshot's."""
        if title := dict(self.snapshot.film_titles).get(film.id):
            return title
        stored_title = self.project.get_document(FigureDialogSettings).titles.get(
            film.index.fingerprint
        )
        return (custom_title if film is self.film else None) or stored_title or film.caption

    def get_analysis_at(self, frame: int | None = None) -> FigureShotAnalysis:
        """Return the analysis of the shot containing `frame` (default: the snapshot's frame)."""
        return self.get_shot_analysis(
            self.film, self.shot if frame is None else self.film.get_shot_at(frame)
        )

    def get_shot_analysis(self, film: Film, shot: Shot) -> FigureShotAnalysis:
        key = film.id, shot.number
        if key not in self._analyses:
            results = load_shot_analysis(self.project, film, shot)
            if results is None:
                raise ErrantError(
                    f"Shot {shot.number} of {film.display_name} is not analysed yet. "
                    "Let the analysis reach it, and try again."
                )
            self._analyses[key] = FigureShotAnalysis(film, shot, *results)
        return self._analyses[key]

    def read_frame(self, frame: int, width: float) -> ImageArray:
        """Return `frame` scaled to `width` pixels, but never enlarged."""
        full_size = self.film.index.size
        scale = min(width / full_size[0], 1)
        size = max(round(full_size[0] * scale), 1), max(round(full_size[1] * scale), 1)
        return self._frame_cache.read_frame(self.film, frame, size)
