"""Where to sample next: a greedy A-optimal design under the trend's posterior covariance."""

from numbers import Integral

import numpy as np

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.inference.engine import Engine
from unbeknown.runtime.errors import InputError
from unbeknown.runtime.threads import map_parallel, split_range
from unbeknown.trend.base import Features
from unbeknown.trend.learners.additive import AdditivePredictor
from unbeknown.trend.learners.levels import LevelOffsetPredictor
from unbeknown.trend.learners.matern import compute_kernel
from unbeknown.trend.learners.projection import ProjectedPredictor
from unbeknown.trend.learners.surface import SurfacePredictor
from unbeknown.trend.ridge import sum_squares
from unbeknown.trend.trend_model import TrendModel, TrendPrediction
from unbeknown.trend.uncertainty import GAP, VARIANCE

MAX_COUNT = 1_000  # rows of a batch; as many of the most uncertain candidates can be chosen
MAX_SCORED_CANDIDATES = 1_000  # a random sample, which stands for all and can be chosen too
BLOCK_ROWS = 1_024  # whose features stay in the processor's cache
SLOPE_STEP = 1e-3  # deviations of the working scale, over which the transform is differentiated


def select_samples(engine: Engine, values: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
    """Return `count` indices of `values`, best first, and the share of variance each removes."""
    if (trend := engine.predictor.trend) is None:
        message = "suggest_samples needs a trend: fit with at least one variable and adjust=True"
        raise InputError(message, parameter="adjust")
    if not (isinstance(count, Integral) and 1 <= count <= min(len(values), MAX_COUNT)):
        raise InputError(
            f"count must be a whole number from 1 to {MAX_COUNT:,} and at most the "
            f"{len(values):,} candidates, not {count!r}",
            parameter="count",
        )
    pool = np.random.default_rng(0).permutation(len(values))
    if len(others := pool[MAX_SCORED_CANDIDATES:]) > MAX_COUNT:

        def compute_variance(block: slice) -> FloatArray:
            prediction = trend.predict(values[others[block]])
            return prediction.variance * _compute_squared_slope(trend, prediction)

        blocks = split_range(len(others), BLOCK_ROWS)
        variances = map_parallel(compute_variance, blocks, engine.settings.n_jobs, "Screening")
        largest = np.argsort(-np.concatenate(list(variances)), kind="stable")[:MAX_COUNT]
        pool = np.append(pool[:MAX_SCORED_CANDIDATES], others[largest])

    prediction = trend.predict(values[pool])
    # The sample stands for every candidate that is not in the pool.
    weight = _compute_squared_slope(trend, prediction)
    weight[:MAX_SCORED_CANDIDATES] *= 1 + (len(values) - len(pool)) / MAX_SCORED_CANDIDATES
    covariance = _compute_covariance(trend, values[pool], prediction)
    chosen, gain = _select_greedily(covariance, weight, int(count))
    return pool[chosen], gain


def _compute_squared_slope(trend: TrendModel, prediction: TrendPrediction) -> FloatArray:
    """Return the relative factor from a variance on the working scale to one in y's units."""
    if trend.residual_scale is None:
        return np.ones(len(prediction.center))
    transform, center = trend.target_transform, prediction.center[:, 0]
    step = transform.inverse_transform(center + SLOPE_STEP) - transform.inverse_transform(center)
    return (step / transform.extent) ** 2


def _compute_covariance(
    trend: TrendModel, values: FloatArray, prediction: TrendPrediction
) -> FloatArray:
    """Return the covariance of the trend's errors at `values`, relative to the noise variance.

    Disagreement and gaps have no posterior, so they correlate by a kernel of one length scale.
    """
    features = trend.feature_map.build(trend.feature_map.input_map.transform(values))
    rest = prediction.variance_parts[:, [VARIANCE, GAP]].sum(axis=1)
    deviation = np.sqrt(rest / trend.uncertainty.unit_noise)
    points = features.linear / np.sqrt(values.shape[1])
    correlation = compute_kernel(points, points)[0]
    return _compute_posterior(trend, features) + deviation * deviation[:, None] * correlation


def _compute_posterior(trend: TrendModel, features: Features) -> FloatArray:
    """Return the surface's posterior covariance, or without a surface that of the curves."""
    parts = trend.ensemble.predictors.values()
    unwrapped = (p.remainder if isinstance(p, LevelOffsetPredictor) else p for p in parts)
    smooth = [
        p
        for p in unwrapped
        if isinstance(p, AdditivePredictor | SurfacePredictor | ProjectedPredictor)
    ][-1]
    if isinstance(smooth, ProjectedPredictor):
        features, smooth = smooth.project(features), smooth.surface
    design, covariance = features.splines, np.array(smooth.posterior.intercept_variance)
    if isinstance(smooth, SurfacePredictor):  # add the prior that its centres do not represent
        matern = smooth.matern
        whitened = matern.transform(features.linear) @ smooth.whitener
        points = features.linear[:, matern.columns] * matern.inverse_length_scale
        residual = compute_kernel(points, points)[0] - whitened @ whitened.T
        design = np.hstack([design, whitened])
        covariance = covariance + smooth.kernel_variance * residual
    root = smooth.posterior.whiten(design)
    return covariance + root @ root.T


def _select_greedily(
    covariance: FloatArray, weight: FloatArray, count: int
) -> tuple[IntArray, FloatArray]:
    """Choose the row that removes most weighted variance, condition on it, and repeat.

    Each row of `factors` is one rank-one downdate. `numerator` holds Σᵢ weightᵢ·cov(i, j)² for
    each j, and is updated without forming the conditional covariance.
    """
    variance, numerator = covariance.diagonal().copy(), sum_squares(covariance * np.sqrt(weight))
    total, factors = weight @ variance, np.zeros((count, len(weight)))
    chosen, gain = np.zeros(count, np.int64), np.zeros(count)
    for step in range(count):
        reduction = np.maximum(numerator, 0) / (1 + np.maximum(variance, 0))
        reduction[chosen[:step]] = -1
        best = chosen[step] = reduction.argmax()
        gain[step], earlier = reduction[best] / total, factors[:step]
        factor = (covariance[best] - earlier[:, best] @ earlier) / np.sqrt(1 + abs(variance[best]))
        weighted = weight * factor
        product = covariance @ weighted - (earlier @ weighted) @ earlier
        numerator += factor * (factor * (weighted @ factor) - 2 * product)
        variance -= factor**2
        factors[step] = factor
    return chosen, gain
