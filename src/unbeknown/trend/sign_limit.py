"""Zero as the limit of a target that keeps one sign, unless the trend itself heads past it.

Prices and weights are never negative, but a line that falls towards zero may well cross it. So
the forecast's uncertainty alone never carries it across zero, and the trend can.
"""

from typing import NamedTuple

import numpy as np

from unbeknown.core.records import FloatArray
from unbeknown.settings import Bounds

MIN_RANGE_RATIO = 1.5  # largest over smallest magnitude: a narrower target may have any origin
MARGIN_SHARE = 0.25  # of the smallest magnitude: tails are unchanged well beyond the data
RELEASE_RATE = 4.0  # of the limit, per unit of the trend: it soon lies beyond the forecast's tail


class SignLimit(NamedTuple):
    sign: float  # of y
    least_trend: float  # the smallest left-out trend times `sign`, in y's units
    margin: float  # from the limit, within which values are compressed so that none reaches it

    def apply(self, values: FloatArray, trend: FloatArray) -> FloatArray:
        """Move rising `values` (query, cell) within the limit. `trend` is in y's units."""
        shortfall = self.least_trend - self.sign * trend
        limit = -RELEASE_RATE * np.maximum(shortfall, 0)
        outermost = values[:, 0 if self.sign > 0 else -1]
        rows = np.flatnonzero(self.sign * outermost < limit + self.margin)
        limit = limit[rows, None]
        depth = np.maximum(limit + self.margin - self.sign * values[rows], 0)
        distance = self.margin / (1 + depth / self.margin) if self.margin else 0.0
        values[rows] = np.where(depth > 0, self.sign * (limit + distance), values[rows])
        return values


def fit_sign_limit(y: FloatArray, trend: FloatArray, stated: Bounds | None) -> SignLimit | None:
    """Return the limit, if y has one sign and the user `stated` no bound on the side of zero."""
    sign = -1.0 if y.min() < 0 else 1.0
    magnitudes, is_stated = sign * y, stated is not None and stated[sign < 0] is not None
    if is_stated or not 0 <= magnitudes.min() < magnitudes.max() / MIN_RANGE_RATIO:
        return None
    return SignLimit(sign, float(np.min(sign * trend)), MARGIN_SHARE * float(magnitudes.min()))
