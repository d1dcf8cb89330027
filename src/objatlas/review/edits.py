"""What a person decides. Each function fills a draft and returns the edit's title."""

from collections.abc import Sequence

import numpy as np

from objatlas.core.boxes import checked_box, clipped_box
from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.types import Ints
from objatlas.review.audit import Audit
from objatlas.review.draft import Draft, tidy_name
from objatlas.store.ledger import CONFIRMED, DELETED, REJECTED, subject_of
from objatlas.store.records import Content, counted


def tally(draft: Draft, count: int) -> str:
    result = draft.board.result
    noun = "object" if result.object_source else "picture" if result.has_pictures else "row"
    return counted(count, noun)


def name(draft: Draft, category: int | str, new_name: str) -> str:
    """A name that another category has merges this one into it."""
    id, new_name = draft.members(category)[0], tidy_name(new_name)
    other = draft.called(new_name)
    title = f"Name {draft.name_of(id)} as {new_name}"
    if other is None or other == id:
        draft.hold(id)
        draft.names[id], draft.category = new_name, id
    elif len(draft.board.members(other)):
        return merge(draft, [other, id])
    else:  # Its members are only out of view, and may come back.
        draft.absorb(id, other)
        draft.names[id], draft.category = None, other
    return title


def merge(draft: Draft, categories: Sequence[int | str]) -> str:
    """Into the first, which takes another's name if it has none."""
    members = dict(map(draft.members, categories))
    if len(members) < 2:
        raise UsageError("a merge needs two different categories")
    (first, *others), names = members, draft.board.ledger.names
    title = f"Merge {', '.join(map(draft.name_of, others))} into {draft.name_of(first)}"
    draft.hold(first)
    for other in others:
        draft.absorb(other, first)
    draft.names |= dict.fromkeys(others) | {
        first: next((names[c] for c in members if c in names), None)
    }
    draft.audits |= dict.fromkeys(members)
    draft.category = first
    return title


def adopt(draft: Draft, rows: Ints) -> str:
    """The unconfirmed ones among the rows become a category."""
    if not len(rows := rows[draft.table["state"][rows] < CONFIRMED]):
        raise ObjatlasError(
            "all of that group is confirmed: move its members, or merge their categories"
        )
    draft.category = draft.new_category()
    draft.place(rows, draft.category)
    return f"Make a category of {tally(draft, len(rows))}"


def confirm(draft: Draft, rows: Ints) -> str:
    """A rejected member returns to its category, or to the likeliest if that has gone."""
    own, present = draft.table[rows], draft.table["category"][draft.board.live]
    known = np.isin(own["category"], [*np.unique(present), *draft.board.ledger.names])
    categories = np.where(known, own["category"], own["cluster"])
    for category in np.unique(categories).tolist():
        draft.hold(category)
    draft.set(rows, categories, CONFIRMED)
    draft.readmit(draft.board.row(row).picture for row in rows.tolist())
    return f"Confirm {tally(draft, len(rows))}"


def confirm_category(draft: Draft, category: int | str) -> str:
    draft.category, rows = draft.members(category)
    draft.set(rows, draft.category, CONFIRMED)
    return f"Confirm {draft.name_of(draft.category)}"


def move(draft: Draft, rows: Ints, to: int | str) -> str:
    if not len(rows):
        raise UsageError("no member is given to move")
    target = draft.target(to)
    # Their old categories are held too, or one stray could later claim the rest for its new one.
    for category in {target, *draft.table["category"][rows].tolist()}:
        draft.hold(category)
    draft.set(rows, target, CONFIRMED)
    draft.readmit(draft.board.row(row).picture for row in rows.tolist())
    return f"Move {tally(draft, len(rows))} to {draft.name_of(target)}"


def reject(draft: Draft, rows: Ints) -> str:
    draft.set(rows, draft.table["category"][rows], REJECTED)
    return f"Reject {tally(draft, len(rows))}"


def reject_pictures(draft: Draft, pictures: list[Content]) -> None:
    """Where objects are grouped: whatever is found in them later is rejected too."""
    for picture in pictures if draft.board.result.object_source else ():
        draft.verdicts[picture] = draft.board.ledger.verdicts.get(picture, (0,))[0], REJECTED, 1.0


def discard(draft: Draft, category: int | str) -> str:
    id, rows = draft.members(category)
    reject(draft, rows)
    return f"Discard {draft.name_of(id)}"


def audit(draft: Draft, category: int | str, right: Ints, wrong: Ints) -> str:
    draft.category, rows = draft.members(category)
    judged = np.append(right, wrong)
    if not len(judged) or len(np.unique(judged)) < len(judged) or not np.isin(judged, rows).all():
        raise ObjatlasError(
            "an audit judges present members of its category, once each: draw a new sample"
        )
    confirm(draft, right)
    reject(draft, wrong)
    draft.audits[draft.category] = len(right), len(judged)
    return f"Audit {draft.name_of(draft.category)}: {Audit.of(len(right), len(judged))}"


def draw_box(draft: Draft, picture: Content, box: Sequence[float], to: int | str) -> str:
    board = draft.board
    board.result.require_objects()
    width, height = board.stored.size(path := board.paths[picture])
    x1, y1, x2, y2 = (round(side, 2) for side in checked_box(box))
    if not (inside := clipped_box((x1, y1, x2, y2), width, height)):
        raise UsageError(f"the box lies outside {path!r}, which is {width} x {height} pixels")
    target = draft.target(to)
    # Its neighbours are held, or the new box would be taken for a correction of one of them.
    rows = np.array(board.in_picture(picture), np.int64)
    for category in {target, *draft.table["category"][rows].tolist()}:
        draft.hold(category)
    draft.readmit([picture])
    draft.made = [subject_of(picture, inside)]
    draft.verdicts[draft.made[0]] = target, CONFIRMED, 1.0
    return f"Draw a box of {draft.name_of(target)}"


def reshape_box(draft: Draft, row: int, box: Sequence[float]) -> str:
    old, category = draft.board.row(row), int(draft.table["category"][row])
    draw_box(draft, old.picture, box, category)
    if draft.made != [old.subject]:
        delete_boxes(draft, np.array([row]))
    return f"Change a box of {draft.name_of(category)}"


def delete_boxes(draft: Draft, rows: Ints) -> str:
    draft.board.result.require_objects()
    draft.set(rows, draft.table["category"][rows], DELETED)
    return f"Delete {tally(draft, len(rows))}"
