import itertools

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from objatlas.core.types import Lattice
from objatlas.numeric.lattice import edges, spaced_units, u_matrix
from objatlas.numeric.map_quality import quantisation_error, topographic_error
from objatlas.numeric.smoothing import smooth


def all_squared_distances(lattice):
    """By trying every copy of the sheet that wrapping lays beside it."""
    height = 0.75**0.5 if lattice.hexagonal else 1
    cells = itertools.product(range(lattice.rows), range(lattice.cols))
    where = np.array([(r * height, c + lattice.hexagonal * (r % 2) / 2) for r, c in cells])
    copies = itertools.product([-1, 0, 1] if lattice.wrap else [0], repeat=2)
    shifts = np.array(list(copies)) * (lattice.rows * height, lattice.cols)
    return np.min([((where[:, None] - where + s) ** 2).sum(2) for s in shifts], 0)


@given(
    st.sampled_from([1, 2, 4, 6]),
    st.integers(1, 9),
    st.booleans(),
    st.booleans(),
    st.floats(0.2, 5),
)
@example(1, 700, True, False, 3.0)
@example(1, 700, False, False, 90.0)
def test_separable_smoothing_equals_the_full_gaussian(rows, cols, wrap, hexagonal, sigma):
    lattice = Lattice(rows, cols, wrap, hexagonal)
    weights = np.exp(-all_squared_distances(lattice) / (2 * sigma**2))
    for sources in (spaced_units(lattice, 1), spaced_units(lattice, 3)):
        values = np.random.default_rng(0).random((len(sources), 3), np.float32)
        smoothed = smooth(lattice, torch.from_numpy(values), sigma, sources)
        np.testing.assert_allclose(smoothed, weights[:, sources] @ values, 2e-3, 2e-3)


@pytest.mark.parametrize(
    ("lattice", "degree"),
    [(Lattice(1, 9, True), 2), (Lattice(4, 5, True), 4), (Lattice(4, 5, True, True), 6)],
)
def test_closed_lattices_have_one_degree(lattice, degree):
    assert np.bincount(edges(lattice)[:, 0]).tolist() == [degree] * lattice.units


def test_a_hexagonal_torus_refuses_odd_rows():
    with pytest.raises(ValueError, match="even number of rows"):
        Lattice(3, 4, wrap=True, hexagonal=True)


def test_quality_of_a_map_worked_by_hand():
    centres, x = np.array([[0.0], [10], [3], [20]]), np.array([[1.0], [8], [19]])
    assert quantisation_error(x, centres) == pytest.approx(4 / 3)
    # The two best units are 0 and 2, 1 and 2, 3 and 1.
    assert topographic_error(x, centres, Lattice(1, 4)) == pytest.approx(2 / 3)
    assert topographic_error(x, centres, Lattice(2, 2)) == 0
    assert u_matrix(centres, Lattice(1, 4)).tolist() == [[10, 8.5, 12, 17]]
    assert u_matrix(centres, Lattice(1, 4, wrap=True)).tolist() == [[15, 8.5, 12, 18.5]]
