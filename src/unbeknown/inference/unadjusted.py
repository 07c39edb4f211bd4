"""The essay's own forecast: the members as observed, and the unknown handed to the whole data."""

from typing import NamedTuple

import numpy as np

from unbeknown.core.records import FloatArray, IntArray, Neighborhoods
from unbeknown.core.sorting import argsort_members
from unbeknown.data.target import Target
from unbeknown.data.training_set import TrainingSet
from unbeknown.inference.classification import report_probabilities, sum_by_label
from unbeknown.inference.marginal import Marginal, build_marginal
from unbeknown.inference.predictor import Arrays, ForecastRequest, ScoredNeighborhoods
from unbeknown.inference.regression import AdjustedValues, report_mixture
from unbeknown.trend.trend_model import TrendPrediction
from unbeknown.trend.uncertainty import PART_COUNT


class UnadjustedPredictor(NamedTuple):
    """For `adjust=False`, an audit, and a model without variables.

    W rows just like the query have U = 1/(1 + W), so U times a variance is the squared standard
    error of their mean.
    """

    target: Target
    level: IntArray  # per unique row
    marginal: Marginal
    trend: None = None

    def predict_trend(self, values: FloatArray, group: IntArray | None = None) -> TrendPrediction:
        zeros, parts = np.zeros(len(values)), np.zeros((len(values), PART_COUNT))
        center = np.empty((len(values), 0))
        return TrendPrediction.from_parts(center, zeros, parts, np.zeros(values.shape))

    def get_probabilities(self, prediction: TrendPrediction) -> FloatArray:
        return prediction.center

    def correct(self, neighborhoods: Neighborhoods, prediction: TrendPrediction) -> TrendPrediction:
        return prediction

    def describe(self) -> list[str]:
        return []

    def forecast(self, scored: ScoredNeighborhoods, request: ForecastRequest) -> Arrays:
        neighborhoods, masses, _ = scored
        level, unknown = self.level[neighborhoods.row_index], masses.unknown
        if self.target.is_label:
            lower = sum_by_label(neighborhoods, level, masses.mass, len(self.marginal.weight))
            probability = lower + unknown[:, None] * self.marginal.weight
            variance = unknown[:, None] * probability * (1 - probability)
            arrays = report_probabilities(self.target, probability, lower, unknown, variance)
            return arrays | {
                "fallback": unknown,
                **({"adjusted": level} if request.with_explanation else {}),
            }
        values = self.target.winsorized_values
        order = argsort_members(neighborhoods.start, values[level])
        unmoved = AdjustedValues(values[level], order, np.empty((len(unknown), 0)))
        arrays = report_mixture(scored, unmoved, unknown, self.marginal, request)
        return arrays | {"standard_error": np.sqrt(unknown * masses.score) * np.ptp(values)}


def build_unadjusted_predictor(training_set: TrainingSet) -> UnadjustedPredictor:
    level = training_set.unique_rows.level
    return UnadjustedPredictor(training_set.target, level, build_marginal(training_set))
