"""Streaklines: curves through the particles released from a seed point, in order of release.

Positions are in pixels of an image 960 pixels wide. A field holds the displacement from one frame
to the next, so a particle's step is exactly the field's value at its position.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter

import numpy as np

from errant_gui.core import simd
from errant_gui.core.simd import Vector
from errant_gui.core.types import Float32Array
from errant_gui.motion.grid import GRID_COLUMNS, GRID_ROWS, UNIT_WIDTH
from errant_gui.motion.jit import jit_inline, jit_kernel

FlowFieldProvider = Callable[[int, int], Float32Array]
"""Returns the fields of the steps `start` to `stop`, of shape (steps, 18, 32, 2)."""

MAX_PARTICLES_PER_LINE = 100
"""Longer trails release a particle every few steps, so a seek costs trail × 100 updates."""

_BLOCK_STEPS = 32
_MAX_CHECKPOINTS = 4
_MAX_COLUMN = GRID_COLUMNS - 1.00001
_MAX_ROW = GRID_ROWS - 1.00001
_ROW_STRIDE = 2 * GRID_COLUMNS
_MAX_CELL_INDEX = (GRID_ROWS - 1) * _ROW_STRIDE - 4

_repeat_x = simd.define_shuffle(0, 0, 2, 2, 4, 4, 6, 6)
_repeat_y = simd.define_shuffle(1, 1, 3, 3, 5, 5, 7, 7)
_get_left_samples = simd.define_shuffle(0, 1, 8, 9, 4, 5, 12, 13)
_get_right_samples = simd.define_shuffle(2, 3, 10, 11, 6, 7, 14, 15)


@jit_inline
def _interpolate_row(
    fields: Float32Array, step: int, offset: int, cells: tuple[int, ...], fractions_x: Vector
) -> Vector:
    """Return four vectors (dx, dy), each between a flowpoint of `cells` and the next one."""
    even_pairs = simd.gather(fields, step, offset, (cells[0], cells[2]))
    odd_pairs = simd.gather(fields, step, offset, (cells[1], cells[3]))
    left = _get_left_samples(even_pairs, odd_pairs)
    return left + fractions_x * (_get_right_samples(even_pairs, odd_pairs) - left)


@jit_kernel
def _advect_points(
    source: Float32Array,
    seeds: Float32Array,
    seed_row_count: int,
    fields: Float32Array,
    step: int,
    height: float,
    step_fraction: float,
    output: Float32Array,
) -> None:
    """Fill `output` with rows of `seeds`, then with the moved rows of `source` after its first.

    Both have the layout of `_TracerState.points`. Points move by `step_fraction` of the flattened
    `fields[step]`, which is interpolated bilinearly and clamped at the border.
    """
    row_size = seeds.size
    for row in range(seed_row_count):
        for index in range(row_size):
            output[0, row * row_size + index] = seeds[index]
    scale = simd.pack((GRID_COLUMNS / UNIT_WIDTH, GRID_ROWS / height))
    max_position = simd.pack((_MAX_COLUMN, _MAX_ROW))
    stop = output.size - simd.LANE_COUNT
    for index in range(seed_row_count * row_size, stop, simd.LANE_COUNT):
        points = simd.load(source, 0, index - (seed_row_count - 1) * row_size)
        positions = simd.minimum(simd.maximum(points * scale - 0.5, 0), max_position)
        corners = simd.floor(positions)
        fractions = positions - corners
        indices = corners * 2 + _repeat_y(corners, corners) * _ROW_STRIDE
        cells = (
            simd.get_index(indices, 0, _MAX_CELL_INDEX),
            simd.get_index(indices, 2, _MAX_CELL_INDEX),
            simd.get_index(indices, 4, _MAX_CELL_INDEX),
            simd.get_index(indices, 6, _MAX_CELL_INDEX),
        )
        fractions_x = _repeat_x(fractions, fractions)
        top = _interpolate_row(fields, step, 0, cells, fractions_x)
        bottom = _interpolate_row(fields, step, _ROW_STRIDE, cells, fractions_x)
        displacements = top + _repeat_y(fractions, fractions) * (bottom - top)
        simd.store(output, 0, index, points + step_fraction * displacements)
    simd.store(output, 0, stop, 0)


@lru_cache(maxsize=4)  # All the tiles of a scene share the result.
def _compute_ages(newest_age: float, interval: int, particle_count: int) -> Float32Array:
    """Return the particles' ages, after a 0 for the seed unless the newest is still there."""
    ages = newest_age + interval * np.arange(-1 if newest_age else 0, particle_count)
    return np.asarray(ages.clip(min=0), np.float32)


@dataclass(slots=True, eq=False)
class _TracerState:
    """The particles at one step. It is never modified, so a checkpoint needs no copy."""

    step: int
    row_count: int
    points: Float32Array
    """Shape (1, n): rows of seeds and of particles from the newest, then a vector of padding."""


class Tracer:
    """Traces the streaklines of one unsteady field.

    Every particle takes the same steps in sequential playback and after a seek, so the results
    are bit-identical.

    Parameters
    ----------
    fields : Returns the flow fields (stop - start, 18, 32, 2), given `start` and `stop`.
    steps : Total number of fields.
    seeds : Seed positions, of shape (lines, 2).
    height : Image height, in pixels of an image 960 pixels wide.
    trail : Length of the streaklines, in steps.
    """

    def __init__(
        self, fields: FlowFieldProvider, steps: int, seeds: Float32Array, height: float, trail: int
    ) -> None:
        self._get_fields = fields
        self._step_count = steps
        self._seeds = np.array(seeds, np.float32).ravel()
        self._height = float(height)
        self._release_interval = math.ceil(trail / MAX_PARTICLES_PER_LINE)
        self._max_particle_count = math.ceil(trail / self._release_interval) + 1
        self._state = self._create_state(0)
        self._checkpoints: deque[_TracerState] = deque(maxlen=_MAX_CHECKPOINTS)
        self._cached_block: tuple[int, Float32Array] | None = None

    def _create_state(self, step: int) -> _TracerState:
        """Return the state whose only particles are those released at `step`."""
        padding = np.zeros(simd.LANE_COUNT, np.float32)
        return _TracerState(step, 2, np.concatenate([self._seeds, self._seeds, padding])[None])

    def _get_block(self, step: int) -> Float32Array:
        """Return the flattened fields of the block that contains `step`."""
        start = step - step % _BLOCK_STEPS
        if self._cached_block is None or self._cached_block[0] != start:
            fields = self._get_fields(start, min(start + _BLOCK_STEPS, self._step_count))
            block = np.require(fields, np.float32, ["C", "W"])
            self._cached_block = start, block.reshape(len(block), GRID_ROWS * _ROW_STRIDE)
        return self._cached_block[1]

    def _advect(self, state: _TracerState, step_fraction: float, is_release: bool) -> _TracerState:
        row_count = min(state.row_count + is_release, self._max_particle_count + 1)
        points = np.empty((1, row_count * len(self._seeds) + simd.LANE_COUNT), np.float32)
        _advect_points(
            state.points,
            self._seeds,
            1 + is_release,
            self._get_block(state.step),
            state.step % _BLOCK_STEPS,
            self._height,
            step_fraction,
            points,
        )
        return _TracerState(state.step + 1, row_count, points)

    def _find_start_state(self, target_step: int) -> _TracerState:
        """Return the latest state up to `target_step` that holds its oldest particle."""
        interval = self._release_interval
        oldest_release = max(target_step // interval - self._max_particle_count + 1, 0)
        usable_states = [
            state
            for state in (self._state, *self._checkpoints)
            if state.step // interval - state.row_count + 2 <= oldest_release
            and oldest_release * interval <= state.step <= target_step
        ]
        if not usable_states:
            return self._create_state(oldest_release * interval)
        return max(usable_states, key=attrgetter("step"))

    def _seek(self, target_step: int) -> _TracerState:
        state = self._state
        if not 0 <= target_step - state.step <= 1:
            state = self._find_start_state(target_step)
        while state.step < target_step:
            state = self._advect(state, 1.0, (state.step + 1) % self._release_interval == 0)
            if state.step % _BLOCK_STEPS == 0:  # Checkpoints make backward seeks cheap.
                self._checkpoints.append(state)
        self._state = state
        return state

    def trace_to(self, time: float) -> tuple[Float32Array, Float32Array]:
        """Like `at`, but the arrays are not copied, so the caller must not modify them."""
        time = float(min(max(time, 0), self._step_count))
        state = self._seek(int(time))
        if time > state.step:
            state = self._advect(state, time - state.step, is_release=False)
        newest_age = time % self._release_interval
        ages = _compute_ages(newest_age, self._release_interval, state.row_count - 1)
        row_size = len(self._seeds)
        points = state.points[0, (state.row_count - len(ages)) * row_size : -simd.LANE_COUNT]
        return points.reshape(len(ages), row_size // 2, 2), ages

    def at(self, time: float) -> tuple[Float32Array, Float32Array]:
        """Return the streaklines at `time`, in steps, which may be fractional.

        The result is the points (particles, lines, 2) and the particles' ages in steps, ordered
        from the seed to the oldest particle, whose age may slightly exceed `trail`.
        """
        points, ages = self.trace_to(time)
        return points.copy(), ages.copy()
