"""What a commit claims and accepts, and whether its verdicts let it pass."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum

from gitverify.deadline import Deadline
from gitverify.errors import UsageError
from gitverify.settings import DEFAULT_CLAIMS, FILE_NAME
from gitverify.verdict import CommitReport, FunctionVerdict, PropertyVerdict, Truth, Verdict

_CLAIM_TRAILER = r"(?i)^Verify:[ \t]*equivalent[ \t]*$"
_ACCEPT_TRAILER = r"(?im)^Verify:[ \t]*accept[ \t]+([^\s,]+(?:,[ \t]*[^\s,]+)*)"
FINDINGS = (Verdict.REGRESSION, Verdict.CHANGED, Verdict.UNKNOWN)


class Status(IntEnum):
    """The command's exit status."""

    PASSED = 0
    FAILED = 1
    ERROR = 2
    UNDECIDED = 3


def find_claim(messages: Sequence[str], patterns: Sequence[str]) -> str | None:
    """The words that claim equivalence. Several commits claim it only if each of them does."""

    def search(_: object = None) -> list[str | None]:
        return [_claim(message, patterns) for message in messages]

    if set(patterns) <= set(DEFAULT_CLAIMS):
        claims = search()
    else:
        from gitverify.schedule.containment import Stopped, contained

        try:
            claims = contained(search, Deadline(0))
        except Stopped:
            raise UsageError(f"{FILE_NAME}: `claims`: a pattern takes too long to match") from None
    return claims[0] if claims and all(claims) else None


def mark_accepted(
    functions: Iterable[FunctionVerdict],
    messages: Iterable[str],
    properties: Iterable[PropertyVerdict] = (),
) -> None:
    names = {
        name.strip()
        for message in messages
        for listed in re.findall(_ACCEPT_TRAILER, message)
        for name in listed.split(",")
    }
    for verdict in properties:
        is_finding = verdict.new is not Truth.HOLDS or verdict.edit in ("replaced", "removed")
        verdict.accepted = is_finding and verdict.name in names
    for function in functions:
        spellings = (function.name, f"{function.file}:{function.name}", function.old_name)
        function.accepted = function.verdict in FINDINGS and not names.isdisjoint(spellings)


def under_message(report: CommitReport, message: str, patterns: Sequence[str]) -> CommitReport:
    """The same verdicts, with what this message claims and accepts."""
    mark_accepted(report.functions, [message], report.properties)
    return report._replace(claim=find_claim([message], patterns), committed=True)


def function_status(function: FunctionVerdict, claim: str | None) -> Status:
    if function.accepted:
        return Status.PASSED
    if function.verdict is Verdict.REGRESSION or (claim and function.verdict is Verdict.CHANGED):
        return Status.FAILED
    if claim and function.verdict is Verdict.UNKNOWN:
        return Status.UNDECIDED
    return Status.PASSED


def property_status(verdict: PropertyVerdict) -> Status:
    if verdict.accepted or verdict.new is Truth.HOLDS:
        return Status.PASSED
    if verdict.new is Truth.UNKNOWN:
        return Status.UNDECIDED
    return Status.PASSED if verdict.old is Truth.FAILS else Status.FAILED


def commit_status(report: CommitReport) -> Status:
    if not report.examined:
        return Status.ERROR
    of_functions = (function_status(function, report.claim) for function in report.functions)
    return worst((*of_functions, *map(property_status, report.properties)))


def blocks(status: Status, strict: bool) -> bool:
    """Whether a hook or the Action stops the change."""
    return status is Status.FAILED or (strict and status is not Status.PASSED)


def worst(statuses: Iterable[Status]) -> Status:
    order = (Status.PASSED, Status.UNDECIDED, Status.FAILED, Status.ERROR)
    return max(statuses, key=order.index, default=Status.PASSED)


def _claim(message: str, patterns: Sequence[str]) -> str | None:
    text = message.replace("\r\n", "\n").strip()
    for pattern in (_CLAIM_TRAILER, *patterns):
        if match := re.search(pattern, text, re.MULTILINE):
            return " ".join(match[0].split()) or pattern
    return None
