"""The accuracy of boxes, masks, their categories and search."""

import json
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import discover_cached, folders, link_folder
from PIL import Image
from scipy.io import loadmat
from scipy.ndimage import binary_dilation

import objatlas
from objatlas.core.boxes import box_around
from objatlas.core.options import Running
from objatlas.experiments import datasets, r_caltech
from objatlas.metrics.clustering import confusion
from objatlas.objects.choice import Examples

SCORES = ("found_objects", "corloc", "ap50", "recall", "precision", "matched_accuracy", "mask_iou")
SEED = 7  # The method was tuned on draws with other seeds.


class Bench:
    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work, self.caltech = data, work, datasets.caltech101(data)
        self.voc = data / "voc2007"

    def find(self, source: Path, name: str) -> objatlas.Project:
        out = self.work / f"objects-{name}.atlas"
        return objatlas.discover(source, out, objects=True, regroup=True, progress=False)

    def score(self, name: str, source: Path, truth: Path) -> objatlas.Project:
        def alone(examples, proposals, own=None):
            return proposals.merits_alone() - 0.5  # which leaves about as many objects

        with patch.object(Examples, "merits", alone):
            report(f"{name}, each picture alone", self.find(source, name).evaluate(truth).scores)
        report(name, (project := self.find(source, name)).evaluate(truth).scores)
        return project

    def coco(self, name: str, boxes: dict[str, list[tuple[str, tuple]]]) -> Path:
        annotations = [
            {"image_id": path, "category_id": kind, "bbox": [x1, y1, x2 - x1, y2 - y1]}
            for path, some in boxes.items()
            for kind, (x1, y1, x2, y2) in some
        ]
        images = [{"id": path, "file_name": path} for path in boxes]
        file = self.work / f"{name}.json"
        file.write_text(json.dumps({"images": images, "annotations": annotations}))
        return file

    def photographs(self) -> None:
        self.score("voc", self.voc / "JPEGImages", self.voc / "Annotations")
        self.score("ecssd", self.data / "ecssd/images", self.data / "ecssd/masks")

    def caltech_boxes(self) -> None:
        sample, boxes = self.caltech.sample(10, None, SEED), {}
        source = link_folder([sample.folder / path for path in sample.paths], self.work / "c101")
        for link, kind, path in zip(
            sorted(source.iterdir()), sample.classes, sample.paths, strict=True
        ):
            file = datasets.annotation_file(self.data / "caltech101/Annotations", path)
            y1, y2, x1, x2 = loadmat(file)["box_coord"].ravel().tolist()
            boxes[link.name] = [(kind, (x1 - 1, y1 - 1, x2, y2))]
        self.score("caltech", source, self.coco("caltech", boxes))

    def scenes(self) -> None:
        """Five objects apart on a landscape: of one class in every second scene, else mixed."""
        rng, sample = np.random.default_rng(SEED), self.caltech.sample(None, 20, SEED)
        outlines, grounds = datasets.contours(sample, self.data), datasets.landscapes(self.data)
        (source := self.work / "five").mkdir(exist_ok=True)
        boxes = {}
        for number in range(120):
            kind = "" if number % 2 else rng.choice(sample.classes) + "/"
            choices = [path for path in outlines if path.startswith(kind)]
            ground = Image.open(grounds.folder / rng.choice(grounds.paths)).convert("RGB")
            pixels, taken = np.asarray(ground), np.zeros((r_caltech.CANVAS,) * 2, bool)
            placed = boxes[f"{number}.jpg"] = []
            while len(placed) < 5:
                path = rng.choice(choices)
                cutting = np.asarray(Image.open(sample.folder / path).convert("RGB"))
                trial, mask = r_caltech.randomise(cutting, outlines[path], pixels, rng, (0.18, 0.3))
                if not taken[mask > 0].any():
                    pixels, taken = trial, taken | binary_dilation(mask > 0, iterations=10)
                    placed.append((path.partition("/")[0], box_around(mask > 127)))
            Image.fromarray(pixels).save(source / f"{number}.jpg", quality=92)
        paths = [one.path for one in self.score("five", source, self.coco("five", boxes)).objects]
        print(f"exactly five objects in {np.mean([paths.count(p) == 5 for p in boxes]):.2f}")

    def emptiness(self) -> None:
        grounds = datasets.landscapes(self.data).sample(20, None, SEED)
        for name, files in {
            "landscapes": [grounds.folder / path for path in grounds.paths],
            "steel": sorted((self.data / "steel-defects").glob("*/*"))[::5],
        }.items():
            project = self.find(link_folder(files, self.work / name), name)
            best = [one.score for one in project.objects if one.number == 0]
            none, low = len(files) - len(best), sum(score < 0.5 for score in best)
            print(f"{name}: of {len(files)}, {none} have no object and {low} only low scores")

    def small_objects(self) -> None:
        sample = self.caltech.sample(20, None, SEED)
        outlines, grounds = datasets.contours(sample, self.data), datasets.landscapes(self.data)
        scenes = r_caltech.Scenes(sample, outlines, grounds, SEED, r_caltech.SMALL_SIZES)
        scenes.write(self.work / "small", Running(progress=False))
        source = self.work / "small/full"
        whole = objatlas.discover(source, self.work / "small.atlas", progress=False)
        for name, project in {"pictures": whole, "objects": self.find(source, "small")}.items():
            placed = [item for item in project.items if item.category is not None]
            counts = confusion(
                [class_of(i.path) for i in placed], [i.category for i in placed]
            ).counts
            accuracy = counts.trace() / len(project.items)  # No object counts as an error.
            print(
                f"r-Caltech, {name}: accuracy {accuracy:.3f}, {len(project.categories)} categories"
            )
            print(f"  precision at 10: {precision_at_10(project, class_of, 300):.3f}", flush=True)

    def search(self) -> None:
        project = discover_cached([self.caltech.folder / p for p in self.caltech.paths], self.work)
        classes = self.caltech.classes
        precision = precision_at_10(project, lambda link: classes[int(Path(link).stem)], 500)
        print(f"Caltech-101: precision at 10 is {precision:.3f}")


def class_of(path: str) -> str:
    return path.partition("/")[0]


def precision_at_10(project: objatlas.Project, class_of, queries: int) -> float:
    """By whole pictures of the project, which are left out of their own hits."""
    shares = []
    for path in np.random.default_rng(SEED).permutation([i.path for i in project.items])[:queries]:
        hits = [hit for hit in project.search(str(path), top=11, locate=False) if hit.path != path]
        shares.append(np.mean([class_of(hit.path) == class_of(path) for hit in hits[:10]]))
    return float(np.mean(shares))


def report(name: str, scores: dict[str, float]) -> None:
    listed = ", ".join(f"{key} {round(scores[key], 3)}" for key in SCORES if key in scores)
    print(f"{name}: {listed}", flush=True)


if __name__ == "__main__":
    parts = [
        "photographs",
        "scenes",
        "emptiness",
        "caltech_boxes",
        "small_objects",
        "search",
    ]
    parser = folders(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    for part in arguments.parts:
        getattr(Bench(arguments.data, arguments.work), part)()
