"""Finds the files that one translation unit needs, and the include path that reaches them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable

from gitverify.build import templates
from gitverify.build.directives import Include, SourceFile, source_file
from gitverify.build.layout import SOURCE_SUFFIXES, TOO_LARGE, Layout, is_inside
from gitverify.errors import Unsupported
from gitverify.limits import MOST_SOURCE_MEGABYTES
from gitverify.tree import Tree

STUBS = ".stubs"
_STANDARD_HEADER = re.compile(
    r"(?:(?:sys|arpa|net|netinet|linux|asm|bits)/.*|aio|alloca|assert|byteswap|complex|ctype|dirent"
    r"|dlfcn|elf|endian|err|errno|fcntl|features|fenv|float|fnmatch|getopt|glob|grp|iconv|inttypes"
    r"|iso646|langinfo|libgen|limits|locale|malloc|math|memory|netdb|poll|pthread|pwd|regex|sched"
    r"|search|semaphore|setjmp|signal|spawn|std(?:align|arg|atomic|bool|def|int|io|lib|noreturn)"
    r"|strings?|syslog|termios|tgmath|threads|time|uchar|unistd|utime|wchar|wctype|windows|io)\.h"
)
_CONFIGURATION_HEADER = re.compile(r"[\w-]*(?:conf|config|version|export)\.h", re.IGNORECASE)


class Inputs:
    """Everything that might be included, whichever way each #if goes."""

    def __init__(self, layout: Layout, generated: Tree | None, folders: Iterable[str]) -> None:
        self._layout = layout
        self._generated = generated
        self.folders = [posixpath.normpath(folder) for folder in folders]
        self.quote_folders: list[str] = []
        self.files: dict[str, SourceFile] = {}
        self.remarks: dict[str, str] = {}
        """What to tell the user about a file, should it really be included."""
        if layout.is_freestanding:
            own = ["arch/generic", "src/include", "src/internal", "include"]
            self.folders += [f"arch/{layout.architecture}", *own]

    def add(self, path: str, content: bytes) -> None:
        if len(content) > MOST_SOURCE_MEGABYTES << 20:
            raise Unsupported(TOO_LARGE, path, 1)
        if path not in self.files:
            self.files[path] = source_file(content)
            for include in self.files[path].includes:
                self.follow(include, path)

    def follow(self, include: Include, includer: str) -> bool:
        """Adds the file that an #include names. False leaves it to the system's headers."""
        name = include.name
        here = [posixpath.dirname(includer), *self.quote_folders] if include.quoted else []
        places = [posixpath.normpath(posixpath.join(f, name)) for f in [*here, *self.folders]]
        # An #include_next, or a wrapper that includes its own name, wants a later match.
        places = [place for place in places if is_inside(place) and place != includer]
        for place in places:
            if place in self.files:
                return True
            if (content := self._layout.read(place)) is not None:
                self.add(place, content)
                return True
        if _STANDARD_HEADER.fullmatch(name) and not self._layout.is_freestanding:
            return include.quoted and self._guess(include, includer)
        if name.startswith("/") or self._is_in_outside_folder(name):
            return False
        if self._guess(include, includer) or self._generate(include, includer, places):
            return True
        # The host may have another project's header of this name.
        return include.certain and bool(_CONFIGURATION_HEADER.fullmatch(name)) and self.stub(name)

    def stub(self, name: str) -> bool:
        path = f"{STUBS}/{posixpath.normpath(name)}"
        if not is_inside(name) or path in self.files:
            return False
        self.remarks[path] = f"{name} was missing; an empty stub stood in"
        self.add(path, b"")
        return True

    def _is_in_outside_folder(self, name: str) -> bool:
        outside = (folder for folder in self.folders if folder.startswith("/"))
        return any(posixpath.isfile(posixpath.join(folder, name)) for folder in outside)

    def _guess(self, include: Include, includer: str) -> bool:
        for path in self._layout.ending_in(include.name, includer):
            if path != includer and (content := self._layout.read(path)) is not None:
                self._place(include, path, content)
                return True
        return False

    def _generate(self, include: Include, includer: str, places: list[str]) -> bool:
        name = include.name
        found = [
            (template.removesuffix(suffix), template)
            for suffix in templates.SUFFIXES
            for template in self._layout.ending_in(name + suffix, includer)
        ]
        # Other untracked files may be secrets.
        if self._generated is not None and is_inside(name) and name.endswith(SOURCE_SUFFIXES):
            above = posixpath.join(posixpath.dirname(posixpath.dirname(includer)), name)
            usual = [above, name, f"include/{name}", f"build/{name}", f"build/include/{name}"]
            for path in [*places, *(path for path, _ in found), *usual]:
                if (content := self._generated.read(path)) is not None:
                    self.remarks[path] = f"{path} is not in the commit; the work tree's was used"
                    self._place(include, path, content)
                    return True
        for path, template in found:
            self.remarks[path] = f"{name} was made from {template}, with default settings"
            self._place(include, path, templates.expand(template, self._layout))
            return True
        return False

    def _place(self, include: Include, path: str, content: bytes) -> None:
        folder = path.removesuffix(posixpath.normpath(include.name)).rstrip("/") or "."
        folders = self.quote_folders if include.quoted else self.folders
        if folder not in folders:
            folders.append(folder)
        self.add(path, content)
