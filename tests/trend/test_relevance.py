"""A wide table's trend leaves out the numbers without an effect, and only those."""

import numpy as np
import pytest
from example_tables import compute_coverage

import unbeknown as ub

pytestmark = pytest.mark.filterwarnings("error")
ROW_COUNT, WIDTH = 500, 100


def draw_table(seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(2 * ROW_COUNT, WIDTH)), rng.normal(size=2 * ROW_COUNT)


def list_used_variables(model):
    input_map = model._engine.predictor.trend.feature_map.input_map
    return {v.name for j, v in enumerate(input_map.variables) if j not in input_map.ignored}


def measure_squared_error(x, y):
    estimate = ub.fit(x[:ROW_COUNT], y[:ROW_COUNT]).infer(x[ROW_COUNT:]).estimate.values
    return np.mean((estimate - y[ROW_COUNT:]) ** 2)


def test_noise_columns_cost_little_accuracy_and_no_coverage():
    x, noise = draw_table()
    y = x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] ** 2 + 0.3 * noise
    model = ub.fit(x[:ROW_COUNT], y[:ROW_COUNT])
    assert measure_squared_error(x, y) < 1.1 * measure_squared_error(x[:, :3], y)
    assert 0.86 < compute_coverage(model.infer(x[ROW_COUNT:]), y[ROW_COUNT:]) < 0.94
    assert any("numbers in which the rows show no effect" in note for note in model.notes)


@pytest.mark.parametrize(
    "make_target",
    [
        lambda x, noise: x[:, 7] * x[:, 8] + noise,
        lambda x, noise: np.cos(3 * x[:, 7]) + np.abs(x[:, 8]) + 0.5 * noise,
        lambda x, noise: x[:, 7] + noise * np.exp(0.7 * x[:, 8]),
        lambda x, noise: np.where(x[:, 7] - x[:, 8] > noise, "yes", "no"),
    ],
    ids=["product", "curves", "noise", "label"],
)
def test_every_kind_of_effect_keeps_its_numbers(make_target):
    x, noise = draw_table()
    used = list_used_variables(ub.fit(x, make_target(x, noise)))
    assert {"x7", "x8"} <= used and len(used) < WIDTH / 10


def test_a_number_whose_blanks_matter_is_kept():
    x, noise = draw_table()
    is_blank = np.arange(len(x)) % 5 == 0
    x[is_blank, 7] = np.nan
    assert "x7" in list_used_variables(ub.fit(x, 2 * is_blank + noise))


def test_many_weak_effects_keep_every_number():
    x, noise = draw_table()
    assert len(list_used_variables(ub.fit(x, 0.06 * x.sum(axis=1) + noise))) == WIDTH


def test_effects_that_cancel_among_correlated_numbers_are_kept():
    x, noise = draw_table()
    x[:, 8] = x[:, 7] + 0.05 * x[:, 8]
    y = 20 * (x[:, 8] - x[:, 7]) + 0.3 * noise
    assert {"x7", "x8"} <= list_used_variables(ub.fit(x, y))


def test_a_query_far_along_an_ignored_number_is_unknown():
    x, noise = draw_table()
    model, queries = ub.fit(x, x[:, 0] + noise), np.zeros((2, WIDTH))
    queries[1, 50] = 100
    result = model.infer(queries)
    assert "x50" not in list_used_variables(model)
    assert result.unknown[0] < 0.1 and result.unknown[1] > 0.9
    assert result.reason.values[1].startswith("x50 above")


def test_the_choice_of_numbers_does_not_make_noise_look_like_knowledge():
    def measure_unknown(seed):
        x, noise = draw_table(seed)
        return ub.fit(x[:150], noise[:150]).infer(x[150:170]).unknown.median()

    assert np.mean([measure_unknown(seed) <= 0.25 for seed in range(20)]) <= 0.25
