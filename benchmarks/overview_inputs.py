"""The inputs of overview.py, made once in a folder of their own.

python overview_inputs.py --data DATA --work SCRATCH FOLDER SEED
"""

import shutil
from pathlib import Path

import numpy as np
from baselines import histograms
from common import folders, link_folder, run_process
from large_inputs import Real
from large_project import large_project

import objatlas
from objatlas.experiments.single_classes import class_files

PHOTOGRAPHS = "caltech101/101_ObjectCategories", "caltech256-20", "corel", "voc2007/JPEGImages"
LARGE = 100_000


def make_folders(data: Path, here: Path, rng: np.random.Generator) -> None:
    found = [path for name in PHOTOGRAPHS for path in sorted((data / name).rglob("*.jpg"))]
    pictures = list(rng.permutation(found))
    for count in (1, 30, 100, 300, 1000):
        link_folder(pictures[:count], here / f"pictures-{count}")
    link_folder(pictures[-20:], here / "new")
    for count in (20, 200):
        for part in ("JPEGImages", "Annotations"):
            (folder := here / f"voc-{count}" / part).mkdir(parents=True)
            for file in sorted((data / "voc2007" / part).iterdir())[:count]:
                (folder / file.name).symlink_to(file.resolve())
    kinds = {
        name: list(rng.permutation(class_files(data, name)))
        for name in ("motorbikes", "faces", "airplanes", "cars", "clutter")
    }
    for count in (25, 150):
        for name in ("motorbikes", "clutter"):
            link_folder(kinds[name][:count], here / f"{name}-{count}")
        mixed = [path for name in list(kinds)[:4] for path in kinds[name][:count]]
        link_folder(mixed, here / f"mixed-{4 * count}")


def make_projects(real: Real, work: Path, here: Path) -> None:
    shutil.copytree(large_project(real, LARGE, 128, work), here / f"{LARGE}.atlas")
    (here / f"pictures-{LARGE}").symlink_to(objatlas.open(here / f"{LARGE}.atlas").source)
    for count in (100, 1000):
        source, out = here / f"pictures-{count}", here / f"{count}.atlas"
        objatlas.discover(source, out)
        shutil.copytree(out, indexed := here / f"blobs-{count}.atlas")
        objatlas.open(indexed).search("000000.jpg", by="blobs")
        histograms(source, here / f"histograms-{count}.npy")
    for count in (30, 300):
        objatlas.discover(here / f"pictures-{count}", here / f"objects-{count}.atlas", objects=True)
    for count in (1000, LARGE):
        project = objatlas.open(here / f"{count}.atlas")
        np.save(here / f"vectors-of-{count}.npy", project.vectors())
        project.export("csv", here / f"truth-{count}.csv")


def make_models(here: Path) -> None:
    pair = here / "motorbikes-150", here / "clutter-150"
    objatlas.ConstellationModel.learn(*pair).save(here / "ours.constellation")
    run_process(Path(__file__).with_name("opencv_presence.py"), *pair, here / "theirs.pickle")


def main() -> None:
    parser = folders(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("seed", type=int)
    given = parser.parse_args()
    shutil.rmtree(here := given.folder, ignore_errors=True)
    make_folders(given.data, here, np.random.default_rng(given.seed))
    real = Real.load(given.data, given.work)
    for count in (5000, 60_000):
        np.save(here / f"vectors-{count}.npy", real.draw(count, given.seed, 0).vectors)
    make_projects(real, given.work, here)
    make_models(here)
    (here / "complete").touch()


if __name__ == "__main__":
    main()
