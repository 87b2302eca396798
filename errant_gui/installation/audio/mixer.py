"""Mixes one loop of the programme's audio, from its films or from a file."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from errant_gui.core.types import Float32Array
from errant_gui.installation.programme.cue import Cue
from errant_gui.installation.programme.model import FILM_AUDIO, EntryTransition
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.media.audio_file import open_audio_file, validate_audio_file
from errant_gui.media.audio_loop import AudioLoop
from errant_gui.media.audio_output import CHANNEL_COUNT, CHANNEL_LAYOUT, SAMPLE_RATE
from errant_gui.media.audio_reader import AudioSampleBuffer
from errant_gui.media.film_audio import open_audio_reader
from errant_gui.media.index_assembly import get_original_timestamps
from errant_gui.media.loudness import normalize_loudness
from errant_gui.media.time_stretch import stretch_audio

_CUT_CROSSFADE_SAMPLES = SAMPLE_RATE * 80 // 1000
_FILE_CROSSFADE_SAMPLES = SAMPLE_RATE
_DECLICK_SAMPLES = SAMPLE_RATE // 200
_MAX_PADDING_SAMPLES = SAMPLE_RATE // 10
"""A file that is shorter than the loop by at most this is padded instead of repeated."""
_PRE_ROLL_SECONDS = 0.25
"""Covers the decoder's start-up and the time stretcher's window."""
_MAX_SYNC_ERROR_SECONDS = 0.002
"""A rate correction that moves no frame further than this needs no time stretching."""


@dataclass(frozen=True)
class _Fade:
    """A gain ramp from 0 at sample `silent_index` to 1 at `full_index`, in either direction."""

    silent_index: int
    full_index: int
    is_linear: bool = False
    """Linear ramps sum to 1 for identical signals. Others keep the power of unrelated signals."""

    def compute_gains(self, start: int, sample_count: int) -> Float32Array:
        indices = np.arange(start, start + sample_count) + 0.5
        ramp = np.clip((indices - self.silent_index) / (self.full_index - self.silent_index), 0, 1)
        return (ramp if self.is_linear else np.sin(ramp * np.pi / 2)).astype(np.float32)


def count_samples(frame_count: int, rate: Fraction) -> int:
    return round(frame_count * SAMPLE_RATE / rate)


def _mix_blocks(
    loop: AudioLoop, blocks: Iterable[Float32Array], fade_in: _Fade, fade_out: _Fade
) -> None:
    """Add `blocks`, which start at `fade_in.silent_index`, to `loop`."""
    index = fade_in.silent_index
    for block in blocks:
        length = block.shape[1]
        gains = fade_in.compute_gains(index, length) * fade_out.compute_gains(index, length)
        loop.add_samples(index, block * gains)
        index += length


def _fade_stream_ends(
    blocks: Iterator[tuple[int, Float32Array]],
) -> Iterator[tuple[int, Float32Array]]:
    """Yield `blocks` with short fades where the stream starts, ends or has a gap."""
    ramp = _Fade(0, _DECLICK_SAMPLES).compute_gains
    start, pending = 0, np.zeros((CHANNEL_COUNT, 0), np.float32)
    for block_start, block in blocks:
        if pending.size and block_start == start + pending.shape[1]:
            samples = np.hstack([pending, block])
        else:
            yield start, pending * ramp(0, pending.shape[1])[::-1]
            start, samples = block_start, block * ramp(0, block.shape[1])
        ready, pending = samples[:, :-_DECLICK_SAMPLES], samples[:, -_DECLICK_SAMPLES:]
        yield start, ready
        start += ready.shape[1]
    yield start, pending * ramp(0, pending.shape[1])[::-1]


def _create_crossfade(outgoing: Cue, incoming: Cue, start: int, rate: Fraction) -> list[_Fade]:
    """Return the fades of `outgoing` and of `incoming`, which starts at sample `start`."""
    in_length = count_samples(incoming.transition_in_frames, rate)
    if in_length and incoming.entry.transition is EntryTransition.DISSOLVE:
        return [_Fade(start + in_length, start), _Fade(start, start + in_length)]
    half_length = _CUT_CROSSFADE_SAMPLES // 2
    if incoming.entry.transition is EntryTransition.FADE:
        out_length = count_samples(outgoing.transition_out_frames, rate)
        return [
            _Fade(start, start - max(out_length, half_length)),
            _Fade(start, start + max(in_length, half_length)),
        ]
    is_continuous = (
        outgoing.film is incoming.film
        and outgoing.passage.stop == incoming.passage.start
        and outgoing.speed == incoming.speed == 1
    )
    first, last = start - half_length, start + half_length
    return [_Fade(last, first, is_continuous), _Fade(first, last, is_continuous)]


def _create_time_map(cue: Cue) -> tuple[Callable[[float], float], bool]:
    """Return a map from seconds in `cue` to seconds in its file, and whether it changes speed."""
    assert cue.film
    index = cue.film.index
    frames = range(cue.passage.start, cue.passage.stop + 1)
    file_times, corrected_times = (
        np.array([timestamps.get_frame_time(frame) for frame in frames])
        for timestamps in (get_original_timestamps(index), index.clock)
    )
    cue_times = (corrected_times - corrected_times[0]) / cue.speed
    mean_speed = (file_times[-1] - file_times[0]) / max(cue_times[-1], 1e-9)
    # Interpolating only the deviation from the mean speed extrapolates into the crossfades.
    offsets = file_times - mean_speed * cue_times
    return (
        lambda seconds: float(mean_speed * seconds + np.interp(seconds, cue_times, offsets)),
        bool(np.ptp(file_times - cue_times) > _MAX_SYNC_ERROR_SECONDS),
    )


def _iter_cue_blocks(cue: Cue, start: int, stop: int) -> Iterator[Float32Array]:
    """Yield the audio of `cue` from sample `start` to `stop`, counted from its first frame."""
    if cue.film is None:
        return
    with open_audio_reader(cue.film.path, cue.film.index) as reader:
        if reader is None:
            return
        get_file_time, is_stretched = _create_time_map(cue)
        origin = get_file_time(start / SAMPLE_RATE) - _PRE_ROLL_SECONDS

        def get_source_position(index: int) -> float:
            return (get_file_time((start + index) / SAMPLE_RATE) - origin) * SAMPLE_RATE

        sample_count = stop - start
        sample_buffer = AudioSampleBuffer(
            _fade_stream_ends(reader.iter_sample_blocks(origin, SAMPLE_RATE, CHANNEL_LAYOUT)),
            CHANNEL_COUNT,
            round(get_source_position(sample_count)) + SAMPLE_RATE,
        )
        if is_stretched:
            yield from stretch_audio(sample_buffer.read_samples, get_source_position, sample_count)
            return
        source_start = round(get_source_position(0))
        for index in range(0, sample_count, SAMPLE_RATE):
            yield sample_buffer.read_samples(
                source_start + index, min(SAMPLE_RATE, sample_count - index)
            )


def _mix_films(loop: AudioLoop, order: RunningOrder) -> None:
    cues = order.playable_cues
    starts = [*(count_samples(cue.start, order.rate) for cue in cues), loop.sample_count]
    for index, cue in enumerate(cues):
        start = starts[index]
        next_cue = cues[(index + 1) % len(cues)]
        _, fade_in = _create_crossfade(cues[index - 1], cue, start, order.rate)
        fade_out, _ = _create_crossfade(cue, next_cue, starts[index + 1], order.rate)
        blocks = _iter_cue_blocks(cue, fade_in.silent_index - start, fade_out.silent_index - start)
        _mix_blocks(loop, blocks, fade_in, fade_out)


def decode_audio_file(path: Path, target: AudioLoop) -> int:
    """Decode as much of `path` as fits into `target`, and return the number of samples."""
    stop = 0
    with open_audio_file(path) as blocks:
        for start, block in blocks:
            if start >= target.sample_count:
                break
            target.add_samples(
                max(start, 0), block[:, max(-start, 0) : target.sample_count - start]
            )
            stop = max(stop, start + block.shape[1])
    return min(stop, target.sample_count)


def remove_discontinuity(loop: AudioLoop, index: int) -> None:
    """Cancel any step in the signal just before `index` with an offset that decays to zero."""
    samples = loop.read_samples(index - 2, 4)
    slopes = np.diff(samples)
    step = slopes[:, 1] - (slopes[:, 0] + slopes[:, 2]) / 2
    decay = np.square(_Fade(_DECLICK_SAMPLES, 0).compute_gains(0, _DECLICK_SAMPLES))
    loop.add_samples(index, -step[:, None] * decay)


def _mix_file(loop: AudioLoop, path: Path) -> None:
    """Fill `loop` with the audio of `path`, cut or repeated with crossfades."""
    validate_audio_file(path)
    loop_length = loop.sample_count
    with closing(AudioLoop(loop_length + _FILE_CROSSFADE_SAMPLES)) as source:
        file_length = decode_audio_file(path, source)
        surplus = file_length - loop_length
        if -min(_MAX_PADDING_SAMPLES, file_length) <= surplus < _DECLICK_SAMPLES:
            # The file was made for this loop, so a crossfade would shift or shorten it.
            for index, block in enumerate(source.iter_blocks(0, loop_length)):
                loop.add_samples(index * SAMPLE_RATE, block)
            for index in {0, min(file_length, loop_length) % loop_length}:
                remove_discontinuity(loop, index)
            return
        if file_length < 4 * _DECLICK_SAMPLES:
            return
        fade_length = min(
            _FILE_CROSSFADE_SAMPLES,
            min(file_length, loop_length) // 4,
            surplus if surplus > 0 else file_length,
        )
        period = file_length - fade_length
        for start in range(0, loop_length, period):
            stop = min(start + period, loop_length)
            _mix_blocks(
                loop,
                source.iter_blocks(0, stop + fade_length - start),
                _Fade(start, start + fade_length),
                _Fade(stop + fade_length, stop),
            )


def render_file_audio(path: Path, sample_count: int) -> AudioLoop:
    """Return the audio of `path` as a normalized loop of `sample_count` samples."""
    with closing(AudioLoop(sample_count)) as mix:
        _mix_file(mix, path)
        return normalize_loudness(mix)


def render_programme_audio(order: RunningOrder) -> AudioLoop | None:
    """Return the programme's normalized audio, or None if `Programme.audio` is "none"."""
    sample_count = count_samples(order.frames, order.rate)
    if path := order.programme.audio_path:
        return render_file_audio(path, sample_count)
    if order.programme.audio != FILM_AUDIO:
        return None
    with closing(AudioLoop(sample_count)) as mix:
        _mix_films(mix, order)
        return normalize_loudness(mix)
