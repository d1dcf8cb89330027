"""Ultralytics' layout for detection."""

from pathlib import Path

from objatlas.export.documents import write_contents
from objatlas.export.scenes import Size, writing_scenes
from objatlas.export.selection import TRAIN, VAL, Selection, objects_among
from objatlas.pipeline.items import Member


def write_yolo(selection: Selection, folder: Path) -> None:
    classes = {name: number for number, name in enumerate(selection.categories)}

    def rows(members: list[Member], size: Size) -> str:
        text, (width, height) = "", size
        for one in objects_among(members):
            centre = (one.x1 + one.x2) / 2 / width, (one.y1 + one.y2) / 2 / height
            sides = (one.x2 - one.x1) / width, (one.y2 - one.y1) / height
            text += f"{classes[one.name]} {' '.join(f'{n:.8f}' for n in (*centre, *sides))}\n"
        return text

    sources = {}
    with writing_scenes(selection, folder, rows) as scenes:
        for scene in scenes:
            sources[scene.file] = scene.path
            (labels := folder / "labels" / scene.split).mkdir(parents=True, exist_ok=True)
            (labels / f"{scene.file.stem}.txt").write_text(scene.labels, encoding="ascii")
    validation = VAL if selection.held_out.any() else TRAIN
    if validation == TRAIN:
        selection.notes.append("data.yaml must name a val set, so it names the training pictures")
    # With no `path`, the folders are looked for beside this file, wherever it is.
    lines = [f"train: images/{TRAIN}", f"val: images/{validation}", f"nc: {len(classes)}", "names:"]
    lines += [f"  {number}: {_quoted(name)}" for name, number in classes.items()]
    (folder / "data.yaml").write_text("\n".join(lines) + "\n", encoding="utf-8")
    write_contents(folder, selection, sources, classes.items())


def _quoted(text: str) -> str:
    """As YAML. JSON's escapes would cut an emoji into two halves, which PyYAML does not join."""
    plain = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in text)
    return f'"{"".join(plain)}"'
