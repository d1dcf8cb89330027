"""Time and memory of the main job, as whole processes, beside the notebook recipe."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import Measured, folders, link_folder, run_process
from PIL import Image
from suite import HEADLINE

RECIPE = Path(__file__).with_name("notebook_recipe.py")
PEAK = RECIPE.with_name("peak.py")
FROM_PYTHON = "import sys, objatlas; objatlas.discover(*sys.argv[1:])"


class Bench:
    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work, self.project = data, work, work / "speed.atlas"
        self.pictures = sorted((data / HEADLINE["caltech101"]).glob("*/*"))

    def folder(self, count: int) -> Path:
        chosen = np.random.default_rng(0).permutation(len(self.pictures))[:count]
        return link_folder([self.pictures[i] for i in chosen], self.work / "speed-links")

    def discover(self, source: Path, *options: object, fresh: bool = True) -> Measured:
        if fresh:
            shutil.rmtree(self.project, ignore_errors=True)
        return run_process("-m", "objatlas", "discover", source, "--out", self.project, *options)

    def compare(self, count: int, label: str = "") -> Measured:
        source = self.folder(count)
        show(f"{count} pictures{label}, recipe", peer := run_process(RECIPE, source))
        show(f"{count} pictures{label}, command", ours := self.discover(source), peer)
        return ours

    def recipe(self, label: str = "") -> None:
        self.peak(1000 / self.compare(1000, label).seconds)

    def older_processor(self) -> None:
        """Both sides held to AVX2, which has neither bfloat16 nor VNNI."""
        with patch.dict(os.environ, ONEDNN_MAX_CPU_ISA="AVX2", ATEN_CPU_CAPABILITY="avx2"):
            self.recipe(", AVX2")

    def peak(self, *whole_process: float) -> None:
        subprocess.run([sys.executable, PEAK, *map(str, whole_process)], check=True)

    def few(self) -> None:
        self.compare(100)

    def python(self) -> None:
        for count in (100, 1000):
            shutil.rmtree(self.project, ignore_errors=True)
            measured = run_process("-c", FROM_PYTHON, self.folder(count), self.project)
            show(f"{count} pictures, Python", measured)

    def growth(self) -> None:
        small = self.discover(self.folder(500))
        source = self.folder(5000)
        large = self.discover(source)
        show("500 pictures", small)
        show("5000 pictures", large)
        print(f"memory per added picture: {(large.megabytes - small.megabytes) / 4.5:.1f} KB")
        show("5000 pictures, unchanged rerun", self.discover(source, fresh=False))
        for name, arguments in {
            "export": ("--to", self.work / "speed.csv"),
            "evaluate": ("--truth", self.work / "speed.csv"),
        }.items():
            show(
                f"5000 pictures, {name}",
                run_process("-m", "objatlas", name, self.project, *arguments),
            )
        corel = self.data / HEADLINE["corel"]
        show("predict 300 more", run_process("-m", "objatlas", "predict", self.project, corel))
        (source / "more").symlink_to(corel.resolve())
        show("add 300 more", self.discover(source, fresh=False))

    def large_files(self) -> None:
        cards, scans = self.work / "12-megapixel", self.work / "scans"
        photos = sorted((self.data / "voc2007/JPEGImages").iterdir())
        if not scans.exists():
            # A child's peak memory starts from its parent's, so this process must stay small.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_large_files, photos, cards, scans).result()
        size = np.mean([path.stat().st_size for path in cards.iterdir()]) / 1e6
        small = self.discover(self.data / "voc2007/JPEGImages")
        show(f"{len(photos)} small JPEGs", small)
        show(f"the same at 12 megapixels, {size:.1f} MB each", self.discover(cards), small)
        one = self.discover(self.folder(1))
        show("1 picture", one)
        show("4 scans of 200 megapixels", self.discover(scans))

    def help(self) -> None:
        runs = sorted(run_process("-m", "objatlas", "--help") for _ in range(9))
        show("--help, median of 9", runs[4])


def write_large_files(photos: list[Path], cards: Path, scans: Path) -> None:
    """Enlarged photographs. Grain brings a 12-megapixel JPEG to about 3 MB."""
    cards.mkdir(exist_ok=True)
    grain = np.random.default_rng(0).normal(0, 5, (3000, 4000, 1)).astype(np.int16)
    for photo in photos:
        pixels = (np.asarray(Image.open(photo).resize((4000, 3000))) + grain).clip(0, 255)
        Image.fromarray(pixels.astype(np.uint8)).save(cards / photo.name, quality=90)
    scans.mkdir()
    for photo, suffix in zip(photos, (".png", ".tif", ".jpg", ".png"), strict=False):
        scan = Image.open(photo).resize((16_330, 12_250), Image.Resampling.NEAREST)
        scan.save(scans / (photo.stem + suffix))


def show(name: str, measured: Measured, peer: Measured | None = None, memory: bool = True) -> None:
    size = f", {measured.megabytes:.0f} MB" * memory
    ratio = f", {peer.seconds / measured.seconds:.2f} times as fast" if peer else ""
    print(f"{name}: {measured.seconds:.2f} s{size}{ratio}", flush=True)


if __name__ == "__main__":
    parts = ["help", "peak", "few", "recipe", "older_processor", "python", "growth", "large_files"]
    parser = folders(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    for part in arguments.parts:
        getattr(Bench(arguments.data, arguments.work), part)()
