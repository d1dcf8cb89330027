"""The usual script for whether a picture holds an object: SIFT words and a linear SVM.

It does not say where. python opencv_presence.py PICTURES BACKGROUNDS MODEL
"""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from opencv_bags import sift
from sklearn.cluster import MiniBatchKMeans
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

WORDS = 500


def histograms(codebook: MiniBatchKMeans, pictures: list[np.ndarray]) -> np.ndarray:
    return normalize([np.bincount(codebook.predict(rows), minlength=WORDS) for rows in pictures])


def scores(model: tuple[MiniBatchKMeans, LinearSVC], folder: Path) -> np.ndarray:
    codebook, classifier = model
    return classifier.decision_function(
        histograms(codebook, [*map(sift, sorted(folder.iterdir()))])
    )


def main() -> None:
    present, absent = (sorted(Path(folder).iterdir()) for folder in sys.argv[1:3])
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
        pictures = list(pool.map(sift, present + absent))
    codebook = MiniBatchKMeans(WORDS, batch_size=4096, random_state=0).fit(np.concatenate(pictures))
    truth = np.arange(len(pictures)) < len(present)
    classifier = LinearSVC().fit(histograms(codebook, pictures), truth)
    Path(sys.argv[3]).write_bytes(pickle.dumps((codebook, classifier)))


if __name__ == "__main__":
    main()
