"""The forecast of a label: the unknown goes to the labels whose mass falls short of the trend."""

from typing import NamedTuple, Self

import numpy as np

from unbeknown.core.records import TINY, FloatArray, IntArray, Neighborhoods
from unbeknown.data.target import Target
from unbeknown.data.training_set import TrainingSet
from unbeknown.inference.corrections import (
    compute_concentrated_shares,
    estimate_agreement,
    fit_corrections,
    follow_exact_matches,
    get_nearest_level,
)
from unbeknown.inference.marginal import Marginal, build_marginal
from unbeknown.inference.predictor import Arrays, ForecastRequest, ScoredNeighborhoods
from unbeknown.settings import Settings
from unbeknown.trend.extrapolation import MAX_CONTINUATION
from unbeknown.trend.fitting import TrendFit
from unbeknown.trend.trend_model import TrendModel, TrendPrediction

CORRECTION_PRIOR = 2.0  # the root of the squared error that a coefficient of 1 must gain
MIN_SHORTFALL = 1e-12  # times a label's frequency, so that no label is impossible
TIE_DECIMALS = 12  # probabilities that agree to these are a tie, which the commoner label wins


class ClassificationPredictor(NamedTuple):
    trend: TrendModel
    target: Target
    level: IntArray  # per unique row
    marginal: Marginal
    agreement: float  # how far a query follows repeated rows with its own x
    correction_coefficients: FloatArray = np.zeros(2)

    @property
    def is_shifted(self) -> bool:
        return False

    def predict_trend(self, values: FloatArray, group: IntArray | None = None) -> TrendPrediction:
        return self.trend.predict(values, group)

    def get_probabilities(self, prediction: TrendPrediction) -> FloatArray:
        return prediction.center

    def _sum_by_label(self, neighborhoods: Neighborhoods, shares: FloatArray) -> FloatArray:
        level = self.level[neighborhoods.row_index]
        return sum_by_label(neighborhoods, level, shares, len(self.marginal.weight))

    def compute_local_residuals(
        self, neighborhoods: Neighborhoods, prediction: TrendPrediction
    ) -> FloatArray:
        shares = neighborhoods.compute_shares(), compute_concentrated_shares(neighborhoods)
        frequencies = np.stack([self._sum_by_label(neighborhoods, s) for s in shares], axis=2)
        return frequencies - prediction.center[:, :, None]

    def calibrate(
        self, local_residuals: FloatArray, errors: FloatArray, weights: FloatArray
    ) -> Self:
        coefficients = fit_corrections(local_residuals, errors, weights, CORRECTION_PRIOR, 2)[0]
        return self._replace(correction_coefficients=coefficients)

    def correct(self, neighborhoods: Neighborhoods, prediction: TrendPrediction) -> TrendPrediction:
        center = prediction.center
        if self.correction_coefficients.any():
            center = (
                center
                + self.compute_local_residuals(neighborhoods, prediction)
                @ self.correction_coefficients
            )
        prediction = follow_exact_matches(neighborhoods, prediction, self.level, self.agreement)
        level = get_nearest_level(neighborhoods, self.level)
        center = center * (1 - prediction.exact_share[:, None])
        center[np.arange(len(level)), level] += prediction.exact_share
        return prediction._replace(center=center)

    def forecast(self, scored: ScoredNeighborhoods, request: ForecastRequest) -> Arrays:
        neighborhoods, masses, prediction = scored
        frequency, unknown = self.marginal.weight, masses.unknown
        lower = self._sum_by_label(neighborhoods, masses.mass)
        shortfall = np.maximum(prediction.center - lower, 0) + MIN_SHORTFALL * frequency
        shortfall /= shortfall.sum(axis=1, keepdims=True)
        remoteness = (prediction.extrapolation_distance / MAX_CONTINUATION) ** 2
        fallback = unknown * remoteness / (1 + remoteness)  # far out, the edge says nothing
        probability = (
            lower + np.outer(fallback, frequency) + (unknown - fallback)[:, None] * shortfall
        )

        noise = probability * (1 - probability)
        total = noise.sum(axis=1, keepdims=True)
        variance = noise * np.minimum(prediction.variance[:, None] / (total + TINY), 1)
        arrays = report_probabilities(self.target, probability, lower, unknown, variance)
        if request.with_explanation:
            arrays["adjusted"] = self.level[neighborhoods.row_index]
            arrays["trend"] = prediction.center[:, self.target.display_order]
        return arrays | {"fallback": fallback}

    def describe(self) -> list[str]:
        return []


def build_classification_predictor(
    training_set: TrainingSet, fit: TrendFit, settings: Settings
) -> ClassificationPredictor:
    rows, brier_score = training_set.unique_rows, fit.model.uncertainty.mean_squared_error
    agreement = 1.0 if settings.deterministic else estimate_agreement(rows, brier_score)
    marginal = build_marginal(training_set)
    return ClassificationPredictor(fit.model, training_set.target, rows.level, marginal, agreement)


def sum_by_label(
    neighborhoods: Neighborhoods, level: IntArray, values: FloatArray, label_count: int
) -> FloatArray:
    """Return (query, label): the sum of the members' `values` by their `level`."""
    query_count = len(neighborhoods.boundary)
    cell = neighborhoods.repeat_per_member(np.arange(query_count) * label_count) + level
    sums = np.bincount(cell, values, query_count * label_count)
    return sums.reshape(query_count, label_count).astype(np.float64)


def report_probabilities(
    target: Target,
    probability: FloatArray,
    lower: FloatArray,
    unknown: FloatArray,
    variance: FloatArray,
) -> Arrays:
    """Return the result variables of labels, in the order that results list them."""
    order = target.display_order
    return {
        "estimate": probability.round(TIE_DECIMALS).argmax(axis=1),
        "standard_error": np.sqrt(np.maximum(variance, 0))[:, order],
        "probability": probability[:, order],
        "lower": lower[:, order],
        "upper": np.minimum(1, lower + unknown[:, None])[:, order],
    }
