import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import blobs
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from objatlas import AutoCluster
from objatlas.categories.cuts import best_cut
from objatlas.categories.evidence import _held_out_margins
from objatlas.categories.tree import agglomerate
from objatlas.core.devices import Affine


@pytest.mark.parametrize(
    "sizes",
    [[40], [900], [50, 50], [15] * 6, [400] * 4, [20] * 60, [500, 200, 80, 40, 20, 15]],
    ids=str,
)
def test_finds_the_count(sizes):
    x, truth = blobs(sizes)
    found = AutoCluster().fit(x)
    assert found.n_clusters_ == len(sizes)
    assert adjusted_rand_score(truth, found.labels_) == 1
    assert np.bincount(found.labels_).tolist() == sizes


def test_two_dimensional_clusters_on_one_line_stay_apart():
    truth = np.repeat(np.arange(5), 80)
    x = np.random.default_rng(0).normal(size=(400, 2)) + 12 * truth[:, None]
    assert adjusted_rand_score(truth, AutoCluster().fit_predict(x)) > 0.99


@given(st.integers(0, 1000), st.sampled_from([2.0**-20, 1, 2.0**20]))
def test_order_repeats_and_scale_change_nothing(seed, scale):
    x, _ = blobs([30, 25, 20, 15], gap=0.5, seed=seed)
    rng = np.random.default_rng(seed)
    rows = rng.permutation(np.append(np.arange(len(x)), [3] * 40))
    np.testing.assert_array_equal(
        AutoCluster().fit_predict(x[rows] * scale), AutoCluster().fit_predict(x)[rows]
    )


@given(st.integers(1, 70), st.data())
def test_any_count_can_be_fixed(n, data):
    count = data.draw(st.integers(1, n))
    labels = AutoCluster(count).fit_predict(blobs([n], dimensions=5, seed=n)[0])
    assert sorted(set(labels)) == list(range(count))


@pytest.mark.parametrize("count", [3, 12])
def test_a_fixed_count_merges_or_splits_whole_clusters(count):
    x, truth = blobs([40] * 6)
    assert len(set(zip(truth, AutoCluster(count).fit_predict(x), strict=True))) == max(count, 6)


@pytest.mark.parametrize("count", [3, 0, 1.5])
def test_an_impossible_count_is_refused(count):
    with pytest.raises(ValueError, match=f"{count} categories of 2 distinct"):
        AutoCluster(count).fit(np.repeat(np.eye(2), 5, 0))


def test_levels_are_nested_and_follow_families():
    x, truth = blobs([30] * 8, gap=1.2)
    x += 1.2 * np.random.default_rng(1).normal(size=(4, 48))[truth // 2]
    found = AutoCluster().fit(x)
    levels = [labels for _, labels in sorted((found.levels_ | {0: found.labels_}).items())]
    assert [labels.max() + 1 for labels in levels] == [2, 4, 8, 16, 32]
    for coarse, fine in itertools.pairwise(levels):
        assert len(set(zip(coarse, fine, strict=True))) == fine.max() + 1
    assert adjusted_rand_score(truth // 2, found.levels_[-1]) == 1


def test_confidence_is_lower_for_mistakes():
    x, truth = blobs([150] * 5, gap=0.45)
    found = AutoCluster(5).fit(x)
    majority = np.array([np.bincount(truth[found.labels_ == c]).argmax() for c in range(5)])
    assert roc_auc_score(majority[found.labels_] == truth, found.confidence_) > 0.85


def test_no_product_is_as_large_as_all_pairs(monkeypatch):
    largest, multiply = [0], Affine.__call__

    def measured(self, x):
        largest.append(len(x) * len(self.bias))
        return multiply(self, x)

    monkeypatch.setattr(Affine, "__call__", measured)
    assert (
        AutoCluster(device="cpu").fit(blobs([1000] * 6, dimensions=16, gap=3)[0]).n_clusters_ == 6
    )
    assert 0 < max(largest) < 6000**2 / 30


def test_held_out_margins_equal_refitting_without_each_row():
    own, other = np.random.default_rng(0).normal(size=(9, 5)), np.ones(5)
    expected = []
    for i, row in enumerate(own):
        mean = np.delete(own, i, 0).mean(0)
        expected.append((row - (mean + other) / 2) @ (mean - other) / np.linalg.norm(mean - other))
    sums = _held_out_margins(own, np.arange(9), own.mean(0), other)
    np.testing.assert_allclose(sums, (np.sum(expected), np.square(expected).sum()))


@given(st.integers(0, 1000))
def test_best_cut_beats_every_other_cut(seed):
    rng = np.random.default_rng(seed)
    tree = agglomerate(rng.normal(size=(10, 2)), "cpu")
    odds = rng.normal(0, 2, len(tree.sizes))

    def cuts(node):
        yield frozenset([node]), 0
        a, b = tree.children[node]
        if a >= 0:
            gain = tree.sizes[a] * (2 / (1 + np.exp(-odds[node])) - 1)
            for (left, x), (right, y) in itertools.product(cuts(a), cuts(b)):
                yield left | right, gain + x + y

    assert set(best_cut(tree, odds)) == max(cuts(tree.root), key=lambda cut: cut[1])[0]
