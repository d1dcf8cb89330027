"""Making edits, one at a time and each durable, whoever else has the project open."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from objatlas.core.errors import ObjatlasError
from objatlas.review.board import Board, current
from objatlas.review.draft import Draft
from objatlas.store.ledger import Step, Subject


class Done(NamedTuple):
    title: str
    category: int | None = None
    made: tuple[Subject, ...] = ()


class Editor:
    def __init__(self, folder: Path, model: str | None = None) -> None:
        self._folder, self._model, self._lock = folder, model, threading.RLock()
        self._board: Board | None = None

    @contextmanager
    def board(self) -> Iterator[Board]:
        """Up to date, and changed by no other thread meanwhile."""
        with self._lock:
            self._board = current(self._board, self._folder, self._model)
            yield self._board

    def edit(self, fill: Callable[[Draft], str]) -> Done:
        """`fill` sees every edit that came before, from any program."""
        with self.board() as board, board.editing() as steps:
            title = fill(draft := Draft(board))
            if draft.verdicts or draft.names:
                steps.append(draft.edit(title).packed())
        return Done(title, draft.category, tuple(draft.made))

    def retrace(self, way: Literal["undo", "redo"]) -> Done:
        with self.board() as board, board.editing() as steps:
            title = board.ledger.next_undo if way == "undo" else board.ledger.next_redo
            if title is None:
                raise ObjatlasError(f"there is nothing to {way}")
            steps.append(Step(way))
        return Done(f"{way.capitalize()}: {title}")
