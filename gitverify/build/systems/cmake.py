"""Follows CMakeLists.txt, for the flags of each target's sources and the headers that it writes."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from gitverify.build.flags import split_command
from gitverify.build.reader import ROOT, Choices, Overrun, Reader
from gitverify.build.systems.cmake_checks import Checks
from gitverify.build.systems.cmake_language import Leave, is_true, items
from gitverify.build.systems.cmake_syntax import parse
from gitverify.build.systems.configured import BUILD_FOLDER, Configured

_Properties = dict[str, list[str]]
_DEFINITIONS, _FOLDERS, _OPTIONS = "COMPILE_DEFINITIONS", "INCLUDE_DIRECTORIES", "COMPILE_OPTIONS"
_LINKS = "LINK_LIBRARIES"
_INNERMOST_EXPRESSION = re.compile(r"\$<([^<>:]*):?([^<>]*)>")
_PATHS = (_FOLDERS, "SOURCES")


def configure(reader: Reader, path: str, choices: Choices) -> Configured:
    cmake = _CMake(reader, choices)
    with suppress(Overrun, RecursionError):
        cmake.start(posixpath.dirname(path))
    return Configured(path, cmake.made_headers(), cmake.commands(), skipped=cmake.skipped)


class _CMake(Checks):
    def __init__(self, reader: Reader, choices: Choices) -> None:
        super().__init__(reader, choices)
        self._directory: _Properties = defaultdict(list)
        self._homes: dict[str, _Properties] = {}
        """The properties of the directory in which each target was made."""
        self._sources: dict[str, _Properties] = defaultdict(lambda: defaultdict(list))

    def start(self, folder: str) -> None:
        host, probes = self.reader.host, self.reader.probes
        family, _, version = probes.version.split()
        is_unix, is_apple = "unix" in host.words, host.system == "Darwin"
        flags = {"UNIX": is_unix, "APPLE": is_apple, "LINUX": host.system == "Linux"}
        flags |= {"WIN32": host.system == "Windows", "CMAKE_COMPILER_IS_GNUCC": family == "gcc"}
        self.scopes[-1] |= {name: "1" for name, is_on in flags.items() if is_on} | {
            "CMAKE_VERSION": "3.31.0",
            "CMAKE_SYSTEM_NAME": host.system or "Generic",
            "CMAKE_HOST_SYSTEM_NAME": host.system,
            "CMAKE_SYSTEM_PROCESSOR": host.machine,
            "CMAKE_SIZEOF_VOID_P": probes.pointer_size,
            "CMAKE_C_COMPILER_ID": "GNU" if family == "gcc" else "Clang",
            "CMAKE_C_COMPILER_VERSION": version,
            "CMAKE_INSTALL_PREFIX": "/usr/local",
            "CMAKE_SOURCE_DIR": posixpath.normpath(f"{ROOT}/{folder}"),
            "CMAKE_BINARY_DIR": posixpath.normpath(f"{ROOT}/{BUILD_FOLDER}/{folder}"),
        }
        self.do_add_subdirectory([self.text("CMAKE_SOURCE_DIR")])

    def commands(self) -> dict[str, Sequence[str]]:
        """The first target that lists a source counts, or the first of those built by default."""
        found: dict[str, Sequence[str]] = {}
        for name in sorted(self.targets, key=lambda name: "EXCLUDE" in self.targets[name]):
            own = self.targets[name]
            layers = [self._homes[name], own, *self._usage(own[_LINKS], {name})]
            sources = [
                s for layer in layers for s in self._values(layer, "SOURCES") if s[-2:] == ".c"
            ]
            flags = [flag for layer in layers for flag in self._flags(layer)] if sources else []
            for source in (source.removeprefix(f"{ROOT}/") for source in sources):
                found.setdefault(source, flags + self._flags(self._sources[source]))
        return found

    def do_add_subdirectory(self, words: list[str]) -> None:
        folder, outer = self.place(words[0]), self._directory
        self._directory = defaultdict(list, {name: [*values] for name, values in outer.items()})
        with self.scope():
            self.set("CMAKE_CURRENT_SOURCE_DIR", posixpath.normpath(f"{ROOT}/{folder}"))
            self.set(
                "CMAKE_CURRENT_BINARY_DIR", posixpath.normpath(f"{ROOT}/{BUILD_FOLDER}/{folder}")
            )
            self.do_include(["CMakeLists.txt"])
            self._directory["FLAGS"] = self._language_flags()
        self._directory = outer

    def do_include(self, words: list[str]) -> None:
        modules = (f"{folder}/{words[0]}.cmake" for folder in items(self.text("CMAKE_MODULE_PATH")))
        for path in [words[0]] if "." in words[0] else modules:
            if text := self.read(path):
                outer = self.text("CMAKE_CURRENT_LIST_DIR")
                self.set("CMAKE_CURRENT_LIST_DIR", posixpath.dirname(f"{ROOT}/{self.place(path)}"))
                with suppress(Leave):
                    self.run(parse(text))
                self.set("CMAKE_CURRENT_LIST_DIR", outer)
                return

    def do_project(self, words: list[str]) -> None:
        version = words[words.index("VERSION") + 1] if "VERSION" in words else ""
        parts = zip(("MAJOR", "MINOR", "PATCH"), version.split("."), strict=False)
        known = {"VERSION": version, **{f"VERSION_{part}": number for part, number in parts}}
        known |= {f"{k}_DIR": self.text(f"CMAKE_CURRENT_{k}_DIR") for k in ("SOURCE", "BINARY")}
        for name, value in known.items():
            self.set(f"PROJECT_{name}", value)
            self.set(f"{words[0]}_{name}", value)
        self.set("PROJECT_NAME", words[0])
        self.set("PROJECT_IS_TOP_LEVEL", str(int(len(self.scopes) == 2)))
        self.cache.setdefault("CMAKE_PROJECT_NAME", words[0])

    def do_add_library(self, words: list[str]) -> None:
        name, *rest = words
        target = self.targets[name] = defaultdict(list)
        self._homes[name] = self._directory
        if rest[:1] == ["ALIAS"]:
            target[f"INTERFACE_{_LINKS}"] = rest[1:]
        if "EXCLUDE_FROM_ALL" in rest:
            target["EXCLUDE"] = []
        self._add(target, "SOURCES", [word for word in rest if "." in word])

    do_add_executable = do_add_library

    def do_include_directories(self, words: list[str]) -> None:
        self._add(self._directory, _FOLDERS, words)

    def do_add_compile_definitions(self, words: list[str]) -> None:
        self._add(self._directory, _DEFINITIONS, words)

    def do_add_compile_options(self, words: list[str]) -> None:
        self._add(self._directory, _OPTIONS, words)

    do_add_definitions = do_add_compile_options

    def do_target_sources(self, words: list[str]) -> None:
        self._add_to_target("SOURCES", words)

    def do_target_include_directories(self, words: list[str]) -> None:
        self._add_to_target(_FOLDERS, words)

    def do_target_compile_definitions(self, words: list[str]) -> None:
        self._add_to_target(_DEFINITIONS, words)

    def do_target_compile_options(self, words: list[str]) -> None:
        self._add_to_target(_OPTIONS, words)

    def do_target_link_libraries(self, words: list[str]) -> None:
        self._add_to_target(_LINKS, words)

    def do_set_property(self, words: list[str]) -> None:
        cut = words.index("PROPERTY")
        for properties in self._owners(words[0], words[1:cut]):
            if "APPEND" not in words and "APPEND_STRING" not in words:
                properties.pop(words[cut + 1], None)
            self._add(properties, words[cut + 1], words[cut + 2 :])

    def do_set_target_properties(self, words: list[str], kind: str = "TARGET") -> None:
        cut = words.index("PROPERTIES")
        for name, value in zip(words[cut + 1 :: 2], words[cut + 2 :: 2], strict=False):
            self.do_set_property([kind, *words[:cut], "PROPERTY", name, value])

    def do_set_source_files_properties(self, words: list[str]) -> None:
        self.do_set_target_properties(words, "SOURCE")

    def _owners(self, kind: str, names: list[str]) -> list[_Properties]:
        if kind == "SOURCE":
            return [self._sources[self.place(name)] for name in names]
        targets = [self.targets[name] for name in names if name in self.targets]
        return {"DIRECTORY": [self._directory], "TARGET": targets}.get(kind, [])

    def _add_to_target(self, name: str, words: list[str]) -> None:
        reach = "PUBLIC"
        for word in words[1:] if words[0] in self.targets else ():
            if word in ("PUBLIC", "PRIVATE", "INTERFACE"):
                reach = word
                continue
            if reach != "INTERFACE":
                self._add(self.targets[words[0]], name, [word])
            if reach != "PRIVATE":
                self._add(self.targets[words[0]], f"INTERFACE_{name}", [word])

    def _add(self, properties: _Properties, name: str, words: list[str]) -> None:
        values = [
            word for word in items(";".join(words)) if word not in ("SYSTEM", "BEFORE", "AFTER")
        ]
        if name.endswith(_PATHS):
            values = [f"{ROOT}/{self.place(v)}" for v in items(self._generated(";".join(values)))]
        properties[name] += values

    def _usage(self, links: list[str], seen: set[str]) -> Iterator[_Properties]:
        """What the linked targets ask of their users."""
        for name in items(self._generated(";".join(links))):
            if name in self.targets and name not in seen:
                seen.add(name)
                target = self.targets[name]
                public = (key for key in target if key.startswith("INTERFACE_"))
                yield {key.removeprefix("INTERFACE_"): target[key] for key in public}
                yield from self._usage(target.get(f"INTERFACE_{_LINKS}", []), seen)

    def _values(self, properties: _Properties, name: str) -> list[str]:
        return items(self._generated(";".join(properties.get(name, ()))))

    def _flags(self, properties: _Properties) -> list[str]:
        return [
            *properties.get("FLAGS", ()),
            *(f"-D{each.removeprefix('-D')}" for each in self._values(properties, _DEFINITIONS)),
            *(f"-I{each}" for each in self._values(properties, _FOLDERS)),
            *(word for each in self._values(properties, _OPTIONS) for word in _option(each)),
            *split_command(" ".join(properties.get("COMPILE_FLAGS", ()))),
        ]

    def _language_flags(self) -> list[str]:
        flags = split_command(self.text("CMAKE_C_FLAGS"))
        if standard := self.text("CMAKE_C_STANDARD"):
            is_strict = not is_true(self.get("CMAKE_C_EXTENSIONS") or "ON")
            flags.append(f"-std={'c' if is_strict else 'gnu'}{standard}")
        if is_true(self.text("CMAKE_INCLUDE_CURRENT_DIR")):
            flags.append(f"-I{self.text('CMAKE_CURRENT_SOURCE_DIR')}")
        return flags

    def _generated(self, text: str) -> str:
        """With its generator expressions worked out. Those that are not known give nothing."""

        def value(match: re.Match[str]) -> str:
            name, given = match[1], match[2].split(",")
            truths = {
                "BOOL": is_true(match[2]),
                "NOT": given == ["0"],
                "AND": set(given) == {"1"},
                "OR": "1" in given,
                "STREQUAL": given[0] == given[-1],
                "COMPILE_LANGUAGE": "C" in given,
                "C_COMPILER_ID": self.text("CMAKE_C_COMPILER_ID") in given,
                "PLATFORM_ID": self.text("CMAKE_SYSTEM_NAME") in given,
                "CONFIG": False,
            }
            if name in truths:
                return str(int(truths[name]))
            if name == "IF" and len(given) == 3:
                return given[1 if given[0] == "1" else 2]
            return match[2] if name in ("1", "BUILD_INTERFACE") else ""

        count = text.count("$<")
        while count:
            text, count = _INNERMOST_EXPRESSION.subn(value, text)
        return text


def _option(text: str) -> list[str]:
    """A definition keeps its quotes, as the compiler would be given it."""
    is_one = text.startswith("-D") and " -" not in text
    return [text] if is_one else split_command(text.removeprefix("SHELL:"))
