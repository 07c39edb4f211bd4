"""Row weights from the noise model, so that noisy rows do not drown precise ones."""

from dataclasses import replace

import numpy as np

from unbeknown.core.records import FloatArray
from unbeknown.trend.base import LearningProblem
from unbeknown.trend.learners.additive import tune_additive_ridge
from unbeknown.trend.residual_scale import fit_residual_scale
from unbeknown.trend.tied_centers import merge_tied_centers

MIN_ROWS = 50  # with fewer, the noise model is itself mostly noise
MAX_ROUNDS = 4  # each better fit reveals how precise the precise rows are
MIN_LOG_SCALE_DEVIATION = 0.4  # weights that vary less save under a tenth of the variance
MIN_RELATIVE_IMPROVEMENT = 0.02  # of the left-out errors, each in units of its row's noise
SCREENING_ROWS = 2_000
MIN_WEIGHT = 1e-8  # relative to the most precise row: keeps the Gram matrix well conditioned


def weight_rows_by_noise(
    problem: LearningProblem, center: FloatArray, own_influence: FloatArray
) -> LearningProblem | None:
    """Return the problem with inverse-variance weights, or None if they do not pay.

    They pay if the weighted additive fit beats `center`, the unweighted ensemble's left-out
    prediction. A weaker rival would let the additive fit's own misfit pass for noise.
    """
    targets, splines, folds = problem.targets, problem.features.splines, problem.folds
    if len(targets) < MIN_ROWS or problem.is_wide:
        return None
    best = None
    for _ in range(MAX_ROUNDS):
        errors, fitted = targets - center, merge_tied_centers(center, own_influence)
        _, scale = fit_residual_scale(
            problem.basis, splines, fitted, errors, problem.weights, SCREENING_ROWS, problem.n_jobs
        )
        if np.log(scale).std() < MIN_LOG_SCALE_DEVIATION:
            break
        weights = problem.weights * np.maximum((scale.min() / scale) ** 2, MIN_WEIGHT)
        weights /= weights.mean()
        additive = tune_additive_ridge(problem.basis, splines, targets, weights, problem.n_jobs)
        center = additive.predict_left_out(targets, folds)
        own_influence = (additive.predict_in_sample(targets) - center) * folds.is_independent
        before, after = (
            problem.weights @ (np.abs(part[:, 0]) / scale) for part in (errors, targets - center)
        )
        is_better = after < before * (1 - MIN_RELATIVE_IMPROVEMENT)
        if is_better or best:  # the latest scales come from the best fit, so they are the truest
            best = replace(problem, weights=weights, additive=additive, is_noise_weighted=True)
        if not is_better:
            break
    return best
