"""Matrix products in 8 bits on an x86 processor, at twice the rate of its fastest floats.

A transformer's values are hard to round: a few channels and a few tokens are huge, and so are the
weights that meet the small channels. So each channel is centred and its range shared out between
input and weight (Xiao et al. 2023, SmoothQuant), and then every row of either has its own scale.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from objatlas.core.devices import standardised
from objatlas.core.row_kernels import restore_rows, round_rows

# The exponents with which a channel's spread and its weights' length set its gain.
_SPREAD_POWER, _WEIGHT_POWER = 0.4, 0.6
_TINY = 1e-12


class Channels(NamedTuple):
    """What is usual for an input. A poor guess costs precision, but nothing is ever clipped."""

    mean: Tensor
    spread: Tensor

    @classmethod
    def of(cls, x: Tensor) -> "Channels":
        rows = x.flatten(0, -2).float()
        mean = rows.mean(0)
        variance = (rows - mean).square_().mean(0)
        # A channel that is silent in the sample need not be so in other inputs.
        return cls(mean, (variance + 0.1 * variance.mean() + _TINY).sqrt())


class QuantisedAffine:
    """Like `Affine`, through 8-bit products. It gives float32, each row from that row alone."""

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor,
        usual: Channels,
        gelu: bool = False,
        epsilon: float = 0.0,
    ) -> None:
        squares = weight.square()
        reach = (1 / (squares.sum(1) + _TINY)) @ squares
        reach = (reach + 0.01 * reach.mean() + _TINY).sqrt()
        gain = reach**_WEIGHT_POWER / usual.spread**_SPREAD_POWER
        self._gain, self._offset = gain.numpy(), (-usual.mean * gain).numpy()
        self._bias = (bias + weight @ usual.mean).numpy()
        self._gelu, self._epsilon = gelu, np.float32(epsilon)

        weight = torch.div(weight, gain, out=squares)
        # AVX2 adds each two neighbouring products in 16 bits, which these bounds cannot overflow.
        even = functional.pad(weight, (0, 1)) if weight.shape[1] % 2 else weight
        pairs = (even[:, ::2] + even[:, 1::2]).abs_().amax(1)
        singles = torch.maximum(weight.amax(1), -weight.amin(1))
        self._steps = torch.maximum(pairs, singles).clamp_(min=_TINY) / 127
        levels = weight.div_(self._steps[:, None]).round_()
        self._sums = (levels.sum(1) * self._steps).numpy()
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._levels = torch.ops.onednn.qlinear_prepack(
            levels.to(torch.int8).contiguous(), [512, weight.shape[1]]
        )

    def __call__(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2).float().contiguous().numpy()
        levels, steps, leasts = round_rows(rows, self._epsilon, self._gain, self._offset)
        y = self.product(torch.from_numpy(levels))
        restore_rows(y.numpy(), steps, leasts, self._sums, self._bias, self._gelu)
        return y.unflatten(0, x.shape[:-1])

    def product(self, levels: Tensor) -> Tensor:
        weight = self._levels, self._steps, self._zeros
        return torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, *weight, None, 1.0, 0, torch.float32, "none", [], ""
        )


class TrialAffine:
    """Exact, for one call on a sample, from which it learns how to be quantised."""

    def __init__(
        self, weight: Tensor, bias: Tensor, *, gelu: bool = False, epsilon: float = 0.0
    ) -> None:
        self._weight, self._bias, self._gelu, self._epsilon = weight, bias, gelu, epsilon

    def __call__(self, x: Tensor) -> Tensor:
        x = standardised(x.float(), self._epsilon)
        self._usual = Channels.of(x)
        y = functional.linear(x, self._weight, self._bias)
        return functional.gelu(y) if self._gelu else y

    def quantised(self) -> QuantisedAffine:
        return QuantisedAffine(self._weight, self._bias, self._usual, self._gelu, self._epsilon)
