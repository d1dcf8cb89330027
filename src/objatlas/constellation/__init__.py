"""Constellation models: an object as parts, and their arrangement."""
