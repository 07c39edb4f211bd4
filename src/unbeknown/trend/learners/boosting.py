"""Boosted randomised trees, grown in all folds at once so that they yield left-out predictions."""

from typing import NamedTuple

import numpy as np

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.data.unique_rows import MIN_LEARNING_ROWS
from unbeknown.runtime.threads import map_parallel
from unbeknown.trend.base import (
    Features,
    LearnerFit,
    LearningProblem,
    Prediction,
    predict_out_of_fold,
)
from unbeknown.trend.learners.histogram_boosting import HistogramBoostingLearner
from unbeknown.trend.learners.random_trees import grow_trees
from unbeknown.trend.learners.trees import Float32Array, Forest, merge_forests
from unbeknown.trend.ridge import LinearPredictor
from unbeknown.trend.sampling import MAX_SAMPLE_ROWS

STEP_PER_ROUND = 1.8  # trees times their learning rate, between two measurements of the error
TREES_PER_ROUND = 24
COARSE_TREES_PER_ROUND = 16  # beside LightGBM, or with many labels: finer steps do not pay there
MAX_FINE_OUTPUTS = 20
MAX_ROUNDS = 20  # bounds the time of a fit and of a query
ROUND_BUDGET = 2_000  # further rounds times outputs, since every leaf holds every label
MIN_ROUNDS = 2
REFIT_ROUND_FACTOR = 1.5  # times the folds' rounds: more rows support more trees
MIN_PARALLEL_ROWS = 4_000  # with fewer, a round is too short to share among threads
MIN_SAMPLED_SHARE = 0.25  # of the rows: with less, these trees add nothing to LightGBM's
MIN_RELATIVE_IMPROVEMENT = 0.003  # a round that lowers the error by less is the last
# Of the additive curves, from which the trees start. They then spend fewer splits on smooth slopes,
# and still err in other ways than the curves do.
CURVE_SHARE = 0.5
MIN_CURVE_ROWS_PER_INPUT = 20  # with fewer, the curves' tuning would flatter the trees' errors


class BoostingPredictor(NamedTuple):
    forest: Forest
    start: LinearPredictor  # on the spline features

    def predict(self, features: Features, with_variance: bool = False) -> Prediction:
        trees = self.forest.predict(_to_column_major(features.linear))
        return Prediction(self.start.predict(features.splines) + trees)


class _Booster(NamedTuple):
    """Some training rows, and what their trees have learned so far."""

    x: Float32Array
    residuals: Float32Array
    weights: Float32Array
    column_gains: FloatArray
    tree_count: int  # per round
    rng: np.random.Generator

    def grow_round(self) -> Forest:
        return grow_trees(*self[:5], STEP_PER_ROUND / self.tree_count, self.rng)


class BoostingLearner:
    name = "boosted trees"
    is_tuned = False
    needs_start = False
    row_limit: int | None = MAX_SAMPLE_ROWS

    def is_applicable(self, problem: LearningProblem) -> bool:
        is_large = len(problem.all_rows.targets) > MAX_SAMPLE_ROWS / MIN_SAMPLED_SHARE
        is_superseded = is_large and HistogramBoostingLearner().is_applicable(problem)
        return len(problem.targets) >= MIN_LEARNING_ROWS and not is_superseded

    def fit(self, problem: LearningProblem) -> LearnerFit:
        """Queries get the mean of the folds' trees or, after a refit, trees grown on all rows."""
        row_count, input_count = len(problem.targets), problem.basis.input_count
        shared = (
            problem.targets * CURVE_SHARE * (row_count >= MIN_CURVE_ROWS_PER_INPUT * input_count)
        )
        curves = problem.additive.fit(shared)
        start = predict_out_of_fold(problem.additive, shared, problem.folds)
        y = problem.targets - start.mean
        rounds, left_out, intercept = _boost_folds(problem, y)
        curves = curves._replace(intercept=curves.intercept + intercept)

        def refit() -> BoostingPredictor:
            booster = _start_booster(problem, y - intercept, np.arange(row_count))
            parts = [booster.grow_round() for _ in range(round(REFIT_ROUND_FACTOR * len(rounds)))]
            return BoostingPredictor(merge_forests(parts, 1.0), curves)

        forest = merge_forests([part for kept in rounds for part in kept], 1 / len(rounds[0]))
        # Beside LightGBM, which has had all rows, a refit gains too little for its time.
        has_lightgbm = HistogramBoostingLearner().is_applicable(problem)
        return LearnerFit(
            BoostingPredictor(forest, curves),
            Prediction(start.mean + left_out, own_influence=start.own_influence),
            None if has_lightgbm else refit,
        )


def _boost_folds(
    problem: LearningProblem, y: FloatArray
) -> tuple[list[list[Forest]], FloatArray, FloatArray]:
    """Boost until the left-out error stops falling.

    Returns the forests by round and fold, the left-out predictions, and the mean intercept.
    """
    splits, weights, left_out = problem.folds.get_splits(), problem.weights, np.empty_like(y)
    intercepts, folds = [], []
    for train, test in splits:
        intercepts.append(np.average(y[train], axis=0, weights=weights[train]))
        left_out[test] = intercepts[-1]
        test_x = _to_column_major(problem.features.linear[test])
        folds.append((_start_booster(problem, y - intercepts[-1], train), test_x))

    def grow_fold(fold: tuple[_Booster, Float32Array]) -> tuple[Forest, FloatArray]:
        forest = fold[0].grow_round()
        return forest, forest.predict(fold[1])

    rounds: list[list[Forest]] = []
    error, n_jobs = np.inf, problem.n_jobs if len(y) >= MIN_PARALLEL_ROWS else 1
    for _ in range(min(MAX_ROUNDS, MIN_ROUNDS + ROUND_BUDGET // y.shape[1])):
        candidate, grown = left_out.copy(), list(map_parallel(grow_fold, folds, n_jobs))
        for (_, step), (_, test) in zip(grown, splits, strict=True):
            candidate[test] += step
        previous_error, error = error, np.sum(weights @ (candidate - y) ** 2)
        if error >= previous_error:
            break
        left_out = candidate
        rounds.append([forest for forest, _ in grown])
        if error > previous_error * (1 - MIN_RELATIVE_IMPROVEMENT):
            break
    return rounds, left_out, np.mean(intercepts, axis=0)


def _start_booster(problem: LearningProblem, y: FloatArray, rows: IntArray) -> _Booster:
    x = _to_column_major(problem.features.linear[rows])
    weights, rng = problem.weights[rows].astype(np.float32), problem.rng.spawn(1)[0]
    is_coarse = y.shape[1] > MAX_FINE_OUTPUTS or HistogramBoostingLearner().is_applicable(problem)
    tree_count = COARSE_TREES_PER_ROUND if is_coarse else TREES_PER_ROUND
    return _Booster(x, y[rows].astype(np.float32), weights, np.zeros(len(x)), tree_count, rng)


def _to_column_major(table: FloatArray) -> Float32Array:
    return np.array(table.T, np.float32, order="C")
