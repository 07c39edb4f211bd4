"""The interface between the trend and its learners."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol, Self

import numpy as np

from unbeknown.core.records import FloatArray
from unbeknown.runtime.threads import map_parallel
from unbeknown.trend.folds import Folds
from unbeknown.trend.level_effects import LevelEffects
from unbeknown.trend.preprocessing.basis import Basis
from unbeknown.trend.ridge import Ridge, sum_squares

LABEL_PRIOR_ROWS = 0.5  # added to each label's count: Jeffreys' prior
MIN_ROWS_PER_TUNED_INPUT = 6  # with fewer, tuning flatters left-out errors by over a tenth
SHARED_TUNED_PARAMETERS = 2  # beside one per input
BLOCK_ROWS = 2_048  # whose features are built at once; fixed, so that no sum depends on the threads


class Features(NamedTuple):
    """Three views of the same rows. A learner reads the one that suits it."""

    values: FloatArray  # one column per input: standardised numbers with NaN, and level codes
    linear: FloatArray  # imputed numbers, encoded categories and indicators
    splines: FloatArray  # `linear`, followed by the distance of each number from its knots
    start: FloatArray | None = None  # (row, output): the smooth mean, if a learner `needs_start`

    def take(self, rows: np.ndarray | slice) -> Self:
        """Return the features of some of the rows."""
        start = None if self.start is None else self.start[rows]
        return type(self)(self.values[rows], self.linear[rows], self.splines[rows], start)


class Prediction(NamedTuple):
    """What a learner says of some rows. Variances are relative to the noise of a unit weight."""

    mean: FloatArray  # (row, output)
    variance: FloatArray | None = None  # per row: the posterior variance of `mean`
    gap_variance: FloatArray | None = None  # per row: prior variance that no training row reaches
    variance_by_input: FloatArray | None = None  # (row, input): the parts of `variance`
    # Out of fold, (row, output): what each row's own target would add, if only it was left out.
    own_influence: FloatArray | None = None


def predict_out_of_fold(ridge: Ridge, targets: FloatArray, folds: Folds) -> Prediction:
    """Return a ridge's prediction of each of its rows by a fit that has not seen it."""
    mean = ridge.predict_left_out(targets, folds)
    own_influence = ridge.leverage[:, None] * (targets - mean) if folds.is_independent else None
    return Prediction(mean, ridge.compute_left_out_variance(), own_influence=own_influence)


class AllRows(NamedTuple):
    """Every observation, the sample's first. Their features are too large to hold at once."""

    inputs: np.ndarray  # as `Features.values`
    targets: np.ndarray
    weights: FloatArray
    folds: Folds
    build_features: Callable[[FloatArray], Features] | None = None


class LevelFit(NamedTuple):
    """The effects of the categories' levels, from all rows."""

    effects: LevelEffects
    left_out: np.ndarray  # (row of all rows, category, output)
    additive: Ridge  # with penalties tuned to the targets without the effects


@dataclass(frozen=True)
class LearningProblem:
    """The sample as every learner receives it. One without a row limit reads `all_rows` too."""

    features: Features
    targets: FloatArray  # (row, output): the transformed y, or one indicator per label
    weights: FloatArray  # per row, with mean 1
    folds: Folds
    is_label: bool
    basis: Basis  # says what each column of the features is
    additive: Ridge  # the ridge on `features.splines`, with penalties tuned to the targets
    rng: np.random.Generator
    n_jobs: int | None
    is_noise_weighted: bool = False  # whether the weights include each row's inverse variance
    extended_rows: AllRows | None = None  # if the sample lacks some observations
    levels: LevelFit | None = None
    start: LearnerFit | None = None  # the smooth fit, for a learner that `needs_start`
    needs_variance: bool = True  # false for a nested fold, whose predictor gives only means

    @property
    def all_rows(self) -> AllRows:
        sample = AllRows(self.features.values, self.targets, self.weights, self.folds)
        return self.extended_rows or sample

    @property
    def tuned_count(self) -> int:
        """The number of penalties or length scales that a smooth learner tunes."""
        return self.basis.input_count + SHARED_TUNED_PARAMETERS

    @property
    def is_wide(self) -> bool:
        """Whether the rows are so few that tuning on them flatters their left-out errors."""
        return len(self.all_rows.targets) < MIN_ROWS_PER_TUNED_INPUT * self.tuned_count

    def compute_squared_error(self, prediction: Prediction) -> float:
        """Return the weighted sum over the sample's rows."""
        return float(self.weights @ sum_squares(self.targets - prediction.mean))

    def map_blocks[Result](self, function: Callable[[Features, slice], Result]) -> Iterator[Result]:
        """Yield `function(features, block)` for consecutive blocks of `all_rows`."""
        rows, count = self.all_rows, len(self.targets)

        def process_block(block: slice) -> Result:
            if block.start < count or rows.build_features is None:
                return function(self.features.take(block), block)
            return function(rows.build_features(rows.inputs[block].astype(np.float64)), block)

        starts = [*range(0, count, BLOCK_ROWS), *range(count, len(rows.inputs), BLOCK_ROWS)]
        blocks = [slice(*ends) for ends in pairwise([*starts, len(rows.inputs)])]
        return map_parallel(process_block, blocks, self.n_jobs)


class Predictor(Protocol):
    """A fitted learner: a plain record of arrays, so that it can be saved."""

    def predict(self, features: Features, with_variance: bool = False) -> Prediction:
        """Predict each row independently of the others, with its variances if they are known."""


class LearnerFit(NamedTuple):
    """The result of `Learner.fit`."""

    predictor: Predictor
    out_of_fold: Prediction  # each training row, predicted without its own target
    refit: Callable[[], Predictor] | None = None  # returns a better predictor, at a further cost


class Learner(Protocol):
    """One way of predicting y. To add one, implement this and list it in `learners.LEARNERS`."""

    name: str  # as a model prints it
    is_tuned: bool  # whether `out_of_fold` rests on tuning that saw the left-out rows
    needs_start: bool  # whether it is fitted after the tuned learners, and continues one of them
    row_limit: int | None  # the most rows that it learns from; None for all

    def is_applicable(self, problem: LearningProblem) -> bool:
        """Return whether the learner is worth its time on this problem."""

    def fit(self, problem: LearningProblem) -> LearnerFit:
        """Fit to the weighted rows. The result may depend on nothing but `problem`."""
