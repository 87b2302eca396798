"""Random-access decoding of a video's stored frames."""

from collections import deque
from collections.abc import Iterator
from fractions import Fraction

lazy import av
lazy from av.video.frame import PictureType

from errant_gui.core.decode_overrides import AlphaMode
from errant_gui.media.alpha_stream import AlphaStreamDecoder, has_alpha_stream
from errant_gui.media.container import get_plausible_pixel_aspect
from errant_gui.media.display_decoding import DisplayDecoding, FrameDroppedError, convert_to_planar
from errant_gui.media.frame_table import (
    MAX_REORDER_DISTANCE,
    MAX_SEEK_FALLBACKS,
    NO_FRAME,
    SeekPoint,
    VideoFrameTable,
)
from errant_gui.media.packets import VideoDemuxer
from errant_gui.media.planes import FramePlanes, extract_planes
from errant_gui.media.segment import Segment

# Codecs whose non-reference frames can be skipped without affecting any other frame.
_SKIPPABLE_CODECS = ("h264", "mpeg2video")
_CACHED_FRAME_COUNT = 4
_MIN_SEEK_DISTANCE = 4


class VideoSource:
    """Decoder that keeps its position between calls, so sequential reads do not seek.

    An undecodable frame keeps its number, is replaced by the previous frame and is added to
    `corrupt_frames`.
    """

    def __init__(
        self,
        segment: Segment,
        frame_table: VideoFrameTable,
        use_threads: bool = False,
        display: DisplayDecoding | None = None,
    ) -> None:
        self._frame_table = frame_table
        self._view = frame_table.metadata.view
        self._display = display or DisplayDecoding()
        self._droppable_frames: set[int] = set()
        self._demuxer = VideoDemuxer(segment, use_threads, display=display)
        self._frame_iterator: Iterator[tuple[int, av.VideoFrame | None]] = iter(())
        self._next_frame_number: int | None = None
        self._first_required_frame = 0
        self._frame_cache: dict[int, av.VideoFrame | None] = {}
        self._last_decoded_frame: av.VideoFrame | None = None
        self._has_key_frame = False
        self._alpha_decoder: AlphaStreamDecoder | None = None
        self.corrupt_frames: set[int] = set()

    def close(self) -> None:
        self._frame_iterator = iter(())
        self._next_frame_number = None
        self._last_decoded_frame = None
        self._frame_cache.clear()
        self._demuxer.close()

    @property
    def pixel_aspect(self) -> Fraction:
        """Pixel width / height. For a spliced stream, this is the most recently decoded value."""
        stream = self._demuxer.stream
        header_aspect = (
            stream.codec_context if self._frame_table.spliced else stream
        ).sample_aspect_ratio
        return self._view.pixel_aspect or get_plausible_pixel_aspect(header_aspect)

    def read_planes(self, frame_number: int) -> FramePlanes | None:
        """Return the stored frame, or None if neither it nor a preceding frame can be decoded."""
        if frame_number not in self._frame_cache:
            try:
                self._seek_and_decode(frame_number)
            except FrameDroppedError:
                raise
            except BaseException:
                self._next_frame_number = None  # The decoder position is unknown.
                raise
        frame = self._frame_cache[frame_number]
        if frame is None:
            return None
        if self._display.hardware_device_type:
            frame = convert_to_planar(frame)
        alpha_frames = self._alpha_decoder.frames if self._alpha_decoder else {}
        return extract_planes(frame, self._view, alpha_frames.get(frame.pts or 0))

    def _seek_and_decode(self, frame_number: int) -> None:
        row = self._frame_table.find_seek_row(frame_number)
        next_frame_number = self._next_frame_number
        key_frame_number = self._frame_table.get_seek_point(row).first_frame
        self._first_required_frame = frame_number
        is_near = (
            next_frame_number is not None
            and key_frame_number - _MIN_SEEK_DISTANCE <= next_frame_number <= frame_number
        )
        if is_near and (self._decode_until(frame_number) or next_frame_number == frame_number):
            return
        self._restart_decoder(row)
        # Error concealment uses earlier frames, so restart further back and skip no frames.
        for earlier_row in sorted(
            {max(row - offset, 0) for offset in range(1, MAX_SEEK_FALLBACKS + 1)}
        )[::-1]:
            if self._decode_until(frame_number):
                return
            self._first_required_frame = 0
            self._restart_decoder(earlier_row)
        self._decode_until(frame_number)

    def _restart_decoder(self, row: int) -> None:
        self._frame_cache.clear()
        self._droppable_frames.clear()
        self._last_decoded_frame = None
        self._has_key_frame = False
        if self._view.alpha == AlphaMode.COMPOSITE and has_alpha_stream(self._demuxer.stream):
            self._alpha_decoder = AlphaStreamDecoder(self._demuxer.stream.codec_context.name)
        self._frame_iterator = self._iter_numbered_frames(self._frame_table.get_seek_point(row))

    def _decode_until(self, frame_number: int) -> bool:
        """Decode up to `frame_number`. Return whether it was decoded with no corruption so far."""
        is_intact = True
        for current_number, frame in self._frame_iterator:
            self._display.token.raise_if_cancelled()
            self._droppable_frames.discard(current_number - 1)
            self._frame_cache.pop(current_number - _CACHED_FRAME_COUNT, None)
            if frame is not None:
                is_intact &= not frame.is_corrupt
                self._has_key_frame |= frame.key_frame or frame.pict_type == PictureType.I
                self._last_decoded_frame = frame
                if self._alpha_decoder:
                    self._alpha_decoder.discard_frames(current_number, _CACHED_FRAME_COUNT)
            if current_number == frame_number:
                break
        self._next_frame_number = frame_number + 1
        if frame is None and frame_number in self._droppable_frames:
            raise FrameDroppedError
        self._frame_cache[frame_number] = self._last_decoded_frame
        if frame is None or frame.is_corrupt:
            self.corrupt_frames.add(frame_number)
        else:
            self.corrupt_frames.discard(frame_number)
        return is_intact and self._has_key_frame and frame is not None

    def _iter_numbered_frames(
        self, seek_point: SeekPoint
    ) -> Iterator[tuple[int, av.VideoFrame | None]]:
        """Yield (frame number, frame or None) for every number from `seek_point` onward.

        The decoder's output order is always correct, whereas timestamps may be wrong or missing.
        Frames are therefore numbered in output order. Their slots only identify the numbers that
        have no frame: those still unclaimed after the maximum reordering delay.
        """
        frame_number = seek_point.first_frame
        reorder_limit = (
            0 if self._demuxer.stream.codec_context.codec.intra_only else MAX_REORDER_DISTANCE
        )
        pending_frames: deque[av.VideoFrame] = deque()
        claimed_numbers: set[int] = set()
        frames = self._iter_decoded_frames(seek_point)
        while True:
            is_skipping = frame_number < self._first_required_frame - MAX_REORDER_DISTANCE
            while frame_number not in claimed_numbers and len(pending_frames) <= (
                0 if is_skipping or frame_number in self._droppable_frames else reorder_limit
            ):
                frame = next(frames, None)
                if frame is None:
                    break
                if (
                    frame.pts is not None
                    and frame.pts >= frame_number
                    and frame.pts not in claimed_numbers
                ):
                    claimed_numbers.add(frame.pts)
                    pending_frames.append(frame)
            yield (
                frame_number,
                pending_frames.popleft() if frame_number in claimed_numbers else None,
            )
            claimed_numbers.discard(frame_number)
            frame_number += 1

    def _iter_decoded_frames(self, seek_point: SeekPoint) -> Iterator[av.VideoFrame]:
        """Yield the frames from `seek_point` onward, each with its packet's slot as its `pts`."""
        packets = self._demuxer.iter_from_seek_point(seek_point)
        codec = self._demuxer.stream.codec_context
        slots = self._frame_table.slots
        is_intra_only = codec.codec.intra_only
        is_skippable = codec.name in _SKIPPABLE_CODECS
        for slot, (_, packet) in zip(
            slots.values[seek_point.packet_number - slots.first :], packets, strict=False
        ):
            if is_intra_only and slot < self._first_required_frame:
                continue
            if is_skippable and slot != NO_FRAME:
                if self._display.drops_frames:
                    self._droppable_frames.add(int(slot))
                codec.skip_frame = (
                    "NONREF"
                    if self._display.drops_frames
                    or slot < self._first_required_frame - MAX_REORDER_DISTANCE
                    else "DEFAULT"
                )
            packet.pts = int(slot)
            packet.dts = None
            if self._alpha_decoder:
                self._alpha_decoder.decode_packet(packet)
            yield from self._demuxer.decode_packet(packet)
        yield from self._demuxer.decode_packet(None)
