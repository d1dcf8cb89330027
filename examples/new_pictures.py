"""Categories for pictures that a project has not seen, and search. Run `objatlas demo` first."""

from pathlib import Path

from PIL import Image, ImageOps

import objatlas

project = objatlas.open("objatlas-demo/pictures.atlas")
Path("mirrored").mkdir(exist_ok=True)
for category in project.categories:
    with Image.open(project.source / category.members[0].path) as picture:
        ImageOps.mirror(picture).save(f"mirrored/from-{category.id}.jpg")

for item in project.predict("mirrored", to="mirrored.csv"):
    print(item.path, item.name, item.confidence)

for box in (None, (64, 64, 192, 192)):
    for hit in project.search("mirrored/from-0.jpg", box, top=2):
        print("by", box or "the whole picture", hit.path, hit.score, hit.box)
