"""Weighted ridge regression whose penalties, one per block of columns, maximise the evidence."""

from functools import cached_property, reduce
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.runtime.threads import map_parallel, split_range
from unbeknown.trend.folds import Folds

FAMILY_PRIOR_STRENGTH = 1.0  # degrees of freedom that a block borrows from its family
PRIOR_STEPS = 2  # of the family's variance; more make it collapse where several effects are weak
MIN_PENALTY_PER_ROW = 1e-9  # keeps the Gram matrix positive definite in double precision
MAX_PENALTY = 1e9  # as good as removing the column
MIN_NOISE_SHARE = 0.1  # of the rows: the degrees of freedom on which the noise always rests
GRAM_BLOCK_ROWS = 1_024  # fixed, so that the sum does not depend on the number of threads
TRIANGULAR_BLOCK_ROWS = 64  # narrower products no longer reach the processor's peak rate
EXACT_LEVERAGE_ROWS = 2_000  # beyond these, the mean variance serves where leverages are small
MAX_MEAN_LEVERAGE = 0.1  # of the heaviest row: such a leverage changes an error by little
MIN_DUAL_COLUMNS = 128  # fewer take no time either way, and the primal form rounds less
MIN_PARALLEL_OPERATIONS = 1e8  # rows times squared columns: fewer take a few milliseconds
DUAL_COLUMNS_PER_ROW = 2  # from which the dual form takes fewer operations
MAX_LEVERAGE = 1 - 1e-9
TINY = 1e-12  # keeps a ratio of two vanishing sums finite


class LinearPredictor(NamedTuple):
    """x @ slope + intercept, for several outputs."""

    slope: FloatArray
    intercept: FloatArray

    def predict(self, x: FloatArray) -> FloatArray:
        return x @ self.slope + self.intercept


class LinearPosterior(NamedTuple):
    """The posterior covariance of a ridge's coefficients, relative to the noise variance."""

    center: FloatArray
    root: FloatArray  # lower triangular; the covariance of the slopes is rootᵀ·root
    intercept_variance: float

    def whiten(self, x: FloatArray) -> FloatArray:
        """Return rows whose inner products are the covariances of their predictions' slopes."""
        return multiply_triangular(x - self.center, self.root)

    def compute_variance(self, x: FloatArray) -> FloatArray:
        """Return the variance of each row's prediction."""
        return sum_squares(self.whiten(x)) + self.intercept_variance


def sum_squares(matrix: FloatArray) -> FloatArray:
    """Return the squared norm of each row."""
    return np.einsum("ij,ij->i", matrix, matrix)


def multiply_triangular(x: FloatArray, lower: FloatArray) -> FloatArray:
    """Return x·lowerᵀ, skipping most zeros. BLAS has a routine, but SciPy's holds the GIL."""
    product = np.empty((len(x), len(lower)))
    for rows in split_range(len(lower), TRIANGULAR_BLOCK_ROWS):
        np.matmul(x[:, : rows.stop], lower[rows, : rows.stop].T, out=product[:, rows])
    return product


def invert_cholesky(matrix: FloatArray) -> FloatArray:
    """Return the inverse R of the Cholesky factor, so that the matrix's inverse is RᵀR."""
    return lapack.dtrtri(np.linalg.cholesky(matrix), lower=1)[0] if len(matrix) else matrix


def solve_normal_equations(
    products: FloatArray, penalty: FloatArray
) -> tuple[LinearPredictor, LinearPosterior]:
    """Return the ridge fit from the weighted cross products of the columns [1, x, y]."""
    width, total_weight = len(penalty), products[0, 0]
    mean = products[0, 1:] / total_weight
    centered = products[1 : width + 1, 1:] - total_weight * np.outer(mean[:width], mean)
    penalty = np.maximum(penalty, MIN_PENALTY_PER_ROW * total_weight)
    root = invert_cholesky(centered[:, :width] + np.diag(penalty))
    slope = root.T @ (root @ centered[:, width:])
    linear = LinearPredictor(slope, mean[width:] - mean[:width] @ slope)
    return linear, LinearPosterior(mean[:width], root, float(1 / total_weight))


class Ridge:
    """One weighted design matrix, factorised so that it can be fitted to several targets.

    With far more columns than rows it factorises the rows' covariance, the smaller matrix.
    """

    def __init__(
        self,
        x: FloatArray,
        weights: FloatArray,
        penalty: FloatArray,
        n_jobs: int | None = 1,
        overwrite_x: bool = False,
    ) -> None:
        self.weights, self.total_weight = weights, float(weights.sum())
        self.n_jobs = n_jobs if x.size * x.shape[1] >= MIN_PARALLEL_OPERATIONS else 1
        self.center = weights @ x / self.total_weight
        self.x = np.subtract(x, self.center, out=x if overwrite_x else None)
        self.is_dual = x.shape[1] > max(DUAL_COLUMNS_PER_ROW * len(x), MIN_DUAL_COLUMNS)
        self._set_penalty(penalty)

    @cached_property
    def gram(self) -> FloatArray:
        def compute_gram(block: slice) -> FloatArray:
            scaled = self.x[block] * np.sqrt(self.weights[block, None])
            return scaled.T @ scaled

        blocks = split_range(len(self.x), GRAM_BLOCK_ROWS)
        return reduce(np.add, map_parallel(compute_gram, blocks, self.n_jobs))

    def _set_penalty(self, penalty: FloatArray) -> None:
        """Find F: the slopes' covariance is FᵀF or, if dual, D·(I − FᵀF)·D for D² = 1/penalty."""
        self.penalty = np.clip(penalty, MIN_PENALTY_PER_ROW * len(self.x), MAX_PENALTY)
        self._leverage: FloatArray | None = None
        if not self.is_dual:
            self._factor = self._invert_gram()
            self.degrees_of_freedom = 1 - self.penalty * sum_squares(self._factor.T)
            return
        scaled = self.x * np.sqrt(self.weights[:, None]) / np.sqrt(self.penalty)
        root = invert_cholesky(scaled @ scaled.T + np.eye(len(scaled)))
        self._factor = root @ scaled
        self.degrees_of_freedom = sum_squares(self._factor.T)
        leverage = 1 - sum_squares(root.T) + self.weights / self.total_weight
        self._leverage = leverage.clip(0, MAX_LEVERAGE)

    def _invert_gram(self) -> FloatArray:
        return invert_cholesky(self.gram + np.diag(self.penalty))

    def _solve(self, moment: FloatArray) -> FloatArray:
        if not self.is_dual:
            return self._factor.T @ (self._factor @ moment)
        deviation = 1 / np.sqrt(self.penalty[:, None])
        moment = moment * deviation
        return deviation * (moment - self._factor.T @ (self._factor @ moment))

    def _average(self, y: FloatArray) -> FloatArray:
        return self.weights @ y / self.total_weight

    def take(self, rows: IntArray) -> Self:
        """Return the ridge of some of the rows, with the same penalties."""
        return type(self)(self.x[rows] + self.center, self.weights[rows], self.penalty, self.n_jobs)

    def tune(self, y: FloatArray, block: IntArray, family: IntArray, round_count: int) -> None:
        """Apply MacKay's fixed-point updates. Blocks of one family shrink towards each other."""
        y = y - self._average(y)
        weighted = y * self.weights[:, None]
        moment, total = self.x.T @ weighted, np.vdot(y, weighted) + TINY
        for _ in range(round_count):
            slope, freedom = self._solve(moment), np.maximum(self.degrees_of_freedom, TINY)
            square = sum_squares(slope)
            residual_sum = total - np.vdot(slope, moment) - square @ self.penalty
            # Where the columns nearly fit every row, the slopes' size stands in for residuals.
            noise_freedom = max(len(y) - 1 - freedom.sum(), TINY)
            borrowed = max(MIN_NOISE_SHARE * len(y) - noise_freedom, 0)
            residual_sum += borrowed * (square @ self.penalty) / (freedom.sum() + TINY)
            noise = max(residual_sum, MIN_PENALTY_PER_ROW * total) / (noise_freedom + borrowed)
            block_square = np.bincount(block, square)[block] + TINY**2
            block_freedom = np.bincount(block, freedom)[block] + FAMILY_PRIOR_STRENGTH
            precision = np.ones(len(block))
            for _ in range(PRIOR_STEPS):  # each block counts by its precision: a few may be strong
                sums = [np.bincount(family, precision * part)[family] for part in (square, freedom)]
                prior = sums[0] / sums[1]
                precision = block_freedom / (block_square + FAMILY_PRIOR_STRENGTH * prior)
            self._set_penalty(noise * precision)

    def fit(self, y: FloatArray) -> LinearPredictor:
        slope = self._solve(self.x.T @ (y * self.weights[:, None]))
        return LinearPredictor(slope, self._average(y) - self.center @ slope)

    def predict_in_sample(self, y: FloatArray) -> FloatArray:
        return self.x @ self.fit(y).slope + self._average(y)

    def get_posterior(self, with_slopes: bool = True) -> LinearPosterior:
        """Return the posterior. Without `with_slopes` it is the intercept's, and costs nothing."""
        root = np.empty((0, len(self.center)))
        if with_slopes:
            root = self._invert_gram() if self.is_dual else self._factor
        return LinearPosterior(self.center, root, 1 / self.total_weight)

    @property
    def leverage(self) -> FloatArray:
        """Each row's influence on its own fitted value."""

        def measure_block(block: slice) -> FloatArray:
            whitened = multiply_triangular(self.x[block], self._factor)
            return sum_squares(whitened) + 1 / self.total_weight

        if self._leverage is None:
            row_count, freedom = len(self.x), float(self.degrees_of_freedom.sum())
            variance = np.full(row_count, (1 + freedom) / self.total_weight)
            max_weight_share = self.weights.max() / self.total_weight
            if row_count <= EXACT_LEVERAGE_ROWS or freedom * max_weight_share > MAX_MEAN_LEVERAGE:
                blocks = split_range(row_count, GRAM_BLOCK_ROWS)
                variance = np.concatenate([*map_parallel(measure_block, blocks, self.n_jobs)])
            self._leverage = np.minimum(variance * self.weights, MAX_LEVERAGE)
        return self._leverage

    def compute_left_out_variance(self) -> FloatArray:
        """Return the posterior variance at each row of a fit that has not seen it."""
        return self.leverage / (1 - self.leverage) / self.weights

    def compute_left_out_errors(self, y: FloatArray) -> FloatArray:
        """Return each row's error under the fit to all other rows."""
        return (y - self.predict_in_sample(y)) / (1 - self.leverage[:, None])

    def predict_left_out(self, y: FloatArray, folds: Folds) -> FloatArray:
        """Return each row's prediction by a fit that has not seen it."""
        if folds.is_independent:
            return y - self.compute_left_out_errors(y)
        predictions = np.empty_like(y)
        for train, test in folds.get_splits():
            predictions[test] = self.take(train).fit(y[train]).predict(self.x[test] + self.center)
        return predictions
