"""The columns of the learners: linear features, and splines that let a ridge fit curves."""

from typing import NamedTuple

import numpy as np

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.trend.folds import Folds

LINEAR, SPLINE, INDICATOR = range(FAMILY_COUNT := 3)  # families of columns
MAX_FAMILY_COLUMNS = 300  # splines, and again indicators: a ridge's cost is cubic in them
MAX_INDICATED_LEVELS = 40  # a category with more gets a target encoding and level effects instead
ENCODING_PRIOR_ROWS = 2  # rows at the overall mean that are added to every level
KNOT_COUNT = 9  # per number: the deciles
DOUBLE_KNOT_ROWS = 2_000  # from so many rows, the data resolves twice as many knots


class TargetEncoding(NamedTuple):
    """A large category as a number: the shrunken mean of y at each level."""

    input_index: int
    level_means: FloatArray  # per code; the last is for a level that has no rows


class Basis(NamedTuple):
    """Linear features are the numbers, the target encodings, and then the indicators."""

    numeric_inputs: IntArray  # without those that are ignored
    categorical_inputs: IntArray
    encodings: list[TargetEncoding]
    indicator_inputs: IntArray  # the input of each indicator
    indicator_levels: FloatArray  # its level, or NaN for a missing number
    knot_columns: IntArray  # the linear feature of each spline
    knots: FloatArray

    @property
    def input_count(self) -> int:
        """The number of inputs that are not ignored."""
        return len(self.numeric_inputs) + len(self.categorical_inputs)

    @property
    def continuous_count(self) -> int:
        """The number of linear features that are not indicators."""
        return len(self.numeric_inputs) + len(self.encodings)

    @property
    def column_inputs(self) -> IntArray:
        """The input behind each spline feature. The linear features are a prefix of those."""
        encoded = np.array([encoding.input_index for encoding in self.encodings], np.int64)
        linear = np.concatenate([self.numeric_inputs, encoded, self.indicator_inputs])
        return np.append(linear, linear[self.knot_columns])

    @property
    def column_families(self) -> IntArray:
        counts = [self.continuous_count, len(self.indicator_levels), len(self.knots)]
        return np.repeat([LINEAR, INDICATOR, SPLINE], counts)

    @property
    def column_blocks(self) -> IntArray:
        """Columns of one input and one family share a block, and so a penalty."""
        return FAMILY_COUNT * self.column_inputs + self.column_families

    def build_linear_features(self, values: FloatArray) -> FloatArray:
        """Return the linear features, with 0 for a missing number."""
        indicated = values.take(self.indicator_inputs, axis=1)
        indicators = (indicated == self.indicator_levels) | np.isnan(indicated)
        encoded = [
            encoding.level_means.take(values[:, encoding.input_index].astype(int), mode="clip")
            for encoding in self.encodings
        ]
        numbers = values.take(self.numeric_inputs, axis=1)
        return np.column_stack([np.where(np.isnan(numbers), 0, numbers), *encoded, indicators])

    def build_spline_features(self, linear: FloatArray) -> FloatArray:
        """Return the linear features, and the distance of each number from each of its knots."""
        distances = linear.take(self.knot_columns, axis=1)
        distances -= self.knots
        return np.hstack([linear, np.abs(distances, out=distances)])


def find_knots(column: FloatArray, max_count: int) -> FloatArray:
    """Return evenly spaced quantiles that are strictly inside the column's range."""
    ordered = np.sort(column)
    knots = np.unique(ordered[(np.arange(1, max_count + 1) * len(ordered)) // (max_count + 1)])
    return knots[(knots > ordered[0]) & (knots < ordered[-1])]


def _compute_level_means(code: IntArray, y: FloatArray, code_count: int) -> FloatArray:
    totals = np.bincount(code, y - y.mean(), code_count)
    return totals / (np.bincount(code, minlength=code_count) + ENCODING_PRIOR_ROWS)


def fit_basis(
    values: FloatArray,
    is_categorical: np.ndarray,
    y: FloatArray,
    folds: Folds,
    ignored: IntArray | tuple[()] = (),
) -> tuple[Basis, FloatArray]:
    """Return the basis and the rows' linear features. No row's own y enters its encodings."""
    numeric_inputs = np.setdiff1d(np.flatnonzero(~is_categorical), ignored)
    missing_count = np.isnan(values[:, numeric_inputs]).sum(axis=0)
    most_missing = np.sort(np.argsort(-missing_count, kind="stable")[:MAX_FAMILY_COLUMNS])
    indicators = [(numeric_inputs[j], np.nan) for j in most_missing if missing_count[j]]
    repeated = {
        j: np.flatnonzero(np.bincount(values[:, j].astype(np.int64)) > 1)
        for j in np.flatnonzero(is_categorical)
    }
    level_counts = np.sort([len(levels) for levels in repeated.values()])
    over_budget = level_counts[np.cumsum(level_counts) > MAX_FAMILY_COLUMNS]
    max_levels = max(2, int(over_budget.min(initial=MAX_INDICATED_LEVELS + 1)) - 1)
    encodings, left_out_columns = [], []
    y = y / (y.std() or 1.0)
    for j, repeated_levels in repeated.items():
        code = values[:, j].astype(np.int64)
        # Never both: a level's indicator and its left-out encoding reveal a fold's own targets.
        if len(repeated_levels) <= max_levels:
            indicators += [(j, float(level)) for level in repeated_levels]
        else:
            code_count, column = int(code.max()) + 2, np.empty(len(y))
            for train, test in folds.get_splits():
                column[test] = _compute_level_means(code[train], y[train], code_count)[code[test]]
            encodings.append(TargetEncoding(int(j), _compute_level_means(code, y, code_count)))
            left_out_columns.append(column)
    max_knots = min(
        KNOT_COUNT * (1 if len(y) < DOUBLE_KNOT_ROWS else 2),
        MAX_FAMILY_COLUMNS // max(1, len(numeric_inputs)),
    )
    knots = [find_knots(np.nan_to_num(values[:, j]), max_knots) for j in numeric_inputs]
    basis = Basis(
        numeric_inputs,
        np.flatnonzero(is_categorical),
        encodings,
        np.array([j for j, _ in indicators], np.int64),
        np.array([level for _, level in indicators]),
        np.repeat(np.arange(len(knots)), np.array([len(part) for part in knots], np.int64)),
        np.concatenate([[], *knots]),
    )
    linear = basis.build_linear_features(values)
    for index, column in enumerate(left_out_columns, start=len(numeric_inputs)):
        linear[:, index] = column
    return basis, linear
