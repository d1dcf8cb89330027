"""Correcting a project: its live state, the edits, and what helps a person to judge."""
