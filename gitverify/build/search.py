"""Resolves #include lines as the compiler would. Units with one include path share the answers."""

from __future__ import annotations

import os
import posixpath
import re
from functools import lru_cache
from typing import NamedTuple

from gitverify.build.directives import Include, SourceFile, source_file
from gitverify.build.layout import TOO_LARGE, Layout, is_inside
from gitverify.errors import Cause, Unsupported

_SYSTEM_INCLUDE = re.compile(rb'#[ \t]*include(?:_next)?[ \t]*[<"]([^>"\n\0]+)')


class Folders(NamedTuple):
    quote: tuple[str, ...]
    plain: tuple[str, ...]
    system: tuple[str, ...]
    late: tuple[str, ...]


class Node(NamedTuple):
    file: SourceFile
    found: tuple[str, ...]
    """The tree's files that it names."""
    others: tuple[Include, ...]
    """What the include path does not find in the tree."""


class IncludePath:
    def __init__(self, layout: Layout, folders: Folders) -> None:
        self.layout = layout
        self.folders = folders
        self._outside = tuple(f for kind in folders for f in kind if f.startswith("/"))
        self._nodes: dict[str, Node] = {}
        self._places: dict[tuple[str, bool], list[str]] = {}
        self._overrides: dict[str, tuple[str, ...]] = {}

    def node(self, path: str) -> Node:
        if path not in self._nodes:
            if self.layout.is_too_large(path):
                raise Unsupported(TOO_LARGE, path, 1, cause=Cause.LIMIT)
            self._nodes[path] = self.resolved(source_file(self.layout.read(path) or b""), path)
        return self._nodes[path]

    def resolved(self, file: SourceFile, path: str | None) -> Node:
        """`path` is None for a file that is not in the tree."""
        found: list[str] = []
        others = []
        for include in dict.fromkeys(file.includes):
            places = self.find(include, path)
            found += places
            others += [include] * (not places or include.is_next)
        return Node(file, tuple(found), tuple(others))

    def find(self, include: Include, includer: str | None) -> list[str]:
        """Several only for an `#include_next`."""
        if include.quoted and includer is not None and not include.is_next:
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(includer), include.name))
            if self.layout.read(beside) is not None:
                return [beside]
        places = self._along_the_path(include.name, include.quoted)
        return places if include.is_next else places[:1]

    def outside(self, name: str) -> str | None:
        """The system's header of this name."""
        return first_in(self._outside, name)

    def overrides(self, name: str) -> tuple[str, ...]:
        """The tree's files that stand in for those that a header of the system includes."""
        if name not in self._overrides:
            can_override = any(map(is_inside, self.folders.plain))
            names = _reached_from(self._outside, name) if can_override else ()
            twins = (each for each in names if self.layout.named(each.rpartition("/")[2]))
            places = (self._along_the_path(each, quoted=False) for each in twins)
            self._overrides[name] = tuple(path for each in places for path in each)
        return self._overrides[name]

    def _along_the_path(self, name: str, quoted: bool) -> list[str]:
        if (name, quoted) not in self._places:
            quote, plain, _, late = self.folders
            folders = (*(quote if quoted else ()), *plain, *late)
            places = (posixpath.normpath(posixpath.join(folder, name)) for folder in folders)
            self._places[name, quoted] = [p for p in places if self.layout.read(p) is not None]
        return self._places[name, quoted]


@lru_cache(maxsize=8192)
def first_in(folders: tuple[str, ...], name: str) -> str | None:
    if not is_inside(name) or "\0" in name:
        return None
    return next(filter(os.path.isfile, (f"{folder}/{name}" for folder in folders)), None)


@lru_cache(maxsize=1024)
def _reached_from(folders: tuple[str, ...], name: str) -> tuple[str, ...]:
    reached, pending = {name}, [name]
    while pending:
        fresh = _named_by(folders, pending.pop()) - reached
        reached |= fresh
        pending += fresh
    return tuple(sorted(reached))


@lru_cache(maxsize=4096)
def _named_by(folders: tuple[str, ...], name: str) -> frozenset[str]:
    """From every header of this name, since one may pass on to the next."""
    names: set[str] = set()
    for path in filter(None, (first_in((folder,), name) for folder in folders)):
        if os.access(path, os.R_OK):
            with open(path, "rb", buffering=0) as file:
                names.update(map(os.fsdecode, _SYSTEM_INCLUDE.findall(file.readall())))
    return frozenset(names)
