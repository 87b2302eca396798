"""Loading of one particle of eight lines into SIMD vectors.

Kernels take particles as an array (particles, 2 × lines), whose rows hold (x, y) pairs. They are
cached with these functions inlined, so the note on numba's cache in `core/simd.py` applies.
"""

from typing import Any

from errant_gui.core import simd
from errant_gui.core.simd import Vector
from errant_gui.core.types import Float32Array
from errant_gui.motion.jit import jit_inline

_get_x_lanes = simd.define_shuffle(0, 2, 8, 10, 4, 6, 12, 14)
_get_y_lanes = simd.define_shuffle(1, 3, 9, 11, 5, 7, 13, 15)


@jit_inline
def get_line_columns(points: Float32Array, first_line: int, line_step: int) -> Any:
    """Return the columns of eight lines, `line_step` apart. The last line fills unused lanes."""
    first = 2 * first_line
    step = 2 * line_step
    last = points.shape[1] - 2
    # In this order, `load_particles` moves no value between the 128-bit halves of a register.
    return (
        (
            min(first, last),
            min(first + step, last),
            min(first + 4 * step, last),
            min(first + 5 * step, last),
        ),
        (
            min(first + 2 * step, last),
            min(first + 3 * step, last),
            min(first + 6 * step, last),
            min(first + 7 * step, last),
        ),
    )


@jit_inline
def load_particles(points: Float32Array, particle: int, columns: Any) -> tuple[Vector, Vector]:
    """Return x and y of `particle` in the lines at `columns`, from `get_line_columns`."""
    first = simd.gather(points, particle, 0, columns[0])
    second = simd.gather(points, particle, 0, columns[1])
    return _get_x_lanes(first, second), _get_y_lanes(first, second)
