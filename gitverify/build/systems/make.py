"""Finds the command with which make would compile a file."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from gitverify.build.flags import split_command
from gitverify.build.layout import closeness
from gitverify.build.reader import Choices, Command, Overrun
from gitverify.build.shell.interpreter import Shell
from gitverify.build.systems.configured import ways_to_list
from gitverify.build.systems.evaluations import Evaluations
from gitverify.build.systems.make_text import stem
from gitverify.build.systems.make_variables import Variable, Variables
from gitverify.build.systems.makefile import Makefile, Rule

_NAMES = ("Kbuild", "GNUmakefile", "makefile", "Makefile", "Makefile.in")
_OBJECTS = (".o", ".lo", ".obj")
_PRODUCTS = (".c", ".d", *_OBJECTS)
_COMPILES = re.compile(r"\$[({]\w*(?:CC|COMPILE|cc)|\b(?:g?cc|clang)\b")
_MANY_PORTS = 3
_MANY_OBJECTS = 20
_KBUILD_LISTS = ("obj-y", "obj-m", "lib-y")
_KBUILD = (
    "$(CC) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) $(subdir-ccflags-y) $(ccflags-y) $(EXTRA_CFLAGS)"
    " $(CFLAGS_{}) -c $<"
)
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
        self._nearest = cache(self._nearest_source)
        self.headers: dict[str, list[_Step]] = defaultdict(list)
        for rule in makefile.rules:
            for word in (*rule.targets, *rule.prerequisites):
                if word.endswith(_OBJECTS):
                    self._objects[_name(word)][word] = None
            for target in rule.targets if rule.recipe else ():
                if target.endswith(".h"):
                    step = _Step(target, rule.prerequisites, rule.recipe)
                    self.headers[posixpath.basename(target)].append(step)
            sources = [word for word in rule.prerequisites if word.endswith(".c")]
            if sources and rule.recipe and "%" in sources[0]:
                self._patterns.append(rule)
            elif sources and _compiles(rule):
                for source in sources:
                    self._explicit[makefile.variables.place(source)].append(rule)

    @property
    def is_thorough(self) -> bool:
        return len(self._objects) >= _MANY_OBJECTS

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
        yield from self._as_kbuild(path)

    def _as_kbuild(self, path: str) -> Iterator[_Step]:
        """Kbuild lists objects in variables, and has its rules elsewhere."""
        variables, name = self.makefile.variables, f"{_name(path)}.o"
        if not variables.table.keys().isdisjoint(_KBUILD_LISTS):
            for listing in [
                each for each in variables.table if each.endswith(("-y", "-m", "-objs"))
            ]:
                for target in variables.table[listing].text.split():
                    if variables.place(source := f"{target.removesuffix('.o')}.c") == path:
                        yield _Step(target, [source], [_KBUILD.format(name)])

    def likely_steps(self, path: str) -> Iterator[_Step]:
        """Those that would apply if the makefile asked for the file."""
        source = posixpath.relpath(f"/{path}", f"/{self.makefile.folder}")
        for rule in self._patterns:
            pattern = rule.pattern or "".join(rule.targets[:1])
            part = stem(posixpath.normpath(rule.prerequisites[0]), source)
            if part and pattern.endswith(_OBJECTS):
                yield _Step(pattern.replace("%", part), [source], rule.recipe)
        if self._explicit:
            nearest = self._nearest(posixpath.dirname(path))
            yield from (step for step in self.steps(nearest) if step.target.endswith(_OBJECTS))
        yield _Step(f"{source.rpartition('.')[0]}.o", [source], _BUILT_IN)

    def _nearest_source(self, folder: str) -> str:
        return max(self._explicit, key=lambda other: closeness(other, f"{folder}/".lstrip("/")))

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
    def __init__(
        self, evaluations: Evaluations, substitutions: Callable[[str], Mapping[str, Variable]]
    ) -> None:
        """`substitutions` gives what configure puts into a template."""
        self._evaluations = evaluations
        self._substitutions = substitutions
        self._commands: dict[Hashable, list[str]] = {}

    def command(self, path: str, choices: Choices) -> Command | None:
        makefiles = list(self._evaluations.above(path, _NAMES))
        for is_listed in (True, False):
            for makefile in makefiles:
                rules = self._rules(makefile, choices)
                for step in rules.steps(path) if is_listed else rules.likely_steps(path):
                    key = makefile, choices, step.target, *step.recipe
                    if key not in self._commands:
                        self._commands[key] = self._words(rules.makefile, step)
                    words = self._commands[key]
                    if is_listed or any(word.startswith(("-I", "-D")) for word in words):
                        return Command(words, rules.makefile.folder, makefile, is_listed)
        return None

    def ways_to_list(self, path: str, choices: Choices) -> list[Choices]:
        makefiles = (self._rules(each, choices) for each in self._evaluations.above(path, _NAMES))
        return [
            way
            for rules in makefiles
            for way in (*ways_to_list(path, rules.makefile.skipped), *self._ports(rules, path))
        ]

    def _ports(self, rules: _Rules, path: str) -> Iterator[Choices]:
        """A variable may name the folder of an included makefile, which has twins for others."""
        layout, variables = self._evaluations.layout, rules.makefile.variables
        for included in variables.value("MAKEFILE_LIST").split():
            folder, name = posixpath.split(variables.place(included))
            twins = layout.named(name)
            if len(twins) < _MANY_PORTS or "/" not in folder:
                continue
            port = posixpath.basename(folder)
            choosers = [name for name, each in variables.table.items() if each.text.strip() == port]
            for twin in layout.ranked(twins, path):
                text = layout.text(twin) or ""
                if choosers and (path in text or path.startswith(f"{posixpath.dirname(twin)}/")):
                    yield ((min(choosers, key=len), posixpath.basename(posixpath.dirname(twin))),)

    def is_the_build_of(self, path: str) -> bool:
        """Whether the outermost makefile around a path compiles many files by itself."""
        outermost = [*self._evaluations.above(path or ".", _NAMES)][-1:]
        return any(not m.endswith(".in") and self._rules(m, ()).is_thorough for m in outermost)

    def has_option(self, name: str, near: str) -> bool:
        makefiles = (self._rules(each, ()) for each in self._evaluations.above(near, _NAMES))
        return any(name in rules.makefile.tested for rules in makefiles)

    def _rules(self, path: str, choices: Choices) -> _Rules:
        inherited: Mapping[str, Variable] = {}
        for parent in self._evaluations.above(posixpath.dirname(path), _NAMES):
            inherited = self._rules(parent, choices).exports
            break

        if path.endswith(".in"):
            inherited = {**inherited, **self._substitutions(path)}
        key = path, choices, *inherited.items()
        return self._evaluations.of(key, lambda r: _Rules(Makefile(r, path, inherited, choices)))

    def header(self, name: str, near: str, choices: Choices) -> tuple[str, str, str] | None:
        """The path, text and makefile of one that a rule makes with nothing but text tools."""
        for path in self._evaluations.above(near or ".", _NAMES):
            rules = self._rules(path, choices)
            for step in rules.headers.get(posixpath.basename(name), ()):
                if f"/{step.target}".endswith(f"/{name}"):
                    shell = Shell(self._evaluations.reader(), rules.makefile.folder)
                    self._supply_sources(shell, step)
                    for line in self._lines(rules.makefile, step):
                        shell.follow(line.lstrip("@+- \t"))
                    if shell.is_exact and (text := shell.read(step.target)) is not None:
                        return rules.makefile.variables.place(step.target), text, path
        return None

    def _supply_sources(self, shell: Shell, step: _Step) -> None:
        """A template may be named through a link that another rule would make."""
        for source in step.sources:
            tail = "/".join(source.split("/")[-2:])
            for found in self._evaluations.layout.ending_in(tail, shell.folder)[:1]:
                if shell.read(source) is None:
                    shell.write(source, shell.reader.text(found) or "")

    def _words(self, makefile: Makefile, step: _Step) -> list[str]:
        commands = [split_command(line) for line in self._lines(makefile, step) if ".c" in line]
        words = max(commands, key=lambda words: sum(w[:1] == "-" for w in words), default=[])
        # Without the file's own names, the commands of its neighbours are the same.
        return [
            "_" if word.endswith(_PRODUCTS) and word[0] != "-" and flag != "-include" else word
            for flag, word in zip(["", *words], words, strict=False)
        ]

    def _lines(self, makefile: Makefile, step: _Step) -> list[str]:
        variables = Variables(self._evaluations.reader(), makefile.folder, makefile.variables.table)
        variables.fallbacks = makefile.variables.fallbacks
        target, source = variables.place(step.target), "".join(step.sources[:1])
        automatic = {"@": step.target, "<": source, "^": " ".join(step.sources)}
        automatic["*"] = step.target.rpartition(".")[0]
        variables.table.update({name: Variable(value) for name, value in automatic.items()})
        with suppress(Overrun, RecursionError):
            patterns = (p for p in makefile.specific if "%" in p and stem(p, target) is not None)
            for each in (*patterns, target):
                for assignment in makefile.specific.get(each, ()):
                    variables.assign(*assignment)
            return [line for each in step.recipe for line in variables.expand(each).split("\n")]
        return []


def _compiles(rule: Rule) -> bool:
    makes_an_object = "".join(rule.targets[:1]).endswith(_OBJECTS)
    return bool(rule.recipe) and (makes_an_object or bool(_COMPILES.search(" ".join(rule.recipe))))


def _name(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]
