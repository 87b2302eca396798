"""Decoding of timed audio packets into sample blocks, and downmixing of several mono streams."""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
lazy import av
lazy from av.audio.stream import AudioStream

from errant_gui.core.types import Float32Array
from errant_gui.media.audio_tracks import AudioTrackLayout
from errant_gui.media.packets import Packet

_TIMESTAMP_TOLERANCE_SECONDS = 0.02
"""Timestamps are rounded, so packets count as contiguous unless they deviate by more than this."""
_MAX_INTERLEAVE_SECONDS = 10
"""A stream that lags behind the others by more than this has ended or has a gap."""
_MIX_BLOCK_SAMPLES = 4096


class _StreamDecoder:
    """Decoder and resampler of one stream. Sample indices count from `start_seconds`."""

    def __init__(
        self, stream: AudioStream, start_seconds: float, sample_rate: int, layout: str
    ) -> None:
        self._codec = stream.codec_context
        self._start_seconds = start_seconds
        self._sample_rate = sample_rate
        self._layout = layout
        self._resampler = av.AudioResampler()
        self._input_format: tuple[str, str, int] | None = None
        self.next_index: int | None = None

    def decode_packet(self, time: float, packet: Packet) -> Iterator[tuple[int, Float32Array]]:
        packet_pts = packet.pts
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            return  # A corrupt packet becomes silence.
        # The decoder drops the priming samples that the file marks, and advances the PTS.
        if frames and frames[0].pts is not None and packet_pts is not None:
            time += float((frames[0].pts - packet_pts) * packet.time_base)
        sample_index = round((time - self._start_seconds) * self._sample_rate)
        tolerance = _TIMESTAMP_TOLERANCE_SECONDS * self._sample_rate
        if self.next_index is None or abs(sample_index - self.next_index) > tolerance:
            self.next_index = sample_index
        for frame in frames:
            # The channel layout of a broadcast can change within the stream.
            frame_format = frame.format.name, frame.layout.name, frame.rate
            if frame_format != self._input_format:
                self._input_format = frame_format
                # FFmpeg downmixes surround audio without clipping only for integer formats.
                self._resampler = av.AudioResampler("s32p", self._layout, self._sample_rate)
            frame.pts = None
            frame.time_base = Fraction(1, frame.rate)
            for resampled_frame in self._resampler.resample(frame):
                yield self.next_index, np.asarray(resampled_frame.to_ndarray() / 2**31, np.float32)
                self.next_index += resampled_frame.samples


def _mix_streams(
    decoders: dict[int, _StreamDecoder],
    gains: Float32Array,
    timed_packets: Iterator[tuple[float, Packet]],
    max_lag: int,
) -> Iterator[tuple[int, Float32Array]]:
    """Sum mono streams, weighted by the rows of `gains`. `decoders` is keyed by stream index.

    A block is yielded once every stream has passed its end, or one has by `max_lag` samples.
    """
    stream_gains = dict(zip(decoders, gains[..., None], strict=True))
    blocks: defaultdict[int, Float32Array] = defaultdict(
        lambda: np.zeros((gains.shape[1], _MIX_BLOCK_SAMPLES), np.float32)
    )
    completed_index = -np.inf
    end_index = -np.inf
    for time, packet in timed_packets:
        for start, samples in decoders[packet.stream_index].decode_packet(time, packet):
            stop = start + samples.shape[1]
            end_index = max(end_index, stop)
            for block_start in range(start - start % _MIX_BLOCK_SAMPLES, stop, _MIX_BLOCK_SAMPLES):
                if block_start + _MIX_BLOCK_SAMPLES > completed_index:
                    first = max(start, block_start)
                    last = min(stop, block_start + _MIX_BLOCK_SAMPLES)
                    blocks[block_start][:, first - block_start : last - block_start] += (
                        stream_gains[packet.stream_index] * samples[:, first - start : last - start]
                    )
        indices = [
            -np.inf if decoder.next_index is None else decoder.next_index
            for decoder in decoders.values()
        ]
        completed_index = max(completed_index, min(indices), max(indices) - max_lag)
        for block_start in sorted(blocks):
            if block_start + _MIX_BLOCK_SAMPLES <= completed_index:
                yield block_start, blocks.pop(block_start)
    for block_start in sorted(blocks):
        yield block_start, blocks[block_start][:, : int(end_index) - block_start]


def decode_sample_blocks(
    tracks: AudioTrackLayout,
    timed_packets: Iterator[tuple[float, Packet]],
    start_seconds: float,
    sample_rate: int,
    layout: str,
) -> Iterator[tuple[int, Float32Array]]:
    """Decode (seconds, packet) pairs into (sample index from `start_seconds`, samples) pairs.

    `layout` is "mono" or "stereo".
    """
    if len(tracks.streams) == 1:
        decoder = _StreamDecoder(tracks.streams[0], start_seconds, sample_rate, layout)
        return (block for pair in timed_packets for block in decoder.decode_packet(*pair))
    decoders = {
        stream.index: _StreamDecoder(stream, start_seconds, sample_rate, "mono")
        for stream in tracks.streams
    }
    gains = tracks.compute_gains(av.AudioLayout(layout).nb_channels)
    return _mix_streams(decoders, gains, timed_packets, _MAX_INTERLEAVE_SECONDS * sample_rate)
