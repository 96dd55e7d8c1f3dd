"""Readers of build files. They work out how each source is compiled, and run nothing."""
