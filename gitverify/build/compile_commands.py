"""Reads compile_commands.json as data: include paths, macros and dialect, and never a program."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from gitverify.build.layout import closeness, is_inside
from gitverify.errors import UsageError
from gitverify.tree import Tree

_PLACES = ("compile_commands.json", "build/compile_commands.json")
_OPTION = re.compile(r"(-I|-isystem|-iquote|-idirafter|-D|-U|-include(?!-))(.*)", re.DOTALL)
_MACRO = re.compile(r"[A-Za-z_$][^\0\r\n]*\Z")
_STANDARD = re.compile(r"-std=(?:c|gnu|iso9899:)\d\w+|-ansi")
# A pull request can supply the database, so it cannot open up just any folder of the machine.
_HEADER_FOLDER = re.compile(r"^/(?:.*/)?(?:include|inc|headers)(?:/|$)", re.IGNORECASE)
_SEMANTIC_FLAGS = ("-fwrapv", "-funsigned-char", "-fsigned-char")


class Options(NamedTuple):
    folders: tuple[str, ...] = ()
    """Relative to the tree's root, or absolute."""
    forced: tuple[str, ...] = ()
    """Files named by -include."""
    flags: tuple[str, ...] = ()


class _Entry(NamedTuple):
    file: str
    directory: str
    command: str


class CompileCommands:
    def __init__(self, content: bytes, place: str) -> None:
        try:
            self._entries = [
                _Entry(
                    posixpath.normpath(posixpath.join(entry["directory"], entry["file"])),
                    entry["directory"],
                    shlex.join(entry["arguments"]) if "arguments" in entry else entry["command"],
                )
                for entry in json.loads(content)
            ]
            words = [set(entry.command.split()) for entry in self._entries]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            reason = f"{place} is not a compilation database ({error})."
            raise UsageError(f"{reason} Generate it again, or delete it.") from error
        self.semantic_flags = tuple(
            flag for flag in _SEMANTIC_FLAGS if words and all(flag in each for each in words)
        )
        """The flags that change what C means, if every file is compiled with them."""

    def options(self, path: str, tree: Tree) -> Options:
        """The options of the file's own entry, or else those of its nearest neighbour."""
        root = self._root(tree)
        if root is None:
            return Options()
        wanted = posixpath.join(root, path)
        entry = max(self._entries, key=lambda e: (e.file == wanted, closeness(e.file, wanted)))
        folders, forced, flags = [], [], []
        for option, value in _options(entry):
            place = posixpath.normpath(posixpath.join(root, entry.directory, value))
            if f"{place}/".startswith(posixpath.join(root, "")):
                place = posixpath.relpath(place, root or ".")
            if option in ("-D", "-U", ""):
                # The driver hands `-D@x` on as `-D @x`, which reads more flags from the file x.
                flags += [option + value] if not option or _MACRO.match(value) else []
            elif option == "-include":
                forced.append(value if tree.read(place) is None and "/" not in value else place)
            elif is_inside(place) or _HEADER_FOLDER.search(place):
                folders.append(place)
        return Options(tuple(folders), tuple(forced), tuple(flags))

    def _root(self, tree: Tree) -> str | None:
        """Where the tree was when the database was written."""
        for entry in self._entries:
            parts = entry.file.split("/")
            for cut in range(len(parts)):
                if parts[cut] not in ("", "..") and tree.read("/".join(parts[cut:])) is not None:
                    return "/".join(parts[:cut]) or "/" * bool(cut)
        return None


def find_compile_commands(*trees: Tree | None) -> CompileCommands | None:
    for tree in trees:
        for place in _PLACES:
            if tree is not None and (content := tree.read(place)) is not None:
                return _parsed(content, place)
    return None


_parsed = lru_cache(maxsize=2)(CompileCommands)


def _options(entry: _Entry) -> Iterator[tuple[str, str]]:
    try:
        words = iter(shlex.split(entry.command))
    except ValueError as error:
        reason = f"compile_commands.json has a broken command for {entry.file} ({error})."
        raise UsageError(f"{reason} Generate it again, or delete it.") from error
    for word in words:
        if _STANDARD.fullmatch(word):
            yield "", word
        elif (option := _OPTION.fullmatch(word)) and (value := option[2] or next(words, "")):
            yield option[1], value
