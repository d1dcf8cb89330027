import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from objatlas.metrics.clustering import clustering_scores


def test_an_example_worked_by_hand():
    assert clustering_scores(list("aabbcccc"), [0, 0, 0, 0, 1, 1, 2, 2]) == pytest.approx(
        {
            "true_categories": 3,
            "found_categories": 3,
            "matched_accuracy": 0.5,
            "purity": 0.75,
            "conditional_entropy": 0.5,
            "mutual_information": 1.0,
            "nmi": 1 / 1.5,
            "ari": 0.3,
        }
    )


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1, max_size=40))
def test_against_enumeration_and_the_chain_rule(pairs):
    truth, found = np.transpose(pairs)
    scores = clustering_scores(truth, found)
    best = max(np.mean(np.array(to)[truth] == found) for to in itertools.permutations(range(5)))
    assert scores["matched_accuracy"] == pytest.approx(best)
    total = entropy(np.bincount(truth), base=2)
    assert scores["conditional_entropy"] + scores["mutual_information"] == pytest.approx(total)
