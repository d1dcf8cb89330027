"""Setting pictures aside for validation, so that nothing there has been seen in training."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache

from objatlas.core.bulk import in_bulk
from objatlas.pipeline.listing import Listing, Member
from objatlas.store.records import Content

Tally = Counter[int | None]  # members by category


@in_bulk()
def validation_paths(
    listing: Listing, members: Sequence[Member], share: float, seed: int
) -> set[str]:
    """The choice depends on content, categories and the seed: not on names or order."""
    if not share:
        return set()
    family_of = _families(listing)
    families: defaultdict[Hashable, list[Member]] = defaultdict(list)
    for member in members:
        families[family_of[listing.contents[member.path]]].append(member)

    def lot(family: list[Member]) -> bytes:
        first = min(listing.contents[member.path] for member in family)
        return hashlib.sha256(b"%d %b" % (seed, first)).digest()

    shuffled = sorted(families.values(), key=lot)
    # Most families are one picture, and share their category's tally.
    tally: Callable[[tuple], Tally] = cache(Counter)
    tallies = [tally(tuple([m.category for m in family])) for family in shuffled]
    return {member.path for place in _stratified(tallies, share) for member in shuffled[place]}


def _links(listing: Listing) -> Iterator[tuple[Hashable, Hashable]]:
    """Among ids and contents. What is left out of an export still joins its copies."""
    yield from listing.contents.items()
    for one in (*listing.items, *listing.members):
        if one.duplicate_of:
            yield one.id, one.duplicate_of
    for member in listing.members:
        key = listing.key(member)
        if listing.object_source:
            yield from ((member.path, member.id), (member.id, key))
        # A rejected original has no id.
        if (assignment := listing.assignments.get(key)) and assignment.original != key:
            yield key, assignment.original


def _families(listing: Listing) -> dict[Content, Hashable]:
    """Pictures share a family if a chain of copies, of pictures or of objects, joins them."""
    parents: dict[Hashable, Hashable] = {}

    def root(node: Hashable) -> Hashable:
        while (parent := parents.get(node, node)) != node:
            parents[node] = parents.get(parent, parent)
            node = parents[node]
        return node

    for one, other in _links(listing):
        parents[root(one)] = root(other)
    return {content: root(content) for content in listing.contents.values()}


def _stratified(families: list[Tally], share: float) -> set[int]:
    """The places of those to set aside. Every category keeps a member for training."""
    totals: Tally = Counter()
    holders = defaultdict(list)
    for place, family in enumerate(families):
        for category, count in family.items():
            totals[category] += count
            holders[category].append(place)
    taken: Tally = Counter()
    chosen: set[int] = set()

    def allowed(place: int) -> bool:
        return all(taken[c] + n < totals[c] for c, n in families[place].items())

    def fits(place: int) -> bool:
        return all(taken[c] + n / 2 < share * totals[c] for c, n in families[place].items())

    def harm(place: int) -> float:
        """The change in chi-squared between what is set aside and what should be."""
        wanted = ((c, n, share * totals[c]) for c, n in sorted(families[place].items()))
        return round(sum(n * (2 * (taken[c] - due) + n) / due for c, n, due in wanted), 9)

    def take(place: int) -> None:
        chosen.add(place)
        taken.update(families[place])

    # Rare categories choose first, since the common ones can make up their share from the rest.
    by_rarity = sorted(range(len(families)), key=lambda p: min(totals[c] for c in families[p]))
    for place in by_rarity:
        if allowed(place) and fits(place):
            take(place)
    # One category may go over its share, if others in the family gain more by it.
    for place in by_rarity:
        if place not in chosen and len(families[place]) > 1 and allowed(place) and harm(place) < 0:
            take(place)
    most = totals.total() / 2  # No category is worth the larger part of the training set.
    for category in sorted(totals, key=lambda c: (totals[c], holders[c])):
        if not taken[category]:
            free = [p for p in holders[category] if allowed(p) and families[p].total() <= most]
            if free:
                take(min(free, key=harm))
    return chosen
