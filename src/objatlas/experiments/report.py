"""An experiment's results beside the paper's, as a Markdown table, a CSV and a plot."""

import csv
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from objatlas.store.files import written_whole


@dataclass(frozen=True)
class Cell:
    """One value for each repeat, and what the paper reports for the same thing."""

    series: str
    x: int | str  # Names are plotted as bars.
    panel: str
    values: list[float]
    paper: float | None = None

    @property
    def mean(self) -> float:
        return float(np.mean(self.values))

    @property
    def deviation(self) -> float:
        return float(np.std(self.values))


@dataclass(frozen=True)
class Report:
    """A panel is a table, and a plot: a row or a line for each series, over the values of x."""

    name: str
    title: str
    x_name: str
    measure: str
    notes: list[str] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)
    one_scale: bool = True  # for all panels

    def markdown(self) -> str:
        spread = " ± deviation" * any(len(cell.values) > 1 for cell in self.cells)
        paper = " (the paper's value)" * any(cell.paper is not None for cell in self.cells)
        lines = [f"## {self.title}", "", f"{self.measure}: mean{spread}{paper}."]
        lines += self.notes
        for panel, cells in _grouped(self.cells, lambda cell: cell.panel).items():
            xs = _columns(cells)
            heads = [panel, *(x if isinstance(x, str) else f"{x} {self.x_name}" for x in xs)]
            lines += ["", _row(heads), "|---" * len(heads) + "|"]
            for series, own in _grouped(cells, lambda cell: cell.series).items():
                texts = {cell.x: _text(cell) for cell in own}
                lines.append(_row([series, *(texts.get(x, "") for x in xs)]))
        return "\n".join(lines) + "\n"

    def save(self, folder: Path) -> None:
        with written_whole(folder / f"{self.name}.md") as partial:
            partial.write_text(self.markdown(), encoding="utf-8")
        with (
            written_whole(folder / f"{self.name}.csv") as partial,
            partial.open("w", encoding="utf-8", newline="") as file,
        ):
            table = csv.writer(file)
            table.writerow(
                ["panel", "series", self.x_name, "mean", "deviation", "repeats", "paper"]
            )
            for c in self.cells:
                numbers = f"{c.mean:.6f}", f"{c.deviation:.6f}", len(c.values), c.paper
                table.writerow([c.panel, c.series, c.x, *numbers])
        with written_whole(folder / f"{self.name}.png") as partial:
            self._plot().savefig(partial, format="png", dpi=100)

    def _plot(self) -> Figure:
        panels = _grouped(self.cells, lambda cell: cell.panel)
        columns = len(panels) if len(panels) < 4 else math.ceil(len(panels) / 2)
        rows = math.ceil(len(panels) / columns)
        figure = Figure(figsize=(4 * columns + 3, 3.6 * rows + 0.6), layout="constrained")
        figure.suptitle(self.title)
        figure.supylabel(self.measure, fontsize=10)
        order = list(_grouped(self.cells, lambda cell: cell.series))
        lines: dict[str, Any] = {}
        for number, (panel, cells) in enumerate(panels.items(), 1):
            shared = figure.axes[0] if self.one_scale and figure.axes else None
            axes = figure.add_subplot(rows, columns, number, title=panel, sharey=shared)
            lines |= (_bars if isinstance(cells[0].x, str) else _lines)(axes, cells, order)
            axes.set_xlabel(self.x_name)
            axes.grid(alpha=0.3)
        names = sorted(lines, key=lambda name: name == "the paper")
        figure.legend([lines[n] for n in names], names, loc="outside right center", frameon=False)
        return figure


def _lines(axes: Axes, cells: list[Cell], order: list[str]) -> dict[str, Any]:
    """Draws a panel, and returns its legend's entries."""
    drawn: dict[str, Any] = {}
    axes.set_xscale("log")
    for series, own in _grouped(cells, lambda cell: cell.series).items():
        style: dict[str, Any] = {"color": f"C{order.index(series)}", "markersize": 4}
        x, y, spread = zip(*((c.x, c.mean, c.deviation) for c in own), strict=True)
        drawn[series] = axes.errorbar(x, y, spread, marker="o", capsize=2, **style)
        if known := [(c.x, c.paper) for c in own if c.paper is not None]:
            [drawn["the paper"]] = axes.plot(*zip(*known, strict=True), "x:", **style)
    axes.set_xticks(xs := _columns(cells), map(str, xs))
    axes.minorticks_off()
    return drawn


def _bars(axes: Axes, cells: list[Cell], order: list[str]) -> dict[str, Any]:
    drawn: dict[str, Any] = {}
    xs, rows = _columns(cells), _grouped(cells, lambda cell: cell.series)
    width = 0.8 / len(rows)
    for number, (series, own) in enumerate(rows.items()):
        for cell in own:
            x, colour = xs.index(cell.x) - 0.4 + (number + 0.5) * width, f"C{order.index(series)}"
            drawn[series] = axes.bar(x, cell.mean, width, yerr=cell.deviation, color=colour)
            if cell.paper is not None:
                [drawn["the paper"]] = axes.plot(x, cell.paper, "kx", markersize=4)
    axes.set_xticks(range(len(xs)), xs, rotation=20, ha="right")
    return drawn


def _columns(cells: list[Cell]) -> list[Any]:
    """Numbers in order, or names as they come."""
    xs = list(dict.fromkeys(cell.x for cell in cells))
    return xs if isinstance(xs[0], str) else sorted(xs)


def _grouped(cells: Iterable[Cell], key: Callable[[Cell], str]) -> dict[str, list[Cell]]:
    groups: dict[str, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(key(cell), []).append(cell)
    return groups


def _row(texts: list[str]) -> str:
    return f"| {' | '.join(texts)} |"


def _text(cell: Cell) -> str:
    digits = 2 if cell.mean >= 1.005 else 3
    ours = f"{cell.mean:.{digits}f}" + f" ± {cell.deviation:.{digits}f}" * (len(cell.values) > 1)
    return ours if cell.paper is None else f"{ours} ({cell.paper:.{digits}f})"
