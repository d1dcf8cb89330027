"""The main job at its edges: the processor's peak, an older one, many files and large ones."""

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

    def peak(self) -> None:
        rate = 1000 / self.discover(self.folder(1000)).seconds
        subprocess.run([sys.executable, PEAK, str(rate)], check=True)

    def older_processor(self) -> None:
        """Both sides held to AVX2, which has neither bfloat16 nor VNNI."""
        held = {
            "ONEDNN_MAX_CPU_ISA": "AVX2",
            "ATEN_CPU_CAPABILITY": "avx2",
            "NUMBA_CPU_NAME": "haswell",
            "NUMBA_CPU_FEATURES": "",
        }
        with patch.dict(os.environ, held):
            self.discover(few := self.folder(30))  # Both sides compile their kernels for it.
            run_process(RECIPE, few)
            source = self.folder(1000)
            show("1000 pictures on AVX2, recipe", peer := run_process(RECIPE, source))
            show("1000 pictures on AVX2, command", ours := self.discover(source), peer)
            subprocess.run([sys.executable, PEAK, str(1000 / ours.seconds)], check=True)

    def growth(self) -> None:
        small = self.discover(self.folder(500))
        source = self.folder(5000)
        large = self.discover(source)
        show("500 pictures", small)
        show("5000 pictures", large)
        print(f"memory per added picture: {(large.megabytes - small.megabytes) / 4.5:.1f} KB")
        (source / "more").symlink_to((self.data / HEADLINE["corel"]).resolve())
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
    parts = ["peak", "older_processor", "growth", "large_files"]
    parser = folders(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    for part in arguments.parts:
        getattr(Bench(arguments.data, arguments.work), part)()
