"""Runs the IR on concrete inputs, which are made up as the runs ask for them."""

from gitverify.interpreter.case import Case
from gitverify.interpreter.counterexample import case_from_model
from gitverify.interpreter.oracle import Model

__all__ = ["Case", "Model", "case_from_model"]
