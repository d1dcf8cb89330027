"""Blobworld's retrieval, by the blobs in the middle of a flower. Run `objatlas demo` first."""

import csv
from pathlib import Path

import objatlas

project = objatlas.open("objatlas-demo/pictures.atlas")
kinds = dict(csv.reader(Path("objatlas-demo/truth.csv").read_text().splitlines()))
query = next(path for path, kind in kinds.items() if kind == "flower")

for blob in project.blobs(query):
    print(f"blob {blob.number} covers {blob.share:.0%} of {query}, in {blob.box}")
for hit in project.search(query, box=(64, 64, 192, 192), by="blobs", top=5):
    print(hit.path, kinds[hit.path], hit.score, hit.box)
