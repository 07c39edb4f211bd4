"""A table whose only variable is a category: many rows share each x."""

import numpy as np
import pandas as pd
import pytest

import unbeknown as ub

pytestmark = pytest.mark.filterwarnings("error")
TARGETS = {
    "normal": lambda signal, rng: rng.normal(signal, 0.7),
    "counts": lambda signal, rng: rng.poisson(np.exp(signal - 1)),
    "zeros": lambda signal, rng: (
        rng.binomial(1, 0.3 + 0.3 * signal) * rng.gamma(2, size=len(signal))
    ),
    "capped": lambda signal, rng: np.minimum(rng.normal(signal, 0.7), 1.2),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", TARGETS)
def test_each_level_gets_its_own_distribution_and_a_small_unknown(name, seed):
    rng = np.random.default_rng(seed)
    signal = rng.integers(2, size=600)
    y = TARGETS[name](signal, rng)
    model = ub.fit(pd.DataFrame({"arm": signal.astype(str), "y": y}), "y")
    for level in range(2):
        own = y[signal == level]
        thresholds = np.unique(np.quantile(own, [0.05, 0.25, 0.5, 0.75, 0.95], method="lower"))
        result = model.infer({"arm": str(level)}, thresholds=thresholds)
        expected = [np.mean(own <= threshold) for threshold in thresholds]
        assert result.probability.values[0] == pytest.approx(expected, abs=0.08)
        assert result.unknown.item() < 0.05


def test_a_category_without_an_effect_could_be_chance():
    def measure_unknown(seed):
        rng = np.random.default_rng(seed)
        data = {"arm": rng.choice(["a", "b", "c"], 150), "y": rng.normal(size=150)}
        return ub.fit(data, "y").infer({"arm": "a"}).unknown.item()

    assert np.mean([measure_unknown(seed) <= 0.25 for seed in range(20)]) <= 0.25
