"""What the page asks for, by path. The server and the static site give the same answers."""

import json
import re
import zlib
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from itertools import product

import numpy as np

from objatlas.atlas.images import BLOCK, TILE, Images
from objatlas.atlas.lists import Json, Lists
from objatlas.core.errors import NotFoundError
from objatlas.core.types import Ints
from objatlas.figures.style import category_colour
from objatlas.numeric.lattice import u_matrix
from objatlas.pipeline.result import stored_map
from objatlas.review.audit import Audit
from objatlas.review.board import Board
from objatlas.review.cautions import Cautions
from objatlas.store.records import printable

_FACES = 4


class Views:
    """JSON answers read the board's live columns, and need its lock. Pictures do not."""

    def __init__(self, board: Board, readonly: bool = False) -> None:
        self.board, self.lists, self._readonly = board, Lists(board), readonly
        self._cautions, self._stored = Cautions(board), board.stored
        self._images = Images(board)
        self._faces: dict[str, Ints] = {}
        self._by_typicality = np.empty(0, int)

    def json(self, path: str) -> bytes:
        routes: dict[str, Callable[..., Json]] = {
            "overview": self.overview,
            "version": lambda: {"version": self.board.version},
            "map": self.map,
            r"lists/([^/]+)/(\d{1,9})": lambda name, page: self.lists.page(name, int(page)),
            r"levels/(-?\d)": lambda level: self.level(int(level)),
            r"pictures/(\w+)": self._picture,
        }
        for pattern, answer in routes.items():
            if match := re.fullmatch(rf"{pattern}\.json", path):
                return json.dumps(answer(*match.groups()), separators=(",", ":")).encode()
        raise NotFoundError(f"there is no {path!r}")

    def image(self, path: str, full: bool = False) -> bytes:
        if self.board.result.has_pictures:
            if match := re.fullmatch(r"thumbs/(\w+)\.jpg", path):
                return self._thumbnail(match[1])
            if match := re.fullmatch(r"previews/(\w+)\.jpg", path):
                return self._images.preview(self.path(match[1]), full)
            if match := re.fullmatch(r"masks/(\w+)\.png", path):
                return self._images.mask(self.row(match[1]))
            match = re.fullmatch(r"mosaic/(\w+)/(\d{1,4})-(\d{1,4})\.jpg", path)
            if match and match[1] in self._faces:
                return self._images.block(self._faces[match[1]], int(match[2]), int(match[3]))
        raise NotFoundError(f"there is no {path!r}")

    def row(self, id: str) -> int:
        if (row := self.board.numbers.get(_unhex(id))) is None:
            raise NotFoundError("that member is no longer in the project: reload the page")
        return row

    def path(self, picture: str) -> str:
        if (path := self.board.paths.get(_unhex(picture))) is None:
            raise NotFoundError("that picture is no longer in the project: reload the page")
        return path

    def _leaders(self, labels: Ints) -> tuple[Ints, Ints, Ints]:
        """The live rows by label, most typical first; the labels; and where each one's start."""
        if len(self._by_typicality) != len(self.board.table):
            self._by_typicality = np.argsort(-self.board.table["typicality"], kind="stable")
        rows = self._by_typicality[self._by_typicality < len(labels)]
        rows = rows[self.board.live[rows] & (labels[rows] >= 0)]
        own = labels[rows]
        order = np.argsort(own.astype(np.min_scalar_type(own.max(initial=0))), kind="stable")
        starts = np.flatnonzero(np.diff(own[order], prepend=-1))
        return rows[order], own[order][starts], starts

    def _id(self, row: int) -> str:
        return self.board.table["subject"][row].hex()

    def _faces_of(self, rows: Ints, starts: Ints) -> list[list[str]]:
        """The ids of the first few in each run."""
        ends = np.minimum(starts + _FACES, np.append(starts[1:], len(rows)))
        return [
            [self._id(row) for row in rows[a:b].tolist()]
            for a, b in zip(starts.tolist(), ends.tolist(), strict=True)
        ]

    def overview(self) -> Json:
        board, ledger, result = self.board, self.board.ledger, self.board.result
        rows, ids, starts = self._leaders(board.table["category"])
        confirmed, unsure, cautions = (
            board.confirmed,
            self.lists.unsure,
            self._cautions.by_category(),
        )
        counts = (
            np.add.reduceat(flags[rows], starts, dtype=int).tolist()
            for flags in (board.live, confirmed, unsure)
        )
        categories = [
            {
                "id": id,
                "name": ledger.name(id),
                "named": id in ledger.names,
                "colour": css_colour(id),
                "size": size,
                "confirmed": settled,
                "unsure": doubtful,
                "faces": faces,
                "warning": cautions.get(id) if settled < size else None,
                "audit": asdict(Audit.of(*ledger.audits[id])) if id in ledger.audits else None,
            }
            for id, faces, size, settled, doubtful in zip(
                ids.tolist(), self._faces_of(rows, starts), *counts, strict=True
            )
        ]
        names = "outliers", "duplicates", "skipped", "rejected", "empty"
        totals = {
            "members": len(rows),
            "confirmed": int(confirmed.sum()),
            "unsure": int(unsure.sum()),
        }
        return {
            "title": printable(result.source.name),
            "version": board.version,
            "readonly": self._readonly,
            "kind": "objects"
            if result.object_source
            else "pictures"
            if result.has_pictures
            else "vectors",
            "counts": totals | {name: len(self.lists.cards(name)) for name in names},
            "categories": sorted(categories, key=lambda category: -category["size"]),
            "levels": sorted([0, *self.lists.levels]),
            "undo": None if self._readonly else ledger.next_undo,
            "redo": None if self._readonly else ledger.next_redo,
        }

    def map(self) -> Json:
        """A cell shows the most typical member of its commonest category."""
        table, (height, width) = self.board.table, self.board.result.map_shape
        span = int(table["category"].max(initial=0)) + 1
        rows, pairs, starts = self._leaders(table["cell"] * span + table["category"])
        by_size = np.argsort(np.diff(starts, append=len(rows)), kind="stable")
        faces = np.full(height * width, -1)
        faces[pairs[by_size] // span] = rows[starts[by_size]]
        mosaic = f"{self.board.revision}x{zlib.crc32(faces.tobytes()):08x}"
        self._faces[mosaic] = faces.reshape(height, width)
        layout = stored_map(self.board.result.settings)
        assert layout.lattice
        heights = u_matrix(layout.centres, layout.lattice).ravel()
        low, high = np.percentile(heights, (2, 98))
        return {
            "rows": height,
            "cols": width,
            "block": BLOCK,
            "tile": TILE,
            "mosaic": mosaic,
            "faces": [self._id(f) if f >= 0 else None for f in faces.tolist()],
            "categories": [int(table["category"][f]) if f >= 0 else None for f in faces.tolist()],
            "counts": np.bincount(table["cell"][rows], minlength=len(faces)).tolist(),
            "heights": ((heights - low) / (high - low or 1))
            .clip(0, 1)
            .astype(float)
            .round(2)
            .tolist(),
        }

    def mosaic_paths(self) -> list[str]:
        layout = self.map()
        blocks = product(*(range(-(-layout[side] // BLOCK)) for side in ("rows", "cols")))
        paths = [f"mosaic/{layout['mosaic']}/{down}-{across}.jpg" for down, across in blocks]
        return paths if self.board.result.has_pictures else []

    def level(self, level: int) -> Json:
        if level not in self.lists.levels:
            raise NotFoundError(f"there is no level {level}")
        rows, labels, starts = self._leaders(self.lists.levels[level])
        groups = []
        runs = np.split(rows, starts[1:])
        for label, faces, members in zip(
            labels.tolist(), self._faces_of(rows, starts), runs, strict=False
        ):
            ids, counts = np.unique(self.board.table["category"][members], return_counts=True)
            groups.append(
                {
                    "list": f"group-{level}-{label}",
                    "size": len(members),
                    "faces": faces,
                    "categories": ids[np.argsort(-counts, kind="stable")].tolist(),
                }
            )
        return {"groups": groups}

    def _picture(self, picture: str) -> Json:
        path, board = self.path(picture), self.board
        width, height = self._stored.size(path)
        members = [
            self.lists.describe(row)
            | {
                "mask": self._stored.is_traced(board.row(row).key),
                "score": float(board.table["score"][row]),
            }
            for row in board.in_picture(_unhex(picture))
        ]
        return {
            "id": picture,
            "path": printable(path),
            "width": width,
            "height": height,
            "members": members,
        }

    def _thumbnail(self, id: str) -> bytes:
        if _unhex(id) in self.board.paths:
            return self._stored.pictures.thumbnail(_unhex(id))
        return self._images.thumbnail(self.row(id))


@cache
def css_colour(category: int) -> str:
    return "#{:02x}{:02x}{:02x}".format(*category_colour(category))


def _unhex(id: str) -> bytes:
    return bytes.fromhex(id) if isinstance(id, str) and re.fullmatch("([0-9a-f]{2})+", id) else b""
