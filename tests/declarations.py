"""Properties as a user declares them, and their verdicts without a repository."""

import json

from projects import codebase_of

from gitverify.effort import Effort
from gitverify.schedule.properties.checking import Check, run_checks
from gitverify.schedule.properties.task import Task
from gitverify.schedule.request import Request
from gitverify.settings import PropertySettings


def table(name="p", file="a.c", **keys):
    """One `[[property]]` of .gitverify.toml."""
    lines = [
        f"{key} = {json.dumps(v)}\n" for key, v in {"name": name, "file": file, **keys}.items()
    ]
    return "[[property]]\n" + "".join(lines)


def outcome(scratch, source, parent=None, request=None, **keys):
    """Of a property of a.c."""
    new, old = (text and codebase_of({"a.c": text}, scratch) for text in (source, parent))
    check = Check(
        Task(PropertySettings(name="p", file="a.c", **keys), new, old, request or Request())
    )
    run_checks([check], Effort(30), lambda *_: None)
    return check.outcome
