"""The confusion picture."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from objatlas.core.types import Ints

_MOST_NAMED = 150
_MOST_WITH_COUNTS = 30


def save_confusion(
    counts: Ints, classes: Sequence[str], categories: Sequence[str], path: Path
) -> None:
    """A PNG of true classes (rows) against found categories, shaded by each class's share."""
    height, width = (np.clip(0.3 * length, 3, 15) for length in counts.shape)
    figure = Figure(figsize=(width + 3, height + 1.2), layout="constrained")
    axes = figure.subplots()
    shares = counts / counts.sum(1, keepdims=True)
    image = axes.imshow(
        shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest"
    )
    figure.colorbar(image, label="share of the class", aspect=40)
    axes.set(xlabel="found category", ylabel="true class")
    for axis, names in ((axes.xaxis, categories), (axes.yaxis, classes)):
        shown = [name[:40] for name in names] if len(names) <= _MOST_NAMED else []
        axis.set_ticks(
            range(len(shown)), shown, fontsize=9 if len(names) < 60 else 6, parse_math=False
        )
    if len(categories) > _MOST_WITH_COUNTS:
        axes.tick_params("x", labelrotation=90)
    if max(counts.shape) <= _MOST_WITH_COUNTS:
        for row, col in np.argwhere(counts):
            colour = "white" if shares[row, col] > 0.5 else "black"
            axes.text(
                col, row, str(counts[row, col]), ha="center", va="center", color=colour, fontsize=8
            )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(path, format="png", dpi=110)
