"""Finds the command with which make would compile a file."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from gitverify.build.flags import split_command
from gitverify.build.systems.make_text import stem
from gitverify.build.systems.make_variables import Variable, Variables
from gitverify.build.systems.makefile import Makefile, Rule
from gitverify.build.systems.reader import Choices, Command, Evaluations, Overrun, Reader

_NAMES = ("GNUmakefile", "makefile", "Makefile", "Makefile.in")
_OBJECTS = (".o", ".lo", ".obj")
_COMPILES = re.compile(r"\$[({]\w*(?:CC|COMPILE|cc)|\b(?:g?cc|clang)\b")
_BUILT_IN = ["$(CC) $(CFLAGS) $(CPPFLAGS) -c $<"]


class _Step(NamedTuple):
    target: str
    sources: list[str]
    recipe: list[str]


class _Rules:
    """A makefile's rules, indexed by the names of the sources that they may compile."""

    def __init__(self, makefile: Makefile) -> None:
        self.makefile = makefile
        self._exports: dict[str, Variable] | None = None
        self._objects: dict[str, dict[str, None]] = defaultdict(dict)
        self._explicit: dict[str, list[Rule]] = defaultdict(list)
        self._patterns: list[Rule] = []
        for rule in makefile.rules:
            for word in (*rule.targets, *rule.prerequisites):
                if word.endswith(_OBJECTS):
                    self._objects[_name(word)][word] = None
            sources = [word for word in rule.prerequisites if word.endswith(".c")]
            if sources and rule.recipe and "%" in sources[0]:
                self._patterns.append(rule)
            elif _COMPILES.search(" ".join(rule.recipe)):
                for source in sources:
                    self._explicit[makefile.variables.place(source)].append(rule)

    @property
    def exports(self) -> dict[str, Variable]:
        if self._exports is None:
            self._exports = self.makefile.exports()
        return self._exports

    def steps(self, path: str) -> Iterator[_Step]:
        """Those that the makefile asks for. Objects come before programs made in one go."""
        place = self.makefile.variables.place
        explicit = [rule for rule in self._explicit.get(path, ()) if rule.targets]
        direct = [_Step(rule.targets[0], rule.prerequisites, rule.recipe) for rule in explicit]
        yield from (step for step in direct if step.target.endswith(_OBJECTS))
        for target in self._objects.get(_name(path), ()):
            yield from self._by_pattern(target, path)
            if place(source := f"{target.rpartition('.')[0]}.c") == path:
                yield _Step(target, [source], _BUILT_IN)
        yield from direct

    def likely_steps(self, path: str) -> Iterator[_Step]:
        """Those that would apply if the makefile asked for the file."""
        source = posixpath.relpath(f"/{path}", f"/{self.makefile.folder}")
        for rule in self._patterns:
            pattern = rule.pattern or "".join(rule.targets[:1])
            part = stem(posixpath.normpath(rule.prerequisites[0]), source)
            if part and pattern.endswith(_OBJECTS):
                yield _Step(pattern.replace("%", part), [source], rule.recipe)
        yield _Step(f"{source.rpartition('.')[0]}.o", [source], _BUILT_IN)

    def _by_pattern(self, target: str, path: str) -> Iterator[_Step]:
        variables = self.makefile.variables
        for rule in self._patterns:
            if rule.pattern and target not in rule.targets:
                continue
            for pattern in [rule.pattern] if rule.pattern else rule.targets:
                if part := stem(pattern, target):
                    source = rule.prerequisites[0].replace("%", part, 1)
                    # VPATH may find it in any folder.
                    is_searched = "/" not in source and "VPATH" in variables.table
                    if variables.place(source) == path or is_searched:
                        yield _Step(target, [source], rule.recipe)


class Make:
    def __init__(self, evaluations: Evaluations) -> None:
        self._evaluations = evaluations

    def command(self, path: str, choices: Choices) -> Command | None:
        makefiles = list(self._evaluations.above(path, _NAMES))
        for is_listed in (True, False):
            for makefile in makefiles:
                rules = self._rules(makefile, choices)
                for step in rules.steps(path) if is_listed else rules.likely_steps(path):
                    words = self._words(rules.makefile, step)
                    if is_listed or any(word.startswith(("-I", "-D")) for word in words):
                        return Command(words, rules.makefile.folder, makefile, is_listed)
        return None

    def ways_to_list(self, path: str, choices: Choices) -> list[Choices]:
        makefiles = (self._rules(each, choices) for each in self._evaluations.above(path, _NAMES))
        return [way for rules in makefiles for way in ways_in(rules.makefile, path)]

    def has_option(self, name: str, near: str) -> bool:
        makefiles = (self._rules(each, ()) for each in self._evaluations.above(near, _NAMES))
        return any(name in rules.makefile.tested for rules in makefiles)

    def _rules(self, path: str, choices: Choices) -> _Rules:
        inherited: Mapping[str, Variable] = {}
        for parent in self._evaluations.above(posixpath.dirname(path), _NAMES):
            inherited = self._rules(parent, choices).exports
            break

        def evaluate(reader: Reader) -> _Rules:
            kind = _Template if path.endswith(".in") else Makefile
            return _Rules(kind(reader, path, inherited, choices))

        return self._evaluations.of((path, choices, *inherited.items()), evaluate)

    def _words(self, makefile: Makefile, step: _Step) -> list[str]:
        variables = Variables(self._evaluations.reader(), makefile.folder, makefile.variables.table)
        variables.fallbacks = makefile.variables.fallbacks
        target, source = variables.place(step.target), step.sources[0]
        automatic = {"@": step.target, "<": source, "^": " ".join(step.sources)}
        automatic["*"] = step.target.rpartition(".")[0]
        variables.table.update({name: Variable(value) for name, value in automatic.items()})
        with suppress(Overrun, RecursionError):
            patterns = (p for p in makefile.specific if "%" in p and stem(p, target) is not None)
            for each in (*patterns, target):
                for assignment in makefile.specific.get(each, ()):
                    variables.assign(*assignment)
            lines = (line for each in step.recipe for line in variables.expand(each).split("\n"))
            commands = [split_command(line) for line in lines if ".c" in line]
            return max(commands, key=lambda words: sum(w[:1] == "-" for w in words), default=[])
        return []


class _Template(Makefile):
    """A Makefile.in, with what configure always substitutes."""

    def _prepared(self, text: str, path: str) -> str:
        return substituted(text, self.folder)


def substituted(text: str, folder: str) -> str:
    top = posixpath.relpath("/", f"/{folder}")
    known = {"srcdir": ".", "top_srcdir": top, "top_builddir": top, "DEFS": "-DHAVE_CONFIG_H"}
    known |= {"CC": "cc", "prefix": "/usr/local"}
    return re.sub(r"@(\w+)@", lambda match: known.get(match[1].removeprefix("abs_"), ""), text)


def ways_in(makefile: Makefile, path: str) -> Iterator[Choices]:
    """The conditions around the skipped lines that name a source or its object."""
    name = _name(path)
    mention = re.compile(rf"(?<![^\s=)}}])([\w./-]*/|){re.escape(name)}\.(?:l?o|c)\b")
    for line, choices in makefile.skipped:
        for found in mention.finditer(line) if name in line else ():
            if f"/{posixpath.dirname(path)}/".endswith(found[1].lstrip("./")):
                yield choices


def _name(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]
