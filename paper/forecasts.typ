#import "results.typ": *
#import "style.typ": *

= The forecast against other methods

== Small tables

#let get-ratio(file, kind, peer: "best peer") = invert-ratio(read-contrasts(file, kind: kind, part: "all")("loss", peer))
#let final = read-rows("accuracy_final")
#let final-numbers = read-rows("accuracy_final", kind: "number")
#let worst = find-max(final, "ratio")
#let get-strongest(kind) = find-min(
  read-rows("accuracy_final_peers", kind: kind, part: "all", measure: "loss").filter(row => row.variant not in ("unbeknown", "best peer")),
  "effect",
)
#let count-losses(rows) = rows.filter(row => row.ratio > 1).len()

We compare five-fold losses with the best peer on each table, chosen with hindsight among seven for a number and five for a label (@accuracy-figure). On the final
tables, of #format-range(final, "rows", format: format-count) rows, our loss is #format-ratio(get-ratio("accuracy_final_peers", "number"), digits: 3) of the best peer's for the
#final-numbers.len() numbers and #format-ratio(get-ratio("accuracy_final_peers", "label"), digits: 3) for the #(final.len() - final-numbers.len()) labels.
#assert-claim(("number", "label").all(kind => get-sign(get-ratio("accuracy_final_peers", kind)) == 0))[Neither is a detectable difference.] A peer wins on
#count-losses(final-numbers) of the numeric tables, by at most #format-percent(find-max(final-numbers, "ratio").ratio - 1). #assert-claim(
  worst.kind == "label" and get-strongest("label").effect > 1,
)[Labels are the weaker side, although no single peer has a lower mean loss]. A peer wins on #count-losses(read-rows("accuracy_final", kind: "label")) of those tables, by up to
#format-percent(worst.ratio - 1), on #raw(worst.table). A user must pick one peer in advance: our loss is #format-ratio(get-ratio("accuracy_final_peers", "number", peer: "gaussian process")) of the Gaussian process's,
#format-ratio(get-ratio("accuracy_final_peers", "number", peer: "catboost")) of CatBoost's and #format-ratio(get-ratio("accuracy_final_peers", "number", peer: "lightgbm")) of LightGBM's on numbers.

Our 90% intervals cover #format-mean(final-numbers, "coverage_90") on average, and #format-range(final-numbers, "coverage_90") by table. On the tables used in development, the ratios to the best peer are
#format-number(get-ratio("accuracy_peers", "number").effect) for numbers and #format-number(get-ratio("accuracy_peers", "label").effect) for labels, so #assert-claim(
  ("number", "label").all(kind => get-ratio("accuracy_peers", kind).effect < get-ratio("accuracy_final_peers", kind).effect),
)[those tables flatter the method].

#make-figure("accuracy")[
  Every method on the final tables (rows × variables): numeric targets above, labels below. An arrow stands for a peer beyond the axis. Our coverage is by the
  randomised probability integral transform, while a peer's interval includes its ends, which raises its coverage of whole numbers.
] <accuracy-figure>

== Large tables

#let (large-final, large) = ("large_final", "large").map(read-rows)
#let best-large = find-min(large-final, "ratio")

On one fold of each large table (@large-table), our loss is #format-gmean(large-final, "ratio", digits: 3) of LightGBM's on the #large-final.len() that were held out, and
#format-gmean(large, "ratio", digits: 3) on the #large.len() used in development. The first figure owes much to #raw(best-large.table), and is
#format-gmean(large-final.filter(row => row != best-large), "ratio", digits: 3) without it. LightGBM wins on #count-losses(large-final + large) of the #(large-final + large).len().
It is the only peer here, and was not tuned. A fit and three quantiles are #format-range(large-final + large, "speedup", format: format-number.with(digits: 1)) times as fast as
its three quantile models of 300 trees and 63 leaves.

#make-table(
  7,
  ([Table], [target], [training rows], [loss over LightGBM's], [90% covers], [ours, s], [speed-up]),
  (large-final, large).map(rows => rows.map(row => (
    raw(row.table), row.kind, format-count(row.rows), format-number(row.ratio, digits: 3), format-number(row.coverage_90),
    format-number(row.seconds, digits: 1), format-number(row.speedup, digits: 1),
  ))).intersperse(separator),
  [Large tables. Those above the line were held out. An interval here includes its ends, so it covers more of a target with few values.],
  text-columns: 2,
) <large-table>

== Calibration

#let cells = read-rows("calibration_generated")
#let select-cells(min-rows, max-rows) = cells.filter(row => min-rows <= row.rows and row.rows <= max-rows and row.coverage_90 != "")
#let count-calibrated(rows) = rows.filter(row => 0.86 <= row.coverage_90 and row.coverage_90 <= 0.94).len()
#let (small-cells, medium-cells, large-cells) = (select-cells(0, 50), select-cells(300, 300), select-cells(3000, calc.inf))
#let worst-cell = find-min(cells, "coverage_90")
#let real = read-rows("calibration_real")

We generated #get-column(cells, "target").dedup().len() kinds of target, among them counts, ratings, bounded values, two modes and heavy tails, with
#format-range(cells, "rows", format: format-count) rows and #format-range(cells, "features", format: format-count) variables (@calibration-figure). From 3,000 rows up, the 90% interval covers
0.86 to 0.94 in #count-calibrated(large-cells) of #large-cells.len() cells. It does so in #count-calibrated(medium-cells) of #medium-cells.len() with 300 rows, and with 8 or 50 rows in #count-calibrated(small-cells) of #small-cells.len(). The lowest coverage is
#format-number(worst-cell.coverage_90), for #raw(worst-cell.target) with #format-count(worst-cell.rows) rows. A cell rests on 1 to 80 fits, so part of this spread is sampling error.
The support is learned slowly. With 8 or 50 rows, up to #format-percent(find-max(small-cells, "impossible").impossible) of the probability falls on impossible values, and the mean is up to
#format-percent(find-max(small-cells, "mean_bias").mean_bias) too high. From 300 rows up, at most
#format-percent(find-max(medium-cells + large-cells, "impossible").impossible, digits: 1) falls on impossible values.

On #real.len() real tables of counts, censored, ordinal and lognormal targets, our loss is #format-gmean(real, "loss_ratio", digits: 3) of that of the model that a statistician would pick.
The specialist wins on #real.filter(row => row.loss_ratio > 1).len(), by up to #format-percent(find-max(real, "loss_ratio").loss_ratio - 1), on #raw(find-max(real, "loss_ratio").table).

#make-figure("calibration")[Generated targets. Each point is one kind of target at one size and number of variables.] <calibration-figure>

== Series and panels

#let series = read-rows("series")
#let summary = read-row("series_summary")
#let worst = find-max(series, "loss_ratio")

We forecast #series.len() real series and panels, from half-hourly to yearly, from up to five rolling origins. Unbeknown is told only which columns are the time and the group.
Its CRPS is #format-number(summary.loss_ratio) times that of the best of three peers on each. A peer wins on #series.filter(row => row.loss_ratio > 1).len() of them, by up to
#format-percent(worst.loss_ratio - 1), on #raw(worst.series). The median's absolute error is #format-number(summary.mae_ratio) of the seasonal naive forecast's. The 90% interval covers
#format-percent(summary.coverage_short) in the first third of the horizon, #format-percent(summary.coverage_long) in the last, and #format-percent(summary.coverage_new_groups) for groups that the fit never saw; on
#raw(find-min(series, "coverage_long").series) the last third falls to #format-percent(find-min(series, "coverage_long").coverage_long). No series was held back, so these figures are not a clean test.

== Where to sample next

#let sampling = read-rows("sampling")

If $s$ is right, it should say which rows are worth measuring. The package chooses a batch greedily, to lower the posterior variance over all candidates. We start from 30 rows
of a real table and add three batches of 20, five times a table. The RMSE on the rows that neither strategy chose is then #format-gmean(sampling, "ratio") of that after random rows:
#format-gmean(read-rows("sampling", part: "develop"), "ratio") on the #read-rows("sampling", part: "develop").len() tables used to design the rule, but only
#format-gmean(read-rows("sampling", part: "confirm"), "ratio") on #read-rows("sampling", part: "confirm").len() others. The ratios run from #format-range(sampling, "ratio"), and random rows win on
#sampling.filter(row => row.ratio > 1).len(). No choice of rows removes noise, which this RMSE includes.

== Around a user's estimator <own-estimator>

#let (linear, boosting) = ("linear", "boosting").map(name => read-rows("own_estimator_intervals", estimator: name))
#let read-planted(kind) = read-rows("own_estimator_planted", kind: kind)

Any scikit-learn estimator can be the trend. It has no posterior, so $s^2$ comes from our smooth learners, fitted beside it, and from their disagreement with it. We wrapped ridge
regression and 30 boosted trees of depth 3 on #linear.len() tables, beside MAPIE's five-fold cross-conformal intervals @mapie around the same pipelines. Our 90% intervals cover
#format-mean(linear, "coverage") and #format-mean(boosting, "coverage"), and MAPIE's #format-mean(linear, "mapie_coverage") and #format-mean(boosting, "mapie_coverage"). Our interval score, the width plus 20 times any miss, is
#format-gmean(linear, "score_ratio") and #format-gmean(boosting, "score_ratio") of MAPIE's, which wins #(linear + boosting).filter(row => row.score_ratio > 1).len() of the #(linear + boosting).len() comparisons.
MAPIE has a finite-sample guarantee and we have none: our coverage runs from #format-range(linear + boosting, "coverage"). On planted truths the standard error covers
#format-percent(compute-mean(read-planted("number"), "coverage")) of the true means and #format-percent(compute-mean(read-planted("label"), "coverage")) of the true probabilities.

== Speed

#let timings = read-rows("speed").map(row => row + (answer_ratio: row.ours_answer / row.peer_answer))
#let process = read-rows("speed_gp")
#let million = read-row("scale", input: "1,000,000 rows")
#let format-factor = format-number.with(digits: 1)

A fit and three quantiles for $n slash 4$ queries are #format-range(timings, "speedup", format: format-factor) times as fast as with a quantile forest (@speed-table). The gain lies in the fit: answering the batch alone takes
#format-range(timings, "answer_ratio", format: format-factor) times the forest's time. Over #process.len() numeric tables the Gaussian process needs
#format-factor(compute-mean(process, "peer_seconds") / compute-mean(process, "ours_seconds")) times our CPU time, but it is the faster on #process.filter(row => row.speedup < 1).len() of them, all of at most #format-count(find-max(process.filter(row => row.speedup < 1), "rows").rows) rows. A million rows take
#format-count(million.seconds)~s and #format-count(million.peak_mib)~MiB. These figures leave out compiling, #format-count(read-row("scale", input: "first use").seconds)~s once per install.

#make-table(
  7,
  ([Input], [rows], [variables], [ours, s], [forest, s], [speed-up], [our loss over the forest's]),
  timings.map(row => (
    if row.input.contains(",") { "Friedman's function" } else { row.input },
    (row.rows, row.variables).map(format-count),
    (row.ours_seconds, row.peer_seconds).map(format-number),
    format-factor(row.speedup),
    format-number(row.ours_loss / row.peer_loss),
  )),
  [Wall time beside a quantile forest with leaves of five rows, on #hardware. The loss is the pinball loss of the three quantiles, or the share of wrong labels.],
) <speed-table>
