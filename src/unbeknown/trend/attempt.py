"""One fit of the ensemble: its inputs, its working scale, its row weights and its learners."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from unbeknown.core.records import FloatArray
from unbeknown.data.training_set import TrainingSet
from unbeknown.data.unique_rows import UniqueRows
from unbeknown.settings import Settings
from unbeknown.trend.all_rows import add_remaining_rows
from unbeknown.trend.base import LearningProblem
from unbeknown.trend.dependence.differences import estimate_change_share
from unbeknown.trend.dependence.fitting import find_time_index
from unbeknown.trend.dependence.offsets import compute_offsets
from unbeknown.trend.ensemble import EnsembleFit, fit_ensemble
from unbeknown.trend.folds import split_independent_rows
from unbeknown.trend.learners import LEARNERS
from unbeknown.trend.learners.additive import tune_additive_ridge
from unbeknown.trend.learners.estimator import EstimatorLearner, fit_estimator_ensemble
from unbeknown.trend.learners.levels import add_level_effects
from unbeknown.trend.noise_weights import weight_rows_by_noise
from unbeknown.trend.outliers import OUTLIER_WEIGHT
from unbeknown.trend.preprocessing.censoring import find_censored_rows, impute_censored
from unbeknown.trend.preprocessing.cycles import find_cycles
from unbeknown.trend.preprocessing.features import FeatureMap, fit_feature_map
from unbeknown.trend.preprocessing.inputs import fit_input_map
from unbeknown.trend.preprocessing.log_transform import LogTransform, fit_linear_transform
from unbeknown.trend.preprocessing.relevance import find_irrelevant_numbers
from unbeknown.trend.preprocessing.scale_selection import select_scales
from unbeknown.trend.preprocessing.targets import encode_targets
from unbeknown.trend.sampling import Sample


class Attempt(NamedTuple):
    feature_map: FeatureMap
    target_transform: LogTransform
    offsets: FloatArray  # (unique row, 1): taken from the targets before the learners saw them
    problem: LearningProblem
    fit: EnsembleFit
    center: FloatArray  # the ensemble's left-out prediction of `problem.targets`
    own_influence: FloatArray  # what each row's own target would add to that, for a number


def fit_attempt(
    training_set: TrainingSet,
    sample: Sample,
    is_outlier: np.ndarray,
    settings: Settings,
    data: pd.DataFrame,
    rng: np.random.Generator,
) -> Attempt:
    """Fit the ensemble to the sample, in which `is_outlier` marks rows that get no weight."""
    rows = training_set.unique_rows
    target = training_set.target
    variables = training_set.encoding.variables
    values = rows.values[sample.row_index]
    y = target.winsorized_values[rows.level[sample.row_index]]
    y = np.where(is_outlier, np.quantile(y, 0.5, method="lower"), y)
    weights, folds = sample.weight * np.where(is_outlier, OUTLIER_WEIGHT, 1), sample.folds
    time_index, transform = find_time_index(training_set, settings), fit_linear_transform(y)
    targets = encode_targets(target, transform, y)
    cycles = find_cycles(variables, values, targets, time_index)
    input_map = fit_input_map(variables, rows.values, cycles)
    if settings.trend is None:
        ignored = find_irrelevant_numbers(
            input_map, values, targets, weights, folds, settings.n_jobs
        )
        input_map = input_map._replace(ignored=ignored)
    offsets = np.zeros((len(rows.level), 1))
    if not target.is_label:
        # Blocks of time would judge a scale by how it extrapolates, which is not its job.
        scale_folds = folds if time_index is None else split_independent_rows(len(y))
        input_map, transform = select_scales(
            input_map, values, y, weights, scale_folds, settings.n_jobs
        )
    if not target.is_label and settings.trend is None:  # a user's estimator learns y itself
        targets = encode_targets(target, transform, y)
        offsets = compute_offsets(rows, sample.row_index, targets, weights, input_map, time_index)
    targets = encode_targets(target, transform, y) - offsets[sample.row_index]

    input_map = input_map._replace(
        time_index=time_index, hides_time=time_index is not None and settings.trend is None
    )
    feature_map, features = fit_feature_map(input_map, values, targets[:, 0], folds)
    basis = feature_map.basis
    additive = tune_additive_ridge(basis, features.splines, targets, weights, settings.n_jobs)
    if not target.is_label:
        targets = impute_censored(basis, additive, targets, find_censored_rows(y), rng)
    problem = LearningProblem(
        features, targets, weights, folds, target.is_label, basis, additive, rng, settings.n_jobs
    )

    def fit_learners(problem: LearningProblem) -> Attempt:
        problem = add_remaining_rows(problem, training_set, sample, feature_map, transform, offsets)
        problem = add_level_effects(problem)
        if settings.trend is None:
            fit = fit_ensemble(problem, LEARNERS)
        else:
            source = settings, data, training_set, sample.population.row_index
            fit = fit_estimator_ensemble(problem, EstimatorLearner(*source, input_map, transform))
        if input_map.hides_time and not target.is_label:
            fit = _discount_drift(fit, problem.targets + offsets[sample.row_index], rows, sample)
        center = fit.ensemble.combine(fit.out_of_fold)
        own_influence = fit.compute_own_influence()
        return Attempt(feature_map, transform, offsets, problem, fit, center, own_influence)

    attempt = fit_learners(problem)
    if settings.trend is not None or target.is_label:
        return attempt
    weighted = weight_rows_by_noise(problem, attempt.center, attempt.own_influence)
    return fit_learners(weighted) if weighted else attempt


def _discount_drift(
    fit: EnsembleFit, y: FloatArray, rows: UniqueRows, sample: Sample
) -> EnsembleFit:
    """Return the fit with its learners' weights scaled to what the series' changes confirm."""
    assert rows.time is not None
    group = None if rows.group is None else rows.group[sample.row_index]
    center, stack = fit.ensemble.combine(fit.out_of_fold), fit.ensemble.stack
    share = estimate_change_share(y, center, rows.time[sample.row_index], group)
    stack = stack._replace(weight=share * stack.weight)
    return fit._replace(ensemble=fit.ensemble._replace(stack=stack))
