"""The surface, fitted again along its own gradients where y bends across the variables' axes.

A kernel with one length per variable needs very many centres for a function of a sum of
variables, and few once that sum is an axis.
"""

import numpy as np

from unbeknown.core.records import FloatArray
from unbeknown.trend.base import LearnerFit, LearningProblem
from unbeknown.trend.learners.projection import Projection, build_features, fit_projected_surface
from unbeknown.trend.learners.surface import SurfaceLearner, SurfacePredictor

MIN_UNEXPLAINED = 0.4  # of the noise is kernel variance: with less, the centres already suffice
MIN_ROWS_PER_NUMBER = 25  # with fewer, axes that were fitted to the rows flatter their errors
GRADIENT_ROWS = 256  # determine the axes of at most 16 numbers
STEP = 0.25  # deviations on each side, over which a gradient is measured
MAX_RANK_RATIO = 0.65  # of the gradients' covariance to its diagonal: with more, axes gain little
MAX_LOSS_RATIO = 0.8  # to the plain surface: far beyond what fitting the axes gains by chance
MIN_DEVIATION = 1e-4  # of an axis: one with less lies across collinear numbers


class RotatedSurfaceLearner(SurfaceLearner):
    def fit(self, problem: LearningProblem) -> LearnerFit:
        plain = super().fit(problem)
        surface = plain.predictor
        assert isinstance(surface, SurfacePredictor)
        columns = surface.matern.columns[surface.matern.columns < problem.basis.continuous_count]
        if (
            surface.kernel_variance * surface.mean_unexplained < MIN_UNEXPLAINED
            or not 1 < len(columns) <= len(problem.targets) / MIN_ROWS_PER_NUMBER
            or problem.is_wide
        ):
            return plain
        gradients = _measure_gradients(problem, surface, columns)
        squares = np.cov(gradients.T) ** 2  # a matrix's effective rank is trace² over their sum
        if squares.trace() >= MAX_RANK_RATIO * squares.sum():
            return plain
        rotated = fit_projected_surface(
            problem, _build_projection(problem, gradients.T @ gradients, columns)
        )
        before, after = (problem.compute_squared_error(f.out_of_fold) for f in (plain, rotated))
        return rotated if after < MAX_LOSS_RATIO * before else plain


def _measure_gradients(
    problem: LearningProblem, surface: SurfacePredictor, columns: np.ndarray
) -> FloatArray:
    """Return (row and output, column): the surface's slope along each of the linear `columns`."""
    linear = problem.features.linear[:GRADIENT_ROWS]

    def predict(points: FloatArray) -> FloatArray:
        return surface.predict(build_features(problem.basis, points)).mean.ravel()

    steps = STEP * np.eye(linear.shape[1])[columns]
    return np.column_stack([predict(linear + step) - predict(linear - step) for step in steps])


def _build_projection(
    problem: LearningProblem, moments: FloatArray, columns: np.ndarray
) -> Projection:
    """Return the eigenvectors of `moments` in place of `columns`, and the other numbers as is."""
    numbers = problem.features.linear[:, : problem.basis.continuous_count]
    axes = np.linalg.eigh(moments)[1]
    components = np.eye(numbers.shape[1])
    largest = axes[abs(axes).argmax(axis=0), np.arange(len(axes))]
    components[np.ix_(columns, columns)] = axes * np.sign(largest)  # rounding must not flip one
    deviation = np.maximum((numbers @ components).std(axis=0), MIN_DEVIATION)
    return Projection(numbers.mean(axis=0), components / deviation)
