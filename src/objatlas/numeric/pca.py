"""Principal components."""

from dataclasses import dataclass

import numpy as np

from objatlas.core.types import Floats

_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Components:
    mean: Floats
    axes: Floats  # (components, d), by falling variance
    variances: Floats

    def project(self, x: Floats) -> Floats:
        blocks = range(0, len(x), _BLOCK_ROWS)
        return np.concatenate([(x[i : i + _BLOCK_ROWS] - self.mean) @ self.axes.T for i in blocks])


def principal_components(x: Floats, count: int) -> Components:
    """Up to `count` components of the (n, d) rows; fewer when n or d is smaller."""
    n, d = x.shape
    mean = x.mean(0, dtype=np.float64).astype(x.dtype)
    if n < d:
        _, singular, axes = np.linalg.svd(x - mean, full_matrices=False)
        variances = singular**2 / n
    else:
        scatter = np.zeros((d, d))
        for start in range(0, n, _BLOCK_ROWS):
            block = x[start : start + _BLOCK_ROWS] - mean
            scatter += block.T @ block
        variances, columns = np.linalg.eigh(scatter / n)
        variances, axes = variances[::-1].clip(0), columns.T[::-1]
    axes = axes[:count]
    # An eigenvector's sign is arbitrary; fixing it makes maps face the same way everywhere.
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(1)])
    return Components(mean, (axes * signs[:, None]).astype(x.dtype), variances[:count])
