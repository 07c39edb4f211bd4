"""A surface over linear combinations of the numbers, in place of the numbers themselves."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unbeknown.core.records import FloatArray
from unbeknown.trend.base import Features, LearnerFit, LearningProblem, Prediction
from unbeknown.trend.learners.additive import tune_additive_ridge
from unbeknown.trend.learners.surface import SurfaceLearner, SurfacePredictor
from unbeknown.trend.preprocessing.basis import Basis, fit_basis

MAX_SCORE = 6.0  # deviations: a query can be within every range, yet far along a minor axis


class Projection(NamedTuple):
    center: FloatArray
    components: FloatArray  # (number, axis), scaled to unit variance

    def transform(self, linear: FloatArray) -> FloatArray:
        """Return the linear features with the axes in place of the continuous ones."""
        numbers, indicators = np.hsplit(linear, [len(self.center)])
        scores = (numbers - self.center) @ self.components
        return np.hstack([scores.clip(-MAX_SCORE, MAX_SCORE), indicators])


class ProjectedPredictor(NamedTuple):
    projection: Projection
    basis: Basis
    surface: SurfacePredictor

    def project(self, features: Features) -> Features:
        """Return the features that `surface` reads."""
        return build_features(self.basis, self.projection.transform(features.linear))

    def predict(self, features: Features, with_variance: bool = False) -> Prediction:
        return self.surface.predict(self.project(features), with_variance)


def build_features(basis: Basis, linear: FloatArray) -> Features:
    """Return features for a learner that reads only the linear ones and their splines."""
    return Features(linear, linear, basis.build_spline_features(linear))


def fit_projected_surface(problem: LearningProblem, projection: Projection) -> LearnerFit:
    scores, targets = projection.transform(problem.features.linear), problem.targets
    basis = fit_basis(scores, np.zeros(scores.shape[1], bool), targets[:, 0], problem.folds)[0]
    features = build_features(basis, scores)
    additive = tune_additive_ridge(basis, features.splines, targets, problem.weights)
    projected = replace(problem, features=features, basis=basis, additive=additive)
    surface, out_of_fold, _ = SurfaceLearner().fit(projected)
    assert isinstance(surface, SurfacePredictor)
    return LearnerFit(ProjectedPredictor(projection, basis, surface), out_of_fold)
