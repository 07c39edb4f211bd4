"""The laws of the `Learner` protocol, for every registered learner."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from unbeknown.io.serialization import deserialize, serialize
from unbeknown.persistence import RECORD_TYPES
from unbeknown.runtime.blas import limit_blas_threads
from unbeknown.trend.base import AllRows, Features, LearningProblem
from unbeknown.trend.folds import Folds
from unbeknown.trend.learners import LEARNERS, histogram_boosting
from unbeknown.trend.learners.additive import tune_additive_ridge
from unbeknown.trend.learners.levels import add_level_effects
from unbeknown.trend.preprocessing.basis import fit_basis

ROW_COUNT, SAMPLE_COUNT, LEVEL_COUNT, NUMBER_COUNT = 600, 300, 60, 17
KINDS = {"number": 1, "two labels": 2, "three labels": 3}  # with their output counts
CASES = [
    pytest.param(learner, kind, id=f"{learner.name}, {kind}")
    for learner in LEARNERS
    for kind in KINDS
    if not (learner.name.startswith("logistic") and kind == "number")
]
pytestmark = pytest.mark.parametrize(("learner", "kind"), CASES)


@pytest.fixture(autouse=True)
def apply_lightgbm_to_small_tables(monkeypatch):
    monkeypatch.setattr(histogram_boosting, "MIN_ROWS", 0)
    monkeypatch.setattr(histogram_boosting, "ROUND_COUNT_BOUNDS", (20, 20))


@pytest.fixture(autouse=True, scope="module")
def use_one_blas_thread():
    with limit_blas_threads():
        yield


@cache
def generate_rows():
    """Correlated numbers, a category of many levels, and a signal in both."""
    rng = np.random.default_rng(0)
    factor, code = rng.normal(size=(ROW_COUNT, 1)), rng.integers(LEVEL_COUNT, size=ROW_COUNT)
    numbers = factor + 0.2 * rng.normal(size=(ROW_COUNT, NUMBER_COUNT))
    signal = factor[:, 0] + 0.3 * rng.normal(size=LEVEL_COUNT)[code]
    return np.column_stack([numbers, code]).astype(np.float32).astype(float), signal


def encode_targets(y, kind):
    if kind == "number":
        return y[:, None]
    edges = np.quantile(y, np.arange(1, KINDS[kind]) / KINDS[kind])
    return np.eye(KINDS[kind])[np.searchsorted(edges, y)]


def build_problem(targets, weights=None, is_independent=True):
    """A problem whose sample is the first half of the rows."""
    values, sample = generate_rows()[0], slice(SAMPLE_COUNT)
    weights = np.ones(ROW_COUNT) if weights is None else weights
    folds = Folds(fold_index=np.arange(ROW_COUNT) % 3, is_independent=is_independent)
    is_categorical = np.arange(NUMBER_COUNT + 1) == NUMBER_COUNT
    basis, linear = fit_basis(
        values[sample], is_categorical, targets[sample, 0], folds.take(sample)
    )

    def build_features(inputs):
        linear = basis.build_linear_features(inputs)
        return Features(inputs, linear, basis.build_spline_features(linear))

    features = Features(values[sample], linear, basis.build_spline_features(linear))
    problem = LearningProblem(
        features,
        targets[sample],
        weights[sample],
        folds.take(sample),
        is_label=targets.shape[1] > 1,
        basis=basis,
        additive=tune_additive_ridge(basis, features.splines, targets[sample], weights[sample]),
        rng=np.random.default_rng(0),
        n_jobs=1,
        extended_rows=AllRows(values, targets, weights, folds, build_features),
    )
    problem = add_level_effects(problem)
    start = LEARNERS[0].fit(problem)
    features = features._replace(start=start.predictor.predict(features).mean)
    return replace(problem, features=features, start=start)


@cache
def fit_signal(learner, kind):
    problem = build_problem(encode_targets(generate_rows()[1], kind))
    assert learner.is_applicable(problem)
    return problem, learner.fit(problem)


def compute_error_ratio(prediction, targets):
    """The squared error over that of the mean."""
    return np.mean((prediction - targets) ** 2) / targets.var(axis=0).mean()


def test_out_of_fold_predictions_have_the_targets_shape_and_find_a_signal(learner, kind):
    problem, fit = fit_signal(learner, kind)
    assert fit.out_of_fold.mean.shape == problem.targets.shape
    assert compute_error_ratio(fit.out_of_fold.mean, problem.targets) < 0.6


def test_variances_are_positive_and_known_both_out_of_fold_and_at_queries(learner, kind):
    problem, fit = fit_signal(learner, kind)
    at_queries = fit.predictor.predict(problem.features, with_variance=True)
    assert (at_queries.variance is None) == (fit.out_of_fold.variance is None)
    for variance in at_queries.variance, fit.out_of_fold.variance:
        assert variance is None or (variance.shape == (SAMPLE_COUNT,) and (variance > 0).all())


@pytest.mark.parametrize("rows", [slice(7, 8), slice(None, None, -3), slice(0)])
def test_a_prediction_does_not_depend_on_the_other_queries(learner, kind, rows):
    problem, fit = fit_signal(learner, kind)
    expected = fit.predictor.predict(problem.features).mean[rows]
    actual = fit.predictor.predict(problem.features.take(rows), with_variance=True).mean
    np.testing.assert_allclose(actual, expected, atol=1e-7)


def test_the_thread_count_changes_no_digit(learner, kind):
    problem, expected = fit_signal(learner, kind)
    actual = learner.fit(
        add_level_effects(replace(problem, n_jobs=3, rng=np.random.default_rng(0)))
    )
    np.testing.assert_array_equal(actual.out_of_fold.mean, expected.out_of_fold.mean)


def test_the_predictor_is_a_plain_record(learner, kind):
    problem, fit = fit_signal(learner, kind)
    restored = deserialize(serialize(fit.predictor, RECORD_TYPES), RECORD_TYPES)
    expected = fit.predictor.predict(problem.features).mean
    np.testing.assert_allclose(restored.predict(problem.features).mean, expected, atol=1e-7)


@pytest.mark.parametrize("is_independent", [True, False])
def test_noise_is_not_predicted_out_of_fold(learner, kind, is_independent):
    noise = encode_targets(np.random.default_rng(1).normal(size=ROW_COUNT), kind)
    problem = build_problem(noise, is_independent=is_independent)
    assert compute_error_ratio(learner.fit(problem).out_of_fold.mean, problem.targets) > 0.95


def test_rows_count_by_their_weights(learner, kind):
    signal, is_inverted = generate_rows()[1], np.arange(ROW_COUNT) // 3 % 2 == 1
    expected, inverted = encode_targets(signal, kind), encode_targets(-signal, kind)
    targets = np.where(is_inverted[:, None], inverted, expected)
    problem = build_problem(targets, np.where(is_inverted, 0.1, 1.9))
    prediction = learner.fit(problem).predictor.predict(problem.features).mean
    errors = [compute_error_ratio(prediction, y[:SAMPLE_COUNT]) for y in (expected, inverted)]
    assert errors[0] < 0.7 * errors[1]  # equal weights would make them equal
