"""Decide on held-out frames for which stills an adaptation is better than the base model."""

import math
from collections.abc import Iterator

import numpy as np

from errant_gui.core.types import BoolArray, Float32Array, Float64Array, Int64Array
from errant_gui.futures.layers import filters
from errant_gui.futures.layers.alignment import align_frames, compute_change_map
from errant_gui.futures.model.clustering import subtract_medians
from errant_gui.futures.model.codes import COARSE_SIZE
from errant_gui.futures.model.evidence import ShotEvidence
from errant_gui.futures.model.preprocess import ExampleArray
from errant_gui.futures.model.sampler import SAMPLES_PER_ROUND, FuturesSampler, StillSampler
from errant_gui.futures.model.tensors import normalize_rows

MAX_VALIDATION_FRAMES = 24
NEVER_SIMILAR = 2.0
"""A threshold that no cosine similarity reaches."""

_HELD_OUT_FRACTION = 0.16
_MAX_BLOCK_COUNT = 8
_MIN_EXAMPLES_PER_BLOCK = 30
_GUARD_SECONDS = 0.4
"""Gap between held-out and training frames, since adjacent frames are nearly equal."""
_CONTEXT_OFFSETS_SECONDS = -3, -2, -1, 1, 2, 3
_MIN_FRAME_COUNT = 2
_MIN_FRAME_FRACTION = 0.25
"""Fraction of the held-out frames on which a threshold must rest."""
_SIMILARITY_MARGIN = 0.03
"""Amount by which a still may be less similar than the held-out frames that improved."""


def split_examples(frames: Int64Array, frame_rate: float) -> tuple[BoolArray, Int64Array]:
    """Return a mask of the training examples, and the indices of the validation examples.

    `frames` are the examples' ascending frame numbers. Evenly spaced blocks of them are held out.
    """
    block_count = min(max(len(frames) // _MIN_EXAMPLES_PER_BLOCK, 1), _MAX_BLOCK_COUNT)
    block_length = max(round(_HELD_OUT_FRACTION * len(frames) / block_count), _MIN_FRAME_COUNT)
    groups = np.array_split(np.arange(len(frames)), block_count)
    held_out = np.concatenate([group[-block_length:] for group in groups])
    distances = np.abs(frames[:, None] - frames[held_out]).min(1)
    # In a short clip the guard shrinks, so that at least half of the examples are trained on.
    guard = max(min(_GUARD_SECONDS * frame_rate, float(np.median(distances))), 1)
    count = min(len(held_out), MAX_VALIDATION_FRAMES)
    return distances >= guard, held_out[np.arange(count) * len(held_out) // count]


def measure_gains(
    adapted_sampler: FuturesSampler,
    base_sampler: FuturesSampler,
    examples: ExampleArray,
    indices: Int64Array,
    frame_rate: float,
) -> Iterator[tuple[float, float]]:
    """Yield each indexed example's similarity to the training frames, and its gain in score."""
    for index in indices:
        image = examples["still"][index]
        evidence = _compute_evidence(examples, index, frame_rate)
        adapted, base = (
            sampler.encode_still(image, evidence) for sampler in (adapted_sampler, base_sampler)
        )
        flow = filters.resize(examples["flow"][index].astype(np.float32), COARSE_SIZE)
        gain = _compute_best_cosine(adapted, flow) - _compute_best_cosine(base, flow)
        yield adapted.similarity, gain


def select_min_similarity(similarities: Float64Array, gains: Float64Array) -> float:
    """Return the similarity from which the adaptation helps, or `NEVER_SIMILAR`.

    Of the sets of most similar frames, it selects the one whose total gain is highest after
    subtracting its standard error. That must be positive.
    """
    order = np.argsort(-similarities)
    min_count = max(_MIN_FRAME_COUNT, math.ceil(_MIN_FRAME_FRACTION * len(gains)))
    lower_bound, count = max(
        (gains[order[:n]].sum() - gains[order[:n]].std(ddof=1) * math.sqrt(n), n)
        for n in range(min_count, len(gains) + 1)
    )
    if lower_bound <= 0:
        return NEVER_SIMILAR
    sorted_similarities = np.append(similarities[order], -np.inf)
    midpoint = sorted_similarities[count - 1 : count + 1].mean()
    return float(max(sorted_similarities[count - 1] - _SIMILARITY_MARGIN, midpoint))


def _compute_evidence(examples: ExampleArray, index: int, frame_rate: float) -> ShotEvidence:
    """Return the evidence that other examples, about 1 to 3 seconds away, give for this one."""
    offsets = (examples["frame"] - examples["frame"][index]) / frame_rate
    errors = np.abs(offsets[:, None] - _CONTEXT_OFFSETS_SECONDS)
    images = list(examples["still"][errors.argmin(0)[errors.min(0) < 0.5]])
    aligned_frames = align_frames(examples["still"][index], images)
    return ShotEvidence.from_change_map(compute_change_map(aligned_frames), len(aligned_frames))


def _compute_best_cosine(sampler: StillSampler, true_flow: Float32Array) -> float:
    codes = sampler.sample_codes(SAMPLES_PER_ROUND)
    flows = np.concatenate([true_flow[None], sampler.predict_flows(codes)])
    true_vector, *vectors = normalize_rows(subtract_medians(flows))
    return float((vectors @ true_vector).max())
