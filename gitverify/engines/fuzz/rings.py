"""Closes circular lists, such as `struct list_head`'s. A walk along an open one never ends well."""

from __future__ import annotations

from gitverify.ir.ctype import CType, Pointer, Record
from gitverify.semantics.concrete.case import Key, Ref, Value
from gitverify.semantics.concrete.layout import element
from gitverify.semantics.concrete.oracle import Objects


def is_link(ctype: CType) -> bool:
    """Whether it is nothing but two pointers to its own kind."""
    if not isinstance(ctype, Record) or len(fields := ctype.fields or ()) != 2:
        return False
    return all(isinstance(f.type, Pointer) and f.type.target is ctype for f in fields)


def closing(key: Key, link: CType, objects: Objects, is_empty: bool) -> Value | None:
    """For a link's pointer, the value that makes a ring of no element or of one.

    None if any value will do: this is the head's first pointer, and it is to have an element.
    """
    here = _link_at(key, link, objects)
    if here is None:
        return None
    for offset in (0, link.size // 2):
        if sibling := objects.answers.get(("memory", here.target, here.offset + offset)):
            return sibling.value
    leading = (k for k, answer in objects.answers.items() if answer.value == here)
    head = next(filter(None, (_link_at(k, link, objects) for k in leading)), None)
    return head or (here if is_empty else None)


def _link_at(key: Key, link: CType, objects: Objects) -> Ref | None:
    """The link that holds this scalar, if it can be pointed to."""
    if key[0] != "memory" or len(key) != 3:
        return None
    _, origin, offset = key
    if not (isinstance(origin, str) or origin in objects.shareable):
        return None
    ctype, rest = objects.types.get(origin), offset
    while isinstance(ctype := ctype and element(ctype), Record) and ctype.size:
        rest %= ctype.size
        if ctype.name == getattr(link, "name", None):
            return Ref(origin, offset - rest)
        fields = (f for f in ctype.fields or () if f.offset <= rest < f.offset + f.type.size)
        if not (field := next(fields, None)):
            break
        ctype, rest = field.type, rest - field.offset
    return None
