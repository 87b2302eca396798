from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from errant_gui import open_film, slow_motion
from errant_gui.media.writer import write_video
from errant_gui.project.project import Project
from tests.media.assertions import measure_color_error, read_frame_numbers
from tests.samples.synthetic_film import SyntheticFilm
from tests.slowmo.export.media_helpers import read_frames, read_timestamps
from tests.support import synthetic_films

BACKGROUND = synthetic_films.create_texture(1, (120, 120, 120))


def measure_x_offsets(frames):
    """Return the horizontal offset of each frame from the first, in pixels."""
    crops = [frame[20:-8, 40:-40, 1].astype(np.float32) for frame in frames]
    candidate_offsets = np.arange(-2, 30, 0.1)
    first_frame = frames[0][..., 1].astype(np.float32)
    shifted_crops = [
        synthetic_films.shift_image(first_frame, offset, 0, first_frame.shape[::-1])[20:-8, 40:-40]
        for offset in candidate_offsets
    ]
    return np.array(
        [
            candidate_offsets[
                np.argmin([cv2.norm(crop, shifted_crop) for shifted_crop in shifted_crops])
            ]
            for crop in crops
        ]
    )


def write_panning_video(path, x_offsets):
    write_video(
        path,
        (synthetic_films.shift_image(BACKGROUND, x_offset, 0) for x_offset in x_offsets),
        Fraction(24),
    )
    return path


@pytest.mark.parametrize(
    ("name", "frames"),
    [
        ("pulldown.mpg", range(24, 34)),
        ("repeated_frames.mp4", range(24, 34)),
        ("variable_rate.mp4", range(36, 46)),
        ("portrait.mov", range(92, 96)),
        ("frames_16_bit", range(1)),
    ],
)
def test_factor_three_triples_frame_count_and_duration(sample_films, tmp_path, name, frames):
    film = sample_films.root / name
    output_path = slow_motion(
        film, tmp_path / "a 100% é.mp4", frames=frames, factor=3, quality="live"
    )
    output_frames = read_frames(output_path)
    assert len(output_frames) == 3 * len(frames)
    assert read_frame_numbers(output_frames[::3]) == list(frames)
    assert measure_color_error(output_frames[0]) <= 8
    with open_film(film) as reader:
        assert output_frames[0].shape[1::-1] == reader.index.size
        source_times = [
            reader.index.get_frame_time(n) for n in range(frames.start, frames.stop + 1)
        ]
    expected = 3 * (
        np.interp(np.arange(len(output_frames) + 1) / 3, range(len(source_times)), source_times)
        - source_times[0]
    )
    assert np.array(read_timestamps(output_path), float) == pytest.approx(expected, abs=2e-5)


def test_output_timestamps_are_exact_fractions(sample_films, tmp_path):
    film = sample_films.root / "pulldown.mpg"
    options = {"frames": range(3), "quality": "live"}
    slowed_path = slow_motion(film, tmp_path / "slow.mp4", factor=5, **options)
    same_duration_path = slow_motion(
        film, tmp_path / "smooth.mp4", factor=5, keep_duration=True, **options
    )
    assert read_timestamps(slowed_path) == [Fraction(1001 * n, 24000) for n in range(16)]
    assert read_timestamps(same_duration_path) == [Fraction(1001 * n, 120000) for n in range(16)]


def test_mp4_has_color_tags_synthetic_comment_and_faststart(film_path, tmp_path):
    output_path = slow_motion(film_path, tmp_path / "o.mp4", frames=range(2), factor=2)
    with av.open(str(output_path)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.colorspace, codec.color_primaries) == ("h264", 1, 1)
        assert "synthetic" in container.metadata["comment"]
    assert output_path.read_bytes().index(b"moov") < output_path.read_bytes().index(b"mdat")


def test_png_export_preserves_source_frames_and_labels_synthetic_frames(sample_films, tmp_path):
    film = sample_films.root / "odd_size.webm"
    output_path = slow_motion(film, tmp_path / "out", frames=range(5, 7), factor=2)
    files = sorted(output_path.glob("*.png"))
    assert [file.name for file in files] == [f"slowmo_00000{n}.png" for n in range(4)]
    with open_film(film) as reader:
        assert np.array_equal(read_frames(output_path)[::2], list(reader.frames(range(5, 7))))
    assert all(b"Comment\0Contains synthetic" in file.read_bytes() for file in files)
    assert [b"Description\0Synthetic" in file.read_bytes() for file in files] == [False, True] * 2


def find_held_frames(frames, factor):
    """Return the indices of the source frames whose `factor` output frames are all identical."""
    groups = np.reshape(frames, (-1, factor, *frames[0].shape))
    return [number for number, group in enumerate(groups) if (group == group[0]).all()]


@pytest.mark.parametrize(
    ("name", "frames", "expected"),
    [
        pytest.param("plain.mp4", range(27, 31), [1], id="a cut"),
        pytest.param("plain.mp4", range(27, 29), [1], id="a cut just past the range"),
        pytest.param("plain.mp4", range(94, 96), [1], id="the end of the film"),
        pytest.param("fade.mp4", range(64, 70), [], id="a fade"),
    ],
)
def test_only_last_frame_of_shot_is_held(sample_films, tmp_path, name, frames, expected):
    output_path = slow_motion(
        sample_films.root / name, tmp_path / "o", frames=frames, factor=3, quality="live"
    )
    assert find_held_frames(read_frames(output_path), 3) == expected


def test_export_uses_edited_cuts_of_open_project(film_path, analyzed_project_directory, tmp_path):
    with Project(analyzed_project_directory) as project:
        (project_film,) = project.films.values()
        project.set_edits(project_film.id, project_film.apply_cut_changes({48: False, 52: True}))
        options = {"frames": range(46, 54), "factor": 2, "quality": "live"}
        output_path = slow_motion(
            film_path, tmp_path / "o", project=analyzed_project_directory, **options
        )
    assert find_held_frames(read_frames(output_path), 2) == [5]


def test_export_follows_acceleration_measured_outside_its_range(tmp_path):
    film = write_panning_video(tmp_path / "film.mp4", [0, 4, 16, 36])
    frames = read_frames(slow_motion(film, tmp_path / "out.mp4", frames=range(1, 2), factor=2))
    assert measure_x_offsets(frames)[1] == pytest.approx(5, abs=0.5)  # A straight path gives 6.


def test_motion_is_uniform_across_duplicate_frames(tmp_path):
    film = write_panning_video(tmp_path / "a.mp4", [0, 2, 4, 4, 8, 10, 10, 10, 16, 18, 20, 22])
    output_frames = read_frames(slow_motion(film, tmp_path / "o", frames=range(9), factor=2))
    assert measure_x_offsets(output_frames) == pytest.approx(np.arange(18), abs=0.35)


@pytest.mark.parametrize(
    "x_offsets",
    [
        pytest.param([0, 2, 4, 6, 8, 6, 4, 2], id="motion reverses after range"),
        pytest.param([0, 2, 4, 6, 6], id="range ends with duplicate"),
    ],
)
def test_extrapolation_continues_motion_past_frame_range(tmp_path, x_offsets):
    film = write_panning_video(tmp_path / "a.mp4", x_offsets)
    output_path = slow_motion(film, tmp_path / "o", frames=range(5), factor=2, extrapolate=2)
    assert measure_x_offsets(read_frames(output_path)) == pytest.approx(np.arange(14), abs=1.5)


def test_extrapolation_from_first_frame_of_shot_holds_frame(sample_films, tmp_path):
    film = sample_films.root / "plain.mp4"
    output_path = slow_motion(film, tmp_path / "o", frames=range(28, 30), factor=2, extrapolate=1)
    assert read_frame_numbers(read_frames(output_path)) == [28, 28, 29, 29, 29, 29]


def test_single_frame_film_exports_factor_frames(tmp_path):
    write_video(tmp_path / "a.mp4", [SyntheticFilm(size=(16, 16)).draw_frame(0)], Fraction(24))
    assert len(read_frames(slow_motion(tmp_path / "a.mp4", tmp_path / "o.mp4", factor=64))) == 64
