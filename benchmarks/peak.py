"""The share of the processor's peak that the encoder reaches. speed.py runs it.

python benchmarks/peak.py [PICTURES_A_SECOND]

The peak is the best rate of a bare matrix product at the precision in use, with every core busy.
Given the rate of a whole process, it prints that one's share too.
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from objatlas.core.devices import Affine
from objatlas.core.options import Options
from objatlas.core.quantised import Channels, QuantisedAffine
from objatlas.core.threads import serial_kernels
from objatlas.features.dead_leaves import dead_leaves
from objatlas.features.dinov2 import Encoder
from objatlas.features.weights import locate_model

SHAPES = ((576, 384, 384), (576, 384, 1536), (576, 1536, 384), (1024, 1024, 1024))


class Operations(TorchDispatchMode):
    """Counts the multiplications and additions of the matrix products that really run."""

    count = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if "scaled_dot_product" in function.name():
            self.count += 4 * args[0].numel() * args[1].shape[-2]
        elif any(name in function.name() for name in ("linear", "matmul", "::bmm")):
            self.count += 2 * result.numel() * args[0].shape[-1]
        return result


def calls_a_second(work: Callable[[], object], threads: int, seconds: float) -> float:
    """Over all threads, in the best of three rounds."""

    def rate(_: int) -> float:
        start, calls = time.perf_counter(), 0
        while (spent := time.perf_counter() - start) < seconds:
            work()
            calls += 1
        return calls / spent

    with ThreadPoolExecutor(threads) as pool:
        return max(sum(pool.map(rate, range(threads))) for _ in range(3))


def product_rate(precision: str, shape: tuple[int, int, int], threads: int) -> float:
    rows, inner, cols = shape
    x, weight, bias = torch.rand(rows, inner), torch.randn(cols, inner), torch.zeros(cols)
    if precision == "int8":
        product = QuantisedAffine(weight, bias, Channels.of(x)).product
        x = (255 * x).to(torch.uint8)
    else:
        x, weight, bias = (t.to(getattr(torch, precision)) for t in (x, weight, bias))
        product = Affine(weight, bias)
    return 2 * rows * inner * cols * calls_a_second(partial(product, x), threads, 0.1)


@serial_kernels()
def report(whole_process: float | None) -> None:
    options = Options()
    encoder = Encoder(locate_model(options.model), options.size, torch.device("cpu"), "auto")
    batch = [dead_leaves(encoder.size, seed) for seed in range(encoder.batch_size)]
    with Operations() as operations:
        encoder.encode(batch)
    cost = operations.count / len(batch)
    peak = max(product_rate(encoder.precision, shape, options.threads) for shape in SHAPES)
    print(
        f"{encoder.precision} on {options.threads} threads: a peak of {peak / 1e9:.0f} GOP/s, "
        f"and {cost / 1e9:.2f} GOP a picture"
    )
    alone = len(batch) * calls_a_second(partial(encoder.encode, batch), options.threads, 0.6)
    for name, rate in {"the encoder alone": alone, "the whole process": whole_process}.items():
        if rate:
            print(f"{name}: {rate:.1f} pictures/s, {rate * cost / peak:.0%} of the peak")


if __name__ == "__main__":
    report(float(sys.argv[1]) if sys.argv[1:] else None)
