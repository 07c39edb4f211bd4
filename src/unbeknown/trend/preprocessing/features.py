"""From encoded variables to the features that the learners read."""

from typing import NamedTuple

import numpy as np

from unbeknown.core.records import FloatArray
from unbeknown.trend.base import Features
from unbeknown.trend.folds import Folds
from unbeknown.trend.preprocessing.basis import Basis, fit_basis
from unbeknown.trend.preprocessing.imputation import GaussianImputer, fit_imputer
from unbeknown.trend.preprocessing.inputs import InputMap


class FeatureMap(NamedTuple):
    input_map: InputMap
    basis: Basis
    imputer: GaussianImputer

    def build(self, inputs: FloatArray, numbers: FloatArray | None = None) -> Features:
        """Return the features of `inputs`, whose imputed `numbers` default to the likeliest."""
        linear = self.basis.build_linear_features(inputs)
        return self._complete(inputs, linear, numbers)

    def _complete(
        self, inputs: FloatArray, linear: FloatArray, numbers: FloatArray | None = None
    ) -> Features:
        if numbers is None:
            numbers = self.imputer.impute_mean(inputs[:, self.basis.numeric_inputs])
        linear[:, : numbers.shape[1]] = numbers
        if (time_index := self.input_map.time_index) is not None:  # only `values` has it unclipped
            j = np.searchsorted(self.basis.numeric_inputs, time_index)
            linear[:, j] = linear[:, j].clip(self.imputer.minimum[j], self.imputer.maximum[j])
        return Features(inputs, linear, self.basis.build_spline_features(linear))

    def find_unfamiliar_blanks(self, inputs: FloatArray) -> np.ndarray:
        """Return (row, input): the missing numbers that the training rows seldom lack."""
        is_unfamiliar = np.zeros(inputs.shape[1], bool)
        is_unfamiliar[self.basis.numeric_inputs] = self.imputer.is_rarely_missing
        return np.isnan(inputs) & is_unfamiliar


def fit_feature_map(
    input_map: InputMap, values: FloatArray, y: FloatArray, folds: Folds
) -> tuple[FeatureMap, Features]:
    """Return the map, and the training rows' features with their encodings out of fold."""
    inputs = input_map.transform(values)
    basis, linear = fit_basis(inputs, input_map.is_categorical, y, folds, input_map.ignored)
    feature_map = FeatureMap(input_map, basis, fit_imputer(inputs[:, basis.numeric_inputs]))
    return feature_map, feature_map._complete(inputs, linear)
