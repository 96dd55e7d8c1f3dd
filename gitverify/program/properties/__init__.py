"""Declared properties as C: text added to the end of their file, and lowered like any other."""
