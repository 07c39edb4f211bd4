"""The standard error of the trend, in parts that are the method's biases.

Symmetry is the smooth learners' posterior variance. Variance is the learners' disagreement. Gap
is what a query adds by lying where no row does. All are variances on the trend's working scale.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unbeknown.core.records import FloatArray
from unbeknown.trend.base import Features, LearningProblem, Prediction
from unbeknown.trend.ensemble import EnsembleFit
from unbeknown.trend.learners.additive import compute_term_variances
from unbeknown.trend.preprocessing.basis import INDICATOR
from unbeknown.trend.ridge import TINY, sum_squares

SYMMETRY, VARIANCE, GAP = range(PART_COUNT := 3)

# These three were calibrated on the planted truths of `experiments/unknown.py --part develop`.
POSTERIOR_FACTOR = 1.15  # above 1, since a posterior ignores the misfit of its own prior
DISAGREEMENT_FACTOR = 0.7
HOLE_FACTOR = 0.5

MAX_ESTIMATION_SHARE = 0.8  # of the left-out squared error: some of it is always noise
LOCAL_NOISE_EXPONENT = 0.5  # an unweighted fit inherits near and far rows' noise alike
ACCURACY_POWER = 2  # so that even a far worse learner adds a bounded disagreement
MAX_HOLE_SHARE = 0.01  # of that error: the training rows themselves lie in no hole
UNRESOLVED_EFFECT_SHARE = 0.05  # of the variance of a level's mean: no effect is surely 0
MAX_LEVEL_ROWS = 30  # the mean error of a commoner level says nothing that the fit missed
LEVEL_ERROR_THRESHOLD = 2.0  # squared standard errors of a level's mean error that are chance


class UncertaintyModel(NamedTuple):
    """Turns the learners' predictions into the parts of the squared standard error."""

    mean_squared_error: float  # e², over left-out rows
    unit_noise: float  # the noise variance of a row of weight 1
    noise_exponent: float  # of the local noise in a posterior variance: 0 if it weighted the rows
    learner_weights: FloatArray  # in the disagreement; they sum to 1
    effects: FloatArray  # per input: the variance of its additive term
    level_variances: dict[int, FloatArray]  # by categorical input, per code; the last for unseen
    range_share: float  # of a range's variance counts: left-out rows pass ranges too
    hole_factor: float = HOLE_FACTOR
    shrinkage: float = 1.0  # keeps the mean s² of left-out rows below e²

    def compute_parts(
        self,
        features: Features,
        predictions: Sequence[Prediction],
        center: FloatArray,
        noise_variance: FloatArray,
    ) -> tuple[FloatArray, FloatArray]:
        """Return the variances (row, part) within the data's ranges, and the same (row, input)."""
        unit = self.unit_noise * (noise_variance / self.mean_squared_error) ** self.noise_exponent
        parts = np.zeros((len(center), PART_COUNT))
        posterior = [p.variance for p in predictions if p.variance is not None]
        holes = [p.gap_variance for p in predictions if p.gap_variance is not None]
        if posterior:
            parts[:, SYMMETRY] = POSTERIOR_FACTOR * unit * np.mean(posterior, axis=0)
        if holes:  # no row confirms a noise below the usual one there
            hole_unit = np.maximum(unit, self.unit_noise)
            parts[:, GAP] = self.hole_factor * hole_unit * np.mean(holes, axis=0)
        for weight, prediction in zip(self.learner_weights, predictions, strict=True):
            disagreement = sum_squares(prediction.mean - center)
            parts[:, VARIANCE] += DISAGREEMENT_FACTOR * weight * disagreement

        shares = self.effects + TINY
        for prediction in predictions:
            if prediction.variance_by_input is not None:
                shares = prediction.variance_by_input + TINY
                break
        by_input = parts.sum(axis=1, keepdims=True) * shares / shares.sum(axis=-1, keepdims=True)
        parts, by_input = parts * self.shrinkage, by_input * self.shrinkage
        for j, variances in self.level_variances.items():
            level_variance = variances.take(features.values[:, j].astype(np.int64), mode="clip")
            parts[:, GAP] += level_variance
            by_input[:, j] += level_variance
        return parts, by_input


def fit_uncertainty(
    problem: LearningProblem,
    fit: EnsembleFit,
    center: FloatArray,
    errors: FloatArray,
    noise_variance: FloatArray,
    sample_weights: FloatArray,
) -> UncertaintyModel:
    """Calibrate on the left-out rows, each of which counts by its entry of `sample_weights`.

    `center` is the stack of the fit's left-out predictions.
    """
    learner_weights = fit.ensemble.stack.learner_weights
    squares = sum_squares(errors)
    mean_squared_error = float(np.average(squares, weights=sample_weights)) + TINY**2
    unit_noise = np.average(squares * problem.weights, weights=sample_weights > 0) + TINY**2
    effects = compute_term_variances(problem.basis, problem.additive, problem.targets)
    effects = np.pad(effects, (0, problem.features.values.shape[1] - len(effects)))
    # A learner has a say through its weight, and through being nearly as accurate as the best.
    losses = np.array(
        [sample_weights @ sum_squares(problem.targets - p.mean) for p in fit.out_of_fold]
    )
    accuracy = ((losses.min() + TINY**2) / (losses + TINY**2)) ** ACCURACY_POWER
    weights = learner_weights / (learner_weights.sum() or 1.0) + accuracy / accuracy.sum()
    # A new row is the lowest or the highest in a given variable with probability 2/(n + 1).
    categories = problem.basis.categorical_inputs
    expected_excess_count = 2 * (len(effects) - len(categories)) / (len(errors) + 1)
    model = UncertaintyModel(
        mean_squared_error=mean_squared_error,
        unit_noise=float(unit_noise),
        noise_exponent=0.0 if problem.is_noise_weighted else LOCAL_NOISE_EXPONENT,
        learner_weights=weights / weights.sum(),
        effects=effects,
        level_variances={},
        range_share=1 / (1 + expected_excess_count) ** 2,
    )
    parts = model.compute_parts(problem.features, fit.out_of_fold, center, noise_variance)[0]
    mean_parts = np.average(parts, axis=0, weights=sample_weights) / mean_squared_error
    hole_share = min(1.0, MAX_HOLE_SHARE / (mean_parts[GAP] or 1.0))
    estimation_share = mean_parts.sum() - (1 - hole_share) * mean_parts[GAP]
    scored_errors = errors * (sample_weights > 0)[:, None]
    return model._replace(
        hole_factor=HOLE_FACTOR * hole_share,
        shrinkage=min(1.0, MAX_ESTIMATION_SHARE / (estimation_share or 1.0)),
        level_variances={
            j: _compute_level_variances(problem, model, j, scored_errors, noise_variance)
            for j in categories.tolist()
        },
    )


def _compute_level_variances(
    problem: LearningProblem,
    model: UncertaintyModel,
    index: int,
    errors: FloatArray,
    noise_variance: FloatArray,
) -> FloatArray:
    """Return what the posterior misses of the variance of each level's effect.

    A level without an indicator has the posterior variance of a random effect. A rare level whose
    left-out rows all err one way adds that error, which a normal prior understates.
    """
    basis, noise = problem.basis, model.mean_squared_error
    counts = np.bincount(problem.all_rows.inputs[:, index].astype(np.int64))
    columns = (basis.column_inputs == index) & (basis.column_families == INDICATOR)
    priors = model.unit_noise / problem.additive.penalty[columns]
    between_levels = max(model.effects[index], priors.max(initial=0))
    variances = between_levels * noise / (np.append(counts, 0) * between_levels + noise)
    variances[basis.indicator_levels[basis.indicator_inputs == index].astype(np.int64)] = 0
    if problem.levels and index in (inputs := problem.levels.effects.inputs.tolist()):
        learned = problem.levels.effects.variances[inputs.index(index)]
        variances = model.unit_noise * learned.take(np.arange(len(variances)), mode="clip")

    code = problem.features.values[:, index].astype(np.int64)
    row_count = np.bincount(code, minlength=len(variances))
    totals = np.column_stack([np.bincount(code, column, len(variances)) for column in errors.T])
    total_noise = np.bincount(code, noise_variance, len(variances))
    variances += (
        UNRESOLVED_EFFECT_SHARE * total_noise * (len(code) / counts.sum()) / (row_count + 1) ** 2
    )
    excess = sum_squares(totals) - LEVEL_ERROR_THRESHOLD * total_noise
    is_rare = (row_count > 0) & (np.append(counts, 0) <= MAX_LEVEL_ROWS)
    return variances + is_rare * np.maximum(excess, 0) / (row_count + 1) ** 2
