"""DRNLA: replace nonlinear guards with linear ones that are proved to branch alike."""

from gitverify.engines.linearize.guards import has_nonlinear_guard
from gitverify.engines.linearize.rewriting import Rewrite, linearize, linearize_function

__all__ = ["Rewrite", "has_nonlinear_guard", "linearize", "linearize_function"]
