"""Turning pixels into vectors."""
