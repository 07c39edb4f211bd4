"""A saved model answers as before, and a file that cannot be used says why."""

import dataclasses
import warnings

import numpy as np
import pandas as pd
import pytest
import saved_model
import xarray as xr
from example_tables import RULES, SEARCHES, make_houses, table_cases
from hypothesis import given, settings
from hypothesis import strategies as st

import unbeknown as ub
from unbeknown import persistence
from unbeknown.io.serialization import get_field_names

DATA = make_houses(120).assign(
    day=pd.date_range("2020", periods=120, freq="5D", tz="Europe/Paris"),
    street=np.arange(120) % 40,
    weight=np.linspace(1, 2, 120),
)
WIDE = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)) @ np.tri(3, 70, 40)).pipe(
    lambda table: table.assign(price=table[0] + table[41])
)
FITS = {
    "number": (DATA.astype({"street": str}), {"bounds": (0, None), "sample_weight": "weight"}),
    "label": (DATA.assign(price=pd.qcut(DATA.price, 3)), {"scales": {"area": 10}}),
    "series": (DATA, {"order": "day"}),
    "panel": (DATA, {"order": "day", "groups": "town"}),
    "groups": (DATA.set_index(["street", "day"]), {"groups": "street", "exclude": "weight"}),
    "essay": (DATA, ub.ESSAY),
    "deterministic": (DATA.assign(price=np.exp(DATA.price / 80)), {"deterministic": True}),
    "wide": (WIDE, {}),
    "no variables": (DATA, {"features": []}),
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.nc"
    ub.fit(DATA, "price").save(path)
    return path


def assert_round_trip(model, queries, path, **user_objects):
    model.save(path)
    with warnings.catch_warnings(action="error", category=UserWarning):
        loaded = ub.load_model(path, **user_objects)
    xr.testing.assert_identical(loaded.explain(queries), model.explain(queries))
    pd.testing.assert_frame_equal(loaded.data, model.data, check_freq=False)
    assert (repr(loaded), loaded.settings) == (repr(model), model.settings)


def find_record_types(value):
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        yield type(value)
        value = [getattr(value, name) for name in get_field_names(type(value))]
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from find_record_types(item)


@pytest.mark.parametrize("name", FITS)
def test_every_setting_is_loaded_without_a_second_fit(name, tmp_path, monkeypatch):
    data, keywords = FITS[name]
    model = ub.fit(data, "price", **keywords)
    unlisted = set(find_record_types(model._engine)) - persistence.RECORD_TYPES
    assert not unlisted, "add these to persistence.RECORD_TYPES"
    monkeypatch.delattr("unbeknown.model.fit_trend_model")
    assert_round_trip(model, model.data[:5], tmp_path / "model.nc")


def test_record_names_are_unique():
    names = [record_type.__name__ for record_type in persistence.RECORD_TYPES]
    assert len(set(names)) == len(names)


@settings(max_examples=15)
@given(table_cases(), st.just({}) | RULES | SEARCHES)
def test_every_kind_of_column_is_loaded(tmp_path_factory, problem, keywords):
    path = tmp_path_factory.getbasetemp() / "generated.nc"
    assert_round_trip(ub.fit(problem.data, "y", **keywords), problem.queries, path)


def doubt_distant(members):
    return (members.distance / 10).clip(0, 1)


@pytest.mark.parametrize(
    ("name", "value", "other"),
    [
        ("weighting", lambda t: 1 - t**2, np.cos),
        ("biases", [*ub.BIASES, doubt_distant], [doubt_distant]),
    ],
)
def test_user_objects_are_passed_again(name, value, other, tmp_path):
    values, path = make_houses(50)[["area", "age", "price"]].to_numpy(), tmp_path / "model.nc"
    model = ub.fit(values[:, :2], values[:, 2], sample_weight=values[:, 0], **{name: value})
    assert_round_trip(model, values[:3, :2], path, **{name: value})
    for keywords in {}, {name: other}:
        with pytest.raises(ub.InputError, match=f"pass the same {name}") as raised:
            ub.load_model(path, **keywords)
        assert raised.value.parameter == name


def test_another_function_of_the_same_name_warns(tmp_path):
    ub.fit(make_houses(50), "price", weighting=lambda t: 1 - t).save(tmp_path / "model.nc")
    with pytest.warns(UserWarning, match="answers differ"):
        ub.load_model(tmp_path / "model.nc", weighting=lambda t: (1 - t) ** 8)


def test_a_stored_setting_is_not_replaced(path):
    with pytest.raises(ub.InputError, match="holds its own weighting"):
        ub.load_model(path, weighting="crisp")


@pytest.mark.parametrize(("name", "value"), [("STATE_VERSION", 0), ("RECORD_TYPES", ())])
def test_the_state_of_another_version_is_fitted_again(path, monkeypatch, name, value):
    expected = ub.load_model(path).infer(DATA[:5])
    monkeypatch.setattr(persistence, name, value)
    assert persistence.read_model_file(path, {}).state is None
    xr.testing.assert_identical(ub.load_model(path).infer(DATA[:5]), expected)


@pytest.mark.parametrize(
    "name",
    sorted({p.name for p in (*saved_model.DIRECTORY.glob("*.nc"), saved_model.CURRENT_PATH)}),
)
@pytest.mark.filterwarnings("ignore:.*was fitted again")
def test_the_committed_file_of_each_version_loads(name):
    path = saved_model.DIRECTORY / name
    expected = pd.read_csv(path.with_suffix(".csv"))
    result = ub.load_model(path).infer(saved_model.QUERIES)
    assert (abs(result.estimate.values - expected.estimate) < 2 * expected.standard_error).all()
    if path == saved_model.CURRENT_PATH:
        for variable in saved_model.ANSWERS:
            message = "stored state gives other answers: increase persistence.STATE_VERSION"
            np.testing.assert_allclose(result[variable], expected[variable], 1e-6, err_msg=message)


def test_unusable_files_say_which_they_are(path, tmp_path, monkeypatch):
    content, middle = path.read_bytes(), path.stat().st_size // 2
    monkeypatch.setattr(persistence, "FORMAT_VERSION", 0)
    with pytest.raises(ub.InputError, match="newer format 1"):
        ub.load_model(path)
    monkeypatch.undo()
    cases = [
        *((content[:size], "truncated or damaged") for size in (0, 5, middle, -1)),
        (content[:middle] + bytes(64) + content[middle + 64 :], "truncated or damaged"),
        (b"area,price\n1,2\n", "not a model file"),
        (xr.Dataset({"x": 1}).to_netcdf(engine="netcdf4"), "not a model file"),
    ]
    for index, (data, cause) in enumerate(cases):
        (tmp_path / f"{index}.nc").write_bytes(data)
        with pytest.raises(ub.InputError, match=cause):
            ub.load_model(tmp_path / f"{index}.nc")
    with pytest.raises(ub.InputError, match="No such file"):
        ub.load_model(tmp_path / "absent.nc")


def test_a_refused_save_names_the_column_and_keeps_the_old_file(tmp_path):
    (path := tmp_path / "model.nc").write_text("old")
    model = ub.fit(make_houses(10).assign(shape=object()), "price", exclude="shape")
    with pytest.raises(ub.InputError, match="'shape': a value of type object"):
        model.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
