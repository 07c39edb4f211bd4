"""The choice between linear and logarithmic scales, for the target and the skewed inputs."""

import numpy as np

from unbeknown.core.records import FloatArray
from unbeknown.runtime.threads import map_parallel
from unbeknown.trend.folds import Folds
from unbeknown.trend.learners.additive import tune_additive_ridge
from unbeknown.trend.marginal_map import MIN_OBSERVED_ROWS
from unbeknown.trend.preprocessing.features import fit_feature_map
from unbeknown.trend.preprocessing.inputs import InputMap, find_logarithms
from unbeknown.trend.preprocessing.log_transform import (
    LogTransform,
    fit_linear_transform,
    propose_logarithms,
    round_to_single,
)
from unbeknown.trend.ridge import TINY

MAX_ROWS = 2_000  # enough to tell scales apart that differ by the margins below
MIN_ROWS = 6  # with fewer, the choice would fit the noise
# Of the rows at the least y. It makes a small sample look skewed, and the few other rows then
# cannot place the tail of a logarithm.
MIN_PILE_SHARE = 0.25
TARGET_MARGIN = 0.01  # that a logarithm must gain, since the other learners find some of it
MARGIN_ROWS = 2.0  # over the rows, a further margin: a few rows are often skewed by chance
MAX_MARGIN_ROWS = 10_000  # beyond them boosting leads, and a skewed noise is what hampers it
INPUT_MARGIN = 0.005
MARGIN_PER_ROOT_ROW = 0.15  # a further margin, about the sampling error of the comparison
RELATIVE_LOSS_POWER = 0.25  # the say of small values, which the mean loss all but ignores
LEVELS = (np.arange(10) + 0.5) / 10  # whose mean pinball loss stands for the CRPS


def select_scales(
    input_map: InputMap,
    values: FloatArray,
    y: FloatArray,
    weights: FloatArray,
    folds: Folds,
    n_jobs: int | None,
) -> tuple[InputMap, LogTransform]:
    """Return the scales on which an additive fit and its pooled errors forecast y best."""
    is_piled = len(y) < MIN_OBSERVED_ROWS and np.mean(y == y.min()) >= MIN_PILE_SHARE
    transforms = [fit_linear_transform(y), *([] if is_piled else propose_logarithms(y))]
    input_maps = [input_map]
    if logarithms := find_logarithms(input_map, values):
        input_maps.append(input_map._replace(logarithms=logarithms))
    if len(y) < MIN_ROWS or len(transforms) == len(input_maps) == 1:
        return input_map, transforms[0]

    target_margin = TARGET_MARGIN * (len(y) <= MAX_MARGIN_ROWS) + MARGIN_ROWS / len(y)
    values, y, weights = values[:MAX_ROWS], y[:MAX_ROWS], weights[:MAX_ROWS]
    folds = folds.take(slice(MAX_ROWS))
    transformed = round_to_single(np.column_stack([t.transform(y) for t in transforms]))

    def measure_losses(candidate: InputMap) -> FloatArray:
        row = np.empty(len(transforms))
        feature_map, features = fit_feature_map(candidate, values, transformed[:, -1], folds)
        ridge = tune_additive_ridge(feature_map.basis, features.splines, transformed, weights)
        centers = ridge.predict_left_out(transformed, folds)
        errors = np.quantile(transformed - centers, LEVELS, axis=0)
        for j, transform in enumerate(transforms):
            quantiles = transform.inverse_transform(centers[:, j, None] + errors[:, j])
            misses = (y[:, None] - quantiles) / abs(transform.extent)
            loss = np.mean(misses * (LEVELS - (misses < 0)), axis=1) + TINY
            row[j] = np.log(loss.mean()) + RELATIVE_LOSS_POWER * np.log(loss / loss.mean()).mean()
        return row

    losses = np.array([*map_parallel(measure_losses, input_maps, n_jobs)])
    losses[1:] += INPUT_MARGIN + max(MARGIN_PER_ROOT_ROW / np.sqrt(len(y)), MARGIN_ROWS / len(y))
    losses[:, 1:] += target_margin
    best_inputs, best_transform = np.unravel_index(losses.argmin(), losses.shape)
    return input_maps[best_inputs], transforms[best_transform]
