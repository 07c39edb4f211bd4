"""The trend's inputs: the encoded variables, the skewed ones as logarithms, and dates' cycles."""

from typing import NamedTuple

import numpy as np

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.data.variables import NumericVariable, Variable
from unbeknown.trend.preprocessing.cycles import IS_CATEGORICAL, Cycle, read_time
from unbeknown.trend.preprocessing.log_transform import (
    LogTransform,
    propose_logarithms,
    round_to_single,
)

MIN_INPUT_SKEWNESS = 1.0  # below it, splines follow a logarithm as well as the transform does
MIN_DISTINCT_VALUES = 8  # fewer are levels, whose spacing the kernel can ignore
TANGENT_STEP = 1e-4  # deviations over which the slope of the compression is measured
MAX_EXCESS = 1e6  # deviations: far enough for any purpose, and safe to square
MAX_TIME = 100.0  # deviations from the data's median time, up to which a date is passed unclipped


class InputMap(NamedTuple):
    """Input j is variable j, clipped to the range of the training rows. The cycles' follow."""

    variables: tuple[Variable, ...]
    lower: FloatArray  # per variable; infinite for a category
    upper: FloatArray
    logarithms: dict[int, LogTransform]  # by variable
    cycles: list[Cycle]
    time_index: int | None = None  # the order of a series, which its own model extrapolates
    hides_time: bool = False  # whether the learners get 0 in its place
    ignored: IntArray = np.empty(0, np.int64)  # numbers that the learners do not read

    @property
    def is_categorical(self) -> np.ndarray:
        """Per input."""
        return np.append(np.isinf(self.lower), np.tile(IS_CATEGORICAL, len(self.cycles)))

    @property
    def input_variables(self) -> IntArray:
        """The variable behind each input."""
        sources = np.array([cycle.variable_index for cycle in self.cycles], np.int64)
        return np.append(np.arange(len(self.variables)), sources.repeat(len(IS_CATEGORICAL)))

    def transform(self, values: FloatArray) -> FloatArray:
        inputs = values.clip(self.lower, self.upper)
        if self.time_index is not None:  # a user's estimator may read the season from the date
            inputs[:, self.time_index] = values[:, self.time_index].clip(-MAX_TIME, MAX_TIME)
        for j, logarithm in self.logarithms.items():
            inputs[:, j] = logarithm.transform(self._decompress(j, inputs[:, j]))
        if self.time_index is not None and self.hides_time:
            inputs[:, self.time_index] = 0
        phases = [
            cycle.transform(read_time(self.variables[j := cycle.variable_index], values[:, j]))
            for cycle in self.cycles
        ]
        return round_to_single(np.hstack([inputs, *phases]) if phases else inputs)

    def compute_excess(self, values: FloatArray) -> FloatArray:
        """Return (row, variable): how far each number lies beyond the range, in input units."""
        edge = values.clip(self.lower, self.upper)
        excess = np.nan_to_num(values - edge)
        if self.time_index is not None:
            excess[:, self.time_index] = 0
        for j in np.flatnonzero(excess.any(axis=0)).tolist():
            rows = np.flatnonzero(excess[:, j])
            query, limit = (self._decompress(j, part[rows, j]) for part in (values, edge))
            if logarithm := self.logarithms.get(j):
                # Beyond its origin a logarithm has no value, and its tangent is arbitrarily steep.
                origin = logarithm.anchor - logarithm.offset * logarithm.extent
                inside = np.where((query - origin) * logarithm.extent > 0, query, origin)
                change = logarithm.transform(inside) - logarithm.transform(limit)
                excess[rows, j] = change + query - inside
            else:  # along the tangent of the compression, so that a line stays straight
                stretch = (self._decompress(j, edge[rows, j] + TANGENT_STEP) - limit) / TANGENT_STEP
                excess[rows, j] = (query - limit) / stretch
        return excess.clip(-MAX_EXCESS, MAX_EXCESS)

    def _decompress(self, index: int, column: FloatArray) -> FloatArray:
        variable = self.variables[index]
        assert isinstance(variable, NumericVariable)
        return variable.decompress(column)


def fit_input_map(
    variables: tuple[Variable, ...], values: FloatArray, cycles: list[Cycle]
) -> InputMap:
    """Return the map without logarithms, which clips to the ranges of `values`."""
    is_numeric = np.array([isinstance(variable, NumericVariable) for variable in variables])
    lower = np.where(is_numeric, np.fmin.reduce(values, axis=0, initial=0), -np.inf)
    upper = np.where(is_numeric, np.fmax.reduce(values, axis=0, initial=0), np.inf)
    return InputMap(variables, lower, upper, {}, cycles)


def find_logarithms(input_map: InputMap, values: FloatArray) -> dict[int, LogTransform]:
    """Return, for each strongly skewed number, the logarithm that makes it most symmetric."""
    logarithms: dict[int, LogTransform] = {}
    for j in np.setdiff1d(np.arange(values.shape[1]), input_map.ignored).tolist():
        variable = input_map.variables[j]
        if not (isinstance(variable, NumericVariable) and variable.kind == "number"):
            continue
        column = variable.decompress(values[~np.isnan(values[:, j]), j])
        if len(np.unique(column)) < MIN_DISTINCT_VALUES:
            continue
        standardized = (column - column.mean()) / column.std()
        if abs(np.mean(standardized**3)) >= MIN_INPUT_SKEWNESS:
            proposals = propose_logarithms(column, -variable.median / variable.deviation)
            skewness = [abs(np.mean(proposal.transform(column) ** 3)) for proposal in proposals]
            logarithms |= {j: proposals[np.argmin(skewness)]} if proposals else {}
    return logarithms
