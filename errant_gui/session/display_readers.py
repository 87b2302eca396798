"""The two decoders of a canvas: an exact one, and a faster one for a moving playhead."""

import threading

from errant_gui.analysis.frame_cache import CachedReader, FrameCache
from errant_gui.concurrency.cancellation import CancellationToken
from errant_gui.core.errors import ErrantError
from errant_gui.core.types import ImageArray, Size
from errant_gui.media.display_decoding import (
    DisplayDecoding,
    FrameDroppedError,
    find_hardware_device_type,
)
from errant_gui.media.frame_format import FrameAction
from errant_gui.project.film import Film

_MAX_CACHE_BYTES = 64 << 20
_REVERSE_CHUNK_FRAME_COUNT = 16
"""Number of frames decoded per seek when stepping backwards."""
_MIN_HARDWARE_PIXEL_COUNT = 1280 * 720 + 1
"""Smaller frames decode faster in software than they are copied from a device."""
_MIN_UNFILTERED_SIDE = 2560
_MIN_UNFILTERED_REDUCTION = 4
"""A large film that is reduced by this factor is decoded without its deblocking filter."""


class _PositionedReader:
    """Base class of the readers, which records how far the decoder has advanced."""

    def __init__(self, options: DisplayDecoding) -> None:
        self._options = options
        self._cached_reader = CachedReader(threads=True, display=options)
        self._position: tuple[str, int] | None = None

    def get_position(self, film: Film) -> int:
        """Return the most recently decoded frame of `film`, or -1."""
        position = self._position
        return position[1] if position and position[0] == film.index.key else -1

    def close(self) -> None:
        """Close the film file. A later read reopens it."""
        self._position = None
        self._cached_reader.close()


class ExactReader(_PositionedReader):
    """Software decoder with a frame cache, whose images equal those of exports. Thread-safe."""

    def __init__(self) -> None:
        super().__init__(DisplayDecoding())
        self._frame_cache = FrameCache(threads=True, max_bytes=_MAX_CACHE_BYTES)
        self._lock = threading.Lock()
        self._last_requested_frame = 0

    def read_frame(
        self, film: Film, frame: int, size: Size, token: CancellationToken
    ) -> ImageArray:
        """Return `frame` at `size`. After a small step backwards, cache its predecessors too."""
        with self._lock:
            step = frame - self._last_requested_frame
            self._last_requested_frame = frame
            frames = range(frame, frame + 1)
            if self._frame_cache.has_frame(film, frame, size):
                return self._frame_cache.read_frame(film, frame, size)
            if -_REVERSE_CHUNK_FRAME_COUNT < step < 0:
                capacity = _MAX_CACHE_BYTES // (3 * size[0] * size[1]) - 1
                frames = range(max(frame - min(_REVERSE_CHUNK_FRAME_COUNT, capacity), 0), frame + 1)
            self._options.token = token
            self._position = None
            for next_frame in frames:
                image = self._frame_cache.read_frame(film, next_frame, size, self._cached_reader)
            self._position = film.index.key, frame
            return image

    def has_frame(self, film: Film, frame: int, size: Size) -> bool:
        return self._frame_cache.has_frame(film, frame, size)

    def read_uncached(self, film: Film, frame: int, size: Size) -> ImageArray:
        with self._lock:
            self._options.token = CancellationToken()
            self._position = None
            image = self._cached_reader.get_reader(film).frame(frame, size)
            self._position = film.index.key, frame
            return image

    def close(self, clears_cache: bool = False) -> None:
        with self._lock:
            super().close()
            if clears_cache:
                self._frame_cache.clear()


class PreviewReader(_PositionedReader):
    """Approximate decoder, which uses a hardware device if there is one. Not thread-safe.

    A film on which the device fails is decoded in software from then on.
    """

    def __init__(self, token: CancellationToken) -> None:
        super().__init__(DisplayDecoding(is_approximate=True, token=token))
        self._software_only_keys: set[str] = set()

    def read_frame(self, film: Film, frame: int, size: Size, is_late: bool) -> ImageArray | None:
        """Return `frame` at `size`, or None if it was dropped while a read was `is_late`."""
        index = film.index
        options = self._options
        self._select_decoder(film, size)
        # A frame that is built from fields also needs its neighbors.
        options.drops_frames = (
            is_late and index.uses is None and index.get_frame_action(frame) == FrameAction.KEEP
        )
        self._position = None
        try:
            reader = self._cached_reader.get_reader(film)
            image = reader.frame(frame, size)
            has_failed = bool(options.hardware_device_type and reader.corrupt_frames)
        except FrameDroppedError:
            image, has_failed = None, False
        except ErrantError:
            self.close()
            if not options.hardware_device_type:
                raise
            image, has_failed = None, True
        if has_failed:
            self._software_only_keys.add(index.key)
            return self.read_frame(film, frame, size, is_late)
        self._position = index.key, frame
        return image

    def _select_decoder(self, film: Film, size: Size) -> None:
        """Set the options that apply when the file is opened, and close it if they change."""
        width, height = film.index.look.stored_size
        uses_hardware = (
            width * height >= _MIN_HARDWARE_PIXEL_COUNT
            and film.index.key not in self._software_only_keys
        )
        device_type = find_hardware_device_type() if uses_hardware else None
        skips_loop_filter = max(film.index.size) >= max(
            _MIN_UNFILTERED_SIDE, _MIN_UNFILTERED_REDUCTION * max(size)
        )
        options = self._options
        if (options.hardware_device_type, options.skips_loop_filter) != (
            device_type,
            skips_loop_filter,
        ):
            self.close()
            options.hardware_device_type = device_type
            options.skips_loop_filter = skips_loop_filter
