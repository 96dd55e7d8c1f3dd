"""Dataclasses to and from plain data, checked by pydantic.

Importing pydantic takes as long as a small proof, so it waits until something is read.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import MISSING, Field, fields, is_dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_Read = TypeVar("_Read")


class Checked(NamedTuple):
    """In an `Annotated` type: passes each value read through a function that may refuse it."""

    check: Callable[[Any], Any]

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic import AfterValidator

        return AfterValidator(self.check).__get_pydantic_core_schema__(source, handler)


def from_json(kind: type[_Read], text: str | bytes) -> _Read:
    """Raises pydantic's `ValidationError`, which is a `ValueError`."""
    value: _Read = _adapter(kind).validate_json(text)  # type: ignore[arg-type]
    return value


def from_data(kind: type[_Read], data: object) -> _Read:
    """Likewise, for what `json.loads` gave."""
    value: _Read = _adapter(kind).validate_python(data)  # type: ignore[arg-type]
    return value


def brief(value: Any, without: Collection[str] = ()) -> Any:
    """As plain data, less the fields that have their defaults or are named in `without`."""
    if isinstance(value, list | tuple):
        return [brief(item, without) for item in value]
    if not is_dataclass(value):
        return value
    return {
        field.name: brief(held, without)
        for field in fields(value)
        if field.name not in without and (held := getattr(value, field.name)) != _default(field)
    }


def _default(field: Field[object]) -> object:
    return field.default if field.default_factory is MISSING else field.default_factory()


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
