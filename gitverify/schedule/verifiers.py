"""From the names that a user gives to the verifiers that they stand for."""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from gitverify.errors import UsageError
from gitverify.git.repository import GitFailed, run_git
from gitverify.schedule.request import VERIFIERS

if TYPE_CHECKING:
    from gitverify.engines.external.definitions import Definition


def names_in(verifier: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in verifier.split(",")))


def allows(verifier: str, *names: str) -> bool:
    """Whether a choice, which may be a list, has one of the names."""
    return not set(names).isdisjoint(names_in(verifier))


def has_built_in(verifier: str) -> bool:
    """If not, a proof by the built-in search for a witness is not what the user asked for."""
    return allows(verifier, *VERIFIERS)


@cache
def definition_of(name: str) -> Definition:
    """Of an outside verifier. Only git config and installed code can give it a command."""
    from gitverify.engines.external.definitions import PRESETS, defined

    sections = _configured()
    if found := defined(name, sections.get(name, {})):
        return found
    known = ", ".join(dict.fromkeys([*VERIFIERS, *PRESETS, *sections]))
    raise UsageError(f"no verifier is named `{name}`; there are {known}")


def checked(verifier: str) -> str:
    """Raises `UsageError` unless each name is known."""
    for name in names_in(verifier):
        if name not in VERIFIERS:
            definition_of(name)
    return verifier


def _configured() -> dict[str, dict[str, str]]:
    sections: dict[str, dict[str, str]] = {}
    with suppress(GitFailed):  # As git does when nothing matches.
        listed = run_git("config", "--null", "--get-regexp", r"^verifier\..+\.")
        for entry in filter(None, listed.split("\0")):
            path, _, value = entry.partition("\n")
            name, _, key = path.removeprefix("verifier.").rpartition(".")
            sections.setdefault(name, {})[key] = value
    return sections
