"""The interface through which numbers and labels are forecast from scored neighborhoods."""

from typing import NamedTuple, Protocol, Self

import numpy as np

from unbeknown.core.masses import MassAllocation
from unbeknown.core.records import FloatArray, IntArray, Neighborhoods
from unbeknown.trend.trend_model import TrendModel, TrendPrediction

type Arrays = dict[str, np.ndarray]


class ForecastRequest(NamedTuple):
    quantiles: FloatArray
    thresholds: FloatArray
    with_explanation: bool = False  # also return all that the forecast was made from


class ScoredNeighborhoods(NamedTuple):
    """Several queries' neighborhoods, with what the biases leave of them."""

    neighborhoods: Neighborhoods
    masses: MassAllocation
    prediction: TrendPrediction  # as the members have corrected it


class Predictor(Protocol):
    """Hands each query's unknown out, so that the members and it add up to one forecast."""

    @property
    def trend(self) -> TrendModel | None:
        """The model that moves the members, if they are moved."""

    def predict_trend(self, values: FloatArray, group: IntArray | None = None) -> TrendPrediction:
        """Return what the trend says of the queries, before any member is seen."""

    def get_probabilities(self, prediction: TrendPrediction) -> FloatArray:
        """Return (query, label): what the members' masses must not exceed; or no columns."""

    def correct(self, neighborhoods: Neighborhoods, prediction: TrendPrediction) -> TrendPrediction:
        """Return the prediction moved towards the members, as far as left-out rows support it."""

    def forecast(self, scored: ScoredNeighborhoods, request: ForecastRequest) -> Arrays:
        """Return the result variables of the forecast. Those of members lie end to end."""

    def describe(self) -> list[str]:
        """Return predicates of the target, on what was detected about it."""


class TrendPredictor(Predictor, Protocol):
    """A predictor that adjusts its members, and so has corrections to calibrate."""

    @property
    def is_shifted(self) -> bool:
        """Whether a forecast is only the errors around the trend, with no observed values."""

    def compute_local_residuals(
        self, neighborhoods: Neighborhoods, prediction: TrendPrediction
    ) -> FloatArray:
        """Return (query, output, measure): how the members depart from the trend."""

    def calibrate(
        self, local_residuals: FloatArray, errors: FloatArray, weights: FloatArray
    ) -> Self:
        """Return the predictor with the corrections that best predict left-out `errors`."""
