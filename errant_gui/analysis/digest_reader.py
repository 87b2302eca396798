"""A film reader that derives thumbnails, signatures and format records as it decodes frames."""

from collections.abc import Iterable
from pathlib import Path
from typing import override

from errant_gui.analysis.frame_digests import FrameDigest, FrameDigests
from errant_gui.core.types import ImageArray, Size
from errant_gui.media.format_scan import attach_format_scanner
from errant_gui.media.format_scanner import FormatScanner
from errant_gui.media.index import FilmIndex
from errant_gui.media.reader import FilmReader
from errant_gui.project.frame_signatures import compute_signature, encode_signatures
from errant_gui.shots.detection.similarity import THUMBNAIL_SIZE


class DigestReader(FilmReader):
    """`FilmReader` that keeps the digest of each frame that it reads, and serves its thumbnail.

    Thumbnails exclude each passage's own bars, which would make different shots look alike.
    Frames in `known_digests` are not decoded for their thumbnails.
    """

    def __init__(
        self, path: Path, index: FilmIndex, known_digests: FrameDigests | None = None
    ) -> None:
        super().__init__(path, index)
        self._digests = dict(known_digests or {})
        self._scanner: FormatScanner | None = None

    def start_format_scan(self, frames: range) -> None:
        """Measure the format of `frames`. They must be read in order, after their predecessor."""
        self._scanner = attach_format_scanner(self, frames)

    @override
    def frame(self, n: int, size: Size | None = None, gray: bool = False) -> ImageArray:
        if gray and size == THUMBNAIL_SIZE:
            return self._get_digest(n).thumbnail
        image = super().frame(n, size, gray)
        self._get_digest(n)
        return image

    def _get_digest(self, frame: int) -> FrameDigest:
        if frame not in self._digests:
            thumbnail = super().frame(frame, THUMBNAIL_SIZE, gray=True)
            signature = compute_signature(thumbnail)
            if self.index.changes.areas:
                thumbnail = self.read_picture(frame, THUMBNAIL_SIZE, gray=True)
            stored_frame = self.index.to_stored_frame(frame)
            record = self._scanner.get_record(stored_frame) if self._scanner else b""
            self._digests[frame] = FrameDigest(thumbnail, signature, record)
        return self._digests[frame]

    def collect_digests(self, frames: range) -> FrameDigests:
        return {frame: self._get_digest(frame) for frame in frames}

    def encode_signature_blocks(self, frame_ranges: Iterable[range]) -> dict[int, bytes]:
        """Return the encoded signatures of each of `frame_ranges`, by first frame."""
        return {
            frames.start: encode_signatures(self._get_digest(frame).signature for frame in frames)
            for frames in frame_ranges
        }
