"""Is the forecast right for every ordinary kind of target? Writes `results/calibration_*.csv`.

generated: each target of `generated_targets.py` at each size and width, as means over repeats.
- mean_bias: the mean estimate over the true mean, minus 1;
- threshold_error: the largest error of the mean P(y ≤ t), for t at the target's 10%, 50%, 90% and
  99% quantiles (a label: the error of its mean probability);
- coverage_50, coverage_90, coverage_99: of central intervals, by the randomised PIT;
- impossible: the probability on values that the target cannot take;
- loss_ratio: the CRPS (a label: the Brier score) over that of the true distribution;
- mean_bias_error, coverage_90_error: standard errors over the repeats.

real: five folds of the tables of the part "calibration", beside the models of `specialists.py`.
`loss_ratio` and `rmse_ratio` are over the specialist's, and `mean_bias` is against the observed
mean. `--peers` writes the specialists' scores to `calibration_real_peers.csv`.
"""

import json

import harness
import numpy as np
import pandas as pd
from generated_targets import TARGETS, GeneratedTarget, compute_signal
from scipy.stats import gmean
from scoring import QUANTILE_LEVELS, compute_crps, compute_pit_coverage
from specialists import SPECIALISTS, build_design_matrix
from tables import TABLES, make_folds, select_tables

import unbeknown as ub

SECTIONS = ("generated", "real")
# (rows, features): repeats. A small sample's calibration varies most, and its fits cost least.
CELLS = {
    (8, 1): 200,
    (8, 10): 200,
    (8, 200): 100,
    (50, 1): 32,
    (50, 10): 32,
    (50, 200): 32,
    (300, 1): 10,
    (300, 10): 10,
    (300, 200): 10,
    (3_000, 1): 2,
    (3_000, 10): 2,
    (3_000, 200): 2,
    (50_000, 1): 1,
    (50_000, 10): 1,
}
QUERIES_PER_CELL = 1_000  # shared among the repeats
MIN_QUERIES = 40  # per repeat
TRUTH_DRAWS = 1_000  # per query; they stand for its true distribution
SCORED_DRAWS = 20  # per query, drawn independently of those
THRESHOLD_LEVELS = (0.1, 0.5, 0.9, 0.99)
INTERVAL_WIDTHS = (0.5, 0.9, 0.99)
# Fine steps in the tails resolve the PIT of a discrete target at the ends of the 99% interval.
TAIL_LEVELS = np.arange(1, 20) / 2_000
LEVELS = np.unique(np.r_[np.arange(1, 200) / 200, TAIL_LEVELS, 1 - TAIL_LEVELS].round(6))
IS_CRPS_LEVEL = np.isin(LEVELS, QUANTILE_LEVELS)
LEVEL_WEIGHTS = np.diff(np.r_[0, (LEVELS[1:] + LEVELS[:-1]) / 2, 1])


def measure_cell(
    target_name: str, row_count: int, feature_count: int, repeats: int, settings: dict | None = None
) -> dict:
    """Return one cell's scores for Unbeknown with `settings`."""
    target = TARGETS[target_name]
    query_count = max(QUERIES_PER_CELL // repeats, MIN_QUERIES)
    records = []
    for repeat in range(repeats):
        rng = np.random.default_rng([row_count, feature_count, repeat])
        x, queries = (rng.normal(size=(n, feature_count)) for n in (row_count, query_count))
        y = target.draw(compute_signal(x), rng)
        model = ub.fit(x, y, kind=target.kind, n_jobs=1, **settings or {})
        signal = np.tile(compute_signal(queries)[:, None], TRUTH_DRAWS + SCORED_DRAWS)
        truth, actual = np.hsplit(target.draw(signal, rng).astype(float), [TRUTH_DRAWS])
        score_model = score_number if target.kind == "number" else score_label
        records.append(score_model(model, queries, target, truth, actual))
    scores = pd.DataFrame(records)
    means = scores.mean()
    return {
        "target": target_name,
        "rows": row_count,
        "features": feature_count,
        "mean_bias": means["estimate"] / means["true_mean"] - 1,
        "threshold_error": means.filter(like="threshold_").abs().max(),
        **means.filter(regex="coverage|impossible"),
        "loss_ratio": means["loss"] / means["true_loss"],
        "mean_bias_error": (scores["estimate"] - scores["true_mean"]).sem() / means["true_mean"],
        "coverage_90_error": scores["coverage_90"].sem() if "coverage_90" in scores else np.nan,
    }


def score_number(model, queries, target: GeneratedTarget, truth, actual) -> dict[str, float]:
    """Score one fit. `truth` and `actual` are independent draws of the target: (query, draw)."""
    all_thresholds = np.quantile(truth, THRESHOLD_LEVELS, method="lower")
    thresholds, threshold_index = np.unique(all_thresholds, return_inverse=True)
    result = model.infer(queries, quantiles=LEVELS, thresholds=thresholds)
    quantiles = result["quantiles"].values
    errors = result["probability"].values.mean(0) - [np.mean(truth <= t) for t in thresholds]
    true_quantiles = np.quantile(np.sort(truth), QUANTILE_LEVELS, axis=1, method="inverted_cdf").T
    return {
        "estimate": result["estimate"].values.mean(),
        "true_mean": truth.mean(),
        "loss": np.mean([compute_crps(y, quantiles[:, IS_CRPS_LEVEL]) for y in actual.T]),
        "true_loss": np.mean([compute_crps(y, true_quantiles) for y in actual.T]),
        **score_coverage(actual, quantiles),
        "impossible": (~target.is_possible(quantiles)).mean(axis=0) @ LEVEL_WEIGHTS,
        **{f"threshold_{index}": error for index, error in enumerate(errors[threshold_index])},
    }


def score_label(model, queries, target: GeneratedTarget, truth, actual) -> dict[str, float]:
    """Like `score_number`, for a boolean label, whose mean is its probability."""
    probabilities = model.infer(queries)["probability"].to_pandas()
    probability = probabilities.reindex(columns=[True], fill_value=0.0).to_numpy()
    return {
        "estimate": probability.mean(),
        "true_mean": truth.mean(),
        "loss": np.mean((probability - truth) ** 2),
        "true_loss": truth.var(axis=1, ddof=1).mean(),
        "threshold_event": probability.mean() - truth.mean(),
    }


def score_coverage(actual: np.ndarray, quantiles: np.ndarray) -> dict[str, float]:
    """Return the coverage of each of `INTERVAL_WIDTHS`, from quantiles at `LEVELS`."""
    return {
        f"coverage_{100 * width:.0f}": compute_pit_coverage(actual, quantiles, LEVELS, width)
        for width in INTERVAL_WIDTHS
    }


def measure_table(table_name: str, is_specialist: bool = False, settings: dict | None = None):
    """Return the cross-validated scores of Unbeknown with `settings`, or of the specialist."""
    table = TABLES[table_name]
    frame = table.load_frame()
    actual = frame[table.target].to_numpy(float)
    specialist, forecast_specialist = SPECIALISTS[table.traits[0]]
    x = build_design_matrix(frame.drop(columns=table.target))
    quantiles, mean = np.empty((len(frame), len(LEVELS))), np.empty(len(frame))
    for train, test in make_folds(len(frame)):
        if is_specialist:
            forecast = forecast_specialist(x[train], actual[train], x[test], LEVELS)
        else:
            model = ub.fit(frame.iloc[train], table.target, n_jobs=1, **settings or {})
            result = model.infer(frame.iloc[test], quantiles=LEVELS)
            forecast = result["quantiles"].values, result["estimate"].values
        quantiles[test], mean[test] = forecast
    return {
        "table": table_name,
        "trait": table.traits[0],
        "method": specialist if is_specialist else "unbeknown",
        "loss": compute_crps(actual, quantiles[:, IS_CRPS_LEVEL]).mean(),
        "rmse": np.sqrt(np.mean((actual - mean) ** 2)),
        "mean_bias": mean.mean() / actual.mean() - 1,
    } | score_coverage(actual, quantiles)


def run_generated(run: harness.Run) -> None:
    """Score the cells that the options select."""
    options = run.options
    cells = {(50, 1): 2, (300, 1): 1} if run.quick else CELLS
    tasks = [
        (name, rows, features, repeats * options.repeat, options.settings)
        for name in options.target or (["counts", "rare-label"] if run.quick else TARGETS)
        for (rows, features), repeats in cells.items()
        if rows >= TARGETS[name].min_rows
        and rows in (options.rows or [rows])
        and features in (options.features or [features])
    ]
    results = pd.DataFrame(run.map_tasks(measure_cell, tasks))
    run.write_result("calibration_generated", results)
    harness.print_frame(results.round(3))


def run_real(run: harness.Run) -> None:
    """Score the real tables: the specialists with `--peers`, and otherwise Unbeknown."""
    tables = select_tables("calibration", quick=run.quick)
    tasks = [(table.name, run.options.peers, run.options.settings) for table in tables]
    results = pd.DataFrame(run.map_tasks(measure_table, tasks))
    if run.options.peers:
        run.write_result("calibration_real_peers", results)
        return
    specialists = harness.read_result("calibration_real_peers").set_index("table")
    specialists = specialists.loc[results["table"]].reset_index()
    results = results.drop(columns="method").assign(
        specialist=specialists["method"],
        loss_ratio=results["loss"] / specialists["loss"],
        rmse_ratio=results["rmse"] / specialists["rmse"],
    )
    run.write_result("calibration_real", results)
    harness.print_frame(results.round(3))
    print(f"Geometric mean of loss_ratio: {gmean(results['loss_ratio']):.3f}")


def main() -> None:
    with harness.start_experiment(
        __doc__,
        harness.PEERS_FLAG,
        section={"choices": SECTIONS, "nargs": "+", "default": SECTIONS},
        target={"choices": TARGETS, "nargs": "+"},
        rows={"type": int, "nargs": "+", "choices": sorted({rows for rows, _ in CELLS})},
        features={"type": int, "nargs": "+", "choices": sorted({count for _, count in CELLS})},
        repeat={"type": int, "default": 1, "help": "multiply each cell's repeats by this"},
        settings={"type": json.loads, "default": {}, "help": "keywords of ub.fit, as JSON"},
    ) as run:
        options = run.options
        if "generated" in options.section and not options.peers:
            run_generated(run)
        if "real" in options.section and not (options.target or options.rows or options.features):
            run_real(run)


if __name__ == "__main__":
    main()
