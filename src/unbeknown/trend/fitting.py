"""Meta-inference: everything that is learned from the whole data before a query is seen."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from unbeknown.core.records import FloatArray
from unbeknown.data.training_set import TrainingSet
from unbeknown.data.unique_rows import MIN_LEARNING_ROWS
from unbeknown.runtime.threads import map_parallel, split_range
from unbeknown.settings import Settings
from unbeknown.trend.attempt import Attempt, fit_attempt
from unbeknown.trend.base import BLOCK_ROWS
from unbeknown.trend.dependence.base import DependenceFit, Residuals
from unbeknown.trend.dependence.fitting import fit_dependence
from unbeknown.trend.feature_scales import fit_scales
from unbeknown.trend.outliers import find_outliers
from unbeknown.trend.preprocessing.targets import encode_targets
from unbeknown.trend.residual_scale import MAX_ROWS, fit_residual_scale
from unbeknown.trend.ridge import TINY, sum_squares
from unbeknown.trend.sampling import Sample, draw_sample
from unbeknown.trend.significance import compute_p_value
from unbeknown.trend.tied_centers import merge_tied_centers
from unbeknown.trend.trend_model import (
    TrendModel,
    TrendPrediction,
    compute_label_noise,
    shift_center,
)
from unbeknown.trend.uncertainty import fit_uncertainty

NOISE_ROW_SHARE = 0.3  # of all rows may fit the noise model: little time beside the learners'
MIN_PARALLEL_CELLS = 1_000  # rows times variables: with fewer, threads mostly wait for the GIL
TRIES_PER_LEARNER = 5  # each learner's tuning and stacking weight is worth several attempts


class TrendFit(NamedTuple):
    """The trend, and what it says of the sample's rows when each is left out."""

    model: TrendModel
    sample: Sample
    left_out: TrendPrediction
    errors: FloatArray  # (observation, output); for a number, in units of the error scale
    own_influence: FloatArray  # (observation, output): of a number's own y, on its centre
    is_scored: np.ndarray  # per observation: whether its error is like that of a query
    tuned_count: int  # parameters that were tuned on those errors, and so flatter them
    p_value: float  # the chance of left-out forecasts this good, if y were independent of x
    scales: FloatArray  # per variable, in standard deviations


def fit_trend_model(
    training_set: TrainingSet, settings: Settings, data: pd.DataFrame
) -> TrendFit | None:
    """Learn the trend, or return None if there is no variable to learn it from.

    The generator's seed is fixed and the rows' order canonical, so the data alone decides.
    """
    rows, target = training_set.unique_rows, training_set.target
    rng = np.random.default_rng(0)
    sample = draw_sample(rows, target.is_inlier[rows.level], len(target.display_order), rng)
    if not training_set.encoding.variables:
        return None
    row_index = sample.row_index
    if len(row_index) * rows.values.shape[1] < MIN_PARALLEL_CELLS:
        settings = replace(settings, n_jobs=1)

    is_outlier = np.zeros(len(row_index), bool)
    attempt = fit_attempt(training_set, sample, is_outlier, settings, data, rng)
    if not target.is_label:
        is_outlier = find_outliers(attempt.problem.targets[:, 0], attempt.center[:, 0])
    if is_outlier.any():
        attempt = fit_attempt(training_set, sample, is_outlier, settings, data, rng)
    targets = attempt.problem.targets + attempt.offsets[row_index]
    outlying_y = target.winsorized_values[rows.level[row_index[is_outlier]]]
    targets[is_outlier] = encode_targets(target, attempt.target_transform, outlying_y)

    center, is_scored, cluster = attempt.center, np.ones(len(row_index), bool), None
    dependence = _fit_dependence(training_set, sample, attempt, targets, settings.n_jobs)
    if dependence:
        center = shift_center(center, dependence.center[row_index])
        is_scored = dependence.is_scored[row_index] | ~dependence.is_scored[row_index].any()
        if rows.group is not None and dependence.model.time_index is None:
            cluster = rows.group[row_index[is_scored]]
    weights = sample.weight * is_scored * (~is_outlier | is_outlier[is_scored].all())
    model, left_out = _fit_error_models(attempt, center, targets - center, weights)
    model = model._replace(dependence=dependence and dependence.model)

    scales = np.ones(rows.values.shape[1])
    if len(row_index) >= MIN_LEARNING_ROWS:
        scales = fit_scales(model, rows.values[row_index], rows.is_categorical, settings.n_jobs)
    tries = TRIES_PER_LEARNER * len(attempt.fit.ensemble.predictors) + attempt.fit.tuned_count
    return TrendFit(
        model,
        sample,
        left_out,
        (targets - center) / (1 if target.is_label else left_out.error_scale[:, None]),
        attempt.own_influence,
        is_scored,
        attempt.fit.tuned_count,
        compute_p_value(
            targets[is_scored], center[is_scored], sample.weight[is_scored], cluster, tries
        ),
        scales,
    )


def _fit_dependence(
    training_set: TrainingSet,
    sample: Sample,
    attempt: Attempt,
    targets: FloatArray,
    n_jobs: int | None,
) -> DependenceFit | None:
    """Model what the learners leave at all rows, if the rows have a time or a group."""
    rows, target, feature_map = training_set.unique_rows, training_set.target, attempt.feature_map
    input_map = feature_map.input_map
    if input_map.time_index is None and rows.group is None:
        return None

    def predict_block(block: slice) -> FloatArray:
        features = feature_map.build(input_map.transform(rows.values[block]))
        return attempt.fit.ensemble.predict_center(features)

    center = np.vstack(
        [*map_parallel(predict_block, split_range(len(rows.level), BLOCK_ROWS), n_jobs)]
    )
    all_targets = encode_targets(
        target, attempt.target_transform, target.winsorized_values[rows.level]
    )
    all_targets[sample.row_index] = targets
    residuals = Residuals(all_targets - center, all_targets - center)
    residuals.left_out[sample.row_index] = targets - attempt.center
    return fit_dependence(training_set, input_map.time_index, input_map.cycles, residuals)


def _fit_error_models(
    attempt: Attempt, center: FloatArray, errors: FloatArray, weights: FloatArray
) -> tuple[TrendModel, TrendPrediction]:
    """Fit the noise and the standard error to the left-out `errors` that have `weights`."""
    problem, (ensemble, out_of_fold, _) = attempt.problem, attempt.fit
    residual_scale, error_ratio = None, 1.0
    if problem.is_label:
        error_scale = compute_label_noise(center)
    else:
        max_rows = max(MAX_ROWS, int(NOISE_ROW_SHARE * len(problem.all_rows.targets)))
        residual_scale, scale = fit_residual_scale(
            problem.basis,
            problem.features.splines,
            merge_tied_centers(center, attempt.own_influence),
            errors,
            weights,
            max_rows,
            problem.n_jobs,
        )
        error_ratio = (
            float(np.sqrt(np.average(sum_squares(errors) / scale**2, weights=weights))) + TINY
        )
        error_scale = scale * error_ratio
    model = TrendModel(
        attempt.feature_map,
        ensemble,
        attempt.target_transform,
        float((center + errors)[weights > 0].var(axis=0).sum()) or 1.0,
        residual_scale,
        error_ratio,
        fit_uncertainty(problem, attempt.fit, attempt.center, errors, error_scale**2, weights),
    )
    left_out = model.describe(problem.features, out_of_fold, attempt.center, error_scale)
    return model, left_out._replace(center=center)
