"""The two ways of finding a query's neighborhood and its bias ratios."""

from typing import NamedTuple, Protocol

import numpy as np

from unbeknown.core import posterior
from unbeknown.core.masses import MassAllocation
from unbeknown.core.records import CHANCE, GAP, SYMMETRY, TINY, VARIANCE, FloatArray, Neighborhoods
from unbeknown.core.search import select_by_objective
from unbeknown.inference.neighborhoods import NeighborhoodIndex
from unbeknown.trend.trend_model import TrendPrediction

PART_BIASES = np.array([SYMMETRY, VARIANCE, GAP])  # the bias of each part of the variance


class BiasRules(Protocol):
    """`probability` is (query, label) for labels with a trend, and otherwise has no columns."""

    def select_members(
        self,
        index: NeighborhoodIndex,
        points: FloatArray,
        neighbors: Neighborhoods,
        prediction: TrendPrediction,
        probability: FloatArray,
    ) -> Neighborhoods:
        """Return the neighborhoods, weighted, among the weightless `neighbors`."""

    def assign_ratios(
        self,
        index: NeighborhoodIndex,
        neighborhoods: Neighborhoods,
        prediction: TrendPrediction,
        probability: FloatArray,
    ) -> None:
        """Complete the ratios, now that the members have corrected the prediction."""

    def report(self, prediction: TrendPrediction, masses: MassAllocation) -> dict[str, FloatArray]:
        """Return the result variables that only these rules have."""


class EmpiricalRules(NamedTuple):
    """The essay's rules: the biases judge the members' observed y, in every candidate."""

    def select_members(
        self,
        index: NeighborhoodIndex,
        points: FloatArray,
        neighbors: Neighborhoods,
        prediction: TrendPrediction,
        probability: FloatArray,
    ) -> Neighborhoods:
        return select_by_objective(*index[1:], points, probability, neighbors)

    def assign_ratios(
        self,
        index: NeighborhoodIndex,
        neighborhoods: Neighborhoods,
        prediction: TrendPrediction,
        probability: FloatArray,
    ) -> None:
        """The selection has computed them already."""

    def report(self, prediction: TrendPrediction, masses: MassAllocation) -> dict[str, FloatArray]:
        return {}


class PosteriorRules(NamedTuple):
    """The biases judge the adjusted members: they are the parts of the trend's standard error."""

    mean_squared_error: float = 1.0  # e²
    p_value: float = 0.0  # the chance bias of every member

    def _compute_unknown(self, index: NeighborhoodIndex, prediction: TrendPrediction) -> FloatArray:
        """Return U* = s²/(s² + e²), from the parts of s² whose biases apply."""
        variance = prediction.variance_parts @ index.config.applies[PART_BIASES]
        return (1 - prediction.exact_share) * variance / (variance + self.mean_squared_error)

    def select_members(
        self,
        index: NeighborhoodIndex,
        points: FloatArray,
        neighbors: Neighborhoods,
        prediction: TrendPrediction,
        probability: FloatArray,
    ) -> Neighborhoods:
        unknown, count = self._compute_unknown(index, prediction), index.tree.row_count
        posterior.select_by_unknown(index.config, unknown, count[neighbors.row_index], neighbors)
        return neighbors.drop_weightless()

    def assign_ratios(
        self,
        index: NeighborhoodIndex,
        neighborhoods: Neighborhoods,
        prediction: TrendPrediction,
        probability: FloatArray,
    ) -> None:
        config, unknown = index.config, self._compute_unknown(index, prediction)
        if probability.shape[1]:
            level = index.rows.level[neighborhoods.row_index]
            posterior.match_probabilities(
                probability, unknown, level, config.deterministic, neighborhoods
            )
        parts = prediction.variance_parts * config.applies[PART_BIASES]
        shares = parts / (parts.sum(axis=1, keepdims=True) + TINY)
        posterior.assign_ratios(config, unknown, shares, neighborhoods)
        if config.applies[CHANCE]:
            # Rows with the query's own x, or of its group, are evidence whatever the trend is.
            ratio = (
                self.p_value
                * (1 - prediction.exact_share)
                * np.minimum(prediction.noise_ratio, 1) ** 2
            )
            neighborhoods.ratio[CHANCE] = neighborhoods.repeat_per_member(ratio)

    def report(self, prediction: TrendPrediction, masses: MassAllocation) -> dict[str, FloatArray]:
        caused = masses.unknown_by[:, 1 + PART_BIASES].sum(axis=1, keepdims=True)
        shares = prediction.variance_by_variable / (prediction.variance[:, None] + TINY)
        by_feature = caused * shares
        rest = caused[:, 0] - by_feature.sum(axis=1)
        return {"unknown_by_feature": by_feature, "unknown_by_constants": rest}
