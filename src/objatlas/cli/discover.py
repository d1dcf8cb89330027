"""The commands that give pictures their categories: discover and predict."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import objatlas
from objatlas.cli.app import Flag, Flattened, app
from objatlas.core.options import Options, Predicting, Table


@app.command(sort_key=0)
def discover(
    source: Path,
    /,
    *,
    out: Path | None = None,
    regroup: Flag = False,
    moved: Flag = False,
    labels: Path | None = None,
    column: str | None = None,
    options: Annotated[Options | None, Flattened] = None,
) -> None:
    """Find the categories in a folder. Run it again to resume, or to take in changes.

    Parameters
    ----------
    source
        A folder of pictures, or an .npy with one vector per row.
    out
        The project folder; by default ./<source name>.atlas.
    regroup
        Group afresh, instead of keeping the categories of known pictures.
    moved
        The project's source has moved to SOURCE.
    labels
        A CSV of paths and classes for some of the pictures, which count as confirmed.
    column
        The column of that CSV that holds the class, if that is not plain.
    """
    chosen: dict[str, Any] = asdict(options or Options()) | {"labels": labels, "column": column}
    print(objatlas.discover(source, out, regroup=regroup, moved=moved, **chosen).summary())


@app.command(sort_key=2)
def predict(
    project: Path,
    source: Path,
    /,
    *,
    format: Table = "csv",
    to: Path | None = None,
    model: str | None = None,
    options: Annotated[Predicting | None, Flattened] = None,
) -> None:
    """Give new pictures their categories, without adding them.

    Parameters
    ----------
    project
        A project folder.
    source
        A picture or a folder of them; an .npy for a project made from one.
    format
        csv has one row per file found, and objects-csv one per object.
    to
        The CSV to write; by default stdout.
    model
        Where the project's model is, if its folder has moved.
    """
    opened = objatlas.open(project)
    write = opened.predict if format == "csv" else opened.predict_objects
    write(source, to or sys.stdout, model=model, **asdict(options or Predicting()))
