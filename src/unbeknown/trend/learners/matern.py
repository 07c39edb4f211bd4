"""Matérn 5/2 kernel features around sampled rows, with a learned length scale per variable."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.runtime.jit import jit_kernel
from unbeknown.trend.ridge import TINY, invert_cholesky

JITTER = 1e-7  # keeps the kernel matrix of close centres positive definite
LENGTH_PRIOR_PRECISION = 0.7  # of a log length scale about their mean: with less they fit noise
COMMON_PRIOR_PRECISION = 1.0  # of that mean
TYPICAL_DISTANCE = 0.8  # under the prior, the norm of the inverse length scales
START_FACTOR = 2.5  # times those: from long length scales the search can miss a short optimum
MAX_EVALUATIONS = 20  # of the likelihood; each factorises a kernel matrix
GRADIENT_TOLERANCE = 0.3  # in units of log-likelihood, well below its sampling error
LOG_INVERSE_LENGTH_BOUNDS = (-5.0, 3.0)  # from irrelevant to a twentieth of a deviation
LOG_VARIANCE_START = (-1.0, 1.0)  # of the additive covariance and the kernel, over the noise
LOG_ADDITIVE_VARIANCE_BOUNDS = (-6.0, 4.0)
MIN_LOG_KERNEL_VARIANCE = -5.0
MAX_SQUARED_DISTANCE = 1e4  # the kernel is below 1e-35 there, and the series would overflow


@jit_kernel
def _fill_kernel(
    rows: FloatArray, centers: FloatArray, kernel: FloatArray, slope: FloatArray
) -> None:
    """Fill `kernel` (row, centre) from `centers` (axis, centre), and `slope` if it has columns.

    `squares` accumulates one row's squared distance r² to each centre, an axis at a time.
    `decay` holds (1 + r)·exp(−r), which is both a term of the kernel and its slope.
    """
    squares, decay = np.empty(centers.shape[1]), np.empty(centers.shape[1])
    for i in range(len(rows)):
        for c in range(len(squares)):
            squares[c] = 0.0
        for axis in range(len(centers)):
            coordinate = rows[i, axis]
            for c in range(len(squares)):
                squares[c] += (centers[axis, c] - coordinate) ** 2
        for c in range(len(squares)):
            square = squares[c] if squares[c] < MAX_SQUARED_DISTANCE else MAX_SQUARED_DISTANCE
            r = np.sqrt(square)
            t = r * (1 / 64)  # exp(−r) by a series, which vectorises where the library's does not
            series = 1 + t * (
                1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720)))))
            )
            exponential = 1 / series**64
            decay[c] = (1 + r) * exponential
            kernel[i, c] = decay[c] + square * exponential * (1 / 3)
        for c in range(slope.shape[1]):
            slope[i, c] = decay[c]


def compute_kernel(
    rows: FloatArray, centers: FloatArray, with_slope: bool = False
) -> tuple[FloatArray, FloatArray]:
    """Return the kernel matrix and, if asked, −6 times its derivative in the squared distance."""
    kernel = np.empty((len(rows), len(centers)))
    slope = np.empty((len(rows), len(centers) * with_slope))
    _fill_kernel(np.ascontiguousarray(rows), np.ascontiguousarray(centers.T), kernel, slope)
    return kernel, slope


class MaternFeatures(NamedTuple):
    """The kernel between a row and each of some centres."""

    columns: IntArray  # of the linear features
    inverse_length_scale: FloatArray  # per column
    centers: FloatArray  # already scaled

    def transform(self, linear: FloatArray) -> FloatArray:
        return compute_kernel(linear[:, self.columns] * self.inverse_length_scale, self.centers)[0]

    def compute_whitener(self) -> FloatArray:
        """Return the matrix that turns the features into columns with independent, equal priors."""
        kernel = compute_kernel(self.centers, self.centers)[0]
        return invert_cholesky(kernel + JITTER * np.eye(len(kernel))).T


def fit_length_scales(
    x: FloatArray,
    variable: IntArray,
    additive: FloatArray,
    y: FloatArray,
    weights: FloatArray,
    max_kernel_variance: float,
) -> tuple[FloatArray, FloatArray]:
    """Maximise the likelihood of y under noise + the covariance `additive` + the Matérn kernel.

    Columns of one `variable` share a length scale. Returns each column's inverse length scale,
    and the variances of the two covariances relative to the noise.
    """
    row_count, variable_count = len(y), variable.max() + 1
    y = y - np.average(y, axis=0, weights=weights)
    prior_mean = np.log(TYPICAL_DISTANCE / np.sqrt(variable_count))

    def compute_loss(theta: FloatArray) -> tuple[float, FloatArray]:
        log_scales, (additive_variance, kernel_variance) = theta[:-2], np.exp(theta[-2:])
        z = x * np.exp(log_scales)[variable]
        kernel, slope = compute_kernel(z, z, with_slope=True)
        covariance = additive_variance * additive + kernel_variance * kernel
        covariance.flat[:: row_count + 1] += 1 / weights
        factor = lapack.dpotrf(covariance.T, lower=1, overwrite_a=1)[0]
        log_determinant = 2 * np.log(factor.diagonal()).sum()
        lower = lapack.dpotri(factor, lower=1, overwrite_c=1)[0]
        sensitivity = lower + lower.T
        sensitivity.flat[:: row_count + 1] /= 2
        solved = sensitivity @ y
        misfit = np.sum(solved * y) + TINY
        # From the inverse covariance to twice the loss's derivative in the covariance.
        sensitivity -= np.dot(solved * (row_count / misfit), solved.T)
        slope *= sensitivity
        by_column = (z * z).T @ slope.sum(axis=1) - np.sum(z * (slope @ z), axis=0)
        common = log_scales.mean() - prior_mean
        offset = log_scales - log_scales.mean()
        gradient = np.append(
            np.bincount(variable, by_column) * -kernel_variance / 3
            + LENGTH_PRIOR_PRECISION * offset
            + COMMON_PRIOR_PRECISION * common / variable_count,
            [
                additive_variance * np.vdot(sensitivity, additive) / 2,
                kernel_variance * np.vdot(sensitivity, kernel) / 2,
            ],
        )
        prior = LENGTH_PRIOR_PRECISION * offset @ offset + COMMON_PRIOR_PRECISION * common**2
        return (row_count * np.log(misfit) + log_determinant + prior) / 2, gradient

    theta = minimize(
        compute_loss,
        np.append(np.full(variable_count, prior_mean + np.log(START_FACTOR)), LOG_VARIANCE_START),
        jac=True,
        method="L-BFGS-B",
        bounds=[
            *[LOG_INVERSE_LENGTH_BOUNDS] * variable_count,
            LOG_ADDITIVE_VARIANCE_BOUNDS,
            (MIN_LOG_KERNEL_VARIANCE, np.log(max_kernel_variance)),
        ],
        options={
            "maxfun": MAX_EVALUATIONS,
            "maxiter": MAX_EVALUATIONS,
            "ftol": 0.0,
            "gtol": GRADIENT_TOLERANCE,
        },
    ).x
    return np.exp(theta[:-2])[variable], np.exp(theta[-2:])
