"""One function's way up the ladder of engines, cheapest rung first.

Each job yields verdicts. An `unknown` says how far it got, and a later verdict supersedes it.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from gitverify.check.product import Product, Unproved
from gitverify.check.replay import Finding, confirm
from gitverify.deadline import Deadline
from gitverify.engines.bounded import Bounded
from gitverify.engines.fuzz import Fuzzer
from gitverify.errors import OutOfTime, Unsupported
from gitverify.frontend.edits import Edit
from gitverify.interpreter.case import Case
from gitverify.ir.problem import Problem
from gitverify.pipeline.callees import Callees
from gitverify.pipeline.proofs import Proof, Proofs, proof_by
from gitverify.pipeline.versions import Misfit, Versions
from gitverify.verdict import FunctionVerdict, Place, Verdict

_FIRST_FUZZ_SECONDS = 0.03
_MENDING_SECONDS = 0.02
_REPLAY_SECONDS = 2.0
SIGNATURE = "signature"
"""The method of a verdict that rests on the parameter list alone."""
HOPELESS = "none"
"""The method of an `unknown` that more time would not change."""


def verdict_on(edit: Edit, verdict: Verdict, **details: Any) -> FunctionVerdict:
    return FunctionVerdict(
        file=edit.file,
        name=edit.name,
        line=edit.line,
        verdict=verdict,
        old_name=edit.old_name if edit.old_name != edit.name else None,
        old_file=edit.old_file if edit.old_file != edit.file else None,
        remarks=list(edit.remarks),
        **details,
    )


class Ladder:
    def __init__(self, versions: Versions, edit: Edit, budget: Deadline) -> None:
        self._versions = versions
        self._edit = edit
        self._budget = budget
        self._verifier = versions.request.verifier

    def climb(
        self, rungs: Callable[[Ladder, Deadline], Iterable[FunctionVerdict]], deadline: Deadline
    ) -> Iterator[FunctionVerdict]:
        try:
            for verdict in rungs(self, deadline):
                yield verdict
                if verdict.verdict is not Verdict.UNKNOWN:
                    return
        except Misfit as misfit:
            reason = f"its callers no longer fit: {misfit}"
            yield verdict_on(self._edit, Verdict.CHANGED, method=SIGNATURE, reason=reason)
        except Unsupported as failure:
            yield self._unknown(failure).model_copy(update={"method": HOPELESS})

    def first_rungs(self, deadline: Deadline) -> Iterator[FunctionVerdict]:
        """What settles most functions in a fraction of a second."""
        if self._verifier == "auto":
            yield from self._fuzzed(deadline.within(_FIRST_FUZZ_SECONDS))
        if self._verifier in ("auto", "lockstep"):
            yield self._proved(self._proofs.quickly(deadline))

    def prove(self, deadline: Deadline) -> Iterator[FunctionVerdict]:
        if self._verifier in ("auto", "lockstep"):
            yield self._proved(self._proofs.thoroughly(deadline))

    def refute(self, deadline: Deadline) -> Iterator[FunctionVerdict]:
        """Fuzzing and bounded search take turns, each turn longer than the last."""
        bounded = Bounded(self._concrete, self._versions.effects)
        seconds = 0.15
        while not deadline.passed:
            if self._verifier != "bounded":
                yield from self._fuzzed(deadline.within(seconds))
            elif bounded.is_exhausted:
                return
            with suppress(OutOfTime, Unsupported):
                for found in bounded.search(deadline.within(6 * seconds)):
                    if isinstance(found, Product):
                        yield self._proved(proof_by(found, "bounded"))
                    else:
                        yield from self._confirmed(found, "bounded")
            yield verdict_on(self._edit, Verdict.UNKNOWN, established=self._tried(bounded.reached))
            seconds *= 2

    def _build_problem(self, differs: Callable[[str], bool]) -> Problem:
        versions, edit = self._versions, self._edit
        assert edit.old_key and edit.new_key
        functions = versions.functions(edit.old_key, versions.new.key(edit.new_key))
        return versions.with_requirements(versions.problem(*functions, differs))

    @cached_property
    def _concrete(self) -> Problem:
        """For engines that follow every call, and so assume nothing of any."""
        return self._build_problem(lambda key: True)

    @cached_property
    def _proofs(self) -> Proofs:
        callees = Callees(self._versions, self._budget)
        problem = self._build_problem(callees.differs)
        callees.assume_alike(problem)
        return Proofs(problem, self._versions.effects)

    @cached_property
    def _fuzzer(self) -> Fuzzer:
        return Fuzzer(self._concrete)

    def _fuzzed(self, deadline: Deadline) -> Iterator[FunctionVerdict]:
        fuzzer = self._fuzzer
        for case in fuzzer.search(self._budget.within(max(deadline.left, _FIRST_FUZZ_SECONDS))):
            yield from self._confirmed(case, "fuzz")

    def _confirmed(self, case: Case, method: str) -> Iterator[FunctionVerdict]:
        if finding := confirm(self._concrete, case, self._budget.within(_REPLAY_SECONDS)):
            self._keep_reproducer(finding)
            details = {"method": method, "reason": finding.reason, "witness": finding.witness}
            yield verdict_on(self._edit, finding.verdict, **details)

    def _keep_reproducer(self, finding: Finding) -> None:
        if (folder := self._versions.request.repro) and finding.reproducer:
            stem = re.sub(r"\W+", "_", f"{self._edit.file.removesuffix('.c')}_{self._edit.name}")
            digest = zlib.crc32(content := finding.reproducer.encode("latin-1", "replace"))
            path = folder / f"{stem[-150:]}_{digest:08x}.c"
            path.write_bytes(content)
            finding.witness.reproducer = str(path)

    def _proved(self, proof: Proof | None) -> FunctionVerdict:
        if proof is None:
            return self._unknown(self._proofs.failure)
        mended = self._fuzzer.mended(self._budget.within(_MENDING_SECONDS))
        if not self._fuzzer.clean_runs and not all(p.can_be_clean() for p in proof.products):
            reason = "the old version faults or never ends on every input, so no input counts"
            return verdict_on(self._edit, Verdict.UNKNOWN, method=HOPELESS, reason=reason)
        fixed = self._confirmed(mended, proof.method) if mended else iter(())
        return next(fixed, verdict_on(self._edit, Verdict.EQUIVALENT, method=proof.method))

    def _unknown(self, failure: Unproved | Unsupported | None) -> FunctionVerdict:
        verdict = verdict_on(self._edit, Verdict.UNKNOWN)
        if failure:
            verdict.reason = failure.cause
            verdict.cause_at = Place(file=failure.file, line=failure.line) if failure.line else None
        if isinstance(failure, Unsupported):
            verdict.remedy = failure.remedy or None
        return verdict

    def _tried(self, depth: int) -> str:
        parts = [f"none within {depth} iterations of each loop"] if depth else []
        if fuzzer := self.__dict__.get("_fuzzer"):
            parts.insert(0, f"no difference in {fuzzer.runs} runs ({fuzzer.clean_runs} counted)")
        return "; ".join(parts)
