"""Arithmetic over labelled rows."""

import numpy as np
from scipy.sparse import csr_array

from objatlas.core.types import Floats, Ints


def group_means(x: Floats, labels: Ints) -> Floats:
    """The mean row of each label from 0 up; zeros for a label that no row has."""
    share = (1 / np.bincount(labels)[labels]).astype(x.dtype)
    return csr_array((share, (labels, np.arange(len(labels))))) @ x


def group_members(labels: Ints) -> list[Ints]:
    """The row numbers of each label from 0 up."""
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


def numbered_by_size(labels: Ints) -> Ints:
    """The same groups, numbered from 0 without gaps, largest first."""
    _, inverse, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-sizes, kind="stable"))[inverse]


def distinct_rows(x: Floats) -> tuple[Floats, Ints]:
    """As `np.unique` gives them, with its inverse. Whole rows are compared only to break ties."""
    _, ranks, counts = np.unique(x[:, 0], return_inverse=True, return_counts=True)
    tied, keys = counts[ranks] > 1, ranks * len(x)
    keys[tied] += np.unique(x[tied], axis=0, return_inverse=True)[1].ravel()
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return x[firsts], inverse


def squared_norms(x: Floats) -> Floats:
    return np.einsum("ij,ij->i", x, x)


def squared_distances(a: Floats, b: Floats) -> Floats:
    """A table of all pairs."""
    return (squared_norms(a)[:, None] + squared_norms(b) - 2 * a @ b.T).clip(0)


def unit_rows(x: Floats) -> Floats:
    return x / np.sqrt(squared_norms(x)).clip(1e-12)[:, None]
