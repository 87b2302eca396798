"""Create, cache and load an adaptation: the futures model's weights fine-tuned on one film.

An adaptation is written to the user data directory, where commands without a project can load it,
and is copied into each project that uses it. Its path encodes all its inputs, so it is never stale.
"""

import math
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from errant_gui.core.errors import WriteError
from errant_gui.core.fileio import generate_temporary_directory_path, write_atomically
from errant_gui.core.paths import get_user_data_directory
from errant_gui.core.staged_output import staged_file
from errant_gui.futures.model.weights import compute_weights_digest
from errant_gui.media.index import FilmIndex
from errant_gui.media.reader import FilmReader
from errant_gui.project.array_cache import read_arrays
lazy from errant_gui.futures.training.fine_tune import DEFAULT_STEP_COUNT, fine_tune_model

ADAPTATION_VERSION = 2
"""Increment this when a code change yields a different adaptation for the same film and weights."""
_CHUNK_SECONDS = 120
"""Film duration that one minute of fine-tuning covers. Scenes outside it do not benefit."""


def get_adaptation_range(index: FilmIndex, frame: int) -> range:
    """Return the frame range to fine-tune on for `frame`.

    This is the whole of a short film, or the one of a long film's equal chunks that holds `frame`.
    """
    chunk_count = min(max(round(index.duration / _CHUNK_SECONDS), 1), index.frames)
    chunk_size = math.ceil(index.frames / chunk_count)
    return range(index.frames)[frame - frame % chunk_size :][:chunk_size]


@dataclass(frozen=True)
class AdaptationJob:
    """Job that fine-tunes on the chunk around `frame`. It ignores cuts, so edits keep it valid."""

    film_path: Path
    index: FilmIndex
    frame: int
    step_count: int | None = None
    """Number of training steps, or None for the default."""

    @property
    def frame_range(self) -> range:
        return get_adaptation_range(self.index, self.frame)

    @cached_property
    def _relative_path(self) -> Path:
        version = f"{ADAPTATION_VERSION}-{compute_weights_digest()}"
        if self.step_count:
            version += f"-{self.step_count}"
        return Path(
            self.index.key,
            "futures",
            version,
            f"{self.frame_range.start}-{self.frame_range.stop}.npz",
        )

    @cached_property
    def output_path(self) -> Path:
        return get_user_data_directory().absolute() / "adaptations" / self._relative_path

    @cached_property
    def temporary_directory(self) -> Path:
        return generate_temporary_directory_path(self.output_path)

    def load_weights(self, array_directory: Path | None = None) -> bytes | None:
        """Return the cached weights, or None if the job has not been run.

        `array_directory` is a project's `arrays` directory. It is searched first, and weights
        from the user data directory are copied into it.
        """
        if array_directory is None:
            return _read_weights(self.output_path)
        if project_weights := _read_weights(array_directory / self._relative_path):
            return project_weights
        if user_weights := _read_weights(self.output_path):
            # The copy is skipped if the project is read-only.
            with (
                suppress(WriteError),
                write_atomically(array_directory / self._relative_path) as temporary_path,
            ):
                shutil.copyfile(self.output_path, temporary_path)
        return user_weights

    def run(self, on_progress: Callable[[float], None] = lambda fraction: None) -> None:
        with (
            staged_file(self.output_path, self.temporary_directory, force=True) as staged_path,
            FilmReader(self.film_path, self.index) as reader,
        ):
            weights = fine_tune_model(
                reader,
                [self.frame_range],
                lambda fraction: on_progress(0.99 * fraction),
                step_count=self.step_count or DEFAULT_STEP_COUNT,
            )
            np.savez(staged_path, weights=np.frombuffer(weights, np.uint8))
            on_progress(1.0)


def _read_weights(path: Path) -> bytes | None:
    """Return the weights in `path`, or None if the file is missing or fails its checksum."""
    arrays = read_arrays(path, ["weights"])
    return arrays["weights"].tobytes() if arrays else None
