"""The three segmenters on a photograph that scikit-learn ships, and Gabor's on two gratings."""

import numpy as np
from sklearn.datasets import load_sample_image

from objatlas.metrics.segmentation import pixel_accuracy
from objatlas.segmentation import blobworld, gabor, gmrf

for method in (gmrf, blobworld, gabor):
    print(method.__name__, method(load_sample_image("flower.jpg")).max() + 1, "regions")

y, x = np.mgrid[:256, :256]
disc = np.hypot(x - 128, y - 128) < 70
gratings = (128 + 60 * np.sin(np.where(disc, x, y))).astype(np.uint8)
print("gratings:", pixel_accuracy(gabor(gratings, regions=2), disc))
