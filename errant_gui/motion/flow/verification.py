"""Verification of the solver's flow against the images, under `FlowSettings.robust`.

The flow is split into the global motion and a local deviation from it. The deviation counts only
as far as it aligns the frames better than the global motion does. A flat or noisy region therefore
moves with the camera: it is static in a static shot, and follows a pan.
"""

import cv2
import numpy as np
from numpy import float32

from errant_gui.core.types import Float32Array
from errant_gui.motion.camera_motion import CAMERA_TERM_COUNT, fit_camera_terms, render_camera_flow
from errant_gui.motion.flow.detail_pair import DetailPair, average_cell_squares
from errant_gui.motion.flow.fast_figures import recover_fast_figures
from errant_gui.motion.flow.global_motion import GlobalMotionEstimator
from errant_gui.motion.flow.pyramid import PYRAMID_RATIO, resize_flow
from errant_gui.motion.flow.pyramid_pair import PyramidPair
from errant_gui.motion.flow_measurement import FlowDiagnostics, FlowMeasurement
from errant_gui.motion.grid import UNIT_WIDTH, pool_to_grid
from errant_gui.motion.jit import jit_kernel

_LEVEL = 3
"""Finest pyramid level at which the flow is verified."""
_BACKDROP_LEVEL = 7
"""Pyramid level at which the shading of a plain backdrop exceeds the grain."""
_BACKDROP_SPEED_RANGE = 0.4, 0.8
"""Mean speeds, in grid units, at which a backdrop's motion has weight 0 and 1."""
_BACKDROP_EVIDENCE_RANGE = 0.04, 0.08
"""Likewise for `compute_evidence`. A fit to grain alone stays below this range."""
_WINDOW_SIZE = 11
_NOISE_FLOOR = 0.0012**2
"""Squared intensity difference that quantization and compression cause in a flat region."""
_BACKGROUND_NOISE_WEIGHT = 0.3
_MISMATCH_WEIGHT = 0.1
_DILATION_KERNEL = np.ones((21, 21), np.uint8)
"""Gaps in the confidence that are narrower than this, such as a plain sleeve, are filled."""
_EROSION_KERNEL = np.ones((33, 33), np.uint8)
"""It exceeds the dilation by the halo that the window and the filter add around a moving edge."""
_EDGE_CONTRAST = 0.02
"""A pixel with this much detail is exempt from the erosion, so that thin figures remain."""
_EVIDENCE_RANGE = 1.0, 3.0
"""Error reductions, in multiples of the noise, at which the confidence is 0 and 1."""
_MIN_DETAIL_ENERGY = 2 * 0.006**2
_MAX_ERROR_FRACTION = 0.4
"""A cell is misaligned above this ratio of error to energy, which is 1 − correlation."""
_MIN_MISALIGNED_CELL_COUNT = 30


def verify_flow(pair: PyramidPair, flow: Float32Array, flow_level: int) -> FlowMeasurement:
    """Return the measurement of `pair`, given its `flow` (2, height, width) at `flow_level`."""
    level = max(flow_level, min(_LEVEL, pair.first.level_count - 1))
    detail = DetailPair(*pair.get_images(level))
    gain = PYRAMID_RATIO ** (level - flow_level)
    flow = resize_flow(flow, detail.first.shape, gain)
    grid_units_per_pixel = np.float32(UNIT_WIDTH / pair.first.width / PYRAMID_RATIO**level)
    aspect_ratio = pair.first.width / pair.first.height

    flow_warped = detail.warp_second(flow)
    flow_terms = fit_camera_terms(pool_to_grid(flow)[None] * grid_units_per_pixel, aspect_ratio)
    cell_errors = average_cell_squares(flow_warped - detail.first)
    estimator = GlobalMotionEstimator(detail, aspect_ratio)
    terms, support = estimator.estimate_terms(flow_terms[0] / grid_units_per_pixel, cell_errors)
    if support < 1:
        terms += (1 - support) / grid_units_per_pixel * _estimate_backdrop_terms(pair, flow, level)
    global_flow = estimator.render_flow(terms)
    global_warped = detail.warp_second(global_flow)

    local_flow = flow - global_flow
    low_noise, median_noise, high_noise = map(float, np.quantile(cell_errors, (0.25, 0.5, 0.75)))
    recover_fast_figures(detail, local_flow, flow_warped, global_warped, median_noise)
    confidence = _compute_confidence(detail, flow_warped, global_warped, low_noise, high_noise)

    global_motion = terms[None] * grid_units_per_pixel
    local_flow *= confidence
    grid = pool_to_grid(local_flow) * grid_units_per_pixel
    grid = grid + render_camera_flow(global_motion, aspect_ratio)
    grid_confidence = pool_to_grid(confidence[None])[None, ..., 0].clip(0, 1)
    is_failed = np.array([_is_alignment_failed(detail, flow_warped)])
    return FlowMeasurement(
        grid, FlowDiagnostics(global_motion, grid_confidence, is_failed, aspect_ratio)
    )


def _estimate_backdrop_terms(
    pair: PyramidPair, flow: Float32Array, flow_level: int
) -> Float32Array:
    """Return the camera terms (8,), in grid units, of a background that has only smooth shading."""
    level = min(_BACKDROP_LEVEL, pair.first.level_count - 1)
    detail = DetailPair(*pair.get_images(level))
    gain = PYRAMID_RATIO ** (level - flow_level)
    flow = resize_flow(flow, detail.first.shape, gain)
    aspect_ratio = pair.first.width / pair.first.height
    estimator = GlobalMotionEstimator(detail, aspect_ratio)
    estimator.exclude_sharp_cells()
    # The solver extends a figure's flow over the backdrop, so the fit starts from a static camera.
    cell_errors = average_cell_squares(detail.warp_second(flow) - detail.first)
    terms, _ = estimator.estimate_terms(np.zeros(CAMERA_TERM_COUNT, np.float32), cell_errors)
    weight = np.interp(estimator.compute_evidence(terms), _BACKDROP_EVIDENCE_RANGE, (0, 1))
    terms *= UNIT_WIDTH / pair.first.width / PYRAMID_RATIO**level
    speed = np.linalg.norm(render_camera_flow(terms[None], aspect_ratio), axis=3).mean()
    return terms * float(weight * np.interp(speed, _BACKDROP_SPEED_RANGE, (0, 1)))


def _compute_confidence(
    detail: DetailPair,
    flow_warped: Float32Array,
    global_warped: Float32Array,
    low_noise: float,
    high_noise: float,
) -> Float32Array:
    """Return each pixel's weight, from 0 to 1, for its deviation from the global motion.

    `low_noise` and `high_noise` are the quartiles of the error that the flow leaves in the image.
    """
    flow_error = detail.compute_error(flow_warped, _WINDOW_SIZE)
    global_error = detail.compute_error(global_warped, _WINDOW_SIZE)
    confidence = np.empty_like(flow_error)
    _weigh_evidence(flow_error, global_error, low_noise, high_noise, confidence)
    interior = cv2.erode(cv2.dilate(confidence, _DILATION_KERNEL), _EROSION_KERNEL)
    result = np.asarray(interior, np.float32)
    _restore_edges(confidence, detail.first, result)
    return result


@jit_kernel
def _weigh_evidence(
    flow_error: Float32Array,
    global_error: Float32Array,
    low_noise: float,
    high_noise: float,
    confidence: Float32Array,
) -> None:
    """Fill `confidence` from the reduction of the error, relative to the noise."""
    low, high = float32(_EVIDENCE_RANGE[0]), float32(_EVIDENCE_RANGE[1])
    min_noise = float32(_NOISE_FLOOR + _BACKGROUND_NOISE_WEIGHT * low_noise)
    for y in range(confidence.shape[0]):
        for x in range(confidence.shape[1]):
            error = flow_error[y, x]
            # Grain varies with the brightness, so the local error measures it. An error above
            # `high_noise` is mostly the mismatch of a deforming figure, whose motion must remain.
            noise = min(error, float32(high_noise)) + float32(_MISMATCH_WEIGHT) * error + min_noise
            evidence = ((global_error[y, x] - error) / noise - low) / (high - low)
            confidence[y, x] = min(max(evidence, float32(0)), float32(1))


@jit_kernel
def _restore_edges(confidence: Float32Array, detail: Float32Array, eroded: Float32Array) -> None:
    """Raise `eroded` toward `confidence` where `detail` has the contrast of an edge."""
    for y in range(eroded.shape[0]):
        for x in range(eroded.shape[1]):
            edge_weight = min(abs(detail[y, x]) / float32(_EDGE_CONTRAST), float32(1))
            eroded[y, x] = max(eroded[y, x], confidence[y, x] * edge_weight)


def _is_alignment_failed(detail: DetailPair, flow_warped: Float32Array) -> bool:
    """Return whether most cells that have detail are uncorrelated after the alignment."""
    error = average_cell_squares(flow_warped - detail.first)
    energy = average_cell_squares(flow_warped) + average_cell_squares(detail.first)
    has_detail = energy > _MIN_DETAIL_ENERGY
    misaligned_count = np.count_nonzero(has_detail & (error > _MAX_ERROR_FRACTION * energy))
    return bool(misaligned_count > max(has_detail.sum() / 2, _MIN_MISALIGNED_CELL_COUNT))
