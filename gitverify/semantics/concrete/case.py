"""One input: the answer to every question that the runs asked about the world.

Nothing is built in advance. The first use of an argument, of input memory or of a body-less call
asks a question, and since every run gets the same answer, all of them see one input.
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

from gitverify.ir.ctype import Pointer, Scalar
from gitverify.ir.sorts import U8

Target: TypeAlias = int | str
"""An object that all runs know: an input object by its number, or a global by its key."""


class Ref(NamedTuple):
    """A pointer, free of numeric addresses."""

    target: Target
    offset: int = 0


class Output(NamedTuple):
    """What the `ordinal`-th call of a body-less function leaves in memory."""

    callee: Target
    ordinal: int
    through: int | str
    """The position of a pointer among the argument scalars, or the key of a global."""


Origin: TypeAlias = Target | Output
Value: TypeAlias = int | float | Ref
Key: TypeAlias = tuple[Any, ...]
"""One of:

("argument", index among the problem's inputs)
("memory", origin, offset)
("result", callee, ordinal, index)
("writes", callee, ordinal, position)   whether a call writes through an argument, or to GLOBALS
("fails", ordinal)                      whether an allocation fails, from 0
("device", ordinal)                     a volatile read of a fixed address
("asserts off",)                        whether the build leaves out asserts with side effects
"""

GLOBALS = -1
WITHOUT_ASSERTS: Key = ("asserts off",)
FLAG = Scalar("_Bool", U8, 1, 1)
DEFAULT_STEPS = 600


class Answer(NamedTuple):
    type: Scalar | Pointer
    value: Value
    usual: Value | None = None
    """The value that needs no mention, such as a global's initial one."""


class Case(NamedTuple):
    answers: dict[Key, Answer]
    steps: int = DEFAULT_STEPS
    """How many branches the first run may take."""

    def changing(self, values: dict[Key, Value]) -> Case:
        changed = {key: self.answers[key]._replace(value=value) for key, value in values.items()}
        return Case(self.answers | changed, self.steps)

    def unused_object(self) -> int:
        """A number from which on no input object is pointed to."""
        targets = [a.value.target for a in self.answers.values() if isinstance(a.value, Ref)]
        return max([target for target in targets if isinstance(target, int)], default=0) + 1


class Abandoned(Exception):
    """The input is too large or too strange to run, so it shows nothing."""


class TooLong(Abandoned):
    """The step limit was reached."""
