"""How far a query's noise follows the size of its members' errors.

The noise model is additive in the variables, so it misses noise that a combination of them sets.
"""

from typing import NamedTuple, Self

import numpy as np

from unbeknown.core.records import FloatArray, Neighborhoods
from unbeknown.trend.ridge import TINY

MAX_SIZE = 3.0  # error scales: a larger error counts as this, for robustness
PRIOR_ROWS = 5.0  # of the usual size join each set, whose own mean rests on few rows
EXPONENT_PRIOR = 2.0  # the variance of a size, over that of the exponent among tables
EXPONENT_BOUNDS = (0.25, 1.5)  # a smaller one is chance, and a larger one would amplify it


class LocalNoise(NamedTuple):
    sizes: FloatArray  # per unique row: its absolute error in error scales, over their mean
    exponent: float = 0.0  # of the members' mean size, in the factor on a query's error scale

    @classmethod
    def from_errors(cls, errors: FloatArray) -> Self:
        return cls(_measure_sizes(errors))

    def compute_log_sizes(self, neighborhoods: Neighborhoods) -> FloatArray:
        """Return the logarithm of each set's mean size, in which the heaviest members lead."""
        weight = neighborhoods.weight * neighborhoods.weight
        weight *= weight * neighborhoods.row_count
        total = neighborhoods.sum_members(weight * self.sizes[neighborhoods.row_index])
        return np.log((total + PRIOR_ROWS) / (neighborhoods.sum_members(weight) + PRIOR_ROWS))

    def calibrate(self, log_sizes: FloatArray, errors: FloatArray, weights: FloatArray) -> Self:
        """Return the model whose exponent best predicts the size of left-out `errors`."""
        centered = log_sizes - np.average(log_sizes, weights=weights)
        moment = (weights * centered) @ _measure_sizes(errors)
        exponent = float(moment / (weights @ centered**2 + EXPONENT_PRIOR))
        lowest, highest = EXPONENT_BOUNDS
        return self._replace(exponent=min(exponent, highest) if exponent > lowest else 0.0)


def _measure_sizes(errors: FloatArray) -> FloatArray:
    sizes = np.minimum(np.abs(errors), MAX_SIZE) + TINY
    return sizes / sizes.mean()
