"""The methods by which a `Project` is corrected. Each is on the disk when it returns."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from numbers import Integral
from pathlib import PurePath

import numpy as np

from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.paths import PathLike
from objatlas.core.types import Ints
from objatlas.pipeline.items import Item, Member, Object
from objatlas.pipeline.result import Category
from objatlas.project.contents import Contents
from objatlas.review import edits
from objatlas.review.audit import Audit, sample
from objatlas.review.draft import Draft
from objatlas.review.editor import Done, Editor
from objatlas.store.ledger import DELETED, subject_of
from objatlas.store.records import Content

Which = Category | int | str  # a category, its id or its name
Members = Iterable[Member | PathLike] | Member | PathLike  # a path stands for all of that file


def _which(category: Which) -> int | str:
    if isinstance(category, Category):
        return category.id
    if not isinstance(category, str | Integral):
        raise UsageError(f"give a category, its id or its name, not {category!r}")
    return int(category) if isinstance(category, Integral) else str(category)


def _listed(members: Members) -> list[Member | str]:
    if isinstance(members, str) or not isinstance(members, Iterable):
        members = [members]
    return [one if isinstance(one, Item | Object) else _path(one) for one in members]


def _path(member: object) -> str:
    """A row of vectors has its number for a path."""
    if isinstance(member, Item | Object):
        return member.path
    if isinstance(member, os.PathLike):
        return PurePath(member).as_posix()
    if not isinstance(member, str | Integral):
        raise UsageError(f"give items, objects or paths below the source, not {member!r}")
    return str(member)


def _whole_pictures(draft: Draft, members: list[Member | str]) -> list[Content]:
    return [draft.board.result.contents[_path(m)] for m in members if not isinstance(m, Object)]


def _rows(draft: Draft, members: Members) -> Ints:
    board, rows = draft.board, []
    for member in _listed(members):
        path = _path(member)
        if (picture := board.result.contents.get(path)) is None:
            raise ObjatlasError(f"the project has no readable {path!r}: give a path from its items")
        if not isinstance(member, Object):
            rows += board.in_picture(picture)
            continue
        row = board.numbers.get(subject_of(picture, member.box))
        if row is None or board.table["state"][row] == DELETED:
            raise ObjatlasError(
                f"{path!r} no longer has the box {member.box}: take it from objects"
            )
        rows.append(row)
    return np.unique(np.array(rows, np.int64))


class Corrections(Contents):
    @cached_property
    def _editor(self) -> Editor:
        return Editor(self.path)

    def _edit(self, fill: Callable[[Draft], str]) -> Done:
        self._forget()
        return self._editor.edit(fill)

    def _category(self, fill: Callable[[Draft], str]) -> int:
        category = self._edit(fill).category
        assert category is not None
        return category

    def name(self, category: Which, name: str) -> int:
        """If another category has that name, the two merge. Returns the id that has it now."""
        if not isinstance(name, str | Integral):
            raise UsageError(f"a name is text, not {name!r}")
        return self._category(lambda draft: edits.name(draft, _which(category), name))

    def merge(self, categories: Sequence[Which]) -> int:
        """Into the first, whose id it returns."""
        if isinstance(categories, Category | Integral | str):
            raise UsageError(f"a merge needs a list of categories, not {categories!r}")
        return self._category(lambda draft: edits.merge(draft, [*map(_which, categories)]))

    def split(self, category: Which, parts: int = 2) -> None:
        """The part with most confirmed members, or else the largest, keeps the id and name."""
        from objatlas.review.guesses import split

        self._edit(lambda draft: split(draft, _which(category), parts))

    def confirm_category(self, category: Which) -> None:
        """Confirm all its members."""
        self._edit(lambda draft: edits.confirm_category(draft, _which(category)))

    def discard(self, category: Which) -> None:
        """Reject all its members."""
        self._edit(lambda draft: edits.discard(draft, _which(category)))

    def confirm(self, members: Members) -> None:
        """They are in the right category. A rejected one comes back."""
        listed = _listed(members)

        def fill(draft: Draft) -> str:
            title = edits.confirm(draft, _rows(draft, listed))
            draft.readmit(_whole_pictures(draft, listed))
            return title

        self._edit(fill)

    def move(self, members: Members, to: Which) -> int:
        """Confirm them in another category, whose id it returns. A new name founds one."""
        return self._category(lambda draft: edits.move(draft, _rows(draft, members), _which(to)))

    def reject(self, members: Members) -> None:
        """They belong in no category, and in no training set."""
        listed = _listed(members)

        def fill(draft: Draft) -> str:
            title = edits.reject(draft, _rows(draft, listed))
            edits.reject_pictures(draft, _whole_pictures(draft, listed))
            return title

        self._edit(fill)

    def grow(self, category: Which) -> None:
        """Draw in, as guesses, whatever is like its confirmed members."""
        from objatlas.review.guesses import grow

        self._edit(lambda draft: grow(draft, _which(category)))

    def update_guesses(self) -> None:
        """Guess every unconfirmed member again, in the light of the confirmed ones."""
        from objatlas.review.guesses import improve

        self._edit(improve)

    def regroup_rest(self) -> None:
        """Group afresh the unconfirmed members of the categories that have no name."""
        from objatlas.review.guesses import regroup

        self._edit(regroup)

    def draw_box(self, path: Item | PathLike, box: Sequence[float], category: Which) -> None:
        """Add a confirmed object: x1, y1, x2, y2 in pixels of the upright picture."""
        path = _path(path)

        def fill(draft: Draft) -> str:
            _rows(draft, path)  # which refuses an unknown path
            return edits.draw_box(draft, draft.board.result.contents[path], box, _which(category))

        self._edit(fill)

    def move_box(self, one: Object, box: Sequence[float]) -> None:
        """Move or resize an object's box, which confirms it."""
        if not isinstance(one, Object):
            raise UsageError(f"a box belongs to one of the project's objects, not to {one!r}")
        self._edit(lambda draft: edits.reshape_box(draft, int(_rows(draft, one)[0]), box))

    def delete_boxes(self, objects: Members) -> None:
        """They are not objects, so a training set takes them for background."""
        self._edit(lambda draft: edits.delete_boxes(draft, _rows(draft, objects)))

    def sample(self, category: Which, size: int = 30, seed: int | None = None) -> list[Member]:
        """Random members to judge for an `audit`. Identical files count once."""
        with self._editor.board() as board:
            rows = sample(Draft(board).members(_which(category))[1], size, seed)
            subjects = [board.row(row).subject for row in rows]
        self._forget()
        members = {self._result.subject(m): m for m in reversed(self._result.members)}
        return [members[subject] for subject in subjects]

    def audit(self, category: Which, right: Members, wrong: Members) -> Audit:
        """The precision that a judged sample shows. It confirms the right and rejects the wrong."""
        id = self._category(
            lambda draft: edits.audit(
                draft, _which(category), _rows(draft, right), _rows(draft, wrong)
            )
        )
        with self._editor.board() as board:
            return Audit.of(*board.ledger.audits[id])

    def undo(self) -> str:
        """The last edit, from whichever program. Returns what was undone."""
        self._forget()
        return self._editor.retrace("undo").title

    def redo(self) -> str:
        """The last edit that was undone. Returns what was redone."""
        self._forget()
        return self._editor.retrace("redo").title
