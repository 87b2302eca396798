"""Decoding of a film's audio, aligned with its frame times.

Times are in seconds from the first frame at the file's own rate; a frame-rate override is ignored.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
lazy import av

from errant_gui.core.types import Float32Array
from errant_gui.media.audio_decoder import decode_sample_blocks
from errant_gui.media.audio_tracks import AudioTrackLayout
from errant_gui.media.container import demux_packets, translate_read_errors
from errant_gui.media.frame_table import NO_FRAME, VideoFrameTable
from errant_gui.media.packets import Packet, VideoDemuxer
from errant_gui.media.timestamps import compute_stored_timestamps

_SEEK_MARGIN_SECONDS = 2.0
"""Maximum time by which a file may store audio ahead of the corresponding video."""
_MAX_DEMUX_ERRORS = 100


class AudioReader:
    """Single-pass reader of the audio streams of one layout, starting at a given time."""

    def __init__(
        self,
        path: Path,
        demuxer: VideoDemuxer,
        tracks: AudioTrackLayout,
        frame_table: VideoFrameTable,
    ) -> None:
        self.stream = tracks.streams[0]
        self.channel_count = tracks.channel_count
        self._tracks = tracks
        self._path = path
        self._demuxer = demuxer
        self._frame_table = frame_table
        # Each key frame maps container time, which may start anywhere and jump, to film time.
        timestamps = compute_stored_timestamps(frame_table)[0]
        time_base = float(demuxer.stream.time_base or 1)
        all_seek_points = [
            frame_table.get_seek_point(row) for row in range(len(frame_table.entries))
        ]
        self._seek_points = [
            point for point in all_seek_points if frame_table.slots[point.packet_number] != NO_FRAME
        ]
        time_pairs = [
            (
                timestamps.get_frame_time(int(frame_table.slots[point.packet_number])),
                point.timestamp,
            )
            for point in self._seek_points
        ]
        # An edit list may hide every key frame.
        self._seek_times, stream_timestamps = np.array(
            time_pairs or [(0, demuxer.stream.start_time or 0)], float
        ).T
        self._time_offsets = self._seek_times - stream_timestamps * time_base
        if demuxer.container.format.name == "avi":
            # AVI has only frame counts, and FFmpeg's timestamps for it include the decoder delay.
            self._time_offsets[:] = -all_seek_points[0].packet_number * time_base
        self._byte_positions = np.array([point.byte_position for point in self._seek_points])

    def iter_packets(self, start_seconds: float) -> Iterator[tuple[float, Packet]]:
        """Yield (film time in seconds, packet), beginning shortly before `start_seconds`."""
        row = int(np.searchsorted(self._seek_times, start_seconds - _SEEK_MARGIN_SECONDS)) - 1
        if row > 0:
            self._demuxer.iter_from_seek_point(self._seek_points[row])
        row = max(row, 0)
        expected_times = {
            stream.index: float(self._seek_times[row]) for stream in self._tracks.streams
        }
        if not self._frame_table.spliced:
            row = max(int(np.searchsorted(self._seek_times, start_seconds, "right")) - 1, 0)
        for packet in self._demux_packets():
            if self._frame_table.spliced and packet.pos is not None:
                row = max(int(np.searchsorted(self._byte_positions, packet.pos)) - 1, 0)
            time = expected_time = expected_times[packet.stream_index]
            if packet.pts is not None:
                # A spliced stream's clock may jump between two key frames, so try both offsets.
                offset_count = 2 if self._frame_table.spliced else 1
                time_offsets = self._time_offsets[row : row + offset_count]
                candidate_times = float(packet.pts * packet.time_base) + time_offsets
                time = float(candidate_times[abs(candidate_times - expected_time).argmin()])
            expected_times[packet.stream_index] = time + float(
                (packet.duration or 0) * packet.time_base
            )
            yield time, packet

    def _demux_packets(self) -> Iterator[Packet]:
        for _ in range(_MAX_DEMUX_ERRORS):  # Most demuxers resynchronize after corrupt data.
            with translate_read_errors(self._path), suppress(av.FFmpegError):
                yield from (
                    packet
                    for packet in demux_packets(self._demuxer.container, *self._tracks.streams)
                    if packet.size
                )
                return

    def iter_sample_blocks(
        self, start_seconds: float, sample_rate: int, layout: str
    ) -> Iterator[tuple[int, Float32Array]]:
        """Yield (sample index from `start_seconds`, samples of shape (channels, n))."""
        return decode_sample_blocks(
            self._tracks, self.iter_packets(start_seconds), start_seconds, sample_rate, layout
        )


class AudioSampleBuffer:
    """Forward-only view of (start index, samples) blocks as one contiguous signal.

    Gaps between blocks, and indices outside `range(sample_count)`, are silent.
    """

    def __init__(
        self, blocks: Iterator[tuple[int, Float32Array]], channel_count: int, sample_count: int
    ) -> None:
        self._blocks = blocks
        self._channel_count = channel_count
        self._sample_count = sample_count
        self._buffered_blocks: deque[tuple[int, Float32Array]] = deque()

    def read_samples(self, start: int, sample_count: int) -> Float32Array:
        """Return samples of shape (channels, sample_count), and discard those before `start`."""
        buffered = self._buffered_blocks
        stop = min(start + sample_count, self._sample_count)
        while (not buffered or buffered[-1][0] < stop) and (block := next(self._blocks, None)):
            buffered.append(block)
            while buffered and buffered[0][0] + buffered[0][1].shape[1] <= start:
                buffered.popleft()
        samples = np.zeros((self._channel_count, sample_count), np.float32)
        for block_start, block_samples in buffered:
            overlap_start = max(block_start, start, 0)
            overlap_stop = min(block_start + block_samples.shape[1], stop)
            if overlap_start < overlap_stop:
                samples[:, overlap_start - start : overlap_stop - start] = block_samples[
                    :, overlap_start - block_start : overlap_stop - block_start
                ]
        return samples
