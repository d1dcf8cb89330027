"""Blobworld's retrieval, by a picture's largest blob. Run `objatlas demo` first."""

import objatlas

project = objatlas.open("objatlas-demo/pictures.atlas")
query = project.items[0].path
print("by", project.blobs(query)[0].box, "in", query)
for hit in project.search(query, by="blobs", blobs=[0], top=5):
    print(hit.path, hit.score, hit.box)
