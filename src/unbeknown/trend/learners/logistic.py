"""Multinomial logistic regression, on the linear features or on their splines."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from unbeknown.core.records import FloatArray
from unbeknown.trend.base import Features, LearnerFit, LearningProblem, Prediction
from unbeknown.trend.cross_entropy import compute_cross_entropy
from unbeknown.trend.ridge import LinearPredictor, invert_cholesky, sum_squares
from unbeknown.trend.sampling import MAX_SAMPLE_ROWS

PRIOR_PENALTIES = np.array([1.0, 16.0])  # of a line and of a spline: worth one coefficient each
TUNING_ROUNDS = 2  # of the two penalties; further ones lowered no left-out loss
TUNING_ROWS = 2_000  # a prior does not depend on the number of rows, and these determine it
MAX_LINEAR_ROWS = 2_000  # with more, the splines' penalty finds out whether lines suffice
INTERCEPT_PENALTY = 0.01  # only keeps a label that a fold lacks finite
TYPICAL_CURVATURE = 1 / 20  # p·(1 − p) of a fitted row, for the preconditioner
FEW_LABELS = 100  # cost little time, however few rows each has
MIN_ROWS_PER_LABEL = 5  # on average: fewer place no hyperplane
OPTIMIZER_OPTIONS = {"maxiter": 25, "ftol": 1e-5}  # enough once preconditioned


class LogisticPredictor(NamedTuple):
    logits: LinearPredictor  # on the leading spline features

    def predict(self, features: Features, with_variance: bool = False) -> Prediction:
        x = features.splines[:, : len(self.logits.slope)]
        return Prediction(softmax(self.logits.predict(x), axis=1))


class LogisticLearner:
    is_tuned = False  # two penalties flatter no error
    needs_start = False
    row_limit: int | None = MAX_SAMPLE_ROWS

    def __init__(self, uses_splines: bool) -> None:
        self.uses_splines = uses_splines
        self.name = "logistic curves" if uses_splines else "logistic"

    def is_applicable(self, problem: LearningProblem) -> bool:
        row_count, label_count = problem.targets.shape
        is_sparse = label_count > max(FEW_LABELS, row_count / MIN_ROWS_PER_LABEL)
        is_redundant = not self.uses_splines and (
            row_count > MAX_LINEAR_ROWS or not len(problem.basis.knots)
        )
        return problem.is_label and not is_sparse and not is_redundant

    def fit(self, problem: LearningProblem) -> LearnerFit:
        line_count, y = problem.features.linear.shape[1], problem.targets
        columns = slice(None if self.uses_splines else line_count)
        x, center = problem.additive.x[:, columns], problem.additive.center[columns]
        family = (np.arange(x.shape[1]) >= line_count).astype(np.int64)
        rows = slice(TUNING_ROWS)
        penalty = _tune_penalties(x[rows], y[rows], problem.weights[rows], family)

        splits = problem.folds.get_splits()
        fit_weights = np.tile(problem.weights, (len(splits) + 1, 1))
        for weights, (_, test) in zip(fit_weights, splits, strict=False):
            weights[test] = 0
        *by_fold, final = _fit_together(x, y, fit_weights, penalty)
        left_out = np.empty_like(y)
        for logits, (_, test) in zip(by_fold, splits, strict=True):
            left_out[test] = softmax(logits.predict(x[test]), axis=1)
        final = final._replace(intercept=final.intercept - center @ final.slope)
        return LearnerFit(LogisticPredictor(final), Prediction(left_out))


def _tune_penalties(
    x: FloatArray, y: FloatArray, weights: FloatArray, family: np.ndarray
) -> FloatArray:
    """Return each column's penalty, by MacKay's updates under Laplace's approximation.

    The labels of a row share one curvature: the mean over the directions that change a probability.
    """
    direction_count, penalties = max(y.shape[1] - 1, 1), PRIOR_PENALTIES
    for _ in range(TUNING_ROUNDS):
        (logits,) = _fit_together(x, y, weights[None], penalties[family])
        curvature = weights * (1 - sum_squares(softmax(logits.predict(x), axis=1)))
        scaled = x * np.sqrt(np.maximum(curvature, 0) / direction_count)[:, None]
        root = invert_cholesky(scaled.T @ scaled + np.diag(penalties[family]))
        freedom = direction_count * (1 - penalties[family] * sum_squares(root.T))
        squares = np.bincount(family, sum_squares(logits.slope), len(penalties))
        penalties = (np.bincount(family, freedom, len(penalties)) + 1) / (
            squares + 1 / PRIOR_PENALTIES
        )
    return penalties[family]


def _fit_together(
    features: FloatArray, y: FloatArray, weights: FloatArray, penalty: FloatArray
) -> list[LinearPredictor]:
    """Return the logits of one fit per row of `weights` (fit, row), solved as one problem."""
    (row_count, label_count), fit_count = y.shape, len(weights)
    x = np.column_stack([features, np.ones(row_count)])
    penalty = np.append(penalty, INTERCEPT_PENALTY)
    root = invert_cholesky(x.T @ x * TYPICAL_CURVATURE + np.diag(penalty))
    whitened, prior = root @ x.T, (root * penalty) @ root.T
    weights, indicators = weights[:, None], np.ascontiguousarray(y.T)

    def compute_loss(flat: FloatArray) -> tuple[float, FloatArray]:
        theta = flat.reshape(-1, len(root))
        logits = (theta @ whitened).reshape(fit_count, label_count, row_count)
        loss, residuals = compute_cross_entropy(logits, indicators, weights)
        prior_gradient = theta @ prior
        gradient = residuals.reshape(-1, row_count) @ whitened.T + prior_gradient
        return loss + np.vdot(theta, prior_gradient) / 2, gradient.ravel()

    start = np.zeros((fit_count, label_count, len(root)))
    result = minimize(
        compute_loss, start.ravel(), jac=True, method="L-BFGS-B", options=OPTIMIZER_OPTIONS
    )
    coefficients = np.ascontiguousarray((result.x.reshape(start.shape) @ root).mT)
    return [LinearPredictor(part[:-1], part[-1]) for part in coefficients]
