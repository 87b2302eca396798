"""Robust estimation of camera motion, even when foreground figures fill most of the frame.

Each frame pair is processed independently. Several hypotheses for translation, zoom and roll are
fitted, each to a different image region. The one with most support at the top and sides, where
the background is usually visible, is selected. It is then refined on its inliers, with additional
terms for the perspective of a wide-angle lens.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from errant_gui.core.types import Float32Array, Float64Array
from errant_gui.motion.grid import GRID_COLUMNS, GRID_ROWS

_NOISE_TOLERANCE = 0.04
"""Vectors that differ from a hypothesis by less than this, in grid units, are always inliers."""
_INLIER_QUANTILE = 0.25
"""The inlier tolerance grows with the best hypothesis's error at this quantile."""
_STATIC_CAMERA_BIAS = 1.25
"""Factor applied to the support of the static-camera hypothesis."""
_REGULARIZATION = np.array([1e-6, 1e-6, 1e-5, 1e-5, 1e-3, 1e-3, 2e-4, 2e-4], np.float32)
"""Ridge penalty of each basis term, which matters when few flowpoints constrain it."""
_REFINEMENT_ITERATIONS = 4
_SUPPORT_TOLERANCE = 0.2
"""Smallest error, in grid units, at which a flowpoint gives a hypothesis half of its support."""

CAMERA_TERM_COUNT = 8
"""Translation x and y, zoom, clockwise roll, stretch, shear, and perspective of a pan and a tilt.

A coefficient is in grid units: at the image center for translation, and otherwise at the distance
of half the longer side from the center.
"""


def _get_flowpoint_coordinates() -> tuple[Float64Array, Float64Array]:
    """Return x and y of the flowpoints in row-major order, between −1 and 1."""
    row, column = np.indices((GRID_ROWS, GRID_COLUMNS)).reshape(2, -1)
    return (2 * column + 1) / GRID_COLUMNS - 1, (2 * row + 1) / GRID_ROWS - 1


def compute_camera_basis(
    x: Float64Array, y: Float64Array, aspect_ratio: float
) -> NDArray[np.complex128]:
    """Return each camera term's flow, as u + iv, at coordinates between −1 and 1: (8, points)."""
    z = (x * aspect_ratio + 1j * y) / max(aspect_ratio, 1)
    ones = np.ones_like(z)
    return np.array([ones, 1j * ones, z, 1j * z, z.conj(), 1j * z.conj(), z * z.real, z * z.imag])


def get_background_prior() -> Float64Array:
    """Return each flowpoint's relative probability of showing the background: (576,)."""
    x, y = _get_flowpoint_coordinates()
    # Foreground figures are most likely at the bottom edge and in the lower corners.
    return np.asarray(0.03 + np.maximum(x**4 * (0.65 - 0.35 * y), y.clip(max=0) ** 4))


class _CameraModel:
    """Basis and weights that depend only on the aspect ratio and the masked flowpoints."""

    def __init__(self, aspect_ratio: float, masked_points: tuple[int, ...]) -> None:
        x, y = _get_flowpoint_coordinates()
        basis = compute_camera_basis(x, y, aspect_ratio)
        self.basis = basis.astype(np.complex64).view(np.float32)
        self.basis_products = np.einsum("ap,bp->pab", basis, basis.conj()).real.astype(
            np.float32, "C"
        )

        mask_weights = np.where(np.isin(np.arange(len(x)), masked_points), 1e-6, 1)
        background_prior = mask_weights * get_background_prior()
        self.background_prior = (background_prior / background_prior.sum()).astype(np.float32)
        self.sample_indices = np.searchsorted(
            self.background_prior.cumsum(), (np.arange(96) + 0.5) / 96
        )
        """Indices of 96 flowpoints, sampled in proportion to `background_prior`."""

        top = y < -0.66
        left = x < -0.8
        right = x > 0.8
        upper_half = y < 0
        regions = [top | left | right, top, left | right, (left | right) & upper_half, left, right]
        regions += [y > 0.66, top & (x < 0), top & (x > 0), left & upper_half, right & upper_half]
        matrices = [
            self._compute_least_squares_matrix(weights)
            for weights in np.array(regions, float) * mask_weights
        ]
        self.hypothesis_matrices: Float32Array = np.concatenate(
            [0 * matrices[0], *matrices], dtype=np.float32
        )
        """Four rows for each hypothesis. The first hypothesis is a static camera."""

    def _compute_least_squares_matrix(self, weights: Float64Array) -> Float64Array:
        """Return the matrix (4, 1152) that fits the first four basis terms to a flow."""
        basis = self.basis[:4]
        weighted_basis = basis * np.repeat(weights / weights.sum(), 2)
        return np.linalg.solve(
            weighted_basis @ basis.T + np.diag(_REGULARIZATION[:4]), weighted_basis
        )


_get_camera_model = lru_cache(maxsize=16)(_CameraModel)


def _compute_squared_errors(observed: Float32Array, predicted: Float32Array) -> Float32Array:
    """Return the squared distances between vectors with x and y interleaved on the last axis."""
    squares = np.square(observed - predicted)
    squared_errors: Float32Array = squares[..., ::2] + squares[..., 1::2]
    return squared_errors


def _select_hypothesis(
    model: _CameraModel, observed: Float32Array
) -> tuple[Float32Array, Float32Array]:
    """Return each pair's best translation, zoom and roll (n, 4), and squared tolerance (n, 1)."""
    hypotheses: Float32Array = (observed @ model.hypothesis_matrices.T).reshape(
        len(observed), -1, 4
    )
    sample_indices = (2 * model.sample_indices[:, None] + (0, 1)).ravel()
    squared_errors = _compute_squared_errors(
        observed[:, None, sample_indices],
        np.tensordot(hypotheses, model.basis[:4, sample_indices], 1),
    )
    quantile_errors = np.sort(squared_errors, axis=2)[
        ..., int(_INLIER_QUANTILE * len(model.sample_indices))
    ]
    tolerance: Float32Array = _NOISE_TOLERANCE**2 + 4 * quantile_errors.min(axis=1, keepdims=True)
    support = (1 / (tolerance[..., None] + squared_errors)).sum(axis=2)
    support[:, 0] *= _STATIC_CAMERA_BIAS
    best_hypotheses: Float32Array = hypotheses[np.arange(len(observed)), support.argmax(axis=1)]
    return best_hypotheses, tolerance


def estimate_camera_flow(
    flow: Float32Array, aspect_ratio: float, masked_points: tuple[int, ...] = ()
) -> Float32Array:
    """Return the camera's component of `flow` (n, 18, 32, 2), n ≥ 1, ignoring `masked_points`."""
    return render_camera_flow(fit_camera_terms(flow, aspect_ratio, masked_points), aspect_ratio)


def render_camera_flow(terms: Float32Array, aspect_ratio: float) -> Float32Array:
    """Return the flow (n, 18, 32, 2) of the camera `terms` (n, 8)."""
    return (terms @ _get_camera_model(aspect_ratio, ()).basis).reshape(
        -1, GRID_ROWS, GRID_COLUMNS, 2
    )


def fit_camera_terms(
    flow: Float32Array, aspect_ratio: float, masked_points: tuple[int, ...] = ()
) -> Float32Array:
    """Return the camera terms (n, 8) of `flow` (n, 18, 32, 2), n ≥ 1, ignoring `masked_points`."""
    model = _get_camera_model(aspect_ratio, masked_points)
    observed = flow.reshape(len(flow), -1)
    hypothesis, tolerance = _select_hypothesis(model, observed)
    predicted = hypothesis @ model.basis[:4]
    for _ in range(_REFINEMENT_ITERATIONS):
        weights = np.square(tolerance / (tolerance + _compute_squared_errors(observed, predicted)))
        terms = _solve_terms(model, observed, weights)
        predicted = terms @ model.basis
    return terms


def fit_camera_hypotheses(
    flow: Float32Array,
    aspect_ratio: float,
    masked_points: tuple[int, ...],
    extra_terms: Float32Array | None,
) -> tuple[Float32Array, Float32Array]:
    """Return each pair's refined hypotheses (n, k, 8), and their support (n, k) from 0 to 1.

    The last hypothesis is `extra_terms` (n, 8) unrefined, or if that is None, a static camera.
    """
    model = _get_camera_model(aspect_ratio, masked_points)
    observed = flow.reshape(len(flow), 1, -1)
    hypotheses = (observed @ model.hypothesis_matrices.T).reshape(len(flow), -1, 4)
    points = model.sample_indices
    columns = (2 * points[:, None] + (0, 1)).ravel()
    observed, basis = observed[..., columns], model.basis[:, columns]
    predicted = hypotheses @ basis[:4]
    for _ in range(_REFINEMENT_ITERATIONS):
        errors = _compute_squared_errors(observed, predicted)
        tolerance = _NOISE_TOLERANCE**2 + 2 * np.sort(errors)[..., len(points) // 4, None]
        weights = np.square(tolerance / (tolerance + errors))
        weights /= weights.sum(axis=2, keepdims=True)
        normal_matrix = np.tensordot(weights, model.basis_products[points], 1)
        right_hand_side = (observed * weights.repeat(2, axis=2)) @ basis.T
        terms = np.linalg.solve(
            normal_matrix + np.diag(_REGULARIZATION), right_hand_side[..., None]
        )[..., 0]
        predicted = terms @ basis
    last_terms = 0 * terms[:, 0] if extra_terms is None else extra_terms
    terms = np.concatenate([terms, last_terms[:, None]], axis=1)
    errors = _compute_squared_errors(observed, terms @ basis)
    quantile_errors = np.sort(errors)[..., len(points) // 2].min(axis=1)
    tolerance = (_SUPPORT_TOLERANCE**2 + quantile_errors)[:, None, None]
    return terms, (tolerance / (tolerance + errors)).mean(axis=2)


def refine_shot_terms(
    flow: Float32Array, terms: Float32Array, aspect_ratio: float, masked_points: tuple[int, ...]
) -> Float32Array:
    """Refit `terms` (n, 8), favoring the flowpoints that are inliers throughout `flow`."""
    model = _get_camera_model(aspect_ratio, masked_points)
    observed = flow.reshape(len(flow), -1)
    quantile_index = int(_INLIER_QUANTILE * len(model.sample_indices))
    for _ in range(_REFINEMENT_ITERATIONS):
        errors = _compute_squared_errors(observed, terms @ model.basis)
        quantile_errors = np.sort(errors[:, model.sample_indices])[:, quantile_index, None]
        tolerance = _NOISE_TOLERANCE**2 + 4 * quantile_errors
        inliers = tolerance / (tolerance + errors)
        terms = _solve_terms(model, observed, np.square(inliers * inliers.mean(axis=0)))
    return terms


def _solve_terms(
    model: _CameraModel, observed: Float32Array, weights: Float32Array
) -> Float32Array:
    """Return the least-squares terms (n, 8) under `weights` (n, 576) and the background prior."""
    weights = weights * model.background_prior
    weights /= weights.sum(axis=1, keepdims=True)
    normal_matrix = np.tensordot(weights, model.basis_products, 1) + np.diag(_REGULARIZATION)
    right_hand_side = (observed * weights.repeat(2, axis=1)) @ model.basis.T
    terms: Float32Array = np.linalg.solve(normal_matrix, right_hand_side[..., None])[..., 0]
    return terms
