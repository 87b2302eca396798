import shutil
from fractions import Fraction

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from errant_gui.cli.train import train_app
from errant_gui.core.errors import ErrantError
from errant_gui.media.writer import write_video
from errant_gui.slowmo.model.compositing import to_pixel_motion
from errant_gui.slowmo.model.interpolator import FrameInterpolator
from errant_gui.slowmo.model.network import VoxelFlowModel
from errant_gui.slowmo.model.sampling import resize_like, sample_volume, warp_frame_pair
from errant_gui.slowmo.settings import InterpolationQuality
from errant_gui.slowmo.training import loss, synthetic
from errant_gui.slowmo.training.dataset import VoxelExampleKind, is_predictable, open_dataset
from errant_gui.slowmo.training.train import create_trainer, create_training_step, evaluate_psnr
from tests.slowmo import synthetic_frames


def invoke_train_command(footage_directory, output_directory, *options):
    arguments = [
        "slowmo",
        str(footage_directory),
        "--out",
        str(output_directory),
        "--steps",
        "1",
        *options,
    ]
    return CliRunner().invoke(train_app, arguments, catch_exceptions=False)


@pytest.fixture(scope="module")
def footage_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("footage")
    for seed, name in enumerate(["a.mp4", "b.mp4"]):
        write_video(
            directory / name,
            (synthetic_frames.render_pan(n, (4, -2), seed) for n in range(16)),
            Fraction(24),
        )
    return directory


@pytest.fixture(scope="module")
def run_directory(footage_directory, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("run")
    result = invoke_train_command(footage_directory, output_directory, "--hold-out", "b*")
    assert result.stdout.strip() == str(output_directory / "voxel_flow.safetensors")
    assert "best" in result.stderr
    return output_directory


@pytest.fixture
def dataset(run_directory):
    return open_dataset(["a.mp4"], run_directory / "examples", VoxelExampleKind.INTERPOLATION)


def create_model_and_trainer(checkpoint_path):
    torch.manual_seed(0)
    model = VoxelFlowModel()
    return model, create_trainer(
        model, [model.live, model.fuser, model.curvature], checkpoint_path, seed=0
    )


def test_train_command_writes_usable_weights(run_directory):
    interpolator = FrameInterpolator(run_directory / "voxel_flow.safetensors")
    (frame,) = interpolator.interpolate(
        synthetic_frames.render_pan(0),
        synthetic_frames.render_pan(1),
        [0.5],
        InterpolationQuality.BEST,
    )
    assert synthetic_frames.compute_psnr(frame, synthetic_frames.render_pan(0.5)) > 30


def test_same_seed_produces_identical_weights(footage_directory, run_directory, tmp_path):
    invoke_train_command(footage_directory, tmp_path, "--skip", "b*")
    actual, expected = (
        (output_directory / "voxel_flow.safetensors").read_bytes()
        for output_directory in (tmp_path, run_directory)
    )
    assert actual == expected


def test_resumed_training_matches_uninterrupted_training(dataset, tmp_path):
    reference_model, reference_trainer = create_model_and_trainer(tmp_path / "whole")
    for step in reference_trainer.run(
        create_training_step(reference_model, dataset), 4, checkpoint_interval=2
    ):
        shutil.copy(tmp_path / "whole", tmp_path / f"at{step}")
    resumed_model, resumed_trainer = create_model_and_trainer(tmp_path / "at2")
    assert list(
        resumed_trainer.run(create_training_step(resumed_model, dataset), 4, checkpoint_interval=1)
    ) == [3, 4]
    torch.testing.assert_close(
        resumed_model.state_dict(), reference_model.state_dict(), rtol=0, atol=0
    )


def test_training_increases_psnr(dataset, tmp_path):
    model, model_trainer = create_model_and_trainer(tmp_path / "checkpoint")
    initial_psnr = evaluate_psnr(model, dataset, batch_count=2)
    list(model_trainer.run(create_training_step(model, dataset), 24, checkpoint_interval=24))
    final_psnr = evaluate_psnr(model, dataset, batch_count=2)
    assert all(
        final_psnr[quality] > initial_psnr[quality] + 0.05 for quality in InterpolationQuality
    )


@pytest.mark.parametrize("seed", range(8))
def test_priors_stay_valid_after_flip_augmentation(dataset, seed):
    rng = np.random.default_rng(seed)
    batch = loss.create_batch(dataset.sample_batch(8, rng), rng)
    first, second, target = batch.frames.unbind(1)
    coarse_prior = (
        batch.inputs.coarse_priors[:, 0].repeat_interleave(2, -1).repeat_interleave(2, -2)
    )
    for motion in coarse_prior, batch.fine_priors[:, 1]:
        for warped in warp_frame_pair(
            first, second, to_pixel_motion(motion, first), batch.inputs.t
        ):
            assert (warped - target).abs().median() < 0.3 * (second - first).abs().median()


def test_example_with_camera_jolt_is_rejected(dataset):
    example = dataset.sample_batch(1, np.random.default_rng(0))
    assert is_predictable(example)
    example["frames"][0, 2] = np.roll(example["frames"][0, 2], 5, axis=-1)
    assert not is_predictable(example)


def test_charbonnier_loss_matches_paper():
    errors = torch.tensor([0, -0.5]).view(2, 1, 1, 1)
    assert loss.compute_charbonnier_loss(errors).tolist() == pytest.approx([0.001, 0.500001])


def test_smoothness_loss_matches_paper():
    flat = torch.zeros(1, 1, 2, 2)
    step = torch.tensor([[[[0.0, 1], [0, 1]]]])
    assert loss.compute_smoothness_loss(flat + 3, flat + 1) == 0
    assert loss.compute_smoothness_loss(128 * step, flat) == pytest.approx(0.01)
    assert loss.compute_smoothness_loss(flat, 99 * (2 * step - 1)) == pytest.approx(0.005 / 2)


def test_ground_truth_flow_encodes_motion_and_occlusion():
    background = synthetic.MovingSprite(np.ones((20, 40, 4), np.float32), np.array([20.0, 10]))
    square = synthetic.MovingSprite(
        np.ones((8, 8, 4), np.float32), np.array([14.0, 10]), np.array([8, 0])
    )
    motion, blend = synthetic.compute_ground_truth_flow([background, square], (40, 20), 0.5)
    assert motion[10, :, 0].tolist() == [0] * 14 + [8] * 8 + [0] * 18
    expected_blend = [0.5] * 10 + [0.98] * 4 + [0.5] * 8 + [0.02] * 4 + [0.5] * 14
    np.testing.assert_allclose(blend[10], expected_blend, atol=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_ground_truth_flow_reconstructs_target_after_flip_augmentation(run_directory, seed):
    rng = np.random.default_rng(seed)
    examples = open_dataset(
        ["a.mp4", "b.mp4"], run_directory / "examples", VoxelExampleKind.SYNTHETIC
    ).sample_batch(8, rng)
    batch = loss.create_batch(examples, rng)
    first, second, target = batch.frames.unbind(1)
    motion = to_pixel_motion(batch.true_motion[:, 0], first)
    blend = resize_like(batch.true_blend, first)

    def compute_error(motion, blend):
        prediction = sample_volume(first, second, motion, blend.logit(), batch.inputs.t)
        return (prediction - target).abs().mean()

    assert (
        compute_error(motion, blend)
        < min(compute_error(-motion, blend), compute_error(motion, 1 - blend)) * 0.8
    )


def test_child_sprite_stays_hinged_on_its_rotating_parent():
    pixels = np.ones((4, 20, 4), np.float32)
    parent = synthetic.MovingSprite(pixels, np.array([50.0, 50]), angular_velocity=90)
    child = synthetic.MovingSprite(
        pixels, np.array([20.0, 2]), angular_velocity=30, pivot=(-10, 0), parent=parent
    )
    hinges = [child.get_transform(time) @ (0, 2, 1) for time in (0, 1)]
    np.testing.assert_allclose(hinges, [(60, 50, 1), (50, 40, 1)], atol=1e-9)


def test_title_sprites_are_static_and_figure_sprites_move():
    rng = np.random.default_rng(3)
    size = (300, 200)
    black = np.zeros((200, 300, 3), np.uint8)
    sprite_lists = (
        [synthetic.create_title_sprite(size, rng)],
        synthetic.create_figure_sprites(synthetic_frames.create_texture(0), size, rng),
    )
    title_frames, figure_frames = (
        [synthetic.draw_sprites(black, sprites, time) for time in (0, 1)]
        for sprites in sprite_lists
    )
    assert all(frame.any() for frame in [*title_frames, *figure_frames])
    assert np.array_equal(*title_frames)
    assert not np.array_equal(*figure_frames)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--hold-out", "b*", "--seed", "1"], "other clips or options"),
        (["--hold-out", "c*"], "No clip"),
        (["--skip", "*"], "no clips left"),
        (["--start-from", "nowhere.safetensors"], "missing"),
    ],
)
def test_invalid_options_raise(footage_directory, run_directory, options, expected_message):
    with pytest.raises(ErrantError, match=expected_message):
        invoke_train_command(footage_directory, run_directory, *options)


def test_missing_footage_directory_raises(tmp_path):
    with pytest.raises(ErrantError, match="not a folder"):
        invoke_train_command(tmp_path / "nowhere", tmp_path / "out")


def test_output_inside_footage_directory_raises(footage_directory):
    with pytest.raises(ErrantError, match="is an input"):
        invoke_train_command(footage_directory, footage_directory / "out")


def test_existing_weights_without_config_raise(footage_directory, run_directory, tmp_path):
    shutil.copy(run_directory / "voxel_flow.safetensors", tmp_path)
    with pytest.raises(ErrantError, match="would be replaced"):
        invoke_train_command(footage_directory, tmp_path)


def test_static_footage_raises(tmp_path):
    write_video(tmp_path / "in" / "still.mp4", [np.full((64, 64, 3), 90, np.uint8)] * 8, 24)
    with pytest.raises(ErrantError, match="too little movement"):
        invoke_train_command(tmp_path / "in", tmp_path / "out")
