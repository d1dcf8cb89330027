"""The project folder: its catalogue, shards and lock."""
