"""One column of a user's table, read as numbers or as levels."""

import sys
from collections.abc import Hashable, Sequence
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
lazy import cftime

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.data.cells import check_cells
from unbeknown.data.dates import DAY, TimeBasis, measure_elapsed_time
from unbeknown.runtime.errors import InputError

MISSING, UNSEEN = -1, -2  # in place of a level's index
MIN_FACTORIZED_ROWS = 50  # fewer cells are looked up faster one by one

_INFERRED_TYPES = {
    "number": ("floating", "integer", "mixed-integer-float", "decimal", "empty"),
    "boolean": ("boolean",),
    "date": ("datetime64", "datetime", "date", "period"),
    "duration": ("timedelta64", "timedelta"),
    "text": ("string", "bytes", "time", "interval"),
}


def get_column_kind(column: pd.Series) -> str:
    """Return number, boolean, date, duration, ordered, category or text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "ordered" if column.dtype.ordered else "category"
    inferred = pd.api.types.infer_dtype(column.dropna() if column.dtype == object else column)
    for kind, types in _INFERRED_TYPES.items():
        if inferred in types:
            return kind
    type_counts = column.dropna().map(type).value_counts()
    if all(issubclass(cell_type, int | float | np.bool_) for cell_type in type_counts.index):
        return "number"
    if all(issubclass(cell_type, cftime.datetime) for cell_type in type_counts.index):
        return "date"
    is_other_type = column.notna().to_numpy() & (column.map(type) != type_counts.index[0])
    check_cells(column, is_other_type, "among values of another type")
    message = f"column {column.name!r} holds {inferred} values, which cannot be used"
    raise InputError(message, column=column.name)


def to_numbers(
    column: pd.Series, kind: str, unit: np.timedelta64 = DAY, basis: TimeBasis | None = None
) -> FloatArray:
    """Return the cells as floats, with dates and durations in `unit` and NaN where missing.

    Dates are read in `basis`, or else in their own time zone and calendar.
    """
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub" and kind == "number":
        values = column.to_numpy(np.float64)
    else:
        values = convert_cells(column, kind, unit, basis)
        check_conversion(column, values, kind)
    check_cells(column, np.isinf(values), "but values must be finite")
    return values


def check_conversion(column: pd.Series, values: FloatArray, kind: str) -> None:
    """Raise InputError for a cell that is neither missing nor empty, but whose value is NaN."""
    if (is_nan := np.isnan(values)).any():
        cells = column[is_nan & column.notna().to_numpy()]
        check_cells(cells, [cell != "" for cell in cells.tolist()], f"which is not a {kind}")


def convert_cells(
    column: pd.Series, kind: str, unit: np.timedelta64, basis: TimeBasis | None
) -> FloatArray:
    """As `to_numbers`, but a cell that is not of `kind` becomes NaN."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if get_column_kind(column).replace("boolean", "number") not in (kind, "text"):
        return np.full(len(column), np.nan)
    if kind == "date":
        return measure_elapsed_time(column, unit, basis)[0]
    if kind == "duration":
        return pd.to_timedelta(column, errors="coerce").to_numpy() / unit
    try:
        return pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    except OverflowError:
        is_huge = column.map(lambda cell: isinstance(cell, int) and abs(cell) > sys.float_info.max)
        check_cells(column, is_huge, "which is too large")
        raise


def get_rounding_error(column: pd.Series) -> float:
    """Return the largest relative rounding error of a float type narrower than float64, or 0."""
    dtype = getattr(column.dtype, "numpy_dtype", column.dtype)
    is_narrow = isinstance(dtype, np.dtype) and dtype.kind == "f" and dtype.itemsize < 8
    return float(np.finfo(dtype).eps) / 2 if is_narrow else 0.0


def factorize_levels(column: pd.Series) -> tuple[IntArray, list[Hashable]]:
    """Return each cell's index among the column's sorted levels (or MISSING), and those levels."""
    try:
        codes, levels = pd.factorize(column, sort=True)
    except TypeError:
        raise _build_level_error(column) from None
    return codes.astype(np.int64), levels.tolist()


def _build_level_error(column: pd.Series) -> InputError:
    message = f"column {column.name!r} holds values that cannot be levels"
    return InputError(message, column=column.name)


class LevelLookup:
    """Finds cells among a variable's levels, where the number 3 and the text "3" are one level."""

    def __init__(self, levels: Sequence[Hashable]) -> None:
        self._indices = {level: index for index, level in enumerate(levels)}
        self._numeric_indices: dict[tuple[bool, Decimal], int] | None = None

    def find_indices(self, column: pd.Series) -> IntArray:
        """Return each cell's index among the levels, or else MISSING or UNSEEN."""
        try:
            is_long = len(column) > MIN_FACTORIZED_ROWS
            codes, cells = pd.factorize(column) if is_long else (slice(len(column)), column)
            indices = [self._find_index(cell) for cell in cells.tolist()]
        except TypeError:
            raise _build_level_error(column) from None
        return np.array([*indices, MISSING])[codes]

    def _find_index(self, cell: Hashable) -> int:
        if cell in self._indices:
            return self._indices[cell]
        if pd.isna(cell):
            return MISSING
        if str(cell) in self._indices:
            return self._indices[str(cell)]
        if (number := _parse_number(cell)) is None:
            return UNSEEN
        return self._get_numeric_indices().get((not isinstance(cell, str), number), UNSEEN)

    def _get_numeric_indices(self) -> dict[tuple[bool, Decimal], int]:
        """Return the levels by (is text, value). A value that two levels share finds neither."""
        if self._numeric_indices is None:
            indices: dict[tuple[bool, Decimal], int] = {}
            for level, index in self._indices.items():
                if (number := _parse_number(level)) is not None:
                    key = isinstance(level, str), number
                    indices[key] = UNSEEN if key in indices else index
            self._numeric_indices = indices
        return self._numeric_indices


def _parse_number(cell: object) -> Decimal | None:
    try:
        number = Decimal(str(cell)) if isinstance(cell, str | Real) else None
    except ArithmeticError:
        return None
    return number if number is not None and number.is_finite() else None
