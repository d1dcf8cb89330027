from unittest.mock import Mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from objatlas import ObjatlasError
from objatlas.core.devices import Affine
from objatlas.numeric.nearest import nearest, neighbours


@given(
    st.integers(1, 300),
    st.integers(1, 60),
    st.integers(1, 20),
    st.integers(1, 5),
    st.sampled_from([0, 1000]),
)
def test_agrees_with_scipy_even_far_from_the_origin(n, m, d, k, offset):
    rng, k = np.random.default_rng(n), min(k, m)
    x, centres = (np.float32(rng.normal(offset, 1, (rows, d))) for rows in (n, m))
    exact = cdist(x, centres, "sqeuclidean")
    indices, distances = nearest(x, centres, k)
    np.testing.assert_allclose(distances, np.sort(exact)[:, :k], atol=1e-4)
    np.testing.assert_allclose(distances, np.take_along_axis(exact, indices, 1), atol=1e-4)


@pytest.mark.parametrize(("m", "k"), [(300, 2), (1500, 10), (4099, 3)])
def test_many_centres_agree_with_scipy_even_if_they_repeat(m, k):
    rng = np.random.default_rng(m)
    centres = np.float32(rng.integers(0, 9, (m, 3)))
    x = np.float32(np.vstack([centres[-20:], rng.uniform(0, 8, (40, 3))]))
    indices, distances = nearest(x, centres, k)
    np.testing.assert_allclose(distances, np.sort(cdist(x, centres) ** 2)[:, :k], atol=1e-4)
    assert all(len(set(row)) == k for row in indices.tolist())


def test_many_blocks_give_one_answer_whatever_the_threads():
    x = np.random.default_rng(0).normal(size=(3000, 8))
    before = torch.get_num_threads()
    try:
        answers = []
        for threads in (1, 3):
            torch.set_num_threads(threads)
            answers.append(nearest(x, x[::-1], 3))
            assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)
    np.testing.assert_array_equal(answers[0], answers[1])
    np.testing.assert_allclose(answers[0][1], np.sort(cdist(x, x, "sqeuclidean"))[:, :3], atol=1e-4)


def test_a_row_is_never_its_own_neighbour():
    indices, distances = neighbours(np.ones((30, 2)), 4)
    assert indices.shape == (30, 4)
    assert not (indices == np.arange(30)[:, None]).any()
    assert not distances.any()


@pytest.mark.parametrize(
    ("x", "k", "cause"),
    [([[0, 0]], 3, "k must"), ([[0, 0, 0]], 1, "needs"), ([[np.nan, 0]], 1, "NaN")],
)
def test_bad_input_is_named(x, k, cause):
    with pytest.raises(ValueError, match=cause):
        nearest(np.array(x), np.eye(2), k)


def test_rows_that_the_device_cannot_hold_are_named(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "to", Mock(side_effect=torch.OutOfMemoryError()))
    with pytest.raises(ObjatlasError, match=r"free memory for an array of shape \(3, 3\)"):
        nearest(np.eye(3), np.eye(3))


def test_a_block_that_memory_cannot_hold_is_halved(monkeypatch):
    x = np.random.default_rng(0).normal(size=(3000, 8))
    expected, multiply, tried, room = nearest(x, x[:500], 3), Affine.__call__, [], 100

    def cramped(self, rows):
        tried.append(len(rows))
        if len(rows) > room:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return multiply(self, rows)

    monkeypatch.setattr(Affine, "__call__", cramped)
    np.testing.assert_array_equal(nearest(x, x[:500], 3), expected)
    assert max(tried) > room
    assert sum(rows for rows in tried if rows <= room) == len(x)
    room = 0
    with pytest.raises(torch.OutOfMemoryError):
        nearest(x, x[:500])
