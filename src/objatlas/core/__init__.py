"""Data types, parameters, devices and errors that every layer shares."""
