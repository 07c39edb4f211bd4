"""The fitted trend: what the whole data says about y at a query, and how sure that is."""

from typing import NamedTuple, Self

import numpy as np

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.trend.base import Features, Prediction
from unbeknown.trend.dependence.base import Dependence, Shift
from unbeknown.trend.ensemble import Ensemble
from unbeknown.trend.extrapolation import compute_range_variances, extrapolate
from unbeknown.trend.preprocessing.features import FeatureMap
from unbeknown.trend.preprocessing.log_transform import LogTransform
from unbeknown.trend.residual_scale import ResidualScaleModel
from unbeknown.trend.ridge import TINY, sum_squares
from unbeknown.trend.uncertainty import GAP, UncertaintyModel

MIN_PROBABILITY_SHARE = 0.02  # of a probability is left by a shift, which is linear and overshoots
# Of the target's variance per variable: that of an effect of which the data shows nothing. With
# the commonest value of each variable of the development tables as the constant, 90% intervals of
# the other rows then cover 0.89, and otherwise 0.81.
UNSEEN_EFFECT_FACTOR = 2.0
MIN_EXCESS = 1e-9  # deviations: less is rounding


class TrendPrediction(NamedTuple):
    """The trend at some queries, on its working scale."""

    center: FloatArray  # (query, output): the transformed y, or each label's probability
    error_scale: FloatArray  # the root mean square of a left-out error there
    variance_parts: FloatArray  # (query, part): the squared standard error, by bias
    variance_by_variable: FloatArray  # (query, variable): the same, by variable
    is_imputed: np.ndarray  # whether the query lacks a number that the data seldom lacks
    extrapolation_distance: FloatArray  # deviations beyond the data's ranges
    remainder: FloatArray  # from the centre to the trend's straight continuation, far beyond them
    exact_share: FloatArray  # of the forecast goes to the y of agreeing rows with the same x
    noise_ratio: FloatArray  # of the error scale to that of the left-out rows, due to the group

    @classmethod
    def from_parts(
        cls, center: FloatArray, error_scale: FloatArray, parts: FloatArray, by_variable: FloatArray
    ) -> Self:
        """Return the prediction of complete queries within the ranges, without a known group."""
        count = len(center)
        return cls(
            center,
            error_scale,
            parts,
            by_variable,
            is_imputed=np.zeros(count, bool),
            extrapolation_distance=np.zeros(count),
            remainder=np.zeros(count),
            exact_share=np.zeros(count),
            noise_ratio=np.ones(count),
        )

    @property
    def variance(self) -> FloatArray:
        return self.variance_parts.sum(axis=1)

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(field[rows] for field in self))


class TrendModel(NamedTuple):
    feature_map: FeatureMap
    ensemble: Ensemble
    target_transform: LogTransform
    target_variance: float  # on the working scale; for labels, summed over them
    residual_scale: ResidualScaleModel | None  # a label's noise follows from its probabilities
    error_ratio: float  # of the root mean square error to what that noise model predicts
    uncertainty: UncertaintyModel
    dependence: Dependence | None = None  # what rows share through their time or their group

    def predict_within_ranges(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return only the centre and the error scale, at the nearest point within the ranges."""
        features = self.feature_map.build(self.feature_map.input_map.transform(values))
        center = self.ensemble.predict_center(features)
        if self.dependence:
            edge = values.clip(self.feature_map.input_map.lower, self.feature_map.input_map.upper)
            center = shift_center(center, self.dependence.predict(edge, None).center)
        return center, self._predict_error_scale(features, center)

    def predict(self, values: FloatArray, group: IntArray | None = None) -> TrendPrediction:
        """Return the trend at the queries. Without a `group` code, each is of a new group."""
        input_map = self.feature_map.input_map
        features = self.feature_map.build(input_map.transform(values))
        predictions = self.ensemble.predict_each(features, with_variance=True)
        stacked = self.ensemble.combine(predictions)
        shift = self.dependence and self.dependence.predict(values, group)
        center = shift_center(stacked, shift.center) if shift else stacked
        error_scale = self._predict_error_scale(features, center)
        prediction = self.describe(features, predictions, stacked, error_scale)
        prediction = prediction._replace(center=center)
        self._add_imputation_error(features.values, prediction)
        self._add_extrapolation(features.values, input_map.compute_excess(values), prediction)
        return self._add_dependence(shift, prediction) if shift else prediction

    def add_unseen_effects(self, count: IntArray, out: TrendPrediction) -> None:
        """Add to each query's gap the effects of `count` variables that never vary in the data."""
        share = UNSEEN_EFFECT_FACTOR / len(self.feature_map.input_map.variables)
        out.variance_parts[:, GAP] += count * share * self.target_variance

    def describe(
        self,
        features: Features,
        predictions: list[Prediction],
        center: FloatArray,
        error_scale: FloatArray,
    ) -> TrendPrediction:
        """Return `center`, the stack of the learners' `predictions`, with its standard error."""
        parts, by_input = self.uncertainty.compute_parts(
            features, predictions, center, error_scale**2
        )
        by_variable = self._sum_by_variable(by_input)
        return TrendPrediction.from_parts(center, error_scale, parts, by_variable)

    def _sum_by_variable(self, by_input: FloatArray) -> FloatArray:
        input_map = self.feature_map.input_map
        count = len(input_map.variables)
        by_variable = by_input[:, :count].copy()
        np.add.at(by_variable.T, input_map.input_variables[count:], by_input.T[count:])
        return by_variable

    def _predict_error_scale(self, features: Features, center: FloatArray) -> FloatArray:
        if self.residual_scale is None:
            return self.error_ratio * compute_label_noise(center)
        return self.error_ratio * self.residual_scale.predict(features.splines, center)

    def _add_imputation_error(self, inputs: FloatArray, out: TrendPrediction) -> None:
        """Average over likely values of unfamiliar blanks; their disagreement is a gap."""
        is_blank = self.feature_map.find_unfamiliar_blanks(inputs)
        if not (rows := np.flatnonzero(is_blank.any(axis=1))).size:
            return
        inputs, feature_map = inputs[rows], self.feature_map
        draws = feature_map.imputer.impute_draws(inputs[:, feature_map.basis.numeric_inputs])
        centers = np.array(
            [self.ensemble.predict_center(feature_map.build(inputs, d)) for d in draws]
        )
        influence = is_blank[rows] * (self.uncertainty.effects + TINY)
        shares = influence / influence.sum(axis=1, keepdims=True)
        change = centers.mean(axis=0) - self.ensemble.predict_center(feature_map.build(inputs))
        out.center[rows], out.is_imputed[rows] = shift_center(out.center[rows], change), True
        self._add_gap(out, rows, centers.var(axis=0).sum(axis=1, keepdims=True) * shares)

    def _add_extrapolation(
        self, inputs: FloatArray, excess: FloatArray, out: TrendPrediction
    ) -> None:
        out.extrapolation_distance[:] = np.sqrt(sum_squares(excess))
        if not (rows := np.flatnonzero(out.extrapolation_distance > MIN_EXCESS)).size:
            return
        excess = np.pad(excess[rows], ((0, 0), (0, inputs.shape[1] - excess.shape[1])))
        slope_variance = np.zeros(len(rows))
        if self.residual_scale is not None:  # probabilities have no slope to follow

            def predict_center(points: FloatArray) -> FloatArray:
                return self.ensemble.predict_center(self.feature_map.build(points))

            edge_center = predict_center(inputs[rows])[:, 0]
            move, out.remainder[rows], slope_variance = extrapolate(
                predict_center, inputs[rows], edge_center, excess
            )
            out.center[rows, 0] += move
        uncertainty = self.uncertainty
        variances = compute_range_variances(
            excess,
            uncertainty.effects,
            uncertainty.mean_squared_error,
            slope_variance,
            uncertainty.range_share,
        )
        self._add_gap(out, rows, variances)

    def _add_dependence(self, shift: Shift, out: TrendPrediction) -> TrendPrediction:
        """Apply the noise of the query's group, and charge its horizon to the order variable."""
        error_scale = np.sqrt((out.error_scale * shift.noise_ratio) ** 2 + shift.group_variance)
        if self.dependence and (index := self.dependence.time_index) is not None:
            out.variance_parts[:, GAP] += shift.horizon_variance * out.error_scale**2
            out.variance_by_variable[:, index] += shift.horizon_variance * out.error_scale**2
        return out._replace(error_scale=error_scale, noise_ratio=error_scale / out.error_scale)

    def _add_gap(self, out: TrendPrediction, rows: np.ndarray, by_input: FloatArray) -> None:
        out.variance_parts[rows, GAP] += by_input.sum(axis=1)
        out.variance_by_variable[rows] += self._sum_by_variable(by_input)


def shift_center(center: FloatArray, shift: FloatArray) -> FloatArray:
    """Return the sum. Several outputs are probabilities, and stay so."""
    if center.shape[1] == 1:
        return center + shift
    shifted = np.maximum(center + shift, MIN_PROBABILITY_SHARE * center)
    return shifted / shifted.sum(axis=1, keepdims=True)


def compute_label_noise(probability: FloatArray) -> FloatArray:
    """Return the root of the Brier score that each row's probabilities expect of themselves."""
    return np.sqrt(np.maximum(1 - sum_squares(probability), TINY))
