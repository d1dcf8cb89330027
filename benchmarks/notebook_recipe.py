"""The peer: what people run in a notebook today. DINOv2 by transformers, UMAP, then HDBSCAN.

python benchmarks/notebook_recipe.py FOLDER
"""

import sys
import warnings
from functools import cache
from pathlib import Path

import numpy as np

MODEL = "facebook/dinov2-with-registers-small"
BATCH = 16


@cache
def load_model():
    from transformers import AutoModel

    return AutoModel.from_pretrained(MODEL).eval()


def embed(paths: list[Path]) -> np.ndarray:
    import torch
    from PIL import Image

    model = load_model()
    mean, deviation = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    tokens = []
    for start in range(0, len(paths), BATCH):
        images = [Image.open(path).convert("RGB") for path in paths[start : start + BATCH]]
        pixels = torch.from_numpy(np.stack([image.resize((224, 224)) for image in images]))
        with torch.inference_mode():
            output = model(pixel_values=((pixels / 255 - mean) / deviation).permute(0, 3, 1, 2))
        tokens.append(torch.nn.functional.normalize(output.pooler_output).numpy())
    return np.concatenate(tokens)


def cluster(vectors: np.ndarray, seed: int | None = None) -> np.ndarray:
    from sklearn.cluster import HDBSCAN
    from sklearn.neighbors import KNeighborsClassifier
    from umap import UMAP

    with warnings.catch_warnings(action="ignore"):
        reducer = UMAP(n_components=10, min_dist=0, metric="cosine", random_state=seed)
        points = reducer.fit_transform(vectors)
        labels = HDBSCAN(min_cluster_size=15).fit_predict(points)
    noise = labels < 0
    if noise.all():
        return np.zeros(len(labels), int)
    if noise.any():
        neighbour = KNeighborsClassifier(1).fit(points[~noise], labels[~noise])
        labels[noise] = neighbour.predict(points[noise])
    return labels


if __name__ == "__main__":
    files = sorted(path for path in Path(sys.argv[1]).rglob("*") if path.is_file())
    print(len(set(cluster(embed(files)))), "categories")
