"""Generation of the frames of a slow-motion export, in order."""

import threading
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, repeat

import torch

from errant_gui.concurrency.executors import get_cpu_count
from errant_gui.core.types import ImageArray
from errant_gui.media.reader import FilmReader
from errant_gui.project.film import Film
from errant_gui.slowmo.export.cuts import intersect_ranges
from errant_gui.slowmo.export.parallel import chain_in_parallel, limit_library_threads
from errant_gui.slowmo.key_frames import (
    KEY_FRAME_SEARCH_RADIUS,
    find_key_frames,
    get_key_thumbnail_size,
)
from errant_gui.slowmo.model.interpolator import FrameInterpolator
from errant_gui.slowmo.model.priors import NO_NEIGHBORS, NeighborFrames
from errant_gui.slowmo.settings import SlowMotionSettings

_MAX_CONCURRENT_PIXELS = 17_000_000
"""Maximum pixels in the model at once, over all threads: two 4K frames, or eight HD frames."""
_MAX_QUEUED_BYTES = 400 << 20
"""Maximum memory used by finished frames that are queued for output."""


@dataclass(frozen=True)
class SlowMotionFrame:
    """One output frame of a slow-motion export."""

    image: ImageArray
    position: float
    """Position in the source film, in fractional frames."""
    is_synthetic: bool


@dataclass(frozen=True)
class _KeyFrameInterval:
    """The frames between two key frames. If the key frames are equal, `first_image` is held."""

    frame_range: range
    key_frames: tuple[int, int]
    first_image: ImageArray
    second_image: ImageArray
    is_extrapolated: bool = False
    """Whether `first_image` is extrapolated, as opposed to read from the film."""
    neighbors: NeighborFrames = NO_NEIGHBORS


class _IntervalReader:
    """Splits a frame range at its key frames, reading the film once, sequentially."""

    def __init__(self, full_reader: FilmReader, thumbnail_reader: FilmReader) -> None:
        self._read_image = lru_cache(4)(full_reader.frame)
        self._read_thumbnail = lru_cache(4 * KEY_FRAME_SEARCH_RADIUS)(
            partial(
                thumbnail_reader.frame,
                size=get_key_thumbnail_size(thumbnail_reader.index),
                gray=True,
            )
        )

    def _find_key_frames(self, frame: int, shot_range: range) -> tuple[int, int]:
        for neighbor in intersect_ranges(
            range(frame - KEY_FRAME_SEARCH_RADIUS, frame + KEY_FRAME_SEARCH_RADIUS + 1), shot_range
        ):
            # Fill the cache in order, so that the decoder never seeks back.
            self._read_thumbnail(neighbor)
        return find_key_frames(self._read_thumbnail, frame, shot_range)

    def iter_intervals(self, frame_range: range, shot_range: range) -> Iterator[_KeyFrameInterval]:
        while frame_range:
            first, second = key_pair = self._find_key_frames(frame_range.start, shot_range)
            covered_range = frame_range[: max(second - frame_range.start, 1)]
            previous = (
                self._find_key_frames(first - 1, shot_range)[0]
                if first - 1 in shot_range
                else first
            )
            following = self._find_key_frames(second, shot_range)[1]
            images = {key: self._read_image(key) for key in (previous, first, second, following)}
            neighbors = NeighborFrames(
                images[previous] if previous < first else None,
                images[following] if following > second else None,
            )
            yield _KeyFrameInterval(
                covered_range, key_pair, images[first], images[second], neighbors=neighbors
            )
            frame_range = frame_range[len(covered_range) :]

    def iter_extrapolated_intervals(
        self, frame_range: range, shot_range: range, extrapolated_count: int
    ) -> Iterator[_KeyFrameInterval]:
        """Yield intervals to `extrapolated_count` frames past the range, reading nothing there."""
        shot_range = range(shot_range.start, frame_range.stop)
        # In reverse order, duplicates at the end of the range become duplicates at a shot's start.
        reversed_range = range(1 - shot_range.stop, 1 - shot_range.start)
        reversed_keys = find_key_frames(
            lambda frame: self._read_thumbnail(-frame), reversed_range.start, reversed_range
        )
        last_key = (
            shot_range.start if reversed_keys[0] == reversed_keys[1] else 1 - reversed_keys[1]
        )
        yield from self.iter_intervals(range(frame_range.start, last_key), shot_range)
        remaining_range = range(
            max(last_key, frame_range.start), frame_range.stop + extrapolated_count
        )
        if last_key == shot_range.start:  # A single distinct image has no motion to extrapolate.
            yield _KeyFrameInterval(
                remaining_range,
                (last_key, last_key),
                self._read_image(last_key),
                self._read_image(last_key),
            )
            return
        previous_key = self._find_key_frames(last_key - 1, shot_range)[0]
        previous_image = self._read_image(previous_key)
        last_image = self._read_image(last_key)
        extrapolated_keys = range(last_key, remaining_range.stop, last_key - previous_key)
        for key, next_image in zip(
            extrapolated_keys,
            FrameInterpolator().extrapolate(previous_image, last_image, len(extrapolated_keys)),
            strict=True,
        ):
            key_pair = key, key + extrapolated_keys.step
            yield _KeyFrameInterval(
                intersect_ranges(range(*key_pair), remaining_range),
                key_pair,
                last_image,
                next_image,
                key > last_key,
            )
            last_image = next_image


def _iter_film_intervals(
    film: Film, frame_range: range, extrapolated_count: int
) -> Iterator[_KeyFrameInterval]:
    with (
        FilmReader(film.path, film.index) as full_reader,
        FilmReader(film.path, film.index) as thumbnail_reader,
    ):
        interval_reader = _IntervalReader(full_reader, thumbnail_reader)
        for shot_range in film.continuous_ranges:
            shot_frames = intersect_ranges(shot_range, frame_range)
            if extrapolated_count and frame_range[-1] in shot_range:
                yield from interval_reader.iter_extrapolated_intervals(
                    shot_frames, shot_range, extrapolated_count
                )
            else:
                yield from interval_reader.iter_intervals(shot_frames, shot_range)


def generate_slow_motion_frames(
    film: Film, frame_range: range, settings: SlowMotionSettings
) -> Generator[SlowMotionFrame]:
    """Yield `settings.factor` frames for each frame of `frame_range` and each extrapolated one."""
    factor = settings.factor
    thread_state = threading.local()

    def interpolate_interval(interval: _KeyFrameInterval) -> Iterator[SlowMotionFrame]:
        first_key, second_key = interval.key_frames
        output_indices = range(
            interval.frame_range.start * factor, interval.frame_range.stop * factor
        )
        interpolated_indices = [
            output_index
            for output_index in output_indices
            if first_key * factor < output_index < second_key * factor
        ]
        images: Iterator[ImageArray] = repeat(
            interval.first_image, len(output_indices) - len(interpolated_indices)
        )
        if interpolated_indices:
            if not hasattr(thread_state, "model"):
                thread_state.model = FrameInterpolator()
            times = [
                (output_index / factor - first_key) / (second_key - first_key)
                for output_index in interpolated_indices
            ]
            images = chain(
                images,
                thread_state.model.interpolate(
                    interval.first_image,
                    interval.second_image,
                    times,
                    settings.quality,
                    interval.neighbors,
                ),
            )
        for output_index, image in zip(output_indices, images, strict=True):
            yield SlowMotionFrame(
                image,
                output_index / factor,
                interval.is_extrapolated or image is not interval.first_image,
            )

    pixel_count = film.index.size[0] * film.index.size[1]
    worker_count = min(get_cpu_count(), 8, max(_MAX_CONCURRENT_PIXELS // pixel_count, 1))
    queue_size = max(_MAX_QUEUED_BYTES // (3 * pixel_count * (worker_count + 1)), 1)
    tasks = (
        partial(interpolate_interval, interval)
        for interval in _iter_film_intervals(film, frame_range, settings.extrapolate)
    )
    if torch.accelerator.is_available():
        # MPS is not thread-safe, and extrapolation runs on this thread, so interpolate on it too.
        with limit_library_threads(get_cpu_count()):
            yield from chain.from_iterable(task() for task in tasks)
        return
    with limit_library_threads(max(get_cpu_count() // worker_count, 1)):
        yield from chain_in_parallel(tasks, worker_count, queue_size)
