"""Open an image file or a film frame for the futures CLI and Python API."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from errant_gui.analysis.film_import import complete_index
from errant_gui.core.errors import ErrantError
from errant_gui.core.types import ImageArray
from errant_gui.futures.adaptation_job import AdaptationJob
from errant_gui.futures.frame_source import (
    FrameReference,
    get_context_radius,
    get_display_size,
    read_full_frame,
)
from errant_gui.futures.predictor import StillPredictor, select_sub_dictionary
from errant_gui.futures.training.fine_tune import InsufficientMotionError
from errant_gui.media.reader import FilmReader
from errant_gui.motion.decomposition import Decomposition
from errant_gui.project.array_cache import CorruptCacheError
from errant_gui.project.lookup import resolve_frame
from errant_gui.project.sub_dictionaries import SubDictionary
from errant_gui.slowmo.export.cuts import detect_missing_cuts, expand_range
from errant_gui.slowmo.export.source import (
    SlowMotionSource,
    load_initial_index,
    open_slow_motion_source,
)
from errant_gui.slowmo.key_frames import KEY_FRAME_SEARCH_RADIUS

ActivityProgressCallback = Callable[[float, str], None]
"""Receives the completed fraction and a description of the current activity."""


@dataclass(frozen=True)
class StillSource:
    """An image file or a film frame, with access to its film's project if there is one."""

    source: SlowMotionSource
    reference: FrameReference

    @classmethod
    def open(
        cls,
        path: Path,
        position: int | str = 0,
        project_directory: Path | None = None,
        decode_overrides: Mapping[str, object] | None = None,
        on_progress: ActivityProgressCallback = lambda fraction, activity: None,
    ) -> StillSource:
        """Open the frame at `position`, a frame number or a timecode.

        An image file is opened as a one-frame film without a project.
        """
        overrides = dict(decode_overrides or {})
        try:
            index = load_initial_index(path, project_directory, overrides)
        except ErrantError:
            if (
                project_directory is None
                or (index := load_initial_index(path, None, overrides)).frames > 1
            ):
                raise
            project_directory = None
        index = complete_index(
            path, index, lambda fraction: on_progress(fraction, f"Indexing {path.name}")
        )
        source = open_slow_motion_source(path, index, project_directory)
        return cls(source, FrameReference(source.film, resolve_frame(source.film, position)))

    def read_full_image(self) -> ImageArray:
        return read_full_frame(
            self.reference.film.path, self.reference.film.index, self.reference.frame
        )

    def create_predictor(self, adaptation: bytes | None = None) -> StillPredictor:
        reference = self._detect_nearby_cuts(get_context_radius(self.reference.film.index) + 1)
        film = reference.film
        with FilmReader(film.path, film.index) as reader:
            read_frame = partial(reader.frame, size=get_display_size(film.index))
            return StillPredictor(*reference.read_with_context(read_frame), adaptation)

    def _detect_nearby_cuts(self, radius: int) -> FrameReference:
        """Return `reference` with all cuts detected within `radius` frames of it."""
        film = self.reference.film
        frame = self.reference.frame
        if film.index.frames == 1:
            return self.reference
        frame_range = expand_range(range(frame, frame + 1), radius, film)
        return replace(self.reference, film=detect_missing_cuts(film, frame_range))

    def load_or_create_adaptation(
        self,
        step_count: int | None,
        on_progress: ActivityProgressCallback,
        on_notification: Callable[[str], None],
    ) -> bytes | None:
        """Return the film's adaptation, fine-tuning it if it is not cached.

        Return None for an image file, or if the film has too little motion.
        """
        film = self.reference.film
        results = self.source.results
        if film.index.frames == 1:
            return None
        job = AdaptationJob(film.path, film.index, self.reference.frame, step_count)
        array_directory = results.root if results else None
        if weights := job.load_weights(array_directory):
            return weights
        try:
            job.run(lambda fraction: on_progress(fraction, f"Adapting to {film.name}"))
        except InsufficientMotionError:
            on_notification(
                f"Too little moves in {film.name} to learn from, so the general model is used."
            )
        return job.load_weights(array_directory)

    def read_frame_pair(self) -> tuple[ImageArray, ImageArray]:
        """Return the two frames that define this frame's motion in an analogy."""
        reference = self._detect_nearby_cuts(KEY_FRAME_SEARCH_RADIUS + 1)
        film = reference.film
        with FilmReader(film.path, film.index) as reader:
            read_frame = partial(reader.frame, size=get_display_size(film.index))
            return reference.read_frame_pair(read_frame)

    def load_sub_dictionary(self, number: int) -> tuple[Decomposition, SubDictionary, int]:
        """Return the shot's decomposition, sub-dictionary `number`, and the frame's shot offset."""
        film = self.reference.film
        results = self.source.results
        decomposition = None
        shot = film.get_shot_at(self.reference.frame)
        if results:
            with suppress(CorruptCacheError):  # Also raised for a missing file.
                decomposition = results.load_decomposition(film, shot, self.source.settings)
        if decomposition is None:
            raise ErrantError(
                f"The sub-dictionaries of {film.name} at frame {self.reference.frame} are not "
                "known. Analyse the film, and name its project."
            )
        sub_dictionary = select_sub_dictionary(
            film, shot, decomposition, self.source.settings.dictionary, number
        )
        return decomposition, sub_dictionary, self.reference.frame - shot.frames.start
