"""On-disk cache of a project's flow and decompositions.

A file's path encodes all inputs of its contents, so an entry is never stale:
`arrays/<film key>/<flow key>/flow/<pairs>.npz` and `…/<dictionary key>/<frames>.npz`.
"""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from errant_gui.core.errors import ErrantError
from errant_gui.core.fileio import write_atomically
from errant_gui.core.settings import CameraMotionMode
from errant_gui.core.types import BoolArray, Float32Array
from errant_gui.motion import duplicate_frames
from errant_gui.motion.camera_motion import CAMERA_TERM_COUNT, fit_camera_terms
from errant_gui.motion.camera_tracking import track_camera_terms
from errant_gui.motion.decomposition import Decomposition
from errant_gui.motion.flow_filter import FlowFilter
from errant_gui.motion.flow_measurement import FlowMeasurement
from errant_gui.motion.gate_weave import WEAVE_CONTEXT_PAIRS
from errant_gui.motion.grid import GRID_COLUMNS, GRID_ROWS
from errant_gui.motion.retiming import RETIMING_CONTEXT_PAIRS, retime_flow
from errant_gui.project.chunks import get_covering_chunks

PAIRS_PER_CHUNK = 32
"""Flow is solved and stored in aligned chunks of this many frame pairs, regardless of cuts."""
_MAX_IN_MEMORY_PAIRS = 4096
_PAIRS_PER_BLOCK = 1024
_TRACKING_BLOCK_PAIRS = 192
"""The camera is tracked in aligned blocks of a shot, so that all slices get the same estimate."""
_TRACKING_CONTEXT_PAIRS = 16

NamedArrays = dict[str, NDArray[Any]]


class CorruptCacheError(ErrantError):
    """A cache file is missing or fails its checksum."""

    def __init__(self, directory: Path, frame_range: range) -> None:
        super().__init__(directory, frame_range)
        self.directory = directory
        self.frame_range = frame_range

    def __str__(self) -> str:
        return (
            f"The stored analysis of frames {self.frame_range.start}–{self.frame_range.stop} is "
            "damaged."
        )


def _get_cache_path(directory: Path, frame_range: range) -> Path:
    return directory / f"{frame_range.start}-{frame_range.stop}.npz"


def read_arrays(path: Path, names: Iterable[str] | None = None) -> NamedArrays | None:
    """Return the arrays in `names` (default: all), or None if the file is missing or corrupt."""
    with (
        suppress(OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile),
        path.open("rb") as file,
        np.lib.npyio.NpzFile(file) as arrays,
    ):
        if arrays.zip and arrays.zip.testzip() is None:
            return {name: arrays[name] for name in (arrays if names is None else names)}
    return None


def write_arrays(path: Path, arrays: NamedArrays) -> None:
    with write_atomically(path) as temporary_path:
        np.savez(temporary_path, allow_pickle=False, **arrays)


def _load_arrays(directory: Path, frame_range: range, *names: str) -> NamedArrays:
    arrays = read_arrays(_get_cache_path(directory, frame_range), names or None)
    if arrays is None:
        raise CorruptCacheError(directory, frame_range)
    return arrays


def load_flow_chunk(directory: Path, chunk: range) -> FlowMeasurement:
    """Return the stored measurement of `chunk`, or raise `CorruptCacheError`."""
    try:
        return FlowMeasurement.from_arrays(_load_arrays(directory, chunk))
    except KeyError:
        raise CorruptCacheError(directory, chunk) from None


class ArrayCacheDirectory:
    """Directory of npz files named by frame range, with an in-memory index of the ranges."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._stillness: dict[range, bool] = {}
        self.revision = 0
        """Incremented whenever a file is added or invalidated."""
        split_names = (path.stem.partition("-") for path in directory.glob("[0-9]*.npz"))
        self._stored_ranges = {
            range(int(start), int(stop))
            for start, _, stop in split_names
            if start.isdigit() and stop.isdigit()
        }

    def __contains__(self, frame_range: range) -> bool:
        return frame_range in self._stored_ranges

    def invalidate_range(self, frame_range: range) -> None:
        """Mark the file of `frame_range` as absent, so that it is recomputed."""
        self._stored_ranges.discard(frame_range)
        self.revision += 1

    def verify_range(self, frame_range: range) -> None:
        if frame_range in self:
            _load_arrays(self.directory, frame_range)

    def _save_arrays(self, frame_range: range, arrays: NamedArrays) -> None:
        write_arrays(_get_cache_path(self.directory, frame_range), arrays)
        self._stored_ranges.add(frame_range)
        self.revision += 1

    def save_flow(self, pairs: range, measurement: FlowMeasurement) -> None:
        self._save_arrays(pairs, measurement.to_arrays())

    def save_decomposition(self, frames: range, decomposition: Decomposition) -> None:
        self._save_arrays(
            frames,
            {field.name: getattr(decomposition, field.name) for field in fields(decomposition)},
        )

    def is_still(self, frames: range) -> bool:
        if frames not in self._stillness:
            self._stillness[frames] = not _load_arrays(self.directory, frames, "labels")[
                "labels"
            ].size
        return self._stillness[frames]

    def load_decomposition(self, frames: range) -> Decomposition:
        return Decomposition(**_load_arrays(self.directory, frames))


@dataclass(frozen=True, eq=False)
class ShotDiagnostics:
    """The global motion of each frame pair of a shot, and whether its flow failed."""

    camera_motion: Float32Array
    """Camera terms (n, 8) of the image's motion without weave. See `CAMERA_TERM_COUNT`."""
    weave: Float32Array
    """Camera terms (n, 8) that are removed from the flow."""
    is_failed: BoolArray


@dataclass(frozen=True)
class ShotFlow:
    """Lazily loaded flow of a shot, indexed by slice. Index 0 is the shot's first frame pair."""

    directory: Path
    pairs: range
    film_pair_count: int
    spread_holds: bool
    flow_filter: FlowFilter = FlowFilter()  # noqa: RUF009
    has_diagnostics: bool = False
    """Whether the flow was measured with `FlowSettings.robust`. Gate weave is then removed."""

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, pair_slice: slice) -> Float32Array:
        start, stop, _ = pair_slice.indices(len(self))
        if start >= stop:
            return np.zeros((0, GRID_ROWS, GRID_COLUMNS, 2), np.float32)
        padded_start = max(start - self.flow_filter.context_pairs, 0)
        padded_stop = stop + self.flow_filter.context_pairs
        if self.flow_filter.camera is CameraMotionMode.KEEP:
            flow = self.flow_filter(self._load_unfiltered(padded_start, padded_stop))
        else:
            flow = self.flow_filter(*self.load_filter_inputs(padded_start, padded_stop))
        return flow[start - padded_start : stop - padded_start]

    def remove_camera_motion(self) -> ShotFlow:
        """Return this flow without camera motion, whatever the film's `CameraMotionMode`."""
        return replace(self, flow_filter=replace(self.flow_filter, camera=CameraMotionMode.REMOVE))

    def load_filter_inputs(self, start: int, stop: int) -> tuple[Float32Array, Float32Array | None]:
        """Return the arguments of a `FlowFilter` for the pairs `start` to `stop`."""
        flow = self._load_unfiltered(start, stop)
        if not self.has_diagnostics:
            return flow, None
        context_pairs = RETIMING_CONTEXT_PAIRS if self.spread_holds else 0
        measurement, inner = self._load_padded(start, stop, context_pairs)
        terms = self._track_camera(start - inner.start, len(measurement.flow))
        figure_flow = measurement.subtract_terms(terms, self.flow_filter.aspect_ratio)
        return flow, (retime_flow(figure_flow) if self.spread_holds else figure_flow)[inner]

    def iter_tracked_blocks(self) -> Iterator[tuple[FlowMeasurement, Float32Array]]:
        """Yield consecutive blocks of the stored measurement, each with its camera terms (n, 8)."""
        for start in range(0, len(self), _TRACKING_BLOCK_PAIRS):
            measurement, _ = self._load_padded(start, start + _TRACKING_BLOCK_PAIRS, 0)
            yield measurement, self._track_camera(start, len(measurement.flow))

    def _track_camera(self, start: int, pair_count: int) -> Float32Array:
        """Return the camera terms, gate weave included, of `pair_count` pairs from `start`."""
        offset = start % _TRACKING_BLOCK_PAIRS
        block_starts = range(start - offset, start + pair_count, _TRACKING_BLOCK_PAIRS)
        # All camera modes share one cache entry.
        source = self.remove_camera_motion()
        blocks = [_track_block(source, block_start) for block_start in block_starts]
        return np.concatenate(blocks)[offset : offset + pair_count]

    def load_if_small(self) -> Float32Array | ShotFlow:
        """Return the flow as an array for repeated reads, or `self` if the shot is too long."""
        return self[:] if len(self) <= _MAX_IN_MEMORY_PAIRS else self

    def load_diagnostics(self) -> ShotDiagnostics:
        """Return the camera motion, gate weave and failures of all pairs, ignoring `flow_filter`.

        A flow measured without `FlowSettings.robust` has no weave and no failures. Its camera
        motion is fitted to the flow, which requires the film's `flow_filter.aspect_ratio`.
        """
        camera_motion = np.zeros((len(self), CAMERA_TERM_COUNT), np.float32)
        weave = np.zeros_like(camera_motion)
        is_failed = np.zeros(len(self), bool)
        for start in range(0, len(self), _PAIRS_PER_BLOCK):
            block = slice(start, start + _PAIRS_PER_BLOCK)
            measurement, inner = self._load_padded(block.start, block.stop, WEAVE_CONTEXT_PAIRS)
            if diagnostics := measurement.diagnostics:
                weave[block] = measurement.estimate_weave()[inner]
                camera_motion[block] = diagnostics.global_motion[inner] - weave[block]
                is_failed[block] = diagnostics.is_failed[inner]
            else:
                camera_motion[block] = fit_camera_terms(
                    measurement.flow[inner], self.flow_filter.aspect_ratio
                )
        return ShotDiagnostics(camera_motion, weave, is_failed)

    def load_confidence(self, pair_slice: slice) -> Float32Array:
        """Return `FlowDiagnostics.confidence` of a non-empty slice, or ones if there is none."""
        start, stop, _ = pair_slice.indices(len(self))
        measurement, _ = self._load_padded(start, stop, 0)
        if measurement.diagnostics is None:
            return np.ones(measurement.flow.shape[:3], np.float32)
        return measurement.diagnostics.confidence

    def _load_unfiltered(self, start: int, stop: int) -> Float32Array:
        context_pairs = duplicate_frames.DUPLICATE_CONTEXT_PAIRS
        if self.has_diagnostics:
            context_pairs = RETIMING_CONTEXT_PAIRS + WEAVE_CONTEXT_PAIRS
        measurement, inner = self._load_padded(start, stop, context_pairs)
        flow = measurement.remove_weave()
        if self.spread_holds and self.has_diagnostics:
            flow = retime_flow(flow)
        elif self.spread_holds:
            flow = duplicate_frames.spread_over_duplicates(flow)
        return flow[inner]

    def _load_padded(
        self, start: int, stop: int, context_pairs: int
    ) -> tuple[FlowMeasurement, slice]:
        """Return pairs `start` to `stop` with their context, and their slice of the result."""
        left_padding = min(context_pairs, start)
        padded_pairs = self.pairs[start - left_padding : stop + context_pairs]
        chunks = get_covering_chunks(padded_pairs, PAIRS_PER_CHUNK, self.film_pair_count)
        measurement = FlowMeasurement.concatenate(
            [load_flow_chunk(self.directory, chunk) for chunk in chunks]
        )
        offset = padded_pairs.start - chunks[0].start
        return (
            measurement[offset : offset + len(padded_pairs)],
            slice(left_padding, left_padding + stop - start),
        )


@lru_cache(maxsize=256)
def _track_block(flow: ShotFlow, start: int) -> Float32Array:
    measurement, inner = flow._load_padded(
        start, start + _TRACKING_BLOCK_PAIRS, _TRACKING_CONTEXT_PAIRS
    )
    flow_filter = flow.flow_filter
    terms = track_camera_terms(measurement, flow_filter.aspect_ratio, flow_filter.masked_points)
    return terms[inner]
