"""The one question that engines answer: k runs, a precondition and a postcondition."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gitverify.errors import Unsupported
from gitverify.ir import floats
from gitverify.ir.ctype import BYTE, VOID, CType, Pointer, Scalar
from gitverify.ir.enums import go_by_name, renumbered, renumbering
from gitverify.ir.graph import Function, Parameter
from gitverify.ir.integers import cast, eq
from gitverify.ir.program import Program
from gitverify.ir.sorts import BOOL, Sort, integer
from gitverify.ir.terms import TRUE, Term, and_, not_, var


class Run(NamedTuple):
    """One call, on its own copy of the initial memory."""

    program: Program
    function: Function
    arguments: tuple[Term, ...]
    """A term over the problem's inputs for each of the function's parameters, then for `rest`."""


class Problem(NamedTuple):
    inputs: tuple[Parameter, ...]
    runs: tuple[Run, ...]
    ensures: Term
    """Over the inputs and each `result`."""
    refinement: bool = True
    """True: the runs are old and new. Wherever old is clean, new must be clean too, and leave the
    same memory and events. False: only inputs on which every run is clean count."""
    requires: tuple[Run, ...] = ()
    """Only inputs on which these are clean and return non-zero count."""
    assumes: Term = TRUE
    """Likewise a formula over the inputs. It is for proofs: a witness need not satisfy it."""
    differs: Callable[[str], bool] = lambda key: True
    """False for a function that is known to behave alike in all the runs' programs."""
    is_part: bool = False
    """Whether its proof serves another, whose code may call a function that the runs only store."""
    is_test: bool = False
    """Whether the function is a test, which is not written to survive a hostile environment."""
    is_scripted: Callable[[str], bool] = lambda key: False
    """Whether a search answers a function's calls without running it, as no witness may."""


def unscripted(problem: Problem) -> Problem:
    """The same problem, in which a run that would script a call cannot be made at all."""

    def refuse(key: str) -> bool:
        if problem.is_scripted(key):
            raise Unsupported(f"{key} was not opened")
        return False

    return problem._replace(is_scripted=refuse)


def result(run: int, index: int, sort: Sort) -> Term:
    """Stands for a run's result in `ensures`."""
    return var(f"result:{run}:{index}", sort)


def converted(term: Term, to: Parameter) -> Term:
    """An argument as a call would convert it."""
    sort = to.register.sort
    is_float = term.sort.kind == "float"
    if getattr(to.type, "name", "") == "_Bool":
        if is_float:
            term = not_(floats.compare("feq", term, floats.number(0.0, term.sort)))
        return cast(cast(term, BOOL), sort)
    return floats.convert(term, sort) if is_float or sort.kind == "float" else cast(term, sort)


def same_value(a: Term, b: Term) -> Term:
    """Whether two results are the same number, even if the return type changed."""
    if a.sort is b.sort:
        return eq(a, b)
    narrow, broad = sorted((a, b), key=lambda term: (term.sort.kind == "float", term.sort.bits))
    if broad.sort.kind == "float":
        # Converting an integer may round it, so it has to come back unchanged too.
        returns = eq(floats.convert(broad, narrow.sort), narrow)
        return and_(eq(floats.convert(narrow, broad.sort), broad), returns)
    wide = integer(max(a.sort.bits, b.sort.bits) + 8, True)
    return eq(cast(a, wide), cast(b, wide))


def _places(own: Sequence[Parameter], old: Sequence[Parameter]) -> list[tuple[int, str]]:
    """Each scalar's position and path. A field that takes a lost one's place was renamed."""
    places, old_places = ([(p.position, p.path) for p in each] for each in (own, old))
    lost, gained = set(old_places) - set(places), set(places) - set(old_places)
    for index, (place, old_place) in enumerate(zip(places, old_places, strict=False)):
        is_alike = own[index].register.sort.kind == old[index].register.sort.kind
        if place in gained and old_place in lost and place[0] == old_place[0] and is_alike:
            places[index] = old_place
    return places


def equivalence(
    old: tuple[Program, Function], new: tuple[Program, Function], differs: Callable[[str], bool]
) -> Problem:
    """Pair parameters by position and struct fields by name. The signatures must be compatible."""
    inputs = _inputs(old[1], new[1])
    by_name = go_by_name(old[1], new[1])
    old_types = {(p.position, p.path): p.type for p in old[1].parameters if by_name}
    runs = []
    for program, function in (old, new):
        arguments = []
        places = _places(function.parameters, old[1].parameters)
        for parameter, place in zip(function.parameters, places, strict=True):
            shared = inputs[place]
            value = shared.register
            value = value if shared.type == parameter.type else converted(value, parameter)
            arguments.append(renumbered(value, old_types.get(place, VOID), parameter.type))
        if function.rest:
            symbol = var("input:...", function.rest.sort)
            inputs.setdefault((-1, ""), Parameter("...", "", -1, symbol, Pointer(BYTE)))
            arguments.append(symbol)
        runs.append(Run(program, function, tuple(arguments)))
    ensures = and_(*_same_results(old[1].results, new[1].results, by_name))
    return Problem(tuple(inputs.values()), tuple(runs), ensures, differs=differs)


def _inputs(old: Function, new: Function) -> dict[tuple[int, str], Parameter]:
    """Each has old's type, unless new's is wider: a caller may pass what old would have cut."""
    inputs: dict[tuple[int, str], Parameter] = {}
    for function in (old, new):
        places = _places(function.parameters, old.parameters)
        for parameter, place in zip(function.parameters, places, strict=True):
            symbol = var(f"input:{place[0]}{place[1]}", parameter.register.sort)
            known = inputs.get(place)
            if known is None or (not parameter.path and _is_wider(parameter.type, known.type)):
                inputs[place] = parameter._replace(register=symbol)
    return inputs


def _is_wider(new: CType, old: CType) -> bool:
    def width(own: Scalar) -> tuple[bool, int, bool]:
        return own.sort.kind == "float", own.sort.bits, own.name != "_Bool"

    if not (isinstance(old, Scalar) and isinstance(new, Scalar)):
        return False
    # An enum's values are its enumerators, however it is stored.
    return width(new) > width(old) and not (old.enumerators and new.enumerators)


def _same_results(
    old: Sequence[Parameter], new: Sequence[Parameter], by_name: bool
) -> Iterator[Term]:
    indices = {path: index for index, (_, path) in enumerate(_places(new, old))}
    for index, mine in enumerate(old):
        if (other := indices.get(mine.path)) is not None:
            before = result(0, index, mine.register.sort)
            before = renumbered(before, mine.type, new[other].type) if by_name else before
            yield same_value(before, result(1, other, new[other].register.sort))


def has_plain_results(old: Function, new: Function) -> bool:
    """Whether equal results are equal registers."""
    shapes = [[(r.path, r.register.sort) for r in each.results] for each in (old, new)]
    pairs = zip(old.results, new.results, strict=False)
    is_renumbered = any(renumbering(a.type, b.type) for a, b in pairs) and go_by_name(old, new)
    return shapes[0] == shapes[1] and not is_renumbered
