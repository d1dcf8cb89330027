"""The seeded suite of collections on which category finding is scored.

It has three parts: `headline` (five public sets), `tuning`, and `held-out`. No default may be
chosen by looking at `held-out`.
"""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from derived_images import MAKERS, materialise

Classes = dict[str, list[Path]]

HEADLINE = {
    "caltech101": "caltech101/101_ObjectCategories",
    "caltech256-20": "caltech256-20",
    "corel": "corel",
    "scenes": "scenes",
    "steel-defects": "steel-defects",
}

THEMES = {
    "mammals": "Leopards beaver cougar_body dalmatian dolphin elephant gerenuk hedgehog kangaroo "
    "llama okapi panda platypus rhino wild_cat",
    "sea-life": "bass crab crayfish dolphin hawksbill lobster nautilus octopus sea_horse starfish",
    "small-creatures": "ant butterfly dragonfly mayfly scorpion tick trilobite",
    "birds-and-reptiles": "brontosaurus crocodile emu flamingo ibis pigeon rooster stegosaurus",
    "instruments": "accordion electric_guitar euphonium gramophone grand_piano mandolin "
    "metronome saxophone",
    "vehicles": "Motorbikes airplanes cannon car_side ferry helicopter ketch schooner wheelchair",
    "plants": "bonsai joshua_tree lotus strawberry sunflower water_lilly",
    "household": "barrel ceiling_fan chair chandelier cup ewer lamp menorah scissors stapler "
    "umbrella windsor_chair wrench",
}


@dataclass(frozen=True)
class Collection:
    name: str
    part: str
    paths: list[Path]
    labels: list[str]


def read_classes(folder: Path) -> Classes:
    return {child.name: sorted(child.iterdir()) for child in sorted(folder.iterdir())}


def sample(name: str, classes: Classes, sizes: list[int]) -> Classes:
    """One random class per entry of `sizes`, cut down to at most that many random images."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    chosen = rng.choice(sorted(classes), len(sizes), replace=False)
    chosen = sorted(chosen, key=lambda label: -len(classes[label]))
    return {
        str(label): [classes[label][i] for i in rng.permutation(len(classes[label]))[:size]]
        for label, size in zip(chosen, sizes, strict=True)
    }


def all_paths(suite: list[Collection]) -> list[Path]:
    return sorted({path for collection in suite for path in collection.paths})


def build_suite(data: Path, work: Path) -> list[Collection]:
    pools = {name: read_classes(data / folder) for name, folder in HEADLINE.items()}
    pools |= {name: read_classes(materialise(name, data, work)) for name in MAKERS}
    caltech = {k: v for k, v in pools["caltech101"].items() if k != "Faces_easy"}
    cars = {"cars-rear": sorted((data / "cars-rear").iterdir())}
    large = {k: v for k, v in caltech.items() if len(v) > 100} | cars
    suite = []

    def add(part: str, name: str, classes: Classes, sizes: list[int] | None = None) -> None:
        classes = sample(name, classes, sizes) if sizes else classes
        paths = [path for members in classes.values() for path in members]
        labels = [label for label, members in classes.items() for _ in members]
        suite.append(Collection(name, part, paths, labels))

    def theme(*names: str) -> Classes:
        return {label: caltech[label] for name in names for label in THEMES[name].split()}

    def only(pool: Classes, *labels: str) -> Classes:
        return {label: pool[label] for label in labels}

    for name in HEADLINE:
        add("headline", name, pools[name])

    # The two parts draw their random sets from different halves of Caltech-101's classes.
    small = sorted(set(caltech) - set(large))
    for part, half in (("tuning", small[0::2]), ("held-out", small[1::2])):
        pool = only(caltech, *half)
        for count, size in ((2, 50), (3, 20), (6, 50), (6, 15), (12, 30), (25, 50), (45, 15)):
            add(part, f"{part[0]}-{count}x{size}", pool, [size] * count)
        tail = np.geomspace(50, 15, 24).round().astype(int).tolist()
        add(part, f"{part[0]}-long-tail", large | sample(f"{part}-tail", pool, tail))
        add(part, f"{part[0]}-heads-and-specks", large | sample(f"{part}-specks", pool, [15] * 6))

    for name in ("mammals", "sea-life", "vehicles", "household"):
        add("tuning", name, theme(name))
    add("tuning", "animals", theme("mammals", "sea-life", "small-creatures"))
    add("tuning", "four-large", large)
    add("tuning", "tiny-caltech", pools["tiny-caltech"])
    add("tuning", "voc-objects", {k: v for k, v in pools["voc-objects"].items() if len(v) >= 15})
    add("tuning", "steel-tiles", pools["steel-tiles"])
    add("tuning", "photo-views-10", dict(list(pools["photo-views"].items())[:10]))
    add("tuning", "fashion-10x250", pools["fashion"], [250] * 10)
    add("tuning", "scenes-and-steel", pools["scenes"] | pools["steel-defects"])
    for label in ("sunflower", "accordion", "Leopards"):
        add("tuning", f"only-{label}", only(caltech, label), [40])
    add("tuning", "only-Motorbikes", only(caltech, "Motorbikes"))
    add("tuning", "only-forest", only(pools["scenes"], "forest"))

    for name in ("small-creatures", "birds-and-reptiles", "instruments", "plants"):
        add("held-out", name, theme(name))
    add("held-out", "100x15", caltech, [15] * 100)
    add("held-out", "100x30", caltech, [30] * 100)
    add("held-out", "photo-views-11", dict(list(pools["photo-views"].items())[10:]))
    garments = (f"garment-{label}" for label in (0, 1, 3, 4, 7, 8))
    add("held-out", "fashion-6-uneven", only(pools["fashion"], *garments))
    add("held-out", "corel-and-caltech256", pools["corel"] | pools["caltech256-20"])
    add("held-out", "scenes-6x30", pools["scenes"], [30] * 6)
    add("held-out", "steel-6x25", pools["steel-defects"], [25] * 6)
    for label in ("watch", "kangaroo", "airplanes"):
        add("held-out", f"only-{label}", only(caltech, label))
    add("held-out", "only-buses", only(pools["corel"], "buses"))
    add("held-out", "only-cars", cars)
    return suite
