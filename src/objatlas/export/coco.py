"""COCO instances: boxes, and masks as run lengths."""

from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from objatlas.export.documents import json_list, write_contents
from objatlas.export.scenes import Size, writing_scenes
from objatlas.export.selection import SPLITS, Selection, objects_among
from objatlas.imaging.masks import coco_segmentation
from objatlas.pipeline.items import Member, Object


def write_coco(selection: Selection, folder: Path) -> None:
    stored, objects = selection.stored, objects_among(selection.members)
    classes = {name: id for id, name in enumerate(selection.categories, 1)}
    masked = {one.id for one in objects if stored.has_mask(one)}

    def annotation(one: Object, size: Size) -> dict[str, Any]:
        x1, y1, x2, y2 = one.box
        width, height = x2 - x1, y2 - y1
        # Readers of masks fail on an object without one, but a set of boxes should claim none.
        outline: object = [[x1, y1, x2, y1, x2, y2, x1, y2]] if masked else []
        area = width * height
        if one.id in masked and (mask := stored.mask([one], size)).any():
            outline, area = coco_segmentation(mask), int(np.count_nonzero(mask))
        return {
            "category_id": classes[one.name],
            "bbox": [x1, y1, width, height],
            "area": area,
            "iscrowd": 0,
            "confidence": one.confidence,
            "label_source": one.label_source,
            "segmentation": outline,
        }

    def label(members: list[Member], size: Size) -> list[dict[str, Any]]:
        return [annotation(one, size) for one in objects_among(members)]

    images: dict[str, list[dict[str, Any]]] = {split: [] for split in SPLITS}
    categories = [{"id": id, "name": name, "supercategory": ""} for name, id in classes.items()]
    sources, ids = {}, count(1)
    with ExitStack() as stack:
        lists = {}
        for split in SPLITS:
            (folder / "images" / split).mkdir(parents=True)
            whole = {"info": {}, "licenses": [], "categories": categories, "images": images[split]}
            file = folder / "annotations" / f"instances_{split}.json"
            lists[split] = stack.enter_context(json_list(file, "annotations", whole))
        scenes = stack.enter_context(writing_scenes(selection, folder, label))
        for id, (path, split, file, (width, height), annotations) in enumerate(scenes, 1):
            sources[file] = path
            images[split].append(
                {"id": id, "file_name": file.name, "width": width, "height": height}
            )
            for each in annotations:
                lists[split]({"id": next(ids), "image_id": id} | each)
    write_contents(folder, selection, sources, classes.items())
    if masked and (bare := len(objects) - len(masked)):
        selection.notes.append(f"objects with no mask have their box as one: {bare}")
