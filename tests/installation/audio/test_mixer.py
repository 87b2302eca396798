"""Tests of the programme's audio mix, its loudness and its export."""

import re
import shutil
import subprocess
import wave
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import errant_gui
from errant_gui.core.errors import ErrantError
from errant_gui.installation.audio.mixer import render_file_audio, render_programme_audio
from errant_gui.installation.player.audio_sources import open_audio_source
from errant_gui.installation.player.config import create_player_config
from errant_gui.installation.programme.cue import Cue
from errant_gui.installation.programme.model import Card, Clip, Programme
from errant_gui.installation.programme.timeline import _schedule_cues
from errant_gui.media.audio_file import validate_audio_file
from errant_gui.media.audio_output import SAMPLE_RATE
from tests.slowmo.export.media_helpers import (
    BEEP_FREQUENCY,
    add_beep_track,
    detect_beep_times,
    measure_dominant_frequency,
    read_audio,
    write_silent_video,
)

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="requires the ffmpeg command")
TONE_HZ = 333
RATE = Fraction(24)
CLIP = Clip(film="", film_name="", first=0, last=0)


def write_wave(path, samples):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    return path


def create_tone(seconds, amplitude=0.5):
    indices = np.arange(round(seconds * SAMPLE_RATE))
    return amplitude * np.cos(2 * np.pi * TONE_HZ * indices / SAMPLE_RATE)


def read_loop(loop):
    with closing(loop):
        return loop.read_samples(0, loop.sample_count)


def measure_largest_step(tone):
    """Return the largest circular step between samples, relative to that of an unbroken tone."""
    expected_step = abs(tone).max() * 2 * np.pi * TONE_HZ / SAMPLE_RATE
    return abs(np.diff(tone, append=tone[0])).max() / expected_step


def measure_with_ffmpeg(samples):
    """Return the loudness in LUFS and the true peak in dBTP of (channels, n) `samples`."""
    command = f"ffmpeg -f f32le -ar {SAMPLE_RATE} -ac 2 -i - -af ebur128=peak=true -f null -"
    report = subprocess.run(
        command.split(), input=samples.T.tobytes(), capture_output=True, check=True
    ).stderr.decode()
    return [float(re.findall(rf" {name}:\s+(\S+)", report)[-1]) for name in ("I", "Peak")]


def mix_cues(cues):
    scheduled_cues, frame_count = _schedule_cues(cues, RATE)
    order = SimpleNamespace(
        playable_cues=scheduled_cues,
        frames=frame_count,
        rate=RATE,
        programme=Programme(audio="film"),
    )
    return read_loop(render_programme_audio(order))[0]


def create_cue(path, passage, speed=1.0, **overrides):
    with errant_gui.open_film(path, **overrides) as film:
        stored_film = SimpleNamespace(path=path, index=film.index)
    return Cue(CLIP.changed(speed=speed), film=stored_film, shot=object(), passage=passage)


@pytest.fixture(scope="module")
def silent_path(tmp_path_factory):
    return write_silent_video(tmp_path_factory.mktemp("audio") / "silent.mp4")


@pytest.fixture(scope="module")
def beep_path(silent_path):
    return add_beep_track(silent_path, silent_path.with_name("beeps.mp4"))


@pytest.mark.parametrize(
    ("speed", "overrides", "slowdown"),
    [(1, {}, 1), (0.5, {}, 2), (2, {}, 0.5), (1, {"fps": "16"}, 24000 / 1001 / 16)],
)
def test_film_audio_follows_card_trim_speed_and_rate(beep_path, speed, overrides, slowdown):
    samples = mix_cues(
        [Cue(Card(seconds=1)), create_cue(beep_path, range(48, 84), speed, **overrides)]
    )
    assert not samples[SAMPLE_RATE // 20 : SAMPLE_RATE * 19 // 20].any()
    expected_times = np.array([2.25, 2.75, 3.25]) - 48 * 1001 / 24000
    assert detect_beep_times(samples[SAMPLE_RATE:], slowdown) == pytest.approx(
        expected_times, abs=0.01
    )
    assert measure_dominant_frequency(samples) == pytest.approx(BEEP_FREQUENCY, abs=5)


@pytest.mark.parametrize("transition", ["cut", "dissolve", "fade through black"])
def test_transitions_and_film_ends_have_no_click(silent_path, tmp_path, transition):
    tone_path = write_wave(tmp_path / "tone.wav", create_tone(6.006))
    path = tmp_path / "tone.mov"
    command = ["ffmpeg", "-v", "error", "-i", silent_path, "-i", tone_path, "-c", "copy", path]
    subprocess.run(command, check=True)
    cues = [create_cue(path, passage) for passage in (range(31), range(70, 95), range(120, 144))]
    entry = CLIP.changed(transition=transition, transition_seconds=0.5)
    samples = mix_cues([replace(cue, entry=entry) for cue in cues])
    assert measure_largest_step(samples) < 1.2
    envelope = abs(samples[: len(samples) // 240 * 240]).reshape(-1, 240).max(axis=1)
    if transition == "fade through black":
        assert envelope[31 * 2000 // 240] < 0.05 * envelope.max()


@pytest.mark.parametrize("file_seconds", [0.7, 1.95, 2.01, 2.2, 5])
def test_file_of_any_length_loops_without_click(tmp_path, file_seconds):
    path = write_wave(tmp_path / "tone.wav", create_tone(file_seconds))
    samples = read_loop(render_file_audio(path, round(2.01 * SAMPLE_RATE)))[0]
    assert measure_largest_step(samples) < 1.2
    assert abs(samples[-SAMPLE_RATE // 5 :]).max() > 0.03


@pytest.mark.parametrize(("amplitude", "impulse"), [(0.9, 0), (0.01, 0), (0.01, 0.5)])
def test_loudness_meets_r128(tmp_path, amplitude, impulse):
    signal = create_tone(4, amplitude)
    signal[1000::SAMPLE_RATE] += impulse
    path = write_wave(tmp_path / "tone.wav", signal)
    loudness, peak = measure_with_ffmpeg(read_loop(render_file_audio(path, len(signal))))
    assert loudness == pytest.approx(-23, abs=0.5)
    assert peak <= -1


def test_film_without_audio_is_silent(silent_path):
    assert not mix_cues([create_cue(silent_path, range(24))]).any()


def test_typed_values_are_normalized(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Programme().audio == "none"
    assert Programme().changed(audio=" Film ").audio == "film"
    assert Programme().changed(audio='"a b.wav"').audio_path == tmp_path / "a b.wav"
    assert Programme().changed(audio=Path("film")).audio_path == tmp_path / "film"
    with pytest.raises(ErrantError, match="none, film or"):
        Programme().changed(audio="")


def test_unusable_file_error_names_the_cause(silent_path, tmp_path):
    with pytest.raises(ErrantError, match=r"flim” was not found.*none, film"):
        validate_audio_file(tmp_path / "flim")
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("text")
    for path in (silent_path, tmp_path, tmp_path / "empty.wav", tmp_path / "text.wav"):
        with pytest.raises(ErrantError, match="has no audio"):
            validate_audio_file(path)


@pytest.mark.parametrize("suffix", [".mp4", ".mov"])
def test_export_has_gapless_audio_and_no_path(
    run_in_subprocess, analyzed_project_directory, tmp_path, suffix
):
    project = analyzed_project_directory
    audio_path = write_wave(tmp_path / "private score.wav", create_tone(2))
    programme = Programme(entries=(Card(seconds=0.75),), audio=audio_path)
    errant_gui.set_programme(project, programme)
    left_path, right_path = run_in_subprocess(
        errant_gui.export_projection, project, tmp_path / f"show{suffix}", size=(64, 64), split=True
    )
    assert b"private score" not in left_path.read_bytes()
    assert read_audio(right_path) is None
    config = create_player_config([right_path])
    samples = read_loop(open_audio_source(config, None).load_audio())
    expected = read_loop(render_programme_audio(errant_gui.running_order(project)))
    assert samples == pytest.approx(expected, abs=0.004)
    assert measure_largest_step(samples[0]) < 1.2
    assert open_audio_source(config.override_audio("none"), None).load_audio is None
    audio_path.unlink()
    with pytest.raises(ErrantError, match=r"private score\.wav” was not found"):
        errant_gui.export_projection(project, tmp_path / "other.mp4")
