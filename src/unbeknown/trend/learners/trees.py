"""Regression trees as plain arrays, and their predictions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.runtime.jit import jit_kernel

type Float32Array = NDArray[np.float32]

PREDICTION_BLOCK_ROWS = 256  # descend a tree together, so that the loop vectorises
MIN_VECTOR_OUTPUTS = 8  # from which a loop over the outputs is faster than one over the rows


class Forest(NamedTuple):
    """Trees end to end. A row moves to `left` or the node after it; a leaf leads to itself."""

    root: IntArray
    depth: IntArray
    column: NDArray[np.uint32]
    left: NDArray[np.uint32]  # counted from the tree's root
    threshold: Float32Array
    value: Float32Array  # (node, output)

    def predict(self, x: Float32Array) -> FloatArray:
        """Return the sum of the trees for each row of x (column, row)."""
        total = np.zeros((x.shape[1], self.value.shape[1]))
        _add_predictions(self, x, total)
        return total


def merge_forests(parts: Sequence[Forest], factor: float) -> Forest:
    """Return all the trees as one forest, with their values multiplied by `factor`."""
    offsets = np.cumsum([0, *(len(part.threshold) for part in parts)])
    root = np.concatenate([part.root + first for part, first in zip(parts, offsets, strict=False)])
    forest = Forest(root, *(np.concatenate(field) for field in list(zip(*parts, strict=True))[1:]))
    forest.value[:] *= np.float32(factor)
    return forest


@jit_kernel
def _add_predictions(forest: Forest, x: Float32Array, total: FloatArray) -> None:
    """Add each row's leaf values to `total`. `node` is where each row of a block has got to."""
    node = np.empty(PREDICTION_BLOCK_ROWS, np.uint32)
    for first in range(0, x.shape[1], len(node)):
        size = min(len(node), x.shape[1] - first)
        for tree in range(len(forest.root)):
            root = forest.root[tree]
            column, left = forest.column[root:], forest.left[root:]
            threshold, value = forest.threshold[root:], forest.value[root:]
            for i in range(size):
                node[i] = 0
            for _ in range(forest.depth[tree]):
                for i in range(size):
                    current = node[i]
                    goes_right = x[column[current], np.uint64(first + i)] > threshold[current]
                    node[i] = left[current] + goes_right
            if value.shape[1] < MIN_VECTOR_OUTPUTS:
                for k in range(value.shape[1]):
                    for i in range(size):
                        total[np.uint64(first + i), k] += value[node[i], k]
            else:
                for i in range(size):
                    for k in range(value.shape[1]):
                        total[np.uint64(first + i), k] += value[node[i], k]
