import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import sampled_from
from makers import blobs
from sklearn.neighbors import NearestNeighbors

from objatlas.numeric.approximate import near, near_neighbours, within_cells
from objatlas.numeric.blocks import over_blocks
from objatlas.numeric.groups import distinct_rows


def recall(found, true):
    return (true[:, :, None] == found[:, None]).any(2).mean()


def test_the_graph_has_nearly_all_true_neighbours_at_their_true_distances():
    x, _ = blobs([700] * 30, dimensions=12, gap=1)
    found, distances = near_neighbours(x, 10)
    true = NearestNeighbors(n_neighbors=11).fit(x).kneighbors(x[::20])[1][:, 1:]
    assert 0.95 < recall(found[::20], true) < 1
    np.testing.assert_allclose(distances, np.square(x[found] - x[:, None]).sum(2), rtol=1e-4)
    with_self = np.sort(np.column_stack([found, np.arange(len(x))]))
    assert np.diff(with_self).all()


def test_other_rows_are_searched_too_and_a_few_exactly(many_means):
    many_means(998)
    x, _ = blobs([500] * 20, dimensions=8, gap=1)
    rows, targets = x[::2], x[1::2]
    true = NearestNeighbors(n_neighbors=12).fit(targets).kneighbors(rows)[1]
    assert recall(near(rows, targets, 12)[0], true) > 0.98
    assert recall(near(rows[:200], targets, 12)[0], true[:200]) == 1


@pytest.mark.parametrize("overlap", [1, 12])
def test_equal_rows_and_lonely_ones_get_distinct_neighbours(overlap):
    x, _ = blobs([3000, 2000, 1, 2], dimensions=6, gap=300)
    x[:3000] = x[0]
    found, distances = within_cells(x, x, 5, overlap=overlap)
    assert np.diff(np.sort(found)).all()
    assert not distances[:3000].any()
    assert found[5000:, 0].tolist() == [5000, 5001, 5002]


def test_the_number_of_threads_changes_nothing():
    x, before, answers = blobs([400] * 15)[0], torch.get_num_threads(), []
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            answers.append(within_cells(x, x, 5, overlap=2)[0])
    finally:
        torch.set_num_threads(before)
    np.testing.assert_array_equal(*answers)


def test_blocks_give_the_whole_answer():
    x = np.random.default_rng(0).normal(size=(30_001, 3))
    np.testing.assert_array_equal(over_blocks(np.hypot, x, x[::-1]), np.hypot(x, x[::-1]))


@given(arrays(float, array_shapes(min_dims=2, max_dims=2), elements=sampled_from([-1, -0.0, 0, 2])))
def test_distinct_rows_are_numpys(x):
    rows, inverse = np.unique(x, axis=0, return_inverse=True)
    for ours, theirs in zip(distinct_rows(x), (rows, inverse.ravel()), strict=True):
        np.testing.assert_array_equal(ours, theirs)
