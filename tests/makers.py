"""Seeded inputs for the tests."""

import subprocess
import sys

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

import objatlas

COLOURS = {
    "red": (200, 40, 40),
    "green": (40, 190, 60),
    "blue": (40, 60, 210),
    "gold": (220, 200, 30),
}


def picture(kind, seed, size=(64, 48)):
    """Soft blotches around one colour, which even an untrained encoder tells from the others."""
    rng = np.random.default_rng([seed, list(COLOURS).index(kind)])
    blotches = (COLOURS[kind] + rng.normal(0, 22, (6, 8, 3))).clip(0, 255).astype(np.uint8)
    return Image.fromarray(blotches).resize(size, Image.Resampling.BICUBIC)


def write_pictures(folder, kinds=("red", "green", "blue"), seeds=range(20)):
    for kind in kinds:
        (folder / kind).mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            picture(kind, seed).save(folder / kind / f"{kind}{seed:03}.png")
    return folder


TEXTURES = ("dots", "checks", "rings")


def texture(kind, seed, size=(120, 96)):
    """Small shapes of one kind at random places, which local features tell from the other kinds."""
    rng = np.random.default_rng([seed, TEXTURES.index(kind)])
    image = Image.new("L", (2 * size[0], 2 * size[1]), 128)
    draw = ImageDraw.Draw(image)
    for top, left in np.mgrid[24 : image.height : 48, 24 : image.width : 48].reshape(2, -1).T:
        x, y, r = left + rng.uniform(-8, 8), top + rng.uniform(-8, 8), rng.uniform(9, 14)
        if kind == "checks":
            draw.rectangle((x - r, y - r, x + r, y + r), 255)
            draw.rectangle((x - r, y - r, x, y), 0)
            draw.rectangle((x, y, x + r, y + r), 0)
        else:
            draw.circle((x, y), r, *((0,) if kind == "dots" else (None, 255, 4)))
    return image.reduce(2)


def write_textures(folder, kinds=TEXTURES, seeds=range(15)):
    for kind in kinds:
        (folder / kind).mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            texture(kind, seed).save(folder / kind / f"{kind}{seed:03}.png")
    return folder


THINGS = ("ball", "house", "flower")


def draw_thing(draw, kind, x, y, r):
    if kind == "ball":
        for step, colour in enumerate(("red", "white", "blue", "yellow", "green", "white")):
            draw.pieslice((x - r, y - r, x + r, y + r), 60 * step, 60 * step + 60, colour, "black")
    elif kind == "house":
        draw.rectangle((x - 0.8 * r, y, x + 0.8 * r, y + r), "orange", "black")
        draw.polygon([(x - r, y), (x, y - r), (x + r, y)], "darkred", "black")
        draw.rectangle((x - 0.2 * r, y + 0.4 * r, x + 0.2 * r, y + r), "navy")
    else:
        for angle in np.arange(8) * np.pi / 4:
            centre = x + 0.65 * r * np.cos(angle), y + 0.65 * r * np.sin(angle)
            draw.circle(centre, 0.35 * r, "deeppink", "purple")
        draw.circle((x, y), 0.4 * r, "gold", "brown")


def scene(kinds, seed, size=(240, 180)):
    """Up to five drawn things, apart on a pale ground: the picture, their boxes and their mask."""
    rng = np.random.default_rng([seed, *map(THINGS.index, kinds)])
    layer, boxes = Image.new("RGBA", size), []
    places = [(0.18, 0.24), (0.82, 0.76), (0.82, 0.24), (0.18, 0.76), (0.5, 0.5)]
    for kind, place in zip(kinds, rng.permutation(places), strict=False):
        (x, y), r = (place + rng.uniform(-0.02, 0.02, 2)) * size, rng.uniform(0.14, 0.17) * size[1]
        draw_thing(ImageDraw.Draw(layer), kind, x, y, r)
        boxes.append((x - r, y - r, x + r, y + r))
    ground = (rng.uniform(150, 215, 3) + rng.normal(0, 6, (3, 4, 3))).astype(np.uint8)
    image = Image.fromarray(ground).resize(size, Image.Resampling.BICUBIC)
    image.paste(layer, mask=layer)
    return image, np.array(boxes).reshape(-1, 4), np.asarray(layer)[..., 3] > 0


def write_scenes(folder, seeds):
    """Each has two kinds of thing. Returns each file's kinds, boxes and mask."""
    folder.mkdir(exist_ok=True)
    truth = {}
    for seed in seeds:
        kinds = THINGS[seed % 3], THINGS[(seed + 1) % 3]
        image, *rest = scene(kinds, seed)
        image.save(folder / f"{seed:02}.png")
        truth[f"{seed:02}.png"] = kinds, *rest
    return truth


def coco(truth, size=(240, 180)):
    """From each file's kinds and boxes."""
    images = [
        {"id": i, "file_name": name, "width": size[0], "height": size[1]}
        for i, name in enumerate(truth, 1)
    ]
    annotations = [
        {"image_id": i, "category_id": kind, "bbox": [x1, y1, x2 - x1, y2 - y1]}
        for i, (kinds, boxes, *_) in enumerate(truth.values(), 1)
        for kind, (x1, y1, x2, y2) in zip(kinds, np.asarray(boxes).tolist(), strict=True)
    ]
    return {"images": images, "annotations": annotations}


def clouds(seed, side=256):
    """Detail at every scale, as in a photograph."""
    rng = np.random.default_rng(seed)
    levels = sum(s * gaussian_filter(rng.normal(size=(side, side)), s) for s in (2, 4, 8))
    return (128 + 45 * (levels - levels.mean()) / levels.std()).clip(0, 255).astype(np.uint8)


def blobs(sizes, dimensions=48, gap=1.5, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres = gap * rng.normal(size=(len(sizes), dimensions))
    return (centres[labels] + rng.normal(size=(len(labels), dimensions))).astype(np.float32), labels


def save_random_model(folder, seed=0, registers=4, **settings):
    import torch
    import transformers

    torch.manual_seed(seed)
    settings = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 3} | settings
    settings |= {"image_size": 98, "patch_size": 14}
    if registers:
        config = transformers.Dinov2WithRegistersConfig(num_register_tokens=registers, **settings)
    else:
        config = transformers.Dinov2Config(**settings)
    model = transformers.AutoModel.from_config(config, attn_implementation="eager").eval()
    with torch.no_grad():  # Fresh norms and biases are ones and zeros, which would hide mistakes.
        for parameter in model.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return model


def placements(project):
    return {i.path: (i.category, i.map_row, i.map_col) for i in project.items if i.status == "ok"}


def project_of_vectors(folder, vectors, **options):
    np.save(folder / "vectors.npy", vectors)
    return objatlas.discover(folder / "vectors.npy", folder / "v.atlas", progress=False, **options)


def python(*arguments, **settings):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **settings)
