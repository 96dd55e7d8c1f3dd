import fcntl
import os
import signal
import subprocess
import sys
import tempfile
import time

import pytest

from gitverify.deadline import Deadline
from gitverify.errors import UsageError
from gitverify.schedule.workers import OUT_OF_MEMORY, OUT_OF_TIME, Finished, Workers


def items_of(job, **options):
    with Workers(1, Deadline(60), **options) as pool:
        pool.submit(job)
        return [item for _, item in pool.results()]


def start_a_child_and_hang(lock):
    """The child holds the lock for as long as it lives."""
    with open(lock, "w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        subprocess.Popen(["sleep", "600"], stdout=held)
    yield tempfile.mkdtemp()
    time.sleep(600)


def wait_until_unlocked(lock):
    with open(lock) as file:
        fcntl.flock(file, fcntl.LOCK_EX)


def test_jobs_run_in_order_and_may_be_added_while_reading():
    seen = []
    with Workers(1, Deadline(60)) as pool:
        first = pool.submit(lambda: iter("ab"))
        second = pool.submit(lambda: ["x" * 3_000_000])
        for handle, item in pool.results():
            seen.append((handle, item))
            if item == "a":
                third = pool.submit(lambda: ["c"])
    done = Finished(None)
    assert seen == [
        (first, "a"),
        (first, "b"),
        (first, done),
        (second, "x" * 3_000_000),
        (second, done),
        (third, "c"),
        (third, done),
    ]


def test_each_way_of_dying_has_its_cause():
    assert items_of(lambda: [1 // 0])[0].reason.startswith("ZeroDivisionError")
    assert "signal 9" in items_of(lambda: os.kill(os.getpid(), signal.SIGKILL))[0].reason
    assert "pickle" in items_of(lambda: [lambda: 0])[0].reason

    def hoard():
        yield len(held := b"x" * (64 << 20))
        time.sleep(600)
        yield held

    assert items_of(hoard, memory_limit=32 << 20)[-1] == Finished(OUT_OF_MEMORY)


def test_a_usage_error_reaches_the_parent():
    def job():
        raise UsageError("no compiler")

    with pytest.raises(UsageError, match="no compiler"):
        items_of(job)


def test_deep_recursion_through_c_has_enough_stack():
    def depth(n):
        return sum(map(depth, [n - 1])) + 1 if n else 0

    assert items_of(lambda: [depth(45_000)]) == [45_000, Finished(None)]


@pytest.mark.parametrize("ending", ["deadline", "cancel", "leave"])
def test_children_and_scratch_go_with_the_worker(tmp_path, ending):
    lock = tmp_path / "lock"
    deadline = Deadline(60)
    with Workers(1, deadline) as pool:
        hung = pool.submit(lambda: start_a_child_and_hang(lock))
        queued = pool.submit(list)
        results = pool.results()
        _, scratch = next(results)
        assert os.path.isdir(scratch)
        if ending == "deadline":
            deadline.end = 0
            assert list(results) == [(hung, Finished(OUT_OF_TIME)), (queued, Finished(OUT_OF_TIME))]
        elif ending == "cancel":
            pool.cancel(hung)
            assert list(results) == [(queued, Finished(None))]
    wait_until_unlocked(lock)
    assert not os.path.exists(scratch)


def test_a_worker_does_not_outlive_its_parent(tmp_path):
    lock = tmp_path / "lock"
    script = f"""if True:
        from test_workers import *
        with Workers(1, Deadline(600)) as pool:
            pool.submit(lambda: start_a_child_and_hang({str(lock)!r}))
            for _, scratch in pool.results():
                print(scratch, flush=True)
    """
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=os.path.dirname(__file__), stdout=subprocess.PIPE
    ) as parent:
        scratch = parent.stdout.readline().strip()
        assert os.path.isdir(scratch)
        parent.kill()
    wait_until_unlocked(lock)
    assert not os.path.exists(scratch)
