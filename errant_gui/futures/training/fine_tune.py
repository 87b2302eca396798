"""Fine-tune the futures model on one film."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from errant_gui.core.errors import ErrantError
from errant_gui.futures.model.checkpoint import FuturesModel, load_futures_model
from errant_gui.futures.model.config import NetworkConfig
from errant_gui.futures.model.preprocess import ExampleArray, create_example_dtype, is_trainable
from errant_gui.futures.model.sampler import FuturesSampler
from errant_gui.futures.model.weights import compute_weights_digest
from errant_gui.futures.training.augmentation import AugmentationConfig, create_augmented_batch
from errant_gui.futures.training.dataset import compute_examples, select_pair_starts
from errant_gui.futures.training.loss import compute_loss, create_latent_bank
from errant_gui.futures.training.validation import (
    measure_gains,
    select_min_similarity,
    split_examples,
)
from errant_gui.media.reader import FilmReader
from errant_gui.ml.device import select_device
from errant_gui.ml.trainer import Trainer

MAX_PAIR_COUNT = 480
DEFAULT_STEP_COUNT = 200

_BATCH_SIZE = 8
_LEARNING_RATE = 1.5e-3
_AUGMENTATION = AugmentationConfig(
    max_log_zoom=0.2,
    max_shift=0.1,
    mirror_probability=0.1,
    reverse_probability=0.3,
    recolor_probability=0,
)
_MIN_PAIR_COUNT = 4
_PREPROCESSING_FRACTION = 0.3
"""Fraction of the total time that is spent computing examples."""
_VALIDATION_FRACTION = 0.2
"""Fraction of the remaining time that is spent on held-out examples."""


class InsufficientMotionError(ErrantError):
    """Raised if a film has too little motion for fine-tuning. The base model remains usable."""


def fine_tune_model(
    reader: FilmReader,
    shots: Sequence[range] | None = None,
    on_progress: Callable[[float], None] = lambda fraction: None,
    *,
    seed: int = 0,
    step_count: int = DEFAULT_STEP_COUNT,
    weights_file: Path | None = None,
) -> bytes:
    """Fine-tune the model, and return the adaptation as the contents of a safetensors file.

    The cost does not depend on the film's length. No training pair spans two shots, and pairs that
    resemble a cut are dropped. Held-out pairs decide for which stills the adaptation is used.

    Parameters
    ----------
    shots
        Frame ranges to train on, by default the whole film.
    on_progress
        Receives the completed fraction. It may raise an exception to cancel.
    weights_file
        Base weights, by default those that ship with Errant.
    """
    examples = collect_examples(
        reader,
        shots,
        load_futures_model(weights_file).network.config,
        lambda fraction: on_progress(_PREPROCESSING_FRACTION * fraction),
    )
    return create_adaptation(
        examples,
        float(reader.index.rate),
        lambda fraction: on_progress(1 - (1 - _PREPROCESSING_FRACTION) * (1 - fraction)),
        seed=seed,
        step_count=step_count,
        weights_file=weights_file,
    )


def create_adaptation(
    examples: ExampleArray,
    frame_rate: float,
    on_progress: Callable[[float], None] = lambda fraction: None,
    *,
    seed: int = 0,
    step_count: int = DEFAULT_STEP_COUNT,
    weights_file: Path | None = None,
) -> bytes:
    """Train on most of `examples` and validate on the others. See `fine_tune_model`."""
    is_training, validation_indices = split_examples(examples["frame"], frame_rate)
    training_examples = examples[is_training]
    model = load_futures_model(weights_file)
    for step in run_training_steps(model, training_examples, step_count, seed):
        on_progress((1 - _VALIDATION_FRACTION) * step / step_count)
    bank = create_latent_bank(model.network, training_examples)
    model = FuturesModel(model.network, bank, compute_weights_digest(weights_file))
    samplers = FuturesSampler(model, weights_file), FuturesSampler(None, weights_file)
    measurements = []
    for measurement in measure_gains(*samplers, examples, validation_indices, frame_rate):
        measurements.append(measurement)
        on_progress(1 - _VALIDATION_FRACTION * (1 - len(measurements) / len(validation_indices)))
    similarities, gains = np.transpose(measurements)
    return replace(model, min_similarity=select_min_similarity(similarities, gains)).to_bytes()


def collect_examples(
    reader: FilmReader,
    shots: Sequence[range] | None,
    config: NetworkConfig,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> ExampleArray:
    """Compute the examples of up to `MAX_PAIR_COUNT` frame pairs, and return the trainable ones."""
    index = reader.index
    start_frames = select_pair_starts(
        index, [range(index.frames)] if shots is None else shots, MAX_PAIR_COUNT
    )
    examples = np.zeros(len(start_frames), create_example_dtype(config))
    for example_index, example in enumerate(compute_examples(reader, start_frames, config)):
        examples[example_index : example_index + 1] = example
        on_progress(example_index / len(start_frames))
    examples = examples[is_trainable(examples)]
    if len(examples) < _MIN_PAIR_COUNT:
        raise InsufficientMotionError(
            "Too little moves in this film, apart from the camera, to learn from. Use the model "
            "without adapting it."
        )
    return examples


def run_training_steps(
    model: FuturesModel, examples: ExampleArray, step_count: int, seed: int
) -> Iterator[int]:
    """Train `model.network` in place, yielding the step number every 5 steps."""
    network = model.network.to(select_device())

    def compute_step_loss(rng: Generator, learning_rate_scale: float) -> Tensor:
        sampled_examples = examples[rng.integers(len(examples), size=_BATCH_SIZE)]
        return compute_loss(
            network, create_augmented_batch(sampled_examples, _AUGMENTATION, rng, network), rng
        )

    optimizer = torch.optim.AdamW(
        network.parameters(), _LEARNING_RATE, (0.9, 0.99), weight_decay=0, fused=True
    )
    return Trainer(network, [optimizer], None, seed, max_gradient_norm=1).run(
        compute_step_loss, step_count, checkpoint_interval=5
    )
