"""C source as a lowered program: `program("int f(int x) { return x; }").function("f")`."""

import atexit
import shutil
import tempfile
from pathlib import Path

from projects import codebase_of

from gitverify.program.source import SourceProgram
from gitverify.semantics.concrete.case import Case
from gitverify.semantics.concrete.inputs import Inputs
from gitverify.semantics.concrete.linking import Links
from gitverify.semantics.concrete.machine import Machine
from gitverify.semantics.concrete.oracle import simplest

FILE = "a.c"
_SCRATCH = Path(tempfile.mkdtemp(prefix="gitverify-tests-"))
atexit.register(shutil.rmtree, _SCRATCH, ignore_errors=True)


def program(source, renames=None, **settings):
    """`source` is the text of a.c, whose statics have keys like `a.c:name`, or a dict of files."""
    files = source if isinstance(source, dict) else {FILE: source}
    codebase = codebase_of(files, _SCRATCH, **settings)
    codebase.focus_on(codebase.unit(next(iter(files))))
    return SourceProgram(codebase, renames)


def run(subject, function, *numbers):
    """The result of a function, or of the one with this key; or the fault that ends its run."""
    machine = Machine(Links(subject, []), Inputs(Case({}), simplest), 1_000_000)
    machine.run(subject.function(function) if isinstance(function, str) else function, numbers)
    return machine.failure.fault if machine.failure else machine.results[0]
