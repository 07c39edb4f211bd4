"""The trend beyond the data's ranges: it follows its slope a while, and grows ever less sure."""

from collections.abc import Callable

import numpy as np

from unbeknown.core.records import FloatArray
from unbeknown.trend.ridge import TINY, sum_squares

SLOPE_STEPS = (1.5, 0.4)  # deviations inside the edge over which the slope is measured
MAX_CONTINUATION = 4.0  # deviations over which the slope is followed, about the data's own range
SATURATION_POWER = 4  # so that the first half of that distance is followed almost in full

# Standard deviations of the error, calibrated with `experiments/unknown.py --part develop`.
SLOPE_ERROR = 0.25  # per unit of movement along the slope
CURVATURE_ERROR = 0.4  # per unit by which the two slopes disagree
EFFECT_ERROR = 0.22  # per deviation, in deviations of the variable's effect within the data
BEND_ERROR = 0.19  # the same per squared deviation, for as far as the slope is followed
NOISE_ERROR = 0.35  # per deviation, in left-out errors: an effect may begin where none was seen
EDGE_ERROR = 1.15  # in left-out errors: the bias of a fit at the edge of a variable that matters
EDGE_WIDTH = 0.1  # deviations over which that bias sets in
ONSET = 0.3  # deviations within which the variance grows linearly, like that of a random walk


def extrapolate(
    predict_center: Callable[[FloatArray], FloatArray],
    inputs: FloatArray,
    center: FloatArray,
    excess: FloatArray,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each `center`'s move over its `excess`, the rest of a straight one, and a variance."""
    distance = np.linalg.norm(excess, axis=1)
    direction = excess / distance[:, None]
    long_slope, short_slope = (
        (center - predict_center(inputs - step * direction)[:, 0]) / step for step in SLOPE_STEPS
    )
    slope = (long_slope + short_slope) / 2
    saturation = 1 + (distance / MAX_CONTINUATION) ** SATURATION_POWER
    followed = distance / saturation ** (1 / SATURATION_POWER)
    remainder = slope * (distance - followed)
    errors = [
        SLOPE_ERROR * slope * followed,
        CURVATURE_ERROR * (long_slope - short_slope) * followed,
        remainder,  # so that the interval holds the straight continuation
    ]
    return slope * followed, remainder, sum_squares(np.column_stack(errors))


def compute_range_variances(
    excess: FloatArray,
    effects: FloatArray,
    mean_squared_error: float,
    slope_variance: FloatArray,
    share: float,
) -> FloatArray:
    """Return (row, input): the variance that each input adds by lying beyond its range.

    Only a `share` of what does not come from the slope counts.
    """
    squares = np.abs(excess) * (np.abs(excess) + ONSET)
    influence = squares * (effects + TINY)
    shares = influence / influence.sum(axis=1, keepdims=True)
    bend = BEND_ERROR * np.minimum(np.abs(excess), MAX_CONTINUATION)
    rates = (EFFECT_ERROR**2 + bend**2) * effects + NOISE_ERROR**2 * mean_squared_error
    edge = np.abs(excess) / (np.abs(excess) + EDGE_WIDTH) * effects / (effects.sum() + TINY)
    return (
        share * (squares * rates + EDGE_ERROR**2 * mean_squared_error * edge)
        + slope_variance[:, None] * shares
    )
