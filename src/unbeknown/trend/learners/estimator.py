"""The user's scikit-learn estimator as a learner. It is given the user's own columns and target."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from inspect import Parameter, signature
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from sklearn.base import clone
lazy from sklearn.dummy import DummyClassifier

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.data.target import Target
from unbeknown.data.training_set import TrainingSet
from unbeknown.runtime.errors import InputError
from unbeknown.settings import Settings
from unbeknown.trend.base import Features, LearnerFit, LearningProblem, Prediction
from unbeknown.trend.ensemble import Ensemble, EnsembleFit, fit_ensemble
from unbeknown.trend.learners.additive import AdditiveLearner
from unbeknown.trend.learners.levels import LevelOffsetLearner
from unbeknown.trend.learners.surface import SurfaceLearner
from unbeknown.trend.preprocessing.decoding import TableDecoder, fit_table_decoder
from unbeknown.trend.preprocessing.inputs import InputMap
from unbeknown.trend.preprocessing.log_transform import LogTransform
from unbeknown.trend.stacking import fit_stack

VARIANCE_LEARNERS = LevelOffsetLearner(AdditiveLearner()), LevelOffsetLearner(SurfaceLearner())


class EstimatorPredictor(NamedTuple):
    """A fitted estimator, with the conversions to its columns and from its predictions."""

    estimator: Any
    decoder: TableDecoder | None  # None if it reads the linear features
    target: Target
    target_transform: LogTransform

    def predict(self, features: Features, with_variance: bool = False) -> Prediction:
        x = features.linear if self.decoder is None else self.decoder.decode(features)
        return Prediction(self.predict_table(x))

    def predict_table(self, x: pd.DataFrame | FloatArray) -> FloatArray:
        """Return (row, output) on the working scale."""
        target, estimator = self.target, self.estimator
        mean = np.zeros((len(x), len(target.display_order) or 1))
        with _report_failure(estimator, "predict"):
            if len(x) and target.is_label:
                levels = pd.Index(_get_classes(target)).get_indexer(estimator.classes_)
                mean[:, levels] = estimator.predict_proba(x)
            elif len(x):
                mean[:, 0] = np.ravel(estimator.predict(x))
            if not np.isfinite(mean).all():
                raise ValueError("it returned a value that is not finite")
        if target.is_label:
            return mean
        if not self.target_transform.is_linear:  # a logarithm has no value for a negative number
            mean = mean.clip(*target.winsorized_values[[0, -1]])
        return self.target_transform.transform(mean)


@dataclass
class EstimatorLearner:
    """Clones `settings.trend` for each fold, and once more for all rows."""

    settings: Settings
    data: pd.DataFrame
    training_set: TrainingSet
    row_index: IntArray  # the unique row of each observation of `LearningProblem.all_rows`
    input_map: InputMap
    target_transform: LogTransform
    is_tuned: bool = False
    needs_start: bool = False
    row_limit: int | None = None

    def __post_init__(self) -> None:
        self.name = type(_find_final_step(self.settings.trend)[0]).__name__

    def is_applicable(self, problem: LearningProblem) -> bool:
        return True

    def fit(self, problem: LearningProblem) -> LearnerFit:
        """Fit to the user's table or, if the estimator rejects its text or blanks, to numbers."""
        training_set, rows = self.training_set, self.training_set.unique_rows
        _check_estimator(self.settings, training_set.target)
        positions = training_set.position[training_set.first_position]
        table = self.data[list(training_set.encoding.names)].iloc[positions]
        inputs = self.input_map.transform(rows.values)
        decoder = fit_table_decoder(table, inputs, self.input_map, problem.basis.numeric_inputs)
        x = table.iloc[self.row_index].reset_index(drop=True)
        try:
            predictor = self._fit_rows(x, np.arange(len(x)), decoder)
        except InputError as error:
            if all(dtype.kind in "biuf" for dtype in x.dtypes) and x.notna().all(axis=None):
                raise
            self.name += " on encoded columns"
            x = np.vstack([*problem.map_blocks(lambda features, _: features.linear)])
            try:
                predictor = self._fit_rows(x, np.arange(len(x)), None)
            except InputError as second:
                message = f"{error}; with the columns encoded as numbers: {second.__cause__}"
                raise InputError(message, parameter="trend") from error.__cause__

        left_out = np.empty_like(problem.targets)
        for train, test in problem.all_rows.folds.get_splits():
            test = test[test < len(left_out)]
            fold_predictor = self._fit_rows(x, train, predictor.decoder)
            left_out[test] = fold_predictor.predict_table(x.take(test, axis=0))
        return LearnerFit(predictor, Prediction(left_out))

    def _fit_rows(
        self, x: pd.DataFrame | FloatArray, observations: IntArray, decoder: TableDecoder | None
    ) -> EstimatorPredictor:
        """Fit a clone. Equal rows are repeated, so that only `sample_weight` needs weights."""
        rows, target = self.training_set.unique_rows, self.training_set.target
        row_index = self.row_index[observations]
        weight, keywords = rows.weight[row_index] / np.bincount(self.row_index)[row_index], {}
        if self.settings.sample_weight is None:
            observations = np.repeat(observations, np.rint(weight).astype(np.int64))
        else:
            keywords[_find_final_step(self.settings.trend)[1] + "sample_weight"] = weight
        level = rows.level[self.row_index[observations]]
        y = (_get_classes(target) if target.is_label else target.winsorized_values)[level]
        estimator = clone(self.settings.trend)
        for name, value in estimator.get_params().items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                estimator.set_params(**{name: self.settings.seed})
        if target.is_label and np.ptp(level) == 0:  # most classifiers refuse a single label
            estimator, keywords = DummyClassifier(), {}
        with _report_failure(estimator, "fit"):
            estimator.fit(x.take(observations, axis=0), y, **keywords)
        return EstimatorPredictor(estimator, decoder, target, self.target_transform)


def fit_estimator_ensemble(problem: LearningProblem, learner: EstimatorLearner) -> EnsembleFit:
    """Return the estimator as the whole trend, with its probabilities recalibrated.

    The smooth learners join it at weight 0. Their posterior variance, and their disagreement with
    it, make its standard error.
    """
    own, smooth = learner.fit(problem), fit_ensemble(problem, VARIANCE_LEARNERS)
    # Fits that lack whole groups differ by a constant, unlike the fits to all rows.
    for (_, test), prediction in product(problem.folds.get_splits(), smooth.out_of_fold):
        prediction.mean[test] += (own.out_of_fold.mean[test] - prediction.mean[test]).mean(axis=0)
    stack = smooth.ensemble.stack._replace(weight=np.ones((1, 1)))
    if problem.is_label:
        stack = fit_stack(
            True, own.out_of_fold.mean[None], problem.targets, problem.weights, stack.mean
        )
    stack = stack._replace(weight=np.pad(stack.weight, ((0, 0), (0, len(smooth.out_of_fold)))))
    ensemble = Ensemble({learner.name: own.predictor} | smooth.ensemble.predictors, stack)
    return EnsembleFit(ensemble, [own.out_of_fold, *smooth.out_of_fold], tuned_count=1)


def _get_classes(target: Target) -> np.ndarray:
    """Return each level's label if scikit-learn takes its type, and otherwise its rank."""
    labels = pd.Index(target.values, tupleize_cols=False).infer_objects()
    is_accepted = labels.inferred_type in ("string", "integer", "boolean")
    return labels.to_numpy() if is_accepted else np.argsort(target.display_order)


def _find_final_step(estimator: Any) -> tuple[Any, str]:
    """Return the last step of nested pipelines, and the prefix of its parameters' names."""
    prefix = ""
    while hasattr(estimator, "steps"):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return estimator, prefix


def _check_estimator(settings: Settings, target: Target) -> None:
    final = _find_final_step(settings.trend)[0]
    name, parameters = type(final).__name__, signature(final.fit).parameters
    is_classifier = hasattr(final, "predict_proba") or hasattr(final, "decision_function")
    has_keywords = any(p.kind is Parameter.VAR_KEYWORD for p in parameters.values())
    if target.is_label and not hasattr(final, "predict_proba"):
        cause = f"has no predict_proba, which the labels of {target.name!r} need"
    elif not target.is_label and (is_classifier or not hasattr(final, "predict")):
        cause = f"is not a regressor, but {target.name!r} is a number; for labels, set kind='label'"
    elif settings.sample_weight is not None and not ("sample_weight" in parameters or has_keywords):
        cause = "takes no sample_weight: choose another estimator, or fit without weights"
    else:
        return
    raise InputError(f"trend: {name} {cause}", parameter="trend")


@contextmanager
def _report_failure(estimator: Any, action: str) -> Iterator[None]:
    """Raise the exceptions by which estimators reject their input as InputError."""
    try:
        yield
    except (TypeError, ValueError) as error:
        message = f"trend: {type(estimator).__name__} failed to {action}: {error}"
        raise InputError(message, parameter="trend") from error
