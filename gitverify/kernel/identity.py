"""The rule that needs no solver: one graph behaves as itself."""

from __future__ import annotations

from gitverify.analysis.sameness import same_graph
from gitverify.ir.graph import Function
from gitverify.kernel.assumptions import of_shared_code
from gitverify.kernel.minting import mint
from gitverify.kernel.theorem import Theorem


def identical(old: Function, new: Function) -> Theorem | None:
    if not same_graph(old, new):
        return None
    return mint("identical", (old, new), lambda: of_shared_code(new, new.named()))
