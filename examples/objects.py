"""From pictures to a training set of named boxes. Run `objatlas demo` first."""

import objatlas

project = objatlas.discover("objatlas-demo/pictures", "objects.atlas", objects=True)
largest = project.categories[0]
project.name(largest, "commonest")
example = largest.members[0]
for hit in project.search(example.path, example.box, top=3):
    print(hit.path, hit.score, hit.box)
print(project.export("yolo", "training-set"))
