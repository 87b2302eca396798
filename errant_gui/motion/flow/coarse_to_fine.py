"""Errant's flow back end: coarse-to-fine refinement, with three iteration schedules."""

from collections.abc import Mapping

import numpy as np

from errant_gui.core.types import Float32Array
from errant_gui.motion.flow.pyramid import PYRAMID_RATIO, upsample_flow
from errant_gui.motion.flow.pyramid_pair import PyramidPair
from errant_gui.motion.flow.solver import LevelIterations, refine_flow

type IterationSchedule = Mapping[int, LevelIterations]
"""Pyramid levels at which the solver iterates less than published. It stops at the finest listed.

A larger ω propagates smooth changes further per sweep, which compensates for fewer sweeps.
"""

FAITHFUL_SCHEDULE: IterationSchedule = {}
STANDARD_SCHEDULE: IterationSchedule = {
    2: LevelIterations(2, 16, 1.85),
    3: LevelIterations(3, 20, 1.93),
    4: LevelIterations(5, 24, 1.95),
    5: LevelIterations(7, 28, 1.95),
    6: LevelIterations(10, 28, 1.92),
    7: LevelIterations(12, 28, 1.9),
}
ROBUST_SCHEDULE: IterationSchedule = {
    2: LevelIterations(1, 12, 1.8),
    3: LevelIterations(2, 12, 1.85),
    4: LevelIterations(3, 12, 1.85),
    5: LevelIterations(3, 14, 1.85),
    6: LevelIterations(4, 14, 1.85),
    **dict.fromkeys(range(7, 16), LevelIterations(5, 16, 1.85)),
}
"""Replaces `STANDARD_SCHEDULE` under `FlowSettings.robust`.

Most iterations of that schedule propagate flow into flat regions, where its confidence is zero.
"""
PREVIEW_SCHEDULE: IterationSchedule = {
    4: LevelIterations(3, 16, 1.9),
    5: LevelIterations(4, 20, 1.93),
    6: LevelIterations(6, 24, 1.93),
    7: LevelIterations(9, 24, 1.92),
    8: LevelIterations(12, 28, 1.9),
}


def solve_coarse_to_fine(
    pair: PyramidPair, schedule: IterationSchedule
) -> tuple[Float32Array, int]:
    """Return the flow (2, height, width) in pixels of the finest solved level, and that level."""
    coarsest_level = pair.first.level_count - 1
    finest_level = min(min(schedule, default=0), coarsest_level)
    flow = np.zeros((2, *pair.first[coarsest_level].shape), np.float32)
    if pair.global_shift:
        flow.T[:] = np.multiply(pair.global_shift, PYRAMID_RATIO**coarsest_level)
    for level in range(coarsest_level, finest_level - 1, -1):
        if level < coarsest_level:
            flow = upsample_flow(flow, pair.first[level].shape, 1)
        published = LevelIterations(warps=7 + level, sweeps=30 + 3 * level, omega=1.8)
        refine_flow(*pair.get_images(level), flow, schedule.get(level, published))
    return flow, finest_level
