"""Audet's proposal: a mixture of constellations sorts a folder. Run `objatlas demo` first."""

import objatlas

project = objatlas.discover("objatlas-demo/pictures", "mixture.atlas", recipe="constellation")
for category in project.categories:
    print(category.name, category.size, category.members[0].path, category.members[0].box)
print("accuracy:", project.evaluate("objatlas-demo/truth.csv").scores["matched_accuracy"])
