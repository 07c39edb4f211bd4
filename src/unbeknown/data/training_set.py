"""The user's table as the method sees it: distinct rows, in an order that their content decides."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.data import columns
from unbeknown.data.canonical_order import CanonicalOrder, CodedColumn, compute_canonical_order
from unbeknown.data.cells import attribute_errors, check_cells
from unbeknown.data.encoding import FeatureEncoding
from unbeknown.data.frequencies import read_sample_weight
from unbeknown.data.identifiers import find_identifiers
from unbeknown.data.target import Target, fit_target, winsorize_target
from unbeknown.data.unique_rows import UniqueRows
from unbeknown.data.variables import CategoricalVariable, FittedColumn, Variable, fit_variable
from unbeknown.runtime.errors import InputError
from unbeknown.runtime.text import format_count
from unbeknown.runtime.threads import map_parallel
from unbeknown.settings import Settings

MIN_PARALLEL_ROWS = 20_000  # a shorter column is fitted faster than threads start


@dataclass(frozen=True)
class TrainingSet:
    """The rows that have a target and a weight above 0."""

    encoding: FeatureEncoding  # every scale is one standard deviation
    target: Target
    unique_rows: UniqueRows
    position: IntArray  # in the user's table, unique row by unique row
    row_weight: FloatArray  # the sample weight of each entry of `position`
    first_position: IntArray  # per unique row: where its rows begin in `position`
    max_duplicate_count: int  # the most rows at one location
    notes: tuple[str, ...]  # what was left out
    constants: tuple[Variable, ...]  # left out too, but compared with a query's value
    groups: CategoricalVariable | None = None  # whose codes are those of `unique_rows.group`

    def read_groups(self, queries: pd.DataFrame) -> IntArray | None:
        """Return the queries' groups, if they state them. A new one's code is past the data's."""
        if self.groups is None or self.groups.name not in queries:
            return None
        with attribute_errors("queries"):
            return self.groups.read(queries[self.groups.name])[0].astype(np.int64)


def build_training_set(
    frame: pd.DataFrame, name: Hashable, features: Sequence[Hashable], settings: Settings
) -> TrainingSet:
    """Fit the target `name` and the `features`, and merge equal rows.

    The arguments are those of a `frames.TrainingTable`, so `settings.sample_weight` is a column.
    """
    position, weight, notes = _select_rows(frame, name, settings.sample_weight)
    frame = frame.iloc[position] if len(position) < len(frame) else frame
    with attribute_errors("target"):
        target, level = fit_target(frame[name], settings.kind)
    time = None if settings.order is None else _rank_times(frame[settings.order])
    group, groups = (
        (None, None) if settings.groups is None else _encode_groups(frame[settings.groups])
    )
    others = [(level, target.is_label), (time, False), (group, True)]
    coded_others = [(codes, is_nominal) for codes, is_nominal in others if codes is not None]

    fitted, reasons = _fit_variables(frame, features, weight, settings.n_jobs)
    constants = tuple(column.variable for column in fitted if column.is_constant)
    fitted = [column for column in fitted if not column.is_constant]
    reasons |= {variable.name: "is constant" for variable in constants}
    is_constant = len(target.values) == 1 and bool(fitted)
    fitted = [] if is_constant else fitted
    order = _order_table(fitted, coded_others, weight)
    keep = {settings.order, *(settings.features or ())}
    if identifiers := find_identifiers(fitted, level, order.rows[order.starts], keep):
        fitted = [column for column in fitted if column.variable.name not in identifiers]
        order = _order_table(fitted, coded_others, weight)
    reasons |= identifiers
    notes += [f"Left out {key!r}, which {reasons[key]}." for key in features if key in reasons]
    notes += [f"No variable is used, since {name!r} is constant."] * is_constant

    first = order.rows[order.starts]
    encoding, values = _encode_rows(fitted, features, order)
    if target.is_label:
        target, level = target.recode(order.codes[len(fitted)]), order.codes[len(fitted)][level]
    row_weight = np.ones(len(frame)) if weight is None else weight[order.rows]
    unique_rows = UniqueRows(
        values=values,
        is_categorical=encoding.is_categorical,
        level=level[first],
        row_count=np.diff(order.starts, append=len(frame)),
        weight=np.add.reduceat(row_weight, order.starts),
        location=order.location[first],
        time=None if time is None else time[first],
        group=None if group is None else order.codes[-1][group[first]],
    )
    if settings.deterministic and fitted:
        _check_deterministic(unique_rows, frame.index[first], name)
    return TrainingSet(
        encoding=encoding,
        target=winsorize_target(target, unique_rows),
        unique_rows=unique_rows,
        position=position[order.rows],
        row_weight=row_weight,
        first_position=order.starts,
        max_duplicate_count=int(np.unique_counts(order.location).counts.max()),
        notes=tuple(notes),
        constants=constants,
        groups=groups and groups.recode(order.codes[-1]),
    )


def _select_rows(
    frame: pd.DataFrame, target: Hashable, weight_column: object
) -> tuple[IntArray, FloatArray | None, list[str]]:
    """Return the positions of the rows to fit, their weights, and notes on the other rows."""
    position, weight = np.flatnonzero(frame[target].notna().to_numpy()), None
    if not len(position):
        message = f"the data has no rows with a value of {target!r}"
        raise InputError(message, parameter="data", column=target)
    omitted = {f"without a value of {target!r}": len(frame) - len(position)}
    if weight_column is not None:
        weight = read_sample_weight(frame[weight_column].iloc[position])
        omitted["of weight 0"] = int(np.sum(weight == 0))
        position, weight = position[weight > 0], weight[weight > 0]
    notes = [
        f"The fit leaves out {format_count(count, 'row')} {reason}."
        for reason, count in omitted.items()
        if count
    ]
    return position, weight, notes


def _fit_variables(
    frame: pd.DataFrame, features: Sequence[Hashable], weight: FloatArray | None, n_jobs: int | None
) -> tuple[list[FittedColumn], dict[Hashable, str]]:
    """Return the usable columns, and the reason why each other one is left out."""
    fit_column = partial(fit_variable, weight=weight)
    n_jobs = n_jobs if len(frame) > MIN_PARALLEL_ROWS else 1
    with attribute_errors("data"):
        results = list(map_parallel(fit_column, [frame[name] for name in features], n_jobs))
    fitted = [result for result in results if not isinstance(result, str)]
    fitted.sort(key=lambda column: str(column.variable.name))  # breaks ties of content
    pairs = zip(features, results, strict=True)
    return fitted, {name: result for name, result in pairs if isinstance(result, str)}


def _order_table(
    fitted: Sequence[FittedColumn], others: Sequence[CodedColumn], weight: FloatArray | None
) -> CanonicalOrder:
    coded = [(codes, isinstance(variable, CategoricalVariable)) for variable, codes in fitted]
    return compute_canonical_order(coded, others, weight=weight)


def _encode_rows(
    fitted: Sequence[FittedColumn], features: Sequence[Hashable], order: CanonicalOrder
) -> tuple[FeatureEncoding, FloatArray]:
    """Return the variables in their canonical order, and the values of the unique rows."""
    first = order.rows[order.starts]
    variables, values = [], np.empty((len(first), len(fitted)))
    for destination, source in enumerate(order.columns):
        variable, codes = fitted[source]
        if isinstance(variable, CategoricalVariable):
            variable, by_code = variable.recode(order.codes[source]), order.codes[source]
        else:
            by_code = np.append(variable.known, np.nan)  # MISSING indexes the last element
        variables.append(variable)
        values[:, destination] = by_code[codes[first]]
    used = {variable.name for variable in variables}
    names = tuple(name for name in features if name in used)
    return FeatureEncoding(tuple(variables), names, np.ones(len(fitted))), values


@attribute_errors("order")
def _rank_times(column: pd.Series) -> IntArray:
    """Return each row's rank in time, from 0. Simultaneous rows share one."""
    kind = columns.get_column_kind(column)
    check_cells(column, column.isna(), "but every row needs a time", "order")
    if kind == "ordered":
        return columns.factorize_levels(column)[0]
    kind = {"text": "date", "category": "date", "boolean": "number"}.get(kind, kind)
    times = columns.to_numbers(column, kind)
    check_cells(column, np.isnan(times), "but every row needs a time", "order")
    return np.unique(times, return_inverse=True)[1]


@attribute_errors("groups")
def _encode_groups(column: pd.Series) -> tuple[IntArray, CategoricalVariable]:
    """Return each row's group, numbered from 0, and the variable that reads a query's."""
    check_cells(column, column.isna(), "but every row needs a group", "groups")
    codes, levels = columns.factorize_levels(column)
    all_codes = np.r_[: len(levels), len(levels), len(levels)]
    return codes, CategoricalVariable(column.name, levels, all_codes)


def _check_deterministic(rows: UniqueRows, labels: pd.Index, target: Hashable) -> None:
    order = np.lexsort((rows.level, rows.location))
    is_same_location = np.diff(rows.location[order]) == 0
    if (conflicts := np.flatnonzero(is_same_location & (np.diff(rows.level[order]) != 0))).size:
        first, second = labels[order[conflicts[0] : conflicts[0] + 2]].tolist()
        raise InputError(
            f"deterministic=True, but rows {first!r} and {second!r} have the same variables "
            f"and different values of {target!r}",
            parameter="deterministic",
            column=target,
            row=second,
        )
