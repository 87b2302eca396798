"""Decompositions of an export's shots, loaded from the project or computed when missing."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from errant_gui.analysis import worker_functions
from errant_gui.concurrency.executors import get_cpu_count
from errant_gui.motion.decomposition import Decomposition
from errant_gui.motion.flow_measurement import FlowMeasurement
from errant_gui.project.array_cache import CorruptCacheError, load_flow_chunk
from errant_gui.project.film import Shot
from errant_gui.project.results import ResultStore
from errant_gui.slowmo.export.parallel import map_in_parallel
from errant_gui.slowmo.export.source import SlowMotionSource


class RangeAnalysis:
    """Analysis of the shots in a range. New results go to `temporary_directory` only."""

    def __init__(
        self, source: SlowMotionSource, frame_range: range, temporary_directory: Path
    ) -> None:
        self._film = source.film
        self.settings = source.settings
        self._temporary_results = ResultStore(
            temporary_directory, source.results.decompose_shared if source.results else None
        )
        self._project_results = source.results or self._temporary_results
        self._unanalyzed_shots = {
            shot.number: shot
            for shot in source.film.get_shots_in(frame_range)
            if self._load_stored_decomposition(shot) is None
        }

    def _load_stored_decomposition(self, shot: Shot) -> Decomposition | None:
        with suppress(CorruptCacheError):  # Also raised for a missing file.
            return self._project_results.load_decomposition(self._film, shot, self.settings)
        return None

    @property
    def unanalyzed_pair_count(self) -> int:
        """Number of frame pairs in the shots that have no stored decomposition."""
        return sum(len(shot.pairs) for shot in self._unanalyzed_shots.values())

    def _load_or_compute_flow(self, chunk: range) -> FlowMeasurement:
        film = self._film
        flow_directory = self._project_results.get_flow_cache(film, self.settings).directory
        with suppress(CorruptCacheError):
            return load_flow_chunk(flow_directory, chunk)
        return worker_functions.solve_flow(
            film.path, film.index, [chunk], self.settings.flow, []
        ).flows[0]

    def _fit_dictionary(self, shot: Shot) -> Decomposition:
        dictionary_settings = self._film.get_dictionary_settings(shot, self.settings.dictionary)
        return worker_functions.fit_dictionary(
            self._temporary_results.get_flow(self._film, shot, self.settings),
            dictionary_settings,
            self._film.get_fit_pairs(shot, dictionary_settings),
        )

    def analyze_missing_shots(self, on_progress: Callable[[float], None]) -> None:
        film = self._film
        settings = self.settings
        shots = list(self._unanalyzed_shots.values())
        missing_chunks = (
            chunk
            for shot in shots
            for chunk in self._temporary_results.get_missing_flow_chunks(film, shot.pairs, settings)
        )
        chunks = list(dict.fromkeys(missing_chunks))
        flows = zip(
            chunks,
            map_in_parallel(self._load_or_compute_flow, chunks, get_cpu_count()),
            strict=True,
        )
        for completed_count, (chunk, flow) in enumerate(flows, 1):
            self._temporary_results.get_flow_cache(film, settings).save_flow(chunk, flow)
            on_progress(completed_count / (len(chunks) + len(shots)))
        for completed_count, shot in enumerate(shots, len(chunks) + 1):
            cache_directory = self._temporary_results.get_dictionary_cache(film, shot, settings)
            cache_directory.save_decomposition(shot.frames, self._fit_dictionary(shot))
            on_progress(completed_count / (len(chunks) + len(shots)))

    def load_decomposition(self, shot: Shot) -> Decomposition:
        results = (
            self._temporary_results
            if shot.number in self._unanalyzed_shots
            else self._project_results
        )
        return results.load_decomposition(self._film, shot, self.settings)
