import shutil
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest
from makers import clouds
from PIL import Image

from objatlas.export.split import validation_rows
from objatlas.pipeline.listing import Listing
from objatlas.store.records import Assignment, Entry, Findings, Sighting


def scenes_of(categories, copies=(), name=str):
    """Picture i holds objects of `categories[i]`. `copies` pairs objects, as (picture, place)."""
    entries, findings, assignments = [], {}, {}
    for i, some in enumerate(categories):
        entries.append(Entry(name(i), b"%d" % i))
        seen = [Sighting(b"%d %d" % (i, n), (n, 0, n + 1, 1), 1) for n in range(len(some))]
        findings[b"%d" % i] = Findings(b"%d" % i, tuple(seen))
        for n, category in enumerate(some):
            original = b"%d %d" % dict(copies).get((i, n), (i, n))
            assignments[seen[n].object] = Assignment(category, 1, 0, 0, original)
    return Listing(sorted(entries), assignments, findings, "given")


def validation_paths(listing, members, share, seed):
    table = listing.table[np.isin(listing.table["id"], [member.id for member in members])]
    return set(table["path"][validation_rows(listing, table, share, seed)])


def held_out(listing, share=0.2, seed=0):
    paths = validation_paths(listing, listing.members, share, seed)
    return Counter(one.category for one in listing.members if one.path in paths)


def test_each_category_gives_its_share_and_keeps_something_to_train_on():
    listing = scenes_of([[c] for c, size in enumerate([100, 31, 5, 2, 1]) for _ in range(size)])
    assert held_out(listing) == {0: 20, 1: 6, 2: 1, 3: 1}
    assert held_out(listing, 0.99) == {0: 99, 1: 30, 2: 4, 3: 1}
    assert not held_out(listing, 0)


@pytest.mark.parametrize("seed", range(3))
def test_pictures_with_several_categories_are_stratified_too(seed):
    rng, odds = np.random.default_rng(seed), 1 / np.arange(1, 21) ** 1.5
    draws = [rng.choice(20, rng.integers(1, 6), p=odds / odds.sum()).tolist() for _ in range(500)]
    listing = scenes_of(draws)
    taken = held_out(listing, seed=seed)
    for category, total in Counter(one.category for one in listing.members).items():
        assert taken[category] and abs(taken[category] - total / 5) <= 2 + total / 50


def test_the_split_follows_the_seed_but_not_names_or_order():
    categories = [[i % 3, i % 2] for i in range(60)]
    first, renamed = scenes_of(categories), scenes_of(categories, name=lambda i: str(99 - i))
    paths = validation_paths(first, first.members, 0.2, 0)
    again = validation_paths(renamed, renamed.members, 0.2, 0)
    assert again == {str(99 - int(path)) for path in paths}
    assert paths != validation_paths(first, first.members, 0.2, 1)


def test_a_chain_of_copied_objects_stays_together_even_without_its_middle():
    listing = scenes_of([[0, 1]] * 12, copies=[((1, 0), (0, 0)), ((2, 1), (1, 1))])
    members = [one for one in listing.members if one.path != "1"]
    splits = [validation_paths(listing, members, 0.5, seed) & {"0", "2"} for seed in range(20)]
    assert {len(split) for split in splits} == {0, 2}


def test_identical_and_near_copies_stay_together_even_if_the_original_is_rejected(
    source, discover, export
):
    original = Image.fromarray(clouds(0)).convert("RGB")
    original.save(source / "a.png")
    original.resize((200, 200)).save(source / "b.jpg", quality=90)
    original.resize((220, 220)).save(source / "c.jpg", quality=90)
    shutil.copy(source / "c.jpg", source / "d.jpg")
    project = discover(source, categories=2)
    assert [item.path for item in project.items if item.duplicate_of] == ["b.jpg", "c.jpg", "d.jpg"]
    project.reject("a.png")
    project.move(["b.jpg", "c.jpg"], project.categories[0])
    sides = set()
    for seed in range(12):
        table = pq.read_table(export(project, "parquet", validation=0.5, seed=seed).path)
        sides.add(tuple(row["split"] for row in table.to_pylist() if "/" not in row["path"]))
    assert sides == {("train",) * 3, ("val",) * 3}
