"""Turns a checkpoint into IREE's files: a `.vmfb` of code and `.irpa` archives of weights."""

WINDOW = 400
"""Rows that a compiled model takes at once."""
