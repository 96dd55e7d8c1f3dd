"""Runs the IR on concrete inputs, which are made up as the runs ask for them."""

from gitverify.semantics.concrete.case import Case
from gitverify.semantics.concrete.counterexample import case_from_model
from gitverify.semantics.concrete.oracle import Model

__all__ = ["Case", "Model", "case_from_model"]
