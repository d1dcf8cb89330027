"""Hundreds of seeded collections of vectors, on which the split rules are fitted.

They draw on the suite's tuning pictures, and on the headline sets other than Caltech-101 as a
whole. Real classes are also pulled together, merged or enlarged, because few real ones touch,
have subclasses, or have hundreds of members.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from suite import Collection

from objatlas.numeric.groups import unit_rows
from objatlas.numeric.nearest import neighbours

Pool = list[np.ndarray]  # the vectors of each class

# Pool, treatment, number of collections.
PLAN = (
    ("caltech", "plain", 36),
    ("caltech", "nearest", 36),
    ("caltech", "with large", 30),
    ("caltech", "pulled", 36),
    ("caltech", "enlarged", 18),
    ("caltech", "enlarged and pulled", 18),
    ("caltech", "merged", 12),
    ("caltech256-20", "plain", 9),
    ("corel", "plain", 12),
    ("scenes", "plain", 18),
    ("steel-defects", "plain", 12),
    ("steel-tiles", "plain", 9),
    ("tiny-caltech", "plain", 12),
    ("tiny-caltech", "nearest", 9),
    ("voc-objects", "plain", 6),
    ("photo-views-10", "plain", 6),
    ("fashion-10x250", "plain", 24),
    ("mixed", "plain", 12),
    ("gaussian", "few dimensions", 30),
    ("gaussian", "many dimensions", 30),
)


def make_pools(suite: list[Collection], vectors: dict[Path, np.ndarray]) -> dict[str, Pool]:
    def classes(*collections: Collection) -> Pool:
        members: dict[str, set[Path]] = {}
        for collection in collections:
            for path, label in zip(collection.paths, collection.labels, strict=True):
                members.setdefault(label, set()).add(path)
        return [np.array([vectors[p] for p in sorted(members[k])]) for k in sorted(members)]

    usable = {c.name: c for c in suite if c.part != "held-out" and c.name != "caltech101"}
    pools = {name: classes(collection) for name, collection in usable.items()}
    caltech = [c for c in usable.values() if any("caltech101" in p.parts for p in c.paths)]
    pools["caltech"] = [members for members in classes(*caltech) if len(members) < 100]
    mixed = ("corel", "scenes", "steel-defects", "photo-views-10")
    pools["mixed"] = [members for name in mixed for members in pools[name]]
    return pools


def enlarge(x: np.ndarray, size: int, foreign: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw round local means, with the class's own scatter and some of other classes'."""
    local = (x + x[neighbours(x, 3)[0]].sum(1)) / 4
    own = rng.normal(size=(size, len(x))) @ (x - local) / np.sqrt(len(x))
    other = np.subtract(*foreign[rng.integers(len(foreign), size=(2, size))])
    noise = 0.75 * own + 0.66 * other * own.std() / other.std()
    return unit_rows(local[rng.integers(len(x), size=size)] + noise)


def pull_together(classes: Pool, rng: np.random.Generator) -> Pool:
    """Move each class towards the mean of a random family, as breeds lie within a species."""
    means = np.array([x.mean(0) for x in classes])
    family = rng.integers(rng.integers(1, max(2, len(classes) // 3 + 1)), size=len(classes))
    targets = unit_rows(np.array([means[family == f].mean(0) for f in family]))
    targets *= np.linalg.norm(means, axis=1, keepdims=True)
    shifts = rng.uniform(0.3, 0.65, (len(classes), 1)) * (targets - means)
    return [unit_rows(x + shift) for x, shift in zip(classes, shifts, strict=True)]


def log_uniform(low: float, high: float, rng: np.random.Generator) -> int:
    return round(np.exp(rng.uniform(np.log(low), np.log(max(low, high)))))


def draw(pools: dict[str, Pool], name: str, treatment: str, rng: np.random.Generator) -> Pool:
    if name == "gaussian":
        return gaussian_blobs(treatment == "few dimensions", rng)
    pool = pools[name]
    means = unit_rows(np.array([x.mean(0) for x in pool]))
    if treatment == "merged":
        groups = fcluster(linkage(means, "average"), 3 * len(pool) // 4, "maxclust")
        pool = [np.concatenate([pool[i] for i in np.flatnonzero(groups == g)]) for g in set(groups)]
    most = min(len(pool), 12 if "enlarged" in treatment else 70)
    count = log_uniform(4, most, rng)
    ranking = -means @ rng.choice(means) if treatment == "nearest" else rng.random(len(pool))
    classes = [pool[i] for i in np.argsort(ranking)[:count]]
    if treatment == "with large":
        return classes + [pools["four-large"][i] for i in rng.permutation(4)[: rng.integers(1, 5)]]

    size = max(map(len, classes))
    if "enlarged" in treatment:
        size = log_uniform(100, min(800, 3000 / count), rng)
    elif rng.random() < 0.5:
        size = rng.integers(15, size + 1)
    long_tail = rng.random() < 0.3
    sizes = [log_uniform(15, size, rng) if long_tail else size for _ in classes]
    if "enlarged" in treatment:
        foreign = np.concatenate([x - x.mean(0) for x in pool])
        classes = [enlarge(x, n, foreign, rng) for x, n in zip(classes, sizes, strict=True)]
    else:
        classes = [rng.permutation(x)[:n] for x, n in zip(classes, sizes, strict=True)]
    return pull_together(classes, rng) if "pulled" in treatment else classes


def gaussian_blobs(few_dimensions: bool, rng: np.random.Generator) -> Pool:
    """Users' own vectors may be nothing like an encoder's, and a round cloud must stay whole."""
    dimensions = log_uniform(2, 10, rng) if few_dimensions else log_uniform(16, 384, rng)
    count = log_uniform(1, 20, rng)
    size = log_uniform(20, min(800, 3000 / count), rng)
    if few_dimensions:
        gap = rng.uniform(5, 12) * count ** (1 / dimensions)
    else:
        gap = rng.uniform(6, 16) * max(1, dimensions / 64) ** 0.25
    centres = rng.normal(0, gap / np.sqrt(2 * dimensions), (count, dimensions))
    return [rng.normal(centre, 1, (size, dimensions)) for centre in centres]


def training_sets(pools: dict[str, Pool], seed: int = 0) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Vectors and their true labels."""
    for line, (name, treatment, count) in enumerate(PLAN):
        for number in range(count):
            classes = draw(pools, name, treatment, np.random.default_rng([seed, line, number]))
            labels = np.repeat(np.arange(len(classes)), [len(x) for x in classes])
            yield np.concatenate(classes).astype(np.float32), labels
