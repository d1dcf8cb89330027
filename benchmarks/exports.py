"""Each export, as a whole process, beside copying the same pictures."""

import shutil

from common import discover_cached, folders, run_process
from speed import show

import objatlas
from objatlas.experiments import datasets

COPY = "import os, shutil, sys; shutil.copytree(*sys.argv[1:]); os.sync()"

if __name__ == "__main__":
    arguments = folders(__doc__).parse_args()
    caltech, work = datasets.caltech101(arguments.data), arguments.work
    pictures = discover_cached([caltech.folder / path for path in caltech.paths], work)
    voc = arguments.data / "voc2007/JPEGImages"
    objects = objatlas.discover(voc, work / "objects-voc.atlas", objects=True, progress=False)
    for project in (pictures, objects):
        shutil.rmtree(to := work / "exported", ignore_errors=True)
        to.mkdir()
        show(
            f"{len(project.items)} pictures, copied",
            run_process("-c", COPY, project.source, to / "copy"),
        )
        boxed = ["coco", "yolo"] if project.objects else []
        for format in ("folders", *boxed, "label-studio", "parquet", "site"):
            command = "export", project.path, "--format", format, "--to", to / format
            show(f"  {format}", run_process("-m", "objatlas", *command))
