"""How good the array interfaces' results are beside their peers', on the encoder's vectors."""

import notebook_recipe
import numpy as np
from accuracy import accuracy
from common import folders
from evoc import EVoC
from large_inputs import Real
from sklearn.cluster import KMeans

import objatlas
from objatlas.numeric.map_quality import quantisation_error


def compare(x: np.ndarray, truth: np.ndarray, count: int) -> None:
    for name, cluster in {
        "AutoCluster": objatlas.AutoCluster().fit_predict,
        "UMAP and HDBSCAN": notebook_recipe.cluster,
        "EVoC": EVoC().fit_predict,
    }.items():
        print(f"{len(x)} rows, {name}: accuracy {accuracy(truth, cluster(x)):.3f}", flush=True)
    for name, centres in {
        "kmeans": objatlas.kmeans(x, count, iterations=20).centres,
        "scikit-learn": KMeans(count, max_iter=20, random_state=0).fit(x).cluster_centers_,
    }.items():
        print(f"{count} centres, {name}: quantisation error {quantisation_error(x, centres):.3f}")


if __name__ == "__main__":
    arguments = folders(__doc__).parse_args()
    real = Real.load(arguments.data, arguments.work)
    compare(real.vectors, real.labels, 100)
    drawn = real.draw(60_000, rare_classes=0)
    compare(drawn.vectors, drawn.labels, 300)
