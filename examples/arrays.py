"""The estimators on plain vectors: the handwritten digits that scikit-learn ships."""

from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

import objatlas

vectors, digits = load_digits(return_X_y=True)

found = objatlas.AutoCluster().fit(vectors)
agreement = adjusted_rand_score(digits, found.labels_)
print(f"AutoCluster: {found.n_clusters_} clusters, adjusted Rand index {agreement:.2f}")

som = objatlas.SOM(shape=(8, 10), lattice="hexagonal").fit(vectors)
print(f"SOM: quantisation error {som.quantization_error(vectors):.1f}")
print("the first digit's cell:", divmod(int(som.labels_[0]), 10))

gas = objatlas.NeuralGas(n_clusters=80).fit(vectors)
print(f"neural gas: quantisation error {gas.quantization_error(vectors):.1f}")

_, squared_distances = objatlas.nearest(vectors, objatlas.kmeans(vectors, 80).centres)
print(f"k-means: quantisation error {(squared_distances**0.5).mean():.1f}")
