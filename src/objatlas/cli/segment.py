"""The segment command."""

import sys
from pathlib import Path
from typing import Annotated

from objatlas.cli.app import Flattened, app
from objatlas.core.segmenting import Segmenting


@app.command(sort_key=5.5)
def segment(
    *images: Path,
    to: Path = Path("segmented"),
    options: Annotated[Segmenting | None, Flattened] = None,
) -> None:
    """Divide pictures into regions of one colour and texture. Run it again to resume.

    Parameters
    ----------
    images
        Pictures, or folders of them.
    to
        The folder for <stem>.labels.png (16-bit region ids) and <stem>.overlay.jpg.
    """
    from objatlas.pipeline import segment as files
    from objatlas.store.records import counted, one_line

    outcomes = files.segment(images, to, **(options or Segmenting()).given)
    skipped = [outcome for outcome in outcomes if outcome.reason]
    for one in outcomes:
        if not one.reason:
            print(
                one_line(one.source), counted(one.regions, "region"), one_line(one.labels), sep="\t"
            )
    for one in skipped:
        print(f"objatlas: skipped {one_line(one.source)}: {one.reason}", file=sys.stderr)
