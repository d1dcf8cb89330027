import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics

from objatlas.core.errors import UsageError
from objatlas.metrics.clustering import clustering_scores, conditional_entropy
from objatlas.metrics.segmentation import (
    covering,
    pixel_accuracy,
    rand_index,
    variation_of_information,
)

SCORES = covering, rand_index, variation_of_information, pixel_accuracy
labellings = arrays(np.int16, (6, 7), elements=st.sampled_from([-1, 0, 3, 4, 900]))


def test_scores_worked_out_by_hand():
    found, true = [[0, 0, 0, 1]], [[5, 5, 7, 7]]
    assert covering(found, true) == pytest.approx((2 / 3 + 1 / 2) / 2)
    assert covering(true, found) == pytest.approx(3 / 4 * 2 / 3 + 1 / 4 * 1 / 2)
    assert rand_index(found, true) == pytest.approx(3 / 6)
    assert variation_of_information([[0, 0, 0, 0]], true) == pytest.approx(1)
    assert pixel_accuracy(found, true) == pytest.approx(3 / 4)


@given(labellings, labellings)
def test_scores_agree_with_other_implementations(found, true):
    a, b = found.ravel(), true.ravel()
    best = [
        (b == t).mean() * max(((a == f) & (b == t)).sum() / ((a == f) | (b == t)).sum() for f in a)
        for t in set(b)
    ]
    assert [score(found, true) for score in SCORES] == pytest.approx(
        [
            sum(best),
            metrics.rand_score(a, b),
            conditional_entropy(a, b) + conditional_entropy(b, a),
            clustering_scores(b, a)["matched_accuracy"],
        ]
    )


@given(labellings)
def test_renumbering_is_perfect(labels):
    assert [score(labels, 7.0 - labels) for score in SCORES] == pytest.approx([1, 1, 0, 1])


@pytest.mark.parametrize("score", SCORES)
def test_several_truths_count_equally(score):
    found, *truths = np.random.default_rng(0).integers(0, 3, (4, 5, 6))
    mean = np.mean([score(found, truth) for truth in truths])
    assert score(found, truths) == score(found, np.array(truths)) == pytest.approx(mean)


def test_one_pixel_and_millions():
    assert [score([[4]], [[True]]) for score in SCORES] == [1, 1, 0, 1]
    halves = np.arange(2000).repeat(2000).reshape(2000, 2000) >= 1000
    assert [score(halves, halves.T) for score in SCORES] == pytest.approx([1 / 3, 0.5, 2, 0.5])


@pytest.mark.parametrize(
    ("labels", "truths", "cause"),
    [
        (np.zeros((2, 3)), np.zeros((3, 2)), "a truth is"),
        (np.zeros((2, 3)), [], "empty"),
        (np.zeros((2, 3, 3)), np.zeros((2, 3)), "label image"),
        (np.zeros((2, 3)), None, "label image"),
        (np.full((2, 3), 0.5), np.zeros((2, 3)), "whole numbers"),
    ],
)
def test_bad_input_is_named(labels, truths, cause):
    with pytest.raises(UsageError, match=cause):
        covering(labels, truths)
