"""The live atlas behind the server: its answers, edits and searches, for any number of tabs."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from objatlas.atlas.lists import PAGE, Json
from objatlas.atlas.requests import field, fill
from objatlas.atlas.views import Views
from objatlas.core.bulk import in_bulk
from objatlas.core.errors import ObjatlasError
from objatlas.core.options import Running
from objatlas.pipeline.search import Hit, Searcher
from objatlas.review.audit import sample
from objatlas.review.draft import Draft
from objatlas.review.editor import Editor
from objatlas.store.ledger import DELETED, subject_of

if TYPE_CHECKING:
    from objatlas.atlas.blobs import BlobFinder

_HITS = PAGE
_LOCATED_HITS = 12  # Each hit in a project of whole pictures costs a pass of the model.


class Session:
    def __init__(self, folder: Path, model: str | None, running: Running) -> None:
        self._editor, self._running = Editor(folder, model), running
        self._views: Views | None = None
        self._searching: tuple[Views, int, Searcher] | None = None
        self._decoding = threading.Lock()  # The decoders' limits are process-wide.
        self._finder: BlobFinder | None = None
        self._finding = threading.Lock()
        with in_bulk(), self.views() as views:  # So that the first view finds all of this ready.
            views.overview()
            for path in views.mosaic_paths():
                views.image(path)

    @contextmanager
    def views(self) -> Iterator[Views]:
        with self._editor.board() as board:
            if not self._views or self._views.board is not board:
                self._views = Views(board)
            yield self._views

    def json(self, path: str) -> bytes:
        with self.views() as views:
            return views.json(path)

    def image(self, path: str, full: bool) -> bytes:
        assert self._views  # The page asks for JSON first, which has brought them up to date.
        if not path.startswith("previews/"):
            return self._views.image(path)
        with self._decoding:
            return self._views.image(path, full)

    def sample(self, category: int, size: int) -> Json:
        with self.views() as views:
            rows = sample(Draft(views.board).members(category)[1], min(size, PAGE))
            return {"members": [views.lists.describe(row) for row in rows.tolist()]}

    def edit(self, request: Json) -> Json:
        with self.views() as views:
            if (op := field(request, "op", str)) in ("undo", "redo"):
                done = self._editor.retrace(op)
            else:
                done = self._editor.edit(lambda draft: fill(draft, views, op, request))
        with self.views() as views:
            made = [subject.hex() for subject in done.made]
            return {
                "message": done.title,
                "category": done.category,
                "members": made,
                "overview": views.overview(),
            }

    def _searcher(self, views: Views) -> Searcher:
        board = views.board
        if not self._searching or self._searching[0] is not views:
            self._searching = views, -1, Searcher(board.stored, self._running)
        _, version, searcher = self._searching
        if board.result.object_source and version != board.ledger.length:  # Boxes may have changed.
            searcher.forget()
        self._searching = views, board.ledger.length, searcher
        return searcher

    def search(self, request: Json | bytes) -> Json:
        with self._decoding:
            with self.views() as views:
                searcher, result = self._searcher(views), views.board.result
            top = _HITS if result.object_source else _LOCATED_HITS
            if isinstance(request, bytes):
                hits = _by_upload(searcher, request, top)
            elif "member" in request:
                rows = np.array([views.row(request["member"])])
                hits = searcher.search(views.board.vectors(rows)[0], None, _HITS, locate=False)
            else:
                file = views.board.stored.source / views.path(field(request, "picture", str))
                hits = searcher.search(file, field(request, "box", list), top, locate=True)
        with self.views():
            return {"hits": list(_described(views, hits))}

    def _blob_finder(self) -> "BlobFinder":
        from objatlas.atlas.blobs import BlobFinder

        with self._finding:
            with self.views() as views:
                pass  # Opening the index must not hold edits up.
            if not self._finder or self._finder.views is not views:
                self._close_finder()
                self._finder = BlobFinder(views, self._running, self._decoding)
            return self._finder

    def blobs(self, picture: str) -> Json:
        return self._blob_finder().describe(picture)

    def search_blobs(self, request: Json) -> Json:
        finder = self._blob_finder()
        answer, views = finder.search(field(request, "picture", str), request), finder.views
        if "hits" in answer:
            with self.views():
                answer["hits"] = [
                    views.lists.describe((bytes.fromhex(picture), views.path(picture), "")) | hit
                    for picture, hit in answer["hits"].items()
                ]
        return answer

    def _close_finder(self) -> None:
        if self._finder:
            self._finder.close()
        self._finder = None

    def close(self) -> None:
        with self._finding:
            self._close_finder()


def _by_upload(searcher: Searcher, data: bytes, top: int) -> list[Hit]:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "upload").write_bytes(data)
        try:
            return searcher.search(file, None, top, locate=True)
        except ObjatlasError as error:
            raise ObjatlasError(str(error).replace(str(file), "that file")) from None


def _described(views: Views, hits: list[Hit]) -> Iterator[Json]:
    board, seen = views.board, set()
    for hit in hits:
        picture = board.result.contents[hit.path]
        subject = (
            subject_of(picture, hit.box) if board.result.object_source and hit.box else picture
        )
        row = board.numbers.get(subject)
        if row is not None and row not in seen and board.table["state"][row] != DELETED:
            seen.add(row)
            width, height = board.stored.size(hit.path)
            region = None if hit.box == (0, 0, width, height) else hit.box
            more = {"score": hit.score, "region": region, "width": width, "height": height}
            yield views.lists.describe(row) | more
