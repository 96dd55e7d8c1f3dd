"""Reads a makefile as GNU make's first phase does: variables, conditionals and rules."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from gitverify.build.platforms import words_in
from gitverify.build.reader import ROOT, Choices, Overrun, Reader
from gitverify.build.systems.configured import Skipped
from gitverify.build.systems.make_text import arguments, outside_brackets
from gitverify.build.systems.make_variables import Variable, Variables

_CONDITIONAL = re.compile(r"(else\b\s*)?(if(?:n?eq|n?def)?)(?=[\s(])\s*(.*)|(else|endif)\b.*")
_PREFIXES = re.compile(r"(?:(?:export|override|private)\s+(?![:+?!]*=))*")
_DEFINE = re.compile(r"define\s+(.*?)\s*([:+?]*=)?$")
_INCLUDE = re.compile(r"[-s]?include\s+(?![:+?!]*=)(.*)")
_COMMENT = re.compile(r"(?<!\\)#.*")
_COMPARED = re.compile(r"^\s*(?:else\s+)?ifeq\s*\(\$[({](\w+)[)}],\s*([\w-]+)\)", re.MULTILINE)
_REFERENCE = re.compile(r"\$[({](\w+)[:)}]")
_NAMES_A_FILE = re.compile(r"\.(?:l?o|c)\b")
_BUILT_IN = {
    "CC": "cc",
    "MAKE": "make",
    "SHELL": "sh",
    "MAKE_VERSION": "4.4",
    ".FEATURES": "else-if",
}


class Rule(NamedTuple):
    targets: list[str]
    prerequisites: list[str]
    recipe: list[str]
    pattern: str = ""
    """Of a static pattern rule."""


class Assignment(NamedTuple):
    name: str
    operator: str
    text: str


@dataclass
class _Conditional:
    tests: list[tuple[str, str]]
    """Each arm's directive and argument, up to the present one."""
    is_on: bool
    was_on: bool


class Makefile:
    def __init__(
        self, reader: Reader, path: str, inherited: Mapping[str, Variable], choices: Choices
    ) -> None:
        self.path = path
        self.folder = posixpath.dirname(path)
        self.variables = Variables(reader, self.folder, inherited, self._read)
        self.rules: list[Rule] = []
        self.specific: dict[str, list[Assignment]] = defaultdict(list)
        """The variables of single targets and of patterns."""
        self.skipped: list[Skipped] = []
        """Lines that name files and were left out, each with what might bring it in."""
        self.tested: set[str] = set()
        """The words in its conditions."""
        self._exported: set[str] = set(inherited)
        self._exports_all = False
        self._including: list[str] = []
        table = self.variables.table
        for name, value in {**_BUILT_IN, "CURDIR": posixpath.join(ROOT, self.folder)}.items():
            table[name] = Variable(value, origin="default")
        table.update({name: Variable(value, origin="command line") for name, value in choices})
        with suppress(Overrun, RecursionError):
            self._include(posixpath.basename(path))

    def exports(self) -> dict[str, Variable]:
        """What a make that this one starts finds in its environment."""
        table = self.variables.table
        names = [n for n in table if n in self._exported or self._exports_all]
        found = {}
        with suppress(Overrun, RecursionError):
            for name in names:
                if name != "MAKEFILE_LIST":
                    found[name] = Variable(self.variables.value(name), origin="environment")
        return found

    def _include(self, name: str) -> None:
        path = self.variables.place(name)
        text = self.variables.reader.text(path)
        if text is not None and path not in self._including:
            self.variables.assign("MAKEFILE_LIST", "+=", name)
            self._supply_fallbacks(text)
            self._including.append(path)
            self._read(self._prepared(text, path))
            self._including.pop()

    def _prepared(self, text: str, path: str) -> str:
        """What configure would substitute is among the inherited variables."""
        is_template = self.path.endswith((".in", ".am"))
        return re.sub(r"@(\w+)@", r"$(.configured.\1)", text) if is_template else text

    def _supply_fallbacks(self, text: str) -> None:
        """A variable that is left empty and compared with names of systems is given this one's."""
        reader, fallbacks = self.variables.reader, self.variables.fallbacks
        for name, value in _COMPARED.findall(text):
            if words_in(value) and words_in(value) <= reader.host.words and value != "gnu":
                fallbacks.setdefault(name, value)
        if re.search(r"^(?:obj|lib)-", text, re.MULTILINE):  # Kbuild sets these itself.
            fallbacks |= {"src": ".", "obj": ".", "srctree": ROOT}
        if re.search(r"/\$[({]ARCH[)}]", text):
            fallbacks["ARCH"] = reader.layout.architecture

    def _read(self, text: str) -> None:
        stack: list[_Conditional] = []
        recipe: list[str] | None = None
        is_on = True
        lines = iter(_logical_lines(text))
        for raw, line in lines:
            self.variables.reader.step()
            if raw[0] == "\t" and recipe is not None:
                recipe += [raw[1:]] * is_on
            elif not line:
                continue
            elif conditional := _CONDITIONAL.fullmatch(line):
                self._branch(stack, conditional)
                is_on = all(each.is_on for each in stack)
            elif "define" in line and (defined := _DEFINE.match(_without_prefixes(line))):
                body = "\n".join(_body(lines))
                if is_on:
                    self.variables.assign(
                        self.variables.expand(defined[1]), defined[2] or "=", body
                    )
            elif is_on:
                recipe = self._statement(line)
            elif _NAMES_A_FILE.search(line):
                self.skipped.append(Skipped(line, _choices_for(stack)))

    def _branch(self, stack: list[_Conditional], line: re.Match[str]) -> None:
        if line[4] == "endif":
            del stack[-1:]
            return
        if not (line[1] or line[4]):
            stack.append(_Conditional([], False, not all(each.is_on for each in stack)))
        if stack:
            top, test = stack[-1], (line[2] or "", line[3] or "")
            top.tests.append(test)
            self.tested.update(re.findall(r"\w+", test[1]))
            top.is_on = not top.was_on and self._holds(*test)
            top.was_on |= top.is_on

    def _holds(self, directive: str, argument: str) -> bool:
        variables = self.variables
        if directive.endswith("def"):
            name = variables.expand(argument).strip()
            is_set = variables.table.get(name, Variable("")).text or variables.fallbacks.get(name)
            return bool(is_set) == (directive == "ifdef")
        if directive.endswith("eq"):
            left, right = (variables.expand(side).strip() for side in _sides(argument))
            return (left == right) == (directive == "ifeq")
        if directive == "if":  # Automake's, which configure decides.
            name = argument.lstrip("! ")
            return bool(variables.value(name)) != argument.startswith("!")
        return True

    def _statement(self, line: str) -> list[str] | None:
        """Returns the recipe that following lines add to, if this is a rule."""
        expand = self.variables.expand
        if included := _INCLUDE.fullmatch(line):
            for word in expand(included[1]).split():
                for name in (
                    self.variables.reader.matches(self.folder, word) if "*" in word else [word]
                ):
                    self._include(name)
            return None
        rest = _without_prefixes(line)
        prefixes = line.removesuffix(rest)
        if assignment := _assignment(rest):
            name = expand(assignment.name).strip()
            self._exported.update([name] * ("export" in prefixes))
            self.variables.assign(name, *assignment[1:], "override" * ("ov" in prefixes) or "file")
            if "$" in assignment.name and _NAMES_A_FILE.search(line):  # As in `obj-$(OPTION)`.
                options = _REFERENCE.findall(assignment.name)
                self.skipped.append(Skipped(line, tuple((option, "y") for option in options)))
        elif "export" in prefixes or line in ("export", ".EXPORT_ALL_VARIABLES:"):
            self._exported.update(expand(rest).split())
            self._exports_all |= not prefixes
        elif (colon := outside_brackets(line, ":")) >= 0:
            return self._rule(expand(line[:colon]).split(), line[colon:].lstrip(":"))
        elif ":" in (made := expand(line)) and made != line:
            self._read(made.replace("$", "$$"))
        return None

    def _rule(self, targets: list[str], rest: str) -> list[str] | None:
        expand, place = self.variables.expand, self.variables.place
        end = outside_brackets(rest, ";")
        head, recipe = (rest, []) if end < 0 else (rest[:end], [rest[end + 1 :]])
        if _assignment(head.strip()) and (set_ := _assignment(_without_prefixes(rest.strip()))):
            if set_.operator.startswith(":"):
                set_ = set_._replace(text=expand(set_.text).replace("$", "$$"))
            for target in targets:
                self.specific[place(target)].append(set_._replace(name=expand(set_.name).strip()))
            return None
        pattern, _, prerequisites = expand(head).partition("|")[0].rpartition(":")
        if targets in ([".c.o"], [".c.lo"]):
            targets, prerequisites = [targets[0].replace(".c", "%")], "%.c"
        self.rules.append(Rule(targets, prerequisites.split(), recipe, pattern.strip()))
        return recipe


def configured_variables(values: Mapping[str, str], top: str, folder: str) -> dict[str, Variable]:
    """For a template in `folder`, from the configure script in `top`."""
    up = posixpath.relpath(f"/{top}", f"/{folder}")
    places = {"srcdir": ".", "builddir": ".", "top_srcdir": up, "top_builddir": up}
    values = {**values, **places, **{f"abs_{name}": place for name, place in places.items()}}
    return {
        prefix + name: Variable(value, is_recursive=True, origin="environment")
        for name, value in values.items()
        for prefix in ("", ".configured.")
    }


@lru_cache(maxsize=64)
def _logical_lines(text: str) -> list[tuple[str, str]]:
    """Each as it stands, and without its comment and margins."""
    lines = re.sub(r"\\\n\s*?(?=\S|\n)", " ", text).split("\n")
    return [
        (line, _COMMENT.sub("", line).replace("\\#", "#").strip())
        for line in lines
        if line and line[0] != "#"
    ]


def _body(lines: Iterator[tuple[str, str]]) -> Iterator[str]:
    depth = 1
    for raw, line in lines:
        depth += bool(_DEFINE.match(_without_prefixes(line))) - (line == "endef")
        if depth == 0:
            return
        yield raw


def _without_prefixes(line: str) -> str:
    return _PREFIXES.sub("", line, count=1)


def _assignment(line: str) -> Assignment | None:
    mark = outside_brackets(line, ":=")
    operator = re.match(r":*=", line[mark:]) if mark >= 0 else None
    if operator is None:
        return None
    start = mark - (line[mark - 1 : mark + 1] in ("+=", "?=", "!="))
    end = mark + operator.end()
    return Assignment(line[:start], line[start:end], line[end:].lstrip())


def _sides(argument: str) -> tuple[str, str]:
    if argument.startswith("("):
        sides = arguments(argument[1 : argument.rfind(")")], 2)
    else:
        sides = tuple(match[2] for match in re.finditer(r"""(["'])(.*?)\1""", argument))
    left, right, *_ = (*sides, "", "")
    return left, right


def _choices_for(stack: list[_Conditional]) -> Choices:
    """Values for the variables in the conditions, with which the present arms may be read."""
    choices: dict[str, str] = {}
    for conditional in (each for each in stack if not each.is_on):
        *earlier, present = conditional.tests
        for (directive, argument), wanted in [
            *((test, False) for test in earlier),
            (present, True),
        ]:
            if directive.endswith("eq"):
                left, right = sorted(_sides(argument), key=lambda side: "$" not in side)
                is_equal = wanted == (directive == "ifeq")
                if listed := re.fullmatch(r"\$\((?:filter|findstring) ([\w-]+).*", left.strip()):
                    right, is_equal = listed[1], is_equal == bool(right.strip())
                other = "1" if right.strip() in ("", "0", "n", "no") else ""
                for name in _REFERENCE.findall(left)[:1]:
                    choices[name] = right.strip() if is_equal else other
            elif directive:
                is_set = wanted != (directive == "ifndef" or argument.startswith("!"))
                choices[argument.lstrip("! ")] = "1" * is_set
    return tuple(choices.items())
