"""Weber's and Fergus's models of a clock. Run `objatlas demo` first."""

import csv
from pathlib import Path

import objatlas

_, *rows = csv.reader(Path("objatlas-demo/truth.csv").read_text().splitlines())
clocks = [f"objatlas-demo/pictures/{path}" for path, kind in rows if kind == "clock"]
others = [f"objatlas-demo/pictures/{path}" for path, kind in rows if kind != "clock"]

for name in ("weber", "fergus"):
    model = objatlas.ConstellationModel.learn(clocks[1:], others[1 : len(clocks)], model=name)
    model.save(f"{name}.constellation")
    for kind, found in zip(("clock", "other"), model.detect([clocks[0], others[0]]), strict=True):
        print(name, kind, found.score, found.present, found.box)
