"""A numeric forecast: a mixture of the weighted members and two distributions for the unknown."""

from typing import NamedTuple

import numpy as np

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.runtime.jit import jit_kernel

CDF_TOLERANCE = 1e-12  # rounding in a cumulative sum must not skip the point that reaches a level


class MixtureComponent(NamedTuple):
    """A distribution that receives a share of each query's unknown."""

    share: FloatArray  # per query
    value: FloatArray  # (query, point), ascending; no points where no query gives it a share
    weight: FloatArray  # per point, summing to 1


class Mixture(NamedTuple):
    """The forecasts of several queries. A query's shares sum to 1."""

    start: IntArray
    value: FloatArray  # per member
    order: IntArray  # sorts each query's members by `value`
    share: FloatArray  # per member
    pooled: MixtureComponent
    fallback: MixtureComponent

    def mean(self) -> FloatArray:
        members = np.add.reduceat(self.share * self.value, self.start[:-1])
        components = (self.pooled, self.fallback)
        return members + sum(c.share * (c.value * c.weight).sum(axis=1) for c in components)

    def at_most(self, threshold: float) -> FloatArray:
        members = np.add.reduceat(self.share * (self.value <= threshold), self.start[:-1])
        components = (self.pooled, self.fallback)
        return members + sum(c.share * ((c.value <= threshold) @ c.weight) for c in components)

    def quantiles(self, levels: FloatArray) -> FloatArray:
        """Return, for each of `levels`, the smallest value whose CDF is at least that level."""
        order, result = np.argsort(levels), np.empty((len(self.start) - 1, len(levels)))
        _compute_quantiles(self, levels[order], result)
        return result[:, np.argsort(order)]


@jit_kernel
def _compute_quantiles(mixture: Mixture, levels: FloatArray, out: FloatArray) -> None:
    """Merge each query's three sorted lists of points, whose cursors are i, j and k.

    `cdf` accumulates the probability of the merged points. `filled` counts the ascending `levels`
    that it has reached, and any that remain get `maximum`, the last point with a probability.
    """
    pooled, fallback, value, share = mixture.pooled, mixture.fallback, mixture.value, mixture.share
    for q in range(len(out) if len(levels) else 0):
        order = mixture.order[mixture.start[q] : mixture.start[q + 1]]
        n_pooled = len(pooled.weight) if pooled.share[q] > 0 else 0
        n_fallback = len(fallback.weight) if fallback.share[q] > 0 else 0
        i = j = k = filled = 0
        cdf, maximum = 0.0, -np.inf
        for _ in range(len(order) + n_pooled + n_fallback):
            a = value[order[i]] if i < len(order) else np.inf
            b = pooled.value[q, j] if j < n_pooled else np.inf
            c = fallback.value[q, k] if k < n_fallback else np.inf
            if a <= b and a <= c:
                point, probability, i = a, share[order[i]], i + 1
            elif b <= c:
                point, probability, j = b, pooled.share[q] * pooled.weight[j], j + 1
            else:
                point, probability, k = c, fallback.share[q] * fallback.weight[k], k + 1
            if probability > 0:
                cdf, maximum = cdf + probability, max(point, maximum)
                while (
                    filled < len(levels)
                    and levels[filled] < 1
                    and cdf >= levels[filled] - CDF_TOLERANCE
                ):
                    out[q, filled] = maximum
                    filled += 1
        for level in range(filled, len(levels)):
            out[q, level] = maximum


@jit_kernel
def _fill_mixed_cells(
    first: FloatArray, second: FloatArray, share: FloatArray, widths: FloatArray, out: FloatArray
) -> None:
    """Merge the two rising lists, whose cursors are i and j, into the cells of `out`.

    `left_i` and `left_j` are the probability that remains in the cursors' cells, and `room` that in
    the output's. `excess` accumulates the area above `base`, so that a flat stretch is exact.
    """
    last = len(widths) - 1
    for q in range(len(out)):
        i = j = 0
        left_i, left_j = (1 - share[q]) * widths[0], share[q] * widths[0]
        for cell in range(len(widths)):
            room, base, excess = widths[cell], np.nan, 0.0
            while room > CDF_TOLERANCE * widths[cell] and (i <= last or j <= last):
                is_first = j > last or (i <= last and first[q, i] <= second[q, j])
                value = first[q, i] if is_first else second[q, j]
                taken = min(room, left_i if is_first else left_j)
                if taken > 0:
                    base = value if np.isnan(base) else base
                    room, excess = room - taken, excess + (value - base) * taken
                if is_first:
                    left_i -= taken
                    if left_i <= 0:
                        i += 1
                        left_i = (1 - share[q]) * widths[min(i, last)]
                else:
                    left_j -= taken
                    if left_j <= 0:
                        j += 1
                        left_j = share[q] * widths[min(j, last)]
            out[q, cell] = base + excess / widths[cell]


def mix_cells(
    first: FloatArray, second: FloatArray, share: FloatArray, widths: FloatArray
) -> FloatArray:
    """Return the mixtures in which `second` has `share`. All are (query, cell) of `widths`.

    A cell holds a distribution's mean value over a stretch of probability, and cells rise.
    """
    out = np.empty_like(first)
    _fill_mixed_cells(first, second, share, widths, out)
    return out
