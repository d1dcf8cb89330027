"""The export command."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import objatlas
from objatlas.cli.app import Flattened, app
from objatlas.core.options import Exporting, Format


@app.command(sort_key=4)
def export(
    project: Path,
    /,
    *,
    format: Format = "csv",
    to: Path | None = None,
    options: Annotated[Exporting | None, Flattened] = None,
) -> None:
    """Write a project's result: as a table, a training set or a static web site.

    Parameters
    ----------
    project
        A project folder.
    format
        csv has one row per file found, and objects-csv one per object. site is a read-only atlas.
        The others are training sets.
    to
        The file or folder to write. The two CSV formats go by default to stdout.
    """
    if told := objatlas.open(project).export(
        format, to or sys.stdout, **asdict(options or Exporting())
    ):
        print(told)
