"""Finding the objects in a picture, from a model's view of it. docs/objects.md has the method."""
