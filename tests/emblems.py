"""Pictures in which an emblem of several marks lies somewhere among stray ones."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SIZE = 200, 150
EMBLEMS = {
    "face": [("ring", -22, -18), ("ring", 22, -18), ("wedge", 0, 4), ("bar", 0, 30)],
    "cart": [("disc", -34, 20), ("disc", 34, 20), ("cross", -14, -12), ("square", 20, -18)],
    "mast": [("cross", 0, -36), ("wedge", -24, -4), ("wedge", 24, -4), ("square", 0, 28)],
}


def _mark(draw, kind, x, y, r, shade):
    box = x - r, y - r, x + r, y + r
    if kind in ("ring", "disc"):
        draw.ellipse(box, shade if kind == "disc" else None, shade, max(2, round(r / 2.5)))
    elif kind == "square":
        draw.rectangle(box, None, shade, max(2, round(r / 2.5)))
    elif kind == "wedge":
        draw.polygon([(x, y - r), (x + r, y + r), (x - r, y + r)], shade)
    else:
        draw.rectangle((x - 1.3 * r, y - r / 3, x + 1.3 * r, y + r / 3), shade)
        if kind == "cross":
            draw.rectangle((x - r / 3, y - 1.3 * r, x + r / 3, y + 1.3 * r), shade)


def emblem(name, seed, zooms=(0.85, 1.15)):
    """The pixels, and the emblem's centre. The name "none" gives clutter alone."""
    rng = np.random.default_rng([seed, *name.encode()])
    image = Image.new("RGB", SIZE, tuple(rng.integers(170, 230, 3).tolist()))
    draw, zoom = ImageDraw.Draw(image), rng.uniform(*zooms)
    centre = rng.uniform((55, 55), np.subtract(SIZE, 55))
    for _ in range(14):
        start = rng.uniform(0, SIZE)
        if name not in EMBLEMS or np.abs(start - centre).max() > 62:
            corners = start + rng.uniform(-13, 13, (4, 2))
            draw.polygon(corners.ravel().tolist(), tuple(rng.integers(0, 140, 3).tolist()))
    for kind, *place in EMBLEMS.get(name, ()):
        x, y = centre + zoom * np.array(place) + rng.normal(0, 1, 2)
        _mark(draw, kind, x, y, 9 * zoom, (int(rng.integers(0, 60)),) * 3)
    return np.asarray(image.filter(ImageFilter.GaussianBlur(0.7))), centre


def emblems(name, seeds):
    return [emblem(name, seed)[0] for seed in seeds]


def write_emblems(folder, name, seeds, stem=""):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        Image.fromarray(emblem(name, seed)[0]).save(folder / f"{stem}{seed:04}.png")
    return folder
