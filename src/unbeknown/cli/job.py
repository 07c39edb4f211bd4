"""From a command's files and options to the arguments of the library."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

import unbeknown as ub
from unbeknown.cli.options import FileOptions, FitOptions
from unbeknown.cli.terminal import queue_notice
from unbeknown.io.columns import ParsedTable
from unbeknown.io.formats import load_raw_table
from unbeknown.io.options import ReadOptions
from unbeknown.io.raw_table import RawTable, normalize_cell
from unbeknown.io.reading import read_queries, select_columns
from unbeknown.runtime.errors import InputError
lazy from unbeknown.cli.compilation import register_compilation_notice

COLUMN_SETTINGS = ("order", "groups", "sample_weight")  # each names one column


@dataclass(frozen=True)
class SourceRows:
    """Rows of a file with all its columns: typed if the fit reads them, and otherwise raw."""

    frame: pd.DataFrame
    source: str

    @classmethod
    def from_tables(cls, raw_table: RawTable, table: ParsedTable) -> Self:
        """Return the cells of `raw_table`, with the columns of `table` in their parsed form."""
        frame = raw_table.cells.copy(deep=False)
        for name, values in table.frame.items():
            frame[name] = values
        return cls(frame, raw_table.source)

    def select_row(self, row: int | None) -> pd.DataFrame:
        """Return the row with the number `row`, which may be None if there is only one."""
        index = self.frame.index
        if row is None and len(index) > 1:
            raise InputError(
                f"there are {len(index):,} queries; pick one, as with --row {index[0]}"
            )
        if row is not None and row not in index:
            message = f"{self.source} has rows 1 to {len(index)} below the header, not {row}"
            raise InputError(message, parameter="row")
        return self.frame.loc[[index[0] if row is None else row]]


@dataclass(frozen=True)
class FitJob:
    """A parsed data file, with the target and the settings to fit it with."""

    file_columns: list[str]  # including those that were not parsed
    table: ParsedTable
    rows: SourceRows
    target: str
    settings: dict[str, Any]
    read_options: ReadOptions

    @property
    def data(self) -> pd.DataFrame:
        """The columns that the fit reads."""
        return self.table.frame

    @property
    def is_numeric(self) -> bool:
        """Whether the target is a number."""
        return self.data[self.target].dtype.kind in "iuf"

    @property
    def unlabeled_index(self) -> pd.Index:
        """The numbers of the rows without a target."""
        return self.data.index[self.data[self.target].isna()]

    def fit_model(self, held_out_index: pd.Index | None = None) -> ub.Model:
        """Fit the data, without the targets of the rows in `held_out_index`."""
        data = self.data.copy(deep=False)
        if held_out_index is not None:
            target = data[self.target]
            target = target.astype("boolean") if target.dtype == bool else target
            data[self.target] = target.mask(data.index.isin(held_out_index))
        model = ub.fit(data, self.target, **self.settings)
        queue_notice(*model.notes)
        return model

    def get_unlabeled_rows(self) -> SourceRows:
        """Return the rows without a target. If there is no other column, one new row will do."""
        frame = self.rows.frame
        if len(self.unlabeled_index):
            return replace(self.rows, frame=frame.loc[self.unlabeled_index])
        if self.data.shape[1] == 1:
            return replace(self.rows, frame=frame[[self.target]].reindex([len(frame) + 1]))
        raise InputError(
            f"nothing to answer: every row of {self.rows.source} has a {self.target!r}; "
            "leave it empty in the rows to answer, or give --queries"
        )

    def load_queries(
        self, path: Path, options: ReadOptions, model: ub.Model, is_scored: bool = False
    ) -> SourceRows:
        """Read the features of `model` and any groups, named and typed as in the data.

        With `is_scored`, also read the target and any sample weights.
        """
        names = [*map(str, model.features), *[self.target] * is_scored]
        consequences: dict[object, str] = {model.settings.groups: "each row is of a new group"}
        if is_scored:
            consequences[model.settings.sample_weight] = "all rows have the same weight"
        optional = {str(name): text for name, text in consequences.items() if name is not None}
        raw_table, table = read_queries(
            path,
            options,
            self.file_columns,
            self.table,
            self.target,
            names,
            [*optional, *map(str, model.constants)],
        )
        for name, column in table.frame.items():
            if column.dtype.kind == "M" and isinstance(self.data[name].dtype, pd.DatetimeTZDtype):
                table.frame[name] = column.dt.tz_localize("UTC")  # the reader gives naive UTC
        queue_notice(*table.notes)
        for name in [name for name in optional if name not in table.frame]:
            queue_notice(f"{path} has no column {name!r}, so {optional[name]}.")
        return SourceRows.from_tables(raw_table, table)


def prepare_job(path: Path | None, fit_options: FitOptions, file_options: FileOptions) -> FitJob:
    """Read the columns of `path` that the fit needs, and queue notices on what is left out."""
    options = file_options.to_read_options()
    if path is None:
        raise InputError("missing FILE, the table to learn from")
    if fit_options.target is None:
        raise InputError(f"missing --target, the column of {path} to forecast")
    data_options = replace(
        options,
        as_text=[*options.as_text, *[fit_options.target] * (fit_options.kind == "label")],
        as_number=[*options.as_number, *[fit_options.target] * (fit_options.kind == "number")],
    )
    raw_table = load_raw_table(path, data_options, [fit_options.target])
    target = raw_table.find_column(fit_options.target, "target")
    columns = {
        setting: raw_table.find_column(name, setting)
        for setting in COLUMN_SETTINGS
        if (name := getattr(fit_options, setting)) is not None
    }
    excluded = raw_table.find_columns(fit_options.exclude, "exclude")
    features = None
    if fit_options.features is not None:
        features = raw_table.find_columns(fit_options.features, "features")
        features = [name for name in features if name not in excluded]

    required = [target, *columns.values()]
    table = select_columns(raw_table, data_options, required, features, excluded)
    queue_notice(*table.notes)
    _report_missing_labels(raw_table.cells[target], table.frame[target])
    settings = {
        "features": features,
        "exclude": [name for name in excluded if name in table.frame and name != target] or None,
        **columns,
        **fit_options.to_settings(),
    }
    settings = {name: value for name, value in settings.items() if value is not None}
    register_compilation_notice()
    rows = SourceRows.from_tables(raw_table, table)
    return FitJob(list(raw_table.cells), table, rows, target, settings, options)


def _report_missing_labels(cells: pd.Series, target: pd.Series) -> None:
    markers = {normalize_cell(cell) for cell in cells[target.isna()].dropna().unique()} - {""}
    if markers and target.dtype.kind == "O":
        listed = " and ".join(map(repr, sorted(markers)))
        queue_notice(f"In {target.name!r}, {listed} is read as no label (--missing '' keeps it).")
