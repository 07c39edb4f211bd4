"""The loss of label probabilities that are a softmax, with its gradient."""

import numpy as np

from unbeknown.core.records import FloatArray


def compute_cross_entropy(
    logits: FloatArray, indicators: FloatArray, weights: FloatArray
) -> tuple[float, FloatArray]:
    """Return the weighted loss, and its derivative in `logits`, which are overwritten.

    The last two axes are (label, row), over which sums are fast. `weights` has one entry per row.
    """
    logits -= logits.max(axis=-2, keepdims=True)
    odds = np.exp(logits)
    total = odds.sum(axis=-2, keepdims=True)
    loss = np.vdot(weights, np.log(total)) - np.vdot(weights * indicators, logits)
    return float(loss), weights * (odds / total - indicators)
