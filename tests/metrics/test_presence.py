import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve

from objatlas.metrics.presence import Roc

scores = st.lists(st.integers(0, 9), min_size=1, max_size=30).map(lambda v: np.array(v, float))


@given(scores, scores)
def test_the_curve_is_that_of_scikit_learn(present, absent):
    truth, both = [1] * len(present) + [0] * len(absent), np.append(present, absent)
    roc, (alarms, hits, _) = (
        Roc.of(present, absent),
        roc_curve(truth, both, drop_intermediate=False),
    )
    assert np.array([roc.false_alarms, roc.hits]) == pytest.approx(np.array([alarms, hits]))
    assert roc.equal_error_accuracy + Roc.of(absent, present).equal_error_accuracy == pytest.approx(
        1
    )
    assert np.trapezoid(roc.hits, roc.false_alarms) == pytest.approx(roc_auc_score(truth, both))


def test_the_equal_error_point():
    apart = Roc.of(np.array([10.0, 12]), np.array([1.0, 2]))
    assert (apart.equal_error_accuracy, apart.equal_error_threshold) == (1, 6)
    assert Roc.of(np.ones(3), np.ones(5)).equal_error_accuracy == 0.5
    assert Roc.of(np.array([1.0, 5, 6, 7]), np.array([0.0, 2, 3, 8])).equal_error_accuracy == 0.75
