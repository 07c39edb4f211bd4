import numpy as np

import unbeknown as ub


def measure_widths(is_noisy):
    """Return the 90% interval's width in the four quadrants, the two diagonal ones first."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (3_000, 2))
    y = x[:, 0] + rng.normal(size=len(x)) * np.where(is_noisy(x), 1, 0.2)
    queries = 0.5 * np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]])
    return np.diff(ub.fit(x, y).infer(queries, quantiles=[0.05, 0.95]).quantiles.values)[:, 0]


def test_noise_that_only_a_combination_of_variables_sets_is_followed():
    widths = measure_widths(lambda x: x[:, 0] * x[:, 1] > 0)
    assert widths[:2].min() > 2 * widths[2:].max()


def test_even_noise_gives_even_intervals():
    widths = measure_widths(lambda x: np.ones(len(x), bool))
    assert widths.max() < 1.15 * widths.min()
