"""Metrics that compare sampled and true flows on the 32 × 18 grid, with medians subtracted."""

import cv2
import numpy as np

from errant_gui.core.types import Float32Array
from errant_gui.futures.model.tensors import normalize_rows
from errant_gui.motion.grid import pool_to_grid


def resize_and_pool_fields(fields: Float32Array, aspect: float) -> Float32Array:
    """Pool `fields` of shape (n, rows, columns, 2) to the grid, as measured flow is pooled."""
    size = round(72 * aspect), 72
    resized_fields = (cv2.resize(field.astype(np.float32), size) for field in fields)
    return np.array([pool_to_grid(field.transpose(2, 0, 1)) for field in resized_fields])


def subtract_median(grids: Float32Array) -> Float32Array:
    return grids - np.median(grids, (-3, -2), keepdims=True)


def compute_best_cosine(grids: Float32Array, true_flow: Float32Array) -> float:
    return float(
        (
            normalize_rows(subtract_median(grids))
            @ normalize_rows(subtract_median(true_flow)[None])[0]
        ).max()
    )


def compute_mean_speed(grids: Float32Array) -> Float32Array:
    """Return the mean speed at each grid point, after normalizing each sample to unit length."""
    return np.linalg.norm(
        normalize_rows(subtract_median(grids)).reshape(grids.shape), axis=-1
    ).mean(0)


def compute_mobility_correlation(mobility: Float32Array, true_flow: Float32Array) -> float:
    """Return the correlation of `mobility` (18, 32) with the true speed. A constant map gives 0."""
    a, b = normalize_rows(
        np.array([x - x.mean() for x in (mobility, compute_mean_speed(true_flow[None]))])
    )
    return float(a @ b)
