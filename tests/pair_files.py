"""The cases in pairs/. Each file has shared text, and then versions of a function `f`.

`// new` is equivalent to `// old`. `// broken` differs on some input. `// unprovable` is not
equivalent either, but no run can show it.
"""

import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

from gitverify.effort import Effort
from gitverify.schedule.compare import codebases_of
from gitverify.schedule.ladder import Ladder
from gitverify.schedule.request import Request
from gitverify.schedule.versions import Versions
from gitverify.settings import Settings
from gitverify.tree import Change, FileChange

HEADERS = "".join(f"#include <{name}.h>\n" for name in ("math", "stdarg", "stdlib", "string"))


def _read(path):
    shared, *parts = re.split(r"(?m)^// (old|new|broken|unprovable)\n", path.read_text())
    return {
        name: HEADERS + shared + text for name, text in zip(parts[::2], parts[1::2], strict=True)
    }


PAIRS = {path.stem: _read(path) for path in sorted(Path(__file__).with_name("pairs").glob("*.c"))}


class OneFile:
    def __init__(self, text):
        self._content = text.encode()

    def paths(self):
        return ["a.c"]

    def read(self, path):
        return self._content if path == "a.c" else None


@contextmanager
def versions_of(old, new, verifier="auto", **settings):
    change = Change(OneFile(old), OneFile(new), [FileChange("a.c", "a.c")])
    request = Request(Settings(**settings), function="f", verifier=verifier)
    with tempfile.TemporaryDirectory() as scratch:
        yield Versions(
            codebases_of(change, request, Path(scratch)), change.files, request, Effort(60)
        )


def climb(old, new, rungs, seconds, verifier="auto", **settings):
    """The last verdict of some rungs of the ladder, in this process."""
    with versions_of(old, new, verifier, **settings) as versions:
        ladder = Ladder(versions, versions.impact.find("f")[0], Effort(60))
        return [*ladder.climb(rungs, Effort(seconds))][-1]
