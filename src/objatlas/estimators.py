"""scikit-learn estimators over plain arrays."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from objatlas.categories.auto import Collection, find_categories, other_levels
from objatlas.categories.classifier import Classifier
from objatlas.categories.space import Space
from objatlas.core.devices import choose_device
from objatlas.core.threads import serial_algebra
from objatlas.core.types import Floats, Ints, Lattice, Prototypes
from objatlas.numeric import map_quality
from objatlas.numeric.groups import distinct_rows, group_means
from objatlas.numeric.lattice import u_matrix
from objatlas.numeric.nearest import Device, winners
from objatlas.numeric.neural_gas import train_neural_gas
from objatlas.numeric.som import train_som


def _rows(estimator: BaseEstimator, X: ArrayLike, *, fitting: bool = False) -> Floats:
    if not fitting:
        check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=[np.float64, np.float32], reset=fitting)


class _Quantiser(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """What the estimators share that stand for each row by its nearest unit."""

    random_state: int | np.random.RandomState | None
    device: str

    def _train(self, rows: Floats, seed: int, device: Device) -> Prototypes:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        rows = _rows(self, X, fitting=True)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        self.cluster_centers_ = self._train(rows, seed, choose_device(self.device)).centres
        self._n_features_out = len(self.cluster_centers_)
        self.labels_ = self._winners(rows)
        return self

    def _winners(self, rows: Floats) -> Ints:
        return winners(rows, self.cluster_centers_, choose_device(self.device))

    def predict(self, X: ArrayLike) -> Ints:
        """Each row's best-matching unit. On a map, `divmod(unit, cols)` is its cell."""
        return self._winners(_rows(self, X))

    def fit_predict(self, X: ArrayLike, y: object = None) -> Ints:
        return self.fit(X).labels_

    def transform(self, X: ArrayLike) -> Floats:
        """(n, units) distances to every unit."""
        return cdist(_rows(self, X), self.cluster_centers_)

    def quantization_error(self, X: ArrayLike) -> float:
        """The mean distance from a row to its best-matching unit."""
        return map_quality.quantisation_error(
            _rows(self, X), self.cluster_centers_, choose_device(self.device)
        )

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The negated quantisation error, so that higher is better."""
        return -self.quantization_error(X)


class SOM(_Quantiser):
    """A batch self-organising map with a Gaussian neighbourhood.

    Parameters
    ----------
    shape : (rows, cols)
    epochs : passes over the data.
    topology : "sheet", "torus", or "ring", which needs a shape of (1, units).
    lattice : "rectangular" or "hexagonal".
    radius, final_radius : the Gaussian's deviation in the first and last epoch, in cells.
        `radius` defaults to a quarter of the longer side, and `final_radius` to
        0.5 * (2 * radius) ** (1.4 / epochs). A lower one fits closer and twists the map more.
    exact : follow the textbook rule in every epoch, without the shortcuts of the early ones.
    init : "pca", "random" rows of the data, or (rows * cols, features) weights.
    random_state : seeds those rows, and the samples of the early epochs.
    device : "auto", "cpu", "cuda", "cuda:N" or "mps".

    Attributes
    ----------
    cluster_centers_ : (rows * cols, features) weights, row by row.
    labels_ : the unit of each training row. Units that win no row leave gaps.
    """

    def __init__(
        self,
        shape: tuple[int, int] = (10, 10),
        *,
        epochs: int = 20,
        topology: str = "sheet",
        lattice: str = "rectangular",
        radius: float | None = None,
        final_radius: float | None = None,
        init: str | Floats = "pca",
        exact: bool = False,
        random_state: int | np.random.RandomState | None = 0,
        device: str = "auto",
    ) -> None:
        self.shape = shape
        self.epochs = epochs
        self.topology = topology
        self.lattice = lattice
        self.radius = radius
        self.final_radius = final_radius
        self.init = init
        self.exact = exact
        self.random_state = random_state
        self.device = device

    def _make_lattice(self) -> Lattice:
        if self.topology not in ("sheet", "torus", "ring"):
            raise ValueError(f"topology must be 'sheet', 'torus' or 'ring', not {self.topology!r}")
        if self.lattice not in ("rectangular", "hexagonal"):
            raise ValueError(f"lattice must be 'rectangular' or 'hexagonal', not {self.lattice!r}")
        if np.shape(self.shape) != (2,) or np.asarray(self.shape).dtype.kind not in "iu":
            raise ValueError(f"shape must be two whole numbers, (rows, cols), not {self.shape!r}")
        rows, cols = map(int, self.shape)
        if self.topology == "ring" and rows != 1:
            raise ValueError(f"a ring has one row: use shape=(1, {rows * cols})")
        return Lattice(rows, cols, self.topology != "sheet", self.lattice == "hexagonal")

    def _train(self, rows: Floats, seed: int, device: Device) -> Prototypes:
        self._lattice = self._make_lattice()
        return train_som(
            rows,
            self._lattice,
            epochs=self.epochs,
            radius=self.radius,
            final_radius=self.final_radius,
            init=self.init,
            exact=self.exact,
            seed=seed,
            device=device,
        )

    def topographic_error(self, X: ArrayLike) -> float:
        """The share of rows whose two best units do not touch, by an edge or a corner."""
        return map_quality.topographic_error(
            _rows(self, X), self.cluster_centers_, self._lattice, choose_device(self.device)
        )

    def u_matrix(self) -> Floats:
        """(rows, cols): each unit's mean distance to the units that share an edge with it."""
        check_is_fitted(self)
        return u_matrix(self.cluster_centers_, self._lattice)


class NeuralGas(_Quantiser):
    """Batch neural gas: like a map, but a unit's neighbours are whichever lie near it in the data.

    Parameters
    ----------
    n_clusters : the number of units.
    epochs : passes over the data.
    random_state : seeds the choice of the rows at which the units start.
    device : "auto", "cpu", "cuda", "cuda:N" or "mps".

    Attributes
    ----------
    cluster_centers_ : (n_clusters, features) weights.
    labels_ : the unit of each training row. Units that win no row leave gaps.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        epochs: int = 30,
        random_state: int | np.random.RandomState | None = 0,
        device: str = "auto",
    ) -> None:
        self.n_clusters = n_clusters
        self.epochs = epochs
        self.random_state = random_state
        self.device = device

    def _train(self, rows: Floats, seed: int, device: Device) -> Prototypes:
        return train_neural_gas(rows, self.n_clusters, epochs=self.epochs, seed=seed, device=device)


class AutoCluster(ClusterMixin, BaseEstimator):
    """Clustering that chooses the number of clusters itself. One is a valid answer.

    It has no randomness, the order of the rows does not matter, and equal rows count once.
    Distances are Euclidean: normalise embeddings that should be compared by cosine.

    Parameters
    ----------
    n_clusters : fixes the number instead.
    device : "auto", "cpu", "cuda", "cuda:N" or "mps".

    Attributes
    ----------
    labels_ : from 0, largest cluster first.
    n_clusters_ : how many there are.
    confidence_ : from 0 to 1, for each row.
    levels_ : nested labellings by level; -1 and -2 are coarser, 1 and 2 finer.
    cluster_centers_ : each cluster's mean.
    """

    def __init__(self, n_clusters: int | None = None, *, device: str = "auto") -> None:
        self.n_clusters = n_clusters
        self.device = device

    @serial_algebra()
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        # Sorting the rows is what makes their order irrelevant.
        rows, inverse = distinct_rows(_rows(self, X, fitting=True))
        self._space = Space.fit(rows)
        collection = Collection.of(self._space.embed(rows), choose_device(self.device))
        labels = find_categories(collection, self.n_clusters)
        self._classifier = Classifier.fit(collection.points, labels)
        self.labels_ = labels[inverse]
        self.n_clusters_ = int(labels.max()) + 1
        self.confidence_ = self._classifier.confidence(collection.points, labels)[inverse]
        self.levels_ = {k: v[inverse] for k, v in other_levels(collection, labels).items()}
        self.cluster_centers_ = group_means(rows, labels)
        return self

    def predict(self, X: ArrayLike) -> Ints:
        """The best cluster for each row."""
        rows = _rows(self, X)
        return self._classifier.predict(self._space.embed(rows))
