from fractions import Fraction
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from errant_gui.cli.train import train_app
from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.core.errors import ErrantError
from errant_gui.futures.model.config import FILM_CONFIG
from errant_gui.futures.model.network import CrossNetwork, sample_at_offsets
from errant_gui.futures.model.sampler import FuturesSampler
from errant_gui.futures.model.tensors import normalize_rows
from errant_gui.futures.training import train
from errant_gui.futures.training.augmentation import AugmentationConfig, create_augmented_batch
from errant_gui.futures.training.dataset import select_pair_starts
from errant_gui.futures.training.fine_tune import (
    InsufficientMotionError,
    collect_examples,
    fine_tune_model,
)
from errant_gui.futures.training.validation import (
    NEVER_SIMILAR,
    select_min_similarity,
    split_examples,
)
from errant_gui.media.indexer import build_index
from errant_gui.media.reader import FilmReader
from errant_gui.media.writer import write_video
from errant_gui.ml.trainer import Trainer
from tests.slowmo import synthetic_frames


def render_rising_panel(time, seed=0):
    """Return a frame in which a panel rises on the right of a similarly textured background."""
    image = synthetic_frames.render_pan(0, seed=seed)
    top = 90 - 2 * time
    image[top : top + 60, 170:240] = synthetic_frames.create_texture(seed + 9)[:60, :70]
    return image


def write_and_open_film(path, frames):
    write_video(path, frames, Fraction(24))
    return FilmReader(path, build_index(path, DecodeOverrides()))


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    frames = [render_rising_panel(n, seed=n // 8) for n in range(16)]
    with write_and_open_film(tmp_path_factory.mktemp("footage") / "lift.mp4", frames) as reader:
        yield reader


def test_fine_tuning_improves_own_film_and_leaves_other_images_unchanged(reader, base_sampler):
    progress_fractions = []
    adapted_sampler = FuturesSampler(
        fine_tune_model(reader, [range(8)], progress_fractions.append, step_count=50)
    )
    true_flow = np.zeros((24, 32, 2))
    true_flow[12:22, 21:30, 1] = -1

    def sample_flows(sampler, image):
        still_sampler = sampler.encode_still(image)
        return still_sampler.predict_flows(still_sampler.sample_codes(8))

    def compute_best_cosine(sampler):
        flows = sample_flows(sampler, render_rising_panel(3))
        return (normalize_rows(flows) @ normalize_rows(true_flow[None])[0]).max()

    assert compute_best_cosine(adapted_sampler) > max(0.75, compute_best_cosine(base_sampler) + 0.1)
    assert adapted_sampler.encode_still(render_rising_panel(3)).uses_adaptation
    unrelated_image = render_rising_panel(3, seed=5)
    assert not adapted_sampler.encode_still(unrelated_image).uses_adaptation
    np.testing.assert_array_equal(
        *(sample_flows(sampler, unrelated_image) for sampler in (adapted_sampler, base_sampler))
    )
    assert progress_fractions == sorted(progress_fractions)
    assert progress_fractions[-1] == 1


@pytest.mark.parametrize(
    ("gains", "expected_similarity"),
    [
        ([0.1, 0.2, 0.1, 0.2], 0.47),
        ([0.1, 0.2, -0.1, -0.2], 0.87),
        ([-0.1, -0.2, 0.1, 0], NEVER_SIMILAR),
        ([0.3, -0.2, 0.2, -0.2], NEVER_SIMILAR),
    ],
    ids=["all improve", "similar frames improve", "harmful", "within noise"],
)
def test_adaptation_is_used_only_where_held_out_frames_improve(gains, expected_similarity):
    similarity = select_min_similarity(np.array([0.99, 0.9, 0.6, 0.5]), np.array(gains))
    assert similarity == pytest.approx(expected_similarity)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(4, 480), st.integers(1, 6))
def test_validation_examples_are_not_trained_on(example_count, frame_step):
    frames = np.arange(example_count) * frame_step
    is_training, validation_indices = split_examples(frames, 25)
    assert is_training.sum() >= example_count // 2
    assert len(set(validation_indices)) >= 2
    gap = np.abs(frames[is_training, None] - frames[validation_indices]).min()
    assert gap >= (10 if example_count * frame_step > 600 else 1)


def test_seed_determines_adaptation(reader):
    first, same_seed, other_seed = (
        fine_tune_model(reader, [range(6)], seed=seed, step_count=1) for seed in (0, 0, 1)
    )
    assert first == same_seed != other_seed


def test_examples_exclude_pair_across_unlisted_cut(reader):
    assert collect_examples(reader, None, FILM_CONFIG)["frame"].tolist() == [
        *range(7),
        *range(8, 15),
    ]


def test_film_with_only_camera_motion_raises_error(tmp_path):
    frames = [synthetic_frames.render_pan(n, (2, 0)) for n in range(7)]
    with (
        write_and_open_film(tmp_path / "pan.mp4", frames) as reader,
        pytest.raises(InsufficientMotionError),
    ):
        fine_tune_model(reader)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.one_of(st.integers(1, 5), st.integers(1, 50_000)), min_size=1, max_size=30),
    st.sampled_from([12, 24, 60]),
    st.integers(1, 300),
)
def test_pair_count_is_bounded_and_pairs_stay_within_shots(lengths, rate, keyframe_interval):
    ends = np.cumsum([0, *lengths]).tolist()
    shots = list(map(range, ends, ends[1:], strict=False))
    gap = 2 if rate == 60 else 1
    frame_table = SimpleNamespace(find_next_key_frame=lambda n: n + -n % keyframe_interval)
    index = SimpleNamespace(
        frames=ends[-1], rate=rate, catalogue=frame_table, to_stored_frame=int, to_film_frame=int
    )
    starts = select_pair_starts(index, shots, 100)
    available_pair_count = sum(max(0, length - gap) for length in lengths)
    assert starts == sorted(set(starts))
    assert min(available_pair_count, 70) <= len(starts) <= 100
    assert all(any(n in shot and n + gap in shot for shot in shots) for n in starts)
    assert available_pair_count < 100 or starts[-1] - starts[0] > available_pair_count * 0.8


def test_augmentation_keeps_flow_consistent_with_difference(reader):
    examples = collect_examples(reader, [range(5)], FILM_CONFIG).repeat(4)
    examples["flow"] = examples["flow"][..., ::-1]
    resized_image = (
        cv2.resize(examples["still"][0], FILM_CONFIG.output_size, interpolation=cv2.INTER_AREA)
        / 255
    )
    examples["still"] = examples["still"][0]
    examples["flow"] = examples["flow"][0]
    examples["difference"] = -np.gradient(resized_image, axis=1) * examples["flow"][..., :1]
    augmentation = AugmentationConfig(
        max_log_zoom=0.1,
        max_shift=0.02,
        mirror_probability=0.5,
        reverse_probability=0.5,
        recolor_probability=0.5,
    )
    batch = create_augmented_batch(
        examples, augmentation, np.random.default_rng(0), CrossNetwork(FILM_CONFIG)
    )
    downsampled = batch.images.unflatten(3, (-1, 2)).unflatten(2, (-1, 2)).mean((3, 5))
    expected_differences = sample_at_offsets(downsampled, -batch.flows / 2) - sample_at_offsets(
        downsampled, batch.flows / 2
    )
    assert (
        normalize_rows(expected_differences.numpy()) * normalize_rows(batch.differences.numpy())
    ).sum(1).min() > 0.7


@pytest.fixture(scope="module")
def footage_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("clips")
    for seed, name in enumerate(["a.mp4", "b.mp4", "wall.mp4"]):
        write_video(
            directory / name, [render_rising_panel(n, seed) for n in range(5)], Fraction(24)
        )
    return directory


def run_train_command(footage, output_directory, *options):
    arguments = [
        "futures",
        str(footage),
        "--out",
        str(output_directory),
        "--steps",
        "2",
        "--density",
        "1",
    ]
    options = "--hold-out", "b*", "--scenery", "wall*", *options
    return CliRunner().invoke(train_app, [*arguments, *options], catch_exceptions=False)


@pytest.fixture(scope="module")
def weights_file(footage_directory, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("run")
    result = run_train_command(footage_directory, output_directory)
    assert result.stdout.strip() == str(output_directory / "futures.safetensors")
    assert "held-out loss" in result.stderr
    return output_directory / "futures.safetensors"


def test_resumed_training_gives_identical_weights(
    footage_directory, weights_file, tmp_path, monkeypatch
):
    original_run = Trainer.run
    start_steps = []

    def run_one_step(self, *arguments):
        start_steps.append(self.step)
        yield next(original_run(self, *arguments))
        if self.step == 1:
            raise InterruptedError

    monkeypatch.setattr(train, "_CHECKPOINT_STEPS", 1)
    monkeypatch.setattr(Trainer, "run", run_one_step)
    with pytest.raises(InterruptedError):
        run_train_command(footage_directory, tmp_path)
    run_train_command(footage_directory, tmp_path)
    assert start_steps == [0, 1]
    assert (tmp_path / weights_file.name).read_bytes() == weights_file.read_bytes()


def test_resuming_with_different_config_raises_error(footage_directory, weights_file):
    with pytest.raises(ErrantError, match="other clips or options"):
        run_train_command(footage_directory, weights_file.parent, "--size", "paper")


def test_adaptation_loads_only_if_intact_and_base_weights_match(reader, weights_file, tmp_path):
    adaptation = fine_tune_model(reader, [range(6)], step_count=1, weights_file=weights_file)
    (tmp_path / "adaptation").write_bytes(adaptation)
    assert np.isfinite(
        FuturesSampler(tmp_path / "adaptation", weights_file)
        .encode_still(render_rising_panel(0))
        .sample_codes(2)
    ).all()
    with pytest.raises(ErrantError, match="another version"):
        FuturesSampler(adaptation)
    for invalid_adaptation in adaptation[:-9], b"", tmp_path / "missing":
        with pytest.raises(ErrantError, match="missing or damaged"):
            FuturesSampler(invalid_adaptation, weights_file)
