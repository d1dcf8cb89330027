"""The commands that run experiments: reproduce and demo."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import objatlas
from objatlas.cli.app import Flattened, app
from objatlas.cli.evaluate import report_scores
from objatlas.core.options import Options, Reproducing


@app.command(sort_key=6)
def reproduce(
    name: str,
    /,
    *,
    data: Path,
    to: Path | None = None,
    options: Annotated[Reproducing | None, Flattened] = None,
) -> None:
    """Run a paper's experiments, and write tables and plots. Run it again to resume.

    Parameters
    ----------
    name
        From Kinnunen et al.: detectors, table1, table2, table3, figure10 or pictures.
        kinnunen runs them all, and r-caltech only writes that data set. From Audet's review:
        segmentation, blobworld-retrieval, weber, fergus or audet.
    data
        The folder in which the data sets are unpacked.
    to
        The folder for the results; by default ./reproduced, or ./r-caltech.
    """
    to = to or Path("r-caltech" if name == "r-caltech" else "reproduced")
    for report in objatlas.reproduce(name, data, to, **asdict(options or Reproducing())):
        print(report.markdown())
    print(f"written to {to}")


@app.command(sort_key=7)
def demo(*, to: Path = Path("objatlas-demo"), model: str = Options.model) -> None:
    """Make a small synthetic collection, find its categories, and score them.

    Parameters
    ----------
    to
        The folder for the pictures and their project.
    model
        As for discover.
    """
    from objatlas.experiments.demo import make_demo

    pictures, truth = make_demo(to)
    print("This collection is synthetic: drawings, and views of three photographs.")
    print("Real collections are harder. Try yours with: objatlas discover FOLDER\n", flush=True)
    project = objatlas.discover(pictures, to / "pictures.atlas", model=model)
    print(project.summary(), end="\n\n")
    report_scores(project.evaluate(truth), project.path, json=False)
