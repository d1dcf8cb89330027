import os

import pytest
import torch
from makers import python

from objatlas.core.devices import runs_int8
from objatlas.core.quantised import Channels, QuantisedAffine

pytestmark = pytest.mark.skipif(not runs_int8(torch.device("cpu")), reason="int8 needs x86")


def worst_error(weight, x, sample):
    bias = torch.randn(len(weight))
    exact = x @ weight.T
    found = QuantisedAffine(weight, bias, Channels.of(sample))(x) - bias
    return ((found - exact).norm(dim=-1) / exact.norm(dim=-1)).max()


@pytest.mark.parametrize("width", [96, 97])
def test_small_rows_are_kept_beside_huge_ones_that_the_sample_lacked(width):
    torch.manual_seed(0)
    weight = torch.randn(64, width) * torch.logspace(-2, 0, 64)[:, None]
    x = torch.randn(2, 30, width) * torch.logspace(-1, 4, 30)[:, None]
    assert worst_error(weight, x, 0.1 * torch.randn(200, width)) < 0.03


def test_huge_and_shifted_channels_do_not_flatten_the_rest():
    torch.manual_seed(0)
    weight, x = torch.randn(64, 96), torch.randn(200, 96)
    x[:, 0] = 300 + 30 * x[:, 0]
    weight[:, 0] /= 300
    x[:, 1] /= 30
    weight[:, 1] *= 30
    assert worst_error(weight, x[:100], x[100:]) < 0.04
    assert worst_error(weight, x[:100], torch.randn(100, 96)) > 0.04


def test_the_largest_sums_do_not_overflow_on_avx2():
    """A processor with VNNI would hide it, so oneDNN is held back in a process of its own."""
    program = """
import torch
from objatlas.core.devices import fastest_precision
from objatlas.core.quantised import Channels, QuantisedAffine
assert fastest_precision(torch.device("cpu")) == "float32"
torch.manual_seed(0)
weight, x = torch.randn(64, 96).sign(), torch.ones(8, 96)
weight[:2], x[:, 0] = torch.tensor([[1.0], [-1.0]]), 0
layer = QuantisedAffine(weight, torch.zeros(64), Channels(torch.zeros(96), torch.ones(96)))
torch.testing.assert_close(layer(x), x @ weight.T, rtol=0.02, atol=0.01)
"""
    done = python("-c", program, env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"})
    assert done.returncode == 0, done.stderr
