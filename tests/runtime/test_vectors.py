import numba
import numpy as np
import pytest

from unbeknown.runtime.vectors import (
    CACHE_LINE_BYTES,
    LANE_COUNT,
    broadcast,
    copy_aligned,
    load_vector,
    select_above,
    store_vector,
)


@numba.njit
def combine_vectors(values, factor, out):
    first, second = load_vector(values, 1), load_vector(values, LANE_COUNT + 1)
    total = first * broadcast(factor)
    total += select_above(first, second, first - second, first / second)
    store_vector(out, 1, total + second)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vector_arithmetic_equals_that_of_numpy(dtype):
    values = np.random.default_rng(0).uniform(1, 2, (3, LANE_COUNT)).astype(dtype)
    out = np.zeros(LANE_COUNT + 2, dtype)
    combine_vectors(values, dtype(3), out)
    first, second = values.ravel()[1 : 2 * LANE_COUNT + 1].reshape(2, -1)
    expected = 3 * first + np.where(first > second, first - second, first / second) + second
    np.testing.assert_allclose(out, [0, *expected, 0], rtol=1e-6)


def test_an_array_that_is_not_contiguous_is_refused():
    with pytest.raises(numba.TypingError):
        combine_vectors(np.ones((LANE_COUNT, 6))[:, ::2], 3.0, np.zeros(LANE_COUNT + 2))


def test_an_aligned_copy_has_the_same_values():
    array = np.arange(60, dtype=np.float32).reshape(3, 4, 5).mT
    copy = copy_aligned(array)
    assert copy.flags.c_contiguous and copy.ctypes.data % CACHE_LINE_BYTES == 0
    np.testing.assert_array_equal(copy, array)
