"""The numbers of a wide table in which the rows show no effect, which the learners never see.

Each number that a fit keeps costs it a little accuracy and much time. The tests are strict among
all numbers, so that the choice seldom rests on chance, and does not flatter left-out errors.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc, ndtri

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.trend.folds import Folds
from unbeknown.trend.learners.additive import tune_additive_ridge
from unbeknown.trend.preprocessing.features import fit_feature_map
from unbeknown.trend.preprocessing.inputs import InputMap
from unbeknown.trend.products import measure_products
from unbeknown.trend.ridge import TINY, Ridge
from unbeknown.trend.significance import compute_ranks

MIN_NUMBERS = 32  # fewer cost a fit less than the weak effects that the tests would miss
MIN_ROWS = 100  # with fewer, the tests miss even strong effects
MAX_ROWS_PER_NUMBER = 25  # with more, the learners can afford every number
MAX_OUTPUTS = 20  # the tests of more labels would rest on a few rows each
MAX_RELEVANT_SHARE = 0.5  # of the numbers: dropping the rest would save little
MAX_ROUNDS = 5  # each removes the effects found so far, and so reveals weaker ones
FALSE_DISCOVERY_RATE = 0.05
CLIP = 3.0  # deviations, so that no single row makes a slope significant
BIN_COUNT = 8  # of equal width within `BIN_RANGE`; blanks have one more
BIN_RANGE = 2.0  # deviations on each side of the mean
JOINT_PENALTY = 1e-4  # per row: resolves directions with a hundredth of a deviation
PERMUTATION_COUNT = 64  # determine the deviation of a null distribution to a tenth
MAX_JOINT_SCORE = 2.5  # deviations of that distribution: beyond it, many weak effects add up


def find_irrelevant_numbers(
    input_map: InputMap,
    values: FloatArray,
    targets: FloatArray,
    weights: FloatArray,
    folds: Folds,
    n_jobs: int | None,
) -> IntArray:
    """Return the numbers that move neither `targets` nor their noise: alone, paired or jointly."""
    numbers = np.flatnonzero(np.isfinite(input_map.lower))
    is_wide = len(numbers) > MIN_NUMBERS and len(values) < MAX_ROWS_PER_NUMBER * len(numbers)
    is_testable = len(values) >= MIN_ROWS and targets.shape[1] <= MAX_OUTPUTS
    if not (is_wide and is_testable and folds.is_independent):
        return numbers[:0]
    is_number = targets.shape[1] == 1
    if is_number:  # its scale is not chosen yet
        targets = ndtri(compute_ranks(targets) / len(targets))
    x, bins = _standardize(values[:, numbers])
    is_relevant = np.zeros(len(numbers), bool)

    def compute_residuals() -> tuple[FloatArray, FloatArray]:
        """Return what the relevant variables leave of the targets, and of every number."""
        candidate = input_map._replace(ignored=_list_ignored(numbers, is_relevant))
        feature_map, features = fit_feature_map(candidate, values, targets[:, 0], folds)
        ridge = tune_additive_ridge(feature_map.basis, features.splines, targets, weights)
        errors = ridge.compute_left_out_errors(targets)[:, : 1 if targets.shape[1] == 2 else None]
        lines = Ridge(features.linear, weights, np.ones(features.linear.shape[1]))
        return errors, x - lines.predict_in_sample(x)

    for _ in range(MAX_ROUNDS):
        residuals, partial_x = compute_residuals()
        responses = np.hstack([residuals, np.abs(residuals)]) if is_number else residuals
        responses = (responses - np.average(responses, 0, weights)) * weights[:, None]
        p_values = _compute_p_values(partial_x, bins, responses) * ~is_relevant
        if (is_found := _control_false_discoveries(p_values)).sum() == is_relevant.sum():
            break
        if (is_relevant := is_found).mean() > MAX_RELEVANT_SHARE:
            return numbers[:0]
    residuals = responses[:, : residuals.shape[1]]
    if _compute_joint_score(partial_x[:, ~is_relevant], residuals, n_jobs) > MAX_JOINT_SCORE:
        return numbers[:0]
    return _list_ignored(numbers, is_relevant | (measure_products(x, residuals, n_jobs) > 0))


def _list_ignored(numbers: IntArray, is_relevant: np.ndarray) -> IntArray:
    """A learner needs a column, so the first number stays if none is relevant."""
    return numbers[~is_relevant] if is_relevant.any() else numbers[1:]


def _standardize(numbers: FloatArray) -> tuple[FloatArray, csr_array]:
    """Return the centred numbers with 0 for a blank, and each row's indicators of their bins."""
    is_blank, x = np.isnan(numbers), np.nan_to_num(numbers)
    x -= x.mean(axis=0)
    x /= x.std(axis=0) + TINY
    code = ((x + BIN_RANGE) * (BIN_COUNT / BIN_RANGE / 2)).clip(0, BIN_COUNT - 1).astype(np.int32)
    code[is_blank] = BIN_COUNT
    code += np.arange(x.shape[1], dtype=np.int32) * (BIN_COUNT + 1)
    starts, width = np.arange(len(x) + 1) * x.shape[1], x.shape[1] * (BIN_COUNT + 1)
    bins = csr_array((np.ones(x.size), code.ravel(), starts), (len(x), width))
    x = x.clip(-CLIP, CLIP, out=x)
    return x - x.mean(axis=0), bins


def _compute_p_values(x: FloatArray, bins: csr_array, responses: FloatArray) -> FloatArray:
    """Return each number's least p-value, for a slope or for any shape, times the tests made."""
    squares = responses**2
    variance = squares.mean(axis=0) + TINY
    slopes = (x.T @ responses) ** 2 / (np.outer(np.einsum("ij,ij->j", x, x), variance) + TINY)
    table = bins.T @ np.column_stack([responses, squares, np.ones(len(x))])
    table = table.reshape(x.shape[1], BIN_COUNT + 1, -1)
    (sums, own_variance), counts = np.split(table[..., :-1], 2, axis=2), table[..., -1:]
    # The larger of two variances, so that neither a rare bin nor a rare label looks significant.
    shapes = np.sum(sums**2 / (np.maximum(own_variance, counts * variance) + TINY), axis=1)
    freedom = np.maximum(np.count_nonzero(counts, axis=1) - 1, 1)
    p_values = np.hstack([chdtrc(1, slopes), chdtrc(freedom, shapes)])
    return p_values.min(axis=1) * p_values.shape[1]


def _control_false_discoveries(p_values: FloatArray) -> np.ndarray:
    """Return which `p_values` are significant, by Benjamini and Hochberg's rule."""
    limits = FALSE_DISCOVERY_RATE * np.arange(1, len(p_values) + 1) / len(p_values)
    return p_values <= limits[np.sort(p_values) <= limits].max(initial=0)


def _compute_joint_score(x: FloatArray, residuals: FloatArray, n_jobs: int | None) -> float:
    """Return how much of `residuals` all of `x` explains, in deviations from permuted ones.

    The sum of the squared slopes shows many weak effects. A ridge with a small penalty shows
    effects that cancel among correlated numbers, as in a spectrum.
    """
    rng = np.random.default_rng(0)
    draws = np.hstack([residuals, *(rng.permutation(residuals) for _ in range(PERMUTATION_COUNT))])
    ridge = Ridge(x, np.ones(len(x)), np.full(x.shape[1], JOINT_PENALTY * len(x)), n_jobs)
    moments = x.T @ draws
    explained = np.array([moments * moments, moments * ridge.fit(draws).slope]).sum(axis=1)
    sums = explained.reshape(2, PERMUTATION_COUNT + 1, -1).sum(axis=2)
    return float(np.max((sums[:, 0] - sums[:, 1:].mean(axis=1)) / (sums[:, 1:].std(axis=1) + TINY)))
