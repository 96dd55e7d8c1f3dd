"""Symbolic execution: from a function and its callees to formulas.

`inline` makes one graph, `steps` turns its memory and calls into assignments of terms, `loops`
gives it structure, `flow` puts those together, and a `walker` executes the result.
"""
