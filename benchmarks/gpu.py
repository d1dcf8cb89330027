"""On a card: a full epoch of a large map beside XPySom, and JPEG files to categories."""

import shutil
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from common import folders, run_process
from large_inputs import Real
from xpysom import XPySom

from objatlas.core.devices import choose_device
from objatlas.core.options import Running
from objatlas.core.types import Lattice
from objatlas.experiments import datasets
from objatlas.numeric.fused import can_fuse
from objatlas.numeric.map_quality import quantisation_error
from objatlas.numeric.som import train_som

WIDTH, MORE_EPOCHS = 128, 10
SIDE, PARENTS = 432, 1000  # It has the area of a VOC photograph.


def ours(x: np.ndarray, lattice: Lattice, device: str, exact: bool, epochs: int) -> np.ndarray:
    """At a constant radius of one, every epoch compares all the rows with all the units."""
    settings = {"radius": 1, "final_radius": 1, "exact": exact, "device": device}
    return train_som(x, lattice, epochs=epochs, **settings).centres


def theirs(x: np.ndarray, lattice: Lattice, arrays: str, epochs: int) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        som = XPySom(lattice.rows, lattice.cols, WIDTH, random_seed=0, xp=import_module(arrays))
    som.train(x, epochs)
    return som.get_weights().reshape(-1, WIDTH)


def time_epoch(name: str, train: Callable, x: np.ndarray, device: str) -> None:
    """The difference between two trainings leaves out what is done once, such as the upload."""
    seconds = []
    for epochs in (1, 1, 1 + MORE_EPOCHS):  # The first compiles.
        start = time.perf_counter()
        centres = train(epochs)
        seconds.append(time.perf_counter() - start)
    error = quantisation_error(x[:50_000], centres, device)
    print(
        f"{name}: {(seconds[2] - seconds[1]) / MORE_EPOCHS:.3f} s an epoch, {seconds[2]:.2f} s for "
        f"{epochs} in all, quantisation error {error:.4f}",
        flush=True,
    )


def race_maps(x: np.ndarray, lattice: Lattice, device: str) -> None:
    fused = can_fuse(torch.empty(1, WIDTH, device=device))
    print(f"{len(x)} rows, {lattice.units} units, {'with' if fused else 'without'} the kernel")
    for name, exact in (("objatlas", False), ("objatlas, exact", True)):
        time_epoch(name, partial(ours, x, lattice, device, exact), x, device)
    arrays = "numpy" if device == "cpu" else "cupy"
    if find_spec(arrays):
        time_epoch(f"XPySom on {arrays}", partial(theirs, x, lattice, arrays), x, device)
    else:
        print("XPySom is left out: install CuPy")


def time_pictures(data: Path, work: Path, count: int, device: str) -> None:
    caltech, source = datasets.caltech101(data), work / f"composed-{count}-{SIDE}"
    if not source.exists():
        rng = np.random.default_rng(0)
        paths = [caltech.folder / p for p in rng.permutation(caltech.paths)[: min(count, PARENTS)]]
        real, unfinished = Real(paths, np.empty(0), np.empty(0)), source.with_suffix(".partial")
        for name, jpeg in real.compose(rng.integers(len(paths), size=count), SIDE):
            (unfinished / name).parent.mkdir(parents=True, exist_ok=True)
            (unfinished / name).write_bytes(jpeg)
        unfinished.rename(source)
    shutil.rmtree(out := work / "gpu.atlas", ignore_errors=True)
    seconds, _ = run_process("-m", "objatlas", "discover", source, "--out", out, "--device", device)
    print(f"{count} JPEG files, whole process: {seconds:.1f} s, {count / seconds:.0f} a second")


def main() -> None:
    parser = folders(__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--shape", type=int, nargs=2, default=(80, 128))
    parser.add_argument("--pictures", type=int, default=200_000)
    arguments = parser.parse_args()
    device = choose_device(arguments.device)
    card = torch.cuda.get_device_name(device) if device.type == "cuda" else "no card"
    print(f"{card}, {Running().threads} cores, torch {torch.__version__}")
    drawn = Real.load(arguments.data, arguments.work).draw(arguments.rows, rare_classes=0)
    race_maps(drawn.vectors[:, :WIDTH].copy(), Lattice(*arguments.shape), str(device))
    time_pictures(arguments.data, arguments.work, arguments.pictures, str(device))


if __name__ == "__main__":
    main()
