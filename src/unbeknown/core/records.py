"""The records that kernels share.

Rows that are equal in every variable and in y are stored once, as an *entry* with a `row_count`.
Sample weights make that count any positive number; an entry is never less than one observation.
A *level* is the rank of a value among the distinct y. L is the distance of `wasserstein.py`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.int64]

BIAS_COUNT = 5
CONTINUITY, SYMMETRY, VARIANCE, CHANCE, GAP = range(BIAS_COUNT)  # rows of an array of bias ratios
LINEAR, GAUSSIAN, CRISP, TABULATED = range(4)  # values of `SearchConfig.weighting`
SCALED, LITERAL, OFFSET = range(3)  # values of `SearchConfig.symmetry_rule`

TINY = 1e-300  # keeps a divisor or a logarithm's argument positive, and changes no other value


class TargetDistribution(NamedTuple):
    """The distribution of y over all rows."""

    is_label: bool
    steps: FloatArray  # (level, 3): y in [0, 1], its CDF (labels: frequency), the CDF's integral
    variance: float
    n_rows: float  # the sum of the row counts


class IndexedRows(NamedTuple):
    """The entries, in scaled coordinates."""

    points: FloatArray  # (entry, axis); a category's axis holds its code times the step
    step: FloatArray  # per axis: the distance between two categories, or infinity for a number
    row_count: FloatArray
    level: IntArray  # each entry's row of `TargetDistribution.steps`
    group: IntArray
    scratch_size: int  # the length of `Members.scratch`: above every group, category and label code
    spread: float  # the root mean square distance of the rows from their centroid
    spacing: float  # a high quantile of the distance from a location to the nearest other one


class SearchConfig(NamedTuple):
    """The settings that kernels read."""

    applies: NDArray[np.bool_]  # per bias
    weighting: int
    symmetry_rule: int
    symmetry_parts: int
    variance_by_offset: bool
    deterministic: bool
    minimise_unknown: bool
    blend: bool
    sizes: FloatArray  # the row count of each candidate neighborhood, ascending
    null_divergences: FloatArray  # (log₂ of size, draw): sorted L of random samples
    intraclass_correlation: float  # the correlation of y within a group
    weight_table: FloatArray = np.empty(0)  # TABULATED: 2 or more weights, evenly spaced on [0, 1]


class Members(NamedTuple):
    """One query's neighbors, nearest first. A candidate is a prefix of them, with weights."""

    offset: FloatArray  # (axis, member): member minus query; for a category, the member's code
    query: FloatArray  # per axis: the query's category code
    distance: FloatArray
    row_count: FloatArray
    level: IntArray
    group: IntArray
    level_order: IntArray  # the members' indices, by ascending level
    scratch: FloatArray  # accumulators indexed by a code, all zero between uses


class Neighborhoods(NamedTuple):
    """The members of several queries with their bias ratios, concatenated."""

    start: IntArray  # query i's members are start[i]:start[i + 1]
    row_index: IntArray
    row_count: FloatArray
    distance: FloatArray
    weight: FloatArray
    ratio: FloatArray  # (bias, member)
    boundary: FloatArray  # per query

    def sum_members(self, values: FloatArray) -> FloatArray:
        """Return each neighborhood's sum of `values`, which holds one value per member."""
        return np.add.reduceat(values, self.start[:-1])

    def compute_shares(self) -> FloatArray:
        """Return each member's fraction of its neighborhood's total weight."""
        total_weight = self.weight * self.row_count
        return total_weight / self.repeat_per_member(self.sum_members(total_weight))

    def repeat_per_member(self, values: NDArray) -> NDArray:
        """Repeat each query's value for each of its members."""
        return np.repeat(values, np.diff(self.start))

    def drop_weightless(self) -> Neighborhoods:
        """Return the neighborhoods without their members of weight 0."""
        if self.weight.all():
            return self
        source = np.flatnonzero(self.weight > 0)
        return self._take_members(source, np.searchsorted(source, self.start))

    def repeat_members(self, repeats: IntArray) -> Neighborhoods:
        """List each member `repeats` times, and divide its `row_count` among the copies."""
        source = np.repeat(np.arange(len(repeats)), repeats)
        taken = self._take_members(source, np.append(0, np.cumsum(repeats))[self.start])
        return taken._replace(row_count=taken.row_count / repeats[source])

    def _take_members(self, source: IntArray, start: IntArray) -> Neighborhoods:
        return Neighborhoods(
            start,
            self.row_index[source],
            self.row_count[source],
            self.distance[source],
            self.weight[source],
            self.ratio.take(source, axis=1),
            self.boundary,
        )
