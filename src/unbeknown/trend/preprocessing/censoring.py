"""A target that piles up at a bound, read as one that would have passed it (Tobit's model)."""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from unbeknown.core.records import FloatArray
from unbeknown.trend.marginal_map import MIN_OBSERVED_ROWS
from unbeknown.trend.preprocessing.basis import Basis
from unbeknown.trend.ridge import Ridge

MIN_CENSORED_SHARE = 0.05  # a smaller pile bends the trend too little to matter
MIN_CENSORED_ROWS = 5
MIN_DISTINCT_VALUES = 8  # with fewer, every value is a pile and none marks a bound
MIN_PILE_RATIO = 1.5  # rows at the bound, over those at the next value
ITERATIONS = 16  # of drawing the censored values and fitting again
TUNING_INTERVAL = 8  # iterations between two updates of the penalties
TUNING_ROUNDS = 2
MIN_NOISE = 1e-9


def find_censored_rows(y: FloatArray) -> FloatArray:
    """Return per row −1 if y is censored from below, 1 if from above, and otherwise 0."""
    distinct, counts = np.unique(y, return_counts=True)
    direction = np.zeros(len(y))
    if len(distinct) >= MIN_DISTINCT_VALUES and len(y) >= MIN_OBSERVED_ROWS:
        for sign, end, neighbor in ((-1, 0, 1), (1, -1, -2)):
            least = max(MIN_CENSORED_SHARE * len(y), MIN_CENSORED_ROWS)
            if counts[end] >= max(least, MIN_PILE_RATIO * counts[neighbor]):
                direction[y == distinct[end]] = sign
    return direction


def draw_censored(
    center: FloatArray, noise: float, bound: FloatArray, sign: FloatArray, log_level: FloatArray
) -> FloatArray:
    """Return the quantiles at exp(`log_level`) of normal distributions cut off at `bound`."""
    log_share_beyond = log_ndtr(sign * (center - bound) / noise)
    return center - sign * noise * ndtri_exp(log_level + log_share_beyond)


def impute_censored(
    basis: Basis, additive: Ridge, y: FloatArray, direction: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Return y (row, 1) with each censored value drawn from the additive fit beyond its bound.

    Each is drawn from the fit to the other rows, or it would confirm its own earlier draw.
    """
    rows = np.flatnonzero(direction)
    if not len(rows):
        return y
    y, sign, bound = y.copy(), direction[rows, None], y[rows]
    log_level = np.log((rng.permutation(len(rows))[:, None] + 0.5) / len(rows))
    for iteration in range(1, ITERATIONS + 1):
        errors = additive.compute_left_out_errors(y)
        noise = np.sqrt(np.sum(additive.weights @ errors**2) / len(y)) + MIN_NOISE
        y[rows] = draw_censored(y[rows] - errors[rows], noise, bound, sign, log_level)
        if iteration % TUNING_INTERVAL == 0:
            additive.tune(y, basis.column_blocks, basis.column_families, TUNING_ROUNDS)
    return y
