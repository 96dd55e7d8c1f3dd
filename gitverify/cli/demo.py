"""The repository that `git verify demo` verifies."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from gitverify.app.run import Run
from gitverify.cli import options
from gitverify.cli.invocation import Invocation, write
from gitverify.git import revisions
from gitverify.git.repository import Repository, run_git
from gitverify.schedule.request import DEFAULT_BUDGET, Request

_FILE = "sensor.c"
_FIRST_VERSION = """\
#include <stdint.h>

struct window {
    uint32_t total;
    uint32_t count;
};

int is_power_of_two(uint32_t size)
{
    int bits = 0;
    for (int i = 0; i < 32; i++)
        bits += (size >> i) & 1;
    return bits == 1;
}

int clamp(int reading, int limit)
{
    if (reading > limit)
        return limit;
    if (reading < 0)
        return 0;
    return reading;
}

uint32_t average(const struct window *w)
{
    if (w->count == 0)
        return 0;
    return w->total / w->count;
}

unsigned per_second(unsigned events, unsigned seconds)
{
    return events / seconds;
}

void settle(void)
{
    __asm__ volatile("nop");
}

int legacy_id(void)
{
    return 7;
}
"""

# Each commit is its message and the replacements that it makes.
_COMMITS: dict[str, dict[str, str]] = {
    "Refactor the arithmetic": {
        """\
    int bits = 0;
    for (int i = 0; i < 32; i++)
        bits += (size >> i) & 1;
    return bits == 1;
""": "    return size && !(size & (size - 1));\n",
        """\
    if (reading > limit)
        return limit;
    if (reading < 0)
        return 0;
    return reading;
""": "    return reading < 0 ? 0 : reading > limit ? limit : reading;\n",
        "if (w->count == 0)": "if (w->total == 0)",
    },
    "Survive an empty interval, and let the bus settle": {
        "return events / seconds;": "return seconds ? events / seconds : 0;",
        '"nop"': '"nop; nop"',
        "int legacy_id(void)\n{\n    return 7;\n}\n": (
            "void reset(struct window *w)\n{\n    w->total = 0;\n    w->count = 0;\n}\n"
        ),
    },
}


@contextmanager
def demo_repository() -> Iterator[tuple[Repository, str]]:
    """The repository, and the range to verify in it."""
    # The user's own repository, hooks and signing keys have no part in this one.
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        del os.environ[name]
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    identity = ("-c", "user.name=gitverify", "-c", "user.email=gitverify@localhost")
    with tempfile.TemporaryDirectory(prefix="gitverify-demo-") as scratch:
        folder = Path(scratch)
        run_git("init", folder=folder)
        source = _FIRST_VERSION
        for message, replacements in {"Add the sensor library": {}, **_COMMITS}.items():
            for before, after in replacements.items():
                source = source.replace(before, after)
            (folder / _FILE).write_text(source)
            run_git("add", "--force", _FILE, folder=folder)
            run_git(*identity, "commit", "-m", message, folder=folder)
        yield Repository(folder), f"HEAD~{len(_COMMITS)}..HEAD"


def demo(
    context: typer.Context,
    format: options.Format = "text",
    budget: options.Budget = DEFAULT_BUDGET,
    cc: options.Compiler = None,
) -> None:
    """Build a small temporary repository and verify its commits, to show each verdict."""
    invocation: Invocation = context.obj
    request = Request(
        compiler=options.compiler_command(cc), budget=budget, jobs=options.all_cores(), cache=False
    )
    run = Run(request, invocation.messages.progress, invocation.warn)
    with demo_repository() as (repository, span):
        if format == "text":
            print(f"In a temporary repository:\n$ git verify {span}\n")
        reports = run.reports(revisions.committed(repository, span), draws=format == "html")
        write(reports, format, invocation.messages)
