"""The request of a hook or the Action, which nobody types options for."""

import math

from gitverify.cli import options
from gitverify.errors import UsageError
from gitverify.git.repository import configured
from gitverify.git.revisions import Revision
from gitverify.schedule.request import DEFAULT_BUDGET, Request
from gitverify.settings import Settings, load_settings


def standing_request(budget: str | None, cc: str | None) -> Request:
    return Request(
        compiler=options.compiler_command(cc),
        budget=_seconds(budget or configured("verify.budget")),
        jobs=options.all_cores(),
    )


def settings_of(revision: Revision) -> Settings:
    return load_settings([revision.change.new, revision.change.generated])


def _seconds(text: str) -> float:
    try:
        seconds = float(text or DEFAULT_BUDGET)
    except ValueError:
        seconds = 0
    if not 0 < seconds < math.inf:
        raise UsageError(f"the budget is a positive number of seconds, not `{text}`")
    return seconds
