"""The kernel runs on a card if there is one, and otherwise in Triton's interpreter."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from makers import blobs
from scipy.spatial.distance import cdist

from objatlas.core.types import Lattice
from objatlas.numeric import fused, prototypes
from objatlas.numeric.map_quality import quantisation_error
from objatlas.numeric.nearest import as_tensor, nearest_indices
from objatlas.numeric.som import train_som

kernel = pytest.importorskip("objatlas.numeric.winner_kernel", exc_type=ModuleNotFoundError)
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
pytestmark = [
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),  # The interpreter's NumPy sees overflow.
    pytest.mark.skipif(
        DEVICE.type == "cuda" and torch.cuda.get_device_capability() not in fused.CAPABILITIES,
        reason="the kernel is not used on this card",
    ),
]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def search(function, x, centres):
    found = function(as_tensor(x, DEVICE), as_tensor(centres, DEVICE))
    return (
        [part.cpu().numpy() for part in found] if isinstance(found, tuple) else found.cpu().numpy()
    )


def excess(x, centres, found):
    """How much farther each winner is than the true one, as a share, in float64."""
    distances = cdist(x, centres)
    return distances[np.arange(len(x)), found] / distances.min(1) - 1


@settings(max_examples=12)
@given(st.integers(1, 300), st.integers(2, 200), st.sampled_from([1, 3, 64, 65, 128, 129, 384]))
def test_any_shape_agrees_with_float64(rows, units, width):
    x, centres = normal(rows, width), normal(units, width, seed=1)
    assert excess(x, centres, search(fused.fused_winners, x, centres)).max() < 1e-3


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-25, 0), (1e25, 0), (1, 1e4)])
def test_half_precision_is_enough_at_any_scale(scale, offset):
    x, centres = (scale * normal(n, 100, seed=n) + np.float32(offset) for n in (250, 150))
    found, doubtful = search(fused.half_winners, x, centres)
    assert not doubtful.any()
    assert (excess(x, centres, found) == 0).mean() > 0.99


def test_the_first_of_equal_centres_wins():
    x, centres = normal(200, 20), normal(40, 20, seed=1)
    found, _ = search(fused.half_winners, x, np.tile(centres, (4, 1)))
    np.testing.assert_array_equal(found, cdist(x, centres).argmin(1))


def awkward(kind):
    x, centres = normal(250, 16), normal(100, 16, seed=1)
    if kind == "far clusters":
        x[::2] += 300
        centres[::2] += 300
    elif kind == "rows that overflow":
        x[::2] *= 1e4
    elif kind == "centres that underflow":
        x, centres = 1e-9 * x, 1e-9 * centres
        centres[0, 0], centres[1, 0] = 1e3, -1e3
        centres[:, 0], x[:, 0] = centres[:, 0].round(), 0
    elif kind == "equal centres":
        centres[:] = 1
    return x, centres


@pytest.mark.parametrize(
    "kind", ["far clusters", "rows that overflow", "centres that underflow", "equal centres"]
)
def test_what_half_precision_cannot_rank_is_searched_again(kind):
    x, centres = awkward(kind)
    exact = search(nearest_indices, x, centres)[:, 0]
    rough, doubtful = search(fused.half_winners, x, centres)
    assert doubtful.any() if kind == "equal centres" else (rough != exact).any()
    assert (search(fused.fused_winners, x, centres) == exact).mean() > 0.99


def test_a_full_card_gets_smaller_blocks_and_then_the_plain_search(monkeypatch):
    x, centres = normal(300, 8), normal(70, 8, seed=1)
    expected, norm, room = search(fused.fused_winners, x, centres), torch.linalg.vector_norm, 128

    def cramped(rows, **options):
        if len(rows) > room:
            raise torch.OutOfMemoryError
        return norm(rows, **options)

    monkeypatch.setattr(torch.linalg, "vector_norm", cramped)
    np.testing.assert_array_equal(search(fused.fused_winners, x, centres), expected)
    room = 0
    assert excess(x, centres, search(fused.fused_winners, x, centres)).max() < 1e-6


def test_a_kernel_that_fails_or_errs_is_not_used(monkeypatch):
    trial = fused.passes_trial.__wrapped__
    assert trial(DEVICE, 1) and trial(DEVICE, 130)
    monkeypatch.setattr(kernel, "tiling", lambda w, right=kernel.tiling: right(w) | {"WIDTH": 0})
    assert not trial(DEVICE, 130)
    monkeypatch.setattr(kernel, "highest_scores", None)
    assert not trial(DEVICE, 130)


def test_training_is_as_good_and_exact_stays_exact(monkeypatch):
    x, searches = blobs([60] * 8, dimensions=24, gap=1)[0], []
    trainers = (
        lambda **more: train_som(x, Lattice(6, 8), epochs=4, device=DEVICE, **more).centres,
        lambda: prototypes.kmeans(x, 30, iterations=4, device=DEVICE).centres,
    )
    plain = [train() for train in trainers]
    monkeypatch.setattr(prototypes, "_WORTH_FUSING", 0)
    monkeypatch.setattr(prototypes, "can_fuse", lambda x: searches.append(x) or True)
    np.testing.assert_array_equal(trainers[0](exact=True), plain[0])
    assert not searches
    for train, centres in zip(trainers, plain, strict=True):
        assert quantisation_error(x, train()) == pytest.approx(quantisation_error(x, centres), 2e-3)
    assert len(searches) == 8


# A stand-in for the driver names the card, so that arguments are bound as they are in a launch.
COMPILE = r"""
import re, sys, triton, triton.language as tl
from types import SimpleNamespace
from triton.backends.compiler import GPUTarget
from objatlas.numeric.winner_kernel import LAUNCH, highest_scores, tiling
kinds = tl.float16, tl.float16, tl.float32, tl.float32, tl.int32
for card, width in zip(map(int, sys.argv[1::2]), map(int, sys.argv[2::2])):
    triton.runtime.driver.set_active(SimpleNamespace(
        get_current_device=lambda: card, get_current_stream=int,
        get_current_target=lambda: GPUTarget("cuda", card, 32)))
    arrays = map(triton.MockTensor, kinds)
    built = highest_scores.warmup(*arrays, 10240, grid=(1,), **tiling(width), **LAUNCH)
    print(re.search(r"\S*mma\S*f16\S*", built.asm["ptx"])[0], built.metadata.shared)
"""


def test_it_compiles_to_tensor_core_products_that_fit_shared_memory(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", COMPILE, *"80 128 90 128 90 384".split()]
    lines = subprocess.check_output(command, env=environment, text=True).splitlines()
    for line, instruction in zip(lines, ["mma.sync", "wgmma.", "wgmma."], strict=True):
        product, shared = line.split()
        assert product.startswith(instruction) and ".f32.f16.f16" in product
        assert int(shared) <= 99 * 1024  # what cards of capability 8.6 allow a block
