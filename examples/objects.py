"""From pictures to a training set of named boxes. Run `objatlas demo` first."""

import csv
import shutil
from pathlib import Path

import objatlas

# Most of the demo's pictures are textures. These two kinds hold an object.
Path("things").mkdir(exist_ok=True)
for path, kind in csv.reader(Path("objatlas-demo/truth.csv").read_text().splitlines()):
    if kind in ("clock", "flower"):
        shutil.copy(f"objatlas-demo/pictures/{path}", f"things/{kind}-{path}")

project = objatlas.discover("things", objects=True)
clock = next(one for one in project.objects if one.path.startswith("clock"))
print(clock.id, "has the box", clock.box, "and", project.mask(clock).sum(), "pixels")
for hit in project.search(clock, top=3):
    print(hit.path, hit.score, hit.box)

project.name(clock.category, "clock")
print(project.export("yolo", "training-set"))
