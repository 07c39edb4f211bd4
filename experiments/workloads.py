"""The tables that benchmarks time. The target is always `y`, and the last fifth are the queries."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from tables import TABLES


def generate_friedman(row_count: int, feature_count: int = 5) -> pd.DataFrame:
    """Friedman's first test function of five features; any further features are noise."""
    rng = np.random.default_rng(row_count)
    x = rng.random((row_count + row_count // 4, feature_count))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:5] @ [10, 5]
    return pd.DataFrame(x).add_prefix("x").assign(y=y + rng.normal(size=len(y)))


def generate_labels(row_count: int, label_count: int = 3) -> pd.DataFrame:
    """Friedman's function, cut into equally frequent labels."""
    frame = generate_friedman(row_count)
    return frame.assign(y="band " + pd.qcut(frame.y, label_count, labels=False).astype(str))


def generate_duplicates(row_count: int) -> pd.DataFrame:
    """27 distinct x, each repeated with its own noise in y."""
    rng = np.random.default_rng(row_count)
    x = rng.integers(3, size=(row_count + row_count // 4, 3))
    return pd.DataFrame(x).add_prefix("x").assign(y=x @ [1, 2, 3] + rng.normal(size=len(x)))


def generate_many_levels(row_count: int, level_count: int = 10_000) -> pd.DataFrame:
    """Friedman's function, plus a random effect for each level of a category."""
    frame, rng = generate_friedman(row_count), np.random.default_rng(0)
    shop = rng.integers(level_count, size=len(frame))
    return frame.assign(shop=shop.astype(str), y=frame.y + rng.normal(0, 3, level_count)[shop])


def load_real_table(name: str) -> pd.DataFrame:
    """Every row of a registered table, shuffled."""
    table = replace(TABLES[name], max_rows=None)
    frame = table.load_frame().rename(columns={"y": "y_", table.target: "y"})
    return frame.sample(frac=1, random_state=0)


def split_workload(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the training rows and the queries."""
    row_count = len(frame) * 4 // 5
    return frame.iloc[:row_count], frame.iloc[row_count:]


WORKLOADS = {
    "1,000 rows": partial(generate_friedman, 1_000),
    "10,000 rows": partial(generate_friedman, 10_000),
    "100,000 rows": partial(generate_friedman, 100_000),
    "ames": partial(load_real_table, "ames"),
    "diamonds": partial(load_real_table, "diamonds"),
    "repeated rows": partial(generate_duplicates, 100_000),
    "labels": partial(generate_labels, 20_000),
}
