"""Expands a preset into statements about one function, from the function's own parameter list."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from gitverify.c.declaration import name_index
from gitverify.c.lowering.types import Type
from gitverify.c.tokens import closing, split_at, without_attributes, words_of
from gitverify.program.properties.statement import (
    SIGN,
    TOGETHER,
    Mistake,
    Statement,
    Words,
    conjunction,
    joined,
    replaced,
)
from gitverify.program.properties.workbench import Workbench
from gitverify.settings import PropertySettings

_BYTE = ["unsigned", "byte_"]
_BYTE_OF = "__gitverify_byte_of"


class _Input(NamedTuple):
    declaration: Words
    name: str
    argument: Words
    """How a call passes it."""


class _Subject:
    def __init__(self, bench: Workbench, declared: PropertySettings) -> None:
        self.bench = bench
        self.declared = declared
        self.name = name = declared.function or ""
        found = bench.unit.is_function(name) and bench.codebase.definition(name, bench.unit)
        if not found:
            raise Mistake("function", f"{declared.file} has no function `{name}` with a body")
        words = without_attributes(found[1].words)
        opening = words.index("(", words.index(name))
        listed = words[opening + 1 : closing(words, opening)]
        self.type = bench.declared_type(name)
        self.types: Sequence[Type] = self.type.parameters or ()
        self._declarations = split_at(listed, ",")[: len(self.types)]
        self.names = [each[name_index(each) or 0] for each in self._declarations]
        is_procedure = self.type.target.kind == "void" and declared.preset == "noninterference"
        self.need(self.type.target.is_scalar or is_procedure, "returns a number or a pointer")

    def need(self, condition: object, what: str) -> None:
        if not condition:
            raise Mistake("function", f"`{self.declared.preset}` needs a function that {what}")

    def input(self, position: int, name: str) -> _Input:
        """A pointer to a struct, or to a comparator's element, gets an object of its own."""
        words, own = self._declarations[position], self.types[position]
        words = [word for word in words if word != "register"]
        if own.kind == "pointer" and "[" not in words:
            if element := self.bench.words["element"]:
                return _Input([*element, name], name, ["&", name])
            is_element = self.declared.preset == "comparator" and own.target.name != "char"
            if is_element and own.target.kind == "void":
                raise Mistake("element", f"say what `{self.name}` compares, as a C type")
            if is_element or (own.target.kind == "record" and own.target.record.fields):
                pointer = replaced(words, {self.names[position]: []})
                element = ["__typeof__", "(", "*", "(", *pointer, ")", "0", ")"]
                if "*" in pointer:
                    element = pointer[: len(pointer) - 1 - pointer[::-1].index("*")]
                return _Input([*element, name], name, ["&", name])
        text = " ".join(replaced(words, {self.names[position]: [name]}))
        return _Input(words_of(text.replace(f"{name} [ ]", f"* {name}")), name, [name])

    def inputs(self, suffix: str = "", varied: Iterable[str] = ()) -> list[_Input]:
        """One for each parameter; the `varied` ones have a suffix, and so are new inputs."""
        suffixes = dict.fromkeys(varied, suffix)
        return [self.input(at, name + suffixes.get(name, "")) for at, name in enumerate(self.names)]

    def call(self, inputs: Sequence[_Input]) -> str:
        return " ".join([self.name, "(", *joined([each.argument for each in inputs], ","), ")"])

    def statement(self, title: str, ensures: str, *calls: Sequence[_Input]) -> Statement:
        """`ensures` has `{0}`, `{1}`... for the calls. Each call meets the `requires`."""
        forall = {each.name: each.declaration for call in calls for each in call}
        requires = [
            replaced(
                self.bench.words["requires"],
                {n: ["(", *each.argument, ")"] for n, each in zip(self.names, call, strict=True)},
            )
            for call in calls
        ]
        text = ensures.format(*map(self.call, calls))
        return Statement(list(forall.values()), conjunction(requires), words_of(text), title)

    def agreement(
        self, title: str, one: str, other: str, *calls: Sequence[_Input]
    ) -> list[Statement]:
        """That two expressions over the calls give one result, with the same behind a pointer."""
        found = [self.statement(title, _same(self, one, other), *calls)]
        if ensures := _same_pointee(self, one, other):
            plain = self.statement(title, ensures, *calls)
            found.append(plain._replace(forall=[*plain.forall, _BYTE]))
        return found

    def varied_first(self) -> tuple[list[_Input], list[_Input]]:
        self.need(self.types and self.types[0].kind in ("int", "float"), "takes a number first")
        return self.inputs("_1", self.names[:1]), self.inputs("_2", self.names[:1])

    def interchangeable(self, *names: str) -> list[_Input]:
        """Inputs that fit both of the first two parameters."""
        shapes = [_shape(each) for each in self.types[:2]]
        self.need(len(shapes) == 2 and shapes[0] == shapes[1], "starts with two like parameters")
        return [self.input(0, name + "_" * (name in self.names[2:])) for name in names]

    def others(self) -> list[_Input]:
        return [self.input(at, name) for at, name in enumerate(self.names) if at >= 2]


def _shape(own: Type) -> object:
    return own.kind, own.ir


def _comparator(subject: _Subject) -> list[Statement]:
    subject.need(subject.type.target.kind == "int", "returns an integer")
    a, b, c = subject.interchangeable("a", "b", "c")
    ab, ba, bc, ac = ([*pair, *subject.others()] for pair in ((a, b), (b, a), (b, c), (a, c)))

    # Equal numbers are covered below, but two objects are never one.
    itself = [subject.statement("an element equals itself", "{0} == 0", [a, a, *subject.others()])]
    return [
        subject.statement("it never faults", "{0}", ab)._replace(forbids_faults=True),
        subject.statement("it is antisymmetric", f"{SIGN}({{0}}) == -{SIGN}({{1}})", ab, ba),
        subject.statement("it is transitive", "!({0} > 0 && {1} > 0) || {2} > 0", ab, bc, ac),
        subject.statement(
            "equal elements compare alike",
            f"{{0}} != 0 || {SIGN}({{1}}) == {SIGN}({{2}})",
            ab,
            ac,
            bc,
        ),
        *itself * (a.argument[0] == "&"),
    ]


def _monotone(subject: _Subject) -> list[Statement]:
    low, high = subject.varied_first()
    statement = subject.statement("it never decreases", "{0} <= {1}", low, high)
    return [_requiring(statement, [low[0].name, "<=", high[0].name])]


def _injective(subject: _Subject) -> list[Statement]:
    one, other = subject.varied_first()
    statement = subject.statement(
        "different arguments give different results", "{0} != {1}", one, other
    )
    return [_requiring(statement, [one[0].name, "!=", other[0].name])]


def _requiring(statement: Statement, condition: Words) -> Statement:
    return statement._replace(requires=conjunction([condition, statement.requires]))


def _same(subject: _Subject, one: str = "{0}", other: str = "{1}") -> str:
    """Here, as between versions, all NaNs are equal."""
    both_nan = f" || ({one} != {one} && {other} != {other})"
    return f"{one} == {other}{both_nan * (subject.type.target.kind == 'float')}"


def _same_pointee(subject: _Subject, one: str, other: str) -> str | None:
    """That the results point to the same at `byte_`: within a string, or within one object."""
    result = subject.type.target
    if result.kind != "pointer" or result.target.kind in ("void", "function", "opaque"):
        return None
    if not result.target.ir.size:
        return None
    if result.target.name == "char":
        is_beyond = "__builtin_strnlen ( p , n ) < n"
    else:
        is_beyond = f"n >= {result.target.size}"
    if not subject.bench.unit.declarations(_BYTE_OF):
        body = f"return ! p || {is_beyond} ? -1 : ( ( const unsigned char * ) p ) [ n ] ;"
        subject.bench.add([f"static int {_BYTE_OF} ( const void * p , unsigned n ) {{ {body} }}"])
    return " == ".join(f"{TOGETHER}({_BYTE_OF}({each}, byte_))" for each in (one, other))


def _commutative(subject: _Subject) -> list[Statement]:
    a, b = subject.interchangeable("a", "b")
    calls = [a, b, *subject.others()], [b, a, *subject.others()]
    return subject.agreement("the order of the arguments is no matter", "{0}", "{1}", *calls)


def _idempotent(subject: _Subject) -> list[Statement]:
    subject.varied_first()
    once = subject.inputs()
    twice = subject.call([once[0]._replace(argument=["{0}"]), *once[1:]])
    return [
        subject.statement(
            "a second application changes nothing", _same(subject, twice, "{0}"), once
        )
    ]


def _deterministic(subject: _Subject) -> list[Statement]:
    calls = subject.inputs(), subject.inputs("_earlier", subject.names)
    later = f"{TOGETHER}(({{1}}, {{0}}))"
    return subject.agreement("an earlier call does not change the result", "{0}", later, *calls)


def _noninterference(subject: _Subject) -> list[Statement]:
    secrets, unit = subject.declared.secret, subject.bench.unit
    variables = [name for name in secrets if name not in subject.names]
    for name in variables:
        if not unit.is_symbol(name) or unit.is_function(name):
            raise Mistake("secret", f"`{name}` is no parameter of `{subject.name}` and no variable")
    copies = "".join(f"__builtin_memcpy(&{v}, &{v}_2, sizeof({v})), " for v in variables)
    calls = subject.inputs(), subject.inputs("_2", secrets)

    def statement(output: str, ensures: str, *forall: Words) -> Statement:
        plain = subject.statement(f"no secret reaches {output}", ensures, *calls)
        again = replaced(plain.requires, {name: [f"{name}_2"] for name in variables})
        twins = [["__typeof__", "(", name, ")", f"{name}_2"] for name in variables]
        return _requiring(plain, again)._replace(forall=[*plain.forall, *twins, *forall])

    found = []
    if subject.type.target.kind != "void":
        second = f"{TOGETHER}(({copies}{{1}}))" if variables else "{1}"
        found.append(statement("the result", _same(subject, "{0}", second)))
        if pointee := _same_pointee(subject, "{0}", second):
            found.append(statement("what the result points to", pointee, _BYTE))
    for each, own in zip(calls[0], subject.types, strict=True):
        is_output = own.kind == "pointer" and "const" not in own.target.qualifiers
        if is_output and each.name not in secrets:
            byte = f"((unsigned char *){' '.join(each.argument)})[byte_]"
            ensures = f"{TOGETHER}(({{0}}, {byte})) == {TOGETHER}(({copies}{{1}}, {byte}))"
            if each.argument[0] == "&" or "[" in each.declaration:
                ensures = f"byte_ >= sizeof({each.name}) || {ensures}"
            found.append(statement(f"`{each.name}`", ensures, _BYTE))
    subject.need(found, "has a result, or a public pointer to write through")
    return found


_PRESETS: dict[str, Callable[[_Subject], list[Statement]]] = {
    "commutative": _commutative,
    "comparator": _comparator,
    "deterministic": _deterministic,
    "idempotent": _idempotent,
    "injective": _injective,
    "monotone": _monotone,
    "noninterference": _noninterference,
}


def statements(bench: Workbench, declared: PropertySettings) -> list[Statement]:
    """All that a relational property asks."""
    if declared.preset:
        return _PRESETS[declared.preset](_Subject(bench, declared))
    words = bench.words
    forall = split_at(words["forall"], ",") if words["forall"] not in ([], ["void"]) else []
    return [Statement(forall, words["requires"], words["ensures"])]
