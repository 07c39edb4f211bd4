"""Do time and memory grow no faster than the job? Writes `results/scale.csv`.

The metrics are the wall time of a fit and n/4 queries, and the peak resident memory of the whole
process, data included. Every input has a process of its own. "First use" starts with nothing
compiled.
"""

import multiprocessing
import os
import resource
import sys
import tempfile
from collections.abc import Callable
from functools import partial

import harness
import pandas as pd
from timing import measure_time
from workloads import generate_friedman, generate_labels, generate_many_levels, split_workload

import unbeknown as ub

INPUTS = {
    "100,000 rows": partial(generate_friedman, 100_000),
    "1,000,000 rows": partial(generate_friedman, 1_000_000),
    "10,000 levels": partial(generate_many_levels, 100_000),
    "200 variables": partial(generate_friedman, 20_000, 200),
    "2,000 variables": partial(generate_friedman, 3_000, 2_000),
    "900 labels": partial(generate_labels, 20_000, 900),
    "first use": partial(generate_friedman, 1_000),
}
QUICK_INPUTS = {"2,000 rows": partial(generate_friedman, 2_000)}
RSS_UNITS_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10


def measure_input(name: str, generate_frame: Callable[[], pd.DataFrame]) -> dict:
    """Return one input's time, and the peak memory of the calling process."""
    with tempfile.TemporaryDirectory() as empty_directory:
        if name == "first use":
            os.environ["NUMBA_CACHE_DIR"] = empty_directory
        else:
            ub.fit(generate_friedman(100), "y").infer(generate_friedman(100))
        train, test = split_workload(generate_frame())
        seconds = measure_time(lambda: ub.fit(train, "y").infer(test), max_rounds=1).seconds
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / RSS_UNITS_PER_MIB
    print(f"{name}: {seconds:.2f} s, {peak_mib:.0f} MiB", flush=True)
    return {"input": name, "rows": len(train), "seconds": seconds, "peak_mib": peak_mib}


def main() -> None:
    with harness.start_experiment(__doc__) as run:
        inputs = QUICK_INPUTS if run.quick else INPUTS
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            rows = [pool.apply(measure_input, item) for item in inputs.items()]
        run.write_result("scale", pd.DataFrame(rows))


if __name__ == "__main__":
    main()
