"""The default recipe, under every category method. Run `objatlas demo` first."""

import objatlas

for method in ("auto", "som", "kmeans", "neural-gas", "ncuts", "kernel-pca"):
    project = objatlas.discover("objatlas-demo/pictures", "categories.atlas", method=method)
    accuracy = project.evaluate("objatlas-demo/truth.csv").scores["matched_accuracy"]
    print(f"{method}: {len(project.categories)} categories, accuracy {accuracy:.2f}")
