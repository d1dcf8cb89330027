"""The constellation commands."""

import json as json_format
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import App

import objatlas
from objatlas.cli.app import Flag, Flattened, app
from objatlas.core.constellating import Detecting, Learning

commands = App(
    name="constellation",
    help="Learn an object's parts and their arrangement, and find it in new pictures.",
    sort_key=5.7,
)
app.command(commands)


@commands.command(sort_key=0)
def learn(
    folder: Path,
    /,
    *,
    background: Path | None = None,
    to: Path | None = None,
    options: Annotated[Learning | None, Flattened] = None,
) -> None:
    """Learn a model from pictures that all hold one kind of object, anywhere in them.

    Parameters
    ----------
    folder
        The pictures.
    background
        A folder of pictures without the object. The model is much better with it.
    to
        The model file; by default ./<folder name>.constellation.
    """
    to = to or Path(f"{folder.resolve().name}.constellation")
    objatlas.ConstellationModel.check_destination(to)
    model = objatlas.ConstellationModel.learn(folder, background, **(options or Learning()).given)
    model.save(to)
    print(f"{len(model.presence)} parts, found in", *(f"{share:.0%}" for share in model.presence))
    print(f"present from a score of {model.threshold:.2f}\nwritten to {to}")


@commands.command(sort_key=1)
def detect(
    model: Path,
    folder: Path,
    /,
    *,
    json: Flag = False,
    to: Path | None = None,
    background: Path | None = None,
    options: Annotated[Detecting | None, Flattened] = None,
) -> None:
    """Say whether each picture holds the model's object, and where.

    Parameters
    ----------
    model
        A file from constellation learn.
    folder
        A folder of pictures, or one picture.
    json
        Print a list of path, score, present, parts and box.
    to
        A folder for pictures of the model's shape, its parts and the detections.
    background
        Pictures without the object. If all in FOLDER hold it, this adds the ROC curve to those.
    """
    from objatlas.store.records import one_line, printable

    loaded, running = objatlas.ConstellationModel.load(model), (options or Detecting()).given
    detections = loaded.detect(folder, to, background=background, **running)
    if json:
        rows = [asdict(one) | {"path": printable(one.path)} for one in detections]
        print(json_format.dumps(rows, indent=2, ensure_ascii=False))
        return
    for one in detections:
        box = ",".join(f"{value:.0f}" for value in one.box) if one.box and one.present else "-"
        verdict = "present" if one.present else "absent"
        print(f"{one.score:.2f}", verdict, box, one_line(one.path), sep="\t")
