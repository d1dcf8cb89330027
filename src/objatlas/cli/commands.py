"""The commands. Each imports what it needs when it runs, so that --help is instant."""

import json as json_format
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import objatlas
from objatlas.cli.app import Flag, Flattened, app
from objatlas.core.errors import UsageError
from objatlas.core.options import (
    DEFAULT_PORT,
    Exporting,
    Format,
    Options,
    Predicting,
    Reproducing,
    Running,
    Table,
)

if TYPE_CHECKING:
    from objatlas.pipeline.evaluate import Evaluation

_OBJECT_SCORE_NAMES = {
    "images": "images scored",
    "true_objects": "true objects",
    "found_objects": "found objects",
    "matched_objects": "matched objects",
    "corloc": "CorLoc",
    "ap50": "AP50",
    "recall": "recall",
    "precision": "precision",
    "mask_iou": "mask IoU",
}
_CLASS_SCORE_NAMES = {
    "true_categories": "true classes",
    "found_categories": "found categories",
    "matched_accuracy": "matched accuracy",
    "purity": "purity",
    "conditional_entropy": "conditional entropy (bits)",
    "mutual_information": "mutual information (bits)",
    "nmi": "NMI",
    "ari": "ARI",
    "hierarchy_score": "hierarchy score",
    "classwise_accuracy": "class-wise accuracy",
    "oracle_accuracy": "oracle accuracy",
    "nearest_neighbour_accuracy": "1-NN accuracy",
}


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


@app.command(sort_key=1)
def view(
    project: Path,
    /,
    *,
    port: int = DEFAULT_PORT,
    host: str = "127.0.0.1",
    browser: bool = True,
    token: Annotated[str | None, Parameter(env_var="OBJATLAS_TOKEN")] = None,
    allow_host: Annotated[list[str] | None, Parameter(negative="")] = None,
    model: str | None = None,
    running: Annotated[Running | None, Flattened] = None,
) -> None:
    """Browse and correct a project in the web atlas, until Ctrl-C.

    Parameters
    ----------
    project
        A project folder.
    port
        If it is busy, a free one is taken.
    host
        The address to listen on. Any but loopback requires a token, which is made if none is given.
    browser
        Open the atlas in the default browser.
    token
        A secret that every visitor must have.
    allow_host
        Another host name under which the atlas is reached, such as that of a notebook's proxy.
    model
        Where the project's model is, if its folder has moved.
    """
    import webbrowser

    chosen: dict[str, Any] = asdict(running or Running()) | {
        "allow_hosts": allow_host or (),
        "model": model,
    }
    with objatlas.open(project).serve(port, host, token=token, **chosen) as atlas:
        print(atlas.url, flush=True)
        print("Every edit is saved at once. Ctrl-C stops the atlas.", file=sys.stderr)
        if browser:
            webbrowser.open(atlas.url)
        with suppress(KeyboardInterrupt):
            atlas.wait()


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
        A folder of pictures; an .npy for a project made from one.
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


@app.command(sort_key=5)
def evaluate(
    project: Path,
    /,
    *,
    truth: Path | None = None,
    masks: Path | None = None,
    column: str | None = None,
    json: Flag = False,
) -> None:
    """Score a project against the truth, and draw confusion.png in its folder.

    Parameters
    ----------
    project
        A project folder.
    truth
        A folder with a subfolder per class, a CSV of paths and classes, or an .npy of labels.
        For objects also COCO JSON, or a folder of Pascal VOC XML.
    masks
        A folder with a mask for each picture, named like it and black off the objects.
    column
        The CSV column that holds the class, if that is not plain.
    json
        Print the scores as JSON.
    """
    _report(objatlas.open(project).evaluate(truth, column, masks=masks), project, json)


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
    _report(project.evaluate(truth), project.path, json=False)


def _report(evaluation: "Evaluation", project: Path, json: bool) -> None:
    for note in evaluation.notes:
        print(f"objatlas: note: {note}", file=sys.stderr)
    if json:
        print(json_format.dumps(evaluation.scores, indent=2))
    else:
        names = {key: name for key, name in _OBJECT_SCORE_NAMES.items() if key in evaluation.scores}
        for key, name in (names | (_CLASS_SCORE_NAMES if evaluation.confusion else {})).items():
            value = evaluation.scores.get(key, "-")
            print(f"{name:<28}{value:.3f}" if isinstance(value, float) else f"{name:<28}{value}")
    if evaluation.confusion:
        evaluation.save_picture(picture := project / "confusion.png")
        print(f"{'confusion picture':<28}{picture}", file=sys.stderr if json else sys.stdout)
