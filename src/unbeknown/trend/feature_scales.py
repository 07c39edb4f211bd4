"""Each variable's scale: short where the trend depends on it, and long where it does not."""

import numpy as np

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.runtime.threads import map_parallel, split_range
from unbeknown.trend.trend_model import TrendModel

MAX_DETAILED_VARIABLES = 12  # are probed at many rows; any others at a few
DETAILED_PROBE_ROWS = 256
MAX_PROBE_CELLS = 128_000  # rows times variables, since a probe's time grows with its width
SCREENING_BUDGET = 2_400  # probes, over all variables
MAX_SCREENING_ROWS = 32  # probes per variable
MAX_SCREENED_VARIABLES = 300  # with the largest additive terms; any others get the floor
BLOCK_PROBES = 512  # are predicted at once
EFFECT_FLOOR = 0.02  # of y's variance, shared by the variables: keeps noise from being ranked
BALANCED_LABEL_VARIANCE = 0.5  # summed over two equally frequent labels
EFFECT_POWER = 1.5  # above 1, since weak variables cost more in distance than they tell
MIN_WEIGHT = 1e-3  # in the squared distance, relative to the strongest variable's
MAX_FLOOR_WEIGHT = 0.05  # of all variables at that floor, which must not drown the strong ones
LEVEL_DISTANCE = 2.0  # a change of level counts as so many standard deviations


def fit_scales(
    trend: TrendModel, values: FloatArray, is_categorical: np.ndarray, n_jobs: int | None
) -> FloatArray:
    """Return scales in standard deviations, from how far the trend moves when values are swapped.

    Every variable keeps some weight, so a query that is far out along any of them is remote.
    """
    count, unit = values.shape[1], np.where(is_categorical, 1 / LEVEL_DISTANCE, 1.0)
    if count == 1:
        return unit
    effects, strongest = np.zeros(count), np.arange(count)
    if count > MAX_DETAILED_VARIABLES:
        input_map = trend.feature_map.input_map
        additive = np.bincount(input_map.input_variables, trend.uncertainty.effects)
        used = np.unique(np.delete(input_map.input_variables, input_map.ignored))
        ranked = used[np.argsort(-additive[used], kind="stable")]
        screened = np.sort(ranked[:MAX_SCREENED_VARIABLES])
        row_count = min(SCREENING_BUDGET // len(screened), MAX_SCREENING_ROWS)
        effects[screened] = _measure_effects(trend, values, screened, row_count, n_jobs)
        strongest = screened[np.argsort(-effects[screened], kind="stable")[:MAX_DETAILED_VARIABLES]]
    row_count = max(min(DETAILED_PROBE_ROWS, MAX_PROBE_CELLS // count), MAX_SCREENING_ROWS)
    effects[strongest] = _measure_effects(trend, values, strongest, row_count, n_jobs)
    variance = trend.target_variance
    if trend.residual_scale is None:  # a rare label's probability moves in proportion to its rate
        variance *= min(1, variance / BALANCED_LABEL_VARIANCE)
    effects += EFFECT_FLOOR * variance / count
    floor = min(MIN_WEIGHT, MAX_FLOOR_WEIGHT / count)
    return unit / np.sqrt(np.maximum((effects / effects.max()) ** EFFECT_POWER, floor))


def _measure_effects(
    trend: TrendModel, values: FloatArray, variables: IntArray, row_count: int, n_jobs: int | None
) -> FloatArray:
    """Return the square of the trend's mean move, when rows take one variable from other rows."""
    row_count = min(row_count, len(values))
    rows = values[:row_count]
    donors = np.roll(values[: 2 * row_count], -(row_count // 2), axis=0)[:row_count]

    def predict(points: FloatArray) -> FloatArray:
        center, error_scale = trend.predict_within_ranges(points)
        return center if trend.residual_scale is None else np.column_stack([center, error_scale])

    baseline = predict(rows)

    def measure_block(block: slice) -> FloatArray:
        chosen = variables[block]
        swapped = np.tile(rows, (len(chosen), 1, 1))
        swapped[np.arange(len(chosen)), :, chosen] = donors[:, chosen].T
        moved = predict(np.concatenate(swapped)).reshape(len(chosen), *baseline.shape)
        return np.linalg.norm(moved - baseline, axis=2).mean(axis=1) ** 2

    blocks = split_range(len(variables), max(1, BLOCK_PROBES // row_count))
    return np.concatenate(list(map_parallel(measure_block, blocks, n_jobs)))
