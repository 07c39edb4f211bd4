import numpy as np
import pandas as pd
import pytest

import unbeknown as ub

FALSE_SELECTION = pytest.mark.xfail(
    reason="among 40 noise variables, about 5% of tables get a selection", strict=True
)


def make_noise(row_count, width, seed=0):
    values = np.random.default_rng(seed).normal(size=(row_count, width + 1))
    return pd.DataFrame(values, columns=[*(f"x{j}" for j in range(width)), "y"])


def get_selected(result):
    return result["feature"].values[result["uses"].values[0]].tolist()


def test_every_subset_of_three_variables_is_cross_validated():
    data = make_noise(150, 3).eval("y = x0 - x2 + 0.3 * y")
    result = ub.hypotheses(data, "y")
    assert result.sizes["hypothesis"] == 8
    assert get_selected(result) == ["x0", "x2"]
    held_out = ub.cross_validate(data, "y")
    for name in ("loss", "score", "unknown"):
        assert result[name].sel(hypothesis="x0 + x1 + x2") == pytest.approx(held_out[name].mean())


def test_listed_subsets_and_the_empty_one_use_a_sample():
    result = ub.hypotheses(make_noise(300, 3), "y", candidates=[["x0", "x1"], ["x2"]], max_rows=100)
    assert result["hypothesis"].values[0] == "(none)"
    assert set(result["hypothesis"].values) == {"(none)", "x0 + x1", "x2"}
    assert "100 of the 300" in result.attrs["notes"]


def test_a_subset_may_contradict_a_deterministic_whole():
    data = pd.DataFrame([(a, b, a + b) for a in range(7) for b in range(7)], columns=list("aby"))
    assert get_selected(ub.hypotheses(data, "y", deterministic=True, cv=3)) == ["a", "b"]


def test_invalid_input_is_refused():
    with pytest.raises(ub.InputError, match="x9"):
        ub.hypotheses(make_noise(30, 2), "y", candidates=["x9"])
    with pytest.raises(ub.InputError, match="max_rows"):
        ub.hypotheses(make_noise(30, 2), "y", max_rows=0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=FALSE_SELECTION), *range(2, 8)])
def test_pure_noise_selects_no_variable(seed):
    data = make_noise(150, 40 if seed < 2 else 2, seed)
    assert (
        get_selected(ub.hypotheses(data.assign(y=data["y"] > 0) if seed % 2 else data, "y")) == []
    )


@pytest.mark.slow
def test_a_forward_search_finds_a_signal_among_many():
    result = ub.hypotheses(make_noise(200, 30).eval("y = x7 + abs(x21) * 2 + 0.3 * y"), "y", cv=3)
    assert get_selected(result) == ["x7", "x21"]
    assert {"(none)", "(all)"} <= set(result["hypothesis"].values)


def test_five_variables_are_screened_and_each_loss_names_its_source():
    data = make_noise(200, 5).eval("y = x1 * x3 + 0.3 * y")
    result = ub.hypotheses(data, "y", cv=3)
    assert get_selected(result) == ["x1", "x3"]
    assert result["measured_by"].values.tolist() == ["model"] * 4 + ["screen"] * 28
    assert sorted(result["n_variables"].values[:4]) == [0, 1, 2, 5]
    assert len(set(result["hypothesis"].values)) == 32
    assert result["unknown"].isnull().sum() == 28
    listed = ub.hypotheses(data, "y", cv=3, candidates=[["x1", "x3"], ["x0", "x2", "x4"]])
    assert result["loss"][0].item() == pytest.approx(listed["loss"][0].item())


def test_screening_handles_labels_categories_and_missing_values():
    data = make_noise(200, 4)
    data["y"] = np.where(data["x0"] + 2 * (data["x2"] > 0) + 0.3 * data["y"] > 1, "high", "low")
    data["x2"] = np.where(data["x2"] > 0, "north", "south")
    data.loc[::9, ["x0", "x1"]] = np.nan
    assert get_selected(ub.hypotheses(data, "y", cv=3)) == ["x0", "x2"]


def test_order_column_can_be_left_out_of_a_subset():
    data = make_noise(100, 1).assign(t=range(100)).eval("y = t + y")
    result = ub.hypotheses(data, "y", order="t", cv=2)
    assert result["loss"].sel(hypothesis="x0") > 2 * result["loss"].sel(hypothesis="t")


def test_sample_weight_decides_which_rows_count():
    data = make_noise(200, 2)
    data["y"] = np.where(data.index < 100, data["x0"], data["x1"]) + 0.1 * data["y"]
    weights = np.where(data.index < 100, 1, 0.001)
    result = ub.hypotheses(data, "y", sample_weight=weights, cv=3)
    held_out = ub.cross_validate(data, "y", sample_weight=weights, cv=3)
    assert get_selected(result) == ["x0"]
    expected = np.average(held_out["loss"], weights=weights)
    assert result["loss"].sel(hypothesis="x0 + x1").item() == pytest.approx(expected)
