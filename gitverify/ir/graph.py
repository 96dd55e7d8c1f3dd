"""Functions as control-flow graphs, with an action on each edge.

A node has one outgoing edge, or several `Assume` edges of which exactly one is enabled. Terms on
edges are pure and scalar, over registers (`var`) and addresses (`object`). Every fault is explicit:
it is a `Check`, or an access to memory that is not there.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple, Protocol, TypeAlias

from gitverify.ir.ctype import CType, Pointer, Scalar, Signature
from gitverify.ir.sorts import BOOL, Sort
from gitverify.ir.terms import TRUE, Term, subterms, var

ENTRY, EXIT, HALT = 0, 1, 2
"""Every graph's first nodes. At `HALT` the whole run has ended cleanly, as after `exit`."""

ORDER_PREFIX = "order:"
"""Starts the name of a Boolean register that is never assigned: the compiler's choice of order for
unsequenced operands. A proof covers both values; false is the order that GCC takes."""
ASSERTS_OFF = var(f"{ORDER_PREFIX}NDEBUG", BOOL)
"""Another such choice: whether the build leaves out the asserts that may have side effects."""


class Fault(Enum):
    ASSERT = "fails an assert"
    ASSUMPTION = "breaks an assumption"
    OVERFLOW = "overflows"
    SHIFT = "shifts out of range"
    CONVERSION = "converts out of range"
    DIVISION = "divides by zero"
    BOUNDS = "indexes out of bounds"
    NULL = "dereferences NULL"
    FOOTPRINT = "touches memory that the old version did not need"
    USE_AFTER_FREE = "uses freed memory"
    USE_AFTER_SCOPE = "uses a local after its scope"
    DOUBLE_FREE = "frees twice"
    INVALID = "misuses a pointer"
    UNINITIALISED = "reads an uninitialised local"
    UNREACHABLE = "reaches code marked unreachable"
    PROMISE = "gets NULL for a parameter that is declared nonnull"
    ENDLESS = "never ends"


class Assume(NamedTuple):
    condition: Term


class Assign(NamedTuple):
    target: Term
    value: Term


class Check(NamedTuple):
    condition: Term
    fault: Fault
    text: str = ""
    """For an assert, its condition as tokens: this tells whether the other version has it too."""
    has_effects: bool = False
    """For an assert: whether its condition assigns or calls."""


MAY_BE_ENDLESS = Check(TRUE, Fault.ENDLESS)
"""Ends each turn of a loop whose condition is constant. It does nothing."""


class Access(NamedTuple):
    """What the source says about a load or store."""

    type: Scalar | Pointer
    volatile: bool = False
    copying: bool = False
    """The bits are only moved (a struct passed by value, a bit-field's neighbours), so they need
    not be initialised."""
    within: tuple[int, int] | None = None
    """For `p->member` at a constant offset: that offset, and the size of `*p`."""
    atomic: bool = False
    """Whether it counts as volatile for being `_Atomic`."""


class Load(NamedTuple):
    target: Term
    address: Term
    access: Access


class Store(NamedTuple):
    address: Term
    value: Term
    access: Access


class Copy(NamedTuple):
    """`memmove`. With a size of zero it touches nothing."""

    destination: Term
    source: Term
    size: Term
    apart: bool = False
    """As for `memcpy`: the two ranges must coincide or not overlap."""


class Fill(NamedTuple):
    """`memset`."""

    destination: Term
    byte: Term
    size: Term


class Declare(NamedTuple):
    """A local in memory starts its life, uninitialised."""

    local: Term
    size: Term


class Expire(NamedTuple):
    """The block of a local whose address was handed on is left."""

    local: Term


class Allocate(NamedTuple):
    """`malloc`, or `realloc` of `replaces`. On failure it gives NULL and changes nothing."""

    target: Term
    size: Term
    replaces: Term | None = None


class Free(NamedTuple):
    pointer: Term


class Call(NamedTuple):
    """Arguments and results are the `leaves` of their C types. Unused results have no targets."""

    targets: tuple[Term, ...]
    callee: Term
    arguments: tuple[Term, ...]
    signature: Signature
    """As this call sees it: with the promoted types of variadic or unprototyped arguments."""
    read_only: tuple[int, ...] = ()
    """The positions of the arguments that the callee takes as pointers to const."""


Action: TypeAlias = (
    Assume | Assign | Check | Load | Store | Copy | Fill | Declare | Expire | Allocate | Free | Call
)


class Edge(NamedTuple):
    action: Action
    target: int
    file: str
    line: int


class Parameter(NamedTuple):
    """A scalar that goes into or out of a function."""

    name: str
    """The C parameter's name; empty for a result."""
    path: str
    position: int
    register: Term
    type: Scalar | Pointer
    restrict: bool = False
    read_only: bool = False
    """Whether it points to const."""
    length: int | None = None
    """The 32 of `uint8_t key[32]`."""


class Local(NamedTuple):
    """A local that lives in memory: an aggregate, or a scalar whose address is taken."""

    name: str
    type: CType


class Traits(Protocol):
    """What the source says of a function, and of what it uses, that no graph shows."""

    def change_to(self, new: object) -> str | None:
        """How the other version's differ, if they do."""


class Function:
    def __init__(self, key: str, name: str, file: str, line: int, signature: Signature) -> None:
        self.key = key
        self.name = name
        self.file = file
        self.line = line
        self.signature = signature
        self.edges: list[list[Edge]] = [[], [], []]
        self.parameters: list[Parameter] = []
        self.results: list[Parameter] = []
        self.returned: Term | None = None
        """If control can run off the end: a Boolean register, true when there is a result."""
        self.rest: Term | None = None
        """If variadic: a register that points to the further arguments, in 8-byte slots."""
        self.locals: dict[Term, Local] = {}
        self.traits: Traits | None = None
        self.casts: frozenset[Sort] = frozenset()
        """The sorts of the numbers to which it casts pointers to something else."""
        self.is_weak = False
        """Whether a program that links it may bring another body."""

    def new_node(self) -> int:
        self.edges.append([])
        return len(self.edges) - 1

    def actions(self) -> Iterator[Action]:
        return (edge.action for edges in self.edges for edge in edges)

    def named(self) -> list[str]:
        """The keys of the functions, variables and literals that it mentions."""
        terms = subterms([term for action in self.actions() for term in operands(action)])
        return [term.value for term in terms if term.op == "object" and term not in self.locals]


def written(action: Action) -> tuple[Term, ...]:
    """The registers that an action sets."""
    if isinstance(action, Assign | Load | Allocate):
        return (action.target,)
    return action.targets if isinstance(action, Call) else ()


def operands(action: Action) -> tuple[Term, ...]:
    """The terms that an action evaluates."""
    if isinstance(action, Call):
        return (action.callee, *action.arguments)
    fields = action[1:] if isinstance(action, Assign | Load | Allocate) else action
    return tuple([field for field in fields if isinstance(field, Term)])
