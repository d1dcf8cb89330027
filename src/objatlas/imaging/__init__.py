"""The one image reader, and what is derived from its pixels."""
