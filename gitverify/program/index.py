"""One index of a tree: which files may define, mention or include a name.

It is made from the text alone, when first asked. Its answers err towards more files, and
preprocessing those settles the matter.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from gitverify.build.layout import Layout
from gitverify.effort import METER
from gitverify.program.blobs import Blob, has_word, items_of, users_of
from gitverify.program.outline import Item
from gitverify.sources import is_c, is_template, made_from
from gitverify.tree import Tree, blobs_of

_COST_OF_SEARCHING_A_BYTE = 6e-10
_PASTED = re.compile(r"\w+(?:\s*##\s*\w+)+")
_BLOBS: dict[Hashable, Blob] = {}
"""By id, so that two versions share all but their changed files."""


class Mention(NamedTuple):
    path: str
    item: Item


class Index:
    def __init__(self, tree: Tree, layout: Layout) -> None:
        self._tree = tree
        self._layout = layout
        self._definers: dict[str, list[str]] = {}
        self._holders: dict[str, list[str]] = {}

    def build(self) -> None:
        """Reads the tree now, so that forks inherit the work."""
        for blob in self._blobs.values():
            blob.file_scope  # noqa: B018

    def defining(self, name: str) -> list[str]:
        """The files that may define a function or variable for others to link to."""
        return [
            path
            for path in self.files_defining(name)
            if not all(item.is_static for item in self._blobs[path].definitions(name))
        ]

    def files_defining(self, name: str) -> list[str]:
        if name not in self._definers:
            METER.reading += _COST_OF_SEARCHING_A_BYTE * self._size / 3
            word = name.encode("latin-1", "replace")
            self._definers[name] = [
                path
                for path, blob in self._blobs.items()
                if word in blob.file_scope and blob.definitions(name)
            ]
        return self._definers[name]

    def having(self, name: str) -> list[str]:
        """The files with this word anywhere in their text."""
        if name not in self._holders:
            METER.reading += _COST_OF_SEARCHING_A_BYTE * self._size
            word = name.encode("latin-1", "replace")
            self._holders[name] = [
                path
                for path, blob in self._blobs.items()
                if word in blob.content and has_word(blob.content, name)
            ]
        return self._holders[name]

    def mentions(self, name: str, paths: Iterable[str] | None = None) -> list[Mention]:
        """The items that spell it, in these files or in all."""
        paths = self.having(name) if paths is None else paths
        blobs = ((path, self._content(path)) for path in paths)
        return [Mention(path, item) for path, content in blobs for item in users_of(name, content)]

    def pasting(self, name: str) -> list[Mention]:
        """The items that may put it together with `##`."""
        return [mention for pattern, mention in self._pastes if pattern.fullmatch(name)]

    def using(self, name: str) -> list[str]:
        """The .c files that mention a name, or include a header that does more than declare it."""
        headers = [path for path in self.having(name) if not path.endswith(".c")]
        used = (m for m in self.mentions(name, headers) if m.item.names != {name})
        sources = (path for path in self.having(name) if path.endswith(".c"))
        return self.units_of([*sources, *(each.path for each in (*used, *self.pasting(name)))])

    def is_expanded(self, macro: str) -> bool:
        """Whether code or another macro mentions it, and not merely a condition."""
        aside = re.compile(rf"#[ \t]*(?:(?:if|el|undef).*|define\s+{macro}\b)")
        return any(
            has_word(aside.sub("", item.text).encode("latin-1"), macro)
            for _, item in self.mentions(macro)
        )

    def items(self, path: str | None) -> Sequence[Item]:
        return items_of(self._layout.read(path or "") or b"")

    def macros(self, path: str) -> list[str]:
        return [item.head for item in self._blobs[path].macros]

    def units_of(self, paths: Iterable[str]) -> list[str]:
        """The .c files among `paths`, and those that may include one of the others."""
        reached = dict.fromkeys(paths)
        pending = [path for path in reached if not path.endswith(".c")]
        while pending:
            fresh = [path for path in self.including(pending.pop()) if path not in reached]
            reached.update(dict.fromkeys(fresh))
            pending += [path for path in fresh if not path.endswith(".c")]
        return sorted(path for path in reached if path.endswith(".c"))

    def including(self, path: str) -> list[str]:
        """The files that name this one as an #include does."""
        parts = made_from(path).split("/")
        if parts[-1] != posixpath.basename(path):  # The build decides where it goes.
            tail = f"/{parts[-1]}"
            named = (files for end, files in self._includers.items() if f"/{end}".endswith(tail))
            return sorted({each for files in named for each in files} - {path})
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        found = {each for ending in endings for each in self._includers.get(ending, ())}
        return sorted(found - {path})

    def including_a_source(self, path: str, is_near: bool) -> list[str]:
        """Like `including` but cheaper, as few files name a .c file. Near is in its folder."""
        folder, name = posixpath.split(path)
        word = name.encode(errors="surrogateescape")
        return [
            other
            for other, blob in (self._read(folder) if is_near else self._blobs).items()
            if other != path and word in blob.content
            if any(f"/{path}".endswith(f"/{ending}") for ending in blob.included)
        ]

    def _content(self, path: str) -> bytes:
        """One file's mentions are no reason to read the tree."""
        blob = vars(self).get("_blobs", {}).get(path)
        return blob.content if blob else self._layout.read(path) or b""

    def _read(self, folder: str | None) -> dict[str, Blob]:
        found = {}
        for path, id, read in blobs_of(self._tree, is_c, folder):
            if not self._layout.is_foreign(path):
                found[path] = _BLOBS.get(id) or _BLOBS.setdefault(id, Blob(read()))
        return found

    @cached_property
    def _blobs(self) -> dict[str, Blob]:
        return self._read(None)

    @cached_property
    def _size(self) -> int:
        return sum(len(blob.content) + 100 for blob in self._blobs.values())

    @cached_property
    def _includers(self) -> dict[str, list[str]]:
        METER.reading += 5 * _COST_OF_SEARCHING_A_BYTE * self._size
        includers = defaultdict(list)
        paths = [*self._blobs, *(p for p in self._layout.paths if is_template(p) and not is_c(p))]
        for path in paths:
            if path not in self._blobs:  # Only now is it known to be C.
                self._blobs[path] = Blob(self._layout.read(path) or b"")
                self._holders.clear()
            for ending in self._blobs[path].included:
                if ending not in includers and not is_c(ending):
                    paths += (p for p in self._included_as(ending, path) if p not in paths)
                includers[ending].append(path)
        return includers

    def _included_as(self, ending: str, includer: str) -> list[str]:
        """The files that an #include with an unusual suffix may mean."""
        found = self._layout.ending_in(ending, includer)
        return found if found and self._blobs[includer].spells_an_include(ending) else []

    @cached_property
    def _pastes(self) -> list[tuple[re.Pattern[str], Mention]]:
        """What each pasting macro can make. One that joins only its arguments says nothing, so
        its uses stand for it, each with the arguments that could start a name."""
        found: list[tuple[str, Mention]] = []
        joiners: list[str] = []
        for path in (path for path, blob in self._blobs.items() if b"##" in blob.content):
            for item in self._blobs[path].macros:
                for pattern in _patterns(item) if "##" in item.text else ():
                    if pattern.replace(r"\w*", "").strip("_"):
                        found.append((pattern, Mention(path, item)))
                    else:
                        joiners.append(item.head)
        for joiner in (joiners := list(dict.fromkeys(joiners))):
            for mention in self.mentions(joiner):
                item = mention.item
                own = _parameters(item) if item.kind == "macro" else []
                for arguments in re.findall(rf"\b{joiner}\s*\(([^()]*)", item.text):
                    words = re.findall(r"[A-Za-z_]\w*", arguments)
                    found += [(rf"{word}\w+", mention) for word in words if word not in own]
                    if words and words[0] in own and item.head not in joiners:
                        joiners.append(item.head)
        return [(re.compile(pattern), mention) for pattern, mention in found]


def _parameters(macro: Item) -> list[str]:
    listed = re.match(rf"#\s*define {re.escape(macro.head)}\(([^)]*)", macro.text)
    return [*re.findall(r"\w+", listed[1]), "__VA_ARGS__"] if listed else []


def _patterns(macro: Item) -> Iterator[str]:
    parameters = _parameters(macro)
    for pasted in _PASTED.findall(macro.text):
        parts = re.findall(r"\w+", pasted)
        yield "".join(r"\w*" if part in parameters else part for part in parts)
