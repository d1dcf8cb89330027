"""The whole bof recipe beside the usual OpenCV script: whole processes, and their accuracy."""

import shutil
from pathlib import Path

import numpy as np
from common import folders, link_folder, run_process

import objatlas
from objatlas.metrics.clustering import clustering_scores

PEER = Path(__file__).with_name("opencv_bags.py")


def main() -> None:
    arguments = folders(__doc__).parse_args()
    data, work = arguments.data, arguments.work
    project, labels = work / "bof.atlas", work / "labels.npy"
    classes = sorted(data.glob("caltech101/101_ObjectCategories/*"))
    sets = {
        "corel": sorted(data.glob("corel/*/*")),
        "steel-defects": sorted(data.glob("steel-defects/*/*")),
        "caltech256-20": sorted(data.glob("caltech256-20/*/*")),
        "caltech101, every third class": [
            p for c in classes[::3] for p in sorted(c.iterdir())[:50]
        ],
    }

    def fresh(*command: object) -> str:
        shutil.rmtree(project, ignore_errors=True)
        return "{:.1f} s, {:.0f} MB".format(*run_process(*command))

    for name, paths in sets.items():
        source, truth = link_folder(paths, work / "bof-links"), [p.parent.name for p in paths]
        count = len(set(truth))
        command = "-m", "objatlas", "discover", source, "--out", project, "--recipe", "bof"

        def scores(found: object = None, truth: list[str] = truth) -> str:
            items = [] if found is not None else objatlas.open(project).items
            result = clustering_scores(truth, [item.category for item in items] or found)
            return f"accuracy {result['matched_accuracy']:.3f} in {result['found_categories']}"

        print(f"{name}: {len(paths)} pictures of {count} classes")
        print("  OpenCV script:", fresh(PEER, source, count, labels), scores(np.load(labels)))
        print("  command:", fresh(*command, "--categories", count), scores())
        print(f"  count not given: {run_process(*command).seconds:.1f} s more,", scores())
        seconds, _ = run_process(*command, "--categories", count, "--words", "auto")
        words = len(objatlas.open(project).codebook())
        print(f"  --words auto: {words} words, {seconds:.1f} s more,", scores(), flush=True)


if __name__ == "__main__":
    main()
