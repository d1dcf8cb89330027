"""Weber's and Fergus's models of one class, and Audet's mixture. Run `objatlas demo` first."""

import objatlas

project = objatlas.open("objatlas-demo/pictures.atlas")
first, *others = ([project.source / m.path for m in c.members] for c in project.categories)
clutter = [path for paths in others for path in paths[:4]]

for name in ("weber", "fergus"):
    model = objatlas.ConstellationModel.learn(first[2:], clutter, model=name)
    for found in model.detect([*first[:2], others[0][-1]]):
        print(name, found.score, found.present, found.box)

print(objatlas.discover(project.source, "constellations.atlas", recipe="constellation").summary())
