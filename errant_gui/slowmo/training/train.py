"""Training and evaluation of the slow-motion network, from a directory of clips to weights."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from pydantic import BaseModel
from safetensors.torch import save_file
from torch import Tensor, nn

from errant_gui.core.fileio import write_atomically
from errant_gui.ml.dataset import ExampleDataset
from errant_gui.ml.device import select_device
from errant_gui.ml.run_directory import TrainingProgressCallback, claim_run_directory
from errant_gui.ml.trainer import Trainer, TrainingStep, create_optimizers
from errant_gui.slowmo.model.interpolator import VOXEL_FLOW_WEIGHTS_FILENAME, load_voxel_flow_model
from errant_gui.slowmo.model.network import VoxelFlowModel
from errant_gui.slowmo.training.dataset import VoxelExampleKind, open_dataset, save_clip_examples
from errant_gui.slowmo.training.loss import (
    SlowMotionBatch,
    compute_loss,
    compute_rms_errors,
    create_batch,
)

BATCH_SIZE = 5
_LEARNING_RATE = 1.3e-3
_FINE_TUNING_LEARNING_RATE = 5e-4

_CHECKPOINT_INTERVAL = 500
_EXTRACTION_PROGRESS_FRACTION = 0.1


def create_trainer(
    model: VoxelFlowModel,
    modules: list[nn.Module],
    checkpoint_path: Path,
    seed: int,
    learning_rate: float = _LEARNING_RATE,
) -> Trainer:
    """Return a trainer that optimizes only `modules` of `model`."""
    return Trainer(
        model,
        create_optimizers(modules, learning_rate),
        checkpoint_path,
        seed,
        max_gradient_norm=0.1,
    )


def _sample_batch(
    model: VoxelFlowModel, dataset: ExampleDataset, rng: Generator
) -> SlowMotionBatch:
    return create_batch(dataset.sample_batch(BATCH_SIZE, rng), rng, next(model.parameters()).device)


def create_training_step(model: VoxelFlowModel, dataset: ExampleDataset) -> TrainingStep:
    def run_training_step(rng: Generator, decay_factor: float) -> Tensor:
        batch = _sample_batch(model, dataset, rng)
        # Flow supervision decays with the learning rate, so the image loss dominates at the end.
        return compute_loss(model, batch, supervision_scale=0.15 + 0.85 * decay_factor)[0]

    return run_training_step


@torch.no_grad()
def evaluate_psnr(
    model: VoxelFlowModel, dataset: ExampleDataset, batch_count: int = 40
) -> dict[str, float]:
    """Return the mean PSNR of each quality, in dB, on a fixed sample of `dataset`."""
    rng = np.random.default_rng(0)
    errors = defaultdict(list)
    for _ in range(batch_count):
        batch = _sample_batch(model, dataset, rng)
        for quality, prediction in compute_loss(model.eval(), batch)[1].items():
            errors[quality].append(compute_rms_errors(prediction, batch.frames[:, 2]))
    return {
        quality: float(-20 * torch.cat(batch_errors).log10().mean())
        for quality, batch_errors in errors.items()
    }


class SlowMotionTrainingConfig(BaseModel, frozen=True):
    """All inputs that determine the weights. Clips are identified by file name."""

    clips: list[str]
    held_out: list[str]
    steps: int
    density: float
    seed: int
    start_from: Path | None = None


def train_slow_motion(
    footage_directory: Path,
    run_directory: Path,
    config: SlowMotionTrainingConfig,
    on_progress: TrainingProgressCallback,
) -> Path:
    """Train in `run_directory`, resuming from any checkpoint, and return the weights path."""
    torch.manual_seed(config.seed)
    model = load_voxel_flow_model(config.start_from) if config.start_from else VoxelFlowModel()
    model.to(select_device())
    claim_run_directory(run_directory / VOXEL_FLOW_WEIGHTS_FILENAME, config)
    clip_names = config.clips + config.held_out
    for clip_index, clip_name in enumerate(clip_names):
        on_progress(
            _EXTRACTION_PROGRESS_FRACTION * clip_index / len(clip_names),
            f"Cutting examples from {clip_name}",
        )
        save_clip_examples(
            footage_directory / clip_name, run_directory / "examples", config.density, config.seed
        )
    # Extrapolation starts from the live network or from given weights, so it needs few steps.
    completed_steps = 0
    total_steps = config.steps + max(1, config.steps // 8)
    for kinds, phase_end_step in (
        ([VoxelExampleKind.INTERPOLATION, VoxelExampleKind.SYNTHETIC], config.steps),
        ([VoxelExampleKind.EXTRAPOLATION], total_steps),
    ):
        task = kinds[0]
        modules: list[nn.Module] = [model.live, model.fuser, model.curvature]
        if task is VoxelExampleKind.EXTRAPOLATION:
            if not config.start_from:
                model.beyond.load_state_dict(model.live.state_dict())
            modules = [model.beyond]
        dataset = open_dataset(config.clips, run_directory / "examples", *kinds)
        validation_dataset = (
            open_dataset(config.held_out, run_directory / "examples", task)
            if config.held_out
            else None
        )
        checkpoint_path = run_directory / f"{task}.checkpoint"
        learning_rate = _FINE_TUNING_LEARNING_RATE if config.start_from else _LEARNING_RATE
        trainer = create_trainer(model, modules, checkpoint_path, config.seed, learning_rate)
        for step in trainer.run(
            create_training_step(model, dataset),
            phase_end_step - completed_steps,
            _CHECKPOINT_INTERVAL,
        ):
            scores = evaluate_psnr(model, validation_dataset) if validation_dataset else {}
            score_text = "".join(f", {quality} {psnr:.2f} dB" for quality, psnr in scores.items())
            fraction = (
                _EXTRACTION_PROGRESS_FRACTION
                + (1 - _EXTRACTION_PROGRESS_FRACTION) * (completed_steps + step) / total_steps
            )
            on_progress(fraction, f"Step {completed_steps + step} of {total_steps}{score_text}")
        completed_steps = phase_end_step
    with write_atomically(run_directory / VOXEL_FLOW_WEIGHTS_FILENAME) as temporary_path:
        save_file(model.state_dict(), temporary_path)
    return run_directory / VOXEL_FLOW_WEIGHTS_FILENAME
