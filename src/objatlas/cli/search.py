"""The search command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import objatlas
from objatlas.cli.app import Flag, Flattened, app
from objatlas.core.errors import UsageError
from objatlas.core.options import Running


@app.command(sort_key=3)
def search(
    project: Path,
    image: Path,
    /,
    *,
    box: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    by: Literal["dino", "blobs"] | None = None,
    point: Annotated[list[str] | None, Parameter(negative="", allow_leading_hyphen=True)] = None,
    blob: Annotated[list[int] | None, Parameter(negative="")] = None,
    match: Literal["all", "any"] | None = None,
    colour_weight: float | None = None,
    texture_weight: float | None = None,
    list_blobs: Flag = False,
    top: int = 10,
    locate: bool = True,
    json: Flag = False,
    model: str | None = None,
    running: Annotated[Running | None, Flattened] = None,
) -> None:
    """List the pictures most like one, or like a box in it, each with the region that matches.

    Parameters
    ----------
    project
        A project folder.
    image
        Any picture, or a path below the source. For vectors, a row's number or an .npy.
    box
        X1,Y1,X2,Y2 in pixels of the upright picture.
    by
        What is compared; by default whatever the project has. blobs are regions of one colour and
        texture, which the first such search finds in every picture.
    point
        By blobs: X,Y, for the blob there. Repeat it for several.
    blob
        By blobs: a blob's number. Repeat it for several.
    match
        By blobs: whether a hit needs all the chosen blobs, as by default, or any.
    colour_weight
        By blobs: how much colour counts; by default 1.
    texture_weight
        By blobs: how much texture counts; by default 1.
    list_blobs
        List the picture's own blobs, instead of searching.
    top
        How many pictures to list.
    locate
        In a project of whole pictures, read the hits again to find their regions.
    json
        Print a list of path, score and box.
    model
        Where the project's model is, if its folder has moved.
    """
    from objatlas.export.hits import blobs_json, blobs_text, hits_json, hits_text

    limits = asdict(running or Running())
    query: dict[str, Any] = {
        "box": None if box is None else _numbers(box),
        "points": point and [_numbers(text) for text in point],
        "blobs": blob,
        "match": match,
        "colour_weight": colour_weight,
        "texture_weight": texture_weight,
        "model": model,
    }
    if not list_blobs:
        hits = objatlas.open(project).search(
            image, top=top, by=by, locate=locate, **query, **limits
        )
        print(hits_json(hits) if json else hits_text(hits))
    elif by == "dino" or not locate or any(value is not None for value in query.values()):
        raise UsageError("--list-blobs makes no search: leave the search's options out")
    else:
        blobs = objatlas.open(project).blobs(image, **limits)
        print(blobs_json(blobs) if json else blobs_text(blobs))


def _numbers(text: str) -> list[str]:
    return text.strip("[]() ").replace(",", " ").split()
