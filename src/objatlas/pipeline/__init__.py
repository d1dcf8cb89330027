"""The stages that lead from a source to a finished project."""
