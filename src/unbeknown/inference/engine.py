"""Steps 3 to 5 for many queries, a block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from unbeknown.core import kdtree
from unbeknown.core.records import BIAS_COUNT, FloatArray, IntArray, Neighborhoods
from unbeknown.data.encoding import FeatureEncoding
from unbeknown.data.training_set import TrainingSet
from unbeknown.inference.bias_models import BiasRules, EmpiricalRules
from unbeknown.inference.members import (
    MemberRows,
    check_explanation_size,
    count_rows,
    expand_duplicates,
    get_member_arrays,
)
from unbeknown.inference.neighborhoods import NeighborhoodIndex
from unbeknown.inference.predictor import Arrays, ForecastRequest, Predictor, ScoredNeighborhoods
from unbeknown.inference.unadjusted import build_unadjusted_predictor
from unbeknown.runtime.threads import map_parallel, split_range
from unbeknown.settings import BIASES, Settings
from unbeknown.trend.trend_model import TrendPrediction

# The user's biases: from the indices of some queries and their members, to ratios (bias, member).
type CustomBiases = Callable[[IntArray, MemberRows], FloatArray]

MIN_DUPLICATES_TO_MERGE = 64  # rows at one location, from which equal queries are answered once
MIN_QUERIES_TO_SORT = 1_000  # fewer find their rows in the processor's cache anyway
SORT_BLOCK_SIZE = 4_000  # queries whose points are held at once
MAX_BLOCK_MEMBERS = 1_000_000  # bounds a block's memory where many rows share a location
MIN_BLOCK_SIZE = 128  # queries: a smaller block is mostly overhead
MIN_BLOCK_COUNT = 4  # so that threads finish together


class EncodedQueries(NamedTuple):
    values: FloatArray  # (query, variable)
    unseen_count: IntArray  # of the data's constant columns, in which the query has another value
    group: IntArray | None

    def take(self, rows: IntArray) -> Self:
        return type(self)(*(None if field is None else field[rows] for field in self))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Engine:
    """Everything that is fitted, as plain records of arrays."""

    settings: Settings
    training_set: TrainingSet
    encoding: FeatureEncoding
    index: NeighborhoodIndex
    rules: BiasRules
    predictor: Predictor

    def run(
        self, queries: EncodedQueries, request: ForecastRequest, custom_biases: CustomBiases | None
    ) -> Arrays:
        """Return the arrays of a result. Beyond them, memory does not grow with the queries."""
        values = queries.values
        keeps_order = request.with_explanation or custom_biases is not None
        if self.training_set.max_duplicate_count >= MIN_DUPLICATES_TO_MERGE and not keeps_order:
            first, inverse = _find_distinct_rows(
                np.column_stack([field for field in queries if field is not None])
            )
            if len(first) < len(values):
                arrays = self.run(queries.take(first), request, None)
                return {name: array[inverse] for name, array in arrays.items()}

        order = np.arange(len(values)) if keeps_order else self._sort_by_leaf(values)

        def answer_block(block: slice) -> list[Arrays]:
            own = queries.take(order[block])
            prediction = self.predictor.predict_trend(own.values, own.group)
            if self.predictor.trend and self.settings.is_posterior:
                self.predictor.trend.add_unseen_effects(own.unseen_count, prediction)
            parts = (
                self.score(found, order[block][part], prediction.take(part), custom_biases)
                for part, found in self.select_members(self.encoding.points(own.values), prediction)
            )
            return [self._report(*part, request, len(values)) for part in parts]

        blocks = self.split_queries(len(values))
        answers = map_parallel(answer_block, blocks, self.settings.n_jobs, "Inferring")
        parts = (part for answer in answers for part in answer)
        return _concatenate(list(parts)) if request.with_explanation else _scatter(parts, order)

    def split_queries(self, query_count: int) -> list[slice]:
        """Return blocks of work: enough to share among threads, and each short and small."""
        limit = min(
            kdtree.get_query_block_size(self.index.tree),
            1 + MAX_BLOCK_MEMBERS // self.training_set.max_duplicate_count,
        )
        count = max(2 * ceil(query_count / limit / 2), MIN_BLOCK_COUNT)  # even, for two threads
        size = max(ceil(query_count / count), MIN_BLOCK_SIZE)
        return split_range(query_count, min(limit, size))

    def select_members(
        self, points: FloatArray, prediction: TrendPrediction, excluded: IntArray | None = None
    ) -> Iterator[tuple[slice, Neighborhoods]]:
        """Yield the weighted neighborhoods of consecutive queries, in parts of bounded size."""
        done = 0
        while True:
            neighbors = self.index.find_candidates(
                points[done:], None if excluded is None else excluded[done:]
            )
            part = slice(done, done := done + len(neighbors.boundary))
            own = prediction.take(part)
            probability = self.predictor.get_probabilities(own)
            yield (
                part,
                self.rules.select_members(self.index, points[part], neighbors, own, probability),
            )
            if done == len(points):
                return

    def score(
        self,
        neighborhoods: Neighborhoods,
        queries: IntArray,
        prediction: TrendPrediction,
        custom_biases: CustomBiases | None,
    ) -> tuple[ScoredNeighborhoods, MemberRows | None]:
        """Return the scored neighborhoods of `queries`, and their rows if a bias needs those."""
        corrected = self.predictor.correct(neighborhoods, prediction)
        probability = self.predictor.get_probabilities(corrected)
        self.rules.assign_ratios(self.index, neighborhoods, corrected, probability)
        members = None
        if custom_biases:
            members = expand_duplicates(neighborhoods, self.training_set)
            neighborhoods = _append_ratios(members, custom_biases(queries, members))
        masses = self.index.allocate_mass(neighborhoods)
        return ScoredNeighborhoods(neighborhoods, masses, corrected), members

    def audit(
        self,
        values: FloatArray,
        rows: IntArray,
        weight: FloatArray,
        boundary: float | None,
        tries: int,
        request: ForecastRequest,
        custom_biases: CustomBiases | None,
    ) -> Arrays:
        """Return the arrays of the result for the user's own set. Nothing is adjusted."""
        points, seed = self.encoding.points(values), self.settings.seed
        neighborhoods = self.index.audit(
            points[0], self.training_set, rows, weight, boundary, tries, seed
        )
        members = MemberRows(neighborhoods, self.training_set.position[rows], np.arange(len(rows)))
        if custom_biases:
            neighborhoods = _append_ratios(members, custom_biases(np.arange(1), members))
        predictor = build_unadjusted_predictor(self.training_set)
        masses = self.index.allocate_mass(neighborhoods)
        scored = ScoredNeighborhoods(neighborhoods, masses, predictor.predict_trend(values))
        unadjusted = replace(self, rules=EmpiricalRules(), predictor=predictor)
        nearest = kdtree.find_two_nearest_distances(self.index.tree, points)[0]
        arrays = unadjusted._report(scored, members, request, 1)
        return arrays | {"remoteness": nearest / (self.index.rows.spacing or 1.0)}

    def _report(
        self,
        scored: ScoredNeighborhoods,
        members: MemberRows | None,
        request: ForecastRequest,
        query_count: int,
    ) -> Arrays:
        """Return all that a result says of these queries. `members` are given if they are rows."""
        neighborhoods, masses, prediction = scored
        rows, target = self.training_set.unique_rows, self.training_set.target
        built_in = [i for i, name in enumerate(BIASES) if name in self.settings.biases]
        biases = np.array([*built_in, *range(BIAS_COUNT, len(neighborhoods.ratio))], np.int64)
        extent = (
            1.0 if target.is_label else target.winsorized_values[-1] - target.winsorized_values[0]
        )
        member_count = (
            np.diff(neighborhoods.start) if members else count_rows(neighborhoods, rows.row_count)
        )
        arrays = {
            "unknown": masses.unknown,
            "unknown_by": masses.unknown_by[:, np.append(0, biases + 1)],
            "score": masses.score * extent**2,
            "entropy": masses.entropy,
            "n_members": member_count.astype(np.int64),
            "remoteness": neighborhoods.distance[neighborhoods.start[:-1]]
            / (self.index.rows.spacing or 1.0),
            **self.rules.report(prediction, masses),
            **self.predictor.forecast(scored, request),
        }
        if not request.with_explanation:
            return arrays

        check_explanation_size(
            query_count, int(member_count.max(initial=0)), len(self.encoding.names)
        )
        arrays |= {"mass": masses.mass, "bias_ratio": neighborhoods.ratio[biases].T}
        if members is None:
            members = expand_duplicates(neighborhoods, self.training_set)
            fraction = members.neighborhoods.row_count / neighborhoods.row_count[members.source]
            arrays |= {name: arrays[name][members.source] for name in ("adjusted", "bias_ratio")}
            for name in arrays.keys() & {"mass", "share"}:
                arrays[name] = arrays[name][members.source] * fraction
        return (
            arrays | get_member_arrays(members, rows.level) | {"boundary": neighborhoods.boundary}
        )

    def _sort_by_leaf(self, values: FloatArray) -> IntArray:
        """Return an order of the queries in which each finds its rows still in the cache."""
        if len(values) < MIN_QUERIES_TO_SORT:
            return np.arange(len(values))
        leaves = [
            kdtree.find_leaves(self.index.tree, self.encoding.points(values[block]))
            for block in split_range(len(values), SORT_BLOCK_SIZE)
        ]
        return np.argsort(np.concatenate(leaves), kind="stable")


def _append_ratios(members: MemberRows, ratios: FloatArray) -> Neighborhoods:
    return members.neighborhoods._replace(ratio=np.vstack([members.neighborhoods.ratio, ratios]))


def _find_distinct_rows(values: FloatArray) -> tuple[IntArray, IntArray]:
    """Return the first of each set of equal rows, and each row's index among those."""
    inverse = np.zeros(len(values), np.int64)
    for column in values.T:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        inverse = pd.factorize(inverse * len(distinct) + codes)[0]
    return np.unique(inverse, return_index=True)[1], inverse


def _concatenate(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _scatter(parts: Iterator[Arrays], order: IntArray) -> Arrays:
    """Write the parts to their rows as they arrive, so that only one copy is ever held."""
    result: Arrays = {}
    done = 0
    for part in parts:
        for name, array in part.items():
            if name not in result:
                result[name] = np.empty((len(order), *array.shape[1:]), array.dtype)
            result[name][order[done : done + len(array)]] = array
        done += len(part["unknown"])
    return result
