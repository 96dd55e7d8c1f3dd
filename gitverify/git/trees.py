"""The kinds of `Tree`: git's objects, a folder on disk, and either with some files replaced."""

from __future__ import annotations

import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

import pygit2

from gitverify.errors import UsageError
from gitverify.git.repository import FOLDER_MODE, LINK_MODE, Listing, Repository
from gitverify.limits import MOST_TREE_ENTRIES
from gitverify.sources import is_submodule
from gitverify.tree import Stored, blobs_of, held

_MOST_LINKS = 40
_DATABASE = "compile_commands.json"


class Snapshot(ABC):
    """A tree that follows symbolic links itself, so that none can lead out of it."""

    @abstractmethod
    def entries(self) -> Iterator[tuple[str, bool]]:
        """Each file and link, with whether it is a link."""

    @abstractmethod
    def link(self, path: str) -> str | None:
        """The target of a link. No folder of `path` is a link."""

    @abstractmethod
    def content(self, path: str) -> bytes | None:
        """The content of a regular file. No folder of `path` is a link."""

    @cached_property
    def _entries(self) -> dict[str, bool]:
        return dict(sorted(self.entries()))

    def paths(self) -> Sequence[str]:
        return list(self._entries)

    def links(self) -> list[str]:
        return [path for path, is_link in self._entries.items() if is_link]

    def read(self, path: str) -> bytes | None:
        real = self.resolve(path)
        return self.content(real) if real else None

    def resolve(self, path: str) -> str | None:
        """`path` with no links or dots, or None if it leaves the tree or goes round in circles."""
        if path.startswith("/"):
            return None
        real: list[str] = []
        ahead = path.split("/")[::-1]
        followed = 0
        while ahead:
            name = ahead.pop()
            if name == "..":
                if not real:
                    return None
                real.pop()
            elif name not in ("", "."):
                target = self.link("/".join([*real, name]))
                if target is None:
                    real.append(name)
                elif target.startswith("/") or (followed := followed + 1) > _MOST_LINKS:
                    return None
                else:
                    ahead += target.split("/")[::-1]
        return "/".join(real)


class StoredTree(Snapshot):
    """A tree object, or the empty tree."""

    def __init__(self, repository: Repository, id: pygit2.Oid | None) -> None:
        self._repository = repository
        self._id = id
        self._ids: dict[str, pygit2.Oid] = {}
        """Of the regular files that have been listed."""

    def entries(self) -> Iterator[tuple[str, bool]]:
        return (entry for entry in self._differences(None) if not is_submodule(entry[0]))

    def link(self, path: str) -> str | None:
        mode, id = self._find(path)
        return os.fsdecode(self._repository.blob(id)) if id and mode == LINK_MODE else None

    def content(self, path: str) -> bytes | None:
        mode, id = self._find(path)
        return self._repository.blob(id) if id and mode not in (LINK_MODE, FOLDER_MODE) else None

    def read(self, path: str) -> bytes | None:
        # A lookup in git's trees never crosses a link, so a hit needs no resolving.
        return self.content(path) or super().read(path)

    def blobs(self, is_wanted: Callable[[str], bool], folder: str | None) -> Iterator[Stored]:
        for path in self._entries if folder is None else self._children(folder):
            if is_wanted(path) and (id := self._ids.get(path) or self.blob_id(path)):
                yield Stored(path, id, partial(self._repository.blob, id))

    def _children(self, folder: str) -> list[str]:
        mode, id = self._find(folder) if folder else (FOLDER_MODE, self._id)
        return sorted(
            posixpath.join(folder, name) for name in self._list(id) if mode == FOLDER_MODE
        )

    def blob_id(self, path: str) -> pygit2.Oid | None:
        """What `read` would give, without reading it."""
        mode, id = self._find(self.resolve(path) or "")
        return None if mode == FOLDER_MODE else id

    def has_submodule(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return posixpath.join(folder, f"{name}/") in self._children(folder)

    def size(self, path: str) -> int:
        id = self.blob_id(path)
        return self._repository.blob_size(id) if id else 0

    def differing_from(self, other: StoredTree) -> list[str]:
        return [path for path, _ in self._differences(other._id)]

    def _list(self, id: pygit2.Oid | None) -> Listing:
        return self._repository.listing(id) if id else {}

    def _find(self, path: str) -> tuple[int, pygit2.Oid | None]:
        mode, id = FOLDER_MODE, self._id
        for name in path.split("/"):
            mode, id = self._list(id if mode == FOLDER_MODE else None).get(name, (0, None))
        return mode, id

    def _differences(self, base: pygit2.Oid | None) -> Iterator[tuple[str, bool]]:
        """The entries that differ, without opening folders that are the same."""
        folders = [(base, self._id, "")]
        seen = 0
        while folders:
            old, new, prefix = folders.pop()
            before, after = self._list(old), self._list(new)
            names = before.keys() | after.keys()
            # A few tree objects that name one another can stand for billions of files.
            if (seen := seen + len(names)) > MOST_TREE_ENTRIES:
                raise UsageError(
                    f"the commit has more than the limit of {MOST_TREE_ENTRIES:,} files and "
                    "folders; compare one folder's checkouts with --no-index OLD NEW"
                )
            for name in names:
                old_mode, old_id = before.get(name, (0, None))
                new_mode, new_id = after.get(name, (0, None))
                if old_id == new_id and (old_mode == LINK_MODE) == (new_mode == LINK_MODE):
                    continue
                if FOLDER_MODE in (old_mode, new_mode):
                    folders.append(
                        (
                            old_id if old_mode == FOLDER_MODE else None,
                            new_id if new_mode == FOLDER_MODE else None,
                            f"{prefix}{name}/",
                        )
                    )
                if new_id and new_mode not in (FOLDER_MODE, LINK_MODE):
                    self._ids[prefix + name] = new_id
                if old_mode not in (0, FOLDER_MODE) or new_mode not in (0, FOLDER_MODE):
                    yield prefix + name, new_mode == LINK_MODE


class FolderTree(Snapshot):
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()

    def read(self, path: str) -> bytes | None:
        content = super().read(path)
        if content is None and path in (_DATABASE, f"build/{_DATABASE}"):
            # By custom it is a link into an out-of-tree build. No other file is read that way.
            real = Path(os.path.realpath(self._root / path))
            return read_file(real) if real.name == _DATABASE and real.is_file() else None
        return content

    def entries(self) -> Iterator[tuple[str, bool]]:
        folders = [""]
        while folders:
            folder = folders.pop()
            # One unreadable folder of build output should not stop the run.
            if not os.access(self._root / folder, os.R_OK | os.X_OK):
                continue
            for entry in os.scandir(self._root / folder):
                if entry.name == ".git":
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{folder}{entry.name}/")
                else:
                    yield folder + entry.name, entry.is_symlink()

    def has_submodule(self, path: str) -> bool:
        return os.path.lexists(self._root / path / ".git")

    def link(self, path: str) -> str | None:
        place = self._root / path
        if not os.path.islink(place):
            return None
        target = os.readlink(place)
        return os.path.relpath(target, place.parent) if os.path.isabs(target) else target

    def content(self, path: str) -> bytes | None:
        place = self._root / path
        return read_file(place) if os.path.isfile(place) and not place.is_symlink() else None


class PatchedTree(Snapshot):
    """`base`, with the named paths taken from another tree, or absent where that is None."""

    def __init__(self, base: Snapshot, patches: Mapping[str, Snapshot | None]) -> None:
        self._base = base
        self._patches = patches

    def entries(self) -> Iterator[tuple[str, bool]]:
        yield from (entry for entry in self._base.entries() if entry[0] not in self._patches)
        for path, source in self._patches.items():
            if source and (
                (is_link := bool(source.link(path))) or source.content(path) is not None
            ):
                yield path, is_link

    def blobs(self, is_wanted: Callable[[str], bool], folder: str | None) -> list[Stored]:
        found = [b for b in blobs_of(self._base, is_wanted, folder) if b.path not in self._patches]
        for path in filter(is_wanted, self._patches):
            if folder in (None, posixpath.dirname(path)) and (content := self.read(path)):
                found.append(held(path, content))
        return sorted(found, key=lambda blob: blob.path)

    def link(self, path: str) -> str | None:
        source = self._patches.get(path, self._base)
        return source.link(path) if source else None

    def content(self, path: str) -> bytes | None:
        source = self._patches.get(path, self._base)
        return source.content(path) if source else None


class LoneFile(FolderTree):
    """One source file under a name of our choosing. Its folder supplies headers and no other C."""

    def __init__(self, file: Path, name: str) -> None:
        super().__init__(file.parent)
        self._name = name
        self._content = read_file(file)

    def entries(self) -> Iterator[tuple[str, bool]]:
        yield self._name, False
        for header in (*self._root.glob("*.h"), *self._root.glob("*/*.h")):
            yield header.relative_to(self._root).as_posix(), header.is_symlink()

    def link(self, path: str) -> str | None:
        return None if path == self._name else super().link(path)

    def content(self, path: str) -> bytes | None:
        return self._content if path == self._name else super().content(path)


def read_file(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
