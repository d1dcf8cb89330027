"""The array interfaces beside their peers, on the encoder's vectors. Compilation is not timed."""

import time
from collections.abc import Callable
from functools import partial

import notebook_recipe
import numpy as np
from accuracy import accuracy
from common import folders
from evoc import EVoC
from large_inputs import Real
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors

import objatlas
from objatlas.numeric.map_quality import quantisation_error


def compare(title: str, quality: str, score: Callable, runs: dict[str, Callable]) -> None:
    """The first run is ours."""
    seconds = []
    for name, run in runs.items():
        start = time.perf_counter()
        result = run()
        seconds.append(time.perf_counter() - start)
        print(
            f"{title}, {name}: {seconds[-1]:.2f} s ({seconds[-1] / seconds[0]:.1f} times ours), "
            f"{quality} {score(result):.3f}",
            flush=True,
        )


def race(x: np.ndarray, truth: np.ndarray, words: int) -> None:
    size, short = f"{len(x)} rows", np.ascontiguousarray(x[:, :128])
    error = partial(quantisation_error, short)
    clusterers = {
        "AutoCluster": partial(objatlas.AutoCluster().fit_predict, x),
        "UMAP and HDBSCAN": partial(notebook_recipe.cluster, x),
        "EVoC": partial(EVoC().fit_predict, x),
    }
    compare(size, "accuracy", partial(accuracy, truth), clusterers)
    codebooks = {
        "kmeans": lambda: objatlas.kmeans(short, words, iterations=20).centres,
        "scikit-learn": lambda: (
            KMeans(words, max_iter=20, random_state=0).fit(short).cluster_centers_
        ),
    }
    compare(f"{size}, {words} centres", "quantisation error", error, codebooks)
    searches = {
        "nearest": lambda: np.sqrt(objatlas.nearest(x[:5000], x, 10)[1]),
        "scikit-learn": lambda: NearestNeighbors(n_neighbors=10).fit(x).kneighbors(x[:5000])[0],
    }
    compare(f"{size}, 10 neighbours of up to 5000", "mean distance", np.mean, searches)


def main() -> None:
    arguments = folders(__doc__).parse_args()
    real = Real.load(arguments.data, arguments.work)
    print("Warming up")
    race(real.vectors, real.labels, 10)
    print("Real vectors")
    race(real.vectors, real.labels, 100)
    print("Vectors drawn round real ones")
    drawn = real.draw(60_000, rare_classes=0)
    race(drawn.vectors, drawn.labels, 1000)


if __name__ == "__main__":
    main()
