import numpy as np
import pandas as pd
import pytest

import unbeknown as ub

SIZES = pd.CategoricalDtype(["small", "large"], ordered=True)


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    return pd.DataFrame({"x": x, "y": x + rng.normal(0, 0.3, 200)})


@pytest.mark.parametrize(
    ("value", "same", "other", "text"),
    [
        (0, 0.0, 10, "10"),
        (0.3, 0.1 + 0.2, 0.31, "0.31"),
        (np.float32(0.2), 0.2, 0.3, "0.3"),
        (False, 0, True, "True"),
        ("3", 3, "4", "4"),
        (pd.Timestamp("2020-01-01"), "2020-01-01", "2020-01-02", "2020-01-02"),
        (pd.Categorical(["small"] * 200, dtype=SIZES), "small", "large", "large"),
    ],
)
def test_another_value_of_a_constant_is_unknown_and_named(data, value, same, other, text):
    model = ub.fit(data.assign(dose=value), "y")
    assert (model.features, model.constants) == (("x",), ("dose",))
    usual, equal, unseen = (
        model.infer({"x": 0} | d) for d in ({}, {"dose": same}, {"dose": other})
    )
    assert equal.equals(usual)
    assert usual.unknown < 0.1 < 0.9 < unseen.unknown
    assert unseen.reason == f"dose={text}: no rows"
    assert np.ptp(unseen.quantiles.values) > 3 * np.ptp(usual.quantiles.values)
    assert unseen.estimate.item() == pytest.approx(usual.estimate.item(), abs=0.05)
    assert unseen.unknown_by_feature.item() < 0.05


def test_repeated_queries_and_arrays_keep_their_own_constant(data):
    x = np.column_stack([np.sign(data.x), np.zeros(200)])
    unknown = ub.fit(x, data.y > 0).infer(np.array([[1, 0], [1, 1], [1, 0]])).unknown.values
    assert unknown[0] == unknown[2] < 0.1
    assert unknown[1] > 0.5


def test_the_empirical_rules_ignore_a_constant(data):
    model = ub.fit(data.assign(dose=0), "y", bias_model="empirical")
    assert model.infer({"x": 0, "dose": 10}).equals(model.infer({"x": 0}))
