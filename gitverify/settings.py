"""The project's optional `.gitverify.toml`.

A pull request can edit that file, so nothing in it names a program or reaches a compiler raw.
"""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from gitverify.errors import UsageError
from gitverify.tree import Tree

FILE_NAME = ".gitverify.toml"

DEFAULT_CLAIMS = (
    r"\A(?:[\w./-]+: )?(?i:refactor)",
    r"\A.*\bNFCI?\b|^NFCI?\.?$",
    r"(?i)\bno\s+functional(?:ity)?\s+changes?\b",
)


class _Table(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid", frozen=True, strict=True)


class FunctionSettings(_Table):
    name: str
    requires: str
    """A C expression over the parameters, which every caller guarantees."""


class Settings(_Table):
    include: list[str] = []
    """Normalised folders inside the tree; the root is `.`."""
    define: list[str] = []
    exclude: list[str] = []
    integers: Literal["c", "wrap", "unbounded"] = "c"
    function: list[FunctionSettings] = []
    claims: list[str] = list(DEFAULT_CLAIMS)
    """Regular expressions. A commit message that matches one claims equivalence."""
    strict: bool = False

    @field_validator("include")
    @classmethod
    def _inside_the_tree(cls, folders: list[str]) -> list[str]:
        normalised = [posixpath.normpath(folder) for folder in folders]
        for folder in normalised:
            if folder.split("/")[0] in ("", "..") or not folder.isprintable():
                raise ValueError(f"{folder!r} is not a folder inside the project")
        return normalised

    @field_validator("define")
    @classmethod
    def _plain_macros(cls, macros: list[str]) -> list[str]:
        for macro in macros:
            # A final backslash would join the next line to the definition.
            if not re.fullmatch(r"[A-Za-z_]\w*(=[^\0\r\n]*)?(?<!\\)", macro, re.ASCII):
                raise ValueError(f"{macro!r} is not NAME or NAME=VALUE on one line")
        return macros

    @field_validator("claims")
    @classmethod
    def _regular_expressions(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            try:
                re.compile(pattern, re.MULTILINE)
            except re.error as error:
                raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
        return patterns

    def excludes(self, path: str) -> bool:
        """Whether an `exclude` pattern matches `path` or a folder above it."""
        from fnmatch import fnmatchcase

        # `*` crosses folders, as in git's pathspecs; `**/` also stands for no folder at all.
        return any(
            fnmatchcase(path, glob + below)
            for pattern in (posixpath.normpath(pattern).lstrip("/") for pattern in self.exclude)
            for glob in {pattern, pattern.replace("**/", "")}
            for below in ("", "/*")
        )

    def digest(self) -> str:
        from hashlib import sha256

        values = json.dumps(vars(self), default=vars, sort_keys=True)
        return sha256(values.encode()).hexdigest()[:12]


def load_settings(trees: Iterable[Tree | None]) -> Settings:
    """The settings of the first tree that has any."""
    for tree in trees:
        if tree is not None and (content := tree.read(FILE_NAME)) is not None:
            return _parse(content)
    return Settings.model_construct()


def _parse(content: bytes) -> Settings:
    import tomllib

    try:
        return Settings.model_validate(tomllib.loads(content.decode("utf-8-sig", "replace")))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{FILE_NAME} is not valid TOML: {error}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(part for part in fault["loc"] if isinstance(part, str))
        if fault["type"] == "extra_forbidden":
            known = ", ".join((FunctionSettings if fault["loc"][1:] else Settings).model_fields)
            raise UsageError(f"{FILE_NAME}: unknown key `{key}`; the keys are {known}") from None
        cause = fault["msg"].removeprefix("Value error, ")
        raise UsageError(f"{FILE_NAME}: `{key}`: {cause}") from None
