"""The training loop, with checkpoints from which it resumes exactly."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from errant_gui.core.fileio import write_atomically
from errant_gui.ml.muon import Float32Muon

_WARMUP_STEPS = 60
_DECAY_FRACTION = 0.7
"""Final fraction of the steps, over which the learning rate decays linearly to zero."""

TrainingStep = Callable[[Generator, float], Tensor]
"""Samples a batch and returns its loss, given a generator and the decay factor (1 down to 0)."""


def create_optimizers(modules: Sequence[nn.Module], learning_rate: float) -> list[Optimizer]:
    """Return Muon for the hidden weight matrices of `modules`, and AdamW for other parameters."""
    named_parameters = list(nn.ModuleList(modules).named_parameters())
    hidden_matrices = [
        parameter
        for name, parameter in named_parameters
        if parameter.dim() == 2 and "head" not in name
    ]
    other_parameters = [
        parameter for name, parameter in named_parameters if parameter.dim() != 2 or "head" in name
    ]
    return [
        Float32Muon(hidden_matrices, learning_rate, weight_decay=0.03),
        torch.optim.AdamW(other_parameters, learning_rate / 2, betas=(0.9, 0.99), weight_decay=0),
    ]


class Trainer:
    """Resumable training loop. Each batch depends only on `seed` and the step number.

    Gradients are clipped to `max_gradient_norm`. Nothing is saved if `checkpoint_path` is None.
    """

    def __init__(
        self,
        model: nn.Module,
        optimizers: list[Optimizer],
        checkpoint_path: Path | None,
        seed: int,
        max_gradient_norm: float,
    ) -> None:
        self.step = 0
        self._model = model
        self._optimizers = optimizers
        self._checkpoint_path = checkpoint_path
        self._seed = seed
        self._max_gradient_norm = max_gradient_norm
        self._parameters = [
            parameter
            for optimizer in optimizers
            for parameter in optimizer.param_groups[0]["params"]
        ]
        if checkpoint_path and checkpoint_path.exists():
            self._load_checkpoint(checkpoint_path)

    def run(
        self, training_step: TrainingStep, total_steps: int, checkpoint_interval: int
    ) -> Iterator[int]:
        """Train to `total_steps`. Save and yield the step every `checkpoint_interval` and last."""
        while self.step < total_steps:
            self._model.train().zero_grad()
            decay_factor = min(1, (1 - self.step / total_steps) / _DECAY_FRACTION)
            torch.autograd.backward(
                training_step(np.random.default_rng([self._seed, self.step]), decay_factor)
            )
            nn.utils.clip_grad_norm_(self._parameters, self._max_gradient_norm)
            learning_rate_scale = min((self.step + 1) / _WARMUP_STEPS, decay_factor)
            for optimizer in self._optimizers:
                optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * learning_rate_scale
                optimizer.step()
            self.step += 1
            if self.step % checkpoint_interval == 0 or self.step == total_steps:
                if self._checkpoint_path:
                    self._save_checkpoint(self._checkpoint_path)
                yield self.step

    def _save_checkpoint(self, checkpoint_path: Path) -> None:
        tensors = {f"model/{name}": value for name, value in self._model.state_dict().items()}
        for optimizer_index, optimizer in enumerate(self._optimizers):
            for parameter, state in optimizer.state_dict()["state"].items():
                tensors |= {
                    f"{optimizer_index}/{parameter}/{key}": value for key, value in state.items()
                }
        with write_atomically(checkpoint_path) as temporary_path:
            save_file(tensors | {"step": torch.tensor(self.step)}, temporary_path)

    def _load_checkpoint(self, checkpoint_path: Path) -> None:
        tensors = load_file(checkpoint_path)
        self.step = int(tensors.pop("step"))
        names = self._model.state_dict()
        self._model.load_state_dict({name: tensors.pop(f"model/{name}") for name in names})
        states: list[dict[int, dict[str, Tensor]]] = [defaultdict(dict) for _ in self._optimizers]
        for name, value in tensors.items():
            optimizer_index, parameter, key = name.split("/")
            states[int(optimizer_index)][int(parameter)][key] = value
        for optimizer, state in zip(self._optimizers, states, strict=True):
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
