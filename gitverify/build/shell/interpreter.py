"""Follows a script's control flow. A compiler's part is answered by `Probes`."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase

from gitverify.build.reader import ROOT, Overrun, Reader, place
from gitverify.build.shell import syntax
from gitverify.build.shell.sed import NotModelled
from gitverify.build.shell.syntax import Arm, Node, Redirection, parse
from gitverify.build.shell.tools import Result, Tools
from gitverify.build.shell.words import Expander

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_COMPILER = re.compile(r"(?:.*-)?(?:g?cc|clang)")
_PRINTS_A_SIZE = re.compile(r"printf\s*\([^;]*sizeof\s*\(([^;()]*)\)")
_SYNONYMS = {":": "true", "source": "dot", ".": "dot", "bash": "sh", "pkgconf": "pkg-config"}
_MOST_TURNS = 2000
_NOT_FOUND = 127


class _Leave(Exception):
    """Raised by `break`, `continue`, `return` and `exit`."""

    def __init__(self, word: str) -> None:
        self.word = word


class Shell(Tools):
    def __init__(self, reader: Reader, folder: str) -> None:
        super().__init__(reader, folder)
        self._words = Expander(self.output_of, lambda text: reader.step(len(text) >> 10))
        self.variables = self._words.variables
        self.fixed: dict[str, str] = {}
        """Variables that the script cannot change."""
        self.skipped: list[Arm] = []
        self.is_exact = True
        """False once the script has needed a program that is not modelled."""
        self._functions: dict[str, Node] = {}
        self._output: list[str] = []
        self._given = ""

    def follow(self, script: str) -> None:
        """As far as it can be followed. A configure script that gives up has more to tell."""
        self.variables.update(self.fixed)
        try:
            self._sequence(parse(script), goes_on=True)
        except (Overrun, RecursionError, _Leave):
            self.is_exact = False

    def printed_by(self, script: str) -> str:
        with self._captured() as output:
            self.follow(script)
        return "".join(output)

    def output_of(self, script: str) -> str:
        with self._captured() as output, self._subshell():
            self._sequence(parse(script))
        return "".join(output)

    def _sequence(self, nodes: Sequence[Node], goes_on: bool = False) -> int:
        self._words.status = self._words.status if nodes else 0
        strays = ("exit", "break", "continue") if goes_on else ()
        for node in nodes:
            self.reader.step()
            with self._leaving(*strays):
                self._words.status = self._run(node)
        return self._words.status

    def _run(self, node: Node) -> int:
        match node:
            case syntax.Simple(words, redirections):
                with self._redirected(redirections):
                    return self._simple(words)
            case syntax.If(arms):
                for arm in arms:
                    if not arm.test or self._sequence(arm.test) == 0:
                        return self._sequence(arm.body)
                    self.skipped.append(arm)
            case syntax.Chain(left, "|", right):
                with self._captured() as output:
                    self._run(left)
                with self._fed("".join(output)):
                    return self._run(right)
            case syntax.Chain(left, operator, right):
                self._words.status = status = self._run(left)
                return self._run(right) if (status == 0) == (operator == "&&") else status
            case syntax.Negation(command):
                return int(not self._run(command))
            case syntax.Case(word, cases):
                text = self._words.text(word)
                for patterns, body in cases:
                    if any(fnmatchcase(text, self._words.pattern(each)) for each in patterns):
                        return self._sequence(body)
            case syntax.For(name, words, body):
                with self._leaving("break"):
                    for value in self._fields(words):
                        self._set(name, value)
                        with self._leaving("continue"):
                            self._sequence(body)
            case syntax.While(test, body, is_until):
                with self._leaving("break"):
                    for _ in range(_MOST_TURNS):
                        if (self._sequence(test) == 0) == is_until:
                            break
                        with self._leaving("continue"):
                            self._sequence(body)
            case syntax.Group(body, True, _):
                with self._subshell():
                    self._sequence(body)
                return self._words.status
            case syntax.Group(body, False, redirections):
                with self._redirected(redirections):
                    return self._sequence(body)
            case syntax.Function(name, definition):
                self._functions[name] = definition
        return 0

    def _simple(self, words: Sequence[str]) -> int:
        for count, word in enumerate(words):
            if not (assignment := _ASSIGNMENT.fullmatch(word)):
                fields = self._fields(words[count:])
                return self._call(*fields) if fields else self._words.status
            self._set(assignment[1], self._words.text(assignment[2]))
        return self._words.status if any("`" in word or "$(" in word for word in words) else 0

    def _call(self, name: str, *arguments: str) -> int:
        if name in self._functions:
            with self._arguments(arguments), self._leaving("return"):
                self._sequence([self._functions[name]])
            return self._words.status
        if name in ("break", "continue", "return", "exit"):
            if arguments and arguments[0].isdecimal() and name in ("return", "exit"):
                self._words.status = int(arguments[0][:3])
            raise _Leave(name)
        try:
            output, status = self._program(name)([*arguments], self._given)
        except NotModelled:
            self.is_exact = False
            return _NOT_FOUND
        self._output.append(output)
        return int(status)

    def _program(self, name: str) -> Callable[[list[str], str], Result]:
        if name == "[":
            return lambda words, given: self.run_test(words[:-1], given)
        if (made := self.reader.written.get(place(self.folder, name))) is not None:
            return lambda *_: self._run_made(made)
        name = posixpath.basename(name)
        name = "cc" if _COMPILER.fullmatch(name) else _SYNONYMS.get(name, name)
        if tool := self.find_tool(name.replace("-", "_")):
            return tool
        raise NotModelled

    def run_dot(self, words: list[str], _: str) -> Result:
        with self._leaving("return"):
            self._sequence(parse(self._input(words[:1], "")), goes_on=True)
        return Result(status=self._words.status)

    def run_eval(self, words: list[str], _: str) -> Result:
        return Result(status=self._sequence(parse(" ".join(words))))

    def run_sh(self, words: list[str], _: str) -> Result:
        script = "".join(words[1:2]) if words[:1] == ["-c"] else self._input(words[:1], "")
        with self._arguments(words[1:]):
            return Result(self.output_of(script), self._words.status)

    def run_export(self, words: list[str], _: str) -> Result:
        for assignment in filter(None, map(_ASSIGNMENT.fullmatch, words)):
            self._set(assignment[1], assignment[2])
        return Result()

    run_local = run_export

    def run_unset(self, words: list[str], _: str) -> Result:
        for name in set(words) - self.fixed.keys():
            self.variables.pop(name, None)
        return Result()

    def run_set(self, words: list[str], _: str) -> Result:
        if words and (words[0] == "--" or words[0][:1] not in "-+"):
            self._words.arguments = words[words[0] == "--" :]
        return Result()

    def run_shift(self, words: list[str], _: str) -> Result:
        del self._words.arguments[: int(words[0][:3]) if "".join(words).isdecimal() else 1]
        return Result()

    def run_cd(self, words: list[str], _: str) -> Result:
        self.folder = place(self.folder, "".join(words[:1]))
        return Result()

    def run_pwd(self, *_: object) -> Result:
        return Result(posixpath.normpath(posixpath.join(ROOT, self.folder)))

    def run_pkg_config(self, words: list[str], _: str) -> Result:
        names = re.findall(r"(?<![\w.+-])[A-Za-z][\w.+-]*", " ".join(words))
        return Result(status=not all(map(self.reader.probes.has_package, names)))

    def run_cc(self, words: list[str], given: str) -> Result:
        """The program that it makes holds its own source."""
        host, probes = self.reader.host, self.reader.probes
        if "-dumpmachine" in words:
            return Result(host.triple)
        if {"-v", "--version"} & {*words}:
            return Result(probes.version)
        sources = [word for word in words if word.endswith(".c")]
        macros = [word for word in words if word.startswith("-D")]
        program = self._input(sources, given)
        for header in self.reader.headers():  # It is being written, and is out of a test's reach.
            program = program.replace(f'#include "{posixpath.basename(header)}"', "")
        if not probes.compiles(program, macros):
            return Result(status=1)
        if "-o" in words[:-1]:
            self.write(words[words.index("-o") + 1], program)
        return Result()

    def _run_made(self, program: str) -> Result:
        """A test that compiles is taken to pass. Only a size that it prints can be known."""
        asked = _PRINTS_A_SIZE.search(program)
        preamble = "\n".join(re.findall(r"^\s*#.*", program, re.MULTILINE))
        return Result(str(self.reader.probes.size(asked[1], preamble) or "") if asked else "")

    def _set(self, name: str, value: str) -> None:
        self.variables[name] = self.fixed.get(name, value)

    def _fields(self, words: Sequence[str]) -> list[str]:
        return [field for word in words for field in self._words.fields(word)]

    @contextmanager
    def _redirected(self, redirections: Sequence[Redirection]) -> Iterator[None]:
        if not redirections:
            yield
            return
        given, target = self._given, None
        for each in redirections:
            if "<<" in each.operator:
                is_literal = re.search(r"""['"\\]""", each.word)
                given = each.document if is_literal else self._words.text(each.document, "document")
            elif each.operator == "<":
                given = self.read(self._words.text(each.word)) or ""
            elif each.operator.lstrip("1").startswith(">"):
                target = each
        with self._fed(given), self._captured() as output:
            yield
        name = self._words.text(target.word) if target else ""
        if target is None:
            self._output += output
        elif "&" not in target.operator and not name.endswith(("/dev/null", ".log", ".err")):
            before = self.read(name) or "" if ">>" in target.operator else ""
            self.write(name, before + "".join(output))

    @contextmanager
    def _captured(self) -> Iterator[list[str]]:
        outer, self._output = self._output, []
        try:
            yield self._output
        finally:
            self._output = outer

    @contextmanager
    def _fed(self, given: str) -> Iterator[None]:
        outer, self._given = self._given, given
        try:
            yield
        finally:
            self._given = outer

    @contextmanager
    def _arguments(self, arguments: Sequence[str]) -> Iterator[None]:
        outer, self._words.arguments = self._words.arguments, list(arguments)
        try:
            yield
        finally:
            self._words.arguments = outer

    @contextmanager
    def _subshell(self) -> Iterator[None]:
        variables, folder = dict(self.variables), self.folder
        with suppress(_Leave):
            yield
        self.variables.clear()
        self.variables.update(variables)
        self.folder = folder

    @staticmethod
    @contextmanager
    def _leaving(*words: str) -> Iterator[None]:
        try:
            yield
        except _Leave as leave:
            if leave.word not in words:
                raise
