"""Matched accuracy of objatlas and of the notebook recipe on the suite, as Markdown tables."""

from collections import defaultdict
from functools import partial
from pathlib import Path

import notebook_recipe
import numpy as np
from common import discover_cached, folders
from sklearn.metrics import roc_auc_score
from suite import Collection, all_paths, build_suite

from objatlas.metrics.clustering import clustering_scores
from objatlas.pipeline.listing import UNSURE_BELOW

RECIPE_SEEDS = (0, 1, 2)


def recipe_vectors(suite: list[Collection], cache: Path) -> dict[Path, np.ndarray]:
    paths = all_paths(suite)
    if not cache.exists():
        names = [str(path.resolve()) for path in paths]
        np.savez(cache, paths=names, vectors=notebook_recipe.embed(paths))
    stored = np.load(cache)
    by_name = dict(zip(stored["paths"], stored["vectors"], strict=True))
    return {path: by_name[str(path.resolve())] for path in paths}


def accuracy(truth: list[str], found: list[int]) -> float:
    return clustering_scores(truth, found)["matched_accuracy"]


def of_majority_class(truth: list[str], found: list[int]) -> np.ndarray:
    classes, categories = np.unique(truth, return_inverse=True)[1], np.array(found)
    majority = {c: np.bincount(classes[categories == c]).argmax() for c in set(found)}
    return classes == [majority[c] for c in found]


def main() -> None:
    parser = folders(__doc__)
    parser.add_argument("--parts", nargs="+", default=["headline", "tuning", "held-out"])
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--alone", action="store_true", help="without the recipe, which is slow")
    arguments = parser.parse_args()
    suite = build_suite(arguments.data, arguments.work)
    peer = None if arguments.alone else recipe_vectors(suite, arguments.work / "recipe.npz")
    discover = partial(discover_cached, work=arguments.work, precision=arguments.precision)
    scores, confidence = defaultdict(list), defaultdict(list)
    print("| Part | Set | Pictures | Classes | objatlas | Recipe | objatlas, told the count |")
    print("|---|---|---|---|---|---|---|")
    for collection in (c for c in suite if c.part in arguments.parts):
        truth, classes = collection.labels, len(set(collection.labels))
        items = discover(collection.paths).items
        found = [item.category for item in items]
        told = discover(collection.paths, categories=classes).items
        theirs = count = np.nan
        if peer:
            vectors = np.array([peer[path] for path in collection.paths])
            runs = [notebook_recipe.cluster(vectors, seed) for seed in RECIPE_SEEDS]
            theirs = np.mean([accuracy(truth, labels) for labels in runs])
            count = np.median([len(set(labels)) for labels in runs])
        row = accuracy(truth, found), theirs, accuracy(truth, [item.category for item in told])
        scores[collection.part + (", one class" if classes == 1 else "")].append(row)
        confidence[collection.part] += zip(
            [item.confidence for item in items], of_majority_class(truth, found), strict=True
        )
        print(
            f"| {collection.part} | {collection.name} | {len(truth)} | {classes} "
            f"| {row[0]:.3f} ({len(set(found))}) "
            f"| {row[1]:.3f} ({count:.0f}) "
            f"| {row[2]:.3f} |",
            flush=True,
        )

    print("\n| Part | Sets | objatlas | Recipe | Fewer errors | Worst gap | Told the count |")
    print("|---|---|---|---|---|---|---|")
    for part, rows in scores.items():
        ours, recipe, told = np.mean(rows, 0)
        gap = min(row[0] - row[1] for row in rows)
        print(
            f"| {part} | {len(rows)} | {ours:.3f} | {recipe:.3f} "
            f"| {1 - (1 - ours) / (1 - recipe):.0%} | {gap:+.3f} | {told:.3f} |"
        )
    print()
    for part, pairs in confidence.items():
        stated, right = np.array(pairs).T
        print(
            f"{part}: mean confidence {stated.mean():.3f}, share right {right.mean():.3f}, "
            f"AUC {roc_auc_score(right, stated):.3f}; {(stated < UNSURE_BELOW).mean():.1%} unsure, "
            f"of which {right[stated < UNSURE_BELOW].mean():.0%} right"
        )


if __name__ == "__main__":
    main()
