"""The named lists of members that the page pages through."""

import re
from functools import cached_property
from typing import Any

import numpy as np

from objatlas.core.errors import NotFoundError
from objatlas.core.types import Ints, Mask
from objatlas.pipeline.listing import OUTLIER_ABOVE
from objatlas.pipeline.result import other_levels
from objatlas.review.board import Board
from objatlas.store.ledger import CONFIRMED, REJECTED
from objatlas.store.records import Content, printable

PAGE = 60
ORDERS = ("typical", "random", "doubtful", "similar")
_MOST_ARRANGED = 1500

Json = dict[str, Any]
Card = int | tuple[Content | None, str, str]  # a row, or a file's content, path and a note on it


class Lists:
    def __init__(self, board: Board) -> None:
        self.board, self._result = board, board.result
        self._last: tuple[str, str, list[Card]] = "", "", []

    @property
    def unsure(self) -> Mask:
        table = self.board.table
        return self._result.is_unsure(table["state"], table["confidence"].round(4), table["score"])

    @cached_property
    def levels(self) -> dict[int, Ints]:
        """Each row's group at each other level. Boxes that people drew are in none."""
        return other_levels(self.board.table)

    @cached_property
    def _files(self) -> dict[str, list[Card]]:
        board, result, paths = self.board, self._result, self.board.paths
        pairs = zip(board.pictures, result.copied(board.pictures), strict=True)
        copied = {own: other for own, other in pairs if own != other or own in board.twins}
        copies: list[Card] = [
            (content, path, f"copy of {original}")
            for content in sorted(copied, key=lambda content: (len(paths[content]), paths[content]))
            for original in [paths.get(copied[content], paths[content])]
            for path in (paths[content], *board.twins.get(content, ()))
            if path != original
        ]
        skipped: list[Card] = [(None, e.path, e.reason) for e in result.entries if not e.content]
        return {"duplicates": copies, "skipped": skipped}

    def _empty(self) -> list[Card]:
        if not self._result.object_source:
            return []
        board = self.board
        filled = np.bincount(board.table["picture"][board.live], minlength=len(board.pictures))
        pictures = [board.pictures[number] for number in np.flatnonzero(filled == 0).tolist()]
        return [(p, board.paths[p], self._result.why_empty(board.paths[p])) for p in pictures]

    def rows(self, name: str) -> Ints:
        board, table = self.board, self.board.table
        confidence = table["confidence"] * table["score"]
        if match := re.fullmatch(rf"category-(\d{{1,15}})-({'|'.join(ORDERS)})", name):
            rows, order = board.members(int(match[1])), match[2]
            if order == "similar":
                return self._arranged(rows)
            if order == "random":  # Rows are in the order of their hashes.
                return rows
            chosen, key = rows, confidence if order == "doubtful" else -board.table["typicality"]
        elif match := re.fullmatch(r"cell-(\d{1,15})", name):
            chosen, key = np.flatnonzero(board.live & (table["cell"] == int(match[1]))), -confidence
        elif (match := re.fullmatch(r"group-(-?\d)-(\d{1,15})", name)) and int(
            match[1]
        ) in self.levels:
            rows = np.flatnonzero(self.levels[int(match[1])] == int(match[2]))
            chosen, key = rows[board.live[rows]], -table["typicality"]
        elif name == "unsure":
            chosen, key = np.flatnonzero(self.unsure), confidence
        elif name == "outliers":
            chosen = np.flatnonzero(board.live & (table["oddness"] > OUTLIER_ABOVE))
            key = -table["oddness"]
        elif name == "rejected":
            chosen, key = np.flatnonzero(table["state"] == REJECTED), table["category"]
        else:
            raise NotFoundError(f"there is no list {name!r}")
        if name.endswith("doubtful"):
            key = key + 2 * board.confirmed
        return chosen[np.argsort(key[chosen], kind="stable")]

    def _arranged(self, rows: Ints) -> Ints:
        """Look-alikes side by side: as the leaves of a tree, or if there are many, by map cell."""
        from scipy.cluster.hierarchy import leaves_list, linkage

        drawn = np.array([key in self.board.stored.drawn for key in self.board.keys(rows)], bool)
        if not 2 < (~drawn).sum() <= _MOST_ARRANGED:
            return rows[np.argsort(self.board.table["cell"][rows], kind="stable")]
        order = leaves_list(linkage(self.board.vectors(rows[~drawn]), "ward"))
        return np.append(rows[~drawn][order], rows[drawn])

    def cards(self, name: str) -> list[Card]:
        if name in self._files:
            return self._files[name]
        if self._last[:2] != (name, self.board.version):
            cards = self._empty() if name == "empty" else self.rows(name).tolist()
            self._last = name, self.board.version, cards
        return self._last[2]

    def page(self, name: str, number: int) -> Json:
        cards = self.cards(name)
        shown = [self.describe(card) for card in cards[number * PAGE : (number + 1) * PAGE]]
        return {"total": len(cards), "pages": max(-(-len(cards) // PAGE), 1), "members": shown}

    def describe(self, card: Card) -> Json:
        if isinstance(card, tuple):
            content, path, note = card
            told = {"path": printable(path), "note": printable(note)}
            if content in self.board.numbers:
                return self.describe(self.board.numbers[content]) | told
            id, flags = (
                content and content.hex(),
                dict.fromkeys(("confirmed", "rejected", "unsure"), False),
            )
            return (
                {"id": id, "picture": id, "category": None, "confidence": 0, "box": None}
                | flags
                | told
            )
        row, table = self.board.row(card), self.board.table
        state, confidence = int(table["state"][card]), round(float(table["confidence"][card]), 4)
        return {
            "id": row.subject.hex(),
            "picture": row.picture.hex(),
            "path": printable(row.path),
            "category": int(table["category"][card]) if state < REJECTED else None,
            "confirmed": CONFIRMED <= state < REJECTED,
            "rejected": state >= REJECTED,
            "confidence": confidence,
            "unsure": self._result.is_unsure(state, confidence, row.score),
            "box": row.box,
            "note": "",
        }
