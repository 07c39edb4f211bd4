"""Level effects as an offset: a learner fits what the categories' effects leave of the target."""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from unbeknown.core.records import IntArray
from unbeknown.trend.base import (
    Features,
    Learner,
    LearnerFit,
    LearningProblem,
    LevelFit,
    Prediction,
    Predictor,
)
from unbeknown.trend.folds import Folds
from unbeknown.trend.level_effects import LevelEffects, fit_level_effects

FOLD_COUNT = 5  # for independent rows: a left-out effect rests on four fifths of its level's rows
TUNING_ROUNDS = 4  # of the additive penalties, once the effects are subtracted
MAX_CELLS = 100_000_000  # rows times categories times outputs: bounds the left-out effects


def add_level_effects(problem: LearningProblem) -> LearningProblem:
    """Return the problem with `levels`, for the categories that its indicators cannot cover.

    Those are the ones with too many levels, and all of them if the sample lacks some rows.
    """
    basis, rows, count = problem.basis, problem.all_rows, len(problem.targets)
    inputs = basis.categorical_inputs
    if len(rows.inputs) == count:
        codes = rows.inputs[:, inputs].astype(np.int64).T
        repeated_counts = [np.count_nonzero(np.bincount(code) > 1) for code in codes]
        indicator_counts = np.bincount(basis.indicator_inputs, minlength=rows.inputs.shape[1])
        inputs = inputs[indicator_counts[inputs] < repeated_counts]
    if not 0 < len(inputs) * rows.targets.size <= MAX_CELLS:
        return replace(problem, levels=None)

    slope = problem.additive.fit(problem.targets).slope
    slope[np.isin(basis.column_inputs, inputs)] = 0
    other_terms = np.vstack([*problem.map_blocks(lambda features, _: features.splines @ slope)])
    codes = np.ascontiguousarray(rows.inputs[:, inputs].T, np.int64)
    effects, left_out = fit_level_effects(
        inputs,
        codes,
        rows.targets - other_terms,
        rows.weights,
        split_levels(rows.folds),
        problem.n_jobs,
    )
    additive, remaining = copy(problem.additive), problem.targets - left_out[:count].sum(axis=1)
    additive.tune(remaining, basis.column_blocks, basis.column_families, TUNING_ROUNDS)
    return replace(problem, levels=LevelFit(effects, left_out, additive))


def split_levels(folds: Folds) -> list[tuple[IntArray, IntArray]]:
    """Return the training rows and the test rows from which left-out level effects come."""
    if folds.is_independent:
        folds = folds._replace(fold_index=np.arange(len(folds.fold_index)) % FOLD_COUNT)
    return folds.get_splits()


def subtract_level_effects(problem: LearningProblem) -> LearningProblem:
    """Return the problem whose targets lack their left-out level effects."""
    if problem.levels is None:
        return problem
    offset, rows = problem.levels.left_out.sum(axis=1), problem.extended_rows
    return replace(
        problem,
        targets=problem.targets - offset[: len(problem.targets)],
        extended_rows=rows and rows._replace(targets=rows.targets - offset),
        additive=problem.levels.additive,
    )


class LevelOffsetPredictor(NamedTuple):
    effects: LevelEffects
    remainder: Predictor

    def predict(self, features: Features, with_variance: bool = False) -> Prediction:
        prediction = self.remainder.predict(features, with_variance)
        offset = self.effects.look_up(features.values).sum(axis=1)
        return prediction._replace(mean=prediction.mean + offset)


def remove_level_offset(problem: LearningProblem, fit: LearnerFit) -> LearnerFit:
    """Return the fit of what the level effects leave, from that of a `LevelOffsetLearner`."""
    if problem.levels is None or not isinstance(fit.predictor, LevelOffsetPredictor):
        return fit
    offset = problem.levels.left_out[: len(problem.targets)].sum(axis=1)
    return LearnerFit(fit.predictor.remainder, Prediction(fit.out_of_fold.mean - offset))


class LevelOffsetLearner:
    """Wraps a least-squares learner, so that it knows a level that its own rows lack."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self.name, self.is_tuned, self.row_limit = learner.name, learner.is_tuned, learner.row_limit
        self.needs_start = learner.needs_start

    def is_applicable(self, problem: LearningProblem) -> bool:
        return self.learner.is_applicable(problem)

    def fit(self, problem: LearningProblem) -> LearnerFit:
        fit = self.learner.fit(subtract_level_effects(problem))
        if (levels := problem.levels) is None:
            return fit
        fit.out_of_fold.mean[:] += levels.left_out[: len(problem.targets)].sum(axis=1)
        wrap, refit = partial(LevelOffsetPredictor, levels.effects), fit.refit
        return LearnerFit(wrap(fit.predictor), fit.out_of_fold, refit and (lambda: wrap(refit())))
