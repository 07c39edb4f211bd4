import numpy as np
import pytest

from unbeknown.trend.learners.random_trees import MAX_SCORED_OUTPUTS, grow_trees


def grow_round(x, residuals, tree_count=48):
    weights, rng = np.ones(x.shape[1], np.float32), np.random.default_rng(1)
    return grow_trees(x, residuals, weights, np.zeros(len(x)), tree_count, 0.15, rng)


@pytest.mark.parametrize("label_count", [2, 3, 2 * MAX_SCORED_OUTPUTS])
def test_trees_learn_every_output_and_subtract_their_predictions(label_count):
    x = np.random.default_rng(0).random((3, 3_000), np.float32)
    y = np.eye(label_count, dtype=np.float32)[(x[1] * label_count).astype(int)]
    residuals = y.copy()
    forest = grow_round(x, residuals)
    np.testing.assert_allclose(forest.predict(x) + residuals, y, atol=1e-5)
    assert np.mean(forest.predict(x).argmax(axis=1) == y.argmax(axis=1)) > 0.95


@pytest.mark.parametrize("share", [0.01, 0.99])
@pytest.mark.parametrize("column_count", [1, 100])
def test_an_indicator_is_split_on_whichever_of_its_values_is_rare(share, column_count):
    x = (np.random.default_rng(0).random((column_count, 3_000)) < share).astype(np.float32)
    y = (x[-1:] - x[-1].mean()).T.copy()
    residuals = y.copy()
    grow_round(x, residuals, 200)
    assert residuals.var() < 0.05 * y.var()
