"""Setting pictures aside for validation, so that nothing there has been seen in training."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise

import numpy as np

from objatlas.core.bulk import in_bulk
from objatlas.core.types import Mask
from objatlas.pipeline.listing import Listing
from objatlas.store.records import Content
from objatlas.store.table import Table

Tally = tuple[tuple[int, int], ...]  # a family's categories, each with its number of members


@in_bulk()
def validation_rows(listing: Listing, members: Table, share: float, seed: int) -> Mask:
    """The choice depends on content, categories and the seed: not on names or order."""
    if not share:
        return np.zeros(len(members), bool)
    pictures = members["picture"].tolist()
    heads = _heads(listing, pictures)
    texts = (b"%d %b" % (seed, heads.get(picture, picture)) for picture in pictures)
    lots = np.fromiter((hashlib.sha256(text).digest() for text in texts), "S32")
    places = np.unique(lots, return_inverse=True)[1]
    categories = tuple(members["category"][np.argsort(places, kind="stable")].tolist())
    # Most families are one picture, and share their category's tally.
    tally: Callable[[tuple], Tally] = cache(lambda some: tuple(Counter(some).items()))
    bounds = pairwise([0, *np.bincount(places).cumsum().tolist()])
    families = [tally(categories[start:stop]) for start, stop in bounds]
    return np.isin(places, list(_stratified(families, Counter(categories), share)))


def _links(listing: Listing) -> Iterator[tuple[Content, Content]]:
    """Among pictures and objects. What is left out of an export still joins its copies."""
    items, members, contents = listing.item_table, listing.table, listing.contents
    copies = items[items["duplicate_of"].astype(bool)]
    for path, original in zip(copies["path"], copies["duplicate_of"], strict=True):
        yield contents[path], contents[original]
    for name in ("picture", "original"):
        other = members[name] != members["key"]
        yield from zip(members["key"][other], members[name][other], strict=True)


def _heads(listing: Listing, pictures: list[Content]) -> dict[Content, Content]:
    """For each of the pictures that has a family, the least of them in it.

    Pictures share a family if a chain of copies, of pictures or of objects, joins them.
    """
    parents: dict[Content, Content] = {}

    def root(node: Content) -> Content:
        while (parent := parents.setdefault(node, node)) != node:
            parents[node] = parents[parent]
            node = parents[node]
        return node

    for one, other in _links(listing):
        parents[root(one)] = root(other)
    least: dict[Content, Content] = {}
    linked = sorted(filter(parents.__contains__, pictures))
    return {picture: least.setdefault(root(picture), picture) for picture in linked}


def _stratified(families: list[Tally], totals: Counter[int], share: float) -> set[int]:
    """The places of those to set aside. Every category keeps a member for training."""
    taken: Counter[int] = Counter()
    chosen: set[int] = set()

    def allowed(place: int) -> bool:
        return all(taken[c] + n < totals[c] for c, n in families[place])

    def fits(place: int) -> bool:
        return all(taken[c] + n / 2 < share * totals[c] for c, n in families[place])

    def harm(place: int) -> float:
        """The change in chi-squared between what is set aside and what should be."""
        wanted = ((c, n, share * totals[c]) for c, n in sorted(families[place]))
        return round(sum(n * (2 * (taken[c] - due) + n) / due for c, n, due in wanted), 9)

    def take(place: int) -> None:
        chosen.add(place)
        for category, count in families[place]:
            taken[category] += count

    # Rare categories choose first, since the common ones can make up their share from the rest.
    rarity = cache(lambda family: min(totals[c] for c, _ in family))
    by_rarity = np.argsort(list(map(rarity, families)), kind="stable").tolist()
    refused: set[Tally] = set()  # No later family of the same tally can fit.
    for place in by_rarity:
        if families[place] not in refused and allowed(place) and fits(place):
            take(place)
        else:
            refused.add(families[place])
    # One category may go over its share, if others in the family gain more by it.
    for place in by_rarity:
        if len(families[place]) > 1 and place not in chosen and allowed(place) and harm(place) < 0:
            take(place)
    holders: dict[int, list[int]] = {category: [] for category in totals if not taken[category]}
    for place, family in enumerate(families if holders else ()):
        for category, _ in family:
            holders.get(category, []).append(place)
    most = totals.total() / 2  # No category is worth the larger part of the training set.
    for category in sorted(holders, key=lambda c: (totals[c], holders[c])):
        free = [
            p for p in holders[category] if allowed(p) and sum(dict(families[p]).values()) <= most
        ]
        if free and not taken[category]:
            take(min(free, key=harm))
    return chosen
