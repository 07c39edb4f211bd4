"""Kinds of table that neighbour methods often get wrong."""

import numpy as np
import pandas as pd
import pytest
from example_tables import assert_same, assert_valid, make_houses

import unbeknown as ub

pytestmark = pytest.mark.filterwarnings("error")
QUERIES = make_houses(12, seed=1).drop(columns="price")


@pytest.fixture(scope="module", params=[15, 300])
def sales(request):
    return make_houses(request.param)


@pytest.fixture(scope="module")
def model(sales):
    return ub.fit(sales, "price")


@pytest.mark.parametrize(
    "transform", [lambda x: x + 10**9, lambda x: x * 10.7639, lambda x: x + 2**52]
)
def test_origin_and_units_change_nothing(sales, model, transform):
    transformed = ub.fit(sales.assign(area=transform(sales.area)), "price")
    assert_same(
        model.infer(QUERIES), transformed.infer(QUERIES.assign(area=transform(QUERIES.area)))
    )


@pytest.mark.parametrize("side", [-1, 1])
def test_a_remote_query_is_unknown_and_its_forecast_wide(sales, model, side):
    answer = model.infer({"area": side * 1e6 * sales.area.std(), "age": 30, "town": "Ayr"})
    assert_valid(answer)
    assert answer.unknown.item() > 0.95
    low, high = np.quantile(sales.price, [0.05, 0.95], method="inverted_cdf")
    assert np.ptp(answer.quantiles.values) >= high - low - 1e-9
    assert answer.outside.values.tolist() == [[True, False, False]]


def test_thousands_of_rows_with_the_same_x_are_all_in_whatever_their_order():
    rng = np.random.default_rng(0)
    x = np.repeat([0, 1, 2], 3_000)
    data, queries = pd.DataFrame({"x": x, "y": x + rng.normal(size=len(x))}), {"x": [0, 1.2, 7]}
    answer = ub.fit(data, "y").infer(queries)
    assert (answer.n_members % 3_000 == 0).all()
    assert_same(answer, ub.fit(data.sample(frac=1, random_state=0), "y").infer(queries))


@pytest.mark.parametrize("n", [4, 60])
def test_a_tie_between_labels_does_not_depend_on_their_names(n):
    x, first = np.arange(n), np.arange(n) < n / 2
    answers = [
        ub.fit(x, np.where(first, one, other)).infer([(n - 1) / 2]).sel(label=[one, other])
        for one, other in ("ab", "ba")
    ]
    assert answers[0].probability.values == pytest.approx(answers[1].probability.values)


def test_a_duplicate_row_does_not_make_noise_look_predictable():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(1_300, 4)), columns=list("abcy"))
    data, held_out = noise[:300], noise[300:]
    answer = ub.fit(pd.concat([data, data]), "y").infer(held_out)
    low, _, high = answer.quantiles.values.T
    assert np.mean((low <= held_out.y) & (held_out.y <= high)) > 0.84
    assert np.mean((answer.estimate.values - held_out.y) ** 2) < 1.1 * held_out.y.var()


@pytest.mark.parametrize("value", [7, "same", np.nan, pd.Timestamp("2020-01-01")])
def test_a_constant_column_changes_nothing_unless_a_query_differs(sales, model, value):
    wider = ub.fit(sales.assign(extra=value), "price")
    for queries in QUERIES, QUERIES.assign(extra=value), QUERIES.assign(extra=None):
        assert_same(model.infer(QUERIES), wider.infer(queries))
    assert "'extra'" in repr(wider)


@pytest.mark.parametrize("value", [np.nan, pd.Timestamp("2020-01-01")])
def test_a_query_cell_that_cannot_be_compared_changes_nothing(sales, model, value):
    wider = ub.fit(sales.assign(extra=value), "price")
    assert_same(model.infer(QUERIES), wider.infer(QUERIES.assign(extra=3)))


@pytest.mark.parametrize("rare", [20, 12])
def test_a_column_that_is_nearly_always_zero_works(rare):
    rng = np.random.default_rng(0)
    x = np.r_[np.zeros(400 - rare), rng.uniform(1, 2, rare)]
    answer = ub.fit(x, 10 * x + rng.normal(size=400)).infer([0, 1.5])
    assert answer.estimate.values == pytest.approx([0, 15], abs=2.5)


def test_a_column_of_one_value_or_a_blank_says_only_which():
    data = pd.DataFrame({"pool": [1, np.nan] * 6, "y": [9.0, 1] * 6})
    queries = pd.DataFrame({"pool": [1, np.nan, 3]})
    answer = ub.fit(data, "y").infer(queries)
    assert answer.estimate[0] > 5 > answer.estimate[1]
    assert answer.outside.values.ravel().tolist() == [False, False, True]
    assert_same(answer, ub.fit(data * [1000, 1], "y").infer(queries * 1000))


def test_categories_are_matched_by_name(sales, model):
    coded = ub.fit(sales.astype({"town": pd.CategoricalDtype(["Bude", "Cork", "Ayr"])}), "price")
    queries = QUERIES.astype({"town": pd.CategoricalDtype(["Cork", "Deal", "Ayr", "Bude"])})
    assert_same(model.infer(QUERIES), coded.infer(queries))


def test_an_unseen_level_is_more_unknown():
    model, queries = ub.fit(make_houses(300), "price"), make_houses(50, seed=1)
    seen, unseen = model.infer(queries), model.infer(queries.assign(town="Deal"))
    assert unseen.unknown.mean() > seen.unknown.mean()
    assert unseen.outside.sel(feature="town").all()
    assert not seen.outside.sel(feature="town").any()


def test_columns_are_matched_by_name(model):
    assert_same(model.infer(QUERIES), model.infer(QUERIES.iloc[:, ::-1].assign(extra=[[]] * 12)))
    with pytest.raises(ValueError, match="no column 'age'"):
        model.infer(QUERIES.drop(columns="age"))


def test_a_query_alone_gets_the_answer_that_it_gets_in_a_batch(model):
    assert_same(
        model.infer(make_houses(900, 2)).isel(case=[777]), model.infer(make_houses(900, 2).loc[777])
    )


@pytest.mark.parametrize("target", [float, str])
@pytest.mark.parametrize(("n", "width"), [(1, 2), (2, 2), (3, 10), (25, 60)])
def test_tiny_and_wide_tables_are_answered(n, width, target):
    x = np.random.default_rng(0).normal(size=(n + 3, width))
    answer = ub.fit(x[:n], (np.arange(n) % 3).astype(target)).infer(x)
    assert_valid(answer)
    assert (answer.unknown >= 1 / (n + 1) - 1e-12).all()


def test_the_outer_quantiles_are_the_outer_values():
    model = ub.fit([1, 2, 3], [0, 4, 20])
    result = model.audit([2], np.array([4, 4, 1]) / 4, quantiles=[1, 0])
    assert result.quantiles.values.tolist() == [[20, 0]]


def test_the_distance_between_distributions_is_weighted():
    from unbeknown.core import chance, wasserstein

    whole = wasserstein.describe_target(np.array([0.0, 1, 4]), np.array([0.0, 1, 0]), False)
    in_ranges = chance.compute_permutation_distances(whole, np.array([[2, 0]]), np.array([3.0, 1]))
    assert in_ranges * 4 == pytest.approx(2.5)


def test_values_that_differ_by_rounding_are_equal():
    model = ub.fit([0.1, 0.3, 0.1 + 0.2, 0.9], [1, 2, 2, 5], deterministic=True)
    answer = model.infer([0.3, 0.1 + 0.2, 0.7 + 0.2])
    assert answer.n_members.values.tolist() == [2, 2, 1]
    assert answer.unknown.values == pytest.approx(0)
    assert not answer.outside.any()


@pytest.mark.parametrize("n", [5, 300])
def test_without_variables_every_row_is_a_member(n):
    data = make_houses(n)
    answer = ub.fit(data, "price", features=[]).infer(QUERIES)
    assert answer.unknown.values == pytest.approx(1 / (n + 1))
    assert answer.estimate.values == pytest.approx(data.price.mean())
    assert (answer.n_members == n).all()


def test_the_essay_moves_nothing_and_gives_the_unknown_to_the_whole_data(sales):
    result = ub.fit(sales, "price", **ub.ESSAY).explain(QUERIES)
    assert result.bias.values.tolist() == ["continuity", "symmetry", "variance", "chance"]
    np.testing.assert_array_equal(result.adjusted, result.value)
    np.testing.assert_allclose(result.fallback, result.unknown)
    mean = (result.mass * result.value).sum("member") + result.unknown * sales.price.mean()
    np.testing.assert_allclose(result.estimate, mean)
    linear = (1 - result.distance / result.boundary).fillna(0)
    np.testing.assert_allclose(result.weight, linear, atol=1e-12)


@pytest.mark.parametrize("target", ["price", "town"])
def test_a_models_scales_give_the_same_answer_again(sales, target):
    model = ub.fit(sales, target)
    refitted = ub.fit(sales, target, scales=model.scales)
    assert refitted.scales == pytest.approx(model.scales)
    assert_same(model.infer(make_houses(30, 1)), refitted.infer(make_houses(30, 1)))
