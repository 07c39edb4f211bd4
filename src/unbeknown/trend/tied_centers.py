"""Left-out centres as a variable to learn along, as the noise model and the windows do.

Among rows with the same x, a centre that lacks only its own row falls as that row's y rises, and so
reveals its error. A centre that includes its own row reveals the error wherever x differs.
"""

import numpy as np

from unbeknown.core.records import FloatArray
from unbeknown.trend.preprocessing.log_transform import round_to_single

SPAN_ROWS = 3  # on each side of a row, over which the spacing of the centres is measured
MAX_SPAN_RATIO = 0.25  # of two such spacings: chance gives less to about 1% of the rows


def merge_tied_centers(center: FloatArray, own_influence: FloatArray) -> FloatArray:
    """Return a number's `center` (row, 1), equal among rows that only their own y sets apart."""
    fitted = round_to_single(center + own_influence)
    is_tied = _measure_spans(fitted[:, 0]) <= MAX_SPAN_RATIO * _measure_spans(center[:, 0])
    return np.where(is_tied[:, None], fitted, center)


def _measure_spans(values: FloatArray) -> FloatArray:
    order, spans = np.argsort(values, kind="stable"), np.empty(len(values))
    padded = np.pad(values[order], SPAN_ROWS, "edge")
    spans[order] = padded[2 * SPAN_ROWS :] - padded[: -2 * SPAN_ROWS]
    return spans
