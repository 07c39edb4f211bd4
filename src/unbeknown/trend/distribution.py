"""The distribution of a numeric target around the trend, in the form that left-out rows favour.

One form shifts and scales the left-out errors. The other takes the observed values, unmoved, of
the rows whose left-out trend is nearest the query's. The two are mixed. Where the rows are too few
for that, the first form may be mapped onto the observed values instead.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from unbeknown.core.mixture import mix_cells
from unbeknown.core.records import TINY, FloatArray, IntArray
from unbeknown.settings import Bounds
from unbeknown.trend.fitting import TrendFit
from unbeknown.trend.marginal_map import (
    MIN_OBSERVED_ROWS,
    MarginalMap,
    fit_marginal_map,
    needs_marginal_map,
)
from unbeknown.trend.observed_windows import ObservedWindows, tabulate_windows
from unbeknown.trend.preprocessing.censoring import find_censored_rows
from unbeknown.trend.preprocessing.log_transform import LogTransform
from unbeknown.trend.quantile_grid import LEVELS, WIDTHS, find_cells, tabulate_sample
from unbeknown.trend.sign_limit import SignLimit, fit_sign_limit
from unbeknown.trend.support import Support, find_gaps, fit_bounds, fit_lattice
from unbeknown.trend.tied_centers import merge_tied_centers
from unbeknown.trend.trend_model import TrendPrediction
from unbeknown.trend.uncertainty import GAP

NORMAL_CELLS = ndtri(LEVELS)
STUDENT_PRIOR_ROWS = 30  # errors that count as much as the shape of Student's distribution
MIN_STUDENT_FREEDOM = 3  # keeps the variance of the cells finite
OPTIMISM = 1.2  # growth of the error scale per tuned parameter and row, as calibrated
MAX_TUNED_COUNT = 24  # beyond the variables that may interact, tuning mostly discards
MAX_TUNED_SHARE = 0.6  # of the rows: Student's distribution does the rest
MAX_ESTIMATION_SHARE = 0.9  # of the squared error scale: some of it is always noise
# Of the same. A flexible fit's posterior is tighter at a query than at a left-out row, and that
# must not make an interval much narrower than the errors that were measured.
MIN_VARIANCE_SHARE = 0.95
MAX_ROW_ESTIMATION_SHARE = 4.0  # so that one remote row does not decide the mean share

WINDOW_EXPONENT = 0.6  # a window has a multiple of n^0.6 rows, the rate for a smooth regression
WINDOW_FACTORS = (2, 8)
BLEND_SHARES = np.array([0.25, 0.5, 0.75, 1.0])
BLEND_MARGIN = 0.004  # of the CRPS that observed values must gain, since they move in steps
MIN_SPREAD_SHARE = 0.1  # of the mean spread is added to each row's, which may be 0
HOPELESS_LOSS = 0.02  # the loss is convex in the share, so it only rises further from there
MODE_BONUS = 0.08  # of the CRPS, for observed values where y has separate modes or a majority
MIN_GAP_SHARE = 0.05  # of the shifted errors: a gap that takes fewer separates no modes
MAX_SCORED_ROWS = 2_000
# The levels whose pinball loss stands for the CRPS. They reach the tails, where rare counts lie.
_SCORED_EDGES = (1 - np.cos(np.linspace(0, np.pi, 29))) / 2
SCORED_WIDTHS = np.diff(_SCORED_EDGES)
SCORED_CELLS = find_cells(_SCORED_EDGES[:-1] + SCORED_WIDTHS / 2)
BOUND_CELLS = find_cells((np.arange(200) + 0.5) / 200)
MAX_BOUND_ROWS = 400
QUARTILE_CELLS = find_cells(np.array([0.25, 0.75]))
FULL_RELEVANCE = 0.8  # from it on the map applies in full, so that a shared value stays exact
# A 90% interval reaches beyond a handful of rows, and with a pile that tail holds more than their
# mean leaves for it. So the mean may exceed theirs by the cube of this count over theirs.
MEAN_EXCESS_ROWS = 6
STRETCH_BOUNDS = (0.5, 1.5)  # a larger misfit is left to the observed values


class ConditionalDistribution(NamedTuple):
    target_transform: LogTransform
    error_cells: FloatArray  # of a left-out error in units of the error scale
    noise_share: float  # of the squared error scale; the rest is the trend's own error
    support: Support = Support()
    windows: ObservedWindows | None = None
    observed_share: float = 0.0  # in the mixture
    observed_gain: float = 0.0  # the share of the left-out CRPS that this saves
    marginal_map: MarginalMap | None = None
    sign_limit: SignLimit | None = None
    pile: float = 0.0  # the one bound at which y is censored, if any
    stretch: float = 1.0  # of the distances from it, so that left-out forecasts have y's mean

    def compute_variance(self, prediction: TrendPrediction) -> FloatArray:
        """Return the variance of y about the centre, on the working scale."""
        own_share = np.minimum(prediction.noise_ratio**-2, 1)  # the rest is a new group's effect
        noise_share = 1 - (1 - self.noise_share) * own_share
        variance = noise_share * prediction.error_scale**2 + prediction.variance
        return np.maximum(variance, MIN_VARIANCE_SHARE * prediction.error_scale**2)

    def compute_cells(self, prediction: TrendPrediction) -> FloatArray:
        """Return (query, cell): y in each cell of probability, within bounds but not rounded."""
        shifted = self.compute_shifted_cells(prediction, slice(None))
        if self.windows is None:
            return shifted
        variance, ratio = self.compute_variance(prediction), prediction.noise_ratio
        nearest, relevance = self.windows.find_nearest(prediction.center[:, 0])
        relevance *= 1 - (prediction.variance_parts[:, GAP] / variance) ** 2
        relevance *= np.minimum(ratio, 1 / ratio) ** 2
        share = self.observed_share * relevance
        return mix_cells(shifted, self.windows.cells[nearest], share, WIDTHS)

    def compute_shifted_cells(
        self, prediction: TrendPrediction, cells: IntArray | slice
    ) -> FloatArray:
        """Return some `cells` of the form that shifts and scales the errors."""
        variance, support = self.compute_variance(prediction), self.support
        # No row shows the shape of a gap's error or of a new group's effect, so it is normal.
        group_variance = prediction.error_scale**2 * np.maximum(1 - prediction.noise_ratio**-2, 0)
        normal_share = (prediction.variance_parts[:, GAP] + group_variance) / variance
        shapes = np.stack([self.error_cells, NORMAL_CELLS, np.ones(len(LEVELS))])
        scales = np.sqrt(variance)[:, None] * np.column_stack([1 - normal_share, normal_share])
        coefficients = np.hstack([scales, prediction.center])
        values = self.target_transform.inverse_transform(coefficients @ shapes[:, cells])
        if self.marginal_map:
            quartiles = coefficients @ shapes[:, QUARTILE_CELLS]
            values = self.marginal_map.apply(
                values,
                self.target_transform.inverse_transform(quartiles),
                np.minimum((1 - normal_share**2) / FULL_RELEVANCE, 1),
            )
        if self.stretch != 1:
            values = self.pile + self.stretch * (values - self.pile)
        if self.sign_limit:
            straight = prediction.center[:, 0] + prediction.remainder
            values = self.sign_limit.apply(
                values, self.target_transform.inverse_transform(straight)
            )
        return values.clip(support.lower, support.upper, out=values)

    def describe(self) -> list[str]:
        """Return predicates of the target, on what was detected about it."""
        phrases = [f"takes {support}"] if (support := self.support.describe()) else []
        if not self.target_transform.is_linear:
            scale = "log" if self.target_transform.is_from_zero else "shifted log"
            phrases.append(f"is modelled on a {scale} scale")
        return phrases


def fit_distribution(
    fit: TrendFit, all_y: FloatArray, observation_count: IntArray, bounds: Bounds | None
) -> ConditionalDistribution:
    """Fit to the sample's left-out errors. The support is read from the y of all unique rows.

    A bound also counts each row's observations.
    """
    rows = np.flatnonzero(fit.is_scored)
    left_out, y, weights = (
        fit.left_out.take(rows),
        all_y[fit.sample.row_index[rows]],
        fit.sample.weight[rows],
    )
    transform = fit.model.target_transform
    row_shares = np.minimum(left_out.variance / left_out.error_scale**2, MAX_ROW_ESTIMATION_SHARE)
    estimation_share = np.average(row_shares, weights=weights)
    distribution = ConditionalDistribution(
        transform,
        _tabulate_errors(fit.errors[rows, 0], weights, fit.tuned_count),
        1 - min(float(estimation_share), MAX_ESTIMATION_SHARE),
    )
    forecasts = distribution.compute_shifted_cells(
        left_out.take(slice(MAX_BOUND_ROWS)), BOUND_CELLS
    )
    trend = transform.inverse_transform(left_out.center[:, 0])
    error = np.abs(y - trend).mean()
    observed_y, lattice = all_y.repeat(observation_count), fit_lattice(all_y, error)
    support = fit_bounds(lattice, observed_y, forecasts, transform.is_from_zero, bounds)
    if not fit.model.dependence:  # a new group or a later time may lie where no row has
        support = support._replace(gaps=find_gaps(support, all_y, forecasts))
        if needs_marginal_map(y, support):
            # The map restores y's spread, so wider errors only make the trend count for less.
            cells = distribution.error_cells * (1 + 1 / np.sqrt(len(y)))
            distribution = distribution._replace(error_cells=cells)
            forecasts = distribution.compute_shifted_cells(left_out, BOUND_CELLS)
            marginal_map = fit_marginal_map(y, forecasts, support)
            distribution = distribution._replace(marginal_map=marginal_map)
    sign_limit = fit_sign_limit(all_y, trend, bounds)
    distribution = distribution._replace(support=support, sign_limit=sign_limit)
    distribution = _match_mean(distribution, left_out, y, weights)
    return (
        _blend_observed(distribution, left_out, fit.own_influence[rows], y, weights)
        if len(y) >= MIN_OBSERVED_ROWS
        else distribution
    )


def _match_mean(
    distribution: ConditionalDistribution,
    left_out: TrendPrediction,
    y: FloatArray,
    weights: FloatArray,
) -> ConditionalDistribution:
    """Return the distribution stretched from a censored end, whose errors are only imputed."""
    piles, rows = np.unique(y[find_censored_rows(y) != 0]), slice(MAX_SCORED_ROWS)
    if distribution.marginal_map:
        piles = np.intersect1d(y, [distribution.support.lower, distribution.support.upper])
    if len(piles) != 1:
        return distribution
    cells = distribution.compute_shifted_cells(left_out.take(rows), slice(None))
    expected = weights[rows] @ (cells @ WIDTHS - piles[0])
    stretch = weights[rows] @ (y[rows] - piles[0]) / expected if expected else 1.0
    if distribution.marginal_map and stretch < 1:
        stretch = min(stretch * (1 + (MEAN_EXCESS_ROWS / len(y)) ** 3), 1)
    return distribution._replace(
        pile=float(piles[0]), stretch=float(np.clip(stretch, *STRETCH_BOUNDS))
    )


def _tabulate_errors(errors: FloatArray, weights: FloatArray, tuned_count: int) -> FloatArray:
    """Return the cells of a new error: those seen, or Student's distribution where few are."""
    count = weights.sum() ** 2 / (weights @ weights)
    student = stdtrit(max(count - 1, MIN_STUDENT_FREEDOM), LEVELS)
    student_share = 1 / (1 + (count / STUDENT_PRIOR_ROWS) ** 2)
    cells = student_share * student + (1 - student_share) * tabulate_sample(errors, weights)
    median = cells[len(cells) // 2]
    return median + (cells - median) * (
        1 + OPTIMISM * min(min(tuned_count, MAX_TUNED_COUNT) / float(count), MAX_TUNED_SHARE)
    )


def _blend_observed(
    distribution: ConditionalDistribution,
    left_out: TrendPrediction,
    own_influence: FloatArray,
    y: FloatArray,
    weights: FloatArray,
) -> ConditionalDistribution:
    """Return the distribution with the windows and the share that have the least CRPS."""
    scored, support = slice(MAX_SCORED_ROWS), distribution.support
    center, levels = merge_tied_centers(left_out.center, own_influence)[:, 0], LEVELS[SCORED_CELLS]
    shifted = distribution.compute_shifted_cells(left_out.take(scored), SCORED_CELLS)
    variance = distribution.compute_variance(left_out)

    def compute_losses(quantiles: FloatArray) -> FloatArray:
        misses = y[scored, None] - support.project(quantiles)
        return weights[scored] * ((misses * (levels - (misses < 0))) @ SCORED_WIDTHS)

    # Half of the score is relative to each row's spread, so that noisy rows do not decide alone.
    losses, spread = compute_losses(shifted), shifted[:, -1] - shifted[:, 0]
    if losses.mean() < np.sqrt(TINY):
        return distribution
    relative = 1 / (spread / max(spread.mean(), losses.mean()) + MIN_SPREAD_SHARE)
    importance = 1 / losses.sum() + relative / (losses @ relative)
    # Shifted errors misplace separate modes, or a value that most rows share, by more than the
    # CRPS shows.
    has_majority = np.unique_counts(y).counts.max() > len(y) / 2
    gap_share = sum(
        np.mean((a < shifted) & (shifted < b), axis=0) @ SCORED_WIDTHS for a, b in support.gaps
    )
    bonus = MODE_BONUS * (has_majority or gap_share > MIN_GAP_SHARE)
    best, least_loss = distribution, losses @ importance * (1 - BLEND_MARGIN)
    for factor in WINDOW_FACTORS:
        size = min(max(factor * len(y) ** WINDOW_EXPONENT, MIN_OBSERVED_ROWS), len(y))
        windows = tabulate_windows(center, variance, y, weights, size, support)
        nearest, relevance = windows.find_nearest(center[scored])
        observed = windows.cells[:, SCORED_CELLS][nearest]
        optimism = 2 / windows.sizes[nearest] - 2 / len(y)  # a row is in its own window
        for share in BLEND_SHARES:
            loss = compute_losses(
                mix_cells(shifted, observed, share * relevance, SCORED_WIDTHS)
            ) @ (importance * (1 + share * (optimism - bonus)))
            if loss < least_loss:
                gain = float(1 - loss / (losses @ importance))
                best = distribution._replace(
                    windows=windows, observed_share=float(share), observed_gain=gain
                )
                least_loss = loss
            if loss > least_loss * (1 + HOPELESS_LOSS):
                break
        if best is distribution and share < BLEND_SHARES[-1]:
            break  # wider windows only blur what these already blurred too much
    return best
