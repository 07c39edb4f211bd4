"""Smooth interactions: the additive curves and a sparse Gaussian process, fitted together."""

from typing import NamedTuple

import numpy as np

from unbeknown.core.records import FloatArray
from unbeknown.data.unique_rows import MIN_LEARNING_ROWS
from unbeknown.runtime.threads import map_parallel, split_range
from unbeknown.trend.base import (
    Features,
    LearnerFit,
    LearningProblem,
    Prediction,
    predict_out_of_fold,
)
from unbeknown.trend.learners.kernel_selection import select_kernel
from unbeknown.trend.learners.matern import MaternFeatures
from unbeknown.trend.ridge import (
    LinearPosterior,
    LinearPredictor,
    Ridge,
    multiply_triangular,
    sum_squares,
)
from unbeknown.trend.sampling import MAX_SAMPLE_ROWS

BLOCK_ROWS = 1_024  # whose kernel features stay in the processor's cache


class SurfacePredictor(NamedTuple):
    matern: MaternFeatures
    additive: LinearPredictor  # on the spline features
    kernel_slope: FloatArray  # on the kernel features
    whitener: FloatArray
    posterior: LinearPosterior  # over the spline features and the whitened kernel features
    kernel_variance: float  # relative to the noise
    mean_unexplained: float  # share of the kernel's variance that the centres miss at a row

    def predict(self, features: Features, with_variance: bool = False) -> Prediction:
        kernel = self.matern.transform(features.linear)
        mean = self.additive.predict(features.splines) + kernel @ self.kernel_slope
        if not with_variance:
            return Prediction(mean)
        whitened = multiply_triangular(kernel, self.whitener.T)
        variance = self.posterior.compute_variance(np.hstack([features.splines, whitened]))
        return Prediction(mean, variance, self.compute_gap_variance(sum_squares(whitened)))

    def compute_gap_variance(self, explained: FloatArray) -> FloatArray:
        """Return the kernel variance that the centres miss, beyond what they miss on average."""
        return self.kernel_variance * np.maximum(1 - explained - self.mean_unexplained, 0)


class SurfaceLearner:
    name = "surface"
    is_tuned = True
    needs_start = False
    row_limit: int | None = MAX_SAMPLE_ROWS

    def is_applicable(self, problem: LearningProblem) -> bool:
        return len(problem.targets) >= MIN_LEARNING_ROWS

    def fit(self, problem: LearningProblem) -> LearnerFit:
        features, targets, additive = problem.features, problem.targets, problem.additive
        matern, additive_variance, kernel_variance = select_kernel(problem)
        whitener, spline_count = matern.compute_whitener(), len(additive.penalty)
        x = np.empty((len(targets), spline_count + len(whitener)))

        def fill_design(block: slice) -> None:
            x[block, :spline_count] = features.splines[block]
            kernel = matern.transform(features.linear[block])
            x[block, spline_count:] = multiply_triangular(kernel, whitener.T)

        list(map_parallel(fill_design, split_range(len(x), BLOCK_ROWS), problem.n_jobs))
        explained = sum_squares(x[:, spline_count:])
        # What the centres cannot represent is noise to this fit, and its priors are relative to it.
        noise = 1 + kernel_variance * np.mean(np.maximum(1 - explained, 0) * problem.weights)
        additive_variance, kernel_variance = additive_variance / noise, kernel_variance / noise
        penalty = np.append(
            additive.penalty / additive_variance, np.full(len(whitener), 1 / kernel_variance)
        )
        ridge = Ridge(x, problem.weights, penalty, problem.n_jobs, overwrite_x=True)
        slope, intercept = ridge.fit(targets)
        predictor = SurfacePredictor(
            matern,
            LinearPredictor(slope[:spline_count], intercept),
            whitener @ slope[spline_count:],
            whitener,
            ridge.get_posterior(problem.needs_variance),
            kernel_variance,
            float(1 - explained.mean()),
        )
        out_of_fold = predict_out_of_fold(ridge, targets, problem.folds)
        gap_variance = predictor.compute_gap_variance(explained)
        return LearnerFit(predictor, out_of_fold._replace(gap_variance=gap_variance))
