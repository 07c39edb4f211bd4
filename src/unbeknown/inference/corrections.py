"""How far a query follows its members where they depart from the trend."""

import numpy as np
from scipy.optimize import nnls

from unbeknown.core.records import TINY, FloatArray, IntArray, Neighborhoods
from unbeknown.data.unique_rows import UniqueRows
from unbeknown.trend.trend_model import TrendPrediction

HUBER_ITERATIONS = 3
MIN_RELATIVE_IMPROVEMENT = 0.01  # a correction counts from this gain, and in full from twice it
CHANCE_ROWS = 3.0  # over the rows, if that is less: several times a fit's gain by chance
MAX_DISAGREEMENT_RATE = 0.03  # of the locations that could disagree: typing errors, no more
MIN_EXPECTED_DISAGREEMENTS = 5  # so that none occurring is significant, at e⁻⁵


def compute_concentrated_shares(neighborhoods: Neighborhoods) -> FloatArray:
    """Return each member's share among the heaviest few, by the sixth power of its weight."""
    weight = neighborhoods.weight
    heaviest = np.maximum.reduceat(weight, neighborhoods.start[:-1])
    relative = weight / neighborhoods.repeat_per_member(heaviest)
    cube = relative * relative * relative  # several times quicker than a general power
    shares = cube * cube * neighborhoods.row_count
    return shares / neighborhoods.repeat_per_member(neighborhoods.sum_members(shares))


def fit_corrections(
    local_residuals: FloatArray,
    errors: FloatArray,
    weights: FloatArray,
    prior: float,
    loss_power: int,
) -> tuple[FloatArray, float]:
    """Regress left-out `errors` on their local residuals, shrunk by `prior`.

    Returns the coefficients, and the share of the loss that they leave.
    """
    x, y = local_residuals.reshape(-1, local_residuals.shape[-1]), errors.ravel()
    weights = np.repeat(weights, errors.shape[1])
    root, coefficients = np.sqrt(weights), np.zeros(x.shape[1])
    for _ in range(HUBER_ITERATIONS):
        design = np.vstack([x * root[:, None], prior * np.eye(x.shape[1])])
        coefficients = nnls(design, np.append(y * root, 0 * coefficients))[0]
        root = np.sqrt(weights / np.maximum(1, np.abs(y - x @ coefficients)))
    coefficients /= max(1.0, coefficients.sum())
    remaining = weights @ np.abs(y - x @ coefficients) ** loss_power
    gain = 1 - remaining / (weights @ np.abs(y) ** loss_power + TINY)
    min_gain = min(MIN_RELATIVE_IMPROVEMENT, CHANCE_ROWS / len(errors))
    confidence = np.clip(gain / min_gain - 1, 0, 1) * (y.std() > 0)
    return coefficients * confidence, float(1 - confidence * gain)


def estimate_agreement(rows: UniqueRows, disagreement_probability: float) -> float:
    """Return the probability that a query shares the y of repeated rows with its x.

    It is 0 unless such rows disagree far less often than two independent values of y would.
    """
    location = np.unique(rows.location, return_inverse=True)[1]
    repeats = np.maximum(np.floor(np.bincount(location, rows.weight)) - 1, 0)
    lowest = np.full(len(repeats), rows.level.max())
    np.minimum.at(lowest, location, rows.level)
    observed = np.count_nonzero(np.bincount(location, rows.level != lowest[location]))
    expected = disagreement_probability * repeats.sum()
    possible = np.sum(1 - (1 - min(disagreement_probability, 1)) ** repeats)
    if expected < MIN_EXPECTED_DISAGREEMENTS or observed > MAX_DISAGREEMENT_RATE * possible:
        return 0.0
    return float(1 - (observed + 1) / (expected + 1))


def follow_exact_matches(
    neighborhoods: Neighborhoods, prediction: TrendPrediction, level: IntArray, agreement: float
) -> TrendPrediction:
    """Return the prediction with how far each query follows the agreeing rows with its own x.

    An `agreement` of 1 is the deterministic mode, in which a single row suffices.
    """
    if not agreement:
        return prediction
    first_level = get_nearest_level(neighborhoods, level)
    is_exact = neighborhoods.distance == 0
    differs = level[neighborhoods.row_index] != neighborhoods.repeat_per_member(first_level)
    count = neighborhoods.sum_members(is_exact * neighborhoods.row_count)
    is_followed = count > 0 if agreement == 1 else count >= 2
    is_followed &= neighborhoods.sum_members(1.0 * (is_exact & differs)) == 0
    return prediction._replace(exact_share=np.where(is_followed, agreement, 0.0))


def get_nearest_level(neighborhoods: Neighborhoods, level: IntArray) -> IntArray:
    """Return the level of y of each query's nearest member."""
    return level[neighborhoods.row_index[neighborhoods.start[:-1]]]
