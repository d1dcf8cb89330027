"""Pictures whose blobs are known: two panels side by side, each of one colour and texture."""

import numpy as np
from makers import COLOURS
from PIL import Image

import objatlas

SIZE = (96, 48)
LEFT, RIGHT = (0, 0, 48, 48), (48, 0, 96, 48)
IN_LEFT, IN_RIGHT = (20, 24), (75, 24)
PAIRS = ("red-green", "green-red", "red-blue", "gold-green", "blue-gold", "gold-blue")


def panel(kind, rng):
    """A capital letter asks for stripes."""
    stripes = 30 * kind.istitle() * np.where(np.arange(48) % 4 < 2, 1, -1)[:, None, None]
    return COLOURS[kind.lower()] + stripes + rng.normal(0, 2, (48, 48, 3))


def panels(pair, seed=0):
    rng = np.random.default_rng([seed, *pair.encode()])
    pixels = np.hstack([panel(kind, rng) for kind in pair.split("-")])
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def project_of_panels(folder, model, pairs=PAIRS, **options):
    """Calling it again adds pictures."""
    (folder / "panels").mkdir(exist_ok=True)
    for pair in pairs:
        panels(pair).save(folder / f"panels/{pair}.png")
    options = {"model": model, "size": 56, "categories": 2, "progress": False} | options
    return objatlas.discover(folder / "panels", folder / "panels.atlas", **options)


def is_near(box, expected, slack=4):
    return np.abs(np.subtract(box, expected)).max() <= slack
