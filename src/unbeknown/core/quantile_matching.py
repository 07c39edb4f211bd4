"""Members' adjusted values: each takes the forecast's value at the rank of its own error.

The members and the equally likely points that stand for the unknown then add up to the forecast,
whatever its shape. Each takes the mean of its own interval of probability, and so keeps its mean.
"""

from typing import NamedTuple

import numpy as np

from unbeknown.core.records import TINY, FloatArray, IntArray
from unbeknown.runtime.jit import jit_internal, jit_kernel

POOLED_POINT_COUNT = 200  # so that even a wholly unknown forecast resolves half a percent
# Each tail is left to those points as far as they reach, since members are too coarse for it.
MIN_TAIL_SHARE = 0.02
MIN_MASS = 1e-15  # spreads the members evenly when the biases have left them none
TAIL_MEMBER_COUNT = 3  # a tail is as wide as so many of the heaviest member, if that is more
MIN_ATOM_CELLS = np.uint64(3)  # an interval over fewer misplaces little of a shared value
LOOKUP_SIZE = 4_096  # even steps of probability, so many that few hold the edge of a cell


class CellGrid(NamedTuple):
    """Cells of probability, with a table that finds a level's cell without a search."""

    edges: FloatArray
    first_cell: IntArray  # per step of probability: the cell at its start


def build_cell_grid(edges: FloatArray) -> CellGrid:
    steps = np.arange(LOOKUP_SIZE + 1) / LOOKUP_SIZE
    return CellGrid(edges, np.searchsorted(edges[1:-1], steps))


@jit_internal
def _average_cells(
    cells: FloatArray, moments: FloatArray, grid: CellGrid, levels: FloatArray, out: FloatArray
) -> None:
    """Fill `out` with the mean value between each two consecutive `levels`.

    `moments` is the running sum of each rise between two cells times its level. Its difference
    gives `excess`, the area above the first cell's value, which is exactly 0 on a flat stretch.
    A wide interval whose middle lies on a flat stretch takes that value, which many rows share.
    """
    edges, first_cell, last = grid.edges[1:], grid.first_cell, np.uint64(len(cells) - 1)
    first = np.uint64(0)
    for k in range(len(out) + 1):
        cell = np.uint64(
            first_cell[min(np.uint64(levels[k] * LOOKUP_SIZE), np.uint64(LOOKUP_SIZE))]
        )
        while cell < last and edges[cell] < levels[k]:
            cell += np.uint64(1)
        if k:
            rise, previous = cells[cell] - cells[first], np.uint64(k - 1)
            excess = rise * levels[k] - (moments[cell] - moments[first])
            mean_excess = excess / (levels[k] - levels[previous] + TINY)
            mean_excess = mean_excess if mean_excess > 0 else 0.0
            out[previous] = cells[first] + (mean_excess if mean_excess < rise else rise)
            if cell > first + MIN_ATOM_CELLS:
                middle = first_cell[np.uint64((levels[previous] + levels[k]) * (LOOKUP_SIZE / 2))]
                if first < middle < cell and cells[middle - 1] == cells[middle + 1]:
                    out[previous] = cells[middle]
        first = cell


@jit_kernel
def _fill_values(
    start: IntArray,
    order: IntArray,
    mass: FloatArray,
    unknown: FloatArray,
    cells: FloatArray,
    grid: CellGrid,
    adjusted: FloatArray,
    pooled: FloatArray,
) -> None:
    """`levels` is the probability below each pooled point, and then below each member."""
    moments, means = np.empty(cells.shape[1]), np.empty(len(order))
    levels = np.empty(len(order) + POOLED_POINT_COUNT + 1)
    for q in range(len(unknown)):
        members = slice(start[q], start[q + 1])
        own_cells, own_mass, own_order = cells[q], mass[members], order[members]
        moment = moments[0] = 0.0
        for cell in range(len(moments) - 1):
            moment += (own_cells[cell + 1] - own_cells[cell]) * grid.edges[cell + 1]
            moments[cell + 1] = moment
        point_mass = max(unknown[q], TINY) / POOLED_POINT_COUNT
        tail_share, mass_sum = MIN_TAIL_SHARE, 0.0
        for i in range(len(own_mass)):
            mass_sum += own_mass[i] + MIN_MASS
            tail_share = max(tail_share, TAIL_MEMBER_COUNT * own_mass[i])
        tail_count = int(min(POOLED_POINT_COUNT // 2 - 1, tail_share / point_mass))
        middle = 1 - 2 * tail_count * point_mass  # members and the other points each span it
        middle_count = POOLED_POINT_COUNT - 2 * tail_count
        for k in range(POOLED_POINT_COUNT + 1):
            inside = min(max(k - tail_count, 0), middle_count)
            levels[k] = (k - inside) * point_mass + inside * (middle / middle_count)
        _average_cells(own_cells, moments, grid, levels, pooled[q])

        level = levels[0] = tail_count * point_mass
        for k in range(len(own_order)):
            level += middle / mass_sum * (mass[np.uint64(own_order[k])] + MIN_MASS)
            levels[k + 1] = level
        _average_cells(own_cells, moments, grid, levels, means[: len(own_order)])
        for k in range(len(own_order)):
            adjusted[np.uint64(own_order[k])] = means[k]


def match_quantiles(
    start: IntArray,
    order: IntArray,
    mass: FloatArray,
    unknown: FloatArray,
    cells: FloatArray,
    grid: CellGrid,
) -> tuple[FloatArray, FloatArray]:
    """Return each member's adjusted value, and the rising pooled values (query, point).

    `order` sorts each query's members by their errors. `cells` (query, cell) is each forecast's
    rising value in the cells of `grid`.
    """
    adjusted, pooled = np.empty(len(order)), np.empty((len(unknown), POOLED_POINT_COUNT))
    _fill_values(start, order, mass, unknown, cells, grid, adjusted, pooled)
    return adjusted, pooled
