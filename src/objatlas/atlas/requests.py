"""From what the page posts to the edit that it asks for."""

from typing import Any

import numpy as np

from objatlas.atlas.lists import Json
from objatlas.atlas.views import Views
from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.types import Ints
from objatlas.review import edits
from objatlas.review.draft import Draft
from objatlas.store.ledger import DELETED


def field(request: Json, name: str, kind: Any) -> Any:
    value = request.get(name)
    if (
        not isinstance(value, kind)
        or isinstance(value, bool)
        or (kind is int and not 0 <= value < 2**48)
    ):
        raise UsageError(f"the request needs a valid {name}")
    return value


def fill(draft: Draft, views: Views, op: str, request: Json) -> str:
    if draft.board is not views.board:
        raise ObjatlasError("the project has just been discovered again: repeat the edit")

    def present(row: int) -> int:
        if draft.table["state"][row] == DELETED:
            raise ObjatlasError("that box has been changed or deleted since: look again")
        return row

    def rows(name: str = "members") -> Ints:
        return np.unique([present(views.row(id)) for id in field(request, name, list)]).astype(int)

    def category() -> int:
        return field(request, "category", int)

    def target() -> int | str:
        return field(request, "name", str) if request.get("category") is None else category()

    match op:
        case "name":
            return edits.name(draft, category(), field(request, "name", str))
        case "merge":
            ids = [
                field({"category": id}, "category", int)
                for id in field(request, "categories", list)
            ]
            return edits.merge(draft, ids)
        case "confirm" if "members" in request:
            return edits.confirm(draft, rows())
        case "confirm":
            return edits.confirm_category(draft, category())
        case "discard":
            return edits.discard(draft, category())
        case "move":
            return edits.move(draft, rows(), target())
        case "reject":
            return edits.reject(draft, rows())
        case "adopt":
            return edits.adopt(draft, views.lists.rows(field(request, "list", str)))
        case "audit":
            return edits.audit(draft, category(), rows("right"), rows("wrong"))
        case "draw":
            picture = draft.board.result.contents[views.path(field(request, "picture", str))]
            return edits.draw_box(draft, picture, field(request, "box", list), target())
        case "reshape":
            row = present(views.row(field(request, "member", str)))
            return edits.reshape_box(draft, row, field(request, "box", list))
        case "delete":
            return edits.delete_boxes(draft, rows())
    from objatlas.review import guesses  # Only these need torch.

    match op:
        case "split":
            return guesses.split(draft, category(), request.get("parts", 2))
        case "grow":
            return guesses.grow(draft, category())
        case "improve":
            return guesses.improve(draft)
        case "regroup":
            return guesses.regroup(draft)
    raise UsageError(f"there is no edit {op!r}")
