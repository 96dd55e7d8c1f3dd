"""Checks that a graph keeps the IR's rules, and prints it for a reader."""

from __future__ import annotations

from collections.abc import Iterator

from gitverify.ir.ctype import leaves
from gitverify.ir.graph import (
    ENTRY,
    EXIT,
    HALT,
    ORDER_PREFIX,
    Action,
    Allocate,
    Assign,
    Assume,
    Call,
    Check,
    Copy,
    Declare,
    Expire,
    Fill,
    Free,
    Function,
    Load,
    Store,
    operands,
    written,
)
from gitverify.ir.memory import LOCAL_PREFIX
from gitverify.ir.sorts import BOOL, INTEGER, POINTER, U8, U64, Sort
from gitverify.ir.terms import Term, not_, subterms

_UNIFORM = {"and", "not", "sum", "mul", "div", "rem", "band", "bor", "bxor", "shl", "shr"}
_UNIFORM |= {"fadd", "fmul", "fdiv", "fneg"}
_RELATIONS = {"eq", "lt", "fits", "flt", "fle", "feq"}
_FLOAT_ONLY = {"fadd", "fmul", "fdiv", "fneg", "flt", "fle", "feq"}
_ANY_KIND = {"eq", "ite", "convert", "reinterpret", "math", "apply"}


def problems(function: Function) -> list[str]:
    """What is wrong with a graph; nothing if it is well formed."""
    found = list(_shape(function))
    if found:
        return found
    seen: set[Term] = set()
    for node, edges in enumerate(function.edges):
        for action, _, _, _ in edges:
            if any(term.sort is not sort for term, sort in _expected(action)):
                found.append(f"node {node}: wrong sorts in {_shown(action)}")
            if isinstance(action, Call) and not _fits_signature(action):
                found.append(f"node {node}: {_shown(action)} does not fit its signature")
            for term in subterms(operands(action), seen):
                seen.add(term)
                if not _is_well_sorted(term):
                    found.append(f"node {node}: ill-sorted term {term}")
                is_local = term.op == "object" and term.value.startswith(LOCAL_PREFIX)
                if is_local and term not in function.locals:
                    found.append(f"node {node}: unknown local {term}")
    return found + list(_unassigned(function))


def _shape(function: Function) -> Iterator[str]:
    for node, edges in enumerate(function.edges):
        conditions = [edge.action.condition for edge in edges if isinstance(edge.action, Assume)]
        if bool(edges) == (node in (EXIT, HALT)):
            yield f"node {node}: only the exit and the halt have no edges"
        if any(not ENTRY < edge.target < len(function.edges) for edge in edges):
            yield f"node {node}: an edge leads to the entry or to no node"
        if len(edges) > 1 and len(conditions) < len(edges):
            yield f"node {node}: a branch that is not all assumptions"
        if len(conditions) == 2 and conditions[0] is not not_(conditions[1]):
            yield f"node {node}: two branches that are not opposites"
        if len(conditions) == 1 and not (conditions[0].op == "const" and conditions[0].value):
            yield f"node {node}: an assumption without an alternative"


def _expected(action: Action) -> list[tuple[Term, Sort]]:
    match action:
        case Assume(condition) | Check(condition):
            return [(condition, BOOL)]
        case Assign(target, value):
            return [(value, target.sort)]
        case Load(value, address, access) | Store(address, value, access):
            is_whole = address.op == "object" or value.sort is not INTEGER
            return [(address, POINTER), (value, access.type.sort if is_whole else POINTER)]
        case Copy(destination, source, size):
            return [(destination, POINTER), (source, POINTER), (size, U64)]
        case Fill(destination, byte, size):
            return [(destination, POINTER), (byte, U8), (size, U64)]
        case Declare(local, size):
            return [(local, POINTER), (size, U64)]
        case Allocate(target, size, replaces):
            return [(target, POINTER), (size, U64), (replaces or target, POINTER)]
        case Free(pointer) | Expire(pointer) | Call(callee=pointer):
            return [(pointer, POINTER)]


def _fits_signature(call: Call) -> bool:
    wanted = [leaf.type.sort for each in call.signature.parameters or () for leaf in leaves(each)]
    results = [leaf.type.sort for leaf in leaves(call.signature.result)]
    given, targets = ([term.sort for term in terms] for terms in (call.arguments, call.targets))
    return given == wanted and targets in ([], results)


def _is_well_sorted(term: Term) -> bool:
    sorts = [arg.sort for arg in term.args]
    has_floats = any(sort.kind == "float" for sort in sorts)
    if term.op not in _ANY_KIND and has_floats != (term.op in _FLOAT_ONLY):
        return False
    if term.op in _UNIFORM:
        return all(sort is term.sort for sort in sorts) and term.sort is not POINTER
    if term.op in _RELATIONS:
        return term.sort is BOOL and sorts[0] is sorts[1]
    if term.op == "ite":
        return sorts == [BOOL, term.sort, term.sort]
    if term.op == "offset":
        return sorts == [POINTER, U64]
    return term.op != "load" and term.sort.kind not in ("memory", "world")


def _unassigned(function: Function) -> Iterator[str]:
    """Registers that some path reads before it sets them, and nodes that no path reaches."""
    given = [each.register for each in function.parameters] + [function.rest]
    assigned = {ENTRY: frozenset(filter(None, given))}
    pending = [ENTRY]
    while pending:
        node = pending.pop()
        for action, target, _, _ in function.edges[node]:
            after = assigned[node].union(written(action))
            after &= assigned.get(target, after)
            if assigned.get(target) != after:
                assigned[target] = after
                pending.append(target)
    results = [each.register for each in function.results] + [function.returned]
    for node, edges in enumerate(function.edges):
        if node not in assigned:
            yield from [f"node {node}: unreachable"] if edges else []
            continue
        read = [term for edge in edges for term in operands(edge.action)]
        for term in subterms(filter(None, results) if node == EXIT else read):
            is_free = term.op != "var" or term.value.startswith(ORDER_PREFIX)
            if not is_free and term not in assigned[node]:
                yield f"node {node}: {term} may not have been assigned"


def _shown(action: Action) -> str:
    name = type(action).__name__.lower()
    if isinstance(action, Check):
        name += f"[{' '.join(filter(None, [action.fault.name.lower(), action.text]))}]"
    elif isinstance(action, Load | Store):
        name += f"[{'volatile ' * action.access.volatile}{action.access.type.sort}]"
    text = ", ".join(map(repr, operands(action)))
    text = text if isinstance(action, Assign) else f"{name} {text}"
    return f"{', '.join(map(repr, written(action)))} = {text}" if written(action) else text


def dump(function: Function) -> str:
    """One line for each edge."""
    parameters = ", ".join(f"{p.register}: {p.register.sort}" for p in function.parameters)
    names = {EXIT: "exit", HALT: "halt"}
    lines = [f"{function.key}({parameters})"]
    for node, edges in enumerate(function.edges):
        for action, target, _, line in edges:
            lines.append(f"{node:4} -> {names.get(target, target):<4} {_shown(action)}  @{line}")
    return "\n".join(lines)
