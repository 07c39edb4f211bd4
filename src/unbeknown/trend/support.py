"""The values that a numeric target can take, as far as the data or the user shows them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from unbeknown.core.records import FloatArray
from unbeknown.data.cells import check_cells
from unbeknown.data.columns import to_numbers
from unbeknown.data.target import Target
from unbeknown.runtime.errors import InputError
from unbeknown.settings import Bounds

MAX_LATTICE_POINTS = 1e6  # over the data's range: any set of floats lies on a finer lattice
LATTICE_TOLERANCE = 1e-4  # of a step: above the rounding of a million steps in single precision
MIN_LATTICE_NOISE = 0.25  # steps: with less noise and no ties, y is on a lattice only since x is
MAX_LEVELS = 12  # more values than these are measurements, however often they recur
MIN_ROWS_PER_LEVEL = 3  # at every level: a further level is then unlikely to exist
MIN_PILE_SHARE = 0.05  # of the rows at an extreme value make it a bound by themselves
MIN_PILE_ROWS = 5
MIN_PILE_RATIO = 0.15  # of the rows at the next value: with fewer, a tail merely thins out
MIN_MISSING_ROWS = 2.0  # expected beyond a bound, where none lies: a chance of e⁻² or less
MAX_GAPS = 4  # further modes have so few rows each that they are levels or nothing
GAP_SPACINGS = 10  # on each side of a spacing, to which it is compared
GAP_SIGNIFICANCE = 1e-3  # far below the usual level, since a density falls off towards its tails
MIN_MODE_ROWS = 2  # a single row is an outlier
MIN_MODE_SHARE = 0.05  # rounding a forecast's points to a rarer mode would distort its probability
MIN_UNDECIDED_ROWS = 0.5  # expected on their less likely side: with fewer, a gap in x explains it


class Support(NamedTuple):
    lower: float = -np.inf
    upper: float = np.inf
    density: float = 0.0  # lattice points per unit of y; 0 for a continuous target
    phase: float = 0.0  # the lattice is (phase + k)/density for whole k
    levels: FloatArray = np.empty(0)  # the only possible values, if they are few and uneven
    gaps: FloatArray = np.empty((0, 2))  # (gap, end): open intervals that hold no possible value

    def project(self, values: FloatArray) -> FloatArray:
        """Return the nearest possible values."""
        if len(self.levels):
            return self.levels[np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, values)]
        for start, stop in self.gaps:
            is_inside = (start < values) & (values < stop)
            values = np.where(
                is_inside, np.where(values < start / 2 + stop / 2, start, stop), values
            )
        if self.density:
            values = (np.rint(values * self.density - self.phase) + self.phase) / self.density
        return values.clip(self.lower, self.upper) + 0.0  # no negative zero

    def describe(self) -> str:
        """Return the support in words, or nothing if it is every number."""
        if len(self.levels):
            return f"only the values {', '.join(f'{level:g}' for level in self.levels)}"
        words = []
        if self.density:
            is_whole = self.density == 1 and not self.phase
            words.append("whole numbers" if is_whole else f"steps of {1 / self.density:g}")
        if self.lower > -np.inf:
            words.append(f"from {self.lower:g}")
        if self.upper < np.inf:
            words.append(f"{'to' if self.lower > -np.inf else 'up to'} {self.upper:g}")
        words += [f"outside {start:g} to {stop:g}" for start, stop in self.gaps]
        return " ".join(words if self.density or not words else ["values", *words])


def find_lattice_step(distinct: FloatArray) -> float:
    """Return the largest step of which all differences are multiples, by Euclid's way, or 0."""
    gaps, extent = np.diff(distinct), np.ptp(distinct)
    gaps = gaps[gaps > extent * LATTICE_TOLERANCE / MAX_LATTICE_POINTS]  # less is rounding
    step = gaps.min(initial=np.inf)
    while max(extent / MAX_LATTICE_POINTS, np.finfo(float).tiny) <= step < np.inf:
        remainders = np.abs(gaps - step * np.rint(gaps / step))
        if (remainders := remainders[remainders > LATTICE_TOLERANCE * step]).size == 0:
            return float(extent / np.rint(extent / step))
        step = remainders.min()
    return 0.0


def fit_lattice(y: FloatArray, error: float) -> Support:
    """Return the lattice or the levels of y, one value per distinct row, without any bounds."""
    distinct, counts = np.unique(y, return_counts=True)
    step = find_lattice_step(distinct)
    is_contiguous = step and np.rint(np.ptp(distinct) / step) < len(distinct)
    if len(distinct) <= MAX_LEVELS and counts.min() >= MIN_ROWS_PER_LEVEL and not is_contiguous:
        return Support(distinct[0], distinct[-1], levels=distinct)
    has_ties = 2 * len(distinct) <= len(y)
    if not (step and (has_ties or (len(distinct) > 2 and error >= MIN_LATTICE_NOISE * step))):
        return Support()
    density = 1 / step
    if abs(density - np.rint(density)) < LATTICE_TOLERANCE * density:
        density = np.rint(density)  # so that three steps of a tenth equal 0.3
    phase = distinct[0] * density - np.rint(distinct[0] * density)
    return Support(density=density, phase=phase * (abs(phase) > LATTICE_TOLERANCE))


def fit_bounds(
    support: Support,
    y: FloatArray,
    forecasts: FloatArray,
    is_one_signed: bool,
    stated: Bounds | None,
) -> Support:
    """Add the bounds: where rows pile up or the forecasts expect rows that never come.

    `forecasts` (row, point) are equally likely values under left-out forecasts without bounds.
    `is_one_signed` says that the target's transform already makes zero a bound.
    """
    forecasts, bounds = support.project(forecasts), []
    tolerance = LATTICE_TOLERANCE / support.density if support.density else 0.0  # of projecting
    for sign, limit in zip((1, -1), stated or (None, None), strict=True):
        signed, extreme = sign * y, float((sign * y).min())
        pile = np.count_nonzero(signed == extreme)

        def count_expected_beyond(bound: float, sign: int = sign) -> float:
            return len(y) * float(np.mean(sign * forecasts < bound - tolerance))

        is_piled = pile >= max(MIN_PILE_ROWS, MIN_PILE_SHARE * len(y))
        next_count = np.count_nonzero(signed == signed[signed > extreme].min(initial=np.inf))
        is_abrupt = pile > max(1, MIN_PILE_RATIO * next_count)
        is_piled |= pile + next_count == len(y) >= MIN_PILE_ROWS  # y has only two values
        is_piled |= pile > 1 and extreme == 0
        if pile > 1 and not (is_piled or support.density):
            is_piled |= len(np.unique(y)) == len(y) + 1 - pile  # no other rows tie
        if is_piled or (is_abrupt and count_expected_beyond(extreme) >= MIN_MISSING_ROWS * 2):
            bound = extreme
        elif extreme >= 0 and (is_one_signed or count_expected_beyond(0) >= MIN_MISSING_ROWS):
            bound = 0.0
        else:
            bound = -np.inf
        bounds.append(sign * (bound if limit is None else sign * limit) + 0.0)
    return support._replace(lower=float(bounds[0]), upper=float(bounds[1]))


def find_gaps(support: Support, y: FloatArray, forecasts: FloatArray) -> FloatArray:
    """Return the stretches between two modes of y, which forecasts span but no row lies in.

    Under a smooth density a spacing is about exponential, with the mean of the spacings around it.
    """
    ordered = np.sort(y)
    spacings = np.diff(ordered)
    mode_rows = max(MIN_MODE_ROWS, int(np.ceil(MIN_MODE_SHARE * len(y))))
    inner = slice(mode_rows - 1, len(y) - mode_rows)
    candidates = np.zeros(len(spacings), np.float32)  # rounding must not break a tie
    candidates[inner] = spacings[inner] / (np.ptp(y) or 1.0)
    min_spacing = 0.5 / support.density if support.density else 0.0  # that rounding makes a tie
    gaps = []
    for _ in range(min(MAX_GAPS, int(np.count_nonzero(candidates)))):
        index = int(candidates.argmax())
        candidates[index], (start, stop) = 0, ordered[index : index + 2]
        around = np.append(spacings[:index][-GAP_SPACINGS:], spacings[index + 1 :][:GAP_SPACINGS])
        total = np.maximum(around, min_spacing).sum()
        chance = len(spacings) * (total / (total + stop - start)) ** len(around)
        above = np.mean(forecasts > start / 2 + stop / 2, axis=1)
        undecided = len(y) * np.minimum(above, 1 - above).mean()
        if total and chance < GAP_SIGNIFICANCE and undecided >= MIN_UNDECIDED_ROWS:
            gaps.append((start, stop))
    return np.reshape(sorted(gaps), (-1, 2))


def check_bounds(column: pd.Series, target: Target, bounds: Bounds | None) -> None:
    """Refuse stated `bounds` for labels, or ones that a value of the target's `column` passes."""
    if bounds is None:
        return
    if target.is_label:
        message = f"bounds need a numeric target, but {target.name!r} holds labels"
        raise InputError(message, parameter="bounds", column=target.name)
    y, (lower, upper) = to_numbers(column, "number"), bounds
    is_outside = (y < (-np.inf if lower is None else lower)) | (
        y > (np.inf if upper is None else upper)
    )
    check_cells(column, is_outside, f"which is outside bounds={bounds}", "bounds")
