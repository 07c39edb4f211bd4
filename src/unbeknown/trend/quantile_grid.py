"""Distributions as their mean values in fixed cells of probability, which narrow in the tails."""

import numpy as np

from unbeknown.core.records import FloatArray

TAIL_SHARE = 0.03  # of the probability at each end lies in geometrically narrowing cells
SMALLEST_CELL = 1e-6  # beyond any level that a sample can support
TAIL_CELL_COUNT = 36  # each is 0.75 times the last
CENTRAL_CELL_COUNT = 112  # each is under 1%, and so finer than a member's mass
TAIL_VALUE_COUNT = 4  # more would smear a rare second mode over the gap before it
MIN_ROWS_PER_TAIL_VALUE = 8

_TAIL_EDGES = np.append(0, np.geomspace(SMALLEST_CELL, TAIL_SHARE, TAIL_CELL_COUNT)[:-1])
_CENTRAL_EDGES = np.linspace(TAIL_SHARE, 1 - TAIL_SHARE, CENTRAL_CELL_COUNT + 1)
EDGES = np.concatenate([_TAIL_EDGES, _CENTRAL_EDGES, 1 - _TAIL_EDGES[::-1]])
WIDTHS = np.diff(EDGES)
LEVELS = EDGES[:-1] + WIDTHS / 2


def find_cells(levels: FloatArray) -> np.ndarray:
    """Return the cell that holds each probability level."""
    return np.searchsorted(EDGES, levels) - 1


def tabulate_sample(
    values: FloatArray, weights: FloatArray, is_predictive: bool = False
) -> FloatArray:
    """Return each cell's mean value under the distribution of a weighted sample.

    The few outermost values at each end become an exponential tail with the same mean, so that the
    distribution continues past the extremes. A new value has n + 1 possible ranks among n, so a
    distribution that `is_predictive` of one gets half a row more in each tail.
    """
    order = np.argsort(values)
    values, weights = values[order], weights[order]
    if is_predictive:
        outer = int(TAIL_SHARE * len(order))
        weights[[outer, -1 - outer]] += weights.mean() / 2
    shares = weights / weights.sum()
    edges = np.append(0, np.cumsum(shares))
    integral = np.interp(EDGES, edges, np.append(0, np.cumsum((values - values[0]) * shares)))
    cells = values[0] + np.diff(integral) / WIDTHS
    if count := min(TAIL_VALUE_COUNT, len(values) // MIN_ROWS_PER_TAIL_VALUE):
        for end, levels in (slice(None), LEVELS), (slice(None, None, -1), 1 - LEVELS):
            threshold, tail_shares = values[end][count], shares[end][:count]
            tail_share = tail_shares.sum()
            mean_excess = (values[end][:count] - threshold) @ tail_shares / tail_share
            is_tail = levels < tail_share
            cells[is_tail] = threshold + mean_excess * np.log(tail_share / levels[is_tail])
    return np.maximum.accumulate(cells)
