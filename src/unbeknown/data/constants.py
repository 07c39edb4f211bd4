"""Columns with one value in the data. They teach nothing, but a query may have another value."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from unbeknown.data import columns, dates
from unbeknown.data.cells import attribute_errors
from unbeknown.data.variables import CategoricalVariable, Variable

ROUNDING_ERROR = 1e-12  # relative: above that of a sum of floats, and below a second of a date


def find_unseen_values(constants: Sequence[Variable], queries: pd.DataFrame) -> np.ndarray:
    """Return (query, constant): whether the query states another value than the data's.

    Queries need not have these columns, so a cell that is missing or unreadable states none.
    """
    is_unseen = np.zeros((len(queries), len(constants)), bool)
    with attribute_errors("queries"):
        for index, variable in enumerate(constants):
            if variable.name in queries:
                column = queries[variable.name]
                is_unseen[:, index] = _compare_cells(variable, column) & column.notna().to_numpy()
    return is_unseen


def _compare_cells(variable: Variable, column: pd.Series) -> np.ndarray:
    if isinstance(variable, CategoricalVariable):
        return variable.read(column)[1]
    if variable.levels is not None:
        return variable.read_raw(column) != variable.median
    raw = columns.convert_cells(column, variable.kind, dates.SECOND, variable.time_basis)
    error = max(variable.rounding_error, columns.get_rounding_error(column), ROUNDING_ERROR)
    return np.abs(raw / 2 - variable.median / 2) > error * abs(variable.median) / 2
