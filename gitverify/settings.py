"""The project's optional `.gitverify.toml`.

A pull request can edit that file, so nothing in it names a program or reaches a compiler raw.
"""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, ClassVar, Literal

from gitverify.errors import UsageError
from gitverify.schema import Checked, from_json
from gitverify.tree import Tree

FILE_NAME = ".gitverify.toml"

DEFAULT_CLAIMS = (
    r"\A(?:[\w./-]+: )?(?i:refactor)",
    r"\A.*\bNFCI?\b|^NFCI?\.?$",
    r"(?i)\bno\s+functional(?:ity)?\s+changes?\b",
)

PRESETS = (
    "commutative",
    "comparator",
    "deterministic",
    "idempotent",
    "injective",
    "monotone",
    "noninterference",
    "safe",
    "terminates",
)


class _Table:
    __pydantic_config__: ClassVar = {"extra": "forbid", "strict": True}


def _inside_the_tree(path: str) -> str:
    normalised = posixpath.normpath(path)
    if normalised.split("/")[0] in ("", "..") or not normalised.isprintable():
        raise ValueError(f"{normalised!r} is not a folder or file inside the project")
    return normalised


def _plain_macro(macro: str) -> str:
    # A final backslash would join the next line to the definition.
    if not re.fullmatch(r"[A-Za-z_]\w*(=[^\0\r\n]*)?(?<!\\)", macro, re.ASCII):
        raise ValueError(f"{macro!r} is not NAME or NAME=VALUE on one line")
    return macro


def _regular_expression(pattern: str) -> str:
    try:
        re.compile(pattern, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return pattern


def _distinct_names(tables: list[Any]) -> list[Any]:
    names = [table.name for table in tables]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"the name `{repeated[0]}` is used twice")
    return tables


_Pattern = Annotated[str, Checked(_regular_expression)]
_Path = Annotated[str, Checked(_inside_the_tree)]
"""Normalised; the root is `.`."""
_Macro = Annotated[str, Checked(_plain_macro)]


@dataclass(frozen=True, kw_only=True)
class FunctionSettings(_Table):
    name: str
    requires: str | None = None
    """A C expression over the parameters, which every caller guarantees."""
    verifier: str | None = None


@dataclass(frozen=True, kw_only=True)
class PropertySettings(_Table):
    name: str
    file: _Path
    forall: str | None = None
    requires: str | None = None
    ensures: str | None = None
    function: str | None = None
    preset: str | None = None
    element: str | None = None
    """For `comparator`: the type that `const void *` parameters point to."""
    secret: list[str] = field(default_factory=list)
    """For `noninterference`: parameters and file-scope variables."""
    ctl: str | None = None
    verifier: str | None = None

    def __post_init__(self) -> None:
        if fault := self._fault():
            raise ValueError(fault)

    def is_about(self, function: str | None) -> bool:
        """Whether it names the function. Every property is about None."""
        return function is None or function in re.findall(
            r"\w+", self.function or self.ensures or ""
        )

    def mentions_parent(self) -> bool:
        return bool(re.search(r"\bold\s*\(\s*\w+\s*\)\s*\(", f"{self.requires} {self.ensures}"))

    def _fault(self) -> str | None:
        if not re.fullmatch(r"[^\s,]+", self.name):
            return "a name has no spaces or commas, so that a trailer can accept it"
        kinds = [key for key in ("ensures", "preset", "ctl") if getattr(self, key) is not None]
        if len(kinds) != 1:
            return "give exactly one of `ensures`, `preset` and `ctl`"
        if self.preset is not None and self.preset not in PRESETS:
            return f"unknown preset `{self.preset}`; the presets are {', '.join(PRESETS)}"
        if self.ensures is None and self.function is None:
            return f"`{kinds[0]}` needs a `function`"
        if self.preset == "noninterference" and not self.secret:
            return "`noninterference` needs `secret`, the list of secret inputs"
        belongs = {
            "forall": self.ensures is not None,
            "function": self.ensures is None,
            "element": self.preset == "comparator",
            "secret": self.preset == "noninterference",
        }
        stray = (key for key, fits in belongs.items() if getattr(self, key) and not fits)
        return next(
            (f"`{key}` does not go with `{self.preset or kinds[0]}`" for key in stray), None
        )


@dataclass(frozen=True, kw_only=True)
class Configuration(_Table):
    """One more way in which the project is built."""

    name: str
    define: list[_Macro] = field(default_factory=list)
    include: list[_Path] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Settings(_Table):
    include: list[_Path] = field(default_factory=list)
    define: list[_Macro] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    integers: Literal["c", "wrap", "unbounded"] = "c"
    function: list[FunctionSettings] = field(default_factory=list)
    property: Annotated[list[PropertySettings], Checked(_distinct_names)] = field(
        default_factory=list
    )
    configuration: Annotated[list[Configuration], Checked(_distinct_names)] = field(
        default_factory=list
    )
    claims: list[_Pattern] = field(default_factory=lambda: list(DEFAULT_CLAIMS))
    """Regular expressions. A commit message that matches one claims equivalence."""
    strict: bool = False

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


_TABLES: dict[int | str, type[Any]] = {
    "function": FunctionSettings,
    "property": PropertySettings,
    "configuration": Configuration,
}


def load_settings(trees: Iterable[Tree | None]) -> Settings:
    """The settings of the first tree that has any."""
    for tree in trees:
        if tree is not None and (content := tree.read(FILE_NAME)) is not None:
            return _parse(content)
    return Settings()


def _parse(content: bytes) -> Settings:
    import tomllib

    from pydantic import ValidationError

    try:
        document = tomllib.loads(content.decode("utf-8-sig", "replace"))
        # No key takes a date, which JSON lacks; an empty table is refused in its place.
        return from_json(Settings, json.dumps(document, default=lambda _: {}))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{FILE_NAME} is not valid TOML: {error}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        top, *below = place = fault["loc"] or ("",)
        key = ".".join(part for part in place if isinstance(part, str))
        entry = document[str(top)][below[0]] if below else None
        name = entry.get("name") if isinstance(entry, dict) else None
        where = f"{FILE_NAME}: {top} `{name}`" if name else FILE_NAME
        if fault["type"] == "unexpected_keyword_argument":
            known = ", ".join(each.name for each in fields(_TABLES[top] if below else Settings))
            raise UsageError(f"{where}: unknown key `{key}`; the keys are {known}") from None
        reason = fault["msg"].removeprefix("Value error, ")
        about = "" if name and key == top else f"`{key}`: "
        raise UsageError(f"{where}: {about}{reason}") from None
