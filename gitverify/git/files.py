"""From paths that may differ to the files that do: renames and links included."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from posixpath import basename

from gitverify.errors import UsageError
from gitverify.git.trees import Snapshot, StoredTree
from gitverify.limits import MOST_LOADED_MEGABYTES
from gitverify.sources import cannot_be_c, is_c, is_submodule
from gitverify.tree import FileChange

_RENAME_SIMILARITY = 0.5


def changed_files(old: Snapshot, new: Snapshot, candidates: Iterable[str]) -> list[FileChange]:
    paths = set(candidates)
    submodules = [*filter(is_submodule, paths)]
    paths.difference_update(submodules)
    # Only included files need their other names, and finding those walks the whole tree.
    if any(not path.endswith(".c") and not cannot_be_c(path) for path in paths):
        paths |= {*_other_names(old, paths), *_other_names(new, paths)}
    files, deleted, added = [FileChange(path, path) for path in submodules], [], []
    for path in sorted(paths):
        before, after = _contents(old, new, path)
        if before == after:
            continue
        if before is None:
            added.append(path)
        elif after is None:
            deleted.append(path)
        else:
            files.append(FileChange(path, path))
    renames = _renames(old, new, [*filter(is_c, deleted)], [*filter(is_c, added)])
    renamed_from = {target: source for source, target in renames.items()}
    files += [FileChange(renamed_from.get(path), path) for path in added]
    files += [FileChange(path, None) for path in deleted if path not in renames]
    return sorted(files, key=lambda file: file.new or file.old or "")


def _contents(old: Snapshot, new: Snapshot, path: str) -> tuple[object, object]:
    """Or ids that stand for them: an asset may be huge, or absent from a partial clone."""
    if isinstance(old, StoredTree) and isinstance(new, StoredTree) and not is_c(path):
        return old.blob_id(path), new.blob_id(path)
    for tree in (old, new):
        size = tree.size(path) if is_c(path) and isinstance(tree, StoredTree) else 0
        if size > MOST_LOADED_MEGABYTES << 20:
            raise UsageError(f"{path} is larger than the limit of {MOST_LOADED_MEGABYTES} MB")
    return old.read(path), new.read(path)


def _other_names(tree: Snapshot, paths: set[str]) -> Iterator[str]:
    """The names under which links show changed files, and all that a changed link shows."""
    for link in tree.links():
        if not (target := tree.resolve(link)):
            continue
        if link in paths:
            shown: Iterable[str] = tree.paths()
        else:
            # A .c file is verified under its own name, and once is enough.
            shown = (path for path in (*paths, target) if not path.endswith(".c"))
        for path in shown:
            if f"{path}/".startswith(f"{target}/"):
                yield link + path.removeprefix(target)


def _renames(
    old: Snapshot, new: Snapshot, deleted: Sequence[str], added: Sequence[str]
) -> dict[str, str]:
    """Pair files that share at least half of their lines, the most alike first."""
    if not deleted or not added:
        return {}
    holders = defaultdict(list)
    sizes = {}
    for source in deleted:
        lines = _lines(old, source)
        sizes[source] = len(lines)
        for line in lines:
            holders[line].append(source)
    pairs = []
    for target in added:
        lines = _lines(new, target)
        shared: Counter[str] = Counter()
        for line in lines:
            shared.update(holders.get(line, ()))
        for source, count in shared.items():
            if (similarity := count / max(sizes[source], len(lines))) >= _RENAME_SIMILARITY:
                pairs.append((similarity, basename(source) == basename(target), source, target))
    renames: dict[str, str] = {}
    taken = set()
    for _, _, source, target in sorted(pairs, reverse=True):
        if source not in renames and target not in taken:
            renames[source] = target
            taken.add(target)
    return renames


def _lines(tree: Snapshot, path: str) -> set[bytes]:
    return set(map(bytes.strip, (tree.read(path) or b"").splitlines())) - {b""}
