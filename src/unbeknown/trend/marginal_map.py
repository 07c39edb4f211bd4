"""A rising map of y that gives the pooled left-out forecasts the distribution of the observed y.

Few rows cannot show how a forecast's shape changes along the trend, but they do show y's own
shape: separate modes, or a bound that several rows share.
"""

from typing import NamedTuple

import numpy as np

from unbeknown.core.records import FloatArray
from unbeknown.trend.support import Support

# With fewer, a window of rows is too coarse a distribution, and a pile of rows is too small to
# be read as censored or skewed. The map then stands in for all three.
MIN_OBSERVED_ROWS = 40
MIN_TAIL_SPACINGS = 3  # set the slope of a tail; with more rows, the root of their number do
TAIL_WIDENING = 2.5  # so few spacings may understate a slope several times
MAX_TAIL_SLOPE = 2.0  # a pile of rows hides about half of the spread of the others
MAX_DISTINCT_SHARE = 0.65  # of the rows: with fewer distinct values, y is on a few levels
MIN_COVERED_ROWS = 0.5  # within a forecast's quartiles: a narrower one is finer than the map


class MarginalMap(NamedTuple):
    source: FloatArray  # rising: the pooled forecasts' quantile at each row's rank
    target: FloatArray  # the sorted y
    tail_slopes: FloatArray  # below and above those

    def apply(self, values: FloatArray, quartiles: FloatArray, relevance: FloatArray) -> FloatArray:
        """Return rising `values` (query, cell), each query's mapped as far as its `relevance`."""
        covered = np.diff(np.interp(quartiles, self.source, np.arange(len(self.source))))
        share = relevance[:, None] * (covered / MIN_COVERED_ROWS - 1).clip(0, 1)
        mapped = np.interp(values, self.source, self.target)
        mapped += self.tail_slopes[0] * np.minimum(values - self.source[0], 0)
        mapped += self.tail_slopes[1] * np.maximum(values - self.source[-1], 0)
        return mapped + (1 - share) * (values - mapped)


def needs_marginal_map(y: FloatArray, support: Support) -> bool:
    """Return whether y is a small sample with separate modes, a shared bound or a few levels."""
    is_piled = np.isin(y, [support.lower, support.upper]).sum() > 1
    has_levels = len(np.unique(y)) <= MAX_DISTINCT_SHARE * len(y)
    return len(y) < MIN_OBSERVED_ROWS and bool(len(support.gaps) or is_piled or has_levels)


def fit_marginal_map(y: FloatArray, forecasts: FloatArray, support: Support) -> MarginalMap:
    """`forecasts` (row, point) are equally likely values under each row's left-out forecast."""
    count, pooled, target = len(y), np.sort(forecasts, axis=None), np.sort(y)
    # A value that rows share also takes half of the rank between it and each neighbouring value.
    # A bound takes the whole of it, as by Laplace's rule of succession.
    is_tie = np.diff(target, prepend=np.nan, append=np.nan) == 0
    reach = np.where(np.isin(target, [support.lower, support.upper]), 1, 0.5)
    ranks = np.arange(1, count + 1) + (1.0 * is_tie[:-1] - is_tie[1:]) * reach
    ranks = np.sort(ranks.clip(0.5, count + 0.5))
    source = pooled[(ranks * len(pooled) / (count + 1)).astype(np.int64)]
    rises, runs = np.diff(target), np.diff(source)
    is_used = ~np.isin(target[:-1], support.gaps[:, 0]) | (rises == 0)
    size = max(MIN_TAIL_SPACINGS, round(count**0.5))
    slopes = [
        rises[is_used][end].sum() / (runs[is_used][end].sum() or np.inf)
        for end in (slice(size), slice(-size, None))
    ]
    return MarginalMap(source, target, np.minimum(TAIL_WIDENING * np.array(slopes), MAX_TAIL_SLOPE))
