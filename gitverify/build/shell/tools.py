"""Models of the standard programs that build scripts use to handle text and files."""

from __future__ import annotations

import getopt
import operator
import posixpath
import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from gitverify.build.arithmetic import calculate
from gitverify.build.reader import Reader, place
from gitverify.build.shell.sed import NotModelled, posix_regex, sed

_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", '"': '"'}
_RELATIONS = {
    "-eq": operator.eq, "-ne": operator.ne, "-lt": operator.lt,
    "-le": operator.le, "-gt": operator.gt, "-ge": operator.ge,
}  # fmt: skip
_DEEPEST_FIND = 6
_KERNEL_RELEASE = "6.1.0"


class Result(NamedTuple):
    output: str = ""
    status: int = 0


class Tools:
    """Each `run_` method takes a program's arguments and its standard input."""

    def __init__(self, reader: Reader, folder: str) -> None:
        self.reader = reader
        self.folder = folder

    def find_tool(self, name: str) -> Callable[[list[str], str], Result] | None:
        return getattr(self, f"run_{name}", None)

    def read(self, name: str) -> str | None:
        return "" if name == "/dev/null" else self.reader.text(place(self.folder, name))

    def write(self, name: str, text: str) -> None:
        self.reader.step(len(text) >> 12)
        self.reader.written[place(self.folder, name)] = text

    def run_echo(self, words: list[str], _: str) -> Result:
        ending = "" if words[:1] == ["-n"] else "\n"
        return Result(" ".join(words[words[:1] in (["-n"], ["-e"]) :]) + ending)

    def run_printf(self, words: list[str], _: str) -> Result:
        layout, *values = words[words[:1] == ["--"] :] or [""]

        def piece(match: re.Match[str]) -> str:
            if match[1]:
                return _ESCAPES.get(match[1], match[0])
            return "%" if match[0] == "%%" else values.pop(0) if values else ""

        output, before = "", -1
        while before < 0 or 0 < len(values) < before:
            before = len(values)
            output += re.sub(r"\\(.)|%%|%[-\d.]*[sdiu]", piece, layout)
        return Result(output)

    def run_cat(self, words: list[str], given: str) -> Result:
        return Result(self._input(words, given))

    def run_cp(self, words: list[str], _: str) -> Result:
        names = _options(words, "fp")[1]
        if len(names) == 2:
            self.write(names[1], self._input(names[:1], ""))
        return Result()

    run_mv = run_cp

    def run_rm(self, words: list[str], _: str) -> Result:
        for pattern in (place(self.folder, word) for word in words):
            for path in [path for path in self.reader.written if fnmatchcase(path, pattern)]:
                del self.reader.written[path]
        return Result()

    def run_touch(self, words: list[str], _: str) -> Result:
        for name in words:
            self.write(name, self.read(name) or "")
        return Result()

    def run_true(self, *_: object) -> Result:
        return Result()

    run_mkdir = run_chmod = run_trap = run_umask = run_readonly = run_true

    def run_false(self, *_: object) -> Result:
        return Result(status=1)

    def run_uname(self, words: list[str], _: str) -> Result:
        host = self.reader.host
        known = {"-s": host.system, "-m": host.machine, "-p": host.machine, "-r": _KERNEL_RELEASE}
        return _lines([known.get("".join(words) or "-s", "")])

    def run_dirname(self, words: list[str], _: str) -> Result:
        return _lines([posixpath.dirname("".join(words[-1:])) or "."])

    def run_basename(self, words: list[str], _: str) -> Result:
        return _lines([posixpath.basename("".join(words[:1])).removesuffix("".join(words[1:2]))])

    def run_sed(self, words: list[str], given: str) -> Result:
        options, names = _options(words, "nErf:e:")
        scripts = [self._input([v], "") if o == "-f" else v for o, v in options if o in "-e-f"]
        if not scripts:
            scripts, names = names[:1], names[1:]
        flags, text = {option for option, _ in options}, self._input(names, given)
        self.reader.step(text.count("\n"))
        return _lines([*sed("\n".join(scripts), text, "-n" in flags, bool(flags & {"-E", "-r"}))])

    def run_grep(self, words: list[str], given: str) -> Result:
        options, names = _options(words, "qsvcEFoe:")
        flags = dict(options)
        pattern = flags.get("-e") or "".join(names[:1])
        text = self._input(names["-e" not in flags :], given)
        regex = (
            re.compile(re.escape(pattern)) if "-F" in flags else posix_regex(pattern, "-E" in flags)
        )
        found = [line for line in text.splitlines() if bool(regex.search(line)) != ("-v" in flags)]
        shown = [m[0] for line in found for m in regex.finditer(line)] if "-o" in flags else found
        shown = [] if "-q" in flags else [str(len(found))] if "-c" in flags else shown
        return _lines(shown)._replace(status=not found)

    def run_tr(self, words: list[str], given: str) -> Result:
        options, sets = _options(words, "d")
        old, new, *_ = [*map(_characters, sets), "", ""]
        table = dict(zip(old, new.ljust(len(old), new[-1:] or " "), strict=False))
        return Result("".join(c if c not in table else "" if options else table[c] for c in given))

    def run_cut(self, words: list[str], given: str) -> Result:
        options, names = _options(words, "d:f:")
        flags = dict(options)
        if not flags.get("-f", "").isdecimal():
            raise NotModelled
        rows = (
            line.split(flags.get("-d") or "\t") for line in self._input(names, given).splitlines()
        )
        return _lines(["".join(row[int(flags["-f"][:4]) - 1 :][:1]) for row in rows])

    def run_head(self, words: list[str], given: str) -> Result:
        if not (count := re.fullmatch(r"-n? ?(\d{1,6})", " ".join(words))):
            raise NotModelled
        return _lines(given.splitlines()[: int(count[1])])

    def run_sort(self, words: list[str], given: str) -> Result:
        options, names = _options(words, "ru")
        lines, flags = self._input(names, given).splitlines(), dict(options)
        return _lines(sorted(set(lines) if "-u" in flags else lines, reverse="-r" in flags))

    def run_expr(self, words: list[str], _: str) -> Result:
        if len(words) == 3 and words[1] == ":":
            match = posix_regex(words[2], is_extended=False).match(words[0])
            value = (match[1] if match.groups() else str(match.end())) if match else ""
        else:
            value = calculate(" ".join(words))
        return _lines([value or ""])._replace(status=value in ("", "0"))

    def run_find(self, words: list[str], _: str) -> Result:
        tests = [word for word in words if word.startswith("-")]
        if "-name" not in words[:-1] or set(tests) - {"-name", "-type", "-print"}:
            raise NotModelled
        tops, name = words[: words.index(tests[0])], words[words.index("-name") + 1]
        patterns = (f"{top}/{'*/' * n}{name}" for top in tops for n in range(_DEEPEST_FIND))
        return _lines(
            [path for each in patterns for path in self.reader.matches(self.folder, each)]
        )

    def run_test(self, words: list[str], _: str) -> Result:
        return Result(status=not self._holds(words))

    def _holds(self, words: list[str]) -> bool:
        for joint, combine in (("-o", any), ("-a", all)):
            depths = [words[:n].count("(") - words[:n].count(")") for n in range(len(words))]
            cut = next((n for n, w in enumerate(words) if n and w == joint and not depths[n]), 0)
            if cut:
                return combine(map(self._holds, (words[:cut], words[cut + 1 :])))
        match words:
            case [left, "=" | "==" | "!=" as relation, right]:
                return (left == right) == (relation != "!=")
            case ["!", *rest] if rest:
                return not self._holds(rest)
            case ["(", *inner, ")"]:
                return self._holds(inner)
            case [left, relation, right] if relation in _RELATIONS:
                numbers = [re.fullmatch(r"\s*-?\d{1,20}\s*", each) for each in (left, right)]
                return all(numbers) and bool(_RELATIONS[relation](int(left), int(right)))
            case ["-n" | "-z" as test, text]:
                return bool(text) == (test == "-n")
            case ["-f" | "-e" | "-r" | "-x" | "-s" | "-d", name]:
                path = place(self.folder, name)
                return path in self.reader.written or bool(name and self.reader.glob(path))
        return len(words) == 1 and bool(words[0])

    def _input(self, names: Sequence[str], given: str) -> str:
        texts = [given if name == "-" else self.read(name) for name in names or ["-"]]
        if None in texts:
            raise NotModelled
        return "".join(filter(None, texts))


def _options(words: list[str], known: str) -> tuple[list[tuple[str, str]], list[str]]:
    try:
        return getopt.getopt(words, known)
    except getopt.GetoptError as error:
        raise NotModelled from error


def _lines(lines: Sequence[str]) -> Result:
    return Result("".join(f"{line}\n" for line in lines))


def _characters(spelling: str) -> str:
    def run(match: re.Match[str]) -> str:
        return "".join(map(chr, range(ord(match[1]), ord(match[2]) + 1)))

    spelling = spelling.replace("[:upper:]", "A-Z").replace("[:lower:]", "a-z")
    return re.sub(r"(\w)-(\w)", run, spelling.replace("\\n", "\n"))
