"""Pairs of numbers whose product explains residuals, although neither may have an effect alone."""

import numpy as np

from unbeknown.core.records import FloatArray
from unbeknown.runtime.threads import map_parallel, split_range
from unbeknown.trend.ridge import TINY

MAX_ROWS = 2_000  # reveal a product that explains 2% of the residual variance
MAX_OUTPUTS = 3  # each needs a matrix of all pairs
SIGNIFICANCE = 0.2  # bounds the chance of any false pair, loosely
BLOCK_COLUMNS = 256  # are paired with all later columns at once


def measure_products(x: FloatArray, residuals: FloatArray, n_jobs: int | None) -> FloatArray:
    """Return per centred column of `x` the variance of `residuals` that its products explain.

    Only products that are significant among all pairs count.
    """
    x = x[:MAX_ROWS]
    x, width = (x / (x.std(axis=0) + TINY)).astype(np.float32), x.shape[1]
    threshold, squared_x = 2 * np.log(width**2 / SIGNIFICANCE), x**2

    def measure_block(block: slice) -> FloatArray:
        explained, later = np.zeros(width), slice(block.start, None)
        for column in residuals[:MAX_ROWS, :MAX_OUTPUTS].T.astype(np.float32):
            weighted = x[:, block] * column[:, None]
            squares = (weighted.T @ x[:, later]) ** 2
            squares *= squares > threshold * ((weighted**2).T @ squared_x[:, later])
            explained[block] += squares.sum(axis=1)
            explained[block.stop :] += squares[:, len(squares) :].sum(axis=0)
        return explained

    parts = map_parallel(measure_block, split_range(width, BLOCK_COLUMNS), n_jobs)
    return np.sum([*parts], axis=0) / len(x) ** 2
