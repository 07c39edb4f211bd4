"""The columns that LightGBM splits on, and the smooth prediction that it starts from."""

from typing import NamedTuple

import numpy as np

from unbeknown.core.records import FloatArray, IntArray
from unbeknown.trend.base import LABEL_PRIOR_ROWS, Features, LearningProblem
from unbeknown.trend.crosses import Cross, fit_cross, select_crosses
from unbeknown.trend.learners.additive import compute_term_variances
from unbeknown.trend.learners.levels import remove_level_offset, split_levels
from unbeknown.trend.learners.trees import Float32Array
from unbeknown.trend.level_effects import LevelEffects, fit_level_effects
from unbeknown.trend.ridge import TINY
from unbeknown.trend.sampling import MAX_SAMPLE_ROWS

MAX_LINEAR_COLUMNS = 64  # of the strongest inputs; the curves in the start cover the others
MIN_COMMON_LEVEL_ROWS = 200  # a row's own target is then a negligible part of its level's effect
NOISE_BIN_COUNT = 16  # along the prediction
NOISE_FLOOR = 0.1  # of the mean error is added to each bin's, so that no weight is extreme
NOISE_POWER = 1.5  # between 1, at which rows count as in the CRPS, and 2, the efficient weights


class TreeDesign(NamedTuple):
    linear_columns: IntArray  # the imputed numbers, and whether each was missing
    categorical_inputs: IntArray  # their codes, which order the levels by frequency
    common_counts: IntArray  # per category: the levels that keep a code of their own
    label_scores: FloatArray  # log-frequencies, or one log-odds of two labels; empty for a number
    level_effects: LevelEffects | None
    crosses: list[Cross]
    cross_effects: LevelEffects | None  # whose inputs are the codes of `crosses`

    @property
    def is_label(self) -> bool:
        return len(self.label_scores) > 0

    def build(self, features: Features) -> tuple[Float32Array, FloatArray]:
        """Return the columns (row, column), and the start (row, output)."""
        assert features.start is not None
        total, effects = features.start, []
        if self.level_effects:
            effects.append(self.level_effects.look_up(features.values))
        if self.cross_effects:
            codes = np.column_stack([cross.encode(features.values) for cross in self.crosses])
            effects.append(self.cross_effects.look_up(codes))
            total = total + effects[-1].sum(axis=1)
        return self.assemble(self.select_columns(features), effects, total)

    def select_columns(self, features: Features) -> Float32Array:
        # A rarer level's code, beside its left-out effect, would reveal a fold's own targets.
        codes = features.values[:, self.categorical_inputs]
        rank = np.maximum(codes - self.common_counts, 0)
        merged = codes - rank + np.floor(np.log2(1 + rank))
        return np.hstack([features.linear[:, self.linear_columns], merged], dtype=np.float32)

    def assemble(
        self, columns: Float32Array, effects: list[np.ndarray], total: FloatArray
    ) -> tuple[Float32Array, FloatArray]:
        """As `build`, from the `effects` (row, category, output) and the additive `total`."""
        if len(self.label_scores) > 1:  # a column per label and category would be too many
            parts = [sum(part.sum(axis=1) for part in effects)] if effects else []
        else:
            parts = [*(part[:, :, -1] for part in effects), total[:, -1:]]
        start = np.tile(self.label_scores, (len(total), 1)) if self.is_label else total
        return np.hstack([columns, *parts], dtype=np.float32), start


class TreeRows(NamedTuple):
    x: Float32Array  # of all rows, to train on
    held_out_x: Float32Array  # of the sample's rows, to test on: no column has seen its own target
    start: FloatArray  # without each row's own target
    weights: FloatArray


def fit_tree_design(
    problem: LearningProblem,
) -> tuple[TreeDesign, TreeRows]:
    """Return the design, and what it builds for all rows."""
    basis, rows, levels = problem.basis, problem.all_rows, problem.levels
    assert problem.start is not None
    smooth = remove_level_offset(problem, problem.start)
    label_scores = np.empty(0)
    if problem.is_label:
        label_scores = np.log(problem.weights @ problem.targets + LABEL_PRIOR_ROWS)
        label_scores = np.diff(label_scores) if len(label_scores) == 2 else label_scores
    missing_columns = basis.continuous_count + np.flatnonzero(np.isnan(basis.indicator_levels))
    linear_columns = np.append(np.arange(len(basis.numeric_inputs)), missing_columns)
    strength = compute_term_variances(basis, problem.additive, problem.targets)
    order = np.argsort(-strength[basis.column_inputs[linear_columns]], kind="stable")
    categories = basis.categorical_inputs
    counts = [np.bincount(rows.inputs[:, j].astype(np.int64)) for j in categories]
    is_left_out = np.isin(categories, levels.effects.inputs if levels else [])
    common_counts = [
        np.sum(c >= MIN_COMMON_LEVEL_ROWS * flag)
        for c, flag in zip(counts, is_left_out, strict=True)
    ]
    design = TreeDesign(
        np.sort(linear_columns[order[:MAX_LINEAR_COLUMNS]]),
        categories,
        np.array(common_counts, np.int64),
        label_scores,
        levels.effects if levels else None,
        [],
        None,
    )
    blocks = problem.map_blocks(
        lambda part, _: (design.select_columns(part), smooth.predictor.predict(part).mean)
    )
    columns, total = map(np.concatenate, zip(*blocks, strict=True))
    # Trees must not train on a leave-one-out prediction: with x, it reveals the row's own target.
    left_out = smooth.out_of_fold.mean
    own_influence = np.zeros_like(total)
    own_influence[: len(left_out)] = total[: len(left_out)] - left_out
    effects = []
    if levels:
        total += levels.left_out.sum(axis=1)
        effects.append(_merge_common_levels(problem, levels.effects, levels.left_out))

    residuals, weights = rows.targets - total + own_influence, rows.weights
    if not problem.is_label:
        weights = _weight_by_noise(residuals[:, 0], total[:, 0], weights)
    if selected := select_crosses(rows.inputs, residuals, weights):
        crosses, codes = zip(*(fit_cross(inputs, rows.inputs) for inputs in selected), strict=True)
        cross_effects, left_out = fit_level_effects(
            np.arange(len(codes)),
            np.array(codes),
            residuals,
            weights,
            split_levels(rows.folds),
            problem.n_jobs,
        )
        design = design._replace(crosses=list(crosses), cross_effects=cross_effects)
        total += left_out.sum(axis=1)
        effects.append(left_out)
    x, start = design.assemble(columns, effects, total)
    sample = slice(len(problem.targets))
    held_out_x, _ = design.assemble(
        columns[sample], [part[sample] for part in effects], (total - own_influence)[sample]
    )
    start = start if problem.is_label else start - own_influence
    return design, TreeRows(x, held_out_x, start, weights)


def _weight_by_noise(residuals: FloatArray, start: FloatArray, weights: FloatArray) -> FloatArray:
    """Return `weights` times a factor that follows how the noise changes with the prediction."""
    edges = np.quantile(start[:MAX_SAMPLE_ROWS], np.arange(1, NOISE_BIN_COUNT) / NOISE_BIN_COUNT)
    code, errors = np.searchsorted(edges, start), np.abs(residuals) * np.sqrt(weights)
    scale = np.bincount(code, errors)[code] / np.bincount(code)[code] + NOISE_FLOOR * errors.mean()
    weights = weights * (scale + TINY) ** -NOISE_POWER
    return weights / weights.mean()


def _merge_common_levels(
    problem: LearningProblem, effects: LevelEffects, left_out: np.ndarray
) -> np.ndarray:
    """Give all rows of a common level the same effect, so that a split can isolate it."""
    if not problem.folds.is_independent:
        return left_out
    merged = left_out.copy()
    for k, j in enumerate(effects.inputs):
        code = problem.all_rows.inputs[:, j].astype(np.int64)
        is_common = (np.bincount(code) >= MIN_COMMON_LEVEL_ROWS)[code]
        merged[is_common, k] = effects.effects[k][code[is_common]]
    return merged
