"""Models of libc and of the compiler's builtins.

To add one, write it in C in `models.c`, or, if it is a term or a single action, as a Python
function under `lowering.models.model` in the module for its subject.
"""
