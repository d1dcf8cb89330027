"""Label Studio's tasks and labelling config: rectangles for objects, else one choice a picture."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from objatlas.export.documents import json_list, write_contents
from objatlas.export.names import distinct_names
from objatlas.export.scenes import Size, writing_scenes
from objatlas.export.selection import Selection
from objatlas.pipeline.items import Member, Object
from objatlas.store.records import one_line, printable

_IMAGE, _CONTROL = "image", "label"


def write_label_studio(selection: Selection, folder: Path) -> None:
    labels = distinct_names(selection.categories, _label)

    def work_so_far(members: list[Member], size: Size) -> dict[str, Any]:
        results = [_result(member, labels[member.name or ""], size) for member in members]
        if all(member.label_source == "human" for member in members):
            return {"annotations": [{"result": results}]}
        score = min(result["score"] for result in results)
        return {"predictions": [{"model_version": "objatlas", "score": score, "result": results}]}

    sources = {}
    with (
        json_list(folder / "tasks.json") as add,
        writing_scenes(selection, folder, work_so_far) as scenes,
    ):
        for scene in scenes:
            sources[scene.file] = scene.path
            address = f"/data/local-files/?d={quote(scene.file.relative_to(folder).as_posix())}"
            data = {_IMAGE: address, "path": printable(scene.path), "split": scene.split}
            add({"data": data} | scene.labels)
    ordered = {name: labels[name] for name in selection.categories}
    config = _config(list(ordered.values()), boxes=selection.noun == "object")
    (folder / "config.xml").write_text(config, encoding="utf-8")
    write_contents(folder, selection, sources, ordered.items())


def _label(name: str) -> str:
    """XML cannot hold control characters, and Label Studio reads $word as a field of the task."""
    return re.sub(r"\$(?=\S)", "\N{FULLWIDTH DOLLAR SIGN}", one_line(name))


def _result(member: Member, label: str, size: Size) -> dict[str, Any]:
    common = {"from_name": _CONTROL, "to_name": _IMAGE, "score": member.confidence or 0}
    if not isinstance(member, Object):
        return common | {"type": "choices", "value": {"choices": [label]}}
    width, height = size
    return common | {
        "id": f"object{member.number}",
        "type": "rectanglelabels",
        "original_width": width,
        "original_height": height,
        "image_rotation": 0,
        "value": {
            "x": 100 * member.x1 / width,
            "y": 100 * member.y1 / height,
            "width": 100 * (member.x2 - member.x1) / width,
            "height": 100 * (member.y2 - member.y1) / height,
            "rotation": 0,
            "rectanglelabels": [label],
        },
    }


def _config(labels: list[str], boxes: bool) -> str:
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Image", name=_IMAGE, value=f"${_IMAGE}", zoom="true")
    outer, inner = ("RectangleLabels", "Label") if boxes else ("Choices", "Choice")
    control = ElementTree.SubElement(view, outer, name=_CONTROL, toName=_IMAGE)
    for label in labels:
        ElementTree.SubElement(control, inner, value=label)
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"
