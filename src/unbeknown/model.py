"""The method's five steps, in order."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real

import numpy as np
import pandas as pd
import xarray as xr

from unbeknown.core.records import FloatArray
from unbeknown.data import frames
from unbeknown.data.constants import find_unseen_values
from unbeknown.data.training_set import build_training_set
from unbeknown.inference.calibration import (
    build_engine,
    calibrate_predictor,
    select_calibration_rows,
)
from unbeknown.inference.contributions import compute_attributions
from unbeknown.inference.engine import EncodedQueries, Engine
from unbeknown.inference.members import check_explanation_size, find_audited_rows
from unbeknown.inference.predictor import Arrays, ForecastRequest
from unbeknown.inference.suggestions import select_samples
from unbeknown.persistence import FilePath, ModelFile, read_model_file, write_model_file
from unbeknown.results.assembly import assemble_result, assemble_suggestions
from unbeknown.results.custom_biases import bind_custom_biases
from unbeknown.results.datasets import build_lazy_dataset, build_provenance
from unbeknown.results.summary import compute_importance, format_summary, list_notes
from unbeknown.runtime.blas import limit_blas_threads
from unbeknown.runtime.conversion import ColumnLike, TableLike, TargetLike
from unbeknown.runtime.errors import InputError
from unbeknown.settings import (
    Biases,
    BiasModel,
    Bounds,
    ColumnNames,
    Estimator,
    Objective,
    SampleWeight,
    Settings,
    SymmetryParts,
    SymmetryRule,
    TargetKind,
    VarianceRule,
    Weighting,
    check_keywords,
)
from unbeknown.trend.fitting import fit_trend_model
from unbeknown.trend.support import check_bounds

QUANTILES = (0.05, 0.5, 0.95)
PROBE_ROWS = 20  # a model file holds their answers, to which a second fit is compared
PROBE_TOLERANCE = 1e-6  # relative: above the rounding by which two machines differ


@check_keywords
def fit(
    data: TableLike,
    target: TargetLike,
    *,
    features: ColumnNames | None = Settings.features,
    exclude: ColumnNames = Settings.exclude,
    kind: TargetKind | None = Settings.kind,
    order: Hashable | None = Settings.order,
    groups: Hashable | None = Settings.groups,
    sample_weight: SampleWeight | None = Settings.sample_weight,
    bounds: Bounds | None = Settings.bounds,
    deterministic: bool = Settings.deterministic,
    trend: Estimator | None = Settings.trend,
    scales: Mapping[Hashable, float] | None = Settings.scales,
    weighting: Weighting = Settings.weighting,
    biases: Biases = Settings.biases,
    bias_model: BiasModel = Settings.bias_model,
    symmetry_rule: SymmetryRule | None = Settings.symmetry_rule,
    symmetry_parts: SymmetryParts | None = Settings.symmetry_parts,
    variance_rule: VarianceRule | None = Settings.variance_rule,
    objective: Objective | None = Settings.objective,
    blend: bool | None = Settings.blend,
    adjust: bool = Settings.adjust,
    seed: int = Settings.seed,
    n_jobs: int | None = Settings.n_jobs,
) -> Model:
    """Learn from a table how to answer queries about one of its columns.

    Parameters
    ----------
    data : table
        A pandas, polars, Arrow or dask frame, a Dataset, a mapping of columns, or an array.
    target : hashable or array-like
        The name of the column to predict, or one value per row.
    features, exclude : list of column names
        The variables to use, by default all other columns, and those to leave out.
    kind : {"number", "label"}, optional
        By default text, boolean and categorical targets are labels.
    order : column name, optional
        The time of each row. Left-out errors then come from forecasting the future.
    groups : column name, optional
        The group of each row. Left-out errors then come from whole groups.
    sample_weight : column name or array-like, optional
        A weight per row. A whole number counts as that many copies of the row.
    bounds : (float or None, float or None), optional
        Limits that a numeric target cannot pass.
    deterministic : bool, default False
        Whether the same variables always give the same target.
    trend : scikit-learn estimator, optional
        A regressor or classifier to use in place of the built-in learners.
    scales : mapping, optional
        Scales of variables, in their own units. The others are learned.
    weighting : {"linear", "gaussian", "crisp"} or callable, default "linear"
        A member's weight as a function of its relative distance, from 0 to 1.
    biases : list of str or callable, default ``ub.BIASES``
        The biases that move mass to the unknown.
    bias_model : {"auto", "posterior", "empirical"}, default "auto"
        Whether the biases judge the adjusted members or their observed target. "auto" is
        "posterior", unless ``adjust=False`` or one of the next five settings is given.
    symmetry_rule : {"scaled", "literal", "offset"}, optional
    symmetry_parts : {2, 4, 8, 16}, optional
    variance_rule : {"split", "offset"}, optional
    objective : {"score", "unknown"}, optional
    blend : {True, False}, optional
        Settings of the empirical rules, for which each defaults to its first value.
    adjust : bool, default True
        Whether members are moved to the query along the trend.
    seed : int, default 0
        Of the empirical chance bias's draws, and of a `trend` without a `random_state`.
    n_jobs : int, optional
        The number of threads: by default every core, and -2 is all but one.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If the data or a setting is invalid. It names the parameter, column and row.

    Examples
    --------
    >>> import unbeknown as ub
    >>> flats = {"area": [30, 42, 45, 50, 58, 75], "price": [91, 125, 137, 149, 176, 224]}
    >>> model = ub.fit(flats, "price")
    >>> model.infer({"area": [48, 400]}).reason.values.tolist()
    ['', 'area above 75']
    """
    table = frames.read_training_table(data, target, Settings.from_arguments(locals()))
    frame, settings = table.frame, table.settings
    with limit_blas_threads():
        # 1. Choose the variables.
        training_set = build_training_set(frame, table.target, table.features, settings)
        check_bounds(
            frame[table.target].iloc[np.sort(training_set.position)],
            training_set.target,
            settings.bounds,
        )

        # 2. Meta-inference: the scales that set initial weights, and the trend that moves members.
        trend_fit = fit_trend_model(training_set, settings, frame)

        # 3, 4 and 5 run for each query: the engine computes the biases, combines them into an
        # unknown, and optimises the weights. It is calibrated by doing so for left-out rows.
        engine, unknowns = build_engine(training_set, trend_fit, settings), np.ones(1)
        if trend_fit:
            rows, positions = select_calibration_rows(training_set, trend_fit)
            custom_biases = bind_custom_biases(engine, frame, frame.iloc[positions])
            engine, unknowns = calibrate_predictor(engine, trend_fit, rows, custom_biases)
    provenance = build_provenance(frame, table.target, engine.encoding.names, settings)
    return Model(frame, tuple(table.query_columns), engine, unknowns, provenance)


def load_model(
    path: FilePath,
    *,
    trend: Estimator | None = None,
    weighting: Weighting | None = None,
    biases: Biases | None = None,
) -> Model:
    """Read a model that `Model.save` wrote. No code in the file is run.

    A model with your own function or estimator is fitted again from the stored rows, and so is
    one from a version with another fitted state. A warning says if the answers then differ.

    Parameters
    ----------
    path : str or path-like
    trend, weighting, biases : optional
        As they were given to `fit`, if they held your own function or estimator.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If the file is truncated, foreign or of a newer format, or needs one of the keywords.

    Examples
    --------
    >>> import unbeknown as ub
    >>> ub.fit({"x": range(10), "y": [2 * x + 1 for x in range(10)]}, "y").save("line.nc")
    >>> round(ub.load_model("line.nc").infer({"x": 4.5}).estimate.item(), 1)
    10.0
    """
    saved = read_model_file(path, {"trend": trend, "weighting": weighting, "biases": biases})
    if saved.state is not None:
        return Model(saved.data, saved.query_columns, *saved.state)
    model = fit(saved.data, saved.target, **saved.settings)
    if not np.allclose(model._answer_probe_rows(), saved.answers, PROBE_TOLERANCE, 0):
        message = f"{path} was fitted again, and its answers differ from those of the saved model"
        warnings.warn(message, stacklevel=2)
    return replace(model, _query_columns=saved.query_columns)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `fit` returns. It never changes, and serves many threads at once.

    Examples
    --------
    >>> import unbeknown as ub
    >>> berries = {"size": [20, 30, 31, 40], "taste": ["sour", "sour", "sweet", "sweet"]}
    >>> model = ub.fit(berries, "taste")
    >>> model.kind, model.features
    ('label', ('size',))
    """

    _data: pd.DataFrame
    _query_columns: tuple[Hashable, ...]  # what the columns of an array of queries stand for
    _engine: Engine
    _left_out_unknowns: FloatArray  # sorted
    _provenance: dict[str, str]

    def infer(
        self,
        queries: TableLike,
        *,
        quantiles: Sequence[float] = QUANTILES,
        thresholds: Sequence[float] = (),
    ) -> xr.Dataset:
        """Forecast each query, and say how much of the answer is unknown, and why.

        Parameters
        ----------
        queries : table or mapping
            Columns are matched by name. A dask-backed Dataset gives a lazy result.
        quantiles : sequence of float, default (0.05, 0.5, 0.95)
            The levels at which to give a numeric forecast.
        thresholds : sequence of float, optional
            The values for which to give the probability that the target is at most that.

        Returns
        -------
        xarray.Dataset
            `estimate`, `standard_error`, `unknown` and more, over the queries' own index.

        Raises
        ------
        InputError
            If the queries lack a variable or hold an invalid value.

        Examples
        --------
        >>> import unbeknown as ub
        >>> model = ub.fit({"x": range(10), "y": [2 * x + 1 for x in range(10)]}, "y")
        >>> round(model.infer({"x": 4.5}).estimate.item(), 1)
        10.0
        """
        request = self._read_request(quantiles, thresholds, with_explanation=False)
        if isinstance(queries, xr.Dataset) and any(v.chunks for v in queries.variables.values()):
            # Dask gives each task one core.
            engine = replace(self._engine, settings=replace(self.settings, n_jobs=1))
            answer = partial(replace(self, _engine=engine)._answer, request=request)
            return build_lazy_dataset(
                answer, answer(self._data.iloc[:0]), queries, self._list_read_columns(queries)
            )
        return self._answer(queries, request)

    def explain(
        self,
        queries: TableLike,
        *,
        quantiles: Sequence[float] = QUANTILES,
        thresholds: Sequence[float] = (),
    ) -> xr.Dataset:
        """Return `infer`'s result with the members, and all else that the forecast was made from.

        Parameters
        ----------
        queries, quantiles, thresholds
            As for `infer`.

        Returns
        -------
        xarray.Dataset
            Members come nearest first, and shorter sets are padded with weight 0. `baseline` and
            `contribution` sum to the estimate, and `value`, `adjustment` and `rescaled` to a
            member's `adjusted` value.

        Raises
        ------
        InputError
            If the queries are invalid, or too many to explain at once.

        Examples
        --------
        >>> import unbeknown as ub
        >>> model = ub.fit({"x": range(10), "y": [2 * x + 1 for x in range(10)]}, "y")
        >>> model.explain({"x": 4.2}).row.values[0, :3].tolist()
        [4, 5, 3]
        """
        return self._answer(queries, self._read_request(quantiles, thresholds, True))

    def audit(
        self,
        query: TableLike,
        weights: ColumnLike,
        *,
        boundary: float | None = None,
        tries: int = 1,
        quantiles: Sequence[float] = QUANTILES,
        thresholds: Sequence[float] = (),
    ) -> xr.Dataset:
        """Judge a set that you picked yourself, by the empirical rules. Nothing is adjusted.

        Parameters
        ----------
        query : table or mapping
            One query.
        weights : array-like
            One weight from 0 to 1 per row of the data, or a mask.
        boundary : float, optional
            The scaled distance at which you drew the line.
        tries : int, default 1
            The number of sets that this one is the best of.
        quantiles, thresholds
            As for `infer`.

        Returns
        -------
        xarray.Dataset
            Like that of `explain`, with the members in the data's order.

        Raises
        ------
        InputError
            If there is not exactly one query, or the weights select no row.

        Examples
        --------
        >>> import unbeknown as ub
        >>> berries = {"size": [20, 30, 31, 40], "taste": ["sour", "sour", "sweet", "sweet"]}
        >>> round(ub.fit(berries, "taste").audit({"size": 32}, [0, 0, 1, 1]).unknown.item(), 3)
        0.765
        """
        engine, queries = self._engine, self._read_queries(query)
        request = self._read_request(quantiles, thresholds, with_explanation=True)
        if len(queries.frame) != 1:
            raise InputError(f"audit takes one query, not {len(queries.frame)}", parameter="query")
        if boundary is not None and not (isinstance(boundary, Real) and 0 < boundary < np.inf):
            message = f"boundary must be a number above 0, not {boundary!r}"
            raise InputError(message, parameter="boundary")
        if not (isinstance(tries, Integral) and tries >= 1):
            message = f"tries must be a whole number from 1 up, not {tries!r}"
            raise InputError(message, parameter="tries")
        index = self._data.index
        rows, weight = find_audited_rows(
            engine.training_set, frames.read_weights(weights, index), index
        )
        values, outside = engine.encoding.read(queries.frame)
        custom_biases = bind_custom_biases(engine, self._data, queries.frame)
        arrays = engine.audit(values, rows, weight, boundary, int(tries), request, custom_biases)
        return self._assemble(queries, values, arrays | {"outside": outside}, request)

    def suggest_samples(self, candidates: TableLike, count: int = 10) -> xr.Dataset:
        """Choose the candidates whose measurement would most reduce the error over all of them.

        Each choice allows for those before it, so a batch is spread out.

        Parameters
        ----------
        candidates : table or mapping
            Rows that could be measured. They are also the rows whose standard error counts.
        count : int, default 10
            The number of rows to choose, up to 1,000.

        Returns
        -------
        xarray.Dataset
            Over `suggestion`, best first: `position` and `row` in `candidates`, today's `unknown`,
            and `gain`, the expected fall of the mean squared standard error, as a share of today's.

        Raises
        ------
        InputError
            If the candidates are invalid or fewer than `count`, or the model has no trend.

        Examples
        --------
        >>> import unbeknown as ub
        >>> model = ub.fit({"x": [0, 1, 2, 3, 4], "y": [1.0, 2.9, 5.2, 6.8, 9.1]}, "y")
        >>> model.suggest_samples({"x": [1.5, 9, 2.5]}, count=1).position.values.tolist()
        [1]
        """
        frame = self._read_queries(candidates).frame
        with limit_blas_threads():
            position, gain = select_samples(
                self._engine, self._engine.encoding.read(frame)[0], count
            )
        return assemble_suggestions(self.infer(frame.iloc[position]), frame.index, position, gain)

    def save(self, path: FilePath) -> None:
        """Write the model to one netCDF file, which holds every row and column of `data`.

        Your own functions and estimators are not stored: `load_model` takes them again.

        Parameters
        ----------
        path : str or path-like
            An existing file is replaced atomically.

        Raises
        ------
        InputError
            If a column holds objects of a type that cannot be stored.
        OSError
            If the file cannot be written.

        Examples
        --------
        >>> import unbeknown as ub
        >>> ub.fit({"x": [1, 2, 3], "y": [2, 4, 7]}, "y").save("model.nc")
        >>> ub.load_model("model.nc").data.shape
        (3, 2)
        """
        inputs = self._data, self.target, self._query_columns, vars(self.settings)
        state = self._engine, self._left_out_unknowns, self._provenance
        write_model_file(path, ModelFile(*inputs, self._answer_probe_rows(), state))

    def _answer_probe_rows(self) -> FloatArray:
        positions = np.sort(self._engine.training_set.position)[:PROBE_ROWS]
        result = self.infer(self._data.iloc[positions])
        return np.append(
            result["probability" if self.kind == "label" else "estimate"], result.unknown
        )

    def _read_queries(self, queries: TableLike) -> frames.Queries:
        return frames.read_queries(queries, self._list_read_columns(queries), self._query_columns)

    def _list_read_columns(self, queries: TableLike) -> tuple[Hashable, ...]:
        """Return the variables, and those of the groups and the constants that queries have."""
        names = dict.fromkeys([self.settings.groups, *self.constants])
        optional = [name for name in names if name is not None and name not in self.features]
        return (*self.features, *frames.list_present_columns(queries, optional))

    def _read_request(
        self, quantiles: Sequence[float], thresholds: Sequence[float], with_explanation: bool
    ) -> ForecastRequest:
        limits = frames.read_numbers(thresholds, "thresholds")
        if len(limits) and self.kind == "label":
            message = f"thresholds need a numeric target, but {self.target!r} holds labels"
            raise InputError(message, parameter="thresholds")
        levels = frames.read_numbers(quantiles, "quantiles", 0, 1)
        return ForecastRequest(levels, limits, with_explanation)

    def _answer(self, table: TableLike, request: ForecastRequest) -> xr.Dataset:
        engine, queries = self._engine, self._read_queries(table)
        if request.with_explanation:  # refuse at once what even the smallest sets would exceed
            member_count = min(len(engine.training_set.position), engine.index.config.sizes[0])
            check_explanation_size(len(queries.frame), int(member_count), len(self.features))
        values, outside = engine.encoding.read(queries.frame)
        group = engine.training_set.read_groups(queries.frame)
        is_unseen = find_unseen_values(engine.training_set.constants, queries.frame)
        encoded = EncodedQueries(values, is_unseen.sum(axis=1), group)
        custom_biases = bind_custom_biases(engine, self._data, queries.frame)
        with limit_blas_threads():
            arrays = engine.run(encoded, request, custom_biases) | {"is_unseen": is_unseen}
            if request.with_explanation:
                arrays |= compute_attributions(engine, values, group, arrays)
        return self._assemble(queries, values, arrays | {"outside": outside}, request)

    def _assemble(
        self, queries: frames.Queries, values: FloatArray, arrays: Arrays, request: ForecastRequest
    ) -> xr.Dataset:
        fitted = self._engine, self._data, self._left_out_unknowns
        return assemble_result(*fitted, queries, values, arrays, request, self._provenance)

    @property
    def data(self) -> pd.DataFrame:
        """The table that was fitted, with all its rows. `position` counts in it."""
        return self._data.copy(deep=False)

    @property
    def target(self) -> Hashable:
        """The name of the column that is predicted."""
        return self._engine.training_set.target.name

    @property
    def kind(self) -> str:
        """Whether the target is a "number" or a "label"."""
        return self._engine.training_set.target.kind

    @property
    def features(self) -> tuple[Hashable, ...]:
        """The variables that take part."""
        return self._engine.encoding.names

    @property
    def constants(self) -> tuple[Hashable, ...]:
        """The columns with one value in the data. A query with another value is more unknown."""
        return tuple(variable.name for variable in self._engine.training_set.constants)

    @property
    def scales(self) -> dict[Hashable, float]:
        """Each variable's scale, in its own units."""
        return self._engine.encoding.scales

    @property
    def importance(self) -> dict[Hashable, float]:
        """Each variable's share in deciding which rows are near, largest first."""
        return compute_importance(self._engine.encoding)

    @property
    def settings(self) -> Settings:
        """The settings of the fit."""
        return self._engine.settings

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on what was left out, and on what was detected about the target."""
        return list_notes(self._engine)

    def __repr__(self) -> str:
        return format_summary(self._engine, self._left_out_unknowns)
