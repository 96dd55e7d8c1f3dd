"""What the paths of a source tree say: which files are tests, for other targets, or near."""

from __future__ import annotations

import fnmatch
import os
import posixpath
import re
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cached_property

from gitverify.build.toolchain import Toolchain
from gitverify.limits import MOST_SOURCE_MEGABYTES
from gitverify.tree import Tree

SOURCE_SUFFIXES = (".c", ".h", ".inc", ".inl", ".def", ".tbl", ".incl", ".ch")
TOO_LARGE = f"the file is larger than the limit of {MOST_SOURCE_MEGABYTES} MB"
_ARCHITECTURE = re.compile(
    r"(?:^|/)(aarch32|aarch64|arm|i386|loongarch64|m68k|microblaze|mips|mips64|mipsn32|or1k|powerpc"
    r"|powerpc64|riscv32|riscv64|s390x|sh|x32|x86_64)(?=/)"
)
_AMBIGUOUS = ("arm", "sh")
_MANY_PROCESSORS = 6
_TEST = re.compile(r"(?:^|[/_-])(?:tests?|testing|mocks?)[/_.-]", re.IGNORECASE)
_ACCESSORY = re.compile(
    r"(?:^|[/_-])(?:examples?|samples?|demos?|fuzz(?:ers?|ing)?|bench(?:es|marks?)?|contrib)[/_.-]",
    re.IGNORECASE,
)


def is_test(path: str) -> bool:
    return _TEST.search(path) is not None


def is_auxiliary(path: str) -> bool:
    """Whether a file is a test, an example or the like, which the product does not link."""
    return is_test(path) or _ACCESSORY.search(path) is not None


def is_inside(path: str) -> bool:
    return not path.startswith("/") and ".." not in path.split("/")


def closeness(one: str, other: str) -> int:
    """Higher for files whose folders are fewer steps apart."""
    return 100 * _shared_folders(one, other) - one.count("/") - other.count("/")


def _shared_folders(one: str, other: str) -> int:
    return len(posixpath.commonprefix([one.split("/")[:-1], other.split("/")[:-1]]))


def _matching(names: Collection[str], pattern: str) -> list[str]:
    if "*" in pattern or "?" in pattern or "[" in pattern:
        return fnmatch.filter(names, pattern)
    return [pattern] if pattern in names else []


class Layout:
    def __init__(self, tree: Tree, toolchain: Toolchain) -> None:
        self._tree = tree
        self._toolchain = toolchain
        self._contents: dict[str, bytes | None] = {}

    def read(self, path: str) -> bytes | None:
        if path not in self._contents:
            self._contents[path] = self._tree.read(path) if is_inside(path) else None
        return self._contents[path]

    def text(self, path: str) -> str | None:
        """A build file, however it was saved."""
        content = self.read(path)
        if content is None or self.is_too_large(path):
            return None
        return os.fsdecode(content.removeprefix(BOM_UTF8)).replace("\r\n", "\n")

    def is_too_large(self, path: str) -> bool:
        return len(self.read(path) or b"") > MOST_SOURCE_MEGABYTES << 20

    @cached_property
    def paths(self) -> list[str]:
        return sorted(filter(is_inside, self._tree.paths()))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in self.paths:
            index[path.rpartition("/")[2]].append(path)
        return dict(index)

    def named(self, name: str) -> list[str]:
        """The files with this last component."""
        return self._by_name.get(name, [])

    @cached_property
    def _children(self) -> dict[str, dict[str, None]]:
        children: dict[str, dict[str, None]] = {}
        for path in self.paths:
            while path:
                path, _, name = path.rpartition("/")
                is_known = path in children
                children.setdefault(path, {})[name] = None
                if is_known:
                    break
        return children

    def glob(self, pattern: str) -> list[str]:
        """The files and folders that match, as the shell would find them."""
        found = [""]
        for part in posixpath.normpath(pattern).split("/"):
            if part != ".":
                found = [
                    posixpath.join(folder, name)
                    for folder in found
                    for name in _matching(self._children.get(folder, {}), part)
                ]
        return sorted(path or "." for path in found)

    def ending_in(self, name: str, near: str) -> list[str]:
        """This target's files whose paths end in `name`, the likeliest for `near` first."""
        same_name = self.named(name.rpartition("/")[2])
        return self.ranked([path for path in same_name if f"/{path}".endswith(f"/{name}")], near)

    def ranked(self, paths: list[str], near: str) -> list[str]:
        def rank(path: str) -> tuple[bool, bool, bool, int, bool, int, str]:
            return (
                host.is_alien(path) and not host.is_alien(near),
                is_auxiliary(path) and not is_auxiliary(near),
                self._processor_of(path) is None,
                -_shared_folders(path, near),
                not host.is_named_in(path),
                -closeness(path, near),
                path,
            )

        host = self._toolchain.host
        return sorted((path for path in paths if not self.is_foreign(path)), key=rank)

    def is_foreign(self, path: str) -> bool:
        """Whether a file is in the folder of another processor."""
        return self._processor_of(path) not in (None, self.architecture)

    def _processor_of(self, path: str) -> str | None:
        ports = self._ports
        found = _ARCHITECTURE.finditer(path) if ports else ()
        return next((each[1] for each in found if path[: each.end()] in ports), None)

    @cached_property
    def architecture(self) -> str:
        """The compiler's target if the tree has folders for it, or else the one with the most."""
        present, own = Counter(self._ports.values()), self._toolchain.architecture
        if own in present:
            return own
        return max(sorted(present), key=lambda name: ("64" in name, present[name]), default=own)

    @property
    def has_processor_folders(self) -> bool:
        return bool(self._ports)

    @cached_property
    def _ports(self) -> dict[str, str]:
        """The folders for single processors. A lone one may be named for something else."""
        folders = {path.rpartition("/")[0] + "/" for path in self.paths}
        found = {f[: m.end()]: m[1] for f in folders for m in _ARCHITECTURE.finditer(f)}
        beside = Counter(map(posixpath.dirname, found))
        is_many_sided = len(set(found.values())) >= _MANY_PROCESSORS
        return {
            folder: name
            for folder, name in found.items()
            if is_many_sided or beside[posixpath.dirname(folder)] > 1 or name not in _AMBIGUOUS
        }

    @cached_property
    def is_freestanding(self) -> bool:
        """Whether the tree is itself a C library, with standard headers of its own."""
        headers = (self.read(f"include/{name}.h") for name in ("stddef", "stdio", "stdlib"))
        return None not in headers
