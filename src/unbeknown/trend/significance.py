"""The chance bias of a model: how often luck gives left-out forecasts as good as these."""

import numpy as np
from scipy.special import gammaln, stdtr

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.trend.ridge import TINY

MIN_NORM = 1e-6  # of the scores: less is rounding in forecasts that are all equal
MIN_DEVIATION = 1e-6  # of forecasts, so that their rounding is not magnified
COMPRESSION_WIDTH = 1.5  # mean deviations: the scores of normal forecasts are then nearly ranks
MAX_OUTPUTS = 100  # the commonest labels are evidence enough, and the cost is quadratic in them
PAIR_VARIANCE_FACTOR = 2  # two rows help to predict each other, so their luck counts twice


def compute_p_value(
    targets: FloatArray,
    center: FloatArray,
    weights: FloatArray,
    cluster: IntArray | None,
    tries: int,
) -> float:
    """Return the p-value of the covariance of the ranks of `targets` and their left-out `center`.

    The null hypothesis permutes the rows, or else whole clusters, so p is at least one over the
    number of distinct arrangements. The best of `tries` independent attempts is assumed.
    """
    targets = _center_scores(compute_ranks(targets[:, :MAX_OUTPUTS]), weights)
    center = _center_scores(_compress_forecasts(center[:, :MAX_OUTPUTS]), weights)
    count = float(weights.sum() ** 2 / (weights @ weights))
    if cluster is not None:  # each cluster counts once, as its mean
        counts = np.bincount(cluster)
        count = min(count, float(np.count_nonzero(counts)))
        targets, center = (
            np.column_stack([np.bincount(cluster, c) for c in part.T])[counts > 0]
            for part in (targets, center)
        )
    norm = np.sqrt(max(float(np.vdot(targets.T @ targets, center.T @ center)), 0.0))
    if count < 3 or norm < MIN_NORM:
        return 1.0
    z_score = np.vdot(targets, center) / norm * np.sqrt((count - 1) / PAIR_VARIANCE_FACTOR)
    # For one output this is Student's test of a rank correlation, which suits few rows better.
    correlation = min(
        np.vdot(targets, center) / np.linalg.norm(targets) / np.linalg.norm(center), 1.0
    )
    t_statistic = z_score * np.sqrt((count - 2) / (count - 1) / max(1 - correlation**2, TINY))
    arrangements = (
        gammaln(len(targets) + 1)
        - gammaln(
            np.unique_counts(targets @ np.sqrt(np.arange(1, targets.shape[1] + 1))).counts + 1
        ).sum()
    )
    p_value = max(stdtr(count - 2, -t_statistic), np.exp(-arrangements))
    return float(1 - (1 - p_value) ** tries)


def compute_ranks(columns: FloatArray) -> FloatArray:
    """Return each column's ranks, from ½ up. Ties share their mean rank."""
    ranks = np.empty_like(columns)
    for j, column in enumerate(columns.T.astype(np.float32)):
        _, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranks[:, j] = (np.cumsum(counts) - counts / 2)[inverse]
    return ranks


def _compress_forecasts(center: FloatArray) -> FloatArray:
    """Return each column with its extremes bounded.

    Ranks would magnify the tiny differences between the left-out forecasts of rows with the same
    x, which oppose those rows' own targets.
    """
    offsets = center - center.mean(axis=0)
    return np.tanh(offsets / (COMPRESSION_WIDTH * np.abs(offsets).mean(axis=0) + MIN_DEVIATION))


def _center_scores(scores: FloatArray, weights: FloatArray) -> FloatArray:
    """Return each column about its mean, times √weight."""
    return (scores - np.average(scores, axis=0, weights=weights)) * np.sqrt(weights[:, None])
