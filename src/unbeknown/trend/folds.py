"""The folds from which left-out errors come. They imitate the query that will be asked."""

from typing import NamedTuple, Self

import numpy as np

from unbeknown.core.records import IntArray
from unbeknown.runtime.errors import InputError

# (largest row count, fold count): more rows need fewer folds for the same precision.
FOLD_COUNTS = ((12, 12), (2_000, 5), (6_000, 3), (np.inf, 2))
BLOCKS_PER_FOLD = 3  # of a series: odd, so that no fold is in step with the seasons of whole years


class Folds(NamedTuple):
    """An assignment of every row to one test fold."""

    fold_index: IntArray  # per row
    is_independent: bool  # single rows may be left out in place of folds, where that is cheaper

    def get_splits(self) -> list[tuple[IntArray, IntArray]]:
        """Return the training rows and the test rows of each fold."""
        masks = (self.fold_index == fold for fold in np.unique(self.fold_index))
        return [(np.flatnonzero(~is_test), np.flatnonzero(is_test)) for is_test in masks]

    def take(self, rows: np.ndarray | slice) -> Self:
        """Return the folds of some of the rows."""
        return self._replace(fold_index=self.fold_index[rows])


def _look_up_count(counts: tuple[tuple[float, int], ...], row_count: int) -> int:
    return next(count for limit, count in counts if row_count <= limit)


def split_independent_rows(row_count: int) -> Folds:
    """Return folds of rows that are already in a random order."""
    return Folds(np.arange(row_count) % _look_up_count(FOLD_COUNTS, row_count), is_independent=True)


def split_groups(group: IntArray) -> Folds:
    """Return folds that each hold whole groups."""
    group_index = np.unique(group, return_inverse=True)[1]
    if not group_index.any():
        raise InputError("groups: all rows are in one group", parameter="groups")
    return Folds(group_index % _look_up_count(FOLD_COUNTS, len(group)), is_independent=False)


def split_series(time: IntArray) -> Folds:
    """Return folds of long blocks of time, so that a row is not predicted from its neighbours."""
    if time.min() == time.max():
        raise InputError("order: all rows have the same time", parameter="order")
    fold_count = _look_up_count(FOLD_COUNTS, len(time))
    rank = np.unique(time, return_inverse=True)[1]
    block = np.unique(rank * BLOCKS_PER_FOLD * fold_count // (rank.max() + 1), return_inverse=True)[
        1
    ]
    return Folds(block % fold_count, is_independent=False)
