"""CMake's commands on variables, strings, lists and files."""

from __future__ import annotations

import posixpath
import re

from gitverify.build.arithmetic import calculate
from gitverify.build.flags import split_command
from gitverify.build.reader import ROOT
from gitverify.build.systems.cmake_language import Language, is_true, items
from gitverify.build.systems.cmake_syntax import Argument
from gitverify.build.systems.configured import BUILD_FOLDER

_SETTING = re.compile(r"#([ \t]*)cmakedefine(01)?[ \t]+(\w+)(.*)")
_DEEPEST_GLOB = 8


class Values(Language):
    def do_set(self, words: list[str]) -> None:
        name, *values = words
        if "CACHE" in values:
            cut = values.index("CACHE")
            if name not in self.cache or {"FORCE", "INTERNAL"} & {*values[cut:]}:
                self.cache[name] = ";".join(values[:cut])
        elif values[-1:] == ["PARENT_SCOPE"]:
            self.scopes[-2][name] = ";".join(values[:-1])
        elif values:
            self.set(name, ";".join(values))
        else:
            self.do_unset(words)

    def do_unset(self, words: list[str]) -> None:
        (self.cache if "CACHE" in words else self.scopes[-1]).pop(words[0], None)

    def do_option(self, words: list[str]) -> None:
        self.cache.setdefault(words[0], "".join(words[2:3]) or "OFF")

    def do_cmake_dependent_option(self, words: list[str]) -> None:
        name, _, default, needs, otherwise = words
        tests = ([Argument(word, "plain") for word in each.split()] for each in items(needs))
        self.cache.setdefault(name, default if all(map(self.holds, tests)) else otherwise)

    def do_math(self, words: list[str]) -> None:
        self.set(words[1], calculate(words[2]))

    def do_separate_arguments(self, words: list[str]) -> None:
        self.set(words[0], ";".join(split_command("".join(words[2:]) or self.text(words[0]))))

    def do_list(self, words: list[str]) -> None:
        action, name, *rest = words
        old = items(self.text(name))
        match action, rest:
            case "APPEND", _:
                self.set(name, ";".join(old + rest))
            case ("PREPEND", more) | ("INSERT", [_, *more]):
                self.set(name, ";".join(more + old))
            case "REMOVE_ITEM", _:
                self.set(name, ";".join(item for item in old if item not in rest))
            case "FILTER", [mode, "REGEX", pattern]:
                kept = (i for i in old if bool(re.search(pattern, i)) == (mode == "INCLUDE"))
                self.set(name, ";".join(kept))
            case "TRANSFORM", ["PREPEND", prefix, *more]:
                self.set(more[-1] if more else name, ";".join(prefix + item for item in old))
            case "LENGTH", [result]:
                self.set(result, str(len(old)))
            case "GET", [index, result]:
                self.set(result, old[int(index)])
            case "FIND", [item, result]:
                self.set(result, str(old.index(item) if item in old else -1))
            case "JOIN", [glue, result]:
                self.set(result, glue.join(old))

    def do_string(self, words: list[str]) -> None:
        match words:
            case ["APPEND", name, *parts]:
                self.set(name, self.text(name) + "".join(parts))
            case ["CONCAT", name, *parts]:
                self.set(name, "".join(parts))
            case ["TOUPPER" | "TOLOWER" | "STRIP" as action, text, name]:
                changed = {"TOUPPER": text.upper(), "TOLOWER": text.lower()}
                self.set(name, changed.get(action, text.strip()))
            case ["MAKE_C_IDENTIFIER", text, name]:
                self.set(name, re.sub(r"\W", "_", text))
            case ["REPLACE", old, new, name, *parts] if old:
                self.set(name, "".join(parts).replace(old, new))
            case ["FIND", text, part, name]:
                self.set(name, str(text.find(part)))
            case ["REGEX", "MATCH", pattern, name, *parts]:
                found = re.search(pattern, "".join(parts))
                self.set(name, found[0] if self.matched(found) and found else "")
            case ["REGEX", "MATCHALL", pattern, name, *parts]:
                self.set(name, ";".join(each[0] for each in re.finditer(pattern, "".join(parts))))
            case ["REGEX", "REPLACE", pattern, new, name, *parts]:
                new = new.replace("\\0", r"\g<0>")
                self.set(name, re.sub(pattern, new, "".join(parts), flags=re.DOTALL))

    def do_get_filename_component(self, words: list[str]) -> None:
        name, path, part = words[:3]
        base = posixpath.basename(path)
        parts = {"NAME": base, "NAME_WE": base.partition(".")[0]}
        parts |= dict.fromkeys(("DIRECTORY", "PATH"), posixpath.dirname(path))
        self.set(name, parts.get(part, posixpath.join(ROOT, self.place(path))))

    def do_cmake_parse_arguments(self, words: list[str]) -> None:
        if words[0] == "PARSE_ARGV":
            words = [*words[2:], *items(self.text("ARGV"))[int(words[1]) :]]
        prefix, switches, single, several, *given = words
        found: dict[str, list[str]] = {}
        key = "UNPARSED_ARGUMENTS"
        for word in given:
            if word in items(f"{switches};{single};{several}"):
                key, found[word] = word, ["TRUE"] * (word in items(switches))
            else:
                found.setdefault(key, []).append(word)
        for key, values in found.items():
            self.set(f"{prefix}_{key}", ";".join(values))

    def do_file(self, words: list[str]) -> None:
        written = self.reader.written
        match words:
            case ["READ", path, name, *_]:
                self.set(name, self.read(path))
            case ["STRINGS", path, name, *rest]:
                pattern = rest[rest.index("REGEX") + 1] if "REGEX" in rest else "."
                lines = self.read(path).split("\n")
                self.set(name, ";".join(filter(re.compile(pattern).search, lines)))
            case ["WRITE" | "APPEND" as action, path, *parts]:
                before = self.read(path) if action == "APPEND" else ""
                written[self.place(path)] = before + "".join(parts)
            case ["GLOB" | "GLOB_RECURSE" as action, name, *patterns]:
                depths = range(_DEEPEST_GLOB if action == "GLOB_RECURSE" else 1)
                split = [posixpath.split(self.place(each)) for each in patterns if "*" in each]
                globs = (posixpath.join(a, "*/" * depth + b) for a, b in split for depth in depths)
                found = (path for each in globs for path in self.reader.glob(each))
                self.set(name, ";".join(f"{ROOT}/{path}" for path in found))

    def do_configure_file(self, words: list[str]) -> None:
        def setting(match: re.Match[str]) -> str:
            is_on = is_true(self.text(match[3]))
            if match[2]:
                return f"#{match[1]}define {match[3]} {int(is_on)}"
            return f"#{match[1]}define {match[3]}{match[4]}" if is_on else ""

        text = self.read(words[0])
        if "COPYONLY" not in words:
            marks = r"@(\w+)@" if "@ONLY" in words else r"@(\w+)@|\$\{(\w+)\}"
            text = re.sub(
                marks, lambda m: self.text(m[m.lastindex or 1]), _SETTING.sub(setting, text)
            )
        target = posixpath.join(self.text("CMAKE_CURRENT_BINARY_DIR"), words[1])
        self.reader.written[self.place(target)] = text

    def read(self, path: str) -> str:
        return self.reader.text(self.place(path)) or ""

    def made_headers(self) -> dict[str, str]:
        """At the places that they would have in a build inside the tree."""
        headers = self.reader.headers().items()
        return {path.removeprefix(f"{BUILD_FOLDER}/"): text for path, text in headers}
