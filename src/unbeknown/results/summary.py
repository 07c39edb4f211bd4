"""What a model prints."""

from collections.abc import Hashable

import numpy as np

from unbeknown.core.records import FloatArray
from unbeknown.data.encoding import FeatureEncoding
from unbeknown.inference.engine import Engine
from unbeknown.trend.feature_scales import LEVEL_DISTANCE

MAX_LISTED_VARIABLES = 8  # fill about one line


def compute_importance(encoding: FeatureEncoding) -> dict[Hashable, float]:
    """Return each variable's share of the squared distance, largest first."""
    weight = (np.where(encoding.is_categorical, 1 / LEVEL_DISTANCE, 1.0) / encoding.scale) ** 2
    order = np.argsort(-weight, kind="stable")
    return {encoding.variables[j].name: float(weight[j] / weight.sum()) for j in order}


def list_notes(engine: Engine) -> tuple[str, ...]:
    """Return sentences on what was left out, and on what was detected about the target."""
    name = engine.training_set.target.name
    detected = [f"{name!r} {phrase}." for phrase in engine.predictor.describe()]
    if (trend := engine.predictor.trend) and (count := len(trend.feature_map.input_map.ignored)):
        detected.append(f"The trend leaves out {count:,} numbers in which the rows show no effect.")
    return (*engine.training_set.notes, *detected)


def format_summary(engine: Engine, left_out_unknowns: FloatArray) -> str:
    target, row_count = engine.training_set.target, len(engine.training_set.position)
    kind = f"{len(target.values)} labels" if target.is_label else "a number"
    lines = [f"Model of {target.name!r} ({kind}), from {row_count:,} rows"]
    if shares := compute_importance(engine.encoding):
        listed = [f"{name!r} {share:.0%}" for name, share in shares.items()][:MAX_LISTED_VARIABLES]
        rest = f", and {len(shares) - len(listed)} more" if len(shares) > len(listed) else ""
        low, median, high = np.quantile(left_out_unknowns, (0.1, 0.5, 0.9))
        lines += [
            f"Variables by importance: {', '.join(listed)}{rest}",
            f"Trend: {_format_trend(engine)}",
            f"Unknown of left-out rows: median {median:.2f}, 80% in {low:.2f} to {high:.2f}",
        ]
    else:
        lines.append("No variables: y = f(ε), so every row is a member of every answer")
    return "\n  ".join([*lines, *list_notes(engine)])


def _format_trend(engine: Engine) -> str:
    if (trend := engine.predictor.trend) is None:
        return "not used, so members are not adjusted"
    weights = zip(trend.ensemble.predictors, trend.ensemble.stack.learner_weights, strict=True)
    return ", ".join(f"{name} {weight:.2f}" for name, weight in weights if weight) or "flat"
