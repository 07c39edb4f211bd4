"""The surface over principal axes: for many variables that move together, as in spectra."""

import numpy as np
from scipy.linalg import eigh

from unbeknown.trend.base import LearnerFit, LearningProblem
from unbeknown.trend.learners.kernel_selection import MAX_INTERACTING_VARIABLES
from unbeknown.trend.learners.projection import Projection, fit_projected_surface
from unbeknown.trend.learners.surface import SurfaceLearner

MAX_FIT_ROWS = 1_024  # enough for the leading axes of a covariance
MIN_EXPLAINED_SHARE = 0.9  # of the variance must lie along the axes
MIN_RELATIVE_VARIANCE = 1e-9  # an axis with less of the first one's variance is rounding error


class PCALearner:
    name = "principal axes"
    is_tuned = True
    needs_start = False
    row_limit = SurfaceLearner.row_limit

    def is_applicable(self, problem: LearningProblem) -> bool:
        return (
            SurfaceLearner().is_applicable(problem)
            and problem.basis.continuous_count > MAX_INTERACTING_VARIABLES
            and _fit_projection(problem)[1] > MIN_EXPLAINED_SHARE
        )

    def fit(self, problem: LearningProblem) -> LearnerFit:
        return fit_projected_surface(problem, _fit_projection(problem)[0])


def _fit_projection(problem: LearningProblem) -> tuple[Projection, float]:
    """Return as many leading axes as a surface takes, and their share of the variance."""
    width = problem.basis.continuous_count
    numbers = problem.features.linear[:MAX_FIT_ROWS, :width]
    covariance = np.cov(numbers.T)
    leading = (width - MAX_INTERACTING_VARIABLES, width - 1)
    variance, axes = eigh(covariance, subset_by_index=leading)
    is_kept = variance > MIN_RELATIVE_VARIANCE * variance[-1]
    projection = Projection(numbers.mean(axis=0), axes[:, is_kept] / np.sqrt(variance[is_kept]))
    return projection, variance.sum() / (covariance.trace() or 1.0)
