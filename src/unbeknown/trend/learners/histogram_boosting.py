"""LightGBM on every row of a large table, started from the level effects and a smooth fit."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.runtime.threads import map_parallel
from unbeknown.trend.base import Features, LearnerFit, LearningProblem, Prediction
from unbeknown.trend.learners.lightgbm_trees import convert_trees, import_lightgbm
from unbeknown.trend.learners.tree_design import TreeDesign, fit_tree_design
from unbeknown.trend.learners.trees import Float32Array, Forest, merge_forests

MIN_ROWS = 10_001  # up to 10,000, our randomised trees are as accurate in a fraction of the time
MAX_LABELS = 20  # each label needs trees of its own
MAX_HELD_OUT_SHARE = 0.25  # of all rows per fit, which sets the number of fits
ROUND_BUDGET = 15_000  # rounds times √rows: larger trees need fewer rounds
ROUND_COUNT_BOUNDS = (35, 50)  # twice as many, with shorter steps, gain under 1%
TOTAL_STEP = 9.0  # rounds times the learning rate, which converges from a smooth start
EARLY_STOPPING_ROUNDS = 7
MIN_LEAVES = 63
LEAVES_PER_ROOT_ROW = 0.4  # so that finding the splits never costs more than reading the rows
PARAMETERS = {
    "max_depth": 12,  # a query descends to the depth of each tree's deepest leaf
    "min_data_in_leaf": 10,
    "lambda_l2": 5.0,
    "feature_fraction": 0.8,  # makes the fits differ, so that their mean gains
    "bin_construct_sample_cnt": 20_000,  # locates 255 bins well enough
    "num_threads": 1,  # OpenMP's threads would fight ours, and do not survive a fork
    "force_row_wise": True,  # in place of a timed choice
    "deterministic": True,
    "verbosity": -1,
}
# Coarser bins and longer steps, since a round grows one tree per label.
MULTICLASS_PARAMETERS = {
    "objective": "multiclass",
    "learning_rate": 0.3,
    "min_data_in_leaf": 5,
    "lambda_l2": 1.0,
    "max_bin": 63,
    "feature_fraction": 0.6,
}


class HistogramBoostingPredictor(NamedTuple):
    design: TreeDesign
    forests: list[Forest]  # per output; two labels share one

    def predict(self, features: Features, with_variance: bool = False) -> Prediction:
        x, start = self.design.build(features)
        score = start + _sum_trees(self.forests, x)
        return Prediction(_to_probabilities(score) if self.design.is_label else score)


class HistogramBoostingLearner:
    name = "LightGBM"
    is_tuned = False
    needs_start = True
    row_limit: int | None = None

    def is_applicable(self, problem: LearningProblem) -> bool:
        return len(problem.all_rows.inputs) >= MIN_ROWS and problem.targets.shape[1] <= MAX_LABELS

    def fit(self, problem: LearningProblem) -> LearnerFit:
        """Fit one booster per fold, stopped early on that fold. Queries get their mean."""
        design, (x, held_out_x, start, weights) = fit_tree_design(problem)
        rows, splits = problem.all_rows, _split_rows(problem)
        y = rows.targets.argmax(axis=1) if problem.is_label else rows.targets[:, 0]
        lightgbm, parameters = import_lightgbm(), _select_parameters(problem)

        round_count = int(np.clip(ROUND_BUDGET / np.sqrt(len(y)), *ROUND_COUNT_BOUNDS))

        # A label's held-out rows have the sample's weights, which undo its oversampling.
        test_weights = problem.weights if problem.is_label else weights

        def build_dataset(x: Float32Array, part: IntArray, weights: FloatArray) -> Any:
            score = start[part].squeeze()
            return lightgbm.Dataset(x[part], y[part], weight=weights[part], init_score=score)

        def fit_fold(fold: int) -> list[Forest]:
            train, test = splits[fold]
            stopping = lightgbm.early_stopping(EARLY_STOPPING_ROUNDS, verbose=False)
            booster = lightgbm.train(
                {"learning_rate": TOTAL_STEP / round_count, "seed": fold} | parameters,
                build_dataset(x, train, weights),
                round_count,
                valid_sets=[build_dataset(held_out_x, test, test_weights)],
                callbacks=[stopping],
                keep_training_booster=True,  # or it is rebuilt from its text, on OpenMP's threads
            )
            return convert_trees(booster.model_to_string(), start.shape[1])

        fits = list(map_parallel(fit_fold, range(len(splits)), problem.n_jobs))
        score = start[: len(problem.targets)].copy()
        for forests, (_, test) in zip(fits, splits, strict=True):
            score[test] += _sum_trees(forests, held_out_x[test])
        forests = [merge_forests(parts, 1 / len(fits)) for parts in zip(*fits, strict=True)]
        out_of_fold = Prediction(_to_probabilities(score) if problem.is_label else score)
        return LearnerFit(HistogramBoostingPredictor(design, forests), out_of_fold)


def _sum_trees(forests: list[Forest], x: Float32Array) -> FloatArray:
    by_column = np.ascontiguousarray(x.T)
    return np.hstack([forest.predict(by_column) for forest in forests])


def _to_probabilities(score: FloatArray) -> FloatArray:
    """Return the softmax of `score`. A single column is the second of two labels' log-odds."""
    return softmax(np.hstack([0 * score, score]) if score.shape[1] == 1 else score, axis=1)


def _select_parameters(problem: LearningProblem) -> dict[str, Any]:
    label_count, row_count = problem.targets.shape[1], len(problem.all_rows.inputs)
    parameters = PARAMETERS | {
        "num_leaves": max(MIN_LEAVES, int(LEAVES_PER_ROOT_ROW * row_count**0.5))
    }
    if not problem.is_label:
        return parameters | {"objective": "regression"}
    if label_count == 2:
        return parameters | {"objective": "binary"}
    return parameters | MULTICLASS_PARAMETERS | {"num_class": label_count}


def _split_rows(problem: LearningProblem) -> list[tuple[IntArray, IntArray]]:
    """Return each fit's training rows among all rows, and its test rows among the sample's."""
    folds, count = problem.all_rows.folds, len(problem.targets)
    fold_index = folds.fold_index
    if folds.is_independent:  # only the sample's rows need to be held out
        fit_count = max(2, int(np.ceil(count / len(fold_index) / MAX_HELD_OUT_SHARE)))
        fold_index = np.append(np.arange(count) % fit_count, np.full(len(fold_index) - count, -1))
    splits = folds._replace(fold_index=fold_index).get_splits()
    return [(train, test[test < count]) for train, test in splits if test[0] < count]
