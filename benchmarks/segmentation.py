"""The three segmenters beside scikit-image: how right, how fast, and how much memory they take.

Times for a picture are on one core, after a first call. Whole commands have every core.
"""

import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from common import folders, run_process
from PIL import Image
from speed import show
from threadpoolctl import threadpool_limits

METHODS = "gabor", "gmrf", "blobworld"


def compare(title: str, pictures: list, sides: dict[str, Callable], score: Callable) -> None:
    """The sides take turns on each picture, so that a busy moment slows them all."""
    seconds, scores = np.zeros((2, len(sides), len(pictures)))
    for side in sides.values():
        side(pictures[0].pixels)
    for number, picture in enumerate(pictures):
        for row, side in enumerate(sides.values()):
            start = time.perf_counter()
            labels = side(picture.pixels)
            seconds[row, number] = time.perf_counter() - start
            scores[row, number] = score(labels, picture.truths)
    for name, times, own in zip(sides, seconds, scores, strict=True):
        print(
            f"{title}, {name}: {score.__name__} {own.mean():.3f}, {1e3 * times.mean():.0f} ms a "
            f"picture (at most {1e3 * times.max():.0f}), {seconds[0].sum() / times.sum():.1f} "
            "times the peer's speed",
            flush=True,
        )


def large_file(photograph: Path, work: Path) -> None:
    file, to = work / "4000x3000.jpg", work / "segmented"
    Image.open(photograph).resize((4000, 3000), Image.Resampling.BICUBIC).save(file, quality=90)
    for method in METHODS:
        for source in (photograph, file):  # The first compiles.
            shutil.rmtree(to, ignore_errors=True)  # or it would resume
            taken = run_process("-m", "objatlas", "segment", source, "--method", method, "--to", to)
        show(f"{method}, 12 megapixels", taken)


def beside_the_peers(data: Path) -> None:
    from gabor_recipe import their_gabor
    from skimage.segmentation import felzenszwalb

    from objatlas import segmentation
    from objatlas.core.threads import serial_filters
    from objatlas.experiments.segmentation_data import bsds500, outex
    from objatlas.metrics.segmentation import covering, pixel_accuracy

    ours = {method: getattr(segmentation, method) for method in METHODS}
    with serial_filters(), threadpool_limits(1):
        sides = {"scikit-image": their_gabor, **ours}
        told = {name: partial(side, regions=5) for name, side in sides.items()}
        compare("Outex, five regions given", outex(data), told, pixel_accuracy)
        peer = {"Felzenszwalb": partial(felzenszwalb, scale=500, sigma=0.8, min_size=1000)}
        compare("BSDS500", bsds500(data), peer | ours, covering)


def main() -> None:
    arguments = folders(__doc__).parse_args()
    # Before the large imports, since a child's peak memory starts from its parent's.
    large_file(min(arguments.data.glob("bsds500/images/*.jpg")), arguments.work)
    beside_the_peers(arguments.data)


if __name__ == "__main__":
    main()
