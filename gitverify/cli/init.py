"""`init`: write a settings file to start from."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from gitverify.build.build import Build
from gitverify.build.toolchain import Toolchain
from gitverify.cli import options
from gitverify.errors import UsageError
from gitverify.git import revisions
from gitverify.git.repository import Repository
from gitverify.program.codebase import Codebase
from gitverify.program.guesses import Guesses, guess
from gitverify.settings import FILE_NAME, Settings

_MOST_REMARKS = 10
_EXAMPLES = """
# What every caller of a function guarantees.
# [[function]]
# name = "average"
# requires = "count > 0"

# A property that `git verify check` proves, and that each later commit must keep.
# [[property]]
# name = "items-are-ordered"
# file = "src/items.c"
# function = "compare_items"
# preset = "comparator"
"""


def init(cc: options.Compiler = None) -> None:
    """Write a .gitverify.toml that shows what gitverify guesses about this project.

    Every setting in it is commented out. An existing file is left alone.
    """
    repository = Repository()
    change = revisions.work_tree(repository).change
    assert repository.root
    target = repository.root / FILE_NAME
    if target.exists() or target.is_symlink():
        raise UsageError(f"{FILE_NAME} exists already; move it away to start afresh")
    toolchain = Toolchain(options.compiler_command(cc))
    with tempfile.TemporaryDirectory(prefix="gitverify-") as scratch:
        guesses = guess(
            Codebase(Build(change.new, toolchain, Settings(), change.generated, Path(scratch)))
        )
    try:
        with target.open("x", encoding="utf-8") as file:
            file.write("".join(f"{_comment(line)}\n" for line in _lines(guesses)) + _EXAMPLES)
    except OSError as error:
        raise UsageError(f"cannot write {FILE_NAME}: {error.strerror}") from None
    print(f"Wrote {FILE_NAME}. Uncomment what you need, and commit it.")


def setting(key: str, value: list[str] | str) -> str:
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"


def _comment(line: str) -> str:
    """A file's name may hold a line break, which would end the comment."""
    return line and "# " + "".join(each if each.isprintable() else "?" for each in line)


def _lines(guesses: Guesses) -> Iterator[str]:
    yield from ("Settings for `git verify`. All are optional.", "")
    if guesses.remarks:
        yield "When the sources were read:"
        yield from (*(f"- {remark}" for remark in guesses.remarks[:_MOST_REMARKS]), "")
    found = "These were guessed." if guesses.include else "None was needed."
    yield from (f"Folders to search for headers. {found}", setting("include", guesses.include), "")
    yield from (
        "Macros that the build defines, as NAME or NAME=VALUE.",
        setting("define", guesses.define),
        "",
    )
    yield from ("Files whose functions get no verdict.", setting("exclude", guesses.exclude), "")
    yield 'Signed overflow is a fault ("c"), wraps ("wrap") or cannot happen ("unbounded").'
    yield setting("integers", "c")
    for macro in guesses.optional:
        yield from ("", f"Check every commit with {macro} too.", "[[configuration]]")
        yield from (setting("name", macro.lower()), setting("define", [macro]))
