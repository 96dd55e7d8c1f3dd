"""What stands in for a header that the include path does not reach."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from gitverify.build import templates
from gitverify.build.directives import Include
from gitverify.build.layout import SOURCE_SUFFIXES, Layout, is_auxiliary, is_inside
from gitverify.build.project import Project
from gitverify.build.reader import Choices
from gitverify.build.search import IncludePath
from gitverify.build.toolchain import Toolchain
from gitverify.tree import Tree

STUBS = ".stubs"
_STANDARD_HEADER = re.compile(
    r"(?:(?:sys|arpa|net|netinet|asm|bits)/.*|aio|alloca|assert|byteswap|complex|ctype|dirent"
    r"|dlfcn|elf|endian|err|errno|fcntl|features|fenv|float|fnmatch|getopt|glob|grp|iconv|inttypes"
    r"|iso646|langinfo|libgen|limits|locale|malloc|math|memory|netdb|poll|pthread|pwd|regex|sched"
    r"|search|semaphore|setjmp|signal|spawn|std(?:align|arg|atomic|bool|def|int|io|lib|noreturn)"
    r"|strings?|syslog|termios|tgmath|threads|time|uchar|unistd|utime|wchar|wctype)\.h"
)
_KERNEL_FOLDERS = ("linux/", "asm-generic/")
_CONFIGURATION_HEADER = re.compile(r"[\w-]*(?:conf|config|version|export)\.h", re.IGNORECASE)


class StandIn(NamedTuple):
    path: str
    content: bytes | None = None
    """None for a file of the tree."""
    remark: str = ""
    """What to tell the user, should it really be included."""


def stub(name: str) -> StandIn:
    return StandIn(f"{STUBS}/{_tail(name)}", b"", f"{name} was missing; an empty stub stood in")


class StandIns:
    def __init__(
        self,
        layout: Layout,
        generated: Tree | None,
        toolchain: Toolchain,
        project: Project,
        choices: Choices,
    ) -> None:
        self._project = project
        self._choices = choices
        self._layout = layout
        self._generated = generated
        self._toolchain = toolchain
        self._known: dict[tuple[Include, str, IncludePath], list[StandIn]] = {}

    def candidates(self, include: Include, near: str, search: IncludePath) -> list[StandIn]:
        """The likeliest first. None at all leaves it to the system's header, or to a stub."""
        key = include, posixpath.dirname(near), search
        if key not in self._known:
            self._known[key] = list(self._candidates(include, f"{key[1]}/".lstrip("/"), search))
        return self._known[key]

    def _candidates(self, include: Include, near: str, search: IncludePath) -> Iterator[StandIn]:
        is_installed = search.outside(include.name) is not None
        name, host = _tail(include.name), self._toolchain.host
        is_standard = is_installed and _STANDARD_HEADER.fullmatch(name)
        if include.is_next or not is_inside(name) or (is_standard and not include.quoted):
            return
        twins = self._layout.ending_in(name, near)
        remote = [
            path
            for path in twins
            if (host.is_alien(folder := path.removesuffix(name)) and not host.is_alien(near))
            or (is_auxiliary(folder) and not is_auxiliary(near))
        ]
        yield from (StandIn(path) for path in twins if path not in remote)
        if is_standard or (is_installed and name.startswith(_KERNEL_FOLDERS)):
            return
        if made := next(self._made(name, near, search), None):
            yield made
        # The host may have another project's header of this name.
        is_configuration = include.certain and _CONFIGURATION_HEADER.fullmatch(name)
        if not is_installed:
            yield from (StandIn(p) for p in remote if not (is_configuration and host.is_alien(p)))
        if is_configuration:
            yield stub(name)

    def _made(self, name: str, near: str, search: IncludePath) -> Iterator[StandIn]:
        found = [
            (template.removesuffix(suffix), template)
            for suffix in templates.SUFFIXES
            for template in self._layout.ending_in(name + suffix, near)
        ]
        # Other untracked files may be secrets.
        if self._generated is not None and name.endswith(SOURCE_SUFFIXES):
            above = posixpath.join(posixpath.dirname(near.rstrip("/")), name)
            usual = [above, name, f"include/{name}", f"build/{name}", f"build/include/{name}"]
            searched = (*search.folders.quote, *search.folders.plain)
            places = [posixpath.normpath(f"{folder}/{name}") for folder in searched]
            places = [near + name, *places, *(path for path, _ in found), *usual]
            for path in filter(is_inside, dict.fromkeys(places)):
                if (content := self._generated.read(path)) is not None:
                    remark = f"{path} is not in the commit; the work tree's was used"
                    yield StandIn(path, content, remark)
        if made := self._project.header(name, near, self._choices):
            remark = f"{name} was made as {made.origin} would make it, with default settings"
            yield StandIn(made.path, os.fsencode(made.text), remark)
        for path, template in found:
            remark = f"{name} was made from {template}, with default settings"
            yield StandIn(path, os.fsencode(self._expanded(template, search)), remark)

    def _expanded(self, template: str, search: IncludePath) -> str:
        text = self._layout.text(template) or ""
        if template.endswith(".sh"):
            return self._project.output_of(template)
        return templates.expand(text, lambda name: search.outside(name) is not None)


def _tail(name: str) -> str:
    return posixpath.normpath(name).rpartition("../")[2]
