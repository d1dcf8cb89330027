"""Run by test_loaders.py, perhaps in another environment: loaders.py READER FOLDER RESULT.json"""

import json
import os
import sys
from pathlib import Path


def torchvision(folder):
    from torchvision.datasets import ImageFolder

    rows = []
    for split in ("train", "val"):
        data = ImageFolder(folder / split)
        rows += [(file, label) for (file, _), (_, label) in zip(data.samples, data, strict=True)]
    return rows


def ultralytics(folder):
    config = Path.cwd() / "Ultralytics"
    config.mkdir()
    for font in ("Arial.ttf", "Arial.Unicode.ttf"):  # It downloads any that is not there.
        (config / font).touch()
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_CONFIG_DIR=str(config.parent))
    from ultralytics import settings

    settings.update(sync=False)
    from ultralytics.cfg import get_cfg
    from ultralytics.data import ClassificationDataset, YOLODataset
    from ultralytics.data.utils import check_cls_dataset, check_det_dataset
    from ultralytics.utils import USER_CONFIG_DIR

    assert config.samefile(USER_CONFIG_DIR)
    rows = []
    if not (folder / "data.yaml").exists():
        data = check_cls_dataset(folder)
        for split in ("train", "val"):
            loaded = ClassificationDataset(data[split], get_cfg())
            for (file, *_), one in zip(loaded.samples, loaded, strict=True):
                rows.append((file, data["names"][one["cls"]]))
        return rows
    data = check_det_dataset(str(folder / "data.yaml"), autodownload=False)
    for split in ("train", "val"):
        loaded = YOLODataset(data[split], data=data, imgsz=64, augment=False)
        for place, label in enumerate(loaded.labels):
            assert len(loaded[place]["cls"]) == len(label["cls"])
            boxes = label["bboxes"] * (label["shape"][::-1] * 2)
            for [number], box in zip(label["cls"], boxes.tolist(), strict=True):
                rows.append((label["im_file"], data["names"][int(number)], *box))
    return rows


def label_studio_sdk(folder):
    from label_studio_sdk.label_interface import LabelInterface

    interface = LabelInterface((folder / "config.xml").read_text("utf-8"))
    interface.validate()
    for task in json.loads((folder / "tasks.json").read_text()):
        assert interface.validate_task({"data": task["data"]}), task
        assert all(map(interface.validate_prediction, task.get("predictions", ()))), task
        assert all(map(interface.validate_annotation, task.get("annotations", ()))), task
    return interface.get_control("label").labels


if __name__ == "__main__":
    reader, folder, result = sys.argv[1:]
    Path(result).write_text(json.dumps(globals()[reader](Path(folder))))
