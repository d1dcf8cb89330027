"""The three segmenters beside scikit-image: how right, how fast, and how much memory they take.

Times for a picture are on one core, after a first call. Whole commands have every core.
"""

import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from common import Measured, folders, link_folder, run_process
from PIL import Image
from threadpoolctl import threadpool_limits

METHODS = "gabor", "gmrf", "blobworld"
SIZES = (480, 320), (2000, 1500), (4000, 3000)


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


def command(source: Path, work: Path, method: str, *more: object) -> Measured:
    shutil.rmtree(to := work / "segmented", ignore_errors=True)  # or it would resume
    return run_process("-m", "objatlas", "segment", source, "--method", method, "--to", to, *more)


def report(title: str, measured: Measured) -> None:
    print(f"{title}: {measured.seconds:.2f} s, {measured.megabytes:.0f} MB", flush=True)


def whole_commands(photographs: list[Path], work: Path) -> None:
    folder = link_folder(photographs, work / "photographs")
    files = [work / f"{width}x{height}.jpg" for width, height in SIZES]
    for file, size in zip(files, SIZES, strict=True):
        Image.open(photographs[0]).resize(size, Image.Resampling.BICUBIC).save(file, quality=90)
    for method in METHODS:
        shutil.rmtree(compiled := work / "compiled", ignore_errors=True)
        os.environ["NUMBA_CACHE_DIR"] = str(compiled)
        report(f"{method}, the first run ever, {files[0].stem}", command(files[0], work, method))
        for file in files:
            report(f"{method}, {file.stem}", command(file, work, method))
        report(f"{method}, {len(photographs)} photographs", command(folder, work, method))
        report(f"{method}, the same on one thread", command(folder, work, method, "--workers", 1))
    del os.environ["NUMBA_CACHE_DIR"]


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
    whole_commands(sorted(arguments.data.glob("bsds500/images/*.jpg")), arguments.work)
    beside_the_peers(arguments.data)


if __name__ == "__main__":
    main()
