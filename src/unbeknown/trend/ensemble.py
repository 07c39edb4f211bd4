"""The learners and their stack, fitted so that nothing tuned on a row flatters its error."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.runtime.threads import call_together, map_parallel
from unbeknown.trend.base import (
    LABEL_PRIOR_ROWS,
    MIN_ROWS_PER_TUNED_INPUT,
    Features,
    Learner,
    LearnerFit,
    LearningProblem,
    Prediction,
    Predictor,
)
from unbeknown.trend.folds import split_independent_rows
from unbeknown.trend.learners.additive import tune_additive_ridge
from unbeknown.trend.learners.levels import add_level_effects
from unbeknown.trend.stacking import Stack, fit_stack

MIN_START_GAIN = 0.1  # of the squared error: pays for evaluating a surface at every row
MIN_REFIT_SHARE = 0.45  # of the stack's weight: a learner with less gains too little from a refit
MIN_NESTED_ROWS = 5  # a fold of fewer rows says little about the fit on all of them


class Ensemble(NamedTuple):
    predictors: dict[str, Predictor]  # by the learner's name
    stack: Stack
    start_name: str | None = None  # of the predictor whose mean another one continues

    def predict_each(self, features: Features, with_variance: bool = False) -> list[Prediction]:
        predictions = self._predict(features, [*self.predictors], with_variance)
        return [predictions[name] for name in self.predictors]

    def predict_center(self, features: Features) -> FloatArray:
        """Return the stacked mean, without asking a learner that has no weight."""
        names = [*compress(self.predictors, self.stack.learner_weights)]
        predictions = self._predict(features, names, with_variance=False)
        unused = Prediction(np.zeros((len(features.values), len(self.stack.mean))))
        return self.combine([predictions.get(name, unused) for name in self.predictors])

    def _predict(
        self, features: Features, names: list[str], with_variance: bool
    ) -> dict[str, Prediction]:
        predictions = {}
        if start := self.start_name:
            predictions[start] = self.predictors[start].predict(features, with_variance)
            features = features._replace(start=predictions[start].mean)
        for name in names:
            if name != start:
                predictions[name] = self.predictors[name].predict(features, with_variance)
        return predictions

    def combine(self, predictions: Sequence[Prediction]) -> FloatArray:
        return self.stack.combine(np.array([prediction.mean for prediction in predictions]))


class EnsembleFit(NamedTuple):
    ensemble: Ensemble
    out_of_fold: list[Prediction]  # of the learners that it kept
    tuned_count: int  # the parameters that were tuned on the rows whose errors are measured

    def compute_own_influence(self) -> FloatArray:
        """Return (row, output): what each row's own y would add to a number's left-out centre."""
        total = np.zeros_like(self.out_of_fold[0].mean)
        for weight, part in zip(self.ensemble.stack.learner_weights, self.out_of_fold, strict=True):
            if part.own_influence is not None:
                total += weight * part.own_influence
        return total


def fit_ensemble(problem: LearningProblem, learners: Sequence[Learner]) -> EnsembleFit:
    """Fit and stack the learners. One without weight is kept only if it yields a variance."""
    targets, weights = problem.targets, problem.weights
    learners = [learner for learner in learners if learner.is_applicable(problem)]
    is_nested = problem.is_wide and len(targets) >= MIN_NESTED_ROWS
    fold_problems = _split_problem(problem) if is_nested else []
    fits, start_name = _fit_learners(problem, learners, fold_problems)
    prior = LABEL_PRIOR_ROWS * problem.is_label
    mean = (weights @ targets + prior) / (weights.sum() + prior * targets.shape[1])
    means = np.array([fit.out_of_fold.mean for fit in fits])
    if problem.is_label and not is_nested:
        # Each tuned parameter draws a left-out prediction towards its target, as a coefficient
        # would. Labels are so noisy that this would decide the weights.
        is_tuned = np.array([learner.is_tuned for learner in learners])
        leverage = min(problem.tuned_count / len(targets), 1 / MIN_ROWS_PER_TUNED_INPUT)
        means[is_tuned] -= leverage * (targets - means[is_tuned])
    stack = fit_stack(problem.is_label, means, targets, weights, mean)

    has_variance = np.array([fit.out_of_fold.variance is not None for fit in fits])
    kept = np.flatnonzero((stack.learner_weights > 0) | has_variance)
    is_leading = stack.learner_weights > MIN_REFIT_SHARE * stack.learner_weights.sum()
    predictors = {}
    for i in kept:
        predictor, _, refit = fits[i]
        predictors[learners[i].name] = refit() if refit and is_leading[i] else predictor
    is_continued = any(learners[i].needs_start for i in kept)
    # Nested folds still share each learner's weight, and the choice among learners or none.
    return EnsembleFit(
        Ensemble(predictors, stack.select(kept), start_name if is_continued else None),
        [fits[i].out_of_fold for i in kept],
        len(learners) + (max(len(learners) - 1, 1) if is_nested else problem.tuned_count),
    )


def _fit_learners(
    problem: LearningProblem,
    learners: list[Learner],
    fold_problems: list[tuple[LearningProblem, IntArray]],
) -> tuple[list[LearnerFit], str | None]:
    """Fit in parallel. Also return the name of the tuned learner that another one starts from."""

    def fit_learner(problem: LearningProblem, learner: Learner) -> LearnerFit:
        fit = learner.fit(problem)
        if learner.is_tuned and fold_problems:
            fit = fit._replace(out_of_fold=fit.out_of_fold._replace(own_influence=None))
            for fold_problem, test in fold_problems:
                predictor = learner.fit(fold_problem).predictor
                fit.out_of_fold.mean[test] = predictor.predict(problem.features.take(test)).mean
        return fit

    def fit_stage(
        problem: LearningProblem, stage: list[Learner], title: str | None = "Learning"
    ) -> dict[str, LearnerFit]:
        fits = map_parallel(partial(fit_learner, problem), stage, problem.n_jobs, title)
        return {learner.name: fit for learner, fit in zip(stage, fits, strict=True)}

    def fit_in_sequence() -> tuple[dict[str, LearnerFit], str]:
        fits = fit_stage(problem, [learner for learner in learners if learner.is_tuned])
        name = _select_start(problem, fits)
        return fits | fit_stage(replace(problem, start=fits[name]), continuing), name

    if not (continuing := [learner for learner in learners if learner.needs_start]):
        return [*fit_stage(problem, learners).values()], None
    others = [learner for learner in learners if not (learner.is_tuned or learner.needs_start)]
    results = call_together(
        lambda: fit_stage(problem, others, None), fit_in_sequence, problem.n_jobs
    )
    fits, (sequence_fits, start_name) = results
    return [(fits | sequence_fits)[learner.name] for learner in learners], start_name


def _select_start(problem: LearningProblem, fits: dict[str, LearnerFit]) -> str:
    """Return the first of `fits`, which is the cheapest, unless another is clearly better.

    Boosting gets labels' fits only as a column, for which the cheapest serves.
    """
    losses = np.empty(len(fits))
    for index, (_, left_out, _) in enumerate(fits.values()):
        losses[index] = problem.compute_squared_error(left_out)
        if left_out.variance is not None:  # the trees must also unlearn the start's own noise
            losses[index] *= 1 + np.mean(problem.weights * left_out.variance)
    losses[0] *= 0 if problem.is_label else 1 - MIN_START_GAIN
    return [*fits][losses.argmin()]


def _split_problem(problem: LearningProblem) -> list[tuple[LearningProblem, IntArray]]:
    """Return each fold's own problem, with penalties tuned anew, and its test rows."""

    def build_problem(split: tuple[IntArray, IntArray]) -> tuple[LearningProblem, IntArray]:
        train, test = split
        features, targets = problem.features.take(train), problem.targets[train]
        weights = problem.weights[train]
        fold_problem = replace(
            problem,
            features=features,
            targets=targets,
            weights=weights,
            folds=split_independent_rows(len(train)),  # only its predictor is used
            additive=tune_additive_ridge(problem.basis, features.splines, targets, weights),
            extended_rows=None,
            needs_variance=False,
        )
        return add_level_effects(fold_problem), test

    return [*map_parallel(build_problem, problem.folds.get_splits(), problem.n_jobs)]
