import numpy as np
from makers import blobs

from objatlas.categories.duplicates import find_originals
from objatlas.categories.outliers import oddness
from objatlas.numeric.groups import unit_rows


def test_hundreds_of_copies_share_the_earliest_original():
    x, kinds = blobs([300, 1, 1, 40], gap=30)
    originals = find_originals(unit_rows(x), lambda a, b: kinds[a] == kinds[b])
    assert originals.tolist() == [0] * 300 + [300, 301] + [302] * 40


def test_a_slow_pan_does_not_collapse():
    angles = np.arange(100) * 0.01
    x = np.column_stack([np.cos(angles), np.sin(angles)])
    originals = find_originals(x, lambda a, b: abs(a - b) <= 1)
    assert (np.arange(100) - originals).max() == 1


def test_only_strangers_are_odd():
    x, _ = blobs([60, 60, 1, 1], gap=3)
    assert np.flatnonzero(oddness(x) > 3).tolist() == [120, 121]
    assert (oddness(x[:119], x[119:]) > 3).tolist() == [False, True, True]
