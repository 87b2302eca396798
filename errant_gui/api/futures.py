"""Python API for predicting how a still image might move."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from errant_gui.api.analysis import AnalysedShot
from errant_gui.api.arguments import AnyPath, as_path, log_warning
from errant_gui.core.errors import ErrantError
from errant_gui.core.types import Float32Array, ImageArray
from errant_gui.futures.export import FuturesDestination, FuturesExportJob
from errant_gui.futures.frame_source import MAX_DISPLAY_SIDE
from errant_gui.futures.model_client import limit_image_size
from errant_gui.futures.predictor import (
    NOTHING_MOVES_MESSAGE,
    StillPredictor,
    select_sub_dictionary,
)
from errant_gui.futures.settings import MAX_SAMPLE_COUNT, FuturesExportSettings, SamplingSettings
from errant_gui.futures.still_loader import StillSource
from errant_gui.futures.tiles import Future


class OpenStill:
    """A still image whose motion can be predicted. Create one with `open_still`."""

    def __init__(
        self, picture: ImageArray, still: StillPredictor, inputs: Sequence[Path] = ()
    ) -> None:
        self.picture = picture
        """The RGB image at full size."""
        self.adapted = still.uses_adaptation
        self._predictor = still
        self._input_paths = inputs

    @property
    def can_move(self) -> bool:
        """Whether the still has a figure. If not, only the camera moves in its futures."""
        return self._predictor.can_move

    def futures(
        self, *, like: int | Sequence[int] = (), steer: Sequence[float] = (), **settings: Any
    ) -> list[Future]:
        """Sample futures. `settings` are `samples`, `seed`, `strength` and `camera`."""
        parent_samples = np.atleast_1d(like).tolist()
        sampled_futures = self._predictor.sample_futures(
            SamplingSettings().changed(**settings), parent_samples, steer
        )
        if not self.can_move:
            log_warning(NOTHING_MOVES_MESSAGE)
        return [replace(future, still=self.picture) for future in sampled_futures]

    def analogy(self, first: ImageArray, second: ImageArray, *, strength: float = 1) -> Future:
        """Apply to the still the motion from image `first` to image `second`."""
        first_resized, second_resized = (
            limit_image_size(_as_rgb(image), MAX_DISPLAY_SIDE) for image in (first, second)
        )
        return replace(
            self._predictor.transfer_motion(
                first_resized, second_resized, _validate_strength(strength)
            ),
            still=self.picture,
        )

    def animate(
        self, shot: AnalysedShot, sub_dictionary: int, *, at: int | None = None, strength: float = 1
    ) -> Future:
        """Apply to the still the motion of a sub-dictionary of `shot`, numbered from 1.

        The motion is taken at film frame `at`, by default the sub-dictionary's peak frame.
        """
        selected = select_sub_dictionary(
            shot._film,
            shot._shot,
            shot.decomposition,
            shot._project.settings.dictionary,
            sub_dictionary,
        )
        frame = selected.peak_frame if at is None else at
        if frame not in shot.frames:
            raise ErrantError(f"Frame {at} is not in {shot}.")
        frame_offset = frame - shot.frames.start
        future = self._predictor.animate_sub_dictionary(
            shot.decomposition, selected, frame_offset, _validate_strength(strength)
        )
        return replace(future, still=self.picture)

    def where(self) -> Float32Array:
        """Return the expected speed at each point, shape (rows, columns), scaled to 0 to 1."""
        return self._predictor.predict_mobility().copy()

    def feature_maps(self) -> list[Float32Array]:
        """Return the model's feature maps: shape (maps, h, w) for each scale, finest first."""
        return [maps.copy() for maps in self._predictor.compute_feature_maps()]

    def export(
        self, futures: Sequence[Future], out: AnyPath, *, force: bool = False, **settings: Any
    ) -> list[Path]:
        """Write `futures`, numbered from 0 in the given order, and return the file paths.

        `settings` are `clips`, `ahead`, `overlay` and `stamp`.
        """
        if not 0 < len(futures) <= MAX_SAMPLE_COUNT:
            raise ErrantError(f"Pass from 1 to {MAX_SAMPLE_COUNT} futures, not {len(futures)}.")
        export_settings = FuturesExportSettings().changed(**settings)
        destination = FuturesDestination.from_settings(
            as_path(out), False, export_settings, self._input_paths, force
        )
        numbered_futures = [replace(future, number=number) for number, future in enumerate(futures)]
        return FuturesExportJob(
            numbered_futures, lambda: self.picture, destination, export_settings
        ).run()


def load_predictor(
    still: StillSource,
    adapt: bool,
    step_count: int | None,
    on_progress: Callable[[float, str], None],
    on_notification: Callable[[str], None],
) -> StillPredictor:
    """Return the predictor of `still`. With `adapt`, it uses weights fine-tuned on the film."""
    if not adapt:
        return still.create_predictor()
    weights = still.load_or_create_adaptation(step_count, on_progress, on_notification)
    return still.create_predictor(weights)


def open_still(
    source: AnyPath | ImageArray,
    at: int | str = 0,
    *,
    adapt: bool = True,
    steps: int | None = None,
    project: AnyPath | None = None,
    on_progress: Callable[[float], None] = lambda fraction: None,
    **overrides: Any,
) -> OpenStill:
    """Open an image file, a uint8 array, or frame `at` of a film for motion prediction.

    With `adapt`, the model is fine-tuned on the film unless fine-tuned weights are cached.
    `overrides` correct the detected video format.
    """
    if isinstance(source, np.ndarray):
        image = _as_rgb(source)
        return OpenStill(image, StillPredictor(limit_image_size(image, MAX_DISPLAY_SIDE)))
    frame = StillSource.open(as_path(source), at, as_path(project) if project else None, overrides)
    predictor = load_predictor(
        frame, adapt, steps, lambda fraction, _: on_progress(fraction), log_warning
    )
    return OpenStill(frame.read_full_image(), predictor, frame.source.input_paths)


def _validate_strength(strength: float) -> float:
    return SamplingSettings().changed(strength=strength).strength


def _as_rgb(image: ImageArray) -> ImageArray:
    if (
        image.dtype != np.uint8
        or image.ndim < 2
        or image.shape[2:] not in ((), (3,))
        or not image.size
    ):
        raise ErrantError(
            "Expected a uint8 image of shape (height, width) or (height, width, 3), but got "
            f"dtype {image.dtype} and shape {image.shape}."
        )
    return np.dstack([image] * 3) if image.ndim == 2 else image.copy()
