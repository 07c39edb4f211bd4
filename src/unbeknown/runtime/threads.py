"""Distribution of blocks of work over threads.

Numba's own `parallel=True` aborts under dask's threads and after a fork, so kernels release the
GIL and a short-lived pool runs them.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from unbeknown.runtime.progress import show_progress


def get_thread_count(n_jobs: int | None) -> int:
    """Return the thread count for `n_jobs`: None and -1 are every core, -2 all but one."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return max(1, (os.process_cpu_count() or 1) + 1 + (n_jobs or -1))


def split_range(length: int, size: int) -> list[slice]:
    """Return consecutive slices of at most `size` that cover `length`; one empty slice for 0."""
    return [slice(start, min(start + size, length)) for start in range(0, max(length, 1), size)]


def call_together[First, Second](
    first: Callable[[], First], second: Callable[[], Second], n_jobs: int | None
) -> tuple[First, Second]:
    """Return both results. `first` runs on a thread of its own, if `n_jobs` allows two."""
    if get_thread_count(n_jobs) < 2:
        return first(), second()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(first)
        result = second()
        return future.result(), result


def map_parallel[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    n_jobs: int | None = None,
    title: str | None = None,
) -> Iterator[Result]:
    """Yield `function(item)` for every item, in order. A `title` shows progress on long work.

    An interrupt cancels the items that have not started.
    """
    thread_count = min(get_thread_count(n_jobs), len(items))
    pool = ThreadPoolExecutor(thread_count) if thread_count > 1 else None
    try:
        with show_progress(title, len(items)) as advance:
            for result in pool.map(function, items) if pool else map(function, items):
                advance()
                yield result
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
