"""Numbering of a video's frames from its packets, in chunks and without decoding."""

from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import islice
from pathlib import Path

import numpy as np
lazy import av

from errant_gui.core.timecode import MAX_FRAME_RATE
from errant_gui.core.types import Float64Array, Int64Array
from errant_gui.media.alpha_stream import has_alpha_dependency
from errant_gui.media.bitstream import create_frame_predicate
from errant_gui.media.container import (
    MAX_DURATION_SECONDS,
    create_corrupt_film_error,
    validate_duration,
)
from errant_gui.media.frame_table import (
    MAX_REORDER_DISTANCE,
    NO_FRAME,
    ScanCheckpoint,
    SeekPoint,
    VideoFrameTable,
)
from errant_gui.media.packets import Packet, VideoDemuxer, create_seek_point
from errant_gui.media.segment import Segment
from errant_gui.media.serialization import OffsetArray
from errant_gui.media.timestamps import estimate_frame_duration

# (maximum packets, maximum bytes) of a chunk. There is no time limit: FFmpeg's estimates of missing
# timestamps depend on where reading began, and the result must not depend on the machine's speed.
_FIRST_CHUNK_LIMITS = (4_000, 32 << 20)
_CHUNK_LIMITS = (40_000, 256 << 20)
_MIN_FRAME_COUNT = 64  # Enough to detect a cadence and to choose the actions of its first frames.
_MIN_GROUP_PACKETS = 8
_MAX_PACKETS_BEFORE_KEY_FRAME = 2_000
_MAX_DROPOUT_SECONDS = 10


@dataclass
class _PacketGroup:
    """Packets from one seek point to the next. Times are in time-base units, or NaN."""

    seek_point: SeekPoint
    presentation_times: list[float] = field(default_factory=list)
    decode_times: list[float] = field(default_factory=list)
    durations: list[float] = field(default_factory=list)
    visible_flags: list[bool] = field(default_factory=list)
    corrupt_flags: list[bool] = field(default_factory=list)

    def add_packet(self, packet: Packet, is_visible: bool) -> None:
        self.presentation_times.append(np.nan if packet.pts is None else packet.pts)
        self.decode_times.append(np.nan if packet.dts is None else packet.dts)
        self.durations.append(packet.duration or np.nan)
        self.visible_flags.append(is_visible and not packet.is_discard)
        self.corrupt_flags.append(packet.is_corrupt)


def start_packet_scan(segment: Segment) -> VideoFrameTable:
    """Read the header and scan the first chunk of packets."""
    path = segment.path
    with closing(VideoDemuxer(segment)) as demuxer:
        seek_point, undecodable_packets = _find_first_seek_point(path, demuxer)
        frame_table = _PacketScanner(
            demuxer, replace(_read_header(demuxer), bookmark=ScanCheckpoint(seek_point))
        ).scan_chunk(*_FIRST_CHUNK_LIMITS, undecodable_packets)
        if not frame_table.frames:
            raise create_corrupt_film_error(path)
        if not frame_table.is_complete:
            # Headers can be wrong, so reject a long film only if the file size confirms its length.
            header_duration = (demuxer.container.duration or 0) / av.time_base
            estimated_duration = (
                frame_table.frames
                * estimate_frame_duration(frame_table.steps, 0)
                / frame_table.progress
            )
            validate_duration(
                path.name, header_duration if estimated_duration > MAX_DURATION_SECONDS / 2 else 0
            )
        return frame_table


def continue_packet_scan(segment: Segment, frame_table: VideoFrameTable) -> VideoFrameTable:
    """Scan the next chunk of packets and return the extended `frame_table`."""
    with closing(VideoDemuxer(segment)) as demuxer:
        return _PacketScanner(demuxer, frame_table).scan_chunk(*_CHUNK_LIMITS)


def read_timecode_tag(demuxer: VideoDemuxer) -> str | None:
    """Return the start timecode that the container or one of its streams states."""
    container = demuxer.container
    tags = (
        demuxer.stream.metadata,
        container.metadata,
        *(other_stream.metadata for other_stream in container.streams),
    )
    timecodes = (
        text for metadata in tags for key, text in metadata.items() if key.lower() == "timecode"
    )
    return next(timecodes, None)


def _read_header(demuxer: VideoDemuxer) -> VideoFrameTable:
    container = demuxer.container
    stream = demuxer.stream
    rate = stream.guessed_rate
    return VideoFrameTable(
        format=f"{stream.codec_context.codec.long_name} in {container.format.long_name}",
        stated_rate=Fraction(rate.num, rate.den) if rate and 1 <= rate <= MAX_FRAME_RATE else None,
        timecode=read_timecode_tag(demuxer),
        spliced=demuxer.is_spliced,
    )


def _find_first_seek_point(path: Path, demuxer: VideoDemuxer) -> tuple[SeekPoint, range]:
    """Return the first key packet, and the range of following packets that cannot be decoded.

    Those packets reference frames from before the start of the file.
    """
    leading_packets = enumerate(islice(demuxer.iter_from_start(), _MAX_PACKETS_BEFORE_KEY_FRAME))
    seek_point = None
    for packet_number, positioned_packet in leading_packets:
        seek_point = seek_point or create_seek_point(packet_number, positioned_packet)
        if positioned_packet[1].is_keyframe:
            seek_point = create_seek_point(packet_number, positioned_packet)
            break
    if seek_point is None:
        raise create_corrupt_film_error(path)
    for packet_count in (
        (2, MAX_REORDER_DISTANCE + 1) if demuxer.stream.codec_context.has_b_frames else ()
    ):
        decoded_offsets = []
        for offset, (_, packet) in enumerate(
            islice(demuxer.iter_from_seek_point(seek_point), packet_count)
        ):
            packet.pts = offset
            decoded_offsets += [frame.pts for frame in demuxer.decode_packet(packet)]
        decoded_offsets += [frame.pts for frame in demuxer.decode_packet(None)]
        if later_offsets := [offset for offset in decoded_offsets if offset]:
            return seek_point, range(
                seek_point.packet_number + 1, seek_point.packet_number + min(later_offsets)
            )
    return seek_point, range(0)


def _compute_display_order(
    presentation_times: Float64Array, decode_times: Float64Array, typical_duration: float
) -> Int64Array:
    """Return the indices that sort packets by presentation time, never across a timestamp jump."""
    decode_order = np.arange(len(presentation_times))
    if np.isnan(presentation_times).any():
        return decode_order
    order = np.lexsort(
        (presentation_times, np.cumsum(np.append(0, np.diff(decode_times) < -2 * typical_duration)))
    )
    return order if np.abs(order - decode_order).max() <= MAX_REORDER_DISTANCE else decode_order


class _PacketScanner:
    """Scanner that extends a frame table by one chunk of packets."""

    def __init__(self, demuxer: VideoDemuxer, frame_table: VideoFrameTable) -> None:
        assert frame_table.bookmark is not None
        self._demuxer = demuxer
        self._frame_table = frame_table
        self._checkpoint = frame_table.bookmark
        self._time_base = float(demuxer.stream.time_base or 1)
        self._frame_count = frame_table.frames
        self._corrupt_group_count = frame_table.damaged
        self._slots = [frame_table.slots.values]
        self._seek_points = [frame_table.entries]
        self._steps = [frame_table.steps]
        self._start_seconds = frame_table.start_seconds
        self._is_truncated = False
        # AVI stores no display order, and FFmpeg infers it wrongly for DivX's packed B-frames.
        self._is_order_unreliable = (
            demuxer.container.format.name == "avi" or demuxer.stream.codec_context.name == "mpeg4"
        )

    def scan_chunk(
        self, max_packets: int, max_bytes: int, undecodable_packets: range = range(0)
    ) -> VideoFrameTable:
        """Scan to the first seek point after `max_packets` or `max_bytes`, or to the end."""
        seek_point = self._checkpoint.entry
        group = _PacketGroup(seek_point)
        key_position = seek_point.byte_position
        indexed_packets = self._demuxer.iter_from_container_index(seek_point)
        codec = self._demuxer.stream.codec_context
        produces_frame = create_frame_predicate(codec.name, codec.extradata)
        packets = indexed_packets or self._demuxer.iter_from_seek_point(
            seek_point, needs_timestamps=True
        )
        for packet_number, positioned_packet in enumerate(packets, seek_point.packet_number):
            position, packet = positioned_packet
            is_visible = produces_frame is None or produces_frame(memoryview(packet))
            if packet.is_keyframe and is_visible and not has_alpha_dependency(packet, codec.name):
                if len(group.presentation_times) >= _MIN_GROUP_PACKETS and position != key_position:
                    self._finish_group(group)
                    group = _PacketGroup(create_seek_point(packet_number, positioned_packet))
                    bytes_read = 0 if indexed_packets else position - seek_point.byte_position
                    if self._frame_count >= _MIN_FRAME_COUNT and (
                        packet_number - seek_point.packet_number >= max_packets
                        or bytes_read >= max_bytes
                    ):
                        progress = position / (self._demuxer.container.size or 1)
                        checkpoint = replace(self._checkpoint, entry=group.seek_point)
                        return self._build_frame_table(checkpoint, min(max(progress, 1e-9), 0.999))
                key_position = position
            group.add_packet(packet, is_visible and packet_number not in undecodable_packets)
        is_last_packet_corrupt = group.corrupt_flags[-1]
        group.visible_flags[-1] &= not is_last_packet_corrupt
        self._is_truncated = is_last_packet_corrupt or self._is_shorter_than_header(group)
        self._finish_group(group, is_last_group=True)
        return self._build_frame_table(None, 1.0)

    def _finish_group(self, group: _PacketGroup, is_last_group: bool = False) -> None:
        """Assign frame numbers and time steps to the packets of `group`."""
        slots = np.full(len(group.presentation_times), NO_FRAME, np.int32)
        visible_indices = np.flatnonzero(group.visible_flags)
        first_safe_frame = first_frame = self._frame_count
        if len(visible_indices):
            order, steps = self._compute_order_and_steps(group, visible_indices, is_last_group)
            if first_frame == 0:
                first_timestamp = group.presentation_times[visible_indices[order[0]]]
                self._start_seconds = self._compute_start_seconds(first_timestamp)
            slots[visible_indices[order]], steps = self._assign_frame_numbers(group, steps)
            self._steps.append(steps.astype(np.float32))
            self._frame_count += len(steps)
            # Without reliable timestamps, frames decoded after a key frame may be displayed first.
            is_order_known = (
                self._checkpoint.reordered
                and self._checkpoint.shown is not None
                and not self._is_order_unreliable
            )
            may_have_leading_frames = (
                self._demuxer.stream.codec_context.has_b_frames and not is_order_known
            )
            first_safe_frame = (
                first_frame + MAX_REORDER_DISTANCE
                if may_have_leading_frames
                else max(int(slots[0]), first_frame)
            )
        previous_safe_frame = self._seek_points[-1][-1, -1] if len(self._seek_points[-1]) else None
        first_safe_frame = (
            0 if previous_safe_frame is None else max(first_safe_frame, previous_safe_frame)
        )
        self._seek_points.append(
            np.array(
                [
                    group.seek_point._replace(
                        first_frame=first_frame, first_safe_frame=first_safe_frame
                    )
                ]
            )
        )
        self._slots.append(slots)
        # Concatenating two streams at a key packet flags one of the two preceding packets.
        if any(group.corrupt_flags[:-2]) or self._frame_count - first_frame > len(visible_indices):
            self._corrupt_group_count += 1

    def _compute_start_seconds(self, first_timestamp: float) -> float:
        """Return the time at which a player shows the frame with `first_timestamp`."""
        container = self._demuxer.container
        # FFmpeg's timestamps for AVI include the decoder delay.
        if container.format.name == "avi" or np.isnan(first_timestamp):
            return 0.0
        # A negative start is audio priming, which players skip.
        container_start = max(container.start_time or 0, 0) / av.time_base
        return max(round(first_timestamp * self._time_base - container_start, 5), 0.0)

    def _compute_order_and_steps(
        self, group: _PacketGroup, visible_indices: Int64Array, is_last_group: bool
    ) -> tuple[Int64Array, Float64Array]:
        """Return the display order of the visible packets, and the time step before each."""
        presentation_times, decode_times = (
            np.array(times)[visible_indices] * self._time_base
            for times in (group.presentation_times, group.decode_times)
        )
        # Each sum includes the duration of a second field's packet.
        durations = np.add.reduceat(group.durations, visible_indices) * self._time_base
        typical_duration = 1 / float(self._frame_table.stated_rate or 24)
        order = _compute_display_order(presentation_times, decode_times, typical_duration)
        previous_times = np.array([self._checkpoint.shown, self._checkpoint.decoded], np.float64)
        has_timestamps = not np.isnan(presentation_times).any()
        steps = (
            np.diff(presentation_times[order], prepend=previous_times[0])
            if has_timestamps
            else np.full(len(order), np.nan)
        )
        for fallback_steps in (
            np.diff(decode_times, prepend=previous_times[1]),
            np.roll(durations, 1),
        ):
            steps = np.where(np.isnan(steps), fallback_steps, steps)
        is_reordered = bool((np.diff(order) < 0).any())
        self._checkpoint = ScanCheckpoint(
            group.seek_point,
            float(presentation_times[order[-1]]) if has_timestamps else None,
            None if np.isnan(decode_times[-1]) else float(decode_times[-1]),
            is_reordered or self._checkpoint.reordered,
        )
        if is_last_group and (self._is_truncated or self._frame_table.spliced):
            # If truncation removed frames that are displayed before the last one, end at that gap.
            gaps = np.flatnonzero(steps > 1.75 * estimate_frame_duration(steps, typical_duration))
            gaps = gaps[(gaps > 0) & (gaps >= len(order) - 3)]
            if len(gaps) and is_reordered:
                return order[: gaps[0]], steps[: gaps[0]]
        return order, steps

    def _assign_frame_numbers(
        self, group: _PacketGroup, steps: Float64Array
    ) -> tuple[Int64Array, Float64Array]:
        """Return the frame number of each visible packet, and the time step of every frame.

        Frames that were lost to corruption keep their numbers but have no packet.
        """
        frame_counts = np.ones(len(steps), np.int64)
        if any(group.corrupt_flags):
            typical_duration = estimate_frame_duration(steps, np.inf)
            follows_dropout = (steps > 1.75 * typical_duration) & (steps < _MAX_DROPOUT_SECONDS)
            follows_dropout[0] &= self._frame_count > 0 and any(group.corrupt_flags[:2])
            frame_counts[follows_dropout] = np.round(steps[follows_dropout] / typical_duration)
        return self._frame_count + np.cumsum(frame_counts) - 1, np.repeat(
            steps / frame_counts, frame_counts
        )

    def _is_shorter_than_header(self, group: _PacketGroup) -> bool:
        """Return whether all streams end well before the duration stated in the header."""
        container = self._demuxer.container
        stream = self._demuxer.stream
        if self._frame_table.spliced:
            return False
        if container.format.name == "avi":  # Its frame count includes dropped frames.
            packet_count = group.seek_point.packet_number + len(group.presentation_times)
            return bool(np.nanmax([packet_count, *group.decode_times]) + 2 < stream.frames)
        end_seconds = 0.0
        with suppress(av.FFmpegError):
            container.seek(group.seek_point.timestamp, stream=stream)
            for packet in container.demux():
                if packet.pts is not None and packet.time_base:
                    end_seconds = max(
                        end_seconds, float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    )
        header_duration = (container.duration or 0) / av.time_base
        # A last subtitle may end later.
        return 0 < end_seconds < header_duration - max(0.5, header_duration / 100)

    def _build_frame_table(
        self, checkpoint: ScanCheckpoint | None, progress: float
    ) -> VideoFrameTable:
        previous_table = self._frame_table
        warning = (
            "This is an incomplete file: it stops before its stated end, as an interrupted copy "
            "or download does. The frames that are there are read."
        )
        return replace(
            previous_table,
            frames=self._frame_count,
            slots=OffsetArray(
                np.concatenate(self._slots), int(np.concatenate(self._seek_points)[0, 0])
            ),
            entries=np.concatenate(self._seek_points),
            steps=np.concatenate(self._steps),
            damaged=self._corrupt_group_count,
            warnings=(warning,) if self._is_truncated else (),
            bookmark=checkpoint,
            progress=progress,
            start_seconds=self._start_seconds,
        )
