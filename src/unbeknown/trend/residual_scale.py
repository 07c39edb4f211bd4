"""The noise model: how large the trend's errors are, as a function of the variables."""

from typing import NamedTuple

import numpy as np

from unbeknown.core.records import FloatArray
from unbeknown.data.unique_rows import MIN_LEARNING_ROWS
from unbeknown.trend.preprocessing.basis import FAMILY_COUNT, LINEAR, SPLINE, Basis, find_knots
from unbeknown.trend.ridge import LinearPredictor, Ridge

MAX_ROWS = 4_000  # determine a smooth scale to a few percent
CENTER_KNOT_COUNT = 5
# Per family: lines, splines and indicators of the inputs, then the line and splines of the trend.
INITIAL_PENALTIES = np.array([100.0, 300, 100, 3, 30])
TUNING_STEPS = 3
MIN_ROWS_PER_BLOCK = 4  # with fewer, a penalty per input picks out chance patterns in the errors
MAX_STEPS = 12  # a step lowers a scale by at most e, so these span a ratio of 10⁵
STEP_TOLERANCE = 0.3  # of a log scale: convergence is quadratic from there
ERROR_FLOOR = 0.1  # of its own scale is added to each error, so that exact fits stay finite
MAX_RELATIVE_ERROR = 6.0  # scales: a larger error counts as this, for robustness
MIN_MEAN_ERROR = 1e-9  # of a standardised target; below single-precision rounding


class ResidualScaleModel(NamedTuple):
    """The expected absolute error: log-additive in the inputs and in the trend itself."""

    center_knots: FloatArray
    log_scale: LinearPredictor
    limits: tuple[float, float]  # of the log scale over the training rows

    def predict(self, splines: FloatArray, center: FloatArray) -> FloatArray:
        on_splines, on_center = np.split(self.log_scale.slope[:, 0], [splines.shape[1]])
        log_scale = splines @ on_splines + _expand_center(center, self.center_knots) @ on_center
        return np.exp((log_scale + self.log_scale.intercept).clip(*self.limits))


def _expand_center(center: FloatArray, knots: FloatArray) -> FloatArray:
    return np.hstack([center, np.abs(center - knots)])


def fit_residual_scale(
    basis: Basis,
    splines: FloatArray,
    center: FloatArray,
    errors: FloatArray,
    weights: FloatArray,
    max_rows: int = MAX_ROWS,
    n_jobs: int | None = 1,
) -> tuple[ResidualScaleModel, FloatArray]:
    """Fit a gamma regression to the absolute `errors` (row, 1) of the first weighted rows.

    Also returns every row's scale, from a fit that has not seen that row's error.
    """
    rows = np.flatnonzero(weights)[:max_rows]
    weights = weights[rows] * weights[rows].sum() / np.sum(weights[rows] ** 2)  # as Kish's count
    size, knots = np.abs(errors[rows]), find_knots(center[rows, 0], CENTER_KNOT_COUNT)
    design = np.hstack([splines[rows], _expand_center(center[rows], knots)])
    log_mean = float(np.log(np.average(size[:, 0], weights=weights) + MIN_MEAN_ERROR))
    if len(rows) < MIN_LEARNING_ROWS:
        constant = LinearPredictor(np.zeros((design.shape[1], 1)), np.array([log_mean]))
        model = ResidualScaleModel(knots, constant, (log_mean, log_mean))
        return model, model.predict(splines, center)

    center_families = np.repeat([LINEAR, SPLINE], [1, len(knots)])
    family = np.append(basis.column_families, center_families + FAMILY_COUNT)
    block = np.append(basis.column_blocks + FAMILY_COUNT, center_families)
    if len(rows) < MIN_ROWS_PER_BLOCK * len(np.unique(block)):
        block = family
    ridge = Ridge(design, weights, INITIAL_PENALTIES[family], n_jobs, overwrite_x=True)
    log_scale = np.full_like(size, log_mean)
    for step in range(MAX_STEPS):  # Fisher scoring, whose weights are constant for this model
        relative = np.minimum((size + MIN_MEAN_ERROR) * np.exp(-log_scale), MAX_RELATIVE_ERROR)
        working = log_scale + (relative + ERROR_FLOOR) / (1 + ERROR_FLOOR) - 1
        if step < TUNING_STEPS:
            ridge.tune(working, block, family, 1)
        previous, log_scale = log_scale, ridge.predict_in_sample(working)
        if step >= TUNING_STEPS and np.abs(log_scale - previous).max() < STEP_TOLERANCE:
            break
    model = ResidualScaleModel(knots, ridge.fit(working), (log_scale.min(), log_scale.max()))
    scale = model.predict(splines, center)
    left_out = working - (working - log_scale) / (1 - ridge.leverage[:, None])
    scale[rows] = np.exp(left_out[:, 0].clip(*model.limits))
    return model, scale
