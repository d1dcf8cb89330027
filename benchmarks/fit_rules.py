"""Fit the constants of categories/auto.py and categories/classifier.py, and print them.

The fit is loose: vectors that differ only in their rounding move some weights by a third.
"""

from dataclasses import dataclass

import numpy as np
from accuracy import accuracy, of_majority_class
from common import folders, our_vectors
from sklearn.linear_model import LogisticRegression
from suite import all_paths, build_suite
from training_sets import make_pools, training_sets

from objatlas.categories.auto import REVISIONS, Collection, find_categories
from objatlas.categories.classifier import Classifier
from objatlas.categories.cuts import SplitRule
from objatlas.categories.evidence import Evidence, gather_evidence
from objatlas.categories.space import Space
from objatlas.categories.tree import Tree
from objatlas.core.threads import serial_algebra

CLUTTER_SHARE = 0.03


@dataclass
class Example:
    tree: Tree
    evidence: Evidence
    truth: np.ndarray

    def split_gains(self) -> np.ndarray:
        """What the best cut below each node gains over keeping it whole, in rows.

        A node is worth its best class's members, discounted by the part of the class it lacks.
        """
        tree, sizes = self.tree, np.bincount(self.truth)
        running = np.pad(np.eye(len(sizes))[self.truth[tree.order]].cumsum(0), ((1, 0), (0, 0)))
        members = running[tree.starts + tree.sizes] - running[tree.starts]
        best = (members * np.sqrt(members / sizes)).max(1)
        gains = np.zeros(len(best))
        for node in np.flatnonzero((tree.children[:, 0] >= 0) & (tree.sizes >= 8)):
            gains[node] = best[tree.children[node]].sum() - best[node]
            best[node] += max(gains[node], 0)
        smaller = tree.sizes[tree.children[:, 0]]
        return gains.clip(-smaller, smaller)[self.evidence.nodes]


def logistic(x: list, y: list, weights: list) -> list[float]:
    """The weights, then the bias."""
    weight = np.concatenate(weights)
    model = LogisticRegression(C=10, solver="newton-cholesky")
    model.fit(np.concatenate(x), np.concatenate(y), weight / weight.mean())
    return np.append(model.coef_, model.intercept_).astype(float).round(2).tolist()


def fit_rule(examples: list[Example]) -> SplitRule:
    """Every collection counts equally, and every split by the accuracy that hangs on it."""
    gains = [example.split_gains() / len(example.truth) for example in examples]
    measures = [example.evidence.measures for example in examples]
    *weights, bias = logistic(measures, [g > 0 for g in gains], [abs(g) for g in gains])
    return SplitRule(tuple(weights), bias)


def fit_confidence(pools: dict, clutter: np.ndarray) -> None:
    """With the rules in the source, on collections to which some pictures of nothing are added."""
    rng, clues, right = np.random.default_rng(0), [], []
    for x, truth in training_sets(pools):
        if x.shape[1] != clutter.shape[1]:
            continue
        strangers = rng.permutation(clutter)[: round(CLUTTER_SHARE * len(x))]
        x = np.concatenate([x, strangers])
        truth = np.append(truth, truth.max() + 1 + np.arange(len(strangers)))
        points = Space.fit(x).embed(x)
        found = find_categories(Collection.of(points))
        clues.append(Classifier.fit(points, found).clues(points, found))
        right.append(of_majority_class(truth, found))
    weights = [np.full(len(r), 1 / len(r)) for r in right]
    print(f"CONFIDENCE_WEIGHTS = {tuple(logistic(clues, right, weights))}")


@serial_algebra()
def main() -> None:
    arguments = folders(__doc__).parse_args()
    suite = build_suite(arguments.data, arguments.work)
    pools = make_pools(suite, our_vectors(all_paths(suite), arguments.work))
    sets = [(Collection.of(Space.fit(x).embed(x)), truth) for x, truth in training_sets(pools)]
    labels: list = [None] * len(sets)
    revised: list[Example] = []
    for revision in range(1 + REVISIONS):
        examples = []
        for (collection, truth), found in zip(sets, labels, strict=True):
            tree = collection.tree_around(found)[0] if revision else collection.first_tree()
            sizes = np.bincount(found) if revision else None
            evidence = gather_evidence(tree, collection.points, collection.graph, sizes)
            examples.append(Example(tree, evidence, truth))
        revised += examples if revision else []
        rule = fit_rule(revised or examples)
        labels = [
            collection.cut(example.tree, rule.log_odds(example.tree, example.evidence))
            for (collection, _), example in zip(sets, examples, strict=True)
        ]
        mean = np.mean([accuracy(t, found) for (_, t), found in zip(sets, labels, strict=True)])
        print(f"{'REVISING' if revision else 'FIRST'}_RULE = {rule}  # accuracy {mean:.3f}")

    clutter = sorted((arguments.data / "caltech101/BACKGROUND_Google").iterdir())
    fit_confidence(pools, np.array(list(our_vectors(clutter, arguments.work).values())))


if __name__ == "__main__":
    main()
