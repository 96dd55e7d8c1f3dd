"""Changes verified on the workers of a Dask cluster, which need no copy of the repository.

A worker gets the files: one whole version, which many tasks share, and what differs from it. It
returns what it read along with the verdicts, as for the cache. They count only if this machine
would have read the same; otherwise the change is verified here.
"""

from __future__ import annotations

import math
import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, NamedTuple

from gitverify.app import host
from gitverify.app.cache import holds, is_reusable
from gitverify.app.judging import Judgement, Task
from gitverify.app.pool import Outcome, Pool, caught, next_outcome, quietly, warm_up
from gitverify.app.readings import may_matter
from gitverify.app.steps import Step
from gitverify.deadline import Deadline
from gitverify.errors import UsageError
from gitverify.git.trees import StoredTree
from gitverify.schedule.workers import Workers
from gitverify.sources import is_c
from gitverify.tree import Change, Tree

Files = dict[str, bytes | None]
"""None for a file that is listed but not sent."""

_CONNECTING_SECONDS = 15
_LARGEST_NON_C = 1 << 20
_LARGEST_PATCH = 1 << 20


class _Patch(NamedTuple):
    files: Files
    deleted: list[str]


class _SentTree:
    def __init__(self, base: Files, patch: _Patch) -> None:
        self._files = base | patch.files
        for path in patch.deleted:
            del self._files[path]

    def paths(self) -> Sequence[str]:
        return sorted(self._files)

    def read(self, path: str) -> bytes | None:
        return self._files.get(path)


@contextmanager
def connected(address: str, warn: Callable[[str], None]) -> Iterator[Pool]:
    try:
        import distributed
    except ImportError:
        raise UsageError("--cluster needs Dask: pip install 'gitverify[cluster]'") from None
    dask: Any = distributed
    if not address.strip():
        raise UsageError("--cluster takes the address of a Dask scheduler, as in tcp://HOST:8786")
    try:
        client = dask.Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"no Dask scheduler answers at `{address}`: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECTING_SECONDS)
        except TimeoutError:
            raise UsageError(f"the cluster has no worker; run `dask worker {address}`") from None
        yield _Cluster(client, dask.as_completed(loop=client.loop), warn)


class _Cluster:
    def __init__(self, client: Any, arrivals: Any, warn: Callable[[str], None]) -> None:
        self.width = max(sum(client.nthreads().values()), 1)
        self._client = client
        self._arrivals = arrivals
        self._warn = warn
        self._steps: dict[Any, Step] = {}
        self._base: tuple[Tree, Any] | None = None

    def submit(self, step: Step) -> None:
        assert step.task
        if not is_reusable(step.task):
            raise UsageError("--cluster takes no --repro and no outside verifier")
        change = step.task.change
        patches = self._base and [_patch(self._base[0], tree) for tree in (change.old, change.new)]
        if not self._base or not patches or _size(patches[0].files) > _LARGEST_PATCH:
            packed = zlib.compress(pickle.dumps(_whole(change)))
            # Unlike scattered data, a task's result outlives the worker that holds it.
            self._base = change.old, self._client.submit(bytes, packed)
            patches = [_patch(change.old, tree) for tree in (change.old, change.new)]
        order = (patches, change.files, step.task[1:], _identity(step.request.compiler))
        future = self._client.submit(_verify, self._base[1], pickle.dumps(order), pure=False)
        self._steps[future] = step
        self._arrivals.add(future)

    def next_finished(self) -> tuple[Step, Outcome]:
        future = next(self._arrivals)
        step = self._steps.pop(future)
        self.width = max(sum(self._client.nthreads().values()), 1)
        try:
            outcome = future.result()
        except Exception as error:
            outcome = error
        if isinstance(outcome, UsageError):
            return step, outcome
        if isinstance(outcome, Exception):
            reason = f"its worker failed ({type(outcome).__name__}: {outcome})"
        elif holds(outcome.basis, step.revision.change):
            return step, outcome
        else:
            reason = "its worker had other system headers, or lacked a file"
        self._warn(f"{(step.revision.new or 'the change')[:7]} is verified here, since {reason}")
        return step, _in_a_fork(lambda: step.verify(step.request.jobs, quietly))


def _files(tree: Tree, paths: Iterable[str]) -> Files:
    def sent(path: str) -> bytes | None:
        content = tree.read(path) if may_matter(path) else None
        return content if is_c(path) or len(content or b"") <= _LARGEST_NON_C else None

    return {path: sent(path) for path in paths}


def _size(files: Files) -> int:
    return sum(len(content or b"") for content in files.values())


def _whole(change: Change) -> tuple[Files, Files | None]:
    """The old version, and what the work tree may add to it. Its other files stay private."""
    base, disk = _files(change.old, change.old.paths()), change.generated
    if disk is None:
        return base, None
    headers = (path for path in disk.paths() if is_c(path) and not path.endswith(".c"))
    wanted = (*headers, "compile_commands.json", "build/compile_commands.json")
    return base, {path: disk.read(path) for path in wanted}


def _patch(base: Tree, tree: Tree) -> _Patch:
    if isinstance(base, StoredTree) and isinstance(tree, StoredTree):
        differing = set(tree.differing_from(base))
    else:
        differing = set() if tree is base else {*base.paths(), *tree.paths()}
    present = differing.intersection(tree.paths()) if differing else set()
    return _Patch(_files(tree, present), sorted(differing - present))


@cache
def _identity(command: tuple[str, ...]) -> tuple[str, host.Compiler | None]:
    return host.tool_digest(), host.ask_compiler(command)


@lru_cache(maxsize=2)
def _unpacked(packed: bytes) -> Any:
    warm_up()
    return pickle.loads(zlib.decompress(packed))


def _verify(packed: bytes, order: bytes) -> Outcome:
    """Runs on a worker."""
    patches, files, (request, *scope), (tool, compiler) = pickle.loads(order)
    own_tool, own_compiler = _identity(request.compiler)
    if own_tool != tool:
        return UsageError("a worker has another version of gitverify or of its solvers")
    if own_compiler is None or own_compiler != compiler:
        return UsageError(f"a worker's `{' '.join(request.compiler)}` is missing, or another one")
    base, disk = _unpacked(packed)
    old, new = (_SentTree(base, patch) for patch in patches)
    change = Change(old, new, files, None if disk is None else _SentTree(disk, _Patch({}, [])))
    task = Task(change, request._replace(jobs=1), *scope)
    return _in_a_fork(lambda: task.judge_with_basis(compiler, Deadline(request.budget), quietly))


def _in_a_fork(verify: Callable[[], Judgement]) -> Outcome:
    with Workers(1, Deadline(math.inf)) as workers:
        workers.submit(caught(verify))
        return next_outcome(workers)[1]
