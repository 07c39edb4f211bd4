#import "results.typ": *
#import "style.typ": *

= The method <method>

== Four strawberries

#let plain = read-row("strawberries", biases: "none")
#let judged = read-row("strawberries", biases: "all")

Strawberries of 20 and 30 mm were sour, and those of 31 and 40 mm sweet. Is one of 32 mm sweet? The essay groups it with
the berries of 31 mm and up. That set has three members: two sweet ones, and the query itself, whose taste is unknown. So the
probability of sweetness lies between #format-number(plain.lower_sweet) and #format-count(plain.upper_sweet), and the unknown, the gap between
those bounds, is #format-number(plain.unknown).

A sceptic has two objections. The line was drawn between 30 and 31 mm, just where it suits; and two berries picked at random are
often alike. The method turns each objection into a probability that a member does not belong, and moves that much of the member to
the unknown. The suspicious boundary adds #format-number(judged.unknown_by_continuity) and luck adds #format-number(judged.unknown_by_chance), so the
unknown ends at #format-number(judged.unknown) and the bounds at #format-number(judged.lower_sweet) and #format-count(judged.upper_sweet). The answer still
leans towards sweet, and now says how little four berries prove.

== Judging one set: the empirical rules

The data are $n$ rows $(x_i, y_i)$ with $p$ variables. Let $z_i$ be row $i$ minus the query, each variable divided by its scale,
and $d_i = |z_i|$. A set gives its _members_ weights $w_i in (0, 1]$, with sum $W$. Their weighted mean offset is $delta$, and their
weighted mean distance $macron(d)$. What a set has to say is measured by $L$, the Wasserstein-1 distance between its weighted $y$ and
the $y$ of the whole data (for labels, the total variation distance). Each _bias_ $b$ of @biases gives each member a ratio
$u_(i b) in [0, 1]$. The member's _mass_ and the _unknown_ are then

$ m_i = w_i / (1 + W) product_b (1 - u_(i b)), quad quad U = 1 - sum_i m_i. $

The 1 in the denominator is the query's own weight. What a member loses is split among the biases in proportion to its ratios, so
$U$ is a sum of named causes: the query, and each bias. The probability of an event $A$ lies between $sum_(y_i in A) m_i$ and that
sum plus $U$. Sets are compared by their _score_, $(1 - U) "Var"_m (y) + U "Var"(y)$, which is low for a set that is both
informative and credible.

#make-table(
  (auto, 1fr, 1.9fr, 1.6fr),
  ([Bias], [Asks], [Empirical rule: the ratio], [Posterior rule: the part of $s^2$]),
  (
    [continuity], [Was the boundary drawn to suit?],
    [The share of $w_i$ above the ideal weight, $1 - t$ or $exp(-3 t^2)$, where $t$ is how far the member lies on the way to the boundary.],
    [None: the empirical rule applies.],
    [symmetry], [Do the members lie to one side?],
    [Cut the set across $delta$, and take $abs(L_"far" - L_"near") slash L$. @symmetry defines three rules.],
    [The posterior variance of the smooth learners.],
    [variance], [Is the set wide where $y$ curves?],
    [Cut the set at $d = macron(d)$, and take half of $abs(L_"far" - L_"near") slash L$.],
    [The disagreement among the learners, which also rises in a hole.],
    [chance], [Would a random set look as special?],
    [$1 - (1 - P)^T$ for the best of $T$ tries, where $P$ is the probability that the same weights on random rows reach $L$.],
    [None: one ratio for the model, with $P$ from the correlation of the ranks of $y$ with its left-out forecasts.],
    [gap (ours)], [Is the query outside the data?],
    [The nearest member's distance less the usual spacing of the rows, over $macron(d)$.],
    [What is added by a hole, a value beyond a range, a rare or unseen level, a blank or a long horizon.],
  ),
  [The five biases. Ratios are kept between 0 and 1. Members share those of symmetry and variance in proportion to their distance.],
  text-columns: 4,
) <biases>

== From $1 slash (1 + W)$ to $s^2 slash (s^2 + e^2)$: the posterior rules

The empirical rules judge the members' plain mean. A good forecast does not use that mean: like an appraiser with comparable sales,
it first moves each member to the query along a learned _trend_. The biases should judge the members as moved.

Let $s$ be the standard error of the trend at the query, and $e$ the trend's root mean square error on left-out rows. Define

$ U^* = s^2 / (s^2 + e^2). $ <unknown-equation>

The mean of $W$ rows just like the query, each with noise of variance $e^2$, has $s^2 = e^2 slash W$. Then $U^* = 1 slash (1 + W)$,
which is the essay's unknown before any bias. So any answer's evidence is worth $(1 - U^*) slash U^*$ such rows, and $U^*$ is the part of
the doubt that more data would remove. For labels, $s^2$ is the summed variance of the probabilities and $e^2$ the Brier score.

Three of the biases become the three parts of $s^2$ (@biases). The set is the smallest of the 16, 32, 64 and 128 nearest rows whose
$1 slash (1 + W)$ is at most $U^* slash 2$, or else the largest, with weights that fall linearly to its boundary. Symmetry, variance and gap then take,
in proportion to their parts, just enough that $U = max(U^*, 1 slash (1 + W))$, and chance and continuity act on top. The accounting
of masses, causes and bounds is unchanged. The parts of $s^2$ carry three constant factors, which we calibrated on half of the planted
problems of @planted. They are scaled down where the left-out rows' mean $s^2$ would come near $e^2$.

== The trend and the forecast

The trend is a non-negative combination of learners, weighted by how well they predict left-out rows: additive curves, a Matérn
surface (along its own gradients' axes where that is clearly better, and over principal axes too if many variables move together), randomised boosted trees and, for labels, two logistic fits. The curves
and the surface are Bayesian linear models, which supply the posterior variance. A large table adds a shrunken effect for each level of each
category, and LightGBM @lightgbm started from those effects and the curves, or the surface if it is clearly better. The curves, the effects and LightGBM learn from every row, and the rest from a sample.
In a wide table, numbers in which strict tests find no effect, alone, in pairs or jointly, are left out.
A second regression and the members' own errors give the size of the errors from place to place. A variable's scale is short if the trend moves far when rows swap its values.

Left-out errors imitate the query that will come: copies of a row are left out together, and so are groups, and blocks of time. In a series,
exponential smoothers follow the trend's residuals, and their errors by horizon give the interval.

The distribution of a number mixes two forms, by left-out loss: the errors, shifted and scaled to the query, and the observed $y$ of the rows
whose trend is nearest the query's. It is then held to the support that the data show, such as whole numbers, a bound or a gap between modes. Each member takes the
forecast's value at the rank of its own left-out error, and the unknown is handed to the rest of the distribution, so every probability stays
within the bounds. For labels, the unknown goes to those whose mass falls short of the trend's probability. _Without adjustment_ means the
essay's forecast: nothing is moved, and the unknown goes to the whole data's $y$. @curve shows a default answer.

#make-figure("curve")[
  The default answer on `mcycle`, the acceleration of a head in a simulated crash. Above: the forecast. Below: its unknown, by cause.
  The data lie between the dotted lines. The interval is wide where the data are noisy, and the unknown is high where the mean is poorly determined.
] <curve>

== What is the essay's, and what is ours

The essay gives the fuzzy set with an unknown member, four biases with the outline of their formulas, linear and Gaussian weights, the
score, the correction for many tries and the strawberries. We add the exact definitions in several variables, the gap bias, the scaled symmetry
rule, the posterior rules, the trend, the forecast and the experiments. The setting `ub.ESSAY` gives the essay as written, and the package's
manual gives the constants.

= Related work

Without biases and with crisp weights, the bounds are those of Walley's imprecise Dirichlet model with one hidden observation
@bernard. Denœux's evidential nearest-neighbour rule @evclass likewise turns neighbours into masses that need not be committed to
any class. What the essay adds is that the uncommitted mass is itemised, by objections that can be raised against any set, including
one that a person chose.

The weighted set is a Nadaraya–Watson estimator, and the symmetry and variance biases estimate its two classical errors, from an
asymmetric neighbourhood and from curvature. Local polynomial regression corrects such errors @underwood; the essay reports them
instead, and our adjustment does both. Anava and Levy @anava also choose the weights and the number of neighbours for each query,
by an explicit trade of bias against variance. The empirical chance bias is a permutation test, whose $P$ is never zero @permp. The gap bias
is close to the dissimilarity index behind Meyer and Pebesma's area of applicability @cast. The split of a predictive variance into
estimation error and noise is standard, and a Gaussian process gives both; what we add is that their ratio is the essay's unknown. Our use of left-out errors
resembles weighted conformal prediction @tibshirani, but has none of its guarantees: we measure coverage, and do not prove it.
