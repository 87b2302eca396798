"""Selection of the passage of a long take that the programme plays by default."""

import numpy as np

from errant_gui.core.types import Float32Array


def find_most_active_passage(flow_norms: Float32Array, pair_count: int) -> int:
    """Return the start index of the `pair_count` consecutive frame pairs with the most motion.

    It sums square roots, so that sustained motion outweighs one jolt of the camera.
    """
    totals = np.cumulative_sum(np.sqrt(flow_norms, dtype=np.float64), include_initial=True)
    return int((totals[pair_count:] - totals[:-pair_count]).argmax())
