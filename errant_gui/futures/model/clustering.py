"""Reduce many candidate flows to a few that cover their modes."""

import numpy as np
from numpy.random import Generator

from errant_gui.core.types import Float32Array, Int64Array
from errant_gui.futures.model.tensors import normalize_rows

_ITERATION_COUNT = 6
_MAX_SEED_CANDIDATES = 128
_GAIN_CELL_COUNTS = 2, 3
"""Number of rows and columns of regions whose gains are roughly independent."""


def sample_gain_fields(
    field_count: int, shape: tuple[int, ...], log_std: float, rng: Generator
) -> Float32Array:
    """Return smooth log-normal fields (field_count, rows, columns, 1).

    The network moves everything that it finds mobile. Scaled by these fields, one figure or limb
    moves while another rests.
    """

    def create_basis(length: int, cell_count: int) -> Float32Array:
        positions = (np.arange(length)[:, None] + 0.5) * cell_count / length
        return normalize_rows(
            np.exp(-(((positions - np.arange(-0.5, cell_count + 1)) / 0.85) ** 2))
        )

    row_basis, column_basis = map(create_basis, shape[:2], _GAIN_CELL_COUNTS, strict=True)
    noise = rng.standard_normal(
        (field_count, row_basis.shape[1], column_basis.shape[1]), np.float32
    )
    return np.asarray(np.exp(log_std * (row_basis @ noise @ column_basis.T))[..., None], np.float32)


def subtract_medians(flows: Float32Array) -> Float32Array:
    """Subtract from each of `flows` (n, rows, columns, 2) its median, taken on a sparse grid."""
    return np.asarray(flows - np.median(flows[:, ::4, ::4], (1, 2), keepdims=True), np.float32)


def cluster_flows(flows: Float32Array, cluster_count: int) -> Float32Array:
    """Return unit-length centroids of `flows` by spherical k-means, the most representative first.

    A uniform flow looks like a camera move, so flows are compared without their medians.
    """
    vectors = normalize_rows(subtract_medians(flows))
    seed_indices = select_representatives(vectors[:_MAX_SEED_CANDIDATES], cluster_count)
    centroids = vectors[seed_indices]
    for _ in range(_ITERATION_COUNT):
        memberships = np.eye(cluster_count, dtype=np.float32)[(vectors @ centroids.T).argmax(1)].T
        memberships[np.arange(cluster_count), seed_indices] += 1e-3  # No cluster is empty.
        centroids = normalize_rows(memberships @ vectors)
    return normalize_rows(memberships @ normalize_rows(flows)).reshape(-1, *flows.shape[1:])


def select_representatives(flows: Float32Array, sample_count: int) -> Int64Array:
    """Return the indices of `sample_count` representative flows.

    Each greedy step maximizes the mean cosine between every flow and its nearest selected flow.
    """
    vectors = normalize_rows(flows)
    cosines = vectors @ vectors.T
    best_cosines = np.full(len(flows), -1.0)
    selected = np.zeros(sample_count, np.int64)
    for n in range(sample_count):
        gains = np.maximum(cosines, best_cosines).sum(1)
        gains[selected[:n]] = -np.inf
        selected[n] = gains.argmax()
        best_cosines = np.maximum(best_cosines, cosines[selected[n]])
    return selected
