"""CMake's modules that ask about the system."""

from __future__ import annotations

import re

from gitverify.build.probes import including
from gitverify.build.systems.cmake_language import Unavailable, items
from gitverify.build.systems.cmake_values import Values

_SIZE_HEADERS = ("sys/types.h", "stdint.h", "stddef.h")


class Checks(Values):
    def do_check_include_files(self, words: list[str]) -> None:
        self._answer(words[1], all(map(self.reader.probes.has_header, items(words[0]))))

    do_check_include_file = do_check_include_files

    def do_check_function_exists(self, words: list[str]) -> None:
        self._answer(words[1], self.reader.probes.has_function(words[0]))

    def do_check_library_exists(self, words: list[str]) -> None:
        probes, is_own = self.reader.probes, words[0] in ("c", "m", "dl", "rt", "pthread")
        self._answer(
            words[-1], probes.has_function(words[1]) if is_own else probes.has_package(words[0])
        )

    def do_check_symbol_exists(self, words: list[str]) -> None:
        self._answer(words[-1], self.reader.probes.declares(words[0], self._preamble(words[1:-1])))

    def do_check_struct_has_member(self, words: list[str]) -> None:
        preamble = self._preamble(words[2:3])
        self._answer(words[3], self.reader.probes.has_member(words[0], words[1], preamble))

    def do_check_type_size(self, words: list[str]) -> None:
        type_name, name = words[:2]
        if self.get(f"HAVE_{name}") is None:
            preamble = self._preamble([*_SIZE_HEADERS, self.text("CMAKE_EXTRA_INCLUDE_FILES")])
            size = self.reader.probes.size(type_name, preamble)
            self._answer(f"HAVE_{name}", size is not None)
            self.cache[name] = str(size or "")
            self.set(f"{name}_CODE", f"#define {name} {size}" if size else "")

    def do_check_c_source_compiles(self, words: list[str]) -> None:
        self._compile(words[1], words[0], items(self.text("CMAKE_REQUIRED_DEFINITIONS")))

    do_check_c_source_runs = do_check_c_source_compiles

    def do_try_compile(self, words: list[str]) -> None:
        sources = "".join(self.read(word) for word in words if word.endswith(".c"))
        self._compile(words[0], sources or "#error", re.findall(r"-D\w+[^\s;]*", " ".join(words)))

    def do_check_c_compiler_flag(self, words: list[str]) -> None:
        self._answer(words[-1], words[0].startswith("-"))

    def do_find_package(self, words: list[str]) -> None:
        name = words[0]
        found = str(int(name == "Threads" or self.reader.probes.has_package(name)))
        self.set(f"{name}_FOUND", found)
        self.set(f"{name.upper()}_FOUND", found)
        if found == "0" and "REQUIRED" in words and self.conditions:
            raise Unavailable
        if name == "Threads":
            self.set(
                "CMAKE_USE_PTHREADS_INIT", str(int(self.reader.probes.has_header("pthread.h")))
            )

    def do_pkg_check_modules(self, words: list[str]) -> None:
        names = [re.split("[<>=]", word)[0] for word in words[1:] if not word.isupper()]
        self._answer(f"{words[0]}_FOUND", all(map(self.reader.probes.has_package, names)))

    def do_test_big_endian(self, words: list[str]) -> None:
        self.cache[words[0]] = "0"

    def _compile(self, name: str, program: str, flags: list[str]) -> None:
        if self.get(name) is None:
            macros = [flag for flag in flags if flag.startswith("-D")]
            self._answer(name, self.reader.probes.compiles(program, macros))

    def _answer(self, name: str, is_found: bool) -> None:
        self.cache.setdefault(name, "1" if is_found else "")

    def _preamble(self, lists: list[str]) -> str:
        """The project's own headers are copied in, since a test cannot reach the tree."""
        folders = items(self.text("CMAKE_REQUIRED_INCLUDES"))
        return "".join(
            "".join(self.read(f"{folder}/{name}") for folder in folders) or including([name])
            for name in items(";".join(lists))
        )
