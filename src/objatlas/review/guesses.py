"""Edits that a person asks for and the vectors work out. Importing this loads torch."""

import numpy as np

from objatlas.categories.auto import Collection, find_categories
from objatlas.categories.guided import FREE, confidences, follow, refine
from objatlas.categories.outliers import belonging
from objatlas.categories.space import Space
from objatlas.core.devices import choose_device
from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.threads import serial_algebra
from objatlas.core.types import Floats, Ints
from objatlas.numeric.groups import numbered_by_size
from objatlas.review.draft import Draft
from objatlas.review.edits import tally
from objatlas.store.ledger import CONFIRMED, GUESSED, HELD


def _points(draft: Draft, rows: Ints) -> Floats:
    vectors = draft.board.vectors(rows)
    return Space.fit(vectors).embed(vectors)


def _grouped(draft: Draft, rows: Ints, count: int | None) -> tuple[Floats, Ints]:
    """In a space of their own, where what they all share no longer hides their differences."""
    points = _points(draft, rows)
    collection = Collection.of(points, choose_device(), draft.board.result.recipe == "bof")
    return points, numbered_by_size(find_categories(collection, count))


def _guess(draft: Draft, rows: Ints, points: Floats, labels: Ints, states: Ints) -> None:
    """`states` from CONFIRMED up mark the rows that are to be left alone."""
    sureness = confidences(points, labels) * belonging(draft.table["oddness"][rows])
    free = states < CONFIRMED
    draft.set(rows[free], labels[free], states[free], sureness[free])


@serial_algebra()
def split(draft: Draft, category: int | str, parts: int = 2) -> str:
    """The part with most confirmed members, or else the largest, keeps the id and the name."""
    id, rows = draft.members(category)
    if not hasattr(parts, "__index__") or not 2 <= parts <= len(rows):
        raise UsageError(f"{tally(draft, len(rows))} cannot be split into {parts!r} parts")
    labels = _grouped(draft, rows, parts)[1]
    heir = np.bincount(labels, draft.table["state"][rows] >= CONFIRMED).argmax()
    ids = np.insert(draft.new_category(parts - 1) + np.arange(parts - 1), heir, id)
    draft.place(rows, ids[labels])
    draft.audits[id], draft.category = None, id
    return f"Split {draft.name_of(id)} into {parts}"


@serial_algebra()
def regroup(draft: Draft) -> str:
    """What is left is the unconfirmed members of the categories that have no name."""
    table, named = draft.table, list(draft.board.ledger.names)
    rows = np.flatnonzero((table["state"] < CONFIRMED) & ~np.isin(table["category"], named))
    if len(rows) < 2:
        raise ObjatlasError("nothing is left to regroup: all is confirmed, or in a named category")
    points, labels = _grouped(draft, rows, None)
    count = int(labels.max()) + 1
    _guess(draft, rows, points, labels + draft.new_category(count), np.full(len(rows), GUESSED))
    return f"Regroup {tally(draft, len(rows))} into {count}"


def _refined(draft: Draft, cautious: bool) -> tuple[Ints, Floats, Ints]:
    rows = np.flatnonzero(draft.board.live)
    if not len(rows):
        raise ObjatlasError("there is nothing to guess: every member is rejected")
    # People correct and ask again, with the same members.
    board, keys = draft.board, draft.board.keys(rows)
    if not board.embedded or board.embedded[0] != keys:
        board.embedded = None  # Its memory is needed.
        board.embedded = keys, _points(draft, rows)
    own, points = draft.table[rows], board.embedded[1]
    held = own["state"] == HELD if cautious else None
    return (
        rows,
        points,
        refine(points, own["category"], own["cluster"], own["state"] >= CONFIRMED, held),
    )


@serial_algebra()
def improve(draft: Draft) -> str:
    rows, points, labels = _refined(draft, cautious=True)
    own = draft.table[rows]
    shaped = np.isin(labels, own["category"][own["state"] > GUESSED])
    _guess(
        draft, rows, points, labels, np.where(own["state"] < CONFIRMED, shaped * HELD, CONFIRMED)
    )
    return f"Update the guesses: {(labels != own['category']).sum()} moved"


@serial_algebra()
def grow(draft: Draft, category: int | str) -> str:
    id, members = draft.members(category)
    if not draft.board.confirmed[members].any():
        raise ObjatlasError(f"{draft.name_of(id)} grows from its confirmed members: confirm some")
    rows, points, labels = _refined(draft, cautious=False)
    before = draft.table["category"][rows]
    joining = (labels == id) & (before != id)
    _guess(draft, rows, points, np.where(joining, id, before), np.where(joining, HELD, CONFIRMED))
    draft.category = id
    return f"Grow {draft.name_of(id)} by {tally(draft, int(joining.sum()))}"


@serial_algebra()
def spread_labels(draft: Draft) -> None:
    """Let the labels in the draft claim the categories that nobody has shaped."""
    board, table = draft.board, draft.table[np.arange(len(draft.table))]
    for subject, (category, state, _) in draft.verdicts.items():
        row = board.numbers[subject]
        table["category"][row], table["state"][row] = category, state
    rows = np.flatnonzero(board.live)
    own, points = table[rows], _points(draft, rows)
    settled, clusters = own["state"] > GUESSED, draft.table["category"][rows]
    labels = follow(points, clusters, np.where(settled, own["category"], FREE))
    labels = refine(points, labels, own["cluster"], settled)
    _guess(draft, rows, points, labels, np.where(settled, CONFIRMED, GUESSED))
