"""The rows beyond the sample, brought to its scale and weights so that learners can use them."""

from dataclasses import replace

import numpy as np

from unbeknown.core.records import FloatArray
from unbeknown.data.training_set import TrainingSet
from unbeknown.runtime.threads import split_range
from unbeknown.trend.base import BLOCK_ROWS, AllRows, LearningProblem
from unbeknown.trend.level_effects import MIN_OUTLYING_ROWS
from unbeknown.trend.outliers import OUTLIER_WEIGHT, find_outliers
from unbeknown.trend.preprocessing.censoring import draw_censored, find_censored_rows
from unbeknown.trend.preprocessing.features import FeatureMap
from unbeknown.trend.preprocessing.log_transform import LogTransform
from unbeknown.trend.preprocessing.targets import encode_targets
from unbeknown.trend.residual_scale import fit_residual_scale
from unbeknown.trend.sampling import Sample


def add_remaining_rows(
    problem: LearningProblem,
    training_set: TrainingSet,
    sample: Sample,
    feature_map: FeatureMap,
    transform: LogTransform,
    offsets: FloatArray,
) -> LearningProblem:
    """Return the problem with `all_rows` extended by the observations that the sample lacks."""
    rows, (row_index, weights, folds) = training_set.unique_rows, sample.population
    count = len(sample.row_index)
    if len(row_index) == count:
        return problem
    inputs = np.empty((len(row_index), problem.features.values.shape[1]), np.float32)
    for block in split_range(len(inputs), BLOCK_ROWS):
        inputs[block] = feature_map.input_map.transform(rows.values[row_index[block]])
    y = training_set.target.winsorized_values[rows.level[row_index]]
    if problem.is_label:
        targets = (y[:, None] == np.arange(problem.targets.shape[1])).astype(np.float32)
    else:
        targets = encode_targets(training_set.target, transform, y) - offsets[row_index]
    all_rows = AllRows(inputs, targets, weights.copy(), folds, feature_map.build)
    problem = replace(problem, extended_rows=all_rows)
    if not problem.is_label:
        _treat_like_sample(problem, y)
    return problem


def _treat_like_sample(problem: LearningProblem, y: FloatArray) -> None:
    """Apply the sample's noise weights, censoring and outlier rule to `all_rows`, in place."""
    inputs, targets, weights, _, _ = problem.all_rows
    count, additive = len(problem.targets), problem.additive.fit(problem.targets)
    center = np.vstack([*problem.map_blocks(lambda part, _: additive.predict(part.splines))])
    errors = problem.targets - center[:count]
    if problem.is_noise_weighted:
        scale_model, _ = fit_residual_scale(
            problem.basis, problem.features.splines, center[:count], errors, weights[:count]
        )
        scales = problem.map_blocks(lambda part, i: scale_model.predict(part.splines, center[i]))
        weights /= np.concatenate([*scales]) ** 2
        weights /= weights.mean()

    direction = find_censored_rows(y)
    if (rows := np.flatnonzero(direction)).size:
        noise = np.sqrt(np.mean(problem.weights * errors[:, 0] ** 2))
        log_level = np.log1p(-problem.rng.random((len(rows), 1)))
        bound, sign = targets[rows], direction[rows, None]
        targets[rows] = draw_censored(center[rows], noise, bound, sign, log_level)
        targets[rows[rows < count]] = problem.targets[rows[rows < count]]
    is_outlier = find_outliers(targets[:, 0], center[:, 0])
    for j in problem.basis.categorical_inputs:
        code = inputs[:, j].astype(np.int64)  # extremes that fill a level are that level's effect
        least = np.maximum(np.bincount(code) / 2, MIN_OUTLYING_ROWS)
        is_outlier &= (np.bincount(code, is_outlier) < least)[code]
    targets[is_outlier] = center[is_outlier]
    weights[is_outlier] *= OUTLIER_WEIGHT
