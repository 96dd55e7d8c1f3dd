"""The private copy of a version's files that the compiler reads. Each file is written once.

Files of the tree lie at their own paths, so one that another unit needed changes nothing for this
one. Stand-ins depend on the unit, and lie in an overlay: a folder that is named for its contents.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable
from hashlib import blake2b
from itertools import count
from pathlib import Path
from typing import NamedTuple

from gitverify.build.directives import SourceFile
from gitverify.build.includes import Inputs
from gitverify.build.layout import is_inside

OVERLAYS = ".overlays/"
_DEPTH = "/_/_/_"
"""Leaves room for a name that starts with `../`."""
_OPTION_HEADER = re.compile(r"(?:conf|cfg|opts|options|settings)[^/]*\.h$", re.IGNORECASE)
_numbers = count()


class Overlay(NamedTuple):
    quoted: str
    angled: str
    contents: dict[str, bytes]
    meanings: dict[str, str]
    """The made file that each of its paths stands for."""


def overlay_of(inputs: Inputs, pinned: tuple[str, ...]) -> Overlay:
    chosen = sorted(
        (key, each.path, "" if each.content is None else inputs.made[each.path].digest)
        for key, each in inputs.stand_ins.items()
    )
    top = OVERLAYS + blake2b(ascii((chosen, pinned)).encode(), digest_size=8).hexdigest()
    overlay = Overlay(f"{top}/quoted{_DEPTH}", f"{top}/angled{_DEPTH}", {}, {})
    for (name, quoted), path, digest in chosen:
        folder = overlay.quoted if quoted else overlay.angled
        place = posixpath.normpath(posixpath.join(folder, name))
        if not place.startswith(f"{top}/"):
            continue
        if digest:
            overlay.contents[place] = naming(path) + _without(pinned, inputs.made[path])
            overlay.meanings[place] = path
        else:
            overlay.contents[place] = os.fsencode(f'#include "{"../" * place.count("/")}{path}"\n')
    return overlay


def holds_options(path: str) -> bool:
    """Whether the name is that of a header which users edit to configure the project."""
    return _OPTION_HEADER.search(path) is not None


def _without(macros: tuple[str, ...], file: SourceFile) -> bytes:
    """With its one-line definitions of these macros blanked."""
    if not macros:
        return file.instrumented
    names = os.fsencode("|".join(macros))
    pattern = rb"^[ \t]*#[ \t]*(?:define|undef)[ \t]+(?:%b)\b(?!\()[^\n/\\]*(?=/[*/]|$)" % names
    return re.sub(pattern, b"", file.instrumented, flags=re.MULTILINE)


def naming(path: str) -> bytes:
    """A directive by which the lines that follow count as those of this file."""
    escaped = re.sub(rb"[^\w./-]", lambda byte: b"\\%03o" % ord(byte[0]), os.fsencode(path))
    return b'#line 1 "./%b"\n' % escaped


class Stage:
    def __init__(self, scratch: Path, pinned: tuple[str, ...]) -> None:
        self.pinned = pinned
        """The macros that a configuration sets, whatever the project's option headers say."""
        self.scratch = scratch.absolute()
        self.root = self.scratch / f"tree-{os.getpid()}-{next(_numbers)}"
        self._present: set[str] = set()

    def set_up(self, inputs: Inputs, overlay: Overlay) -> None:
        folders = (folder for kind in inputs.search.folders for folder in kind)
        self._make_folders([*filter(is_inside, folders), overlay.quoted, overlay.angled])
        for path in inputs.files.keys() - self._present:
            self.write(
                path, _without(self.pinned if holds_options(path) else (), inputs.files[path])
            )
        for path in overlay.contents.keys() - self._present:
            self.write(path, overlay.contents[path])

    def write(self, path: str, content: bytes) -> None:
        """Another worker may be writing or reading the same file."""
        place = f"{self.root}/{path}"
        if not os.path.exists(place):
            self._make_folders([posixpath.dirname(path)])
            draft = f"{self.root}.{os.getpid()}"
            with open(draft, "wb") as file:
                file.write(content)
            os.rename(draft, place)
        self._present.add(path)

    def _make_folders(self, folders: Iterable[str]) -> None:
        for folder in folders:
            if f"{folder}/" not in self._present:
                os.makedirs(f"{self.root}/{folder}", exist_ok=True)
                self._present.add(f"{folder}/")
