"""Interactions that a kernel along the strongest variables' own axes would miss."""

import numpy as np
import pytest
from example_tables import compute_coverage

import unbeknown as ub

NOISE = 0.1


def fit_function(function, row_count, width):
    """Return the model, new rows, and the mean of y there."""
    rng = np.random.default_rng(0)
    x, queries = rng.normal(size=(row_count, width)), rng.normal(size=(500, width))
    return ub.fit(x, rng.normal(function(x), NOISE)), queries, function(queries)


@pytest.mark.parametrize(
    ("function", "width"),
    [
        pytest.param(lambda x: np.sin(x.sum(axis=1) / 2), 10, id="a function of a sum"),
        pytest.param(lambda x: x[:, 7] * x[:, 23] + x[:, 2], 40, id="a product in a wide table"),
    ],
)
def test_an_interaction_is_learned_to_near_the_noise(function, width):
    model, queries, mean = fit_function(function, 600, width)
    result = model.infer(queries)
    assert np.median(np.abs(result.estimate - mean)) < NOISE / 2
    y = np.random.default_rng(1).normal(mean, NOISE)
    assert compute_coverage(result, y) == pytest.approx(0.9, abs=0.05)


def test_a_rotated_surface_is_saved_and_suggests_a_remote_sample(tmp_path):
    model, queries, _ = fit_function(lambda x: np.sin(x.sum(axis=1) / 2), 400, 8)
    model.save(tmp_path / "model.nc")
    loaded = ub.load_model(tmp_path / "model.nc")
    np.testing.assert_allclose(loaded.infer(queries).estimate, model.infer(queries).estimate)
    candidates = np.vstack([queries[:20] / 2, np.full(8, 2.0)])
    assert loaded.suggest_samples(candidates, 1).position.item() == 20
