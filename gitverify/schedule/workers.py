"""A pool of killable workers, which is what makes a budget hard.

    with Workers(count, deadline) as pool:
        pool.submit(lambda: iter([1, 2]))
        for handle, item in pool.results():
            ...  # 1, 2, Finished(None)

Each job runs in a fresh fork, so it sees the parent's memory as it is when the job starts, and only
what it yields is pickled. A worker leads a process group: the programs it starts die with it,
unless they move to a group or session of their own.
"""

from __future__ import annotations

import gc
import os
import pickle
import resource
import selectors
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count as counter
from itertools import islice
from typing import Any, NamedTuple, NoReturn, Self

from gitverify.deadline import Deadline
from gitverify.errors import OutOfEffort, UsageError

OUT_OF_TIME = "out of time"
OUT_OF_EFFORT = "out of effort"
OUT_OF_MEMORY = "out of memory"
MEMORY_LIMIT = 750 << 20
"""What a worker may add. It is checked at intervals, so this leaves room to stay under 1 GB."""

_RECURSION_LIMIT = 100_000
_STACK_BYTES = 512 << 20
_WATCH_SECONDS = 0.05
_TURN_SECONDS = 0.1
_STARTED_FOR_EACH_CORE = 3
_OUT_OF_MEMORY_STATUS = 75
_HEADER_BYTES = 8
_MOST_REMOVALS = 10
_CANNOT_START = (
    f"cannot start a worker, which reserves {_STACK_BYTES >> 20} MB for its stack; "
    "raise the limit on address space (`ulimit -v`) or on processes (`ulimit -u`)"
)
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024

Job = Callable[[], Iterable[Any]]
_pipe_to_parent = -1


class Finished(NamedTuple):
    """A job's last item."""

    reason: str | None
    """None if the job ran to its end; otherwise what stopped it."""
    was_killed: bool = False
    """Whether a signal from elsewhere did, which need not happen again."""


class _Worker(NamedTuple):
    pid: int
    pipe: int
    scratch: str
    received: bytearray


class Workers:
    def __init__(
        self,
        count: int,
        deadline: Deadline,
        memory_limit: int = MEMORY_LIMIT,
        take_turns: bool = False,
    ) -> None:
        """If they `take_turns`, more jobs start, and all but `count` of them are kept paused."""
        self._most_started = _STARTED_FOR_EACH_CORE * count if take_turns else count
        self._count = count
        self._deadline = deadline
        self._memory_limit = memory_limit
        self._handles = counter()
        self._waiting: dict[int, Job] = {}
        self._running: dict[int, _Worker] = {}
        self._weights: dict[int, float] = {}
        self._turns: Counter[int] = Counter()
        self._active: list[int] = []
        self._turn = Deadline(0)
        self._arrived: deque[tuple[int, Any]] = deque()
        self._selector = selectors.PollSelector()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for handle in list(self._running):
            self._stop(handle)

    def submit(self, job: Job, weight: float = 1) -> int:
        """Queue a job. Jobs start in this order, while `results` is being read.

        Its turns are in proportion to its weight.
        """
        handle = next(self._handles)
        self._waiting[handle], self._weights[handle] = job, weight
        return handle

    def cancel(self, handle: int) -> None:
        """Drop a job, started or not. Nothing more is reported for it, not even `Finished`."""
        self._waiting.pop(handle, None)
        if handle in self._running:
            self._stop(handle)
        self._arrived = deque(entry for entry in self._arrived if entry[0] != handle)

    def results(self) -> Iterator[tuple[int, Any]]:
        """Each job's items as they come, then its `Finished`, until no job is left."""
        while self._arrived or self._running or self._waiting:
            if self._arrived:
                handle, item = self._arrived.popleft()
                if isinstance(item, UsageError):
                    raise item
                yield handle, item
            elif self._deadline.passed:
                self._expire()
            else:
                self._share_the_cores()
                is_crowded = len(self._running) + len(self._waiting) > self._count
                takes_turns = is_crowded and self._most_started > self._count
                self._receive(min(self._deadline.left, self._turn.left if takes_turns else 3600))

    def _share_the_cores(self) -> None:
        room = self._most_started - len(self._running)
        ready = [*self._running, *islice(self._waiting, room)]
        keeping = [handle for handle in self._active if handle in self._running]
        if self._turn.passed:
            self._turns.update(keeping)
            self._turn = Deadline(_TURN_SECONDS)
            keeping = []
        ready.sort(key=lambda h: (h not in keeping, self._turns[h] / self._weights[h], h))
        chosen = ready[: self._count]
        for handle in set(self._running).intersection(self._active).difference(chosen):
            self._signal(handle, signal.SIGSTOP)
        for handle in (handle for handle in chosen if handle not in self._active):
            if handle in self._waiting:
                self._start(handle)
            else:
                self._signal(handle, signal.SIGCONT)
        self._active = chosen

    def _signal(self, handle: int, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._running[handle].pid, number)

    def _start(self, handle: int) -> None:
        job = self._waiting.pop(handle)
        scratch = tempfile.mkdtemp(prefix="gitverify-")
        reading, writing = os.pipe()
        parent = os.getpid()
        _flush_output()
        pid = os.fork()
        if pid == 0:
            os.close(reading)
            _work(job, writing, scratch, parent, self._memory_limit)
        self._running[handle] = _Worker(pid, reading, scratch, bytearray())
        self._selector.register(reading, selectors.EVENT_READ, handle)
        os.close(writing)
        # Both sides do this, so that the group exists whichever runs first.
        with suppress(ProcessLookupError, PermissionError):
            os.setpgid(pid, pid)

    def _receive(self, timeout: float) -> None:
        for key, _ in self._selector.select(timeout):
            handle = key.data
            received = self._running[handle].received
            chunk = os.read(key.fd, 1 << 20)
            received += chunk
            for item in _take_items(received):
                self._arrived.append((handle, item))
                if isinstance(item, Finished):
                    self._stop(handle)
            if not chunk:
                status = self._stop(handle)
                self._arrived.append((handle, Finished(_cause_of_death(status), status < 0)))

    def _expire(self) -> None:
        self._receive(0)  # What was sent in time still counts.
        for handle in [*self._running, *self._waiting]:
            if handle in self._running:
                self._stop(handle)
            self._arrived.append((handle, Finished(OUT_OF_TIME)))
        self._waiting.clear()

    def _stop(self, handle: int) -> int:
        self._signal(handle, signal.SIGKILL)
        worker = self._running.pop(handle)
        _, status = os.waitpid(worker.pid, 0)
        self._selector.unregister(worker.pipe)
        os.close(worker.pipe)
        _remove(worker.scratch)
        return os.waitstatus_to_exitcode(status)


def tell(item: object) -> None:
    """From inside a job, this is the same as yielding the item."""
    payload = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
    with open(_pipe_to_parent, "wb", closefd=False) as stream:
        stream.write(len(payload).to_bytes(_HEADER_BYTES) + payload)


def _remove(scratch: str) -> None:
    """A dead worker's own workers can go on writing there until they notice."""
    for _ in range(_MOST_REMOVALS):
        shutil.rmtree(scratch, ignore_errors=True)
        if not os.path.exists(scratch):
            return
        time.sleep(_WATCH_SECONDS)


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT


def _take_items(received: bytearray) -> Iterator[Any]:
    while len(received) >= _HEADER_BYTES:
        end = _HEADER_BYTES + int.from_bytes(received[:_HEADER_BYTES])
        if len(received) < end:
            return
        yield pickle.loads(received[_HEADER_BYTES:end])
        del received[:end]


def _cause_of_death(status: int) -> str:
    if status == _OUT_OF_MEMORY_STATUS:
        return OUT_OF_MEMORY
    if status < 0:
        return f"the worker was killed by signal {-status} ({signal.strsignal(-status)})"
    return f"the worker exited with status {status}"


def _flush_output() -> None:
    sys.stdout.flush()
    sys.stderr.flush()


def _work(job: Job, pipe: int, scratch: str, parent: int, memory_limit: int) -> NoReturn:
    """Run the job on a thread with a deep stack, and keep watch until the parent kills us."""
    global _pipe_to_parent
    try:
        _pipe_to_parent = pipe
        memory_limit += _peak_memory()
        os.setpgid(0, 0)
        gc.freeze()  # Collecting the parent's objects would copy their pages.
        tempfile.tempdir = os.environ["TMPDIR"] = scratch
        sys.setrecursionlimit(_RECURSION_LIMIT)
        threading.stack_size(_STACK_BYTES)
        try:
            threading.Thread(target=_run, args=(job,), daemon=True).start()
        except RuntimeError:
            tell(UsageError(_CANNOT_START))
        while os.getppid() == parent:
            # An rlimit would be inherited, and sanitizers reserve terabytes of address space.
            if _peak_memory() > memory_limit:
                os._exit(_OUT_OF_MEMORY_STATUS)
            time.sleep(_WATCH_SECONDS)
        _remove(scratch)
        os.killpg(0, signal.SIGKILL)
    finally:
        os._exit(1)


def _run(job: Job) -> None:
    threading.stack_size(0)  # Timers need no deep stack.
    with suppress(BrokenPipeError):
        reason = None
        try:
            for item in job():
                tell(item)
        except UsageError as error:
            tell(error)
        except OutOfEffort:
            reason = OUT_OF_EFFORT
        except MemoryError:
            reason = OUT_OF_MEMORY
        except BaseException as error:
            if os.environ.get("GITVERIFY_DEBUG") == "1":
                sys.excepthook(type(error), error, error.__traceback__)
            reason = f"{type(error).__name__}: {error}"
        _flush_output()
        tell(Finished(reason))
