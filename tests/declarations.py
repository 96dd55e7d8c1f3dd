"""Properties as a user declares them, and their verdicts without a repository."""

import json

from projects import codebase_of

from gitverify.deadline import Deadline
from gitverify.schedule.properties.checking import Check
from gitverify.schedule.properties.task import Task
from gitverify.schedule.request import Request
from gitverify.schedule.scheduler import Scheduler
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
    asked = check.task.request._replace(jobs=2, insists=True)
    Scheduler(asked, asked.effort, Deadline(600), lambda *_: None).discharge([check])
    return check.outcome
