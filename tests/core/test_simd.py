"""Compare the vector operations with NumPy."""

import numpy as np
from numba import njit

from errant_gui.core import simd


@njit
def apply_operations(table, inputs, result):
    rows, columns, values = (
        simd.load(inputs, 0, 0),
        simd.load(inputs, 1, 0),
        simd.load(inputs, 2, 0),
    )
    a, b, c, d = simd.gather_windows(table, 1, 2, rows, columns)
    simd.store_interleaved(result, 0, 0, a, b, c)
    simd.store(result, 1, 1, d)
    clamped = simd.minimum(simd.maximum(values, 0), 2.5)
    simd.store(result, 2, 0, (1 + simd.truncate(clamped)) / simd.sqrt(2 * clamped + 1))
    simd.store(result, 3, 0, simd.compare_equal(values, clamped) - simd.broadcast(3))
    simd.store_alternate(result, 4, 0, values, 1)
    simd.store_alternate(result, 4, 4, values, 0)


def test_vector_operations_match_numpy():
    generator = np.random.default_rng(0)
    table = generator.random((9, 15), np.float32)
    for _ in range(20):
        rows, columns = generator.integers(0, 8, (2, 8))
        values = generator.uniform(-2, 5, 8).astype(np.float32)
        result = np.zeros((5, 24), np.float32)
        apply_operations(table, np.array([rows, columns, values], np.float32), result)

        windows = table[rows[:, None] + 1, columns[:, None] + 2 + np.arange(4)]
        clamped = values.clip(0, 2.5)
        expected = np.zeros_like(result)
        expected[0] = windows[:, :3].ravel()
        expected[1, 1:9] = windows[:, 3]
        expected[2, :8] = (1 + np.trunc(clamped)) / np.sqrt(2 * clamped + 1)
        expected[3, :8] = (values == clamped) - 3
        expected[4, :8] = [*values[1::2], *values[::2]]
        np.testing.assert_allclose(result, expected, rtol=1e-5)


def test_aligned_array_starts_on_a_cache_line():
    for column_count in range(1, 20):
        array = simd.allocate_aligned(3, column_count)
        assert (array.shape, array.ctypes.data % 64) == ((3, column_count), 0)
