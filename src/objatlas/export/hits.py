"""A search's hits, for people and for programs."""

import json

from objatlas.pipeline.search import Hit
from objatlas.store.records import one_line, printable


def hits_text(hits: list[Hit]) -> str:
    boxes = [",".join(f"{side:.10g}" for side in hit.box or ()) for hit in hits]
    width = max(map(len, boxes), default=0)
    rows = zip(hits, boxes, strict=True)
    return "\n".join(f"{hit.score:7.4f}  {box:<{width}}  {one_line(hit.path)}" for hit, box in rows)


def hits_json(hits: list[Hit]) -> str:
    rows = [{"path": printable(hit.path), "score": hit.score, "box": hit.box} for hit in hits]
    return json.dumps(rows, indent=2)
