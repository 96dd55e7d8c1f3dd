"""Gathers the files that one translation unit may need, whichever way each #if goes."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable

from gitverify.build.directives import Include, SourceFile, source_file
from gitverify.build.layout import is_inside
from gitverify.build.search import IncludePath
from gitverify.build.standins import STUBS, StandIn, StandIns, stub

__all__ = ["STUBS", "Inputs"]


class Inputs:
    def __init__(
        self, unit: str, search: IncludePath, stand_ins: StandIns, avoided: Collection[str] = ()
    ) -> None:
        self.unit = unit
        self.search = search
        self._source = stand_ins
        self._avoided = avoided
        self.files: dict[str, SourceFile] = {}
        """Those of the tree."""
        self.made: dict[str, SourceFile] = {}
        self.stand_ins: dict[tuple[str, bool], StandIn] = {}
        """By the name that is included, and whether it is in quotes."""
        self.twins: list[str] = []
        """The files that were picked from several of one name."""
        self._settled: set[Include] = set()
        self._guessed_folders: list[str] = []
        self.add([unit])

    def add(self, paths: Iterable[str]) -> None:
        pending = list(paths)
        waiting: list[tuple[Include, str]] = []
        for path in pending:
            if path not in self.files:
                node = self.search.node(path)
                self.files[path] = node.file
                pending += node.found
                waiting += [(each, path) for each in node.others if each not in self._settled]
        for include, includer in waiting:
            self._settle(include, includer)

    def follow(self, include: Include, includer: str) -> None:
        """For a name that no #include spells out."""
        if found := self.search.find(include, includer):
            self.add(found)
        else:
            self._settle(include, includer)

    def stub(self, name: str) -> None:
        self._place(Include(name, quoted=False), stub(name))

    def _settle(self, include: Include, includer: str) -> None:
        if include in self._settled:
            return
        self._settled.add(include)
        if (include.name, False) in self.stand_ins or include[:2] in self.stand_ins:
            return
        if not stays_inside(include.name, includer):
            return
        found = self._source.candidates(include, self.unit, self.search)
        found = [each for each in found if each.path not in self._avoided and each.path != includer]
        if found:
            # Twin headers come in sets, such as those of one port.
            alike = (each for each in found if _folder(each, include.name) in self._guessed_folders)
            chosen = next(alike, found[0])
            if chosen.content is None and sum(each.content is None for each in found) > 1:
                self.twins.append(chosen.path)
            self._place(include, chosen)
        elif self.search.outside(include.name):
            self.add(self.search.overrides(include.name))
        elif include.certain and not include.is_next and not self._is_tested(include, includer):
            self.stub(include.name)

    def _is_tested(self, include: Include, includer: str) -> bool:
        """A stub would make `__has_include` true."""
        file = self.files.get(includer)
        return file is not None and include._replace(certain=False) in file.includes

    def _place(self, include: Include, stand_in: StandIn) -> None:
        self.stand_ins[include.name, include.quoted] = stand_in
        if stand_in.content is None:
            self._guessed_folders.append(_folder(stand_in, include.name))
            self.add([stand_in.path])
        else:
            file = self.made[stand_in.path] = source_file(stand_in.content)
            node = self.search.resolved(file, None)
            self.add(node.found)
            for each in node.others:
                self._settle(each, stand_in.path)

    def guessed_folders(self, read: Collection[str]) -> list[str]:
        """Those in which a header was found that the compiler went on to read."""
        found = ((name, each) for (name, _), each in self.stand_ins.items() if each.content is None)
        return [*dict.fromkeys(_folder(each, name) for name, each in found if each.path in read)]


def stays_inside(name: str, includer: str) -> bool:
    """Nothing stands in for a file that is meant to be outside the project."""
    folder = posixpath.dirname(includer) if is_inside(includer) else ""
    return is_inside(posixpath.normpath(posixpath.join(folder, name)))


def _folder(stand_in: StandIn, name: str) -> str:
    return stand_in.path.removesuffix(posixpath.normpath(name)).rstrip("/") or "."
