"""What the model learns by answering a sample of its own rows, each without itself."""

from dataclasses import replace
from itertools import chain
from typing import cast

import numpy as np

from unbeknown.core.records import TINY, FloatArray, IntArray
from unbeknown.data.training_set import TrainingSet
from unbeknown.data.unique_rows import MIN_LEARNING_ROWS
from unbeknown.inference.bias_models import BiasRules, EmpiricalRules, PosteriorRules
from unbeknown.inference.classification import build_classification_predictor
from unbeknown.inference.engine import CustomBiases, Engine
from unbeknown.inference.neighborhoods import build_index
from unbeknown.inference.predictor import Predictor, TrendPredictor
from unbeknown.inference.regression import build_regression_predictor
from unbeknown.inference.unadjusted import build_unadjusted_predictor
from unbeknown.runtime.threads import call_together, map_parallel
from unbeknown.settings import Settings
from unbeknown.trend.fitting import TrendFit

MAX_ROWS = 400  # determine two coefficients and a rank to a few percent
SAMPLE_SHARE = 0.1  # if that is more: little time beside the fit's
LABEL_SAMPLE_SHARE = 0.2  # a label's coefficients rest on its few wrong rows
MIN_ROWS = 8
MIN_ROWS_PER_SCALE = 10  # with fewer, learned scales make neighbors resemble a row by chance
MEMBER_BUDGET = 200_000  # rows times the most rows at one location


def build_engine(training_set: TrainingSet, fit: TrendFit | None, settings: Settings) -> Engine:
    """Index the rows at the trend's scales, and choose the rules and the predictor."""
    encoding, key = training_set.encoding, np.arange(len(training_set.unique_rows.level))
    rules: BiasRules = PosteriorRules() if settings.is_posterior else EmpiricalRules()
    if fit:
        encoding, key = encoding.scaled(fit.scales, settings.scales or {}), fit.sample.key
        if settings.is_posterior:
            rules = PosteriorRules(fit.model.uncertainty.mean_squared_error, fit.p_value)
    index, predictor = call_together(
        lambda: build_index(training_set, encoding, key, settings),
        lambda: _build_predictor(training_set, fit, settings),
        settings.n_jobs,
    )
    return Engine(settings, training_set, encoding, index, rules, predictor)


def _build_predictor(
    training_set: TrainingSet, fit: TrendFit | None, settings: Settings
) -> Predictor:
    if not (fit and settings.adjust):
        return build_unadjusted_predictor(training_set)
    if training_set.target.is_label:
        return build_classification_predictor(training_set, fit, settings)
    return build_regression_predictor(training_set, fit, settings)


def select_calibration_rows(training_set: TrainingSet, fit: TrendFit) -> tuple[IntArray, IntArray]:
    """Return the observations of the sample that calibration answers, and their table positions."""
    share = LABEL_SAMPLE_SHARE if training_set.target.is_label else SAMPLE_SHARE
    limit = max(MAX_ROWS, int(share * len(fit.is_scored)))
    count = np.clip(MEMBER_BUDGET // training_set.max_duplicate_count, MIN_ROWS, limit)
    observations = np.flatnonzero(fit.is_scored)[:count]
    first = training_set.first_position[fit.sample.row_index[observations]]
    return observations, training_set.position[first]


def calibrate_predictor(
    engine: Engine, fit: TrendFit, observations: IntArray, custom_biases: CustomBiases | None
) -> tuple[Engine, FloatArray]:
    """Return the engine with its corrections fitted, and the sorted unknowns of left-out rows."""
    sample, rows = fit.sample, engine.training_set.unique_rows
    row_index = sample.row_index[observations]
    values, excluded = rows.values[row_index], sample.excluded_key_range[observations]
    # A model of time or groups has already followed the rows that are near in those.
    is_corrected = engine.settings.adjust and not fit.model.dependence
    is_corrected &= len(sample.row_index) >= MIN_LEARNING_ROWS
    predictor = cast(TrendPredictor, engine.predictor)
    # In a wide table some of a correction's gain is chance. A shift of the errors bears that, but
    # it must not displace probabilities that were observed.
    if is_corrected and len(sample.row_index) < MIN_ROWS_PER_SCALE * len(fit.scales):
        is_corrected = predictor.is_shifted
    is_adjusted = engine.settings.adjust
    left_out = fit.left_out.take(observations) if is_adjusted else predictor.predict_trend(values)
    # Where a row stays in its own set, since equal rows are separate observations, it counts less.
    own_weight = rows.weight[row_index] / np.bincount(sample.row_index)[row_index]

    def measure_block(block: slice) -> list[tuple[FloatArray, FloatArray]]:
        queries, prediction, parts = np.arange(len(values))[block], left_out.take(block), []
        points = engine.encoding.points(values[block])
        for part, found in engine.select_members(points, prediction, excluded[block]):
            own, residuals = prediction.take(part), np.empty(0)
            if is_corrected:  # before scoring, which changes the weights of labels
                is_own = found.row_index == found.repeat_per_member(row_index[queries[part]])
                count = found.row_count - is_own * found.repeat_per_member(
                    own_weight[queries[part]]
                )
                others = found._replace(row_count=np.maximum(count, np.sqrt(TINY)))
                residuals = predictor.compute_local_residuals(others, own)
            scored, _ = engine.score(found, queries[part], own, custom_biases)
            parts.append((scored.masses.unknown, residuals))
        return parts

    blocks = map_parallel(measure_block, engine.split_queries(len(values)), engine.settings.n_jobs)
    unknowns, residuals = map(np.concatenate, zip(*chain.from_iterable(blocks), strict=True))
    if is_corrected:
        errors, weights = fit.errors[observations], sample.weight[observations]
        engine = replace(engine, predictor=predictor.calibrate(residuals, errors, weights))
    return engine, np.sort(unknowns)
