"""An outside SMT-LIB solver, in z3's place under the built-in provers."""

from __future__ import annotations

from gitverify.effort import METER
from gitverify.engines.external.definitions import Definition
from gitverify.engines.external.process import Process, command_of
from gitverify.errors import Unsupported

_COST_OF_A_QUERY = 0.02
_ANSWERS = ("sat", "unsat", "unknown")


class Solver:
    def __init__(self, name: str, definition: Definition) -> None:
        command_of(name, definition)
        self._name, self._definition = name, definition
        self.answers = 0
        self._fault: str | None = None

    @property
    def failure(self) -> Unsupported | None:
        """What went wrong, if it was asked and has never answered."""
        return Unsupported(self._fault) if self._fault and not self.answers else None

    def __call__(self, script: str, seconds: float) -> str:
        """What it prints for a script; `unknown` if that is no answer."""
        try:
            with Process(self._name, self._definition, script) as process:
                has_ended = process.has_ended(seconds)
                METER.solving += _COST_OF_A_QUERY if has_ended else seconds
                if not has_ended:
                    self._fault = self._fault or f"{self._name} gave no answer in time"
                    return "unknown"
                output = process.printed()
                status, _, rest = output.partition("\n")
                if status in _ANSWERS and not set(rest.splitlines()).intersection(_ANSWERS):
                    self.answers += 1
                    return output
                self._fault = process.nonsense()
        except Unsupported as failure:
            self._fault = failure.reason
        return "unknown"
