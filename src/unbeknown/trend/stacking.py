"""The weight of each learner, fitted to the learners' left-out predictions."""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import softmax

from unbeknown.core.records import FloatArray
from unbeknown.trend.cross_entropy import compute_cross_entropy
from unbeknown.trend.ridge import TINY

L2_PENALTY = 0.1  # on a label learner's weight: keeps separable labels finite
DIRICHLET_PRIOR = 0.25  # log-likelihood that unequal shares must gain per unit of their logarithms
LOG_WEIGHT_BOUNDS = (-12.0, 4.0)  # from no effect to the sharpest that the L2 penalty allows
MIN_LABEL_WEIGHT_SHARE = 0.005  # that prior leaves a useless learner a trace, which is dropped
MAX_ITERATIONS = 30
MAX_CELLS = 400_000  # rows times labels: a few weights need no more, however many labels there are
MIN_ROWS = 500  # even with thousands of labels
CHANCE_DEVIANCE = 2.0  # that weights fitted to noise gain: James and Stein's shrinkage removes it
LOGIT_SLOPE = 4  # of the logit at probability ½: puts probabilities on the scale of logarithms
MAX_LOG_OFFSET = 0.03  # of a label's base rate: keeps the logarithm of a linear learner finite
LOG_OFFSET_ROWS = 150  # over the rows, if that is less: more rows support smaller probabilities
HUBER_ITERATIONS = 2
HUBER_THRESHOLD = 2  # mean absolute errors
EQUAL_WEIGHT_PRIOR = 3  # mean absolute errors that unequal weights must gain
MAX_TOTAL_WEIGHT = 1.1  # shrunken learners may be stretched, but only a little
MIN_WEIGHT_SHARE = 0.03  # a learner with less weight is not worth its prediction time


class Stack(NamedTuple):
    """A combination of predictions (learner, row, output)."""

    is_label: bool
    mean: FloatArray
    weight: FloatArray  # (form, learner): labels enter as probabilities and as logarithms
    intercept: FloatArray
    log_offset: float = MAX_LOG_OFFSET

    @property
    def learner_weights(self) -> FloatArray:
        return self.weight.sum(axis=0)

    def combine(self, predictions: FloatArray) -> FloatArray:
        forms = _build_forms(self.is_label, predictions, self.mean, self.log_offset)
        total = np.tensordot(self.weight, forms) + self.intercept
        return softmax(total, axis=1) if self.is_label else total

    def select(self, is_kept: np.ndarray) -> Self:
        """Return the stack of some of the learners."""
        return self._replace(weight=self.weight[:, is_kept])


def _build_forms(
    is_label: bool, predictions: FloatArray, mean: FloatArray, log_offset: float
) -> FloatArray:
    if not is_label:
        return (predictions - mean)[None]
    lines, logarithms = forms = np.empty((2, *predictions.shape))  # in place: labels may be many
    np.multiply(np.subtract(predictions, mean, out=lines), LOGIT_SLOPE, out=lines)
    np.divide(np.maximum(predictions, 0, out=logarithms), mean, out=logarithms)
    np.log(np.add(logarithms, log_offset, out=logarithms), out=logarithms)
    return forms


def fit_stack(
    is_label: bool, predictions: FloatArray, y: FloatArray, weights: FloatArray, mean: FloatArray
) -> Stack:
    """Fit non-negative weights: by robust least squares, or for labels by likelihood."""
    log_offset = min(MAX_LOG_OFFSET, LOG_OFFSET_ROWS / len(y))
    row_count = max(MAX_CELLS // y.shape[1], MIN_ROWS)
    is_complete = row_count >= len(y)  # or some labels may be missing, and get no shift
    predictions, y, weights = predictions[:, :row_count], y[:row_count], weights[:row_count]
    forms = _build_forms(is_label, predictions, mean, log_offset)
    if not is_label:
        x, root = forms.reshape(-1, y.size), np.sqrt(weights)
        return Stack(False, mean, _fit_huber((x * root).T, (y - mean)[:, 0] * root)[None], mean)
    x = forms.mT.reshape(-1, y.size)
    weight, shift = _fit_softmax(x, y.T.copy(), weights, mean, has_shifts=is_complete)
    weight = weight.reshape(forms.shape[:2])
    weight *= weight.sum(axis=0) >= MIN_LABEL_WEIGHT_SHARE * weight.sum()
    return Stack(True, mean, weight, np.log(mean) + shift, log_offset)


def _fit_softmax(
    x: FloatArray, y: FloatArray, weights: FloatArray, mean: FloatArray, has_shifts: bool
) -> tuple[FloatArray, FloatArray]:
    """Return the weight of each row of x, and each label's shift from its log base rate.

    y is (label, row), and each row of x has the same layout. The weights' shares have a Dirichlet
    prior, which favours equal ones whatever their sum.
    """
    count = len(x)

    def compute_loss(theta: FloatArray) -> tuple[float, FloatArray]:
        weight, shift = np.exp(theta[:count]), theta[count:]
        logits = (weight @ x).reshape(y.shape) + (np.log(mean) + shift)[:, None]
        loss, residuals = compute_cross_entropy(logits, y, weights)
        relative = weight / weight.mean()
        penalty = (L2_PENALTY * weight @ weight + shift @ shift) / 2
        penalty -= DIRICHLET_PRIOR * np.log(relative).sum()
        gradient = [
            weight * (x @ residuals.ravel() + L2_PENALTY * weight)
            + DIRICHLET_PRIOR * (relative - 1),
            residuals.sum(axis=1) + shift,
        ]
        return float(penalty + loss), np.concatenate(gradient)

    start = np.append(np.full(count, -np.log(count)), np.zeros(len(mean)))
    bounds = [LOG_WEIGHT_BOUNDS] * count + [(None, None) if has_shifts else (0, 0)] * len(mean)
    options = {"maxiter": MAX_ITERATIONS}
    result = minimize(compute_loss, start, jac=True, bounds=bounds, options=options)
    deviance_gain = 2 * (-np.log(mean) @ y @ weights - result.fun)  # over the base rates
    shrinkage = 1 - CHANCE_DEVIANCE / max(deviance_gain, CHANCE_DEVIANCE)
    return shrinkage * np.exp(result.x[:count]), shrinkage * result.x[count:]


def _fit_huber(x: FloatArray, y: FloatArray) -> FloatArray:
    """Huber's regression, with a prior of equal weights that fades as the rows grow."""
    learner_count = x.shape[1]
    weight = np.full(learner_count, 1 / learner_count)
    for _ in range(HUBER_ITERATIONS):
        errors = np.abs(y - x @ weight)
        mean_error = errors.mean() + TINY
        threshold = HUBER_THRESHOLD * mean_error
        root = np.sqrt(threshold / np.maximum(errors, threshold))
        prior = EQUAL_WEIGHT_PRIOR * mean_error * (np.eye(learner_count) - 1 / learner_count)
        weight = nnls(np.vstack([x * root[:, None], prior]), np.append(y * root, 0 * weight))[0]
    total = min(weight.sum(), MAX_TOTAL_WEIGHT)
    weight[weight < MIN_WEIGHT_SHARE * total] = 0
    return weight * total / (weight.sum() or 1.0)
