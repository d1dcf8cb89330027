"""What a user would write without objatlas, for the jobs that have no script of their own.

python baselines.py NAME ARGUMENTS [--again]

Each imports only what it needs, since start-up is timed. --again times a second call, into a file.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path


def _files(source: str) -> list[Path]:
    return sorted(Path(source).iterdir()) if Path(source).is_dir() else [Path(source)]


@cache
def _array(file: str):
    import numpy as np

    return np.load(file)


def _in_threads(function, items) -> list:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, items))


def bare() -> None:
    pass


def locally(source: str, out: str) -> None:
    import objatlas

    objatlas.discover(source, out)


def walk(folder: str) -> None:
    for parent, _, names in os.walk(folder):
        for name in names:
            os.stat(f"{parent}/{name}")  # noqa: PTH116 (pathlib would slow the baseline)


def copy(folder: str, to: str) -> None:
    import shutil

    shutil.copytree(folder, to)
    os.sync()


def dump(project: str, to: str) -> None:
    """The project's tables, as they are, to a CSV file."""
    import csv
    import sqlite3

    query = "SELECT * FROM entries JOIN assignments USING (content)"
    with Path(to).open("w", newline="") as file:
        csv.writer(file).writerows(sqlite3.connect(f"{project}/objatlas.sqlite").execute(query))


def commit(file: str) -> None:
    import sqlite3

    with sqlite3.connect(file) as database:
        database.execute("CREATE TABLE IF NOT EXISTS edits (details)")
        database.execute("INSERT INTO edits VALUES (zeroblob(500))")


def scores(table: str) -> None:
    import csv

    from scipy.optimize import linear_sum_assignment
    from sklearn import metrics

    with Path(table).open() as file:
        found = [row["category"] for row in csv.DictReader(file)]
    linear_sum_assignment(metrics.cluster.contingency_matrix(found, found), maximize=True)
    metrics.normalized_mutual_info_score(found, found), metrics.adjusted_rand_score(found, found)


def neighbours(vectors: str, source: str) -> None:
    """The notebook's search and prediction: the encoder, then the nearest stored vectors."""
    import numpy as np
    from notebook_recipe import embed

    np.argsort(-embed(_files(source)) @ _array(vectors).T)[:, :10]


def evoc(vectors: str) -> None:
    from evoc import EVoC

    EVoC().fit_predict(_array(vectors))


def kmeans(vectors: str, count: str) -> None:
    from sklearn.cluster import KMeans

    KMeans(int(count), max_iter=20, random_state=0).fit(_array(vectors))


def nearest(vectors: str) -> None:
    from sklearn.neighbors import NearestNeighbors

    NearestNeighbors(n_neighbors=10).fit(rows := _array(vectors)).kneighbors(rows[:5000])


def xpysom(vectors: str, side: str) -> None:
    import numpy as np
    from xpysom import XPySom

    rows = _array(vectors)
    XPySom(int(side), int(side), rows.shape[1], random_seed=0, xp=np).train(rows, 10)


def hesaff(folder: str) -> None:
    import cv2
    import pyhesaff

    _in_threads(lambda path: pyhesaff.detect_feats_in_image(cv2.imread(path, 0)), _files(folder))


def histograms(folder: str, to: str) -> None:
    import numpy as np

    np.save(to, _in_threads(_histogram, _files(folder)))


def by_histogram(stored: str, picture: str) -> None:
    import numpy as np

    np.argsort(-_array(stored) @ _histogram(picture))


def _histogram(path: Path | str):
    import cv2

    lab = cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2Lab)
    counts = cv2.calcHist([lab], [0, 1, 2], None, [5, 10, 10], [0, 256, 28, 228, 28, 228])
    return (counts.ravel() / counts.sum()) ** 0.5


def segment(method: str, source: str, to: str) -> None:
    import numpy as np
    from PIL import Image

    if method == "gabor":
        from gabor_recipe import their_gabor

        function, options = their_gabor, {"regions": 5}
    else:
        from skimage.segmentation import felzenszwalb

        function, options = felzenszwalb, {"scale": 500, "sigma": 0.8, "min_size": 1000}

    def save(path: Path) -> None:
        labels = function(np.asarray(Image.open(path).convert("RGB")), **options)
        Image.fromarray(labels.astype(np.uint8)).save(Path(to, f"{path.stem}.png"))

    Path(to).mkdir()
    _in_threads(save, _files(source))


def presence(model: str, folder: str) -> None:
    import pickle

    from opencv_presence import scores

    scores(pickle.loads(Path(model).read_bytes()), Path(folder))


if __name__ == "__main__":
    name, *arguments = (word for word in sys.argv[1:] if word != "--again")
    globals()[name](*arguments)
    if "--again" in sys.argv:
        start = time.perf_counter()
        globals()[name](*arguments)
        Path("again").write_text(str(time.perf_counter() - start))
