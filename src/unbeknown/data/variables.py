"""One explanatory variable: how a user's column becomes values, for the data and for queries."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.data import columns, dates
from unbeknown.data.frequencies import FrequencyTable, count_repeated_rows
from unbeknown.data.unique_rows import MIN_LEARNING_ROWS

EQUALITY_TOLERANCE = 1e-9  # values within this many standard deviations are the same value
MAX_COORDINATE = 1e60  # coordinates are clipped here, so that their squares can be summed
MAX_DEVIATION = 1e308  # just below the largest float
OVERFLOW_DIVISOR = 4  # offsets are held divided by this, so that their differences stay finite
FENCE_QUANTILES = (0.05, 0.95)  # compression starts one such range beyond either quantile
DATE_DECIMALS = 3  # inverting the standardisation leaves errors of microseconds in a date


class Fence(NamedTuple):
    """The offsets beyond which a variable is compressed logarithmically, and at which scale."""

    lower: float = -np.inf
    upper: float = np.inf
    scale: float = 1.0


@dataclass(frozen=True)
class NumericVariable:
    """A variable with an order: a number, date, duration or ordered category.

    Its *raw* values are the numbers themselves, seconds for dates and durations (fractions of a
    day would round ties apart), and the level's index for an ordered category.
    """

    name: Hashable
    kind: str  # number, date or duration
    levels: list[Hashable] | None = None  # of an ordered category, whose kind is number
    time_basis: dates.TimeBasis = field(default_factory=dates.TimeBasis)
    rounding_error: float = 0.0  # relative, of the data's float type
    median: float = 0.0
    fence: Fence = field(default_factory=Fence)
    deviation: float = 1.0
    known: FloatArray = field(default_factory=lambda: np.empty(0))  # sorted distinct values
    has_missing: bool = False

    @property
    def unit(self) -> float:
        """The unit of `deviation` and of offsets, in raw units: a day for dates and durations."""
        return 1.0 if self.kind == "number" else float(dates.DAY / dates.SECOND)

    @cached_property
    def _lookup(self) -> columns.LevelLookup:
        return columns.LevelLookup(self.levels or ())

    def read_raw(self, column: pd.Series) -> FloatArray:
        """Return the raw values of `column`, with dates in UTC if the data has a time zone."""
        if self.levels is None:
            return columns.to_numbers(column, self.kind, dates.SECOND, self.time_basis)
        indices = self._lookup.find_indices(column)
        return np.where(indices < 0, np.nan, indices)

    def compress_offsets(self, raw: FloatArray) -> FloatArray:
        """Return the offsets from the median over OVERFLOW_DIVISOR, with outliers compressed."""
        offset = (raw / OVERFLOW_DIVISOR - self.median / OVERFLOW_DIVISOR) / self.unit
        lower, upper, scale = self.fence
        if (outliers := np.flatnonzero((offset < lower) | (offset > upper))).size:
            edge = offset[outliers].clip(lower, upper)
            excess = offset[outliers] - edge
            compressed = scale * (np.log(abs(excess) + scale) - np.log(scale))
            offset[outliers] = edge + np.sign(excess) * compressed
        return offset

    def decompress(self, values: FloatArray) -> FloatArray:
        """Return `values`, in deviations from the median, without the compression of outliers."""
        with np.errstate(over="ignore"):
            lower, upper, scale = np.divide(self.fence, self.deviation) * OVERFLOW_DIVISOR
            edge = np.clip(values, lower, upper)
            if np.isfinite(lower) or np.isfinite(upper):
                edge += np.sign(values - edge) * scale * np.expm1(abs(values - edge) / scale)
        return edge.clip(-MAX_COORDINATE, MAX_COORDINATE)

    def to_raw(self, values: FloatArray) -> FloatArray:
        """Invert the standardisation and the compression of outliers, up to rounding.

        Dates are seconds since 1970 on the data's wall clock, to the millisecond.
        """
        with np.errstate(over="ignore"):
            offset = self.decompress(values) * (self.deviation / OVERFLOW_DIVISOR) * self.unit
            raw = (offset + self.median / OVERFLOW_DIVISOR) * OVERFLOW_DIVISOR
        if self.kind == "date":
            return self.time_basis.to_wall_clock(raw.round(DATE_DECIMALS))
        return raw

    def _standardize(self, raw: FloatArray) -> FloatArray:
        with np.errstate(over="ignore"):
            values = self.compress_offsets(raw) * OVERFLOW_DIVISOR / self.deviation
        return values.clip(-MAX_COORDINATE, MAX_COORDINATE)

    def read(self, column: pd.Series) -> tuple[FloatArray, np.ndarray]:
        """Return the queries' values, and which of them are outside the data.

        A query that equals a value of the data, up to the rounding of either, gets that value.
        """
        raw = self.read_raw(column)
        values = self._standardize(raw)
        tolerance: float | FloatArray = EQUALITY_TOLERANCE
        above = np.searchsorted(self.known, values - EQUALITY_TOLERANCE)
        nearest = self.known.take(above, mode="clip")
        if error := max(self.rounding_error, columns.get_rounding_error(column)):
            below = self.known.take(above - 1, mode="clip")
            nearest = np.where(values - below < nearest - values, below, nearest)
            tolerance = EQUALITY_TOLERANCE + abs(self._standardize(raw * (1 - error)) - values)
        values = np.where(np.abs(nearest - values) <= tolerance, nearest, values)
        outside = (values < self.known[0]) | (values > self.known[-1])
        if len(self.known) == 1:  # the data only distinguishes present from missing
            values *= 0
        if self.levels is not None:
            outside |= np.isnan(values) & column.notna().to_numpy()
        return values, outside if self.has_missing else outside | np.isnan(values)

    def offsets(self, rows: pd.Series, queries: pd.Series, position: IntArray) -> FloatArray:
        """Return member minus query in `unit`. A missing value counts as the median."""
        member = np.nan_to_num(self.read_raw(rows), nan=self.median)
        query = np.nan_to_num(self.read_raw(queries), nan=self.median)
        with np.errstate(over="ignore"):
            return (member[position] - query[:, None]) / self.unit


@dataclass(frozen=True)
class CategoricalVariable:
    """A variable whose levels are all equally far apart."""

    name: Hashable
    levels: list[Hashable]
    codes: IntArray  # of each level, then at the indices UNSEEN and MISSING
    kind: str = "category"  # or text
    deviation: float = 1.0

    @cached_property
    def _lookup(self) -> columns.LevelLookup:
        return columns.LevelLookup(self.levels)

    def read(self, column: pd.Series) -> tuple[FloatArray, np.ndarray]:
        """Return the queries' codes, and which of them the data lacks."""
        codes = self.codes[self._lookup.find_indices(column)]
        return codes.astype(np.float64), codes == self.codes[columns.UNSEEN]

    def offsets(self, rows: pd.Series, queries: pd.Series, position: IntArray) -> FloatArray:
        """Return 1 where member and query differ, and 0 elsewhere."""
        return (self.read(rows)[0][position] != self.read(queries)[0][:, None]).astype(np.float64)

    def recode(self, new_codes: IntArray) -> CategoricalVariable:
        """Return the variable with `new_codes[code]` in place of each code of the data."""
        return replace(self, codes=np.append(new_codes, len(new_codes))[self.codes])


type Variable = NumericVariable | CategoricalVariable


class FittedColumn(NamedTuple):
    """A variable, and its column of the data."""

    variable: Variable
    codes: IntArray  # per row: a category's code, or else the index in `known` or MISSING

    @property
    def is_constant(self) -> bool:
        return not self.codes.any()


def fit_variable(column: pd.Series, weight: FloatArray | None = None) -> FittedColumn | str:
    """Return the variable of a column whose rows have `weight`, or why the column is left out."""
    kind = columns.get_column_kind(column)
    if kind == "date" or (kind == "text" and dates.is_date_text(column)):
        raw, basis = dates.measure_elapsed_time(column, dates.SECOND)
        columns.check_conversion(column, raw, "date")
        return _fit_numeric(NumericVariable(column.name, "date", time_basis=basis), raw, weight)
    if kind in ("category", "text"):
        return _fit_categorical(column, kind, weight)
    variable = NumericVariable(
        column.name,
        kind="duration" if kind == "duration" else "number",
        levels=column.cat.categories.tolist() if kind == "ordered" else None,
        rounding_error=columns.get_rounding_error(column),
    )
    return _fit_numeric(variable, variable.read_raw(column), weight)


def _fit_categorical(column: pd.Series, kind: str, weight: FloatArray | None) -> FittedColumn | str:
    codes, levels = columns.factorize_levels(column)
    if kind == "text" and len(levels) == count_repeated_rows(weight, len(column)) > 1:
        return "is text that differs in every row"
    codes[codes == columns.MISSING] = len(levels)
    code_count = codes.max() + 1
    if not levels:
        return "is empty"
    all_codes = np.r_[: len(levels), code_count, len(levels)]
    return FittedColumn(CategoricalVariable(column.name, levels, all_codes, kind), codes)


def _fit_numeric(
    variable: NumericVariable, raw: FloatArray, weight: FloatArray | None
) -> FittedColumn | str:
    present = np.flatnonzero(~np.isnan(raw))
    if not present.size:
        return "is empty"
    order = present[np.argsort(raw[present])]
    sorted_raw, has_missing = raw[order], len(present) < len(raw)
    starts = np.flatnonzero(np.append(True, sorted_raw[1:] != sorted_raw[:-1]))
    distinct, row_count = sorted_raw[starts], np.append(starts[1:], len(order)) - starts
    frequency = row_count * 1.0 if weight is None else np.add.reduceat(weight[order], starts)

    lowest, highest = distinct[[0, -1]] / OVERFLOW_DIVISOR
    is_constant = highest - lowest <= np.spacing(abs(lowest) * 2) / 2  # up to rounding
    median = FrequencyTable(distinct, frequency).compute_quantiles([0.5])[0]
    variable = replace(variable, median=median, has_missing=has_missing)
    offset = variable.compress_offsets(distinct) * (not is_constant)
    if count_repeated_rows(weight, len(raw)) >= MIN_LEARNING_ROWS and not is_constant:
        variable = replace(variable, fence=_fit_fence(variable, FrequencyTable(offset, frequency)))
        offset = variable.compress_offsets(distinct)
    spread = FrequencyTable(offset, frequency).compute_deviation()
    deviation = min(OVERFLOW_DIVISOR * spread, MAX_DEVIATION) or 1.0
    values = offset / (deviation / OVERFLOW_DIVISOR)
    is_new = np.append(True, np.diff(values) > EQUALITY_TOLERANCE)
    codes = np.full(len(raw), columns.MISSING)
    codes[order] = np.repeat(np.cumsum(is_new) - 1, row_count)
    return FittedColumn(replace(variable, deviation=deviation, known=values[is_new]), codes)


def _fit_fence(variable: NumericVariable, offsets: FrequencyTable) -> Fence:
    lower, upper = offsets.compute_quantiles(FENCE_QUANTILES)
    rounding = np.spacing(abs(variable.median) / 2) * OVERFLOW_DIVISOR / variable.unit
    if upper - lower <= rounding:  # most rows have one value, so the others set the range
        lower, upper = np.quantile(np.unique(offsets.values), FENCE_QUANTILES).tolist()
    return Fence(2 * lower - upper, 2 * upper - lower, upper - lower)
