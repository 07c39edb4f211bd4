"""The observed y, unmoved, of the rows whose left-out trend is nearest a query's."""

from typing import NamedTuple

import numpy as np

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.trend.quantile_grid import tabulate_sample
from unbeknown.trend.support import Support

MIN_WINDOW_SHARE = 0.25  # of its size remains where a window narrows at an end of the trend
MIN_WINDOW_ROWS = 20  # the extremes of fewer rows span under 90% of their distribution
MAX_SQUARED_OFFSET = 1e20  # in variances: no window applies there, and its square is finite
WINDOW_OVERLAP = 6  # windows per row: a step between two is then a fraction of their own error
MAX_WINDOW_COUNT = 64


class ObservedWindows(NamedTuple):
    """The observed y in overlapping windows along the left-out trend."""

    centers: FloatArray  # per window, rising: the mean trend of its rows
    cells: FloatArray  # (window, cell)
    sizes: FloatArray  # per window: its rows
    variances: FloatArray  # per window: the mean of its rows', which a query's doubt cannot raise

    def find_nearest(self, center: FloatArray) -> tuple[IntArray, FloatArray]:
        """Return each query's window, and how far it applies: less as it is further off."""
        nearest = np.searchsorted((self.centers[1:] + self.centers[:-1]) / 2, center)
        squares = (center - self.centers[nearest]) ** 2 / self.variances[nearest]
        squares = np.minimum(squares, MAX_SQUARED_OFFSET)
        return nearest, 1 / (1 + squares**2)


def tabulate_windows(
    center: FloatArray,
    variance: FloatArray,
    y: FloatArray,
    weights: FloatArray,
    size: float,
    support: Support,
) -> ObservedWindows:
    """Return windows of about `size` rows. They narrow at the ends so as to stay centred."""
    order, count = np.argsort(center, kind="stable"), len(y)
    center, variance, y, weights = center[order], variance[order], y[order], weights[order]
    least = max(MIN_WINDOW_SHARE * size, MIN_WINDOW_ROWS) / 2
    phases = np.linspace(0, np.pi, min(MAX_WINDOW_COUNT, round(WINDOW_OVERLAP * count / size)))
    middles = least + (count - 2 * least) * (1 - np.cos(phases)) / 2  # denser at the ends
    radii = np.minimum(size / 2, np.minimum(middles, count - middles))
    starts = np.searchsorted(center, center[np.rint(middles - radii).astype(np.int64)])
    stops = np.searchsorted(center, center[np.rint(middles + radii).astype(np.int64) - 1], "right")
    windows = [*map(slice, starts, stops, strict=True)]  # with all rows that tie with an end
    cells = np.array(
        [tabulate_sample(y[window], weights[window], is_predictive=True) for window in windows]
    )
    return ObservedWindows(
        np.maximum.accumulate([center[window].mean() for window in windows]),
        cells.clip(support.lower, support.upper),
        1.0 * (stops - starts),
        np.array([variance[window].mean() for window in windows]),
    )
