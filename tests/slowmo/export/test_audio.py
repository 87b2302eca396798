import av
import numpy as np
import pytest

from errant_gui import slow_motion
from tests.samples.ffmpeg import run_ffmpeg
from tests.slowmo.export.media_helpers import (
    BEEP_FREQUENCY,
    BEEP_TIMES,
    SAMPLE_RATE,
    add_beep_track,
    detect_beep_times,
    format_beep_input,
    measure_dominant_frequency,
    read_audio,
    read_timestamps,
    write_silent_video,
)

FRAME_SECONDS = 1001 / 24000


@pytest.fixture(scope="module")
def silent_video(tmp_path_factory):
    return write_silent_video(tmp_path_factory.mktemp("sound") / "silent.mp4")


@pytest.fixture(autouse=True)
def _stub_interpolation(monkeypatch):
    """Skip the network, because these tests check only the audio."""
    monkeypatch.setattr(
        "errant_gui.slowmo.model.interpolator.FrameInterpolator.interpolate",
        lambda self, first, second, times, *_: (first for _ in times),
    )


def assert_beeps_synchronized(path, start, stop, slowdown_factor, beep_times=BEEP_TIMES):
    """Assert that each beep is within 0.1 source frames of its time, at unchanged pitch."""
    samples = read_audio(path)
    expected = beep_times[(beep_times > start) & (beep_times < stop)] - start
    assert detect_beep_times(samples, slowdown_factor) == pytest.approx(
        expected, abs=FRAME_SECONDS / 10
    )
    assert measure_dominant_frequency(samples) == pytest.approx(BEEP_FREQUENCY, rel=0.01)
    with av.open(str(path)) as container:
        audio_stream = container.streams.audio[0]
        end_time = (audio_stream.start_time + audio_stream.duration) * audio_stream.time_base
    assert float(end_time) == pytest.approx((stop - start) * slowdown_factor, abs=0.002)


@pytest.mark.parametrize("keep_duration", [False, True])
@pytest.mark.parametrize(
    ("name", "audio_options", "frames"),
    [
        ("plain.mp4", {}, range(36)),
        ("late.mp4", {"start": 0.4}, range(36)),
        ("deep.mp4", {}, range(96, 132)),
        ("late.mkv", {"start": 0.4, "codec": "libvorbis", "channels": "stereo"}, range(36)),
        ("deep.mkv", {"codec": "flac"}, range(96, 132)),
        ("reordered.avi", {"codec": "pcm_s16le -c:v mpeg4 -bf 2"}, range(96, 132)),
        ("broadcast.ts", {"codec": "mp2", "start": 0.4}, range(96, 132)),
        ("surround.mov", {"codec": "pcm_s24le", "channels": "5.1"}, range(96, 132)),
    ],
)
def test_audio_stays_synchronized_with_video(
    silent_video, tmp_path, name, audio_options, frames, keep_duration
):
    film = add_beep_track(silent_video, tmp_path / name, **audio_options)
    output_path = slow_motion(film, tmp_path / "o.mp4", frames=frames, keep_duration=keep_duration)
    assert_beeps_synchronized(
        output_path,
        frames.start * FRAME_SECONDS,
        frames.stop * FRAME_SECONDS,
        1 if keep_duration else 4,
    )


def test_audio_does_not_drift_at_large_factor(silent_video, tmp_path):
    film = add_beep_track(silent_video, tmp_path / "a.mp4")
    output_path = slow_motion(film, tmp_path / "o.mp4", frames=range(14, 34), factor=32)
    assert_beeps_synchronized(output_path, 14 * FRAME_SECONDS, 34 * FRAME_SECONDS, 32)


@pytest.mark.parametrize("keep_duration", [False, True])
def test_audio_follows_overridden_frame_rate(silent_video, tmp_path, keep_duration):
    film = add_beep_track(silent_video, tmp_path / "a.mp4")
    frames = range(24, 60)
    output_path = tmp_path / "o.mp4"
    slow_motion(film, output_path, frames=frames, factor=2, fps=16, keep_duration=keep_duration)
    assert_beeps_synchronized(
        output_path,
        24 * FRAME_SECONDS,
        60 * FRAME_SECONDS,
        (1 if keep_duration else 2) / 16 / FRAME_SECONDS,
    )


def test_mp4_edit_list_trims_audio(silent_video, tmp_path):
    film = tmp_path / "trimmed.mp4"
    run_ffmpeg(
        f"-ss {10 * FRAME_SECONDS:.6f} -i",
        add_beep_track(silent_video, tmp_path / "a.mp4"),
        "-c copy",
        film,
    )
    output_path = slow_motion(film, tmp_path / "o.mp4", frames=range(26), factor=3)
    assert_beeps_synchronized(output_path, 10 * FRAME_SECONDS, 36 * FRAME_SECONDS, 3)


@pytest.mark.parametrize("keep_duration", [False, True])
def test_audio_is_continuous_across_timestamp_discontinuity(silent_video, tmp_path, keep_duration):
    film = tmp_path / "joined.ts"
    segment_path = tmp_path / "part.ts"
    for offset in (600, 20):
        options = f"-c:v copy -c:a aac -output_ts_offset {offset}"
        run_ffmpeg("-i", silent_video, format_beep_input(), options, segment_path)
        with film.open("ab") as file:
            file.write(segment_path.read_bytes())
    output_path = tmp_path / "o.mp4"
    slow_motion(film, output_path, frames=range(120, 180), factor=2, keep_duration=keep_duration)
    beep_times = np.concatenate([BEEP_TIMES, BEEP_TIMES + 144 * FRAME_SECONDS])
    assert_beeps_synchronized(
        output_path, 120 * FRAME_SECONDS, 180 * FRAME_SECONDS, 1 if keep_duration else 2, beep_times
    )


def test_audio_follows_variable_frame_rate(sample_films, tmp_path):
    film = add_beep_track(sample_films.root / "variable_rate.mp4", tmp_path / "a.mp4")
    output_path = slow_motion(film, tmp_path / "o.mp4", frames=range(30, 70), factor=2)
    assert_beeps_synchronized(output_path, 1, 3, 2)


def test_keep_duration_copies_audio_unchanged(silent_video, tmp_path):
    film = add_beep_track(silent_video, tmp_path / "a.mp4")
    output_path = slow_motion(film, tmp_path / "o.mp4", factor=2, keep_duration=True)
    assert read_timestamps(output_path)[-1] == read_timestamps(film)[-1]
    assert np.array_equal(
        read_audio(output_path)[: 6 * SAMPLE_RATE], read_audio(film)[: 6 * SAMPLE_RATE]
    )


@pytest.mark.parametrize("keep_duration", [False, True])
def test_disabled_or_missing_audio_produces_silent_output(silent_video, tmp_path, keep_duration):
    late_audio_video = add_beep_track(silent_video, tmp_path / "late.mp4", start=4)
    options = {"frames": range(4), "keep_duration": keep_duration, "force": True}
    assert (
        read_audio(slow_motion(late_audio_video, tmp_path / "o.mp4", sound=False, **options))
        is None
    )
    assert read_audio(slow_motion(silent_video, tmp_path / "o.mp4", **options)) is None
    samples_before_audio_start = read_audio(
        slow_motion(late_audio_video, tmp_path / "o.mp4", **options)
    )
    assert samples_before_audio_start is None or not samples_before_audio_start.any()
