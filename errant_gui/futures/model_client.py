"""Client of the futures model, for processes that must not import torch."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from cachetools import LRUCache

from errant_gui.core.types import Float32Array, ImageArray, Size
from errant_gui.futures.model.evidence import ShotEvidence
from errant_gui.futures.settings import STEERING_DIRECTION_COUNT, SamplingSettings
from errant_gui.media.frame_converter import resize_image
lazy from errant_gui.futures.model.sampler import FuturesSampler, StillSampler

JobRunner = Callable[[Callable[[], Any]], Any]
"""Runs a picklable callable, in this process or another, and returns its result."""

_MAX_INPUT_SIDE = 512
"""Long side, in pixels, of images sent to the model: above its input size, but cheap to pickle."""


def limit_size(size: Size, max_side: int) -> Size:
    scale = min(max_side / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def limit_image_size(image: ImageArray, max_side: int = _MAX_INPUT_SIDE) -> ImageArray:
    return cast(
        ImageArray, resize_image(image, limit_size((image.shape[1], image.shape[0]), max_side))
    )


class FuturesModelClient:
    """Proxy for `StillSampler` calls on one image, with an LRU cache of the results."""

    def __init__(
        self,
        image: ImageArray,
        evidence: ShotEvidence,
        adaptation: bytes | None,
        weights_file: Path | None,
        run_job: JobRunner,
    ) -> None:
        self._call_with_sampler = partial(
            _call_with_sampler, adaptation, weights_file, limit_image_size(image), evidence
        )
        self._has_adaptation = adaptation is not None
        self._run_job = run_job
        self._cache: LRUCache[object, Any] = LRUCache(16)

    def _call_cached[T](self, function: Callable[..., T], *arguments: object) -> T:
        key = (
            function,
            *(
                argument.tobytes() if isinstance(argument, np.ndarray) else argument
                for argument in arguments
            ),
        )
        if key not in self._cache:
            self._cache[key] = self._run_job(partial(self._call_with_sampler, function, *arguments))
        return cast(T, self._cache[key])

    def sample_codes(
        self, sampling: SamplingSettings, parent_samples: Sequence[int] = ()
    ) -> Float32Array:
        """Sample codes. Each index in `parent_samples` selects one, and resamples around it."""
        sample_count = max([sampling.samples, *(number + 1 for number in parent_samples)])
        return self._call_cached(_sample_codes, sample_count, sampling.seed, tuple(parent_samples))[
            : sampling.samples
        ]

    def compute_principal_directions(self) -> Float32Array:
        """Return the principal directions of z, as code offsets of one standard deviation."""
        return self._call_cached(_compute_principal_directions)

    def predict_flows(self, codes: Float32Array) -> Float32Array:
        return self._call_cached(_predict_flows, codes)

    def encode_frame_pair(self, first: ImageArray, second: ImageArray) -> Float32Array:
        return self._call_cached(
            _encode_frame_pair, limit_image_size(first), limit_image_size(second)
        )

    def uses_adaptation(self) -> bool:
        """Return whether there is an adaptation that helps on frames like this image."""
        return self._has_adaptation and self._call_cached(_uses_adaptation)

    def can_move(self) -> bool:
        return self._call_cached(_can_move)

    def predict_mobility(self) -> Float32Array:
        return self._call_cached(_predict_mobility)

    def predict_network_mobility(self) -> Float32Array:
        """Return the mobility map without the evidence of the shot's other frames."""
        return self._call_cached(_predict_network_mobility)

    def compute_feature_maps(self) -> list[Float32Array]:
        return self._call_cached(_compute_feature_maps)


@lru_cache(maxsize=2)
def _load_sampler(adaptation: bytes | None, weights_file: Path | None) -> FuturesSampler:
    return FuturesSampler(adaptation, weights_file)


def _call_with_sampler[T](
    adaptation: bytes | None,
    weights_file: Path | None,
    image: ImageArray,
    evidence: ShotEvidence,
    function: Callable[..., T],
    *arguments: object,
) -> T:
    sampler = _load_sampler(adaptation, weights_file)
    return function(sampler.encode_still(image, evidence), *arguments)


def _sample_codes(
    sampler: StillSampler, sample_count: int, seed: int, parent_samples: tuple[int, ...]
) -> Float32Array:
    codes = sampler.sample_codes(sample_count, seed)
    for depth, number in enumerate(parent_samples):
        variations = sampler.models.sample_nearby_codes(
            codes[number], sample_count - 1, seed + depth
        )
        codes = np.vstack([codes[number], variations])
    return codes


def _compute_principal_directions(sampler: StillSampler) -> Float32Array:
    return sampler.models.compute_principal_directions(STEERING_DIRECTION_COUNT)


def _predict_flows(sampler: StillSampler, codes: Float32Array) -> Float32Array:
    return sampler.predict_flows(codes)


def _encode_frame_pair(
    sampler: StillSampler, first: ImageArray, second: ImageArray
) -> Float32Array:
    return sampler.models.encode_frame_pair(first, second)


def _uses_adaptation(sampler: StillSampler) -> bool:
    return sampler.uses_adaptation


def _can_move(sampler: StillSampler) -> bool:
    return sampler.can_move


def _predict_mobility(sampler: StillSampler) -> Float32Array:
    return sampler.mobility


def _predict_network_mobility(sampler: StillSampler) -> Float32Array:
    return sampler.network_mobility


def _compute_feature_maps(sampler: StillSampler) -> list[Float32Array]:
    return sampler.get_feature_maps()
