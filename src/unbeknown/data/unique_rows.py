"""The distinct rows of a training set, and how many observations each stands for."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.data.canonical_order import HashArray
from unbeknown.data.frequencies import is_whole

MIN_LEARNING_ROWS = 20  # with fewer rows, no scale is learned and no outlier is compressed
MIN_COLLISION_PROBABILITY = 0.02  # of two rows' y, from which equal rows can arise by chance
MIN_DISAGREEMENT_RATE = 0.05  # rows with equal x and different y, per repeated row
MIN_COMMON_SHARE = 0.05  # of the rows: a value of y that recurs by nature, as a bound does
MIN_VARIED_ROWS = 4  # distinct rows at one x: fewer may be a row, its copies and a typing error
MAX_OBSERVATIONS = 2_000_000  # callers make one array element per observation


class UniqueRows(NamedTuple):
    """The distinct rows of the data, in a shuffled order that their content determines."""

    values: FloatArray  # (row, variable)
    is_categorical: np.ndarray  # per variable
    level: IntArray  # the index of the row's y among the target's distinct values
    row_count: IntArray
    weight: FloatArray  # the summed sample weight of the equal rows
    location: HashArray  # a hash of the row's variables
    time: IntArray | None
    group: IntArray | None


def count_observations(rows: UniqueRows) -> IntArray:
    """Return how many independent observations each row stands for. Copies count as one.

    Equal rows are separate observations only where chance explains them: y takes few values, and
    rows with the same x often differ in it. So are those of one common y, such as the zeros of an
    amount, at an x that has several others. Whole-number weights count as equal rows. A total above
    MAX_OBSERVATIONS is scaled down, but each row keeps one.
    """
    ones = np.ones_like(rows.row_count)
    counts = rows.weight.astype(np.int64) if is_whole(rows.weight) else rows.row_count
    if counts.max() == 1:
        return ones
    share = np.bincount(rows.level) / len(ones)
    location, locations = pd.factorize(rows.location)
    disagreement_count, repeated_count = len(ones) - len(locations), np.sum(counts > 1)
    counts = counts // np.gcd.reduce(counts)
    if (
        share @ share < MIN_COLLISION_PROBABILITY
        or disagreement_count < MIN_DISAGREEMENT_RATE * repeated_count
    ):
        is_common = np.bincount(rows.level, counts)[rows.level] >= MIN_COMMON_SHARE * counts.sum()
        is_varied = np.bincount(location)[location] >= MIN_VARIED_ROWS
        counts = np.where(is_common & is_varied, counts, 1)
    return np.ceil(counts * min(1, MAX_OBSERVATIONS / counts.sum())).astype(np.int64)
