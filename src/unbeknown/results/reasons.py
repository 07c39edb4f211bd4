"""Why a query is more unknown than usual, in the terms of the user's own table."""

from collections.abc import Callable
from datetime import datetime, time
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.data.variables import CategoricalVariable
from unbeknown.inference.engine import Engine
from unbeknown.inference.predictor import Arrays

MIN_UNUSUAL_UNKNOWN = 0.2  # evidence worth more than four rows is never remarked on
MIN_UNUSUAL_RANK = 0.95  # among left-out rows
MIN_OUTSIDE_PART = 0.05  # of the answer: a value outside the data that causes less is harmless
MIN_NAMED_PART = 0.25  # of the answer: a variable that causes so much is named at any rank
MIN_VARIABLES_SHARE = 1 / 3  # of the unknown: with less, the variables are not the reason
MIN_CHANCE_PART = 0.2  # chance is the same for all queries, so no rank can reveal it
MIN_LEADING_SHARE = 0.5  # of the variables' part: one variable with less is not the reason alone
MAX_RARE_LEVEL_ROWS = 30  # the usual size from which a mean is well determined
CAUSE_PHRASES = {
    "query": "few similar rows",
    "continuity": "the set ends abruptly",
    "symmetry": "rows to one side",
    "variance": "wide set of rows",
    "chance": "could be chance",
    "gap": "far from all rows",
}


def explain_unknown(
    engine: Engine, data: pd.DataFrame, queries: pd.DataFrame, values: FloatArray, arrays: Arrays
) -> np.ndarray:
    """Return one phrase per query, which is empty for an ordinary one."""
    causes, by_cause = ["query", *engine.settings.bias_names], arrays["unknown_by"]
    is_unusual = (arrays["unknown"] >= MIN_UNUSUAL_UNKNOWN) & (
        arrays["unknown_rank"] >= MIN_UNUSUAL_RANK
    )
    phrases = np.array([CAUSE_PHRASES.get(cause, cause) for cause in causes], object)
    reasons = np.where(is_unusual, phrases[by_cause.argmax(axis=1)], "")
    if "chance" in causes and "unknown_by_feature" in arrays:
        reasons[by_cause[:, causes.index("chance")] >= MIN_CHANCE_PART] = CAUSE_PHRASES["chance"]
    if not (names := engine.encoding.names):
        return reasons

    outside = arrays["outside"]
    parts = arrays.get("unknown_by_feature", outside * arrays["unknown"][:, None])
    outside_parts = parts * outside
    is_outside = outside_parts.max(axis=1) >= np.maximum(
        MIN_OUTSIDE_PART, MIN_LEADING_SHARE * parts.max(axis=1)
    )
    is_outside |= is_unusual & outside.any(axis=1) & (parts.sum(axis=1) < MIN_OUTSIDE_PART)
    leading = np.where(is_outside, (outside_parts + outside).argmax(axis=1), parts.argmax(axis=1))
    is_named = is_outside | (parts.max(axis=1) >= MIN_NAMED_PART)
    is_named |= is_unusual & (parts.sum(axis=1) >= MIN_VARIABLES_SHARE * arrays["unknown"])
    is_alone = (
        is_outside
        | (parts.max(axis=1) >= MIN_NAMED_PART)
        | (parts.max(axis=1) >= MIN_LEADING_SHARE * parts.sum(axis=1))
    )
    for row in np.flatnonzero(is_named & ~is_alone):
        first, second = (names[j] for j in np.argsort(-parts[row], kind="stable")[:2])
        reasons[row] = f"few rows with this {first} and {second}"
    for column in np.unique(leading[is_named & is_alone]):
        rows = np.flatnonzero(is_named & is_alone & (leading == column))
        j = engine.encoding.display_order[column]
        describe = _build_describer(engine, data, int(j))
        cells = queries[names[column]].iloc[rows].tolist()
        reasons[rows] = list(map(describe, cells, values[rows, j].tolist(), strict=True))
    if "unknown_by_feature" in arrays:
        _name_constants(engine, queries, arrays, reasons)
    return reasons


def _name_constants(
    engine: Engine, queries: pd.DataFrame, arrays: Arrays, reasons: np.ndarray
) -> None:
    """Name a constant column where the query's other value causes more than any variable."""
    is_leading = arrays["unknown_by_constants"] >= np.maximum(
        MIN_OUTSIDE_PART, arrays["unknown_by_feature"].max(axis=1)
    )
    for variable, is_unseen in zip(
        engine.training_set.constants, arrays["is_unseen"].T, strict=True
    ):
        if (rows := np.flatnonzero(is_unseen & is_leading)).size:
            cells = queries[variable.name].iloc[rows].tolist()
            reasons[rows] = [f"{variable.name}={_format_cell(cell)}: no rows" for cell in cells]


def _build_describer(
    engine: Engine, data: pd.DataFrame, index: int
) -> Callable[[object, float], str]:
    """Return the function from a query's cell and its encoded value to a phrase."""
    training_set, variable = engine.training_set, engine.encoding.variables[index]
    name, column = variable.name, training_set.unique_rows.values[:, index]
    if isinstance(variable, CategoricalVariable):
        counts: IntArray = np.bincount(
            column.astype(np.int64), training_set.unique_rows.row_count
        ).astype(np.int64)

        def describe_level(cell: object, code: float) -> str:
            count = counts[int(code)] if code < len(counts) else 0
            level = f"{name} missing" if pd.isna(cell) else f"{name}={_format_cell(cell)}"
            if count > MAX_RARE_LEVEL_ROWS:
                return f"few similar rows with {level}"
            return f"{level}: {count or 'no'} row{'s' * int(count != 1)}"

        return describe_level

    ends = np.array([np.nanargmin(column), np.nanargmax(column)])
    positions = training_set.position[training_set.first_position[ends]]
    lowest, highest = map(_format_cell, data[name].iloc[positions].tolist())
    below, above = ("before", "after") if variable.kind == "date" else ("below", "above")

    def describe_number(cell: object, value: float) -> str:
        if np.isnan(value):
            return f"{name} missing" if pd.isna(cell) else f"{name}={cell}: no rows"
        if value < column[ends[0]]:
            return f"{name} {below} {lowest}"
        if value > column[ends[1]]:
            return f"{name} {above} {highest}"
        return f"few rows with {name} near {_format_cell(cell)}"

    return describe_number


def _format_cell(cell: object) -> str:
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    if isinstance(cell, float | Decimal | Fraction):  # four digits, or all before the point
        number = float(cell)
        return f"{number:.0f}" if 1e3 <= abs(number) < 1e12 else f"{number:.4g}"
    return str(cell)
