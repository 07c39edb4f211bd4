"""A k-d tree over numbers and categories, and the exact search for a query's nearest rows.

Along every axis the distance is min(|a − b|, step), so a category of any size is one axis.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.core.sorting import bucket_argsort
from unbeknown.runtime.jit import jit_inline, jit_internal, jit_kernel
from unbeknown.runtime.threads import map_parallel, split_range

MAX_LEAF_SIZE = 64  # one bit of an integer per point; scanning them beats descending further
GROUP_SIZE = 16  # boxes, four levels below a node, whose distances are computed together
SPLIT_SAMPLE_SIZE = 16  # points per node that choose its axis; this affects only the speed
STACK_SIZE = 256  # the traversal stores a group per four levels, and an int64 indexes under 64
MAX_BISECTIONS = 40  # ends the search for a radius where ties keep the count above its target
TIE_TOLERANCE = 1e-9  # values this close, relative to their size, differ only by rounding
PRUNING_TOLERANCE = 1e-12  # a box and a point in it sum their squares in different orders
MAX_NEIGHBORS_PER_CALL = 200_000  # bounds the arrays derived from one search to some tens of MB
MAX_QUERY_BLOCK_SIZE = 512  # amortizes the Python overhead of a call
MAX_PRUNABLE_AXES = 10  # with more axes, a search may have to visit every point
MAX_BLOCK_OPERATIONS = 400_000_000  # coordinate differences in a fraction of a second


class KDTree(NamedTuple):
    """A complete binary tree: the root is node 1, and node i has children 2i and 2i + 1."""

    box: FloatArray  # (group, axis, minimum or maximum, node of the group); the leaves come last
    points: FloatArray  # (leaf, axis, slot)
    row_index: IntArray  # per slot, leaf by leaf
    key: IntArray  # (leaf, slot): the value by which a query excludes entries; −1 for padding
    row_count: FloatArray  # per entry
    step: FloatArray
    split: IntArray  # per internal node: the axis that separates its children


class Neighbors(NamedTuple):
    """The nearest entries of several queries, concatenated, each query's nearest first."""

    start: IntArray
    row_index: IntArray
    distance: FloatArray
    boundary: FloatArray  # per query: the next greater distance, or twice the greatest


def build_tree(
    points: FloatArray, step: FloatArray, row_count: FloatArray, key: IntArray
) -> KDTree:
    """Split the points at the median of their widest axis, one level of the tree at a time.

    `slots` (node, slot) holds the indices of the points in each node of the current level. It is
    padded with repeated points, so that all nodes have the same size.
    """
    n = len(points)
    leaf_count = 1 << max(0, (n - 1) // MAX_LEAF_SIZE).bit_length()
    slots = np.arange(leaf_count * -(-n // leaf_count))[None] % n
    by_axis, split = np.ascontiguousarray(points.T), np.zeros(leaf_count, np.int64)
    while len(slots) < leaf_count:
        sample = points[slots[:, :: max(1, slots.shape[1] // SPLIT_SAMPLE_SIZE)]]
        half = sample.shape[1] // 2
        difference = np.minimum(np.abs(sample[:, :half] - sample[:, -half:]), step)
        axis = split[len(slots) : 2 * len(slots)] = (difference**2).sum(axis=1).argmax(axis=1)
        order = np.argpartition(by_axis.take(slots + n * axis[:, None]), slots.shape[1] // 2)
        slots = np.take_along_axis(slots, order, axis=1).reshape(2 * len(slots), -1)
    leaves = np.ascontiguousarray(by_axis[:, slots].transpose(1, 0, 2))
    box = np.zeros((max(2 * leaf_count, GROUP_SIZE), 2, len(step)))
    box[leaf_count : 2 * leaf_count] = np.stack([leaves.min(axis=2), leaves.max(axis=2)], axis=1)
    for width in leaf_count >> np.arange(1, leaf_count.bit_length()):
        left, right = box[2 * width : 4 * width : 2], box[2 * width + 1 : 4 * width : 2]
        box[width : 2 * width, 0] = np.minimum(left[:, 0], right[:, 0])
        box[width : 2 * width, 1] = np.maximum(left[:, 1], right[:, 1])
    point_slot = np.empty(n, np.int64)  # one slot per point; its other slots are padding
    point_slot[slots.ravel()] = np.arange(slots.size)
    slot_key = np.full(slots.size, -1)
    slot_key[point_slot] = key
    box = np.ascontiguousarray(box.reshape(-1, GROUP_SIZE, 2, len(step)).transpose(0, 3, 2, 1))
    return KDTree(box, leaves, slots.ravel(), slot_key.reshape(slots.shape), row_count, step, split)


def find_leaves(tree: KDTree, queries: FloatArray) -> IntArray:
    """Return the index of each query's leaf. Queries with close indices share most neighbors."""
    node, row = np.ones(len(queries), np.int64), np.arange(len(queries))
    for _ in range(len(tree.split).bit_length() - 1):
        axis = tree.split[node]
        group, lane = np.divmod(2 * node + 1, GROUP_SIZE)
        node = 2 * node + (queries[row, axis] >= tree.box[group, axis, 0, lane])
    return node - len(tree.split)


@jit_internal
def _prune_buffer(
    squared_distance: FloatArray, slot_index: IntArray, size: int, min_size: int
) -> tuple[int, float]:
    """Drop the farthest of `size` buffered entries. Return the new size and squared radius.

    The radius is bisected: `high` always holds at least `min_size` entries, and `low` fewer. A
    surplus of a sixteenth is accepted, since sorting it costs less than further passes.
    """
    low = high = 0.0
    for i in range(size):
        high = squared_distance[i] if squared_distance[i] > high else high
    for _ in range(MAX_BISECTIONS):
        middle, count = (low + high) / 2, 0
        for i in range(size):
            count += squared_distance[i] <= middle
        if count < min_size:
            low = middle
        else:
            high = middle
            if count <= min_size + min_size // 16:
                break
    new_size = 0
    for i in range(size):
        value = squared_distance[i]
        end = np.uint64(new_size)
        squared_distance[end], slot_index[end] = value, slot_index[i]
        new_size += value <= high
    return new_size, high


@jit_inline
def _collect_entries(
    tree: KDTree,
    query: FloatArray,
    excluded_key_range: IntArray,
    min_size: int,
    squared_radius: float,
    squared_distance: FloatArray,
    slot_index: IntArray,
) -> tuple[int, float]:
    """Buffer all entries within a radius that holds `min_size`, or else within the given one.

    Returns their number and the squared radius. The traversal is depth first, and descends several
    levels at once, so that the distances to a group of boxes vectorize:

    - `stack` holds the nodes to visit, and `lower_bound` the squared distance to each one's box.
      A node whose bound exceeds `squared_radius` is skipped. Within a group, the nearest box comes
      first, and the others in the order in which the tree joins them to it.
    - `partial` accumulates a group's or a leaf's squared distances, axis by axis.
    - `squared_distance` and `slot_index` are an unsorted buffer of `size` entries. The bits of
      `matches` are the leaf's slots within the radius.
    - When `size` reaches `prune_size`, the buffer is pruned and `squared_radius` shrinks. Pruning
      after each growth by a third takes amortized constant time per entry, unlike a heap.
    """
    box, points, key, step = tree.box, tree.points, tree.key, tree.step
    leaf_count, axis_count, slot_count = points.shape
    stack, lower_bound = np.empty(STACK_SIZE, np.int64), np.empty(STACK_SIZE)
    stack[0], lower_bound[0], top = 1, 0.0, 1
    partial, prune_size = np.empty(MAX_LEAF_SIZE), min_size
    size = min(min_size, 0)  # a literal 0 would compile `_prune_buffer` twice
    key_start, key_stop = excluded_key_range[0], excluded_key_range[1]
    lane_count = root_width = box.shape[3]
    while root_width < leaf_count:
        root_width *= lane_count
    root_width = lane_count * leaf_count // root_width  # the root takes the remaining levels
    while top:
        top -= 1
        node = stack[top]
        if lower_bound[top] > squared_radius:
            continue
        if node < leaf_count:
            width = lane_count if node > 1 else root_width
            group, first = np.uint64(node * width // GROUP_SIZE), node * width % GROUP_SIZE
            for lane in range(lane_count):
                partial[lane] = 0.0
            for axis in range(axis_count):
                x, max_square = query[axis], step[axis] ** 2
                for lane in range(lane_count):
                    below, above = box[group, axis, 0, lane] - x, x - box[group, axis, 1, lane]
                    gap = below if below > above else above
                    square = gap * gap if gap > 0 else 0.0
                    partial[lane] += square if square < max_square else max_square
            nearest, least = 0, np.inf
            for child in range(width):
                bound = partial[np.uint64(first + child)]
                nearest, least = (child, bound) if bound < least else (nearest, least)
            for rank in range(width - 1, -1, -1):
                child = rank ^ nearest
                bound = partial[np.uint64(first + child)] * (1 - PRUNING_TOLERANCE)
                stack[np.uint64(top)], lower_bound[np.uint64(top)] = node * width + child, bound
                top += bound <= squared_radius
            continue
        leaf = np.uint64(node - leaf_count)
        x, max_square = query[0], step[0] ** 2
        for slot in range(slot_count):
            square = (points[leaf, 0, slot] - x) ** 2
            partial[slot] = square if square < max_square else max_square
        for axis in range(1, axis_count):
            x, max_square = query[np.uint64(axis)], step[np.uint64(axis)] ** 2
            for slot in range(slot_count):
                square = (points[leaf, np.uint64(axis), slot] - x) ** 2
                partial[slot] += square if square < max_square else max_square
        matches = np.uint64(0)
        for slot in range(slot_count):
            matches |= np.uint64(partial[slot] <= squared_radius) << np.uint64(slot)
        while matches:
            match: np.uint64 = trailing_zeros(matches)  # type: ignore[call-arg]
            end = np.uint64(size)
            matches &= matches - np.uint64(1)
            k = key[leaf, match]
            squared_distance[end] = partial[match]
            slot_index[end] = leaf * np.uint64(slot_count) + match
            size += (k >= 0) & ((k < key_start) | (k >= key_stop))
        if size >= prune_size:
            size, squared_radius = _prune_buffer(squared_distance, slot_index, size, min_size)
            prune_size = size + size // 3 + 1
    if size > min_size + min_size // 8:  # a smaller surplus is cheaper to sort than to prune
        size, squared_radius = _prune_buffer(squared_distance, slot_index, size, min_size)
    return size, squared_radius


@jit_internal
def count_within_rank(distance: FloatArray, row_count: FloatArray, rank: float) -> int:
    """Return how many of the sorted entries hold `rank` rows, with all that tie with the last."""
    count, cumulative_rows = 0, 0.0
    while count < len(distance) and (
        cumulative_rows < rank * (1 - TIE_TOLERANCE)
        or distance[count] * (1 - TIE_TOLERANCE) <= distance[count - 1]
    ):
        cumulative_rows += row_count[count]
        count += 1
    return count


@jit_kernel
def _fill_neighbors(
    tree: KDTree,
    queries: FloatArray,
    excluded_key_range: IntArray,
    rank: float,
    radius_factor: float,
    out: Neighbors,
) -> int:
    """Fill `out` for the leading queries, and return their number.

    A query's search is repeated with a larger `min_size` until it includes an entry past the
    `rank` nearest rows, whose distance is the boundary. A `radius_factor` above 1 then needs one
    final search with a fixed radius.
    """
    capacity = len(tree.row_count) + 1
    squared_distance, slot_index = np.empty(capacity), np.empty(capacity, np.int64)
    row_count = np.empty(capacity)
    out.start[0] = 0
    for q in range(len(queries)):
        start, query, excluded = out.start[q], queries[q], excluded_key_range[q]
        if start > MAX_NEIGHBORS_PER_CALL:
            return q
        min_size, squared_radius, is_final = int(rank) + 1, np.inf, False
        while True:
            size, squared_radius = _collect_entries(
                tree, query, excluded, min_size, squared_radius, squared_distance, slot_index
            )
            order = bucket_argsort(squared_distance[:size])
            distance = out.distance[start : start + size]
            for i in range(size):
                distance[i] = np.sqrt(squared_distance[order[i]])
                out.row_index[start + i] = row = tree.row_index[slot_index[order[i]]]
                row_count[i] = tree.row_count[row]
            if is_final:
                break
            count = count_within_rank(distance, row_count, rank)
            if count == size and squared_radius < np.inf:
                min_size, squared_radius = 2 * size, np.inf
                continue
            boundary = distance[count] if count < size else 2 * distance[size - 1]
            out.boundary[q] = boundary if boundary > 0 else 1.0
            if radius_factor == 1:
                size = count
                break
            min_size, is_final = capacity, True
            squared_radius = (radius_factor * out.boundary[q]) ** 2
        out.start[q + 1] = start + size
    return len(queries)


def find_neighbors(
    tree: KDTree,
    queries: FloatArray,
    rank: float,
    excluded_key_range: IntArray | None = None,
    radius_factor: float = 1.0,
) -> Neighbors:
    """Return the `rank` nearest rows, with ties, of as many leading `queries` as fit in memory.

    A query ignores the entries whose key is in its half-open `excluded_key_range`, which must
    leave some. A `radius_factor` above 1 returns all entries within that multiple of the boundary.
    """
    entry_count = len(tree.row_count)
    capacity = min(MAX_NEIGHBORS_PER_CALL, len(queries) * entry_count) + entry_count
    start, boundary = np.empty(len(queries) + 1, np.int64), np.empty(len(queries))
    out = Neighbors(start, np.empty(capacity, np.int64), np.empty(capacity), boundary)
    if excluded_key_range is None:
        excluded_key_range = np.zeros((len(queries), 2), np.int64)
    count = _fill_neighbors(tree, queries, excluded_key_range, float(rank), radius_factor, out)
    stop = start[count]
    return Neighbors(
        start[: count + 1], out.row_index[:stop], out.distance[:stop], boundary[:count]
    )


def get_query_block_size(tree: KDTree) -> int:
    """Return the number of queries whose search is short enough to wait for on an interrupt."""
    if len(tree.step) <= MAX_PRUNABLE_AXES:
        return MAX_QUERY_BLOCK_SIZE
    return int(np.clip(MAX_BLOCK_OPERATIONS // tree.points.size, 1, MAX_QUERY_BLOCK_SIZE))


def find_two_nearest_distances(
    tree: KDTree, queries: FloatArray, n_jobs: int | None = 1
) -> tuple[FloatArray, FloatArray]:
    """Return each query's distance to the nearest entry, and the next greater distance."""

    def search_block(block: slice) -> FloatArray:
        parts, remaining = [], queries[block]
        while len(remaining):
            neighbors = find_neighbors(tree, remaining, 1)
            parts.append([neighbors.distance[neighbors.start[:-1]], neighbors.boundary])
            remaining = remaining[len(neighbors.boundary) :]
        return np.hstack(parts)

    blocks = split_range(len(queries), get_query_block_size(tree))
    nearest, second_nearest = np.hstack(list(map_parallel(search_block, blocks, n_jobs)))
    return nearest, second_nearest
