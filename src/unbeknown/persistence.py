"""The model file: one netCDF file with the inputs of a fit, and the state that was fitted to them.

The inputs are plain values, which every later version reads. The state is this version's records.
A version that cannot use the state fits the inputs again, so no migration code accumulates.
"""

import os
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from unbeknown import __version__
from unbeknown.core import kdtree, records
from unbeknown.data import dates, encoding, target, training_set, unique_rows, variables
from unbeknown.inference import (
    bias_models,
    classification,
    engine,
    local_noise,
    marginal,
    neighborhoods,
    regression,
    unadjusted,
)
from unbeknown.io.serialization import LayoutError, Serialized, deserialize, serialize
from unbeknown.io.writers import write_netcdf
from unbeknown.runtime.errors import InputError
from unbeknown.settings import Settings
from unbeknown.trend import (
    crosses,
    distribution,
    ensemble,
    level_effects,
    marginal_map,
    observed_windows,
    residual_scale,
    ridge,
    sign_limit,
    stacking,
    support,
    trend_model,
    uncertainty,
)
from unbeknown.trend.dependence import groups, series, states
from unbeknown.trend.learners import (
    additive,
    boosting,
    histogram_boosting,
    levels,
    logistic,
    matern,
    projection,
    surface,
    tree_design,
    trees,
)
from unbeknown.trend.preprocessing import basis, cycles, features, imputation, inputs, log_transform

type FilePath = str | os.PathLike[str]

FORMAT_NAME = "unbeknown model"
FORMAT_VERSION = 1  # increase it when an earlier version could not read the inputs
STATE_VERSION = 4  # increase it when the same records would give other answers
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"  # the first bytes of a netCDF-4 file
ENCODING = {"zlib": True, "complevel": 1, "fletcher32": True}  # the checksum detects damage

# The only classes that loading constructs. Every record of a fitted model must be listed.
RECORD_TYPES: frozenset[type] = frozenset(
    {
        *(Settings, kdtree.KDTree),
        *(records.IndexedRows, records.SearchConfig, records.TargetDistribution),
        *(dates.TimeBasis, encoding.FeatureEncoding, target.Target),
        *(training_set.TrainingSet, unique_rows.UniqueRows),
        *(variables.CategoricalVariable, variables.Fence, variables.NumericVariable),
        *(basis.Basis, basis.TargetEncoding, features.FeatureMap, imputation.GaussianImputer),
        *(inputs.InputMap, log_transform.LogTransform),
        *(additive.AdditivePredictor, boosting.BoostingPredictor, logistic.LogisticPredictor),
        *(crosses.Cross, tree_design.TreeDesign, histogram_boosting.HistogramBoostingPredictor),
        *(level_effects.LevelEffects, levels.LevelOffsetPredictor),
        *(matern.MaternFeatures, projection.ProjectedPredictor, projection.Projection),
        *(surface.SurfacePredictor, trees.Forest),
        *(distribution.ConditionalDistribution, observed_windows.ObservedWindows),
        *(marginal_map.MarginalMap, sign_limit.SignLimit, support.Support),
        *(ensemble.Ensemble, stacking.Stack, ridge.LinearPosterior, ridge.LinearPredictor),
        *(residual_scale.ResidualScaleModel, trend_model.TrendModel, uncertainty.UncertaintyModel),
        *(bias_models.EmpiricalRules, bias_models.PosteriorRules),
        *(classification.ClassificationPredictor, regression.RegressionPredictor),
        *(engine.Engine, marginal.Marginal, neighborhoods.NeighborhoodIndex),
        *(cycles.Cycle, groups.GroupEffects, series.Clock, series.SeriesModel, states.SeriesStates),
        *(local_noise.LocalNoise, unadjusted.UnadjustedPredictor),
    }
)


class ModelFile(NamedTuple):
    """The content of a model file. The names of all fields but `state` are part of the format."""

    data: pd.DataFrame
    target: Hashable
    query_columns: tuple[Hashable, ...]
    settings: dict[str, Any]
    answers: np.ndarray  # to some of the rows, by which a second fit is compared with the first
    state: tuple[Any, ...] | None


def write_model_file(path: FilePath, content: ModelFile) -> None:
    """Write `content` atomically, without the user's own objects and any state that needs them."""
    plain = content._asdict()
    state, plain["user_objects"] = plain.pop("state"), _describe_user_objects(content.settings)
    plain["settings"] = {
        name: value for name, value in content.settings.items() if name not in plain["user_objects"]
    }
    try:
        sections = {"inputs": serialize(plain)}
    except InputError:
        _check_columns(content.data)
        raise
    if not plain["user_objects"]:
        sections["state"] = serialize(state, RECORD_TYPES)
    data_vars: dict[str, Any] = {
        f"{section}_{part}": (f"{section}_{part}_byte", np.frombuffer(data, np.uint8), {}, ENCODING)
        for section, serialized in sections.items()
        for part, data in serialized._asdict().items()
    }
    attrs = {
        "format": FORMAT_NAME,
        "format_version": FORMAT_VERSION,
        "state_version": STATE_VERSION,
        "version": __version__,
        "comment": "This file holds every row and column of the training data.",
    }
    write_netcdf(path, xr.Dataset(data_vars, attrs=attrs))


def read_model_file(path: FilePath, user_objects: Mapping[str, Any]) -> ModelFile:
    """Return the file's content, with `user_objects` among the settings and any usable state."""
    with _open_model_file(path) as dataset:

        def read_section(section: str) -> Serialized:
            parts = (dataset[f"{section}_{part}"] for part in Serialized._fields)
            return Serialized(*(part.to_numpy().tobytes() for part in parts))

        plain, state = deserialize(read_section("inputs")), None
        expected = plain.pop("user_objects")
        if not expected and dataset.attrs["state_version"] == STATE_VERSION:
            with suppress(LayoutError):
                state = deserialize(read_section("state"), RECORD_TYPES)
        content = ModelFile(**plain, state=state)

    given = {name: value for name, value in user_objects.items() if value is not None}
    settings = vars(Settings.from_keywords(content.settings | given))
    described = _describe_user_objects(settings)
    for name in sorted(expected.keys() | given.keys()):
        if name not in expected:
            message = f"{path} holds its own {name}: load it without that keyword"
            raise InputError(message, parameter=name)
        if described.get(name) != expected[name]:
            raise InputError(
                f"{path} was fitted with {name}={expected[name]}, which a file cannot hold: "
                f"pass the same {name} to load_model",
                parameter=name,
            )
    return content._replace(settings=settings)


def _describe_user_objects(settings: Mapping[str, Any]) -> dict[str, str]:
    """Return the settings that hold a function or an estimator, each with the names of those."""

    def get_name(value: object) -> str:
        return getattr(value, "__name__", type(value).__name__)

    described = {}
    if settings["trend"] is not None:
        described["trend"] = get_name(settings["trend"])
    if callable(settings["weighting"]):
        described["weighting"] = get_name(settings["weighting"])
    if any(map(callable, biases := settings["biases"])):
        names = [get_name(bias) if callable(bias) else repr(bias) for bias in biases]
        described["biases"] = f"[{', '.join(names)}]"
    return described


def _check_columns(data: pd.DataFrame) -> None:
    """Raise InputError that names the first column that cannot be saved, if there is one."""
    for name, column in data.items():
        try:
            serialize(column.reset_index(drop=True).to_frame(0))
        except InputError as error:
            message = f"column {name!r}: {error}; convert or drop the column, and fit again"
            raise InputError(message, parameter="data", column=name) from None


@contextmanager
def _open_model_file(path: FilePath) -> Iterator[xr.Dataset]:
    """Yield the file's Dataset, and report any failure to read it as an InputError."""

    def build_error(cause: str) -> InputError:
        return InputError(f"{path} {cause}", parameter="path")

    foreign = build_error("is not a model file: those are written by model.save")
    try:
        with Path(path).open("rb") as file:
            signature = file.read(len(HDF5_SIGNATURE))
    except OSError as error:
        raise build_error(f"cannot be read: {error.strerror}") from None
    if not HDF5_SIGNATURE.startswith(signature):
        raise foreign
    try:
        with xr.open_dataset(Path(path).resolve(), engine="netcdf4", decode_cf=False) as dataset:
            if str(dataset.attrs.get("format")) != FORMAT_NAME:
                raise foreign
            if (version := dataset.attrs["format_version"]) > FORMAT_VERSION:
                raise build_error(
                    f"has the newer format {version}, but this version of unbeknown reads up to "
                    f"format {FORMAT_VERSION}: upgrade to {dataset.attrs['version']} or later"
                )
            yield dataset
    except InputError:
        raise
    except (OSError, RuntimeError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise build_error("is truncated or damaged") from error
