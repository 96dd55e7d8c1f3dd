"""Cuts an expression into runs and a skeleton.

    sign(f(&a, n)) == -sign(g(a.x))     becomes     sign(mark0()) == -sign(mark1())

Each call, and each read of memory, becomes a function of all the inputs: a run. The skeleton is
what is left, a computation on numbers with a body-less mark in the place of each run.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gitverify.c.libc import registry
from gitverify.c.lowering.types import Type
from gitverify.c.tokens import closing, is_name, split_at, words_of
from gitverify.errors import Unsupported
from gitverify.ir.graph import Function
from gitverify.program.properties.inputs import Inputs, as_declared
from gitverify.program.properties.statement import SIGN, TOGETHER, Words, is_free, joined, spelt
from gitverify.program.properties.workbench import Workbench


class Piece(NamedTuple):
    """One run."""

    text: str
    bench: Workbench
    function: Function
    """It takes the scalar inputs, and then whatever its mark is passed."""


class Cutter:
    def __init__(self, benches: Sequence[Workbench], inputs: Inputs) -> None:
        """`benches` are the version under review, and its parent if `old` is used."""
        self.pieces: dict[str, Piece] = {}
        """By the name of their marks."""
        self._bench, self._parent = benches[0], benches[-1]
        self._benches = benches
        self._inputs = inputs
        self._marks: dict[str, Words] = {}
        self._count = 0

    def predicate(self, words: Words) -> Function:
        """Whether the expression holds, as one function of the scalar inputs."""
        return self._define(self._bench, ["int"], ["!", "!", "(", *words, ")"])

    def resolved(self, words: Words) -> Words:
        """The expression with `sign` expanded, `old(f)` as the word `@f`, and its names checked."""
        words, unit = self._inputs.renamed(words), self._bench.unit
        done: Words = []
        index = 0
        while index < len(words):
            word, is_called = words[index], words[index + 1 : index + 2] == ["("]
            if not is_name(word) or not is_free(words, index):
                done.append(word)
            elif is_called and (word == SIGN or (word == "sign" and not unit.is_function(word))):
                end = closing(words, index + 1)
                operand = ["(", *self.resolved(words[index + 2 : end]), ")"]
                done += ["(", "(", *operand, ">", "0", ")", "-", "(", *operand, "<", "0", ")", ")"]
                index = end
            elif word == "old" and is_called and words[index + 3 : index + 5] == [")", "("]:
                if not self._parent.unit.is_function(words[index + 2]):
                    reason = f"the parent version has no function `{words[index + 2]}`"
                    raise Unsupported(reason, unit.path)
                done.append(f"@{words[index + 2]}")
                index += 3
            else:
                self._require_known(word, is_called)
                done.append(word)
            index += 1
        return done

    def _require_known(self, name: str, is_called: bool) -> None:
        unit = self._bench.unit
        if name == TOGETHER or name.startswith("__builtin_") or name in registry.names():
            return
        if not unit.declarations(name):
            what = "a function" if is_called else "in `forall`, nor a name"
            raise Unsupported(f"`{name}` is not {what} that {unit.path} declares")
        if is_called and unit.is_function(name) and not self._bench.has_body(name):
            raise Unsupported(f"`{name}` has no body in the repository")

    def is_one_run(self, words: Words, in_parent: bool = False) -> bool:
        """Whether its calls can share a run with other code: all of one version, and harmless."""
        bench = self._parent if in_parent else self._bench
        return all(
            call.startswith("@") == in_parent and bench.is_harmless(call.lstrip("@"))
            for call in self._calls(words)
        )

    def check_calls(self, words: Words) -> None:
        """Holds arguments to their parameters, since lowering converts whatever it is given."""
        for index in self._call_sites(words):
            bench = self._parent if words[index].startswith("@") else self._bench
            name = words[index].lstrip("@")
            called = bench.declared_type(name)
            listed = words[index + 2 : closing(words, index + 1)]
            arguments, wanted = split_at(listed, ",") if listed else [], called.parameters or ()
            if len(arguments) < len(wanted) or (arguments[len(wanted) :] and not called.variadic):
                count = f"{len(wanted)} argument{'' if len(wanted) == 1 else 's'}"
                raise Unsupported(f"`{name}` takes {count}, not {len(arguments)}")
            for argument, parameter in zip(arguments, wanted, strict=False):
                if argument != ["0"] and not _fits(bench.type_of(_plain(argument)), parameter):
                    raise Unsupported(f"`{_shown(argument)}` has the wrong type for `{name}`")

    def skeleton(self, words: Words) -> Words:
        done: Words = []
        index = 0
        while index < len(words):
            word, end = words[index], _postfix_end(words, index)
            if word == "sizeof" and words[index + 1 : index + 2] == ["("]:
                done += _plain(words[index:end])
            elif is_free(words, index) and self._needs_a_run(word, end > index + 1):
                start = len(done)
                while (
                    start and done[start - 1] in ("*", "&") and not _ends_operand(done, start - 1)
                ):
                    start -= 1
                done[start:] = self._mark([*done[start:], *words[index:end]])
            else:
                done.append(word)
                end = index + 1
            index = end
        return done

    def _needs_a_run(self, word: str, has_postfix: bool) -> bool:
        if word in self._inputs.scalars:
            return self._bench.declared_type(word).kind == "pointer"
        is_foreign = word.startswith("@") or word == TOGETHER or word in registry.names()
        return (is_foreign and has_postfix) or self._bench.unit.is_symbol(word)

    def _call_sites(self, words: Words) -> list[int]:
        return [
            index
            for index, word in enumerate(words[:-1])
            if words[index + 1] == "(" and is_free(words, index)
            if word.startswith("@") or self._bench.unit.is_function(word)
        ]

    def _calls(self, words: Words) -> Words:
        return [words[index] for index in self._call_sites(words)]

    def _mark(self, words: Words) -> Words:
        text = " ".join(words)
        if text not in self._marks:
            in_parent = next(word for word in words if word not in ("*", "&")).startswith("@")
            bench = self._parent if in_parent else self._bench
            passed: dict[str, Words] = {}
            body = _plain(words if TOGETHER in words else self._hoisted(words, in_parent, passed))
            result = _spelling(bench, body)
            mark = self._fresh_name()
            self._bench.add([*result, mark, "(", *_parameters(list(passed)), ")", ";"])
            function = self._define(bench, result, body, list(passed))
            self.pieces[mark] = Piece(_shown(words), bench, function)
            self._marks[text] = [mark, "(", *joined(list(passed.values()), ","), ")"]
        return self._marks[text]

    def _hoisted(self, words: Words, in_parent: bool, passed: dict[str, Words]) -> Words:
        """Each argument or index that needs runs of its own is replaced by a new parameter.

        A pointer means nothing outside the run that made it, so what gives one stays in place.
        """
        done: Words = []
        index = 0
        while index < len(words):
            done.append(words[index])
            if words[index] in ("(", "["):
                end = closing(words, index)
                parts = split_at(words[index + 1 : end], ",")
                done += joined([self._operand(part, in_parent, passed) for part in parts], ",")
                index = end - 1
            index += 1
        return done

    def _operand(self, words: Words, in_parent: bool, passed: dict[str, Words]) -> Words:
        if self.is_one_run(words, in_parent):
            return words
        if self._bench.type_of(_plain(words)).kind not in ("int", "float"):
            if any(call.startswith("@") != in_parent for call in self._calls(words)):
                raise Unsupported("only a number can pass from one version to the other")
            return words
        name, skeleton = self._fresh_name(), self.skeleton(words)
        for bench in self._benches:
            bench.add(["typedef", *_spelling(self._bench, skeleton), f"{name}__type", ";"])
        self._inputs.add_scalar(name)
        passed[name] = skeleton
        return [name]

    def _fresh_name(self) -> str:
        self._count += 1
        return f"{self._inputs.prefix}_{self._count}"

    def _define(
        self, bench: Workbench, result: Words, body: Words, further: Sequence[str] = ()
    ) -> Function:
        name, parameters = self._fresh_name(), _parameters([*self._inputs.scalars, *further])
        bench.add(["static", *result, name, "(", *parameters, ")", "{", "return", *body, ";", "}"])
        return bench.lowered(name)


def _parameters(names: Sequence[str]) -> Words:
    return joined([[f"{name}__type", name] for name in names], ",") or ["void"]


def _plain(words: Words) -> Words:
    return [word.removeprefix("@") for word in words if word != TOGETHER]


def _shown(words: Words) -> str:
    marked = [f"old({word[1:]})" if word[0] == "@" else word for word in words if word != TOGETHER]
    return as_declared(spelt(marked))


def _spelling(bench: Workbench, words: Words) -> Words:
    """The type of an expression."""
    own = bench.type_of(words)
    if not own.is_scalar:
        raise Unsupported(f"`{_shown(words)}` is not a number or a pointer")
    return words_of(own.name) or ["__typeof__", "(", "(", "0", ",", *words, ")", ")"]


def _postfix_end(words: Words, start: int) -> int:
    end = start + 1
    while end < len(words) and words[end] in ("(", "[", ".", "->"):
        end = closing(words, end) + 1 if words[end] in ("(", "[") else end + 2
    return end


def _ends_operand(words: Words, end: int) -> bool:
    return bool(end) and (words[end - 1][-1].isalnum() or words[end - 1][-1] in ")]_'\".")


def _fits(given: Type, wanted: Type) -> bool:
    if given.kind == wanted.kind == "pointer":
        targets = given.target, wanted.target
        if "void" in (each.kind for each in targets):
            return True
        if targets[0].kind == targets[1].kind != "record":
            return targets[0].ir.size == targets[1].ir.size
        return targets[0].ir is targets[1].ir
    return {given.kind, wanted.kind} <= {"int", "float"} or given.ir is wanted.ir
