"""Reading true classes, and matching them to a project's items."""
