import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from sklearn.decomposition import PCA

from objatlas.numeric.pca import principal_components
from objatlas.numeric.ward import ward_merges


def clusters(merges):
    members = [frozenset([i]) for i in range(len(merges) + 1)]
    for a, b in merges:
        members.append(members[int(a)] | members[int(b)])
    return set(members[len(merges) + 1 :])


@given(st.integers(2, 80), st.integers(1, 6))
def test_ward_with_all_candidates_is_scipys(n, d):
    x = np.random.default_rng([n, d]).normal(size=(n, d))
    assert clusters(ward_merges(x, candidates=n)) == clusters(linkage(x, "ward")[:, :2])


def test_ward_with_few_candidates_stays_close():
    x = np.random.default_rng(0).normal(size=(600, 4))
    assert len(clusters(ward_merges(x)) & clusters(linkage(x, "ward")[:, :2])) > 0.95 * 599


def test_ward_through_cells_stays_close():
    x = np.random.default_rng(0).normal(size=(4000, 4))
    assert len(clusters(ward_merges(x, most_exact=300)) & clusters(ward_merges(x))) > 0.95 * 3999


def test_ward_counts_a_weight_as_copies():
    x = np.array([[0.0], [1], [2.2]])
    assert set(ward_merges(x)[0]) == {0, 1}
    assert set(ward_merges(x, np.array([50, 50, 1]))[0]) == {1, 2}


@pytest.mark.parametrize("shape", [(5000, 10), (8, 40)])
def test_components_are_scikit_learns(shape):
    x = np.random.default_rng(0).normal(3, np.geomspace(1, 9, shape[1]), shape)
    np.testing.assert_allclose(
        principal_components(x, 4).project(x), PCA(4).fit_transform(x), atol=1e-6
    )
