"""The fitted rows, indexed so that neighborhoods of them can be found and scored."""

from typing import NamedTuple

import numpy as np

from unbeknown.core import audit, chance, kdtree, wasserstein
from unbeknown.core.candidates import find_candidate_members
from unbeknown.core.masses import MassAllocation, allocate_mass
from unbeknown.core.records import (
    CHANCE,
    TABULATED,
    FloatArray,
    IndexedRows,
    IntArray,
    Neighborhoods,
    SearchConfig,
    TargetDistribution,
)
from unbeknown.data.encoding import FeatureEncoding
from unbeknown.data.training_set import TrainingSet
from unbeknown.data.unique_rows import MIN_LEARNING_ROWS, count_observations
from unbeknown.inference.weight_table import tabulate_weighting
from unbeknown.settings import BIASES, CHOICES, Settings

SPACING_LEVEL = 0.9  # the quantile of the nearest-neighbor distances that is the spacing
SPACING_LOCATIONS = 2_000  # determine that quantile to about 3%
SPACING_BUDGET = 2_000_000_000  # coordinate differences, if no search can be pruned: a second
MIN_SPACING_LOCATIONS = 200  # of a larger table, where that budget allows no more
SPACING_CANDIDATE_ROWS = 100_000  # searched for so many distinct locations
CANDIDATE_SIZES = np.logspace(
    0, 7, 8, base=2, dtype=np.float64
)  # up to 128 rows, since a search's time grows with them
MIN_NUMERIC_SIZE = 16  # fewer members give too coarse a distribution
MIN_LABEL_SIZE = 4  # under the empirical rules, small sets follow a sharp border between labels
MIN_CANDIDATE_DIVISOR = 6  # the smallest candidate has at most a sixth of the rows


class NeighborhoodIndex(NamedTuple):
    tree: kdtree.KDTree
    rows: IndexedRows
    target: TargetDistribution
    config: SearchConfig

    def find_candidates(self, points: FloatArray, excluded: IntArray | None) -> Neighborhoods:
        """Return the neighbors of as many leading points as fit in bounded memory."""
        return find_candidate_members(self.tree, self.rows, self.config, points, excluded)

    def allocate_mass(self, neighborhoods: Neighborhoods) -> MassAllocation:
        level = self.rows.level[neighborhoods.row_index]
        return allocate_mass(self.target, self.config.deterministic, neighborhoods, level)

    def audit(
        self,
        point: FloatArray,
        training_set: TrainingSet,
        members: IntArray,
        weight: FloatArray,
        boundary: float | None,
        tries: int,
        seed: int,
    ) -> Neighborhoods:
        """Return the scored neighborhood of `members`, which index `training_set.position`."""
        row_count, p_value = training_set.unique_rows.row_count, 0.0
        row_index = np.repeat(np.arange(len(row_count)), row_count)
        sample_weight = training_set.row_weight[members]
        if self.config.applies[CHANCE]:
            order = np.lexsort((weight, row_index[members]))
            p_value = chance.compute_permutation_p_value(
                self.target,
                self.rows.level[row_index],
                self.rows.group[row_index] if self.rows.group.any() else None,
                members[order],
                (weight * sample_weight)[order],
                np.random.default_rng(seed),
                tries,
            )
        return audit.audit_neighborhood(
            *(self.rows, self.target, self.config, point, row_index[members]),
            *(weight, boundary, tries, p_value, sample_weight),
        )


def build_index(
    training_set: TrainingSet, encoding: FeatureEncoding, key: IntArray, settings: Settings
) -> NeighborhoodIndex:
    """Index the rows at their scales, and measure what the biases compare a neighborhood with."""
    rows, target = training_set.unique_rows, training_set.target
    points, step = encoding.points(rows.values), encoding.steps()
    size = count_observations(rows).astype(np.float64) if settings.is_posterior else rows.weight
    tree = kdtree.build_tree(points, step, size, key)
    distribution = wasserstein.describe_target(
        target.winsorized_values, np.bincount(rows.level, rows.weight), target.is_label
    )
    group = np.zeros(len(points), np.int64) if rows.group is None else rows.group
    code_count = int(rows.values[:, rows.is_categorical].max(initial=0)) + 2  # one is unseen
    scratch_size = max(code_count, int(group.max()) + 1, len(target.display_order))
    spread = spacing = 0.0
    if encoding.variables:
        spread = _compute_spread(points, step, rows.weight)
        first = np.sort(np.unique(rows.location[:SPACING_CANDIDATE_ROWS], return_index=True)[1])
        if len(first) > SPACING_LOCATIONS:
            first = first[
                : np.clip(SPACING_BUDGET // points.size, MIN_SPACING_LOCATIONS, SPACING_LOCATIONS)
            ]
        distances = kdtree.find_two_nearest_distances(tree, points[first], settings.n_jobs)[1]
        spacing = float(np.quantile(distances, SPACING_LEVEL))
    indexed = IndexedRows(
        points, step, rows.weight, rows.level, group, scratch_size, spread, spacing
    )
    config = _build_config(indexed, distribution, bool(encoding.variables), settings)
    return NeighborhoodIndex(tree, indexed, distribution, config)


def _build_config(
    rows: IndexedRows, target: TargetDistribution, has_variables: bool, settings: Settings
) -> SearchConfig:
    get_setting, weighting = settings.get_empirical_setting, settings.weighting
    null_divergences = np.empty((0, 0))
    if not settings.is_posterior:
        null_divergences = chance.build_null_table(
            target, rows.level, rows.row_count, np.random.default_rng(settings.seed)
        )
    return SearchConfig(
        applies=np.array([bias in settings.biases and has_variables for bias in BIASES]),
        weighting=TABULATED if callable(weighting) else CHOICES["weighting"].index(weighting),
        symmetry_rule=CHOICES["symmetry_rule"].index(get_setting("symmetry_rule")),
        symmetry_parts=get_setting("symmetry_parts"),
        variance_by_offset=get_setting("variance_rule") == "offset",
        deterministic=settings.deterministic and has_variables,
        minimise_unknown=get_setting("objective") == "unknown",
        blend=get_setting("blend"),
        sizes=CANDIDATE_SIZES[_get_min_size(target, settings) <= CANDIDATE_SIZES],
        null_divergences=null_divergences,
        intraclass_correlation=_compute_intraclass_correlation(rows, target),
        weight_table=tabulate_weighting(weighting) if callable(weighting) else np.empty(0),
    )


def _get_min_size(target: TargetDistribution, settings: Settings) -> float:
    if settings.is_posterior:
        return MIN_NUMERIC_SIZE
    if target.n_rows < MIN_LEARNING_ROWS or settings.objective == "unknown":
        return 1
    if target.is_label:
        return MIN_LABEL_SIZE
    return min(MIN_NUMERIC_SIZE, target.n_rows // MIN_CANDIDATE_DIVISOR)


def _compute_spread(points: FloatArray, step: FloatArray, weight: FloatArray) -> float:
    """Return the root mean square distance of the rows from their centroid."""
    share, numbers = weight / weight.sum(), points[:, step == np.inf]
    square = np.sum(share @ (numbers - share @ numbers) ** 2)
    for axis in np.flatnonzero(step < np.inf):
        levels = np.bincount(np.rint(points[:, axis] / step[axis]).astype(np.int64), share)
        square += step[axis] ** 2 * (1 - levels @ levels) / 2
    return float(np.sqrt(square))


def _compute_intraclass_correlation(rows: IndexedRows, target: TargetDistribution) -> float:
    """Return the correlation of y between two rows of one group."""
    group, weight = rows.group, rows.row_count
    size = np.bincount(group, weight)
    if not group.any() or target.n_rows <= len(size) or not target.variance:
        return 0.0
    if target.is_label:
        cell = np.unique(group * len(target.steps) + rows.level, return_inverse=True)[1]
        agreement = np.bincount(group, weight * np.bincount(cell, weight)[cell])
        within = np.sum(size - agreement / size) / 2
    else:
        y = target.steps[rows.level, 0]
        within = weight @ (y - (np.bincount(group, weight * y) / size)[group]) ** 2
    return float(np.clip(1 - within / (target.n_rows - len(size)) / target.variance, 0, 1))
