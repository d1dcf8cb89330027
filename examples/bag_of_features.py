"""Kinnunen et al.: words from one map, categories from another. Run `objatlas demo` first."""

import objatlas

project = objatlas.discover("objatlas-demo/pictures", "bof.atlas", recipe="bof", categories=7)
print(project.summary())
print("accuracy:", project.evaluate("objatlas-demo/truth.csv").scores["matched_accuracy"])
