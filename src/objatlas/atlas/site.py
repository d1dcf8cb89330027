"""The atlas as plain files, for any web host."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import product
from pathlib import Path

import numpy as np

from objatlas.atlas.lists import ORDERS, PAGE, Card, Json, Lists
from objatlas.atlas.views import Views
from objatlas.core.options import Running
from objatlas.core.threads import map_ahead, thread_pool
from objatlas.export.destination import replacing_folder
from objatlas.imaging.reader import decoder_settings
from objatlas.pipeline.progress import progress_bar
from objatlas.review.board import Board
from objatlas.store.ledger import DELETED
from objatlas.store.records import CONTENT_BYTES


def page_files() -> dict[str, bytes]:
    folder = files("objatlas.atlas") / "page"
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


class _PublicLists(Lists):
    """Rejected pictures stay out, as do skipped files, whose reasons may name local paths."""

    def cards(self, name: str) -> list[Card]:
        def shown(card: Card) -> bool:
            if isinstance(card, int):
                return True
            if not (picture := card[0]) or self.board.ledger.is_out(picture):
                return False
            bare = self._result.object_source and not self._result.all_seen(card[1])
            return bool(bare or self.board.in_picture(picture))

        cards = [card for card in super().cards(name) if shown(card)]
        if name == "duplicates":  # The original's name may be that of a rejected file.
            return [(*card[:2], "a copy") for card in cards if isinstance(card, tuple)]
        return cards


def write_site(folder: Path, to: Path, running: Running) -> str:
    """No metadata travels with thumbnails and previews."""
    board = Board(folder)
    board.table["state"][~board.live] = DELETED
    views = Views(board, readonly=True)
    views.lists = _PublicLists(board)
    with replacing_folder(to, board.stored) as site:
        make_folder = cache(lambda name: (site / name).mkdir(parents=True, exist_ok=True))

        def write(path: str, data: bytes) -> None:
            make_folder(path.rpartition("/")[0])
            (site / path).write_bytes(data)

        for name, data in page_files().items():
            write(name, data)
        layout, pictures = (
            views.map(),
            {subject[:CONTENT_BYTES] for subject in board.table["subject"][board.live]},
        )
        pictures |= {c[0] for c in views.lists.cards("empty") if isinstance(c, tuple) and c[0]}
        for path in _json_paths(views, layout, pictures):
            write(f"api/{path}", views.json(path))
        images = list(_image_paths(views, pictures)) if board.result.has_pictures else []
        with (
            decoder_settings(running.max_pixels),
            progress_bar("Writing pictures", len(images), running.progress) as advance,
            thread_pool(running.threads) as pool,
        ):
            ahead = 4 * running.threads
            for _ in map_ahead(pool, lambda p: write(f"api/{p}", views.image(p)), images, ahead):
                advance()
    return f"a read-only atlas of {len(pictures)} files: copy {to} to any web host"


def _json_paths(views: Views, layout: Json, pictures: set[bytes]) -> Iterator[str]:
    yield from ("overview.json", "version.json", "map.json")
    ids = [category["id"] for category in views.overview()["categories"]]
    names = ["unsure", "outliers", "duplicates", "skipped", "rejected", "empty"]
    names += [f"category-{id}-{order}" for id, order in product(ids, ORDERS)]
    names += [f"cell-{cell}" for cell, count in enumerate(layout["counts"]) if count]
    for level in views.lists.levels:
        yield f"levels/{level}.json"
        names += [group["list"] for group in views.level(level)["groups"]]
    for name in names:
        starts = range(0, max(len(views.lists.cards(name)), 1), PAGE)
        yield from (f"lists/{name}/{page}.json" for page in range(len(starts)))
    yield from (f"pictures/{picture.hex()}.json" for picture in pictures)


def _image_paths(views: Views, pictures: set[bytes]) -> Iterator[str]:
    board = views.board
    yield from views.mosaic_paths()
    for picture in sorted(pictures):
        yield from (f"{kind}/{picture.hex()}.jpg" for kind in ("thumbs", "previews"))
    for row in np.flatnonzero(board.live).tolist() if board.result.object_source else ():
        yield f"thumbs/{board.row(row).subject.hex()}.jpg"
        if board.stored.is_traced(board.row(row).key):
            yield f"masks/{board.row(row).subject.hex()}.png"
