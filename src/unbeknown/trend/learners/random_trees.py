"""Boosting steps by trees with random splits, for the thresholds that smooth learners miss.

A node tries one split per lane of a vector, all in a single pass over its rows.
"""

from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.runtime.jit import jit_internal, jit_kernel
from unbeknown.runtime.vectors import (
    LANE_COUNT,
    Vector,
    broadcast,
    copy_aligned,
    load_vector,
    select_above,
    store_vector,
)
from unbeknown.trend.learners.trees import MIN_VECTOR_OUTPUTS, Float32Array, Forest

type Rows = NDArray[np.uint32]

MAX_DEPTH = 7  # deeper trees lowered no left-out error
MIN_LEAF_ROWS = 2.5  # of the node's mean weight; between two counts, so that rounding decides none
L2_PENALTY = np.float32(12)  # the weight of zeros that is added to every leaf
PURE_NODE_SHARE = 0.9999  # of the squared residuals explained by the mean: nothing to split
MIN_RELATIVE_GAIN = 1e-5  # above single-precision rounding, which must not choose a split
# Of the way to ½, by which a threshold moves. One that was drawn on a value that many rows share,
# as an indicator's 0 or 1, then still separates that value from the others.
THRESHOLD_SHIFT = np.float32(1e-3)
BASE_COLUMN_ODDS = 0.5  # of being tried, for a column that has gained nothing yet
LANES_PER_COLUMN = 2  # so that a strong column has several, and most others have one
MAX_BANKS = 32  # more take longer to gather than the trees to grow
MAX_ONE_PASS_COLUMNS = 32  # with more, a node tries two vectors of splits
FRACTION_COUNT = 256  # random fractions, of which a node reads a vector from a random index
MAX_SCORED_OUTPUTS = 32  # so many random projections of more keep a split's gain to a quarter


class _Round(NamedTuple):
    """What the trees of one round are grown from."""

    x: Float32Array  # (column, row)
    banks: Float32Array  # (bank, row, lane): copies of columns, as many as each one's odds allow
    lane_columns: IntArray  # (bank, lane)
    residuals: Float32Array  # (row, output): the first `scored_count` choose the splits
    scored_count: int
    weights: Float32Array
    pass_count: int  # vectors of splits that a node tries
    learning_rate: float
    fractions: Float32Array  # uniform in [0, 1)
    state: NDArray[np.uint64]  # of the generator that draws indices


@jit_internal
def _draw_index(state: NDArray[np.uint64], count: int) -> int:
    """Advance a 64-bit linear congruential generator, and scale its top half to below `count`."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64((state[0] >> np.uint64(32)) * np.uint64(count) >> np.uint64(32))  # type: ignore[return-value]


@jit_internal
def _draw_thresholds(data: _Round, rows: Rows, bank: Float32Array) -> Vector:
    """Return per lane a random point within the range of three random `rows`."""
    state = data.state
    low = high = load_vector(bank, rows[_draw_index(state, len(rows))] * LANE_COUNT)
    for _ in range(2):
        x = load_vector(bank, rows[_draw_index(state, len(rows))] * LANE_COUNT)
        low, high = select_above(x, low, low, x), select_above(x, high, x, high)
    fraction = load_vector(data.fractions, _draw_index(state, FRACTION_COUNT - LANE_COUNT))
    threshold = low + fraction * (high - low)
    return threshold + (broadcast(np.float32(0.5)) - threshold) * broadcast(THRESHOLD_SHIFT)


@jit_internal
def _compute_gains(data: _Round, rows: Rows, bank: Float32Array, threshold: Vector) -> Vector:
    """Return per lane how far its split raises the sum of moment²/(weight + penalty), or 0.

    `moment`, `weight` and `square` accumulate the node's weighted residuals, weights and weighted
    squares, and the vectors `right_*` the same over the rows above each threshold.
    """
    residuals, weights = data.residuals, data.weights
    zero, penalty = broadcast(np.float32(0)), broadcast(L2_PENALTY)
    score, right_weight = zero, zero
    unsplit_score = square = weight = np.float32(0)
    for k in range(data.scored_count):
        right_moment, right_weight = zero, zero
        moment = weight = np.float32(0)
        for i in range(len(rows)):
            row = rows[i]
            x = load_vector(bank, row * LANE_COUNT)
            product = weights[row] * residuals[row, k]
            right_weight += select_above(x, threshold, broadcast(weights[row]), zero)
            right_moment += select_above(x, threshold, broadcast(product), zero)
            weight += weights[row]
            moment += product
            square += product * residuals[row, k]
        left_moment = broadcast(moment) - right_moment
        score += right_moment * right_moment / (right_weight + penalty)
        score += left_moment * left_moment / (broadcast(weight + L2_PENALTY) - right_weight)
        unsplit_score += moment * moment / (weight + L2_PENALTY)
    if unsplit_score >= square * PURE_NODE_SHARE:
        return zero
    least = broadcast(np.float32(MIN_LEAF_ROWS * weight / len(rows)))
    gain = score - broadcast(np.float32(unsplit_score * (1 + MIN_RELATIVE_GAIN)))
    gain = select_above(right_weight, least, gain, zero)
    return select_above(broadcast(weight) - right_weight, least, gain, zero)


@jit_internal
def _partition(column: Float32Array, threshold: np.float32, rows: Rows, spare: Rows) -> int:
    """Move the rows above `threshold` to the end, branch-free. Return the count of the rest."""
    left_count = right_count = 0
    for i in range(len(rows)):
        row = rows[i]
        rows[np.uint64(left_count)] = spare[np.uint64(right_count)] = row
        goes_right = column[row] > threshold
        left_count, right_count = left_count + 1 - goes_right, right_count + goes_right
    for i in range(right_count):
        rows[np.uint64(left_count + i)] = spare[i]
    return left_count


@jit_internal
def _take_step(data: _Round, rows: Rows, step: Float32Array) -> None:
    """Fill `step` with a leaf's shrunken mean of each output, and subtract it from its `rows`."""
    residuals, weights = data.residuals, data.weights
    weight = L2_PENALTY
    for i in range(len(rows)):
        weight += weights[rows[i]]
    factor = np.float32(data.learning_rate / weight)
    if len(step) < MIN_VECTOR_OUTPUTS:
        for k in range(len(step)):
            moment = np.float32(0)
            for i in range(len(rows)):
                moment += weights[rows[i]] * residuals[rows[i], k]
            step[k] = moment = factor * moment
            for i in range(len(rows)):
                residuals[rows[i], k] -= moment
        return
    for k in range(len(step)):
        step[k] = 0
    for row in rows:
        share = factor * weights[row]
        for k in range(len(step)):
            step[k] += share * residuals[row, k]
    for row in rows:
        for k in range(len(step)):
            residuals[row, k] -= step[k]


@jit_kernel
def _grow(data: _Round, column_gains: FloatArray, out: Forest) -> int:
    """Grow the trees of `out` breadth first, and return their total number of nodes.

    A node owns the range `spans[node, :2]` of `order`, at the depth `spans[node, 2]`. `lanes`
    holds the gains of one vector of splits, followed by their thresholds.
    """
    bank_count, row_count, _ = data.banks.shape
    order, spare = np.empty(row_count, np.uint32), np.empty(row_count, np.uint32)
    spans, lanes = np.empty((2 << MAX_DEPTH, 3), np.int64), np.empty(2 * LANE_COUNT, np.float32)
    root, step = 0, np.empty(data.residuals.shape[1], np.float32)
    for tree in range(len(out.root)):
        for i in range(row_count):
            order[i] = i
        spans[0, 0], spans[0, 1], spans[0, 2] = 0, row_count, 0
        node, node_count = 0, 1
        while node < node_count:
            start, stop, depth = spans[node, 0], spans[node, 1], spans[node, 2]
            rows, best_gain, column, threshold = order[start:stop], 0.0, 0, np.float32(np.inf)
            can_split = depth < MAX_DEPTH and len(rows) > 2 * MIN_LEAF_ROWS
            for _ in range(data.pass_count * can_split):
                bank = _draw_index(data.state, bank_count)
                thresholds = _draw_thresholds(data, rows, data.banks[bank])
                store_vector(lanes, 0, _compute_gains(data, rows, data.banks[bank], thresholds))
                store_vector(lanes, LANE_COUNT, thresholds)
                for lane in range(LANE_COUNT):
                    if lanes[lane] > best_gain * (1 + MIN_RELATIVE_GAIN):
                        best_gain, column = lanes[lane], data.lane_columns[bank, lane]
                        threshold = lanes[LANE_COUNT + lane]
            index = root + node
            out.column[index], out.left[index], out.threshold[index] = column, node, threshold
            if best_gain > 0:
                middle = start + _partition(data.x[column], threshold, rows, spare)
                for child in range(2):
                    spans[node_count + child, 0] = middle if child else start
                    spans[node_count + child, 1] = stop if child else middle
                    spans[node_count + child, 2] = depth + 1
                out.left[index], node_count = node_count, node_count + 2
                column_gains[column] += best_gain
            else:
                _take_step(data, rows, step)
                for k in range(out.value.shape[1]):
                    out.value[index, k] = step[len(step) - out.value.shape[1] + k]
            node += 1
        out.root[tree], out.depth[tree] = root, spans[node_count - 1, 2]
        root += node_count
    return root


def grow_trees(
    x: Float32Array,
    residuals: Float32Array,
    weights: Float32Array,
    column_gains: FloatArray,
    tree_count: int,
    learning_rate: float,
    rng: np.random.Generator,
) -> Forest:
    """Grow trees on x (column, row), each subtracting its step from `residuals` (row, output).

    A column is tried more often the larger its entry in `column_gains`, which is updated.
    """
    (column_count, row_count), output_count = x.shape, residuals.shape[1]
    odds = np.cumsum(column_gains / (column_gains.mean() or 1.0) + BASE_COLUMN_ODDS)
    lane_count = LANE_COUNT * min(ceil(LANES_PER_COLUMN * column_count / LANE_COUNT), MAX_BANKS)
    levels = (rng.permutation(lane_count) + rng.random()) * (odds[-1] / lane_count)
    lane_columns = np.searchsorted(odds[:-1], levels).reshape(-1, LANE_COUNT)
    outputs, scored_count = residuals, min(output_count, MAX_SCORED_OUTPUTS)
    if scored_count < output_count:
        projection = rng.standard_normal((output_count, scored_count), np.float32)
        outputs = np.hstack([residuals @ projection, residuals])
    data = _Round(
        x,
        copy_aligned(x[lane_columns].mT),
        lane_columns,
        outputs,
        1 if output_count == 2 else scored_count,  # two labels' residuals mirror each other
        weights,
        1 + (column_count > MAX_ONE_PASS_COLUMNS),
        learning_rate,
        rng.random(FRACTION_COUNT, np.float32),
        rng.integers(2**63, size=1, dtype=np.uint64),
    )
    capacity = tree_count * min(2 << MAX_DEPTH, 2 * row_count)
    out = Forest(
        np.empty(tree_count, np.int64),
        np.empty(tree_count, np.int64),
        np.empty(capacity, np.uint32),
        np.empty(capacity, np.uint32),
        np.empty(capacity, np.float32),
        np.zeros((capacity, output_count), np.float32),
    )
    used = _grow(data, column_gains, out)
    residuals[:] = outputs[:, -output_count:]
    return Forest(out.root, out.depth, *(field[:used] for field in out[2:]))  # type: ignore[arg-type]
