"""Constellations: the time to learn and to detect, and the recipe's time, accuracy and boxes."""

import pickle
import shutil
import time
from functools import partial
from pathlib import Path

import numpy as np
import speed
from common import folders, link_folder, run_process
from PIL import Image
from scipy.io import loadmat

import objatlas
from objatlas.core.boxes import box_overlaps
from objatlas.core.threads import serial_filters
from objatlas.experiments import datasets, single_classes
from objatlas.metrics.clustering import clustering_scores
from objatlas.metrics.presence import Roc

HERE = Path(__file__).parent
COMMAND = "-m", "objatlas"
FORMS = {
    "default": (),
    "30 regions": ("--regions", 30),
    "Fergus's configuration": ("--paper",),
    "weber": ("--model", "weber"),
}


# A child's peak memory starts from this process's, which the peer makes large.
show = partial(speed.show, memory=False)


def written(pictures: list[np.ndarray], folder: Path, size: tuple[int, int] | None = None) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for number, pixels in enumerate(pictures):
        image = Image.fromarray(pixels)
        image.resize(size or image.size).save(folder / f"{number:04}.jpg", quality=95)
    return folder


def milliseconds(function, count: int) -> str:
    function()
    start = time.perf_counter()
    function()
    return f"{1000 * (time.perf_counter() - start) / count:.1f} ms"


def one_class(data: Path, work: Path) -> None:
    """Airplanes, whose loose shape makes the search longest."""
    from opencv_presence import scores

    (present, test), (absent, other) = (
        [
            written(half, work / f"{name}{side}")
            for side, half in enumerate(
                single_classes.load(single_classes.class_files(data, name)).halves(0)
            )
        ]
        for name in ("airplanes", "clutter")
    )
    file, huge = work / "model", work / "huge"
    written([np.asarray(Image.open(p)) for p in sorted(test.iterdir())[:10]], huge, (4240, 2830))
    show(
        "OpenCV words and an SVM",
        peer := run_process(HERE / "opencv_presence.py", present, absent, file),
    )
    theirs = pickle.loads(file.read_bytes())
    file.unlink()
    with serial_filters():
        accuracy = Roc.of(scores(theirs, test), scores(theirs, other)).equal_error_accuracy
        each = (
            milliseconds(lambda: scores(theirs, test), 100),
            milliseconds(lambda: scores(theirs, huge), 10),
        )
        print(f"  accuracy {accuracy:.3f}; a picture on one core, and of 12 MP:", *each)
    learn = *COMMAND, "constellation", "learn", present, "--background", absent, "--to", file
    for name, flags in FORMS.items():
        show(f"learn, {name}", run_process(*learn, *flags), peer)
        model = objatlas.ConstellationModel.load(file)

        def ours(folder: Path, model: objatlas.ConstellationModel = model) -> np.ndarray:
            return np.array([one.score for one in model.detect(folder, workers=1, progress=False)])

        accuracy = Roc.of(ours(test), ours(other)).equal_error_accuracy
        each = milliseconds(lambda: ours(test), 100), milliseconds(lambda: ours(huge), 10)
        print(f"  accuracy {accuracy:.3f}; a picture on one core, and of 12 MP:", *each)


def mixed(data: Path, work: Path) -> None:
    """The files as they are, for the sake of their true boxes."""
    classes = ("motorbikes", "faces", "airplanes", "cars")
    paths = [path for name in classes for path in single_classes.class_files(data, name)]
    source, truth = link_folder(paths, work / "mixed"), [path.parent.name for path in paths]
    project, labels = work / "mixed.atlas", work / "labels.npy"
    show(
        "OpenCV words and k-means", peer := run_process(HERE / "opencv_bags.py", source, 4, labels)
    )
    print(f"  accuracy {clustering_scores(truth, np.load(labels))['matched_accuracy']:.3f}")
    shutil.rmtree(project, ignore_errors=True)
    command = *COMMAND, "discover", source, "--out", project, "--recipe", "constellation"
    show("the recipe", run_process(*command, "--categories", 4), peer)
    found, annotations = objatlas.open(project).objects, data / "caltech101/Annotations"
    scores = clustering_scores(truth, [one.category for one in found])
    print(f"  accuracy {scores['matched_accuracy']:.3f}")
    hits: dict[str, list[bool]] = {}
    for path, one in zip(paths, found, strict=True):
        file = datasets.annotation_file(annotations, f"{path.parent.name}/{path.name}")
        if file.exists():
            true = loadmat(file)["box_coord"][:, [2, 0, 3, 1]].astype(float)
            hits.setdefault(path.parent.name, []).append(
                box_overlaps(np.array([one.box]), true).max() >= 0.5
            )
    print("  CorLoc:", *(f"{name} {np.mean(own):.3f}" for name, own in hits.items()))


if __name__ == "__main__":
    parts = {"one_class": one_class, "mixed": mixed}
    parser = folders(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.data, arguments.work / "constellations")
