"""Matrix products in 8 bits on an x86 processor, at twice the rate of its fastest floats.

A transformer's values are hard to round: a few channels and a few tokens are huge, and so are the
weights that meet the small channels. So each channel is centred and its range shared out between
input and weight (Xiao et al. 2023, SmoothQuant), and then every row of either has its own scale.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

# The exponents with which a channel's spread and its weights' length set its gain.
_SPREAD_POWER, _WEIGHT_POWER = 0.4, 0.6
# Adding this rounds a float to a whole number, and leaves that in its lowest byte.
_ROUNDER = 2.0**23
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
    """Like `Affine`, through 8-bit products. It gives float32, each row from that row alone.

    A float32 input is overwritten, since fresh memory costs more than the rounding itself.
    """

    def __init__(self, weight: Tensor, bias: Tensor, usual: Channels, gelu: bool = False) -> None:
        squares = weight.square()
        reach = (1 / (squares.sum(1) + _TINY)) @ squares
        reach = (reach + 0.01 * reach.mean() + _TINY).sqrt()
        self._gain = reach**_WEIGHT_POWER / usual.spread**_SPREAD_POWER
        self._offset = -usual.mean * self._gain
        self._bias, self._gelu = bias + weight @ usual.mean, gelu
        self._rounder = torch.full_like(self._gain, _ROUNDER)

        weight = torch.div(weight, self._gain, out=squares)
        # AVX2 adds each two neighbouring products in 16 bits, which these bounds cannot overflow.
        even = functional.pad(weight, (0, 1)) if weight.shape[1] % 2 else weight
        pairs = (even[:, ::2] + even[:, 1::2]).abs_().amax(1)
        singles = torch.maximum(weight.amax(1), -weight.amin(1))
        self._steps = torch.maximum(pairs, singles).clamp_(min=_TINY) / 127
        levels = weight.div_(self._steps[:, None]).round_()
        self._sums = levels.sum(1) * self._steps
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._levels = torch.ops.onednn.qlinear_prepack(
            levels.to(torch.int8).contiguous(), [512, weight.shape[1]]
        )

    def __call__(self, x: Tensor) -> Tensor:
        x = x.float()
        torch.addcmul(self._offset, x, self._gain, out=x)
        least = x.amin(-1, True)
        step = x.sub_(least).amax(-1, True).clamp_(min=_TINY).div_(255)
        # torch vectorises an operation only if at most one operand is constant along a row.
        torch.addcmul(self._rounder, x, step.reciprocal(), out=x)
        y = self.product(x.view(torch.int32).to(torch.uint8))
        torch.addcmul(self._bias, y, step, out=y).addcmul_(self._sums, least)
        return torch.ops.aten.gelu_(y) if self._gelu else y

    def product(self, levels: Tensor) -> Tensor:
        weight = self._levels, self._steps, self._zeros
        return torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, *weight, None, 1.0, 0, torch.float32, "none", [], ""
        )


class TrialAffine:
    """Exact, for one call on a sample, from which it learns how to be quantised."""

    def __init__(self, weight: Tensor, bias: Tensor, *, gelu: bool = False) -> None:
        self._weight, self._bias, self._gelu = weight, bias, gelu

    def __call__(self, x: Tensor) -> Tensor:
        self._usual = Channels.of(x)
        y = functional.linear(x.float(), self._weight, self._bias)
        return functional.gelu(y) if self._gelu else y

    def quantised(self) -> QuantisedAffine:
        return QuantisedAffine(self._weight, self._bias, self._usual, self._gelu)
