"""The steps between a transformer's products, each in one pass over a row that stays in the cache.

Through torch they take a pass over memory for every operation, and as long as the products.
"""

import numpy as np
from numpy import float32, int32, uint16, uint32
from numpy.typing import NDArray

from objatlas.core.kernels import kernel
from objatlas.core.types import Floats

# An odd polynomial, highest power first, for the normal distribution function less a half.
_NORMAL = tuple(
    map(
        float32,
        (2.258871e-8, -1.588855e-6, 4.776448e-5, -8.121936e-4, 8.763722e-3, -0.06455448, 0.3978703),
    )
)
_NORMAL_REACH = float32(4)  # The GELU that it gives is within 0.0002 everywhere.
# 2 ** x from 0 to 1, within a fortieth of what bfloat16 resolves.
_POWER = tuple(map(float32, (0.0780245, 0.2260672, 0.6958335, 0.9999252)))


@kernel
def round_rows(
    x: Floats, epsilon: float32, gain: Floats, offset: Floats
) -> tuple[NDArray[np.uint8], Floats, Floats]:
    """Each row of x * gain + offset as least + step * levels: gives levels, steps and leasts.
    With an `epsilon`, rows of x are first standardised, as by a layer norm."""
    count, width = x.shape
    levels, row = np.empty(x.shape, np.uint8), np.empty(width, float32)
    steps, leasts = np.empty(count, float32), np.empty(count, float32)
    for i in range(count):
        mean, scale = float32(0), float32(1)
        if epsilon:
            variance = float32(0)
            for j in range(width):
                mean += x[i, j]
            mean /= float32(width)
            for j in range(width):
                variance += (x[i, j] - mean) * (x[i, j] - mean)
            scale /= np.sqrt(variance / float32(width) + epsilon)
        # Only integers' maxima are vectorised. The bits of positive floats rise as signed ones,
        # and those of negative floats as unsigned ones.
        highest, lowest = int32(0), uint32(1 << 31)
        for j in range(width):
            row[j] = (x[i, j] - mean) * scale * gain[j] + offset[j]
            highest = max(highest, float32(row[j]).view(int32))
            lowest = max(lowest, float32(row[j]).view(uint32))
        leasts[i] = least = uint32(lowest).view(float32)
        steps[i] = step = max(int32(highest).view(float32) - least, float32(1e-12)) / float32(255)
        for j in range(width):
            levels[i, j] = int32((row[j] - least) / step + float32(0.5))
    return levels, steps, leasts


@kernel
def restore_rows(
    y: Floats, steps: Floats, leasts: Floats, sums: Floats, bias: Floats, gelu: bool
) -> None:
    """Turns products of levels into those of the rows that they stand for, in place."""
    for i in range(len(y)):
        step, least = steps[i], leasts[i]
        for j in range(y.shape[1]):
            value = y[i, j] * step + sums[j] * least + bias[j]
            if gelu:
                near = min(max(value, -_NORMAL_REACH), _NORMAL_REACH)
                share = float32(0)
                for coefficient in _NORMAL:
                    share = share * (near * near) + coefficient
                value = max(value, near) * (float32(0.5) + share * near)
            y[i, j] = value


@kernel
def softmax_rows(scores: NDArray[uint16]) -> None:
    """In place, on the bits of bfloat16 numbers."""
    row = np.empty(scores.shape[1], float32)
    for i in range(len(scores)):
        top = int32(-(1 << 31))
        for j in range(len(row)):
            bits = int32(int32(scores[i, j]) << 16)
            top = max(top, int32(bits ^ (bits >> 31 & 0x7FFFFFFF)))
        highest = int32(top ^ (top >> 31 & 0x7FFFFFFF)).view(float32)
        total = float32(0)
        for j in range(len(row)):
            value = int32(int32(scores[i, j]) << 16).view(float32)
            exponent = max((value - highest) * float32(1.442695), float32(-60))
            whole = np.floor(exponent)
            power = float32(0)
            for coefficient in _POWER:
                power = power * (exponent - whole) + coefficient
            row[j] = power * int32(int32(whole) + 127 << 23).view(float32)
            total += row[j]
        for j in range(len(row)):
            scores[i, j] = int32(float32(row[j] / total).view(int32) + 0x8000) >> 16
