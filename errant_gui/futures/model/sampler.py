"""Sample the possible motions of an image from the trained futures model."""

import math
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch.nn import functional

from errant_gui.core.types import Float32Array, Float64Array, ImageArray, Int64Array
from errant_gui.futures.layers import filters
from errant_gui.futures.model.checkpoint import FuturesModel, load_futures_model
from errant_gui.futures.model.clustering import cluster_flows, sample_gain_fields
from errant_gui.futures.model.codes import (
    COARSE_SIZE,
    RESIDUAL_LENGTH,
    RESIDUAL_SLICE,
    SAMPLE_PEAK_SPEED,
    SPEED_INDEX,
)
from errant_gui.futures.model.evidence import NO_EVIDENCE, ShotEvidence
from errant_gui.futures.model.network import CrossNetwork, ImageEncoding
from errant_gui.futures.model.preprocess import (
    compute_example,
    compute_peak_speed,
    get_reference_speed,
    resize_to_rgb,
)
from errant_gui.futures.model.tensors import (
    compute_image_descriptors,
    normalize_rows,
    to_batch,
    to_nchw_tensor,
    to_nhwc_array,
)
from errant_gui.ml.device import select_device

SAMPLES_PER_ROUND = 16
"""Number of samples that are clustered from one set of candidates."""

_DRAWS_PER_ENCODING = 32
"""Number of z vectors that are decoded for each network and orientation of the still."""
_CANDIDATE_COUNTS = 384, 32
"""Candidates in the first round, and in later ones, whose centroids would otherwise repeat it."""
_ADAPTED_REVERSAL_PERIOD = 3
"""One in this many of an adaptation's flows is also a candidate in reverse. All base flows are."""
_ADAPTED_EVIDENCE_WEIGHT = 0.6
"""Factor of the evidence's reliability under an adaptation, which has learned much the same."""
_GAIN_LOG_STDS = 1.0, 0.5
"""Spread of the candidates' gain fields without evidence, and with fully reliable evidence."""
_HALF_WEIGHT_RANK = 20
"""Similarity rank at which a fine-tuning pair is half as likely to be sampled as the nearest."""
_TURN_RATE_RANGE = 0.03, 0.08
"""Range of the rate at which a sampled figure's direction turns, in radians per frame."""


class FuturesSampler:
    """The base model and optionally an adaptation, with the operations that need no still.

    Images are uint8, gray or RGB, of any size. `model/codes.py` describes a code.

    Parameters
    ----------
    adaptation
        Output of `fine_tune_model`, the path of a file that holds it, or the loaded model.
    weights_file
        Base weights, by default those that ship with Errant.
    """

    def __init__(
        self,
        adaptation: bytes | Path | FuturesModel | None = None,
        weights_file: Path | None = None,
    ) -> None:
        self.has_adaptation = adaptation is not None
        self.base_model = load_futures_model(weights_file)
        if isinstance(adaptation, bytes | Path):
            adaptation = load_futures_model(weights_file, adaptation)
        self.adapted_model = adaptation or self.base_model
        self.config = self.base_model.network.config
        self._models = self.base_model, self.adapted_model
        for model in self._models:
            model.network.to(select_device())

    def encode_still(self, image: ImageArray, evidence: ShotEvidence = NO_EVIDENCE) -> StillSampler:
        return StillSampler(self, resize_to_rgb(image, self.config.still), evidence)

    def sample_nearby_codes(
        self, code: Float32Array, sample_count: int, seed: int = 0, spread: float = 0.25
    ) -> Float32Array:
        """Return codes near `code`. With `spread` 1 they vary as much as the training codes."""
        fractions = np.random.default_rng(seed).random(sample_count)
        offsets = [
            codes[(fractions * len(codes)).astype(int)] for codes in self._get_centered_codes()
        ]
        return np.asarray(code + spread * _to_code_offsets(offsets), np.float32)

    def compute_principal_directions(self, direction_count: int = 6) -> Float32Array:
        """Return the principal directions of z, as code offsets of one standard deviation."""
        return _to_code_offsets(
            [
                _compute_principal_components(codes, direction_count)
                for codes in self._get_centered_codes()
            ]
        )

    @torch.inference_mode()
    def encode_frame_pair(self, first: ImageArray, second: ImageArray) -> Float32Array:
        """Return the code of the motion between two frames. On another image it is an analogy."""
        example = compute_example(first, second, self.config)
        z = []
        for network in (model.network for model in self._models):
            images, *motion = to_batch(example, network)
            z.append(
                network.encode_motion(network.encode_image(images), *motion)[0][0].cpu().numpy()
            )
        residual_and_turn_rate = np.zeros(RESIDUAL_LENGTH + 1, np.float32)
        return np.hstack([*z, residual_and_turn_rate, example["speed"], example["camera"][0]])

    def _get_centered_codes(self) -> list[Float32Array]:
        return [model.bank.codes - model.bank.codes.mean(0) for model in self._models]


class _EncodedImage(NamedTuple):
    """An image encoded by one network, as it is or mirrored. Outputs are never mirrored."""

    network: CrossNetwork
    encoding: ImageEncoding
    is_mirrored: bool

    @classmethod
    @torch.inference_mode()
    def create(cls, network: CrossNetwork, image: ImageArray, is_mirrored: bool) -> _EncodedImage:
        images = to_nchw_tensor((image[:, ::-1] if is_mirrored else image)[None], network)
        return cls(network, network.encode_image(images), is_mirrored)

    def get_mobility(self) -> Float32Array:
        mobility = to_nhwc_array(self.encoding.mobility.sigmoid())[0, ..., 0]
        return mobility[:, ::-1] if self.is_mirrored else mobility

    @torch.inference_mode()
    def decode_flows(self, z: Float32Array) -> Float32Array:
        """Return flows at `COARSE_SIZE`, before they are scaled by the mobility."""
        logits = self.encoding.mobility
        encoding = self.encoding._replace(mobility=torch.zeros_like(logits))
        flows = self.network.decode_motion(encoding, logits.new_tensor(z))[0]
        flows = functional.adaptive_avg_pool2d(flows, COARSE_SIZE[::-1])
        if self.is_mirrored:
            flows = flows.flip(3) * flows.new_tensor([-1, 1])[:, None, None]
        return to_nhwc_array(flows)


class StillSampler:
    """Sampler of motion codes for one still, and predictor of their flows.

    Maps and flows cover the whole still. `image` has the network's input size. An adaptation
    contributes beside the base model, and only if it helped on held-out frames that were as similar
    to its training frames as this still is.
    """

    def __init__(self, models: FuturesSampler, image: ImageArray, evidence: ShotEvidence) -> None:
        self.models = models
        self._image = image
        adapted_model = models.adapted_model
        self._similarities = adapted_model.bank.looks @ compute_image_descriptors(image[None])[0]
        self.similarity = float(self._similarities.max())
        """Similarity of the still to the nearest frame that the adaptation was trained on."""
        self.uses_adaptation = (
            models.has_adaptation and self.similarity >= adapted_model.min_similarity
        )
        self._model = adapted_model if self.uses_adaptation else models.base_model
        evidence_weight = _ADAPTED_EVIDENCE_WEIGHT if self.uses_adaptation else 1
        self._evidence = evidence._replace(reliability=evidence_weight * evidence.reliability)

    @cached_property
    def _encodings(self) -> list[_EncodedImage]:
        """The still under the network that decodes codes, followed by the base network's others."""
        base_network = self.models.base_model.network
        variants = [(self._model.network, False), (base_network, True)]
        variants += [(base_network, False)] * self.uses_adaptation
        return [_EncodedImage.create(network, self._image, mirror) for network, mirror in variants]

    @cached_property
    def network_mobility(self) -> Float32Array:
        """`mobility` as the networks predict it from the still alone."""
        maps = [encoding.get_mobility() for encoding in self._encodings]
        if self.uses_adaptation:
            return filters.blur(np.sqrt(maps[0] * np.mean(maps[1:], 0)), 0.8)
        # Blurring removes the block artifacts of pixel-shuffle upsampling.
        return filters.blur(np.mean(maps, 0), 0.8)

    @cached_property
    def mobility(self) -> Float32Array:
        """Each pixel's expected speed (rows, columns), as a fraction of the peak speed."""
        return self._evidence.update_mobility(self.network_mobility)

    @cached_property
    def _coarse_mobility(self) -> Float32Array:
        return filters.resize(self.mobility, COARSE_SIZE)[..., None]

    @property
    def can_move(self) -> bool:
        return self._evidence.allows_motion(self.network_mobility)

    def get_feature_maps(self) -> list[Float32Array]:
        """Return the feature maps, of shape (maps, h, w) for each scale, finest first."""
        return [maps[0].cpu().numpy() for maps in self._encodings[0].encoding.maps]

    def sample_codes(self, sample_count: int, seed: int = 0) -> Float32Array:
        """Return codes that cover the likely motions, shape (sample_count, code length).

        The first n codes do not depend on `sample_count`.
        """
        rounds = [
            self._sample_round(
                _CANDIDATE_COUNTS[min(index, 1)], np.random.default_rng([seed, index])
            )
            for index in range(max(1, math.ceil(sample_count / SAMPLES_PER_ROUND)))
        ]
        return np.concatenate(rounds)[:sample_count]

    def _sample_round(self, candidate_count: int, rng: Generator) -> Float32Array:
        z, flows = self._draw_flows(rng)
        centroids = cluster_flows(
            self._create_candidates(flows, len(z), candidate_count, rng), SAMPLES_PER_ROUND
        )
        # A centroid is stored as the nearest decoded z and a residual, so that z can be steered.
        nearest = (normalize_rows(centroids) @ normalize_rows(flows[: len(z)]).T).argmax(1)
        nearest_flows = flows[nearest].reshape(len(nearest), -1)
        residuals = normalize_rows(centroids) * np.linalg.norm(nearest_flows, axis=1, keepdims=True)
        turn_rates = rng.uniform(*_TURN_RATE_RANGE, len(nearest)) * rng.choice(
            [-1, 1], len(nearest)
        )
        cameras = self._model.bank.cameras[self._sample_bank_rows(self._model, len(nearest), rng)]
        speeds = np.full(len(nearest), SAMPLE_PEAK_SPEED)
        columns = z[nearest], z[nearest], residuals - nearest_flows, turn_rates, speeds, cameras
        return np.column_stack(columns).astype(np.float32)

    def _draw_flows(self, rng: Generator) -> tuple[Float32Array, Float32Array]:
        """Return the z drawn for the first encoding, and the flows drawn for all, in order."""
        models = [self._model] + [self.models.base_model] * (len(self._encodings) - 1)
        counts = [_DRAWS_PER_ENCODING] * len(models)
        counts[0] *= len(models) - 1
        z = [
            model.bank.codes[self._sample_bank_rows(model, count, rng)]
            for model, count in zip(models, counts, strict=True)
        ]
        flows = map(_EncodedImage.decode_flows, self._encodings, z, strict=True)
        return z[0], np.concatenate(list(flows)) * self._coarse_mobility

    def _create_candidates(
        self, flows: Float32Array, first_count: int, count: int, rng: Generator
    ) -> Float32Array:
        """Return `count` variations of `flows`, whose first `first_count` are the first encoding's.

        They vary in regional gain, and in sign, since a still rarely shows the direction of time.
        """
        period = _ADAPTED_REVERSAL_PERIOD if self.uses_adaptation else 1
        pool = np.concatenate([flows, -flows[:first_count:period], -flows[first_count:]])
        log_std = float(np.interp(self._evidence.reliability, (0, 1), _GAIN_LOG_STDS))
        gains = sample_gain_fields(count, flows.shape[1:], log_std, rng)
        return np.asarray(pool[np.resize(rng.permutation(len(pool)), count)] * gains, np.float32)

    def _sample_bank_rows(self, model: FuturesModel, count: int, rng: Generator) -> Int64Array:
        """Sample rows of `model.bank`. In an adaptation's, those like the still are likelier."""
        weights: Float64Array = np.ones(len(model.bank.codes))
        if model.origin:
            weights /= np.argsort(np.argsort(-self._similarities)) + _HALF_WEIGHT_RANK
        return rng.choice(len(weights), count, p=weights / weights.sum())

    def predict_flows(self, codes: Float32Array) -> Float32Array:
        """Return the subject's flow (rows, columns, 2), in grid units, for each code."""
        # Decode one code at a time, so that rounding does not depend on the other codes.
        decoded = [self._encodings[0].decode_flows(z[None])[0] for z in self._get_latents(codes)]
        flows = np.stack(decoded) * self._coarse_mobility
        flows += codes[:, RESIDUAL_SLICE].reshape(flows.shape)
        gains = codes[:, SPEED_INDEX] / (compute_peak_speed(flows) + 1e-9)
        return np.asarray(flows * gains[:, None, None, None], np.float32)

    @torch.inference_mode()
    def predict_differences(self, codes: Float32Array) -> Float32Array:
        """Return the paper's difference image (rows, columns, 3) of each z, in 8-bit levels."""
        network, encoding, _ = self._encodings[0]
        z = encoding.mobility.new_tensor(self._get_latents(codes))
        gains = 255 * codes[:, SPEED_INDEX] / get_reference_speed(self.models.config)
        differences = to_nhwc_array(network.decode_motion(encoding, z)[1])
        return np.asarray(differences * gains[:, None, None, None], np.float32)

    def _get_latents(self, codes: Float32Array) -> Float32Array:
        latent_size = self.models.config.latent
        return codes[:, latent_size * self.uses_adaptation :][:, :latent_size]


def _compute_principal_components(codes: Float32Array, component_count: int) -> Float32Array:
    """Return components of shape (component_count, latent), scaled to one standard deviation.

    Signs are deterministic. Rows beyond the number of available components are zero.
    """
    _, singular_values, axes = np.linalg.svd(codes, full_matrices=False)
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(1)])[:, None]
    components = (axes * singular_values[:, None] / math.sqrt(len(codes)))[:component_count]
    return np.pad(components, [(0, component_count - len(components)), (0, 0)]).astype(np.float32)


def _to_code_offsets(latent_offsets: list[Float32Array]) -> Float32Array:
    """Concatenate offsets of both z vectors into code offsets whose other terms are zero."""
    return np.pad(np.hstack(latent_offsets), [(0, 0), (0, -RESIDUAL_SLICE.start)])
