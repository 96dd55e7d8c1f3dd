"""Reads compile_commands.json as data: its flags are obeyed, and its programs are never run."""

from __future__ import annotations

import json
import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from gitverify.build.flags import Options, parse, split_command
from gitverify.build.layout import Layout, closeness, is_inside
from gitverify.errors import UsageError
from gitverify.tree import Tree

NAME = "compile_commands.json"
_PLACES = (NAME, f"build/{NAME}")
# A pull request can supply the database, so it cannot open up just any folder of the machine.
_HEADER_FOLDER = re.compile(r"^/(?:.*/)?(?:include|inc|headers)(?:/|$)", re.IGNORECASE)
_SIGNS_OF_A_BUILD = (NAME, "CMakeCache.txt", "build.ninja")
_RESPONSE_SUFFIXES = (".rsp", ".flags", ".args", ".opt", ".resp")
"""Other untracked files may be secrets."""
_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")
_MOST_VOTERS = 200
_MOST_RESPONSE_FILES = 16


class Entry(NamedTuple):
    file: str
    directory: str
    command: str | Sequence[str]

    @property
    def words(self) -> Sequence[str]:
        return split_command(self.command) if isinstance(self.command, str) else self.command

    @property
    def program(self) -> str:
        names = (posixpath.basename(word) for word in self.words)
        return next((name for name in names if name not in _LAUNCHERS), "")


class CompileCommands:
    def __init__(self, entries: Sequence[Entry], layout: Layout, generated: Tree | None) -> None:
        self._entries = entries
        self._layout = layout
        self._generated = generated

    def entries(self, path: str) -> tuple[Sequence[Entry], bool]:
        """The file's own, or else its nearest neighbour's; and whether they are its own."""
        if path in self._by_path:
            return self._by_path[path], True
        in_c = [other for other in self._by_path if other.endswith(".c")]
        nearest = max(in_c, key=lambda other: closeness(other, path), default="")
        return self._by_path.get(nearest, [])[:1], False

    def options(self, entry: Entry) -> Options:
        def locate(path: str, is_file: bool) -> str | None:
            place = self._place(entry, path)
            if is_file and "/" not in path and self._layout.read(place) is None:
                return path
            return place if is_inside(place) or _may_be_read(place, entry) else None

        def response(name: str) -> str | None:
            place = self._place(entry, name)
            if self._generated and is_inside(place) and place.endswith(_RESPONSE_SUFFIXES):
                untracked = self._generated.read(place)
                return self._layout.text(place) or (untracked and os.fsdecode(untracked)) or None
            return self._layout.text(place)

        return parse(_with_responses(entry.words, response), locate)

    def _place(self, entry: Entry, path: str) -> str:
        place = posixpath.normpath(posixpath.join(entry.directory, path))
        root = self._root
        if root is not None and f"{place}/".startswith(posixpath.join(root, "")):
            return place.removeprefix(root).lstrip("/") or "."
        return place

    @cached_property
    def _by_path(self) -> dict[str, list[Entry]]:
        found = defaultdict(list)
        for entry in self._entries:
            if is_inside(path := self._place(entry._replace(directory=""), entry.file)):
                found[path].append(entry)
        return dict(found)

    @cached_property
    def _root(self) -> str | None:
        """Where the tree was when the database was written. Most entries must agree on it."""
        votes = Counter(
            entry.file.removesuffix(path)
            for entry in self._entries[:: len(self._entries) // _MOST_VOTERS + 1]
            for path in self._layout.named(posixpath.basename(entry.file))
            if f"/{entry.file}".endswith(f"/{path}")
        )
        best = min(votes, key=lambda root: (-votes[root], len(root), root), default=None)
        return best and (best.rstrip("/") or "/")


def find_compile_commands(layout: Layout, generated: Tree | None) -> CompileCommands | None:
    for read in (generated.read, layout.read) if generated else (layout.read,):
        for place in _PLACES:
            if (content := read(place)) is not None:
                return CompileCommands(_entries(content, place), layout, generated)
    return None


def outside_inputs(content: bytes) -> tuple[set[str], set[str]]:
    """The header folders and the forced headers that any entry names."""
    folders: set[str] = set()
    forced: set[str] = set()
    kinds = {
        (entry.directory, *(w for w in entry.words if not w.endswith((".c", ".o", ".d")))): entry
        for entry in _entries(content, NAME)
    }
    for entry in kinds.values():
        options = parse(entry.words, lambda path, _: path)
        names = (*options.folders, *options.quote_folders, *options.late_folders)
        files = (*options.forced, *options.macro_files)
        places = {n: posixpath.normpath(posixpath.join(entry.directory, n)) for n in names + files}
        folders.update(places[name] for name in names if _may_be_read(places[name], entry))
        forced.update(files, (places[name] for name in files if _may_be_read(places[name], entry)))
    return folders, forced


def _may_be_read(place: str, entry: Entry) -> bool:
    """Whether a path outside the project is among headers, or in an out-of-tree build."""
    if _HEADER_FOLDER.search(place):
        return True
    above = [posixpath.normpath(entry.directory)]
    while len(above[-1]) > 1 and above[-1].startswith("/"):
        above.append(posixpath.dirname(above[-1]))
    return any(
        f"{place}/".startswith(f"{folder}/") and os.path.isfile(f"{folder}/{sign}")
        for folder in above[:-1]
        for sign in _SIGNS_OF_A_BUILD
    )


@lru_cache(maxsize=2)
def _entries(content: bytes, place: str) -> list[Entry]:
    try:
        return [
            Entry(
                posixpath.normpath(posixpath.join(entry["directory"], entry["file"])),
                entry["directory"],
                [*map(str, entry["arguments"])] if "arguments" in entry else str(entry["command"]),
            )
            for entry in json.loads(content)
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        reason = f"{place} is not a compilation database ({error})."
        raise UsageError(f"{reason} Generate it again, or delete it.") from error


def _with_responses(words: Sequence[str], read: Callable[[str], str | None]) -> Iterator[str]:
    """A response file that cannot be read stays, as a flag that is not understood."""
    ahead, opened = list(reversed(words)), 0
    while ahead:
        word = ahead.pop()
        text = read(word[1:]) if word[:1] == "@" and opened < _MOST_RESPONSE_FILES else None
        if text is None:
            yield word
        else:
            opened += 1
            ahead += reversed(split_command(text))
