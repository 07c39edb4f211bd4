"""One piecewise-linear curve per variable: a Bayesian linear model on the spline features."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.trend.base import (
    Features,
    LearnerFit,
    LearningProblem,
    Prediction,
    predict_out_of_fold,
)
from unbeknown.trend.preprocessing.basis import Basis
from unbeknown.trend.ridge import (
    LinearPosterior,
    LinearPredictor,
    Ridge,
    solve_normal_equations,
    sum_squares,
)

INITIAL_PENALTIES = np.array([3.0, 10.0, 3.0])  # per family: splines start smoother than lines
TUNING_ROUNDS = 6  # the left-out error has stopped falling by then


def tune_additive_ridge(
    basis: Basis,
    splines: FloatArray,
    targets: FloatArray,
    weights: FloatArray,
    n_jobs: int | None = 1,
) -> Ridge:
    """Return a ridge with a tuned penalty for each input's line, splines and indicators."""
    ridge = Ridge(splines, weights, INITIAL_PENALTIES[basis.column_families], n_jobs)
    ridge.tune(targets, basis.column_blocks, basis.column_families, TUNING_ROUNDS)
    return ridge


def compute_term_variances(basis: Basis, ridge: Ridge, targets: FloatArray) -> FloatArray:
    """Return the variance over the training rows of each input's additive term."""
    slope, inputs = ridge.fit(targets).slope, basis.column_inputs
    block_gram = ridge.gram * (inputs[:, None] == inputs)
    return np.bincount(inputs, np.sum(slope * (block_gram @ slope), axis=1)) / ridge.total_weight


class AdditivePredictor(NamedTuple):
    linear: LinearPredictor
    posterior: LinearPosterior
    column_inputs: IntArray

    def predict(self, features: Features, with_variance: bool = False) -> Prediction:
        mean = self.linear.predict(features.splines)
        if not with_variance:
            return Prediction(mean)
        whitened = self.posterior.whiten(features.splines)
        by_column = (features.splines - self.posterior.center) * (whitened @ self.posterior.root)
        shape = len(self.column_inputs), features.values.shape[1]
        by_input = by_column @ csr_array(
            (np.ones(shape[0]), self.column_inputs, np.arange(shape[0] + 1)), shape
        )
        variance = sum_squares(whitened) + self.posterior.intercept_variance
        return Prediction(mean, variance, variance_by_input=np.maximum(by_input, 0))


class AdditiveLearner:
    name = "curves"
    is_tuned = True
    needs_start = False
    row_limit: int | None = None

    def is_applicable(self, problem: LearningProblem) -> bool:
        return True

    def fit(self, problem: LearningProblem) -> LearnerFit:
        ridge, targets = problem.additive, problem.targets
        inputs = problem.basis.column_inputs
        if problem.extended_rows is not None:
            return _fit_all_rows(problem)
        return LearnerFit(
            AdditivePredictor(
                ridge.fit(targets), ridge.get_posterior(problem.needs_variance), inputs
            ),
            predict_out_of_fold(ridge, targets, problem.folds),
        )


def _fit_all_rows(problem: LearningProblem) -> LearnerFit:
    """Sum each fold's normal equations over blocks of rows, and keep the sample's penalties."""
    rows, count, splines = problem.all_rows, len(problem.targets), problem.features.splines
    fold_index = rows.folds.fold_index.copy()
    fold_count = int(fold_index.max()) + 1
    if rows.folds.is_independent:  # only the sample's rows need to be held out
        fold_index[count:] = fold_count

    def sum_block(features: Features, block: slice) -> dict[int, FloatArray]:
        table = np.hstack(
            [np.ones((len(features.splines), 1)), features.splines, rows.targets[block]]
        )
        table *= np.sqrt(rows.weights[block, None])
        parts = {fold: table[fold_index[block] == fold] for fold in np.unique(fold_index[block])}
        return {fold: part.T @ part for fold, part in parts.items()}

    width, penalty = 1 + splines.shape[1] + rows.targets.shape[1], problem.additive.penalty
    products = np.zeros((fold_count + 1, width, width))
    for sums in problem.map_blocks(sum_block):
        for fold, product in sums.items():
            products[fold] += product
    left_out = np.empty_like(problem.targets)
    for train, test in problem.folds.get_splits():
        folds = np.append(np.unique(fold_index[train]), fold_count)
        linear, _ = solve_normal_equations(products[folds].sum(axis=0), penalty)
        left_out[test] = linear.predict(splines[test])
    linear, posterior = solve_normal_equations(products.sum(axis=0), penalty)
    predictor = AdditivePredictor(linear, posterior, problem.basis.column_inputs)
    return LearnerFit(predictor, Prediction(left_out, posterior.compute_variance(splines)))
