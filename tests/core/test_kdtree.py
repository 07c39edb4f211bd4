import numpy as np
import pytest

from unbeknown.core.kdtree import build_tree, find_neighbors


@pytest.mark.parametrize("row_count", [40, 100, 500, 1_000, 2_000, 9_000, 20_000])
def test_the_search_equals_a_scan_at_every_depth(row_count):
    rng = np.random.default_rng(row_count)
    points = np.column_stack([rng.normal(size=(row_count, 3)), rng.integers(9, size=row_count)])
    step, key = np.array([np.inf, np.inf, np.inf, 1]), np.arange(row_count)
    tree, queries = build_tree(points, step, np.ones(row_count), key), points[:30]
    found = find_neighbors(tree, queries, 20, np.column_stack([key[:30], key[:30] + 1]))
    distance = np.linalg.norm(np.minimum(np.abs(queries[:, None] - points), step), axis=2)
    expected = np.argsort(distance, axis=1)[:, 1:22]
    np.testing.assert_array_equal(found.row_index.reshape(30, 20), expected[:, :20])
    np.testing.assert_allclose(found.boundary, distance[np.arange(30), expected[:, 20]])
