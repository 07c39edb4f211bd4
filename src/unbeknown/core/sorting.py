"""A sort for the short arrays of one query. Numba's own is slower to run and to compile."""

import numpy as np

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.runtime.jit import jit_internal, jit_kernel

MAX_BUCKET_SIZE = 24  # up to this size, insertion sort is faster than another distribution pass


@jit_internal
def bucket_argsort(values: FloatArray) -> IntArray:
    """Return the indices that sort `values` in ascending order.

    `stack` holds the (start, stop) ranges of `order` that are still to be distributed into
    equal-width buckets. `cursor` first counts each bucket's values, and then holds its next free
    index. One pass of insertion sort finishes the nearly sorted result.
    """
    n = len(values)
    order, source, bucket = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    cursor = np.empty(2 * n + 2, np.int64)
    stack = np.empty(2 * (n // MAX_BUCKET_SIZE + 1), np.int64)  # its ranges are disjoint
    for i in range(n):
        order[i] = i
    stack[0], stack[1], stack_size = 0, n, 2 if n > 1 else 0
    while stack_size:
        stack_size -= 2
        start, stop = stack[stack_size], stack[stack_size + 1]
        low = high = values[order[start]]
        for i in range(start, stop):
            source[i] = order[i]
            value = values[order[i]]
            low, high = value if value < low else low, value if value > high else high
        bucket_count = 2 * (stop - start)
        density = (bucket_count - 1) / (high - low)
        if not 0 < density < np.inf:
            continue
        for b in range(bucket_count + 1):
            cursor[b] = 0
        for i in range(start, stop):
            bucket[i] = int((values[source[i]] - low) * density)
            cursor[bucket[i]] += 1
        offset = start
        for b in range(bucket_count):
            size, cursor[b] = cursor[b], offset
            if size > MAX_BUCKET_SIZE:
                stack[stack_size], stack[stack_size + 1] = offset, offset + size
                stack_size += 2
            offset += size
        for i in range(start, stop):
            order[cursor[bucket[i]]] = source[i]
            cursor[bucket[i]] += 1
    for i in range(1, n):
        current, j = order[i], i
        while j and values[order[j - 1]] > values[current]:
            order[j] = order[j - 1]
            j -= 1
        order[j] = current
    return order


@jit_kernel
def argsort_members(start: IntArray, values: FloatArray) -> IntArray:
    """Return the indices that sort `values` within each query's range start[q]:start[q + 1]."""
    order = np.empty(len(values), np.int64)
    for q in range(len(start) - 1):
        first = start[q]
        for rank, index in enumerate(bucket_argsort(values[first : start[q + 1]])):
            order[np.uint64(first + rank)] = first + index
    return order
