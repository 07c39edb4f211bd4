"""The surface's kernel: which inputs interact, over what lengths, and around which centres."""

import numpy as np

from unbeknown.core.records import FloatArray
from unbeknown.trend.base import LearningProblem
from unbeknown.trend.learners.additive import compute_term_variances
from unbeknown.trend.learners.matern import MaternFeatures, compute_kernel, fit_length_scales
from unbeknown.trend.products import measure_products

TUNING_ROWS = 256  # for the length scales, whose cost is cubic in them
CENTER_COUNT = 256  # a fit's cost is quadratic in them
CENTER_CANDIDATE_ROWS = 1_024  # among which the centres are chosen
MIN_UNEXPLAINED_SHARE = 1e-6  # of the kernel's variance: no further centre is worth its time
MAX_KERNEL_VARIANCE = 1.6e5  # over the noise: the kernel's jitter then still is negligible
MAX_LABEL_KERNEL_VARIANCE = 30.0  # over the noise, which separable labels would drive to 0
MAX_PRODUCT_NUMBERS = 500  # with more, a matrix of all pairs takes longer than the surface
MAX_INTERACTING_VARIABLES = 16  # more length scales cannot be told apart on the tuning rows


def select_kernel(problem: LearningProblem) -> tuple[MaternFeatures, float, float]:
    """Return kernel features of the strongest inputs, and the two covariances' variances."""
    linear, additive = problem.features.linear, problem.additive
    inputs = problem.basis.column_inputs[: linear.shape[1]]
    strength = compute_term_variances(problem.basis, additive, problem.targets)
    numbers = inputs[: problem.basis.continuous_count]
    used = np.unique(inputs)
    if len(used) > MAX_INTERACTING_VARIABLES and 1 < len(numbers) <= MAX_PRODUCT_NUMBERS:
        errors = problem.targets - additive.predict_in_sample(problem.targets)
        strength[numbers] += measure_products(
            additive.x[:, : len(numbers)], errors * problem.weights[:, None], 1
        )
    strongest = used[np.argsort(-strength[used], kind="stable")[:MAX_INTERACTING_VARIABLES]]
    columns = np.flatnonzero(np.isin(inputs, strongest))
    prior_scaled = additive.x[:TUNING_ROWS] / np.sqrt(additive.penalty)
    inverse_length_scale, variances = fit_length_scales(
        linear[:TUNING_ROWS, columns],
        np.unique(inputs[columns], return_inverse=True)[1],
        prior_scaled @ prior_scaled.T,
        problem.targets[:TUNING_ROWS],
        problem.weights[:TUNING_ROWS],
        MAX_LABEL_KERNEL_VARIANCE if problem.is_label else MAX_KERNEL_VARIANCE,
    )
    centers = _select_centers(linear[:CENTER_CANDIDATE_ROWS, columns] * inverse_length_scale)
    return (
        MaternFeatures(columns, inverse_length_scale, centers),
        float(variances[0]),
        float(variances[1]),
    )


def _select_centers(points: FloatArray) -> FloatArray:
    """Return centres by pivoted Cholesky: each is the point that those before explain least."""
    factor = np.empty((min(CENTER_COUNT, len(points)), len(points)))
    unexplained, chosen = np.ones(len(points)), []
    by_axis = np.asfortranarray(points)  # the layout in which the kernel takes its centres
    for count, column in enumerate(factor):
        pivot = int(unexplained.astype(np.float32).argmax())  # rounding must not break a tie
        if unexplained[pivot] < MIN_UNEXPLAINED_SHARE:
            break
        kernel = compute_kernel(points[pivot, None], by_axis)[0][0]
        column[:] = (kernel - factor[:count, pivot] @ factor[:count]) / np.sqrt(unexplained[pivot])
        unexplained -= column * column
        chosen.append(pivot)
    return points[chosen]
