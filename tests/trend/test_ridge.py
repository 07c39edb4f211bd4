import numpy as np
import pytest

from unbeknown.trend import ridge
from unbeknown.trend.folds import split_independent_rows


def generate_regression(row_count, column_count):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(row_count, column_count))
    y = x[:, :2] + rng.normal(size=(row_count, 2))
    return x, y, rng.uniform(0.5, 2, row_count), rng.uniform(1, 9, column_count)


@pytest.mark.parametrize("column_count", [5, 50, 70])
def test_both_forms_agree_with_the_normal_equations(column_count, monkeypatch):
    monkeypatch.setattr(ridge, "MIN_DUAL_COLUMNS", 0)
    x, y, weights, penalty = generate_regression(30, column_count)
    fitted = ridge.Ridge(x, weights, penalty)
    assert fitted.is_dual == (column_count > 60)
    table = np.column_stack([np.ones(30), x, y])
    linear, posterior = ridge.solve_normal_equations(table.T * weights @ table, penalty)
    np.testing.assert_allclose(fitted.fit(y).slope, linear.slope, atol=1e-9)
    variance = posterior.compute_variance(x)
    np.testing.assert_allclose(fitted.get_posterior().compute_variance(x), variance)
    np.testing.assert_allclose(fitted.leverage, variance * weights)
    assert 1 + fitted.degrees_of_freedom.sum() == pytest.approx(variance @ weights)
    refitted = fitted.take(np.arange(1, 30)).fit(y[1:]).predict(x[0])
    np.testing.assert_allclose(fitted.predict_left_out(y, split_independent_rows(30))[0], refitted)


def test_a_heavy_row_among_many_gets_its_exact_left_out_prediction():
    x, y, weights, penalty = generate_regression(5_000, 50)
    weights[0] = 300
    fitted = ridge.Ridge(x, weights, penalty)
    expected = fitted.take(np.arange(1, 5_000)).fit(y[1:]).predict(x[0])
    left_out = fitted.predict_left_out(y, split_independent_rows(5_000))
    np.testing.assert_allclose(left_out[0], expected)


def test_tuning_more_columns_than_rows_keeps_the_leverages_finite():
    x, y, weights, penalty = generate_regression(50, 400)
    fitted = ridge.Ridge(x, weights, penalty)
    fitted.tune(y, np.arange(400), np.zeros(400, int), 6)
    assert fitted.penalty.min() > 100 * ridge.MIN_PENALTY_PER_ROW * 50
    expected = fitted.take(np.arange(1, 50)).get_posterior().compute_variance(x[:1])
    assert fitted.compute_left_out_variance()[0] == pytest.approx(expected[0], rel=1e-3)


@pytest.mark.parametrize("width", [0, 1, 64, 150])
def test_the_triangular_product_equals_the_full_one(width):
    rng = np.random.default_rng(0)
    x, lower = rng.normal(size=(7, width)), np.tril(rng.normal(size=(width, width)))
    np.testing.assert_allclose(ridge.multiply_triangular(x, lower), x @ lower.T, atol=1e-12)
