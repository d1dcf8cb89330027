"""A search's hits and a picture's blobs, for people and for programs."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING

from objatlas.pipeline.search import Hit
from objatlas.store.records import one_line, printable

if TYPE_CHECKING:
    from objatlas.pipeline.blob_query import Blob


def _joined(numbers: Iterable[float]) -> str:
    return ",".join(f"{number:.10g}" for number in numbers)


def hits_text(hits: list[Hit]) -> str:
    boxes = [_joined(hit.box or ()) for hit in hits]
    width = max(map(len, boxes), default=0)
    rows = zip(hits, boxes, strict=True)
    return "\n".join(f"{hit.score:7.4f}  {box:<{width}}  {one_line(hit.path)}" for hit, box in rows)


def hits_json(hits: list[Hit]) -> str:
    return json.dumps([asdict(hit) | {"path": printable(hit.path)} for hit in hits], indent=2)


def blobs_text(blobs: "list[Blob]") -> str:
    rows = [("blob", "share", "point", "box")]
    rows += [(str(b.number), f"{b.share:.1%}", _joined(b.point), _joined(b.box)) for b in blobs]
    return "\n".join("{:>4}  {:>6}  {:<11}  {}".format(*row) for row in rows)


def blobs_json(blobs: "list[Blob]") -> str:
    names = "number", "share", "point", "box"
    return json.dumps([{name: getattr(blob, name) for name in names} for blob in blobs], indent=2)
