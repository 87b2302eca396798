"""Optical flow between frames, computed by the back end that the settings select."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from errant_gui.core.settings import FlowSettings
from errant_gui.core.types import Float32Array, ImageArray, Size
from errant_gui.motion.flow.backends import FLOW_BACKENDS
from errant_gui.motion.flow.flicker import estimate_flicker
from errant_gui.motion.flow.global_shift import estimate_global_shift
from errant_gui.motion.flow.pyramid import PYRAMID_RATIO, ImagePyramid, upsample_flow
from errant_gui.motion.flow.pyramid_pair import PyramidPair
from errant_gui.motion.flow.verification import verify_flow
from errant_gui.motion.flow_measurement import FlowDiagnostics, FlowMeasurement
from errant_gui.motion.grid import GRID_COLUMNS, GRID_ROWS, UNIT_WIDTH, pool_to_grid


def get_flow_input_size(aspect_ratio: float, settings: FlowSettings) -> Size:
    """Return the (width, height) at which to decode frames of `aspect_ratio` (width / height)."""
    return FLOW_BACKENDS[settings.method].get_input_size(aspect_ratio)


def flow_grids(frames: Iterable[ImageArray], settings: FlowSettings) -> Iterator[Float32Array]:
    """Yield the flow (18, 32, 2), in grid units, of each pair of consecutive grayscale frames.

    Each grid depends only on its own two frames, so a cut or a flash affects no other pair.
    """
    for first, second in pairwise(map(ImagePyramid, frames)):
        yield _measure_pair(first, second, settings).flow[0]


def measure_flow(frames: Iterable[ImageArray], settings: FlowSettings) -> FlowMeasurement:
    """Return the measurement of all pairs of two or more consecutive grayscale `frames`."""
    pairs = pairwise(map(ImagePyramid, frames))
    return FlowMeasurement.concatenate([_measure_pair(*pair, settings) for pair in pairs])


def compute_dense_flow(
    first: ImageArray, second: ImageArray, settings: FlowSettings
) -> Float32Array:
    """Return the flow (height, width, 2), in pixels, from grayscale `first` to `second`.

    `settings.robust` has no effect: the networks were trained on the solver's unmodified output.
    """
    pair = _create_pair(ImagePyramid(first), ImagePyramid(second), settings, None)
    if pair is None:
        return np.zeros((*first.shape, 2), np.float32)
    flow, level = FLOW_BACKENDS[settings.method].solve(pair)
    return np.stack(list(upsample_flow(flow, first.shape, level)), axis=-1)


def _create_pair(
    first: ImagePyramid,
    second: ImagePyramid,
    settings: FlowSettings,
    global_shift: tuple[float, float] | None,
) -> PyramidPair | None:
    """Return the solver's input, or None if `settings.match_gain` is set and a frame is blank."""
    flicker = estimate_flicker(first, second, global_shift) if settings.match_gain else None
    if settings.match_gain and flicker is None:
        return None
    return PyramidPair(first, second, flicker, global_shift)


def _measure_pair(
    first: ImagePyramid, second: ImagePyramid, settings: FlowSettings
) -> FlowMeasurement:
    global_shift = estimate_global_shift(first, second) if settings.robust else None
    pair = _create_pair(first, second, settings, global_shift)
    if pair is None:
        grid = np.zeros((1, GRID_ROWS, GRID_COLUMNS, 2), np.float32)
        if not settings.robust:
            return FlowMeasurement(grid)
        return FlowMeasurement(grid, FlowDiagnostics.create_blank(first.width / first.height))
    flow, level = FLOW_BACKENDS[settings.method].solve(pair)
    if settings.robust:
        return verify_flow(pair, flow, level)
    grid = pool_to_grid(flow) * (UNIT_WIDTH / first.width / PYRAMID_RATIO**level)
    return FlowMeasurement(grid[None])
