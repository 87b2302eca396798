"""Iteration over the packets of a video stream, from its start or from a seek point."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import chain, islice
from types import SimpleNamespace
from typing import Any

lazy import av
lazy from av.format import Flags

from errant_gui.media.container import (
    create_modified_film_error,
    demux_packets,
    open_video_stream,
    translate_read_errors,
)
from errant_gui.media.display_decoding import DisplayDecoding
from errant_gui.media.frame_table import SeekPoint
from errant_gui.media.segment import Segment

Packet = Any  # av.Packet, which is generic only in recent versions of PyAV
PositionedPacket = tuple[int, Packet]
"""The most recent byte position that the demuxer reported, and the packet."""

# (seconds, bytes) to seek before a key packet, tried in this order.
_SEEK_MARGINS = ((0, 0), (1, 1 << 16), (8, 1 << 20), (60, 1 << 24))
_MAX_DEMUX_ERRORS = 100


def create_seek_point(packet_number: int, positioned_packet: PositionedPacket) -> SeekPoint:
    position, packet = positioned_packet
    timestamp = packet.dts if packet.pts is None else packet.pts
    return SeekPoint(packet_number, timestamp or 0, position, packet.size)


class VideoDemuxer:
    """Demuxer and decoder of an open video file.

    Timestamps may repeat, so a packet is identified by its byte position and size.
    """

    def __init__(
        self,
        segment: Segment,
        use_threads: bool = False,
        deep_probe: bool = False,
        display: DisplayDecoding | None = None,
    ) -> None:
        self._display = display or DisplayDecoding()
        self._deep_probe = deep_probe
        self._segment = segment
        self._path = segment.path
        self._use_threads = use_threads
        self._exit_stack = ExitStack()
        self._open_container()

    def _open_container(self) -> None:
        self.container, self.stream = self._exit_stack.enter_context(
            open_video_stream(
                self._path,
                self._segment.extents,
                self._segment.stream_index,
                self._deep_probe,
                self._display.create_hardware_accelerator(),
            )
        )
        self._is_at_start = True
        if self._use_threads:
            self.stream.codec_context.thread_count = 0
            self.stream.codec_context.thread_type = "AUTO"
        if self._display.skips_loop_filter:
            self.stream.codec_context.options = {"skip_loop_filter": "all"}

    def close(self) -> None:
        self._exit_stack.close()

    def _has_format_flag(self, flag: Flags) -> bool:
        flags: Any = self.container.format.flags
        return bool(flags & flag.value)

    @property
    def is_spliced(self) -> bool:
        """Whether the format has no timestamps or allows discontinuous ones, as MPEG-TS does."""
        return self._has_format_flag(Flags.ts_discont) or self._has_format_flag(Flags.no_timestamps)

    def iter_from_start(self) -> Iterator[PositionedPacket]:
        if not self._is_at_start:
            self.close()
            self._open_container()
        return self.iter_packets()

    def iter_from_seek_point(
        self, seek_point: SeekPoint, needs_timestamps: bool = False
    ) -> Iterator[PositionedPacket]:
        """Flush the decoder and return the packets from `seek_point` to the end.

        With `needs_timestamps`, seek further back, which FFmpeg requires for correct timestamps.
        """
        margins = _SEEK_MARGINS[2:] if needs_timestamps else _SEEK_MARGINS
        # A stream that is not the main one may start far into the file.
        should_seek = seek_point.packet_number or self._segment.stream_index
        for margin_seconds, margin_bytes in margins if should_seek else ():
            packets = (
                self.iter_packets()
                if self._seek_before(seek_point, margin_seconds, margin_bytes)
                else iter(())
            )
            for position, packet in packets:
                if packet.is_keyframe and (position, packet.size) == (
                    seek_point.byte_position,
                    seek_point.packet_size,
                ):
                    return chain([(position, packet)], packets)
                if position > seek_point.byte_position:
                    break
        remaining_packets = islice(self.iter_from_start(), seek_point.packet_number, None)
        first_packet = next(remaining_packets, None)
        if first_packet is None or first_packet[1].size != seek_point.packet_size:
            raise create_modified_film_error(self._path)
        return chain([first_packet], remaining_packets)

    def iter_from_container_index(self, seek_point: SeekPoint) -> Iterator[PositionedPacket] | None:
        """Return packet metadata from the container's index, or None if that is unavailable.

        This avoids reading intra-only masters such as ProRes, which can be hundreds of gigabytes.
        """
        # Absent in older versions of PyAV.
        index_entries = getattr(self.stream, "index_entries", ())
        is_intra_only = self.stream.codec_context.codec.intra_only
        if not (
            is_intra_only
            and "mov" in self.container.format.name
            and len(index_entries) == self.stream.frames > 0
        ):
            return None
        file_size = self.container.size or 0
        rows = (
            index_entries[packet_number]
            for packet_number in range(seek_point.packet_number, len(index_entries))
        )
        return (
            (
                row.pos,
                SimpleNamespace(
                    pts=row.timestamp,
                    dts=row.timestamp,
                    duration=None,
                    size=row.size,
                    is_keyframe=True,
                    is_discard=row.is_discard,
                    is_corrupt=row.pos + row.size > file_size,
                ),
            )
            for row in rows
            if row.size and row.pos < file_size
        )

    def _seek_before(self, seek_point: SeekPoint, margin_seconds: int, margin_bytes: int) -> bool:
        self._is_at_start = False
        with translate_read_errors(self._path), suppress(av.FFmpegError):
            if self.is_spliced and not self._has_format_flag(Flags.no_byte_seek):
                self.container.seek(
                    max(seek_point.byte_position - margin_bytes, 0), unsupported_byte_offset=True
                )
            else:
                margin_ticks = round(margin_seconds / (self.stream.time_base or 1))
                self.container.seek(seek_point.timestamp - margin_ticks, stream=self.stream)
            return True
        return False

    def iter_packets(self) -> Iterator[PositionedPacket]:
        """Yield the packets from the container's current position."""
        self._is_at_start = False
        position = -1
        error_count = 0
        while error_count < _MAX_DEMUX_ERRORS:
            with translate_read_errors(self._path):
                try:
                    for packet in demux_packets(self.container, self.stream):
                        if packet.size:
                            error_count = 0
                            position = position if packet.pos is None else packet.pos
                            yield position, packet
                    return
                except av.FFmpegError:  # Most demuxers resynchronize after corrupt data.
                    error_count += 1

    def decode_packet(self, packet: Packet | None) -> list[av.VideoFrame]:
        """Decode `packet`, or drain the decoder if None. A corrupt packet yields no frames."""
        try:
            return self.stream.codec_context.decode(packet)
        except av.FFmpegError:
            return []
