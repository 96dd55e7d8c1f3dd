"""Compares the initial contents of two versions of a variable. Members correspond by name."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator

from gitverify.effort import METER
from gitverify.errors import Unsupported
from gitverify.ir.ctype import Array, Field, Pointer, Record, Scalar
from gitverify.ir.program import LIBC_PREFIX, STRING_PREFIX, Program, Variable
from gitverify.ir.terms import Term, subterms
from gitverify.verdict import Observation

_COST_OF_A_PART = 5e-6
_FLOATS = {4: "<f", 8: "<d"}


class _Part:
    """A variable, or a member or element of one."""

    def __init__(self, data: bytes, pointers: dict[int, Term], field: Field) -> None:
        self._data, self._pointers = data, pointers
        _, self.type, self._offset, self._bits = field
        if isinstance(self.type, Array) and self.type.length is None:  # A flexible member.
            room = max(0, len(data) - self._offset)
            self.type = Array(self.type.element, room // max(1, self.type.element.size))

    def inner(self, field: Field) -> _Part:
        return _Part(self._data, self._pointers, field._replace(offset=self._offset + field.offset))

    @property
    def content(self) -> bytes:
        size = self.type.size
        return self._data[self._offset : self._offset + size].ljust(size, b"\0")

    @property
    def pointers(self) -> dict[int, Term]:
        start, end = self._offset, self._offset + self.type.size
        return {at - start: term for at, term in self._pointers.items() if start <= at < end}

    @property
    def address(self) -> Term | None:
        return self._pointers.get(self._offset)

    @property
    def number(self) -> int | str:
        """A float is spelt out, so that NaNs are equal and the two zeros are not."""
        assert isinstance(self.type, Scalar | Pointer)
        sort, size = self.type.sort, self.type.size
        if sort.kind == "float":
            form = _FLOATS.get(size)
            return repr(struct.unpack(form, self.content)[0]) if form else self.content.hex()
        first, width = self._bits or (0, 8 * size)
        value = int.from_bytes(self._data[self._offset : self._offset + size + 1], "little")
        value = (value >> first) & ((1 << width) - 1)
        return value - (1 << width) if sort.signed and value >> (width - 1) else value

    @property
    def enumerators(self) -> set[str]:
        known = self.type.enumerators if isinstance(self.type, Scalar) else ()
        return {name for name, value in known if value == self.number}

    def members(self) -> Iterator[tuple[str, _Part]]:
        assert isinstance(self.type, Record)
        for field in self.type.fields or ():
            if field.name:
                yield field.name, self.inner(field)
            elif isinstance(field.type, Record):
                yield from self.inner(field).members()

    def __str__(self) -> str:
        if self.address is None:
            is_null = isinstance(self.type, Pointer) and not self.number
            return "NULL" if is_null else min(self.enumerators, default=str(self.number))
        terms = list(subterms([self.address]))
        names = (_spelt(term.value) for term in terms if term.op == "object")
        return " + ".join([*names, *(str(term.value) for term in terms if term.op == "const")])


class Images:
    def __init__(self, old: Program, new: Program, follows: Callable[[str], bool]) -> None:
        """`follows` picks the variables that count as part of one that points to them."""
        self._programs = old, new
        self._follows = follows
        self._seen: set[tuple[str, str]] = set()

    def differences(self, key: str, name: str) -> Iterator[Observation]:
        """Raises `Unsupported` where the two cannot be computed, or do not correspond."""
        self._seen = set()
        return self._of_variables(key, key, name)

    def _of_variables(self, old_key: str, new_key: str, path: str) -> Iterator[Observation]:
        if (old_key, new_key) not in self._seen:
            self._seen.add((old_key, new_key))
            old, new = self._programs[0].variable(old_key), self._programs[1].variable(new_key)
            if not (old and new):
                raise Unsupported(f"{path} is a variable in one version only")
            yield from self._of_parts(_whole(old), _whole(new), path)
            sizes = [each.type.size for each in (old, new) if isinstance(each.type, Scalar)]
            if len(set(sizes)) > 1 and not (old.internal or new.internal):
                yield Observation(what=f"the size of {path}", old=str(sizes[0]), new=str(sizes[1]))

    def _of_parts(self, old: _Part, new: _Part, path: str) -> Iterator[Observation]:
        METER.reading += _COST_OF_A_PART
        match old.type, new.type:
            case Array(), Array():
                yield from self._of_arrays(old, new, path)
            case Record(), Record():
                yield from self._of_records(old, new, path)
            case Scalar() | Pointer(), Scalar() | Pointer():
                yield from self._of_scalars(old, new, path)
            case _ if old.pointers or new.pointers or any(old.content + new.content):
                raise Unsupported(f"{path} has another kind of type")

    def _of_arrays(self, old: _Part, new: _Part, path: str) -> Iterator[Observation]:
        assert isinstance(old.type, Array) and isinstance(new.type, Array)
        types = old.type.element, new.type.element
        # Only `sizeof` shows more room that starts as zeros, and its users have verdicts.
        kept = (old.type.length or 0) * types[1].size
        has_more = any(new.content[kept:]) or any(offset >= kept for offset in new.pointers)
        if has_more or new.type.size < kept:
            yield Observation(
                what=f"the length of {path}", old=str(old.type.length), new=str(new.type.length)
            )
        is_plain = not (old.pointers or new.pointers)
        if is_plain and not any(old.content.strip(b"\0") + new.content.strip(b"\0")):
            return
        if is_plain and types[0] == types[1] and old.content == new.content:
            return
        for index in range(min(old.type.length or 0, new.type.length or 0)):
            fields = [Field("", each, index * each.size) for each in types]
            yield from self._of_parts(
                old.inner(fields[0]), new.inner(fields[1]), f"{path}[{index}]"
            )

    def _of_records(self, old: _Part, new: _Part, path: str) -> Iterator[Observation]:
        before, after = dict(old.members()), dict(new.members())
        gone = [name for name in before if name not in after]
        come = [name for name in after if name not in before]
        if len(gone) != len(come) and gone and come:
            unpaired = [*map(before.__getitem__, gone), *map(after.__getitem__, come)]
            if any(part.pointers or any(part.content) for part in unpaired):
                raise Unsupported(f"the members of {path} do not correspond")
        old_names = dict(zip(come, gone, strict=False))
        for name, member in after.items():
            if partner := before.get(old_names.get(name, name)):
                yield from self._of_parts(partner, member, f"{path}.{name}")
            elif member.pointers or any(member.content):
                # Code that reads it is compared on any value, but outside code sees this one.
                yield Observation(what=f"{path}.{name}", old="absent", new=_summary(member))

    def _of_scalars(self, old: _Part, new: _Part, path: str) -> Iterator[Observation]:
        before, after = old.address, new.address
        if before is None and after is None:
            named = old.enumerators, new.enumerators
            is_alike = old.number == new.number
            if all(named) and not named[0].isdisjoint(named[1]):
                is_alike = True
            elif all(named) and is_alike and isinstance(new.type, Scalar):
                is_alike = named[0].isdisjoint(dict(new.type.enumerators))  # It was renamed.
        else:
            is_alike = before is after
            targets = [_target(term) for term in (before, after)]
            is_whole = all(term and term.op == "object" for term in (before, after))
            if (is_alike or is_whole) and all(key and self._follows(key) for key in targets):
                yield from self._of_variables(targets[0], targets[1], f"(*{path})")
                return
        if not is_alike:
            yield Observation(what=path, old=str(old), new=str(new))


def _whole(variable: Variable) -> _Part:
    if variable.image is None:
        raise Unsupported(f"{variable.name} has no definition")
    data, pointers = variable.image[:2]
    return _Part(data, dict(pointers), Field("", variable.type, 0))


def _target(address: Term | None) -> str:
    terms = subterms([address]) if address else ()
    return next((str(term.value) for term in terms if term.op == "object"), "")


def _summary(part: _Part) -> str:
    return str(part) if isinstance(part.type, Scalar | Pointer) else "{...}"


def _spelt(key: str) -> str:
    if key.startswith(STRING_PREFIX):
        return key
    return "&" + key.removeprefix(LIBC_PREFIX).rpartition(":")[2]
