"""The atlas's edits, from Python, on a copy of the project. Run `objatlas demo` first."""

import shutil

import objatlas

copy = "objatlas-demo/corrected.atlas"
shutil.rmtree(copy, ignore_errors=True)
project = objatlas.open(shutil.copytree("objatlas-demo/pictures.atlas", copy))
first, second = project.categories[:2]

project.name(first, "first kind")
project.merge([first, second])
print(project.undo())
project.confirm_category("first kind")

drawn = project.sample(second, 6, seed=0)  # A person would look at these, and say which are wrong.
print(project.audit(second, right=drawn[1:], wrong=drawn[:1]))

print(project.export("folders", "confirmed", confirmed_only=True))
