"""Predictions of the futures model for one image, as tiles.

The GUI, the CLI and the Python API all use this module, so they produce identical futures.
"""

import operator
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from errant_gui.core.errors import ErrantError
from errant_gui.core.settings import DictionarySettings
from errant_gui.core.types import Float32Array, ImageArray
from errant_gui.futures.layers.alignment import align_frames, compute_change_map
from errant_gui.futures.layers.animation import FigureAnimation
from errant_gui.futures.layers.compositor import StillLayers
from errant_gui.futures.layers.segmentation import segment_figures
from errant_gui.futures.model.camera import compute_camera_flow
from errant_gui.futures.model.codes import CAMERA_SLICE, SAMPLE_PEAK_SPEED, TURN_RATE_INDEX
from errant_gui.futures.model.evidence import ShotEvidence
from errant_gui.futures.model_client import FuturesModelClient, JobRunner
from errant_gui.futures.settings import (
    MAX_SAMPLE_COUNT,
    MAX_STEERING_OFFSET,
    PREDICTION_FRAME_COUNT,
    STEERING_DIRECTION_COUNT,
    SamplingSettings,
)
from errant_gui.futures.tiles import Future, HeatMap, compute_motion_pattern, describe_flow
from errant_gui.motion.decomposition import Decomposition
from errant_gui.project.film import Film, Shot
from errant_gui.project.sub_dictionaries import SubDictionary, describe_sub_dictionaries
from errant_gui.render.tile_layout import get_sub_dictionary_color

ADAPTATION_UNUSED_MESSAGE = (
    "The adaptation did no better on frames like this one, so the general model answers."
)
NOTHING_MOVES_MESSAGE = "Nothing in this frame looks able to move. Try one with a figure in it."

_MAX_ANALOGY_SPEED = 6
"""Speed limit of a transferred motion, in grid units. Faster motion would tear a figure."""
_PEAK_FLOW_WEIGHT = 0.05
"""Weight of the flow at peak activation, added so that an inactive sub-dictionary is visible."""
_MIN_HEAT_MAP_SCALE = 0.4
"""Minimum divisor when a heat map is normalized by its peak, so that weak maps stay dim."""


def _compute_max_speed(flow: Float32Array) -> float:
    return float(np.linalg.norm(flow, axis=-1).max())


def validate_steering(parent_samples: Sequence[int], steering_offsets: Sequence[float]) -> None:
    if not all(0 <= number < MAX_SAMPLE_COUNT for number in parent_samples):
        raise ErrantError(
            f"The future numbers {list(parent_samples)} are out of range. "
            "To sample variations of a future, give its number, "
            f"from 0 to {MAX_SAMPLE_COUNT - 1}."
        )
    if len(steering_offsets) > STEERING_DIRECTION_COUNT or not all(
        abs(offset) <= MAX_STEERING_OFFSET for offset in steering_offsets
    ):
        raise ErrantError(
            f"The steering offsets {list(steering_offsets)} are out of range. "
            f"Give up to {STEERING_DIRECTION_COUNT} numbers, "
            f"each from -{MAX_STEERING_OFFSET} to {MAX_STEERING_OFFSET}."
        )


def select_sub_dictionary(
    film: Film, shot: Shot, decomposition: Decomposition, settings: DictionarySettings, number: int
) -> SubDictionary:
    sub_dictionaries = describe_sub_dictionaries(film, shot, decomposition, settings)
    if not 1 <= number <= len(sub_dictionaries):
        advice = (
            f"Choose from 1 to {len(sub_dictionaries)}."
            if sub_dictionaries
            else "Nothing in it moves."
        )
        raise ErrantError(
            f"Shot {shot.number} of {film.name} has no sub-dictionary {number}. {advice}"
        )
    return sub_dictionaries[number - 1]


class StillPredictor:
    """Futures, analogies and heat maps of one image.

    `image` is RGB, with a long side of at most `MAX_DISPLAY_SIDE` pixels. `context_images` are
    other frames of its shot. `adaptation` holds fine-tuned weights. `run_job` executes the model
    calls, by default in this process. `weights_file` replaces the shipped base weights.
    """

    def __init__(
        self,
        image: ImageArray,
        context_images: Sequence[ImageArray] = (),
        adaptation: bytes | None = None,
        run_job: JobRunner = operator.call,
        weights_file: Path | None = None,
    ) -> None:
        self.image = image
        self._aligned_frames = align_frames(image, context_images)
        self._change_map = compute_change_map(self._aligned_frames)
        evidence = ShotEvidence.from_change_map(self._change_map, len(self._aligned_frames))
        self._client = FuturesModelClient(image, evidence, adaptation, weights_file, run_job)
        self._has_adaptation = adaptation is not None

    @cached_property
    def _layers(self) -> StillLayers | None:
        """The image's figures and background, or None if it has no figure."""
        if not self._client.can_move():
            return None
        mask = segment_figures(
            self.image,
            self.predict_mobility(),
            self._client.predict_network_mobility(),
            self._change_map,
        )
        if not mask.figures.any():
            return None
        return StillLayers.create(self.image, mask, self._aligned_frames)

    @property
    def can_move(self) -> bool:
        """Whether the image has a figure. If not, only the camera moves in its futures."""
        return self._layers is not None

    @property
    def uses_adaptation(self) -> bool:
        return self._client.uses_adaptation()

    @property
    def is_adaptation_unused(self) -> bool:
        """Whether an adaptation was given but is not known to help on frames like the image."""
        return self._has_adaptation and not self.uses_adaptation

    @property
    def _model_name(self) -> str:
        return "adapted model" if self.uses_adaptation else "shipped model"

    def _create_futures(
        self,
        codes: Float32Array,
        max_speed: float,
        include_camera: bool,
        strength: float,
        origin: str,
    ) -> list[Future]:
        """Return the future of each code. Before `strength`, no figure exceeds `max_speed`."""
        futures = []
        flows = self._client.predict_flows(codes)
        aspect = self.image.shape[1] / self.image.shape[0]
        for number, (code, subject_flow) in enumerate(zip(codes, flows, strict=True)):
            camera = code[CAMERA_SLICE] * np.float32(strength * include_camera)
            flow = compute_camera_flow(camera, subject_flow.shape, aspect)
            animation = None
            if self._layers:
                speed = strength * min(_compute_max_speed(subject_flow), max_speed)
                turn_rate = float(code[TURN_RATE_INDEX])
                animation = FigureAnimation.fit(self._layers, subject_flow, speed, turn_rate, flow)
                flow = animation.compute_initial_flow()
            futures.append(
                Future(
                    still=self.image,
                    title=describe_flow(flow),
                    number=number,
                    label=f"{number:02d}",
                    flow=flow,
                    animation=animation,
                    origin=origin,
                )
            )
        return futures

    def sample_futures(
        self,
        sampling: SamplingSettings,
        parent_samples: Sequence[int] = (),
        steering_offsets: Sequence[float] = (),
    ) -> list[Future]:
        """Sample futures of the image.

        Each index in `parent_samples` selects a future, and resamples around it. `steering_offsets`
        shifts all futures along the principal directions of z, in standard deviations.
        """
        validate_steering(parent_samples, steering_offsets)
        codes = self._client.sample_codes(sampling, parent_samples)
        origin = f"{self._model_name}, seed {sampling.seed}, strength {sampling.strength:g}"
        if sampling.camera:
            origin += ", camera"
        origin += "".join(f", like {number}" for number in parent_samples)
        if any(steering_offsets):
            codes = (
                codes
                + np.array(steering_offsets, np.float32)
                @ self._client.compute_principal_directions()[: len(steering_offsets)]
            )
            origin += ", steer " + ",".join(f"{offset:g}" for offset in steering_offsets)
        return self._create_futures(
            codes, SAMPLE_PEAK_SPEED, sampling.camera, sampling.strength, origin
        )

    def sample_flows(self, sampling: SamplingSettings) -> Float32Array:
        """Return the model's flows (samples, rows, columns, 2), to which futures are fitted."""
        return self._client.predict_flows(self._client.sample_codes(sampling))

    def compute_steering_patterns(
        self, sampling: SamplingSettings, parent_samples: Sequence[int], number: int
    ) -> list[Float32Array]:
        """Return the motion pattern (18, 32, 4) that each direction adds to future `number`."""
        code = self._client.sample_codes(sampling, parent_samples)[number]
        directions = self._client.compute_principal_directions()
        flows = self._client.predict_flows(np.vstack([code + directions, code - directions]))
        return [
            compute_motion_pattern(flow_difference)
            for flow_difference in flows[: len(directions)] - flows[len(directions) :]
        ]

    def transfer_motion(self, first: ImageArray, second: ImageArray, strength: float = 1) -> Future:
        """Apply the motion from `first` to `second`, including camera motion, to the image.

        The subject's speed is limited to `_MAX_ANALOGY_SPEED`.
        """
        code = self._client.encode_frame_pair(first, second)[None]
        origin = f"{self._model_name}, by analogy, strength {strength:g}"
        return self._create_futures(code, _MAX_ANALOGY_SPEED, True, strength, origin)[0]

    def animate_sub_dictionary(
        self,
        decomposition: Decomposition,
        sub_dictionary: SubDictionary,
        frame_in_shot: int,
        strength: float = 1,
    ) -> Future:
        """Apply the flow of `sub_dictionary` alone, at `frame_in_shot`, to the image."""
        activation = decomposition.activations[sub_dictionary.number - 1]
        current_flow, peak_flow = (
            decomposition.fields(pair_index, pair_index + PREDICTION_FRAME_COUNT)[
                sub_dictionary.number - 1
            ].mean(axis=0)
            for pair_index in (min(frame_in_shot, len(activation) - 1), int(activation.argmax()))
        )
        flow = current_flow + _PEAK_FLOW_WEIGHT * peak_flow
        flow *= strength * SAMPLE_PEAK_SPEED / max(_compute_max_speed(flow), 1e-9)
        return Future(
            still=self.image,
            title=sub_dictionary.title,
            number=sub_dictionary.number,
            label=str(sub_dictionary.number),
            color=get_sub_dictionary_color(sub_dictionary),
            flow=flow,
            origin=f"sub-dictionary {sub_dictionary.number} alone, strength {strength:g}",
        )

    def predict_mobility(self) -> Float32Array:
        """Return each pixel's expected speed (rows, columns) as a fraction of the peak speed."""
        return self._client.predict_mobility()

    def create_mobility_heat_map(self) -> HeatMap:
        values = self.predict_mobility()
        return HeatMap(
            still=self.image,
            title="Where it is likely to move",
            values=values / max(float(values.max()), _MIN_HEAT_MAP_SCALE),
            origin=f"{self._model_name}, where the frame is likely to move",
        )

    def compute_feature_maps(self) -> list[Float32Array]:
        """Return the feature maps, of shape (maps, h, w) for each scale, finest first."""
        return self._client.compute_feature_maps()

    def create_feature_heat_maps(self, scale_index: int) -> list[HeatMap]:
        return [
            HeatMap(
                still=self.image,
                title=f"Map {map_index + 1}",
                number=map_index + 1,
                values=(feature_map - feature_map.min()) / max(float(np.ptp(feature_map)), 1e-6),
                origin=(
                    f"{self._model_name}, feature map {map_index + 1} of scale {scale_index + 1}"
                ),
            )
            for map_index, feature_map in enumerate(self.compute_feature_maps()[scale_index])
        ]
