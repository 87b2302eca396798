"""Audio playback that follows the playhead while it moves forward at normal speed."""

import math
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from psygnal import Signal

from errant_gui.concurrency.latest_request import LatestRequestWorker
from errant_gui.core.errors import FilmError
from errant_gui.core.types import Float32Array
from errant_gui.media import audio_output
from errant_gui.media.audio_output import (
    CHANNEL_COUNT,
    CHANNEL_LAYOUT,
    SAMPLE_RATE,
    AudioBlockQueue,
    AudioOutput,
    to_sample_index,
)
from errant_gui.media.index import FilmIndex
from errant_gui.session.session import Session
lazy from errant_gui.media.audio_reader import AudioSampleBuffer
lazy from errant_gui.media.film_audio import open_audio_reader
lazy from errant_gui.media.index_assembly import get_original_timestamps

_BLOCK_SAMPLE_COUNT = SAMPLE_RATE // 10
_READ_AHEAD_SAMPLE_COUNT = SAMPLE_RATE // 2
"""Samples are decoded this far ahead so that a loop restarts without a gap."""
_MAX_QUEUED_BLOCKS = 256
"""Bounds the queue, because an unplugged device stops consuming blocks."""
_SEEK_THRESHOLD_SECONDS = 0.03
"""A playhead further than this from its predicted position is treated as a seek."""
_POLL_INTERVAL_SECONDS = 0.01


@dataclass(frozen=True)
class _AudioLoopRequest:
    """Request to play the audio of the frames in `loop_range` repeatedly."""

    path: Path
    index: FilmIndex
    loop_range: range
    clock_origin: float
    """The `time.monotonic()` value at which the playhead was at the start of the loop."""

    @property
    def start_seconds(self) -> float:
        return self.index.get_frame_time(self.loop_range.start)

    @property
    def duration_seconds(self) -> float:
        return self.index.get_frame_time(self.loop_range.stop) - self.start_seconds

    def is_continuation_of(self, other: _AudioLoopRequest) -> bool:
        """Return whether `other` plays the same loop at nearly the same phase."""
        if (self.path, self.index, self.loop_range) != (other.path, other.index, other.loop_range):
            return False
        offset_seconds = (self.clock_origin - other.clock_origin) % self.duration_seconds
        return min(offset_seconds, self.duration_seconds - offset_seconds) < _SEEK_THRESHOLD_SECONDS

    def decode_blocks(self) -> Generator[tuple[int, Float32Array]]:
        """Yield `(start_sample, samples)` blocks from the current time onwards.

        `start_sample` is measured on the monotonic clock. Yield nothing if the film has no audio.
        """
        if get_original_timestamps(self.index).rate != self.index.rate:
            return  # The user has overridden the frame rate, so the audio would be out of sync.
        # Monotonic time at which the loop iteration being decoded starts.
        iteration_start = -math.inf
        while True:
            now = time.monotonic()
            iteration_start = max(
                iteration_start, now - (now - self.clock_origin) % self.duration_seconds
            )
            start_sample = to_sample_index(max(iteration_start, now))
            stop_sample = to_sample_index(iteration_start + self.duration_seconds)
            with open_audio_reader(self.path, self.index) as audio_reader:
                if audio_reader is None:
                    return
                samples = audio_reader.iter_sample_blocks(
                    self.start_seconds + start_sample / SAMPLE_RATE - iteration_start,
                    SAMPLE_RATE,
                    CHANNEL_LAYOUT,
                )
                sample_buffer = AudioSampleBuffer(
                    samples, CHANNEL_COUNT, stop_sample - start_sample
                )
                for block_start in range(start_sample, stop_sample, _BLOCK_SAMPLE_COUNT):
                    yield (
                        block_start,
                        sample_buffer.read_samples(
                            block_start - start_sample,
                            min(_BLOCK_SAMPLE_COUNT, stop_sample - block_start),
                        ).T,
                    )
            iteration_start += self.duration_seconds


class AudioPlayer:
    """Plays the current film's audio on a worker thread.

    The output device is open only while there is audio to play. Without a device, it does nothing.
    """

    changed = Signal()

    def __init__(self, session: Session, is_muted: bool = False) -> None:
        self._session = session
        self.is_muted = is_muted
        self._request: _AudioLoopRequest | None = None
        self._audio_output: AudioOutput | None = None
        self._worker: LatestRequestWorker[_AudioLoopRequest | None] = LatestRequestWorker(
            "sound", self._handle_request, session.dispatch
        )
        for signal in (session.playback.position_changed, session.playback.state_changed):
            # The priority runs this before slower listeners, which would skew the clock origin.
            signal.connect(self._sync_with_playhead, priority=1)

    def toggle_mute(self) -> None:
        self.is_muted = not self.is_muted
        self._sync_with_playhead()
        self.changed.emit()

    def close(self) -> None:
        self._worker.close()
        self._release_device()

    def _sync_with_playhead(self) -> None:
        session = self._session
        playback = self._session.playback
        film = self._session.film
        request = None
        if film and playback.is_playing and playback.speed == 1 and not self.is_muted:
            index = film.index
            loop_range = session.loop_range
            frame_seconds = index.get_frame_time(playback.frame)
            next_frame_seconds = index.get_frame_time(playback.frame + 1)
            playhead_seconds = frame_seconds + playback.position % 1 * (
                next_frame_seconds - frame_seconds
            )
            clock_origin = time.monotonic() - (
                playhead_seconds - index.get_frame_time(loop_range.start)
            )
            request = _AudioLoopRequest(film.path, index, loop_range, clock_origin)
        if request is not self._request and not (
            request and self._request and request.is_continuation_of(self._request)
        ):
            self._request = request
            self._worker.submit(request)

    def _handle_request(self, request: _AudioLoopRequest | None) -> None:
        if request:
            # The canvas reports a FilmError, so it is not reported again here.
            with suppress(FilmError), closing(request.decode_blocks()) as blocks:
                self._play_blocks(blocks)
        if not (request and self._worker.token.is_cancelled):
            self._release_device()

    def _play_blocks(self, blocks: Iterator[tuple[int, Float32Array]]) -> None:
        queue: AudioBlockQueue = deque(maxlen=_MAX_QUEUED_BLOCKS)
        for block_start, samples in blocks:
            self._audio_output = self._audio_output or audio_output.open_audio_output()
            if self._audio_output is None:
                return
            queue.append((block_start, samples))
            self._audio_output.blocks = queue
            while (
                block_start > to_sample_index(time.monotonic()) + _READ_AHEAD_SAMPLE_COUNT
                and not self._worker.token.is_cancelled
            ):
                time.sleep(_POLL_INTERVAL_SECONDS)
            if self._worker.token.is_cancelled:
                return

    def _release_device(self) -> None:
        if self._audio_output:
            self._audio_output.close()
            self._audio_output = None
