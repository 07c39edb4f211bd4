"""The forecast of a number: members moved to the query, and the unknown handed to the errors."""

from typing import NamedTuple, Self

import numpy as np

from unbeknown.core.mixture import Mixture, MixtureComponent
from unbeknown.core.quantile_matching import build_cell_grid, match_quantiles
from unbeknown.core.records import TINY, FloatArray, IntArray, Neighborhoods
from unbeknown.core.sorting import argsort_members
from unbeknown.data.training_set import TrainingSet
from unbeknown.data.unique_rows import count_observations
from unbeknown.inference.corrections import (
    compute_concentrated_shares,
    estimate_agreement,
    fit_corrections,
    follow_exact_matches,
    get_nearest_level,
)
from unbeknown.inference.local_noise import LocalNoise
from unbeknown.inference.marginal import Marginal, build_marginal
from unbeknown.inference.predictor import Arrays, ForecastRequest, ScoredNeighborhoods
from unbeknown.runtime.threads import call_together
from unbeknown.settings import Settings
from unbeknown.trend.distribution import ConditionalDistribution, fit_distribution
from unbeknown.trend.fitting import TrendFit
from unbeknown.trend.quantile_grid import EDGES, WIDTHS, find_cells
from unbeknown.trend.residuals import compute_row_errors
from unbeknown.trend.trend_model import TrendModel, TrendPrediction
from unbeknown.trend.uncertainty import GAP

RESIDUAL_CLIP = 2.0  # error scales: a member's error counts towards its set's mean up to this
CORRECTION_PRIOR = 2.4  # error scales that a coefficient of 1 must gain
MAX_CORRECTED_MODE = 0.5  # of the rows at one value: their errors are then no shift to follow
MIN_FALLBACK_ROWS = 1_000  # from these on, the data resolves a tail better than the pooled values
CLOSE_REACH = 0.05  # deviations beyond the data over which the nearest rows' y stops applying
CELL_GRID = build_cell_grid(EDGES)
BULK_CELLS = find_cells(np.array([0.01, 0.99]))  # a normal forecast lies within thrice this range
MIN_BULK_SHARE = 1e-9  # of a forecast's range: a narrower bulk is one value, as with rare counts


class AdjustedValues(NamedTuple):
    members: FloatArray
    order: IntArray  # sorts each query's `members`
    pooled: FloatArray  # (query, point), rising


class RegressionPredictor(NamedTuple):
    trend: TrendModel
    distribution: ConditionalDistribution
    marginal: Marginal
    values: FloatArray  # the target's, by level
    level: IntArray  # per unique row, as are the next two
    errors: FloatArray  # left out, in units of the row's error scale
    transformed: FloatArray  # y on the working scale
    mean_clipped_error: float
    agreement: float  # how far a query follows repeated rows with its own x
    chance_share: float  # the part of a forecast that is the whole data's y, since x may be noise
    local_noise: LocalNoise
    correction_coefficients: FloatArray = np.zeros(2)

    @property
    def is_shifted(self) -> bool:
        distribution = self.distribution
        return not (distribution.windows or distribution.marginal_map) and distribution.stretch == 1

    def predict_trend(self, values: FloatArray, group: IntArray | None = None) -> TrendPrediction:
        return self.trend.predict(values, group)

    def get_probabilities(self, prediction: TrendPrediction) -> FloatArray:
        return np.empty((len(prediction.center), 0))

    def compute_local_residuals(
        self, neighborhoods: Neighborhoods, prediction: TrendPrediction
    ) -> FloatArray:
        log_sizes = self.local_noise.compute_log_sizes(neighborhoods)
        return np.dstack([self._compute_shifts(neighborhoods, prediction), log_sizes[:, None]])

    def _compute_shifts(
        self, neighborhoods: Neighborhoods, prediction: TrendPrediction
    ) -> FloatArray:
        rows, sum_members = neighborhoods.row_index, neighborhoods.sum_members
        errors = self.errors[rows].clip(-RESIDUAL_CLIP, RESIDUAL_CLIP) - self.mean_clipped_error
        broad = sum_members(neighborhoods.compute_shares() * errors)
        close = sum_members(compute_concentrated_shares(neighborhoods) * self.transformed[rows])
        close = (close - prediction.center[:, 0]) / prediction.error_scale
        close *= ~prediction.is_imputed / (1 + prediction.extrapolation_distance / CLOSE_REACH)
        return np.column_stack([broad, close])[:, None]

    def calibrate(
        self, local_residuals: FloatArray, errors: FloatArray, weights: FloatArray
    ) -> Self:
        if self.marginal.weight.max() > MAX_CORRECTED_MODE:
            return self
        shifts, log_sizes = local_residuals[:, :, :-1], local_residuals[:, 0, -1]
        local_noise = self.local_noise.calibrate(log_sizes, errors[:, 0], weights)
        return self._replace(local_noise=local_noise)._calibrate_shifts(shifts, errors, weights)

    def _calibrate_shifts(
        self, shifts: FloatArray, errors: FloatArray, weights: FloatArray
    ) -> Self:
        centered = errors - self.mean_clipped_error
        coefficients, remaining = fit_corrections(shifts, centered, weights, CORRECTION_PRIOR, 1)
        # Corrections displace the observed values, so they must gain more than those do.
        before = centered[:, 0]
        after = before - shifts[:, 0] @ coefficients
        observed_gain = self.distribution.observed_gain
        if observed_gain and weights @ after**2 > (1 - observed_gain) ** 2 * (weights @ before**2):
            return self
        cells = self.distribution.error_cells * remaining
        # The windows lie along the uncorrected trend, so they mislead where it is corrected.
        share = self.distribution.observed_share * (1 - float(coefficients.sum()))
        distribution = self.distribution._replace(error_cells=cells, observed_share=share)
        return self._replace(distribution=distribution, correction_coefficients=coefficients)

    def correct(self, neighborhoods: Neighborhoods, prediction: TrendPrediction) -> TrendPrediction:
        if self.correction_coefficients.any():
            residuals = self._compute_shifts(neighborhoods, prediction)
            shift = prediction.error_scale[:, None] * (residuals @ self.correction_coefficients)
            prediction = prediction._replace(center=prediction.center + shift)
        if exponent := self.local_noise.exponent:
            factor = np.exp(exponent * self.local_noise.compute_log_sizes(neighborhoods))
            prediction = prediction._replace(error_scale=factor * prediction.error_scale)
        return follow_exact_matches(neighborhoods, prediction, self.level, self.agreement)

    def forecast(self, scored: ScoredNeighborhoods, request: ForecastRequest) -> Arrays:
        neighborhoods, masses, prediction = scored
        cells = self.distribution.compute_cells(prediction)
        if (exact_share := prediction.exact_share).any():
            exact = self.values[get_nearest_level(neighborhoods, self.level)]
            cells = (1 - exact_share[:, None]) * cells + (exact_share * exact)[:, None]
        variance = self.distribution.compute_variance(prediction)
        inside_share = 1 - prediction.variance_parts[:, GAP] / variance
        fallback = np.minimum(self.chance_share * (1 - exact_share) * inside_share, masses.unknown)
        adjusted = self._adjust_members(scored, cells, fallback)
        arrays = report_mixture(scored, adjusted, fallback, self.marginal, request)
        share = prediction.variance / variance
        return arrays | {"standard_error": compute_standard_error(cells, share, len(self.level))}

    def _adjust_members(
        self, scored: ScoredNeighborhoods, cells: FloatArray, fallback: FloatArray
    ) -> AdjustedValues:
        """Return the members' values and the pooled ones, which together follow `cells`."""
        neighborhoods, masses, _ = scored
        rest = np.maximum(1 - fallback, TINY)
        mass = masses.mass / neighborhoods.repeat_per_member(rest)
        order = argsort_members(neighborhoods.start, self.errors[neighborhoods.row_index])
        unknown = (masses.unknown - fallback) / rest
        matched = match_quantiles(neighborhoods.start, order, mass, unknown, cells, CELL_GRID)
        adjusted, pooled = map(self.distribution.support.project, matched)
        if self.agreement == 1:  # rounding to the support must not touch an observed value
            is_exact = neighborhoods.distance == 0
            adjusted[is_exact] = self.values[self.level[neighborhoods.row_index[is_exact]]]
            order = argsort_members(neighborhoods.start, adjusted)
        return AdjustedValues(adjusted, order, pooled)

    def describe(self) -> list[str]:
        return self.distribution.describe()


def compute_standard_error(cells: FloatArray, share: FloatArray, row_count: int) -> FloatArray:
    """Return the standard error in y's units, from its `share` of the working scale's variance.

    That share applies to the bulk of each forecast. Extremes far beyond it are common to all
    queries, so their part of the mean is estimated from all `row_count` rows.
    """
    extent = cells[:, -1:] - cells[:, :1]
    scaled = (cells - cells[:, :1]) / np.where(extent > 0, extent, 1)
    low, high = np.hsplit(scaled[:, BULK_CELLS], 2)
    margin = np.where(high - low > MIN_BULK_SHARE, high - low, np.inf)
    bulk = scaled.clip(low - margin, high + margin)
    bulk_variance = (bulk - (bulk @ WIDTHS)[:, None]) ** 2 @ WIDTHS
    return extent[:, 0] * np.sqrt(share * bulk_variance + (scaled - bulk) ** 2 @ WIDTHS / row_count)


def build_regression_predictor(
    training_set: TrainingSet, fit: TrendFit, settings: Settings
) -> RegressionPredictor:
    rows, values = training_set.unique_rows, training_set.target.winsorized_values
    y, marginal = values[rows.level], build_marginal(training_set)
    distribution, errors = call_together(
        lambda: fit_distribution(fit, y, count_observations(rows), settings.bounds),
        lambda: compute_row_errors(fit, rows.values, y, settings.n_jobs),
        settings.n_jobs,
    )
    share = np.bincount(rows.level) / len(y)
    clipped_errors = fit.errors[:, 0].clip(-RESIDUAL_CLIP, RESIDUAL_CLIP)
    is_marginal_finer = (
        len(y) >= MIN_FALLBACK_ROWS and settings.is_posterior and not fit.model.dependence
    )
    return RegressionPredictor(
        fit.model,
        distribution,
        marginal,
        values,
        rows.level,
        errors,
        fit.model.target_transform.transform(y),
        float(np.average(clipped_errors, weights=fit.sample.weight * fit.is_scored)),
        1.0 if settings.deterministic else estimate_agreement(rows, 1 - float(share @ share)),
        fit.p_value * (is_marginal_finer and "chance" in settings.biases),
        LocalNoise.from_errors(errors),
    )


def report_mixture(
    scored: ScoredNeighborhoods,
    values: AdjustedValues,
    fallback: FloatArray,
    marginal: Marginal,
    request: ForecastRequest,
) -> Arrays:
    """Return the forecast in which `marginal` gets `fallback`, and the pooled values the rest."""
    (neighborhoods, masses, _), (adjusted, order, pooled) = scored, values
    unknown, point_count = masses.unknown, pooled.shape[1]
    used = slice(None if fallback.any() else 0)
    mixture = Mixture(
        neighborhoods.start,
        adjusted,
        order,
        masses.mass,
        MixtureComponent(unknown - fallback, pooled, np.ones(point_count) / max(point_count, 1)),
        MixtureComponent(
            fallback, np.tile(marginal.value[used], (len(unknown), 1)), marginal.weight[used]
        ),
    )
    arrays = {
        "estimate": mixture.mean(),
        "quantiles": mixture.quantiles(request.quantiles),
        "fallback": fallback,
    }
    if len(thresholds := request.thresholds):
        lower = [neighborhoods.sum_members(masses.mass * (adjusted <= t)) for t in thresholds]
        arrays["probability"] = np.transpose([mixture.at_most(t) for t in thresholds]).clip(0, 1)
        arrays["lower"] = np.transpose(lower).clip(0, 1)
        arrays["upper"] = np.minimum(1, arrays["lower"] + unknown[:, None])
    if request.with_explanation:
        arrays |= {"adjusted": adjusted, "share": masses.mass}
        arrays["fallback_value"] = np.tile(marginal.value, (len(unknown), 1))
        arrays |= {"pooled": unknown - fallback, "pooled_value": pooled} if point_count else {}
    return arrays
