"""Random access to a film's frames."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from errant_gui.core.decode_overrides import ScanMode
from errant_gui.core.errors import FilmError
from errant_gui.core.types import ImageArray, Size
from errant_gui.media.deinterlace import Deinterlacer, weave_fields
from errant_gui.media.display_decoding import DisplayDecoding
from errant_gui.media.frame_converter import FrameConverter
from errant_gui.media.frame_format import FieldMode, FrameAction
from errant_gui.media.index import FilmIndex
from errant_gui.media.planes import FramePlanes
from errant_gui.media.source import open_frame_source


class FilmReader:
    """Frame reader whose output does not depend on the order of access. Not thread-safe.

    Images are new C-contiguous uint8 arrays, RGB or full-range gray, of `index.size` by default.
    `threads` enables multithreaded decoding, for playback. `display` trades exactness for speed.
    """

    def __init__(
        self,
        path: Path,
        index: FilmIndex,
        threads: bool = False,
        *,
        display: DisplayDecoding | None = None,
    ) -> None:
        self.index = index
        self._source = open_frame_source(path, index.catalogue, threads, display)
        self.on_decoded: Callable[[int, FramePlanes], None] | None = None
        """Called with the number and the planes of each stored frame that is read."""
        self._deinterlacers = {top_first: Deinterlacer(top_first) for top_first in (False, True)}
        self._converter = FrameConverter(index.look, bool(display and display.is_approximate))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._source.close()

    @property
    def corrupt_frames(self) -> frozenset[int]:
        """Stored frames read so far that were error-concealed or replaced by their predecessor."""
        return frozenset(self._source.corrupt_frames)

    def frame(self, n: int, size: Size | None = None, gray: bool = False) -> ImageArray:
        """Return frame `n`, resized to `size` (width, height). An undecodable frame is black."""
        return self._read_image(n, size, gray, self._converter)

    def read_picture(self, frame_number: int, size: Size, gray: bool) -> ImageArray:
        """Return frame `frame_number` without the bars of its own passage, resized to `size`."""
        index = self.index
        passage = index.changes.find_area_passage(index.to_stored_frame(frame_number))
        frame_format = replace(index.look, active_area=passage.area) if passage else index.look
        return self._read_image(frame_number, size, gray, FrameConverter(frame_format))

    def _read_image(
        self, n: int, size: Size | None, gray: bool, converter: FrameConverter
    ) -> ImageArray:
        if not 0 <= n < self.index.frames:
            raise FilmError(f"There is no frame {n}: the film has 0 to {self.index.frames - 1}.")
        width, height = size or self.index.size
        planes = self._read_progressive_planes(int(n), gray)
        if planes is None:
            return np.zeros((height, width) if gray else (height, width, 3), np.uint8)
        return converter.to_image(planes, (width, height), gray)

    def frames(
        self, frame_range: range, size: Size | None = None, gray: bool = False
    ) -> Iterator[ImageArray]:
        """Yield the frames of `frame_range`, which may have any step."""
        return (self.frame(n, size, gray) for n in frame_range)

    def read_thumbnail(self, frame_number: int, size: Size, limit: int | None = None) -> ImageArray:
        """Return frame `frame_number`, or a later frame before `limit` that is faster to decode."""
        index = self.index
        # A field may come from the previous stored frame, so that one should be the key frame.
        lookbehind = int(index.cadence.fields != FieldMode.WHOLE)
        stored_frame = (
            index.catalogue.find_next_key_frame(index.to_stored_frame(frame_number) - lookbehind)
            + lookbehind
        )
        fast_frame = index.to_film_frame(stored_frame - 1) + 1 if stored_frame else 0
        return self.frame(
            fast_frame
            if frame_number <= fast_frame < min(limit or 0, index.frames)
            else frame_number,
            size,
        )

    def read_stored_planes(self, stored_frame: int) -> FramePlanes | None:
        """Return `stored_frame` as decoded, or None if it is undecodable."""
        planes = self._source.read_planes(stored_frame)
        if planes and self.on_decoded:
            self.on_decoded(stored_frame, planes)
        return planes

    def _read_progressive_planes(self, frame_number: int, gray: bool) -> FramePlanes | None:
        stored_frame = self.index.to_stored_frame(frame_number)
        action = self.index.get_frame_action(frame_number)

        def read_stored(offset: int) -> FramePlanes | None:
            planes = self.read_stored_planes(
                min(max(stored_frame + offset, 0), self.index.catalogue.frames - 1)
            )
            return planes.drop_chroma() if planes and gray else planes

        previous_planes = (
            read_stored(-1)
            if action in (FrameAction.WEAVE_PREVIOUS, FrameAction.DEINTERLACE)
            else None
        )
        planes = read_stored(0)
        next_planes = (
            read_stored(1) if action in (FrameAction.WEAVE_NEXT, FrameAction.DEINTERLACE) else None
        )
        if planes is None or action == FrameAction.KEEP:
            return planes
        if action == FrameAction.DEINTERLACE:
            scan = self.index.changes.get_scan(stored_frame)
            top_first = scan == ScanMode.TOP_FIRST if scan else self.index.cadence.top_first
            return self._deinterlacers[top_first].deinterlace_frame(
                stored_frame, previous_planes or planes, planes, next_planes or planes
            )
        return weave_fields(
            planes, previous_planes or next_planes or planes, self.index.cadence.top_first
        )
