"""Constellations as pictures. A part has the same colour in all of them."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Ellipse
from PIL import Image, ImageDraw

from objatlas.core.types import Floats, Frames, Mask, Pixels
from objatlas.figures.grid import draw_grid
from objatlas.figures.regions import cut_patch, draw_regions
from objatlas.figures.style import BACKGROUND, TEXT, category_colour, font

_PATCH = 64


def _frames(circles: Floats) -> Frames:
    return Frames.circles(circles[:, :2] - 0.5, circles[:, 2], np.zeros(len(circles)))


def draw_detection(
    pixels: Pixels, size: tuple[int, int], circles: Floats, found: Mask, caption: str
) -> Image.Image:
    """`circles` are x, y and radius in a picture of this width and height."""
    colours = [category_colour(part) for part in np.flatnonzero(found).tolist()]
    image = draw_regions(pixels, size, _frames(circles[found]), colours)
    style = {"font": font(24), "stroke_width": 3, "stroke_fill": BACKGROUND}
    ImageDraw.Draw(image).text((8, 6), caption, TEXT, **style)  # type: ignore[arg-type]
    return image


def part_patches(
    pixels: Pixels, size: tuple[int, int], circles: Floats, found: Mask
) -> list[Image.Image | None]:
    frames = _frames(circles).resized(pixels.shape[1] / size[0], pixels.shape[0] / size[1])
    pairs = zip(frames.affine, found, strict=True)
    return [cut_patch(pixels, frame, _PATCH) if seen else None for frame, seen in pairs]


def draw_parts(pictures: Sequence[Sequence[Image.Image | None]], parts: int) -> Image.Image:
    """A row for each part and a column for each picture, blank where the part is missing."""
    cells = []
    for part in range(parts):
        cells.append(label := Image.new("RGB", (_PATCH, _PATCH), category_colour(part)))
        ImageDraw.Draw(label).text((_PATCH / 2,) * 2, str(part + 1), BACKGROUND, font(28), "mm")
        cells += [one[part] or Image.new("RGB", label.size, BACKGROUND) for one in pictures]
    return draw_grid(cells, len(pictures) + 1, (_PATCH, _PATCH))


def draw_shape(places: Floats, spreads: Floats, presence: Floats) -> Image.Image:
    """From each part's x, y and log radius, the 2 x 2 covariance of its place, and its share."""
    figure = Figure(figsize=(6, 5), layout="constrained")
    axes = figure.subplots()
    centres = places[:, :2] - places[:, :2].mean(0)
    for part, (x, y) in enumerate(centres):
        colour = tuple(0.85 * channel / 255 for channel in category_colour(part))
        variances, directions = np.linalg.eigh(spreads[part])
        angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
        width, height = 2 * np.sqrt(variances)
        axes.add_patch(Ellipse((x, y), width, height, angle=angle, color=colour, alpha=0.7))
        axes.add_patch(Circle((x, y), np.exp(places[part, 2]), color=colour, fill=False, ls=":"))
        axes.annotate(
            f"{part + 1}: {presence[part]:.0%}", (x, y), (6, 6), textcoords="offset points"
        )
    axes.autoscale_view()
    axes.invert_yaxis()
    axes.set_aspect("equal", "datalim")
    axes.set_title("Each part's place (one deviation), size, and how often it is found", size=10)
    axes.set_xlabel("tenths of the side of a square picture")
    return _rendered(figure)


def draw_roc(false_alarms: Floats, hits: Floats, accuracy: float) -> Image.Image:
    figure = Figure(figsize=(5, 5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [1, 0], ":", color="grey")
    axes.plot(false_alarms, hits)
    axes.plot(1 - accuracy, accuracy, "o")
    axes.set(xlabel="false alarms", ylabel="objects found", aspect="equal")
    axes.set_title(f"Equal-error accuracy {accuracy:.3f}")
    axes.grid(alpha=0.3)
    return _rendered(figure)


def _rendered(figure: Figure) -> Image.Image:
    figure.savefig(encoded := io.BytesIO(), format="png", dpi=110)
    return Image.open(encoded).convert("RGB")
