"""Steps 3 and 5 under the posterior rules: sets and ratios that realise a given unknown U*."""

import numpy as np

from unbeknown.core.candidates import build_candidates
from unbeknown.core.continuity import compute_continuity_ratios
from unbeknown.core.records import (
    CONTINUITY,
    CRISP,
    GAP,
    SYMMETRY,
    TABULATED,
    VARIANCE,
    FloatArray,
    IntArray,
    Neighborhoods,
    SearchConfig,
)
from unbeknown.runtime.jit import jit_kernel

QUERY_SHARE = 0.5  # of U* may come from the query's own weight, so that the biases have the rest
MAX_NEWTON_STEPS = 60  # both solvers approach their root from one side, mostly in under five
TOLERANCE = 1e-13  # of a mass
MIN_RELATIVE_DISTANCE = 1e-9  # members at the query lose mass only once all others have none
MIN_LABEL_FACTOR = 1e-12  # keeps a member whose label the trend rules out in its set


@jit_kernel
def select_by_unknown(
    config: SearchConfig, unknown: FloatArray, observation_count: FloatArray, out: Neighborhoods
) -> None:
    """Fill `out` with the smallest candidate whose 1/(1 + W) is small enough, or the largest.

    W counts independent observations here, so that copies of a row do not narrow a set.
    """
    for q in range(len(out.boundary)):
        start, stop = out.start[q], out.start[q + 1]
        distance, count = out.distance[start:stop], observation_count[start:stop]
        weights, boundaries, lengths = build_candidates(config, distance, count, out.boundary[q])
        c = 0
        while c + 1 < len(lengths):
            weight_sum = 0.0
            for i in range(lengths[c]):
                weight_sum += weights[c, i] * count[i]
            if QUERY_SHARE * unknown[q] * (1 + weight_sum) >= 1:
                break
            c += 1
        out.boundary[q] = boundaries[c]
        for i in range(lengths[c]):
            out.weight[start + i] = weights[c, i]


@jit_kernel
def match_probabilities(
    probabilities: FloatArray,
    unknown: FloatArray,
    levels: IntArray,
    deterministic: bool,
    out: Neighborhoods,
) -> None:
    """Lighten the labels whose mass would exceed their probability, as little as possible.

    `label_weight` accumulates each label's weight. `unit` is the mass of a unit of weight, so that
    a label has the mass min(unit · its weight, its probability). The total mass is concave in
    `unit`, which rises until that total is `known`, or leaves only `unit` for the query itself.
    """
    label_weight = np.empty(probabilities.shape[1])
    for q in range(len(unknown)):
        members = slice(out.start[q], out.start[q + 1])
        probability, known = probabilities[q], 1 - unknown[q]
        if deterministic and out.distance[out.start[q]] == 0:
            continue
        level, row_count, weight = levels[members], out.row_count[members], out.weight[members]
        for label in range(len(probability)):
            label_weight[label] = 0.0
        for i in range(len(weight)):
            label_weight[level[i]] += weight[i] * row_count[i]
        unit = 0.0
        for _ in range(MAX_NEWTON_STEPS):
            mass = slope = 0.0
            for label in range(len(probability)):
                is_free = unit * label_weight[label] < probability[label]
                mass += unit * label_weight[label] if is_free else probability[label]
                slope += label_weight[label] if is_free else 0.0
            step = min((known - mass) / (slope + TOLERANCE), (1 - unit - mass) / (1 + slope))
            if step * (1 + slope) <= TOLERANCE:
                break
            unit += step
        for i in range(len(weight)):
            mass, limit = unit * label_weight[level[i]], probability[level[i]]
            if mass > limit:
                weight[i] *= max(limit / mass, MIN_LABEL_FACTOR)


@jit_kernel
def assign_ratios(
    config: SearchConfig, unknown: FloatArray, shares: FloatArray, out: Neighborhoods
) -> None:
    """Fill the ratios of `out` so that symmetry, variance and gap leave the mass 1 − `unknown`.

    A ratio is `strength` times the bias's entry in `shares` (query, 3) times the member's relative
    distance. The mass that remains is convex in `strength`, so Newton's method finds it from 0.
    """
    has_continuity = config.applies[CONTINUITY] and (
        config.weighting == CRISP or config.weighting == TABULATED
    )
    for q in range(len(out.boundary)):
        start, stop = out.start[q], out.start[q + 1]
        distance, weight = out.distance[start:stop], out.weight[start:stop]
        row_count, known = out.row_count[start:stop], 1 - unknown[q]
        if config.deterministic and distance[0] == 0:
            continue
        weight_sum = moment = 0.0
        relative = np.empty(len(weight))
        for i in range(len(weight)):
            weight_sum += weight[i] * row_count[i]
            moment += weight[i] * row_count[i] * distance[i]
            relative[i] = distance[i] / out.boundary[q]
        if has_continuity:
            compute_continuity_ratios(
                config.weighting, weight, relative, out.ratio[CONTINUITY][start:stop]
            )
        query_weight = distance[0] * weight_sum / moment if config.deterministic else 1.0
        goal = known * (query_weight + weight_sum)
        if weight_sum <= goal:
            continue

        for i in range(len(weight)):
            relative[i] = distance[i] * weight_sum / moment if moment > 0 else 1.0
            relative[i] = max(relative[i], MIN_RELATIVE_DISTANCE)
        strength, a, b, c = 0.0, shares[q, 0], shares[q, 1], shares[q, 2]
        for _ in range(MAX_NEWTON_STEPS):
            kept = slope = 0.0
            for i in range(len(weight)):
                t = strength * relative[i]
                x, y, z = max(1 - a * t, 0.0), max(1 - b * t, 0.0), max(1 - c * t, 0.0)
                load = weight[i] * row_count[i] if x * y * z > 0 else 0.0
                kept += load * x * y * z
                slope += load * relative[i] * (a * y * z + b * x * z + c * x * y)
            if kept - goal <= TOLERANCE * weight_sum or slope <= 0:
                break
            strength += (kept - goal) / slope
        for i in range(len(weight)):
            out.ratio[SYMMETRY, start + i] = min(1.0, a * strength * relative[i])
            out.ratio[VARIANCE, start + i] = min(1.0, b * strength * relative[i])
            out.ratio[GAP, start + i] = min(1.0, c * strength * relative[i])
