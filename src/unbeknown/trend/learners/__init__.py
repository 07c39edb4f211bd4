"""The learners that the trend stacks."""

from unbeknown.trend.base import Learner
from unbeknown.trend.learners.additive import AdditiveLearner
from unbeknown.trend.learners.boosting import BoostingLearner
from unbeknown.trend.learners.histogram_boosting import HistogramBoostingLearner
from unbeknown.trend.learners.levels import LevelOffsetLearner
from unbeknown.trend.learners.logistic import LogisticLearner
from unbeknown.trend.learners.pca import PCALearner
from unbeknown.trend.learners.rotation import RotatedSurfaceLearner

# The first applies to every problem, and is kept even at weight 0 for its variance.
LEARNERS: tuple[Learner, ...] = (
    LevelOffsetLearner(AdditiveLearner()),
    HistogramBoostingLearner(),
    LevelOffsetLearner(RotatedSurfaceLearner()),
    LevelOffsetLearner(BoostingLearner()),
    LevelOffsetLearner(PCALearner()),
    LogisticLearner(uses_splines=True),
    LogisticLearner(uses_splines=False),
)
