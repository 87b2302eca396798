"""Estimation of the whole image's motion, which is the camera's plus gate weave.

The flow alone is not enough: the solver extends a figure's motion over a flat background. Each
hypothesis is therefore refined and scored on the images, where flat regions have no influence.
"""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from errant_gui.core.types import Float32Array, Float64Array
from errant_gui.motion.camera_motion import (
    CAMERA_TERM_COUNT,
    compute_camera_basis,
    get_background_prior,
)
from errant_gui.motion.flow.detail_pair import (
    DetailPair,
    average_cell_products,
    average_cell_squares,
)
from errant_gui.motion.grid import GRID_COLUMNS, GRID_ROWS

_BACKGROUND_PRIOR = (get_background_prior() / get_background_prior().sum()).astype(np.float32)
_ERROR_FLOOR = np.float32(0.0005**2)
"""Squared intensity difference that quantization and compression cause in a flat region."""
_GRADIENT_FLOOR = np.float32(0.0005**2)
"""Squared gradient at which a cell has half of the full weight."""
_NOISE_TEXTURE = 0.15
"""Texture weight that grain alone gives to a flat cell."""
_MAX_BACKDROP_GRADIENT = 0.008
_SIDE_COLUMN_COUNT = 12
_FULL_SIDE_SUPPORT = 0.006
_FULL_SUPPORT = 0.25
"""The global motion needs this textured share of the prior on each side, or this share in all."""
_INLIER_TOLERANCE = 0.05
"""Smallest scale of the robust weights, in pixels."""
_DAMPING = np.array([1e-4, 1e-4, 3e-4, 3e-4, 1e-3, 1e-3, 1e-3, 1e-3])
"""Ridge penalty on the step of each term."""
_SHRINKAGE = np.array([0, 0, 0, 0, 3e-4, 3e-4, 1e-4, 1e-4])
"""Ridge penalty on each term itself, which limits extrapolation into flat regions."""
_RIDGE_MATRIX = np.diag(_DAMPING + _SHRINKAGE)
_WARP_COUNT = 2
_REWEIGHTING_ITERATIONS = 4
_MAX_CELL_COST = 2.0
_STATIC_MARGIN = 0.08
"""Cost by which a hypothesis from the flow must beat the one that starts from a static camera."""
_STRAIN_COST = 0.6
"""Cost of pure stretch and shear. No camera does that, but it fits a pan under a fixed title."""
_LINEAR_RANGE = 0.3
"""Terms that are smaller than this, in pixels, are reached exactly from a static camera."""


def _evaluate_basis(rows: Float64Array, width: int, aspect_ratio: float) -> Float32Array:
    """Return each camera term's flow (8, 2, rows, width) at `rows`, which range from −1 to 1."""
    x, y = np.meshgrid((2 * np.arange(width) + 1) / width - 1, rows)
    basis = compute_camera_basis(x, y, aspect_ratio)
    return np.stack([basis.real, basis.imag], axis=1, dtype=np.float32)


@lru_cache(maxsize=8)
def _get_cell_basis(aspect_ratio: float) -> Float32Array:
    """Return the flow of each camera term at the flowpoints: (8, 2, 576)."""
    rows = (2 * np.arange(GRID_ROWS) + 1) / GRID_ROWS - 1
    return _evaluate_basis(rows, GRID_COLUMNS, aspect_ratio).reshape(CAMERA_TERM_COUNT, 2, -1)


class _FlowRenderer:
    """Renderer of camera terms. They are quadratic in y, so three rows determine all the others."""

    def __init__(self, height: int, width: int, aspect_ratio: float) -> None:
        nodes = np.array([-1.0, 0.0, 1.0])
        y = (2 * np.arange(height) + 1) / height - 1
        lagrange_basis = [y * (y - 1) / 2, 1 - y * y, y * (y + 1) / 2]
        self._row_weights = np.stack(
            [*lagrange_basis, y**0, np.arange(height)], 1, dtype=np.float32
        )
        self._node_basis = _evaluate_basis(nodes, width, aspect_ratio).reshape(
            CAMERA_TERM_COUNT, -1
        )
        # With the last two `_row_weights`, these rows give each pixel's x and y.
        self._position_rows = np.zeros((2, 2, width), np.float32)
        self._position_rows[0, 0] = np.arange(width)
        self._position_rows[1, 1] = 1

    def _render_nodes(self, terms: Float32Array) -> Float32Array:
        return (terms @ self._node_basis).reshape(2, 3, -1)

    def render_flow(self, terms: Float32Array) -> Float32Array:
        return self._row_weights[:, :3] @ self._render_nodes(terms)

    def render_coordinates(self, terms: Float32Array) -> Float32Array:
        """Return the sum (2, height, width) of the flow and each pixel's position."""
        rows: Float32Array = np.hstack([self._render_nodes(terms), self._position_rows])
        return self._row_weights @ rows


_get_flow_renderer = lru_cache(maxsize=8)(_FlowRenderer)


class GlobalMotionEstimator:
    """Fits camera terms, in pixels of `pair`, to one frame pair."""

    def __init__(self, pair: DetailPair, aspect_ratio: float) -> None:
        self._pair = pair
        self._renderer = _get_flow_renderer(pair.height, pair.width, aspect_ratio)
        self._cell_basis = _get_cell_basis(aspect_ratio)
        self._gradient = gx, gy = [
            np.asarray(cv2.Sobel(pair.first, -1, *order, ksize=1, scale=0.5), np.float32)
            for order in ((1, 0), (0, 1))
        ]
        xx, xy, yy = map(average_cell_products, (gx, gx, gy), (gx, gy, gy), strict=True)
        self._trace = xx + yy
        u, v = self._cell_basis.swapaxes(0, 1)
        self._tensor_basis = np.hstack([xx * u + xy * v, xy * u + yy * v])
        """The product of each cell's structure tensor and each term's flow: (8, 2 · 576)."""
        self._prior = _BACKGROUND_PRIOR

    def exclude_sharp_cells(self) -> None:
        """Remove cells with sharp detail, and their neighbors, from the fit to a plain backdrop."""
        peak_trace = cv2.dilate(self._trace.reshape(GRID_ROWS, GRID_COLUMNS), np.ones((3, 3)))
        self._prior = _BACKGROUND_PRIOR * (peak_trace.ravel() < _MAX_BACKDROP_GRADIENT**2)

    def render_flow(self, terms: Float32Array) -> Float32Array:
        """Return the flow (2, height, width) of `terms` (8,)."""
        return self._renderer.render_flow(terms)

    def estimate_terms(
        self, flow_terms: Float32Array, cell_errors: Float32Array
    ) -> tuple[Float32Array, float]:
        """Return the terms (8,), given those fitted to the flow and the errors that it leaves.

        The second result is the background's support, from 0 to 1, by which the terms are scaled.
        """
        flow_error = cell_errors + _ERROR_FLOOR
        support = _compute_support(self._compute_texture_weights(flow_error))
        return support * self._select_terms(flow_terms, flow_error), support

    def compute_evidence(self, terms: Float32Array) -> float:
        """Return the background's mean log ratio of the errors under `-terms` and under `terms`.

        A static camera is no baseline for this, because the interpolation of a warp reduces noise.
        """
        reverse_error, error = (
            average_cell_squares(self._compute_difference(sign * terms)) + _ERROR_FLOOR
            for sign in (-1, 1)
        )
        return float(np.log(reverse_error / error) @ self._prior)

    def _compute_texture_weights(self, flow_error: Float32Array) -> Float32Array:
        """Return each cell's prior, reduced to 0 where its gradient is only noise."""
        texture = np.square(self._trace / (self._trace + _GRADIENT_FLOOR + flow_error))
        weights = self._prior * (texture - _NOISE_TEXTURE).clip(0) / (1 - _NOISE_TEXTURE)
        return np.asarray(weights, np.float32)

    def _select_terms(self, flow_terms: Float32Array, flow_error: Float32Array) -> Float32Array:
        static_terms = self._refine_terms(np.zeros_like(flow_terms), flow_error)
        if abs(np.array([static_terms, flow_terms])).max() < _LINEAR_RANGE:
            return static_terms
        moving_terms = self._refine_terms(flow_terms, flow_error)
        static_cost, moving_cost = (
            self._compute_cost(terms, flow_error) for terms in (static_terms, moving_terms)
        )
        # Hypotheses that converge on the same motion differ only in accuracy, and need no margin.
        is_same_motion = np.linalg.norm(moving_terms - static_terms) < np.linalg.norm(static_terms)
        margin = 0 if is_same_motion else _STATIC_MARGIN
        return moving_terms if moving_cost + margin < static_cost else static_terms

    def _compute_difference(self, terms: Float32Array) -> Float32Array:
        pair = self._pair
        if not terms.any():
            return pair.first - pair.second
        return pair.first - pair.sample_second(self._renderer.render_coordinates(terms))

    def _compute_cost(self, terms: Float32Array, flow_error: Float32Array) -> float:
        """Return how much worse `terms` align the probable background than the flow does."""
        error = average_cell_squares(self._compute_difference(terms)) + _ERROR_FLOOR
        mismatch = np.log(error / flow_error).clip(0, _MAX_CELL_COST) @ _BACKGROUND_PRIOR
        strain_fraction = np.linalg.norm(terms[4:6]) / (np.linalg.norm(terms) + _LINEAR_RANGE)
        return float(mismatch + _STRAIN_COST * strain_fraction)

    def _refine_terms(self, terms: Float32Array, flow_error: Float32Array) -> Float32Array:
        """Return `terms` after robust Gauss-Newton steps, in which each cell is one sample."""
        normalizer = 1 / (self._trace + _GRADIENT_FLOOR + flow_error)
        prior = self._compute_texture_weights(flow_error)
        cell_basis = self._cell_basis.reshape(CAMERA_TERM_COUNT, -1)
        for _ in range(_WARP_COUNT):
            difference = self._compute_difference(terms)
            moments = np.array(
                [average_cell_products(plane, difference) for plane in self._gradient]
            )
            # A cell that is misaligned by more than the linear range has a small moment too.
            unexplained_error = (average_cell_squares(difference) - 2 * flow_error).clip(0)
            step = np.zeros_like(terms)
            for _ in range(_REWEIGHTING_ITERATIONS):
                step_flow = (step @ cell_basis).reshape(2, -1)
                residuals = moments - (step @ self._tensor_basis).reshape(2, -1)
                remaining_error = unexplained_error - (step_flow * (moments + residuals)).sum(0)
                squared_distances = np.maximum(
                    np.square(residuals * normalizer).sum(0), remaining_error * normalizer
                )
                tolerance = _INLIER_TOLERANCE**2 + 2 * _get_weighted_quantile(
                    squared_distances, prior, 0.4
                )
                weights = (
                    prior * normalizer * np.square(tolerance / (tolerance + squared_distances))
                )
                weighted_basis = (self._cell_basis * weights).reshape(CAMERA_TERM_COUNT, -1)
                normal_matrix = weighted_basis @ self._tensor_basis.T
                right_hand_side = weighted_basis @ moments.ravel() - _SHRINKAGE * terms
                step = np.linalg.solve(normal_matrix + _RIDGE_MATRIX, right_hand_side).astype(
                    np.float32
                )
            terms = terms + step
        return terms


def _compute_support(texture_weights: Float32Array) -> float:
    """Return 0 if the only texture is compact, as for a figure on a plain backdrop, up to 1."""
    columns = texture_weights.reshape(GRID_ROWS, GRID_COLUMNS).sum(axis=0)
    side_weight = min(columns[:_SIDE_COLUMN_COUNT].sum(), columns[-_SIDE_COLUMN_COUNT:].sum())
    ratio = max(float(side_weight) / _FULL_SIDE_SUPPORT, float(columns.sum()) / _FULL_SUPPORT)
    return min(max(4 * ratio - 3, 0), 1)


def _get_weighted_quantile(
    values: Float32Array, weights: NDArray[np.floating], quantile: float
) -> float:
    order = values.argsort()
    cumulative_weights = weights[order].cumsum()
    return float(values[order[cumulative_weights.searchsorted(quantile * cumulative_weights[-1])]])
