import numpy as np
import pytest
import torch
from torch.nn import functional

from objatlas.core.row_kernels import restore_rows, round_rows, softmax_rows


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


@pytest.mark.parametrize("width", [1, 7, 64, 385])
@pytest.mark.parametrize("epsilon", [0, 1e-6])
def test_rounded_rows_are_within_half_a_step_and_use_every_level(width, epsilon):
    x = floats(12, width) * np.logspace(-4, 5, 12, dtype=np.float32)[:, None]
    x[0], x[1], x[2] = 0, np.abs(x[1]), -np.abs(x[2])
    gain, offset, given = np.exp(floats(width, seed=1)), 1e-5 * floats(width, seed=2), x.copy()
    levels, steps, leasts = round_rows(x, np.float32(epsilon), gain, offset)
    exact = torch.from_numpy(x).double()
    exact = functional.layer_norm(exact, (width,), eps=epsilon) if epsilon else exact
    exact = exact.numpy() * gain + offset
    assert (np.abs(leasts[:, None] + steps[:, None] * levels - exact).max(1) < 0.51 * steps).all()
    np.testing.assert_allclose(255 * steps, exact.max(1, initial=0) - exact.min(1, initial=0), 1e-4)
    np.testing.assert_array_equal(x, given)


@pytest.mark.parametrize("gelu", [False, True])
def test_restored_rows_match_torch(gelu):
    y = np.linspace(-9, 9, 20 * 333, dtype=np.float32).reshape(20, -1)
    y[0, 0], y[-1, -1] = -1e6, 1e4
    steps, leasts, sums, bias = np.exp(floats(20) / 4), floats(20, seed=1), *floats(2, 333) / 4
    exact = torch.from_numpy(y * steps[:, None] + leasts[:, None] * sums + bias)
    restore_rows(y, steps, leasts, sums, bias, gelu)
    np.testing.assert_allclose(y, functional.gelu(exact) if gelu else exact, 1e-5, 2e-4)


@pytest.mark.parametrize("width", [1, 5, 149])
def test_softmax_matches_torch_whatever_the_scores_size_and_sign(width):
    scores = torch.from_numpy(floats(9, width)) * torch.logspace(-2, 3, 9)[:, None]
    scores = torch.cat([scores, scores - 300, scores + 300]).bfloat16()
    exact = scores.double().softmax(-1)
    softmax_rows(scores.view(torch.uint16).numpy())
    torch.testing.assert_close(scores.double(), exact, rtol=0.0045, atol=1e-12)
