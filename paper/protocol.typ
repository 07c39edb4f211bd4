#import "results.typ": *
#import "style.typ": *

= How we tested <protocol>

#let count-rows(file, ..filters) = read-rows(file, ..filters).len()

The _loss_ is the continuous ranked probability score (CRPS) for a number and the Brier score for a label. Methods see the same folds, and Unbeknown
has its default settings. A ratio over several tables is a geometric mean. Brackets hold 95% paired intervals that resample the tables or problems, and hold
simultaneously for all variants of one comparison.

*What was held out.* We froze the method, and then scored it on #count-rows("accuracy_final") _final_ tables and #count-rows("large_final") further large tables, all chosen
before any model ran on them. Two earlier versions were scored on them too, and no choice was made by their scores. The headline losses come from those. The _confirming half_ of the planted problems informed no choice, but it has been scored on earlier
versions of the method too. Its tables have served other experiments, and its network truths that of @own-estimator.

*What was not.* Everything else was consulted during development and is optimistic to an unknown degree: the #count-rows("accuracy") other small tables,
the #count-rows("large") other large tables, the calibration targets and all #count-rows("series") series.

*Peers.* @peers-table gives each configuration. TabPFN and AutoGluon were not compared, and either may be more accurate than every method here.

#make-table(
  (auto, 1fr),
  ([Peer], [Configuration; what is not named is the library's default]),
  (
    table.cell(colspan: 2)[_Small tables_],
    [LightGBM @lightgbm, CatBoost @catboost],
    [The mean of five models of up to 1,000 rounds, each stopped early on an inner fold. Quantiles are the out-of-fold errors, scaled by a second model where that lowers their CRPS.
      LightGBM: rate 0.05, 80% of the columns a tree, leaves of at least 5 to 20 rows. CatBoost: rate 0.1, 64 bins, one-hot up to 64 levels.],
    [Gaussian process],
    [Numbers. Matérn 3/2 with a length per column, plus white noise. Tuned by marginal likelihood on all training rows up to 2,000, and on 600 of them above that; conditioned on all.],
    [quantile forest @forest], [Numbers. Two peers: the defaults, and leaves of five rows that are all kept.],
    [NGBoost @ngboost], [Numbers. A normal distribution.],
    [nearest neighbours], [$k$ from 3 to 160, by cross-validated loss.],
    [random forest, logistic regression], [Labels. The ridge penalty is chosen by cross-validated log loss.],
    separator, table.cell(colspan: 2)[_Large tables_],
    [LightGBM], [One model as above, stopped early on a seventh of the training rows, whose errors give the quantiles, scaled as above.],
    separator, table.cell(colspan: 2)[_Special targets_],
    [specialists], [Negative binomial, Tobit, ordered logit, or least squares on $log y$. Linear in the variables, with skewed positive ones as logarithms.],
    separator, table.cell(colspan: 2)[_Series_],
    [seasonal naive], [The last season again, with normal errors that grow with each season ahead.],
    [exponential smoothing @statsmodels], [Additive or multiplicative, with a damped trend or none, by AIC. Like the seasonal naive forecast, it is told the season's length and ignores other variables.],
    [LightGBM], [On the step, calendar fields, group and variables. Stopped early on the last fifth, whose errors give the quantiles, and refitted.],
  ),
  [The peers. The boosters get categories as such, and the other peers of small tables get standardised one-hot columns.],
  text-columns: 2,
) <peers-table>
