"""Small C projects held in memory, for the tests of the token-level front end."""

import json

from gitverify.build.build import Build
from gitverify.build.toolchain import Toolchain
from gitverify.effort import Effort
from gitverify.impact.impact import Impact
from gitverify.program.codebase import Codebase
from gitverify.schedule.compare import codebases_of
from gitverify.schedule.request import Request
from gitverify.schedule.versions import Versions
from gitverify.schema import from_json
from gitverify.settings import Settings
from gitverify.tree import Change, FileChange

TOOLCHAINS = {name: Toolchain((name,)) for name in ("cc", "gcc", "clang")}


class Files:
    def __init__(self, files):
        self.files = {path: text for path, text in files.items() if text is not None}

    def paths(self):
        return list(self.files)

    def read(self, path):
        content = self.files.get(path)
        return content.encode() if isinstance(content, str) else content


def codebase_of(files, scratch, compiler="cc", generated=None, **settings):
    generated = Files(generated) if generated else None
    return Codebase(
        Build(
            Files(files),
            TOOLCHAINS[compiler],
            from_json(Settings, json.dumps(settings)),
            generated,
            scratch,
        )
    )


def impact_of(before, changes, scratch, paths=(), renamed=None, seconds=60, **settings):
    """`changes` has the new content of files, or None for one that goes."""
    after = {**before, **changes}
    renamed = renamed or {}
    files = [FileChange(old, new) for old, new in renamed.items()]
    files += [
        FileChange(path if path in before else None, None if content is None else path)
        for path, content in changes.items()
        if path not in {*renamed, *renamed.values()}
    ]
    old, new = (codebase_of(side, scratch, **settings) for side in (before, after))
    return Impact(old, new, files, paths, Effort(seconds))


def versions_of(before, changes, scratch, **settings):
    """Every file in `changes` is in both versions."""
    files = [FileChange(path, path) for path in changes]
    change = Change(Files(before), Files({**before, **changes}), files)
    request = Request(from_json(Settings, json.dumps(settings)))
    return Versions(codebases_of(change, request, scratch), change.files, request, Effort(60))
