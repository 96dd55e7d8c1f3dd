"""C types with their qualifiers, and the basic types of the compiler's target."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from gitverify.errors import Unsupported
from gitverify.ir import ctype
from gitverify.ir.ctype import Array, CType, Field, Pointer, Record, Scalar, Signature
from gitverify.ir.sorts import EXTENDED, F32, F64, INTEGER, POINTER, U8, U64, Sort, integer
from gitverify.ir.terms import Term, const

Kind = Literal["void", "int", "float", "pointer", "array", "record", "function", "opaque"]
UNPAIRED, RETYPED = "unpaired", "retyped"
"""Qualify a member of a merged struct: one that the other version lacks, or has in another form."""


class Type(NamedTuple):
    kind: Kind
    ir: CType
    """The type as it lies in memory."""
    sort: Sort = POINTER
    """The sort of its values in registers. An aggregate's value is its address."""
    inner: Type | None = None
    parameters: tuple[Type, ...] | None = None
    qualifiers: frozenset[str] = frozenset()
    aligned: int = 0
    """An alignment that a typedef imposes."""
    extent: Term | None = None
    """The size of a variable-length array."""
    reason: str = ""
    """Why an opaque type cannot be modelled."""
    origin: Type | None = None
    """Where layouts are merged: what a `void *` came from, or whose member a pointer points to."""

    @property
    def target(self) -> Type:
        """What it points to, holds or returns."""
        if self.inner is None:
            raise Unsupported(self.reason or "a pointer, array or function is needed here")
        return self.inner

    @property
    def record(self) -> Aggregate:
        if self.kind != "record":
            raise Unsupported(self.reason or "a struct or union is needed here")
        return self.ir  # type: ignore[return-value]

    @property
    def scalar(self) -> Scalar | Pointer:
        if not isinstance(self.ir, (Scalar, Pointer)):
            raise Unsupported(self.reason or "a number or pointer is needed here")
        return self.ir

    @property
    def name(self) -> str:
        return self.ir.name if type(self.ir) is Scalar else ""

    @property
    def length(self) -> int | None:
        return self.ir.length if type(self.ir) is Array else None

    @property
    def is_scalar(self) -> bool:
        return self.kind in ("int", "pointer", "float")

    @property
    def variadic(self) -> bool:
        return type(self.ir) is Signature and self.ir.variadic

    @property
    def size(self) -> int:
        if self.extent is not None:
            raise Unsupported("a variable-length array where a fixed size is needed")
        if self.kind == "array":
            return self.target.size * (self.length or 0)
        if self.kind == "record":
            self.record.require_complete()
        elif isinstance(self.ir, Record) and not self.ir.size:
            raise Unsupported(self.reason)
        return self.ir.size

    @property
    def size_term(self) -> Term:
        return self.extent or const(self.size, U64)

    @property
    def align(self) -> int:
        return self.aligned or (self.target.align if self.kind == "array" else self.ir.align)

    @property
    def stored(self) -> CType:
        """The type as a part of memory has it. A 32-bit pointer there can only be copied."""
        return _SHORT_POINTER if self.kind == "pointer" and self.ir.size == 4 else self.ir

    @property
    def passed(self) -> CType:
        """The type as an argument or result has it."""
        if self.kind == "opaque":
            raise Unsupported(self.reason)
        if self.kind == "record":
            self.record.require_complete()
        return self.scalar._replace(sort=INTEGER) if self.sort is INTEGER else self.ir

    def qualified(self, qualifiers: Collection[str]) -> Type:
        if not qualifiers:
            return self
        inner = self.target.qualified(qualifiers) if self.kind == "array" else self.inner
        return self._replace(qualifiers=self.qualifiers.union(qualifiers), inner=inner)

    @property
    def unqualified(self) -> Type:
        return self._replace(qualifiers=frozenset()) if self.qualifiers else self


_SHORT_POINTER = Scalar("unsigned int", integer(32, False), 4, 4)
VOID = Type("void", ctype.VOID)


def pointer_to(target: Type) -> Type:
    return Type("pointer", Pointer(target.stored), POINTER, target)


def array_of(element: Type, length: int | None, extent: Term | None = None) -> Type:
    ir = Array(element.stored, length)
    return Type("array", ir, POINTER, element, None, element.qualifiers, extent=extent)


def function_of(result: Type, parameters: Sequence[Type] | None, variadic: bool = False) -> Type:
    def passed(part: Type) -> CType:
        return part.passed if part.is_scalar else part.ir

    listed = None if parameters is None else tuple(parameters)
    given = None if listed is None else tuple(map(passed, listed))
    signature = Signature(passed(result), given, variadic)
    return Type("function", signature, POINTER, result.unqualified, listed)


def opaque(reason: str, size: int = 0, align: int = 1) -> Type:
    """A type whose values cannot be modelled. If its size is known, a struct can still hold it."""
    record = Record(reason, is_union=True)
    record.size, record.align, record.fields = size, align, () if size else None
    return Type("opaque", record, reason=reason)


def innermost(declared: Type) -> Type:
    """The element of an array of any rank; any other type itself."""
    while declared.kind == "array":
        declared = declared.target
    return declared


def has_pointers(declared: Type) -> bool:
    declared = innermost(declared)
    if declared.kind == "record":
        return any(has_pointers(each.type) for each in declared.record.members)
    return declared.kind == "pointer"


def decayed(declared: Type) -> Type:
    if declared.kind == "array":
        return pointer_to(declared.target)
    return pointer_to(declared) if declared.kind == "function" else declared


def compatible(a: Type, b: Type) -> bool:
    if a.kind != b.kind or a.qualifiers != b.qualifiers:
        return False
    if isinstance(a.ir, Scalar) and isinstance(b.ir, Scalar):
        enums = a.ir.enumerators, b.ir.enumerators
        return a.name == b.name and (enums[0] == enums[1] or not all(enums))
    if a.inner is None:
        return a.ir is b.ir
    if None not in (a.length, b.length) and a.length != b.length:
        return False
    if a.parameters is not None and b.parameters is not None:
        if (len(a.parameters), a.variadic) != (len(b.parameters), b.variadic):
            return False
        pairs = zip(a.parameters, b.parameters, strict=True)
        if not all(compatible(x.unqualified, y.unqualified) for x, y in pairs):
            return False
    return compatible(a.target, b.target)


_INTEGER_SIZES = {"char": 1, "short": 2, "int": 4, "long": 8, "long long": 8, "__int128": 16}
_SMALL_TARGETS = {"__i386__", "__arm__", "__riscv", "__wasm32__"}
_SMALLEST_ENUM = "__ARM_SIZEOF_MINIMAL_ENUM"
_ALIASES = {
    "_Float32": "float", "_Float64": "double", "_Float32x": "double", "bool": "_Bool",
    "__int128_t": "__int128", "__uint128_t": "unsigned __int128",
}  # fmt: skip
_UNMODELLED_SIZES = {
    "_Float16": 2, "__bf16": 2, "__fp16": 2, "_Float64x": 16, "_Float128": 16, "__float128": 16,
    "__float80": 16, "_Decimal32": 4, "_Decimal64": 8, "_Decimal128": 16,
}  # fmt: skip
_UNMODELLED_FLAGS = (
    "-fpack-struct", "-funsigned-bitfields", "-fms-extensions", "-mms-bitfields", "-mfpmath=387",
    "-fsingle-precision-constant", "-fexec-charset",
)  # fmt: skip
TYPE_WORDS = frozenset(
    {"void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "_Bool"}
    | {"_Complex", "__int128", *_ALIASES, *_UNMODELLED_SIZES}
) - {"bool"}


class Target:
    """What the compiler and the settings decide about types and arithmetic."""

    def __init__(self, macros: Mapping[str, str], command: Sequence[str], integers: str) -> None:
        sizes = [macros.get(f"__SIZEOF_{name}__") for name in ("INT", "LONG", "POINTER")]
        is_small = sizes == ["4", "4", "4"] and "_WIN32" not in macros
        is_known = sizes == ["4", "8", "8"] or (is_small and _SMALL_TARGETS & macros.keys())
        if not is_known or "BIG" in macros.get("__BYTE_ORDER__", ""):
            known = "little-endian LP64 targets, and 32-bit x86, ARM, RISC-V and WebAssembly"
            raise Unsupported(f"the compiler's target is not modelled; only {known} are")
        self.word = 4 if is_small else 8
        """The size of a pointer and of `long`."""
        self.largest_alignment = int(macros["__BIGGEST_ALIGNMENT__"]) if is_small else 16
        self._sizes = _INTEGER_SIZES | {"long": self.word}
        is_i386 = "__i386__" in macros
        for flag in command:
            if flag.startswith(_UNMODELLED_FLAGS):
                raise Unsupported(f"the compiler flag {flag}")
        self.macros = macros
        self.wraps = integers == "wrap" or (integers == "c" and "-fwrapv" in command)
        self.short_enums = "-fshort-enums" in command or macros.get(_SMALLEST_ENUM) == "1"
        self.is_c23 = int(macros.get("__STDC_VERSION__", "0").rstrip("L")) >= 202311
        self._basic = {"void": VOID, "_Bool": Type("int", Scalar("_Bool", U8, 1, 1), U8)}
        for name, size in self._sizes.items():
            for signed in (True, False):
                spelling = "signed char" if name == "char" else name
                spelling = spelling if signed else f"unsigned {name}"
                sort = integer(8 * size, signed)
                held = INTEGER if integers == "unbounded" and signed and size >= 4 else sort
                align = min(size, 4) if is_i386 else size
                self._basic[spelling] = Type("int", Scalar(spelling, sort, size, align), held)
        char = integer(8, "__CHAR_UNSIGNED__" not in macros)
        self._basic["char"] = Type("int", Scalar("char", char, 1, 1), char)
        widest = F64 if macros.get("__SIZEOF_LONG_DOUBLE__") == "8" else EXTENDED
        for name, sort in (("float", F32), ("double", F64), ("long double", widest)):
            self._basic[name] = Type("float", Scalar(name, sort, sort.size, sort.size), sort)
            if is_i386:
                size = int(macros[f"__SIZEOF_{name.upper().replace(' ', '_')}__"])
                self._basic[name] = opaque("floating point on 32-bit x86", size, 4)
        self.int = self._basic["int"]
        self.size_t = self[macros.get("__SIZE_TYPE__", "unsigned long")]

    def __getitem__(self, spelling: str) -> Type:
        """A basic type, by its specifiers in any order."""
        if spelling not in self._basic:
            self._basic[spelling] = self._spelt(spelling.split())
        return self._basic[spelling]

    def _spelt(self, words: list[str]) -> Type:
        if "_Complex" in words:
            part = self[" ".join(word for word in words if word != "_Complex") or "double"]
            return opaque("_Complex numbers", 2 * part.size, part.align)
        if words[0] in _UNMODELLED_SIZES:
            size = _UNMODELLED_SIZES[words[0]]
            return opaque(f"the type {words[0]}", size, size)
        if words[0] in _ALIASES:
            return self[_ALIASES[words[0]]]
        rest = [word for word in words if word not in ("signed", "unsigned", "int")]
        name = " ".join(sorted(rest, reverse=True)) or "int"
        if "unsigned" in words or name == "char":
            name = f"{'unsigned' if 'unsigned' in words else 'signed'} {name}"
        if name not in self._basic:
            raise Unsupported(f"the type {' '.join(words)}")
        return self._basic[name]

    def sized(self, size: int, signed: bool) -> Type:
        name = next(name for name, own in self._sizes.items() if own == size)
        return self[f"{'signed' if signed else 'unsigned'} {name}"]

    def with_real_size(self, declared: Type) -> Type:
        """In a register a pointer has 64 bits on any target."""
        if self.word == 8 or not isinstance(declared.ir, Pointer):
            return declared
        return declared._replace(ir=declared.ir._replace(size=self.word, align=self.word))

    def character(self, prefix: str) -> Type:
        """The element of a string literal with this prefix."""
        wide = self.macros.get("__WCHAR_TYPE__", "int")
        return self[{"L": wide, "u": "unsigned short", "U": "unsigned int"}.get(prefix, "char")]

    def promoted(self, operand: Type) -> Type:
        ir = operand.ir
        if operand.kind != "int" or not isinstance(ir, Scalar):
            return operand
        if ir.size < 4:
            return self.int
        return self._basic[ir.name] if ir.enumerators else operand

    def bit_field(self, declared: Type, width: int) -> Type:
        """The type in which a bit-field's value takes part in arithmetic."""
        sort = declared.scalar.sort
        if width <= 32:
            return self.int if width < 32 or sort.signed else self["unsigned int"]
        if width == sort.bits or declared.sort is INTEGER or "__clang__" in self.macros:
            return declared.unqualified
        return self[declared.name]._replace(sort=integer(width, sort.signed))

    def common(self, a: Type, b: Type) -> Type:
        """The usual arithmetic conversions."""
        for operand in (a, b):
            if operand.kind not in ("int", "float"):
                raise Unsupported(operand.reason or "a number is needed here")
        if "float" in (a.kind, b.kind):
            return max(a, b, key=lambda t: (t.kind == "float", t.ir.size, t.name == "long double"))
        a, b = self.promoted(a), self.promoted(b)
        if a is b:
            return a
        if width(a) != width(b):
            return max(a, b, key=width)
        longer = max(a, b, key=lambda t: t.name.count("long"))
        if a.sort.signed == b.sort.signed or not longer.sort.signed:
            return longer
        if longer.name == "long long":
            return self["unsigned long long"]
        return b if a.sort.signed else a


def width(number: Type) -> int:
    """An integer type's bits, even where its values are unbounded."""
    return number.sort.bits or 8 * number.ir.size


class Member(NamedTuple):
    name: str
    type: Type
    offset: int
    bits: tuple[int, int] | None = None


class Request(NamedTuple):
    """A member as it is declared."""

    name: str
    type: Type
    width: int | None = None
    packed: bool = False
    aligned: int = 0


class Plan(NamedTuple):
    """A struct or union as it is declared."""

    requests: Iterable[Request]
    aligned: int = 0
    packing: int | None = None
    """The limit on alignment that `#pragma pack` sets."""
    padding_aligns: bool = False
    """Whether unnamed bit-fields count towards the alignment, as they do on ARM."""

    @property
    def is_fixed(self) -> bool:
        """Whether something outside the program dictates the layout, as for a frame or a device."""
        return self.packing is not None or any(
            each.packed
            or ("volatile" in each.type.qualifiers and "_Atomic" not in each.type.qualifiers)
            for each in self.requests
        )


class Placing(NamedTuple):
    members: tuple[Member, ...]
    size: int
    align: int


class Aggregate(Record):
    members: tuple[Member, ...]
    """In the order of their declarations. `fields` has only those that both versions have."""
    is_respelt: bool
    """Whether it shares a merged layout with its twin in the other version."""
    is_merged: bool
    """Whether it does, or holds a struct that does."""

    def __init__(
        self,
        name: str,
        is_union: bool,
        plan: Callable[[], Plan | None],
        place: Callable[[Plan, bool], Placing],
    ) -> None:
        self._place = place
        self.name = name
        self.is_union = is_union
        self.has_tag = " " in name
        self.plan = cache(plan)
        self.merge: Callable[[], Placing | None] | None = None
        self.keeps_head = True
        """Whether its twin starts with the same member."""
        self.is_listed = False
        """Whether some initialiser goes by the order of its members."""
        self._failure: Unsupported | None = None

    def __getattr__(self, name: str) -> Any:
        if name not in (
            "fields",
            "size",
            "align",
            "members",
            "is_respelt",
            "is_merged",
            "is_fixed",
        ):
            raise AttributeError(name)
        self.complete(self.plan)
        return getattr(self, name)

    def complete(self, plan: Callable[[], Plan | None]) -> None:
        """Lay the members out. A failure is kept for the code that needs them."""
        self.fields, self.size, self.align, self.members = None, 0, 1, ()
        self.is_respelt = self.is_merged = self.is_fixed = False
        try:
            if (found := plan()) is not None:
                self.is_fixed = found.is_fixed
                merged = self.merge() if self.merge else None
                self._adopt(merged or self._place(found, self.is_union), merged is not None)
        except Unsupported as failure:
            self._failure = failure

    def require_complete(self) -> None:
        if self.fields is None:
            raise self._failure or Unsupported(f"{self.name} is incomplete")

    def _adopt(self, placing: Placing, is_respelt: bool) -> None:
        self.members, self.size, self.align = placing
        shared = (m for m in self.members if m.type.qualifiers.isdisjoint((UNPAIRED, RETYPED)))
        fields = [Field(m.name, m.type.stored, m.offset, m.bits) for m in shared]
        if is_respelt and not self.is_union:
            fields.sort(key=lambda field: (field.offset, field.bits or ()))
        self.fields = tuple(fields)
        parts = (innermost(member.type) for member in self.members)
        self.is_respelt = is_respelt
        self.is_merged = is_respelt or any(t.kind == "record" and t.record.is_merged for t in parts)

    def path(self, name: str) -> list[int]:
        """The positions that lead to a member, through anonymous structs and unions."""
        self.require_complete()
        if not (found := self._search(name)):
            raise Unsupported(f"{self.name} has no member {name}")
        return found

    def _search(self, name: str) -> list[int]:
        for position, member in enumerate(self.members):
            if member.name == name:
                return [position]
            if not member.name and (inner := member.type.record._search(name)):
                return [position, *inner]
        return []

    @property
    def is_open_ended(self) -> bool:
        """Whether objects of this type are commonly allocated with another size than its own."""
        if self.is_union or not self.members:
            return True
        last = self.members[-1].type
        while last.kind == "record" and last.record.members:
            last = last.record.members[-1].type
        return last.kind == "array" and (last.length or 0) <= 1
