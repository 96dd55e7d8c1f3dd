"""One preprocessed translation unit, indexed by the names that it declares."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from hashlib import blake2b

from gitverify.build.includes import STUBS
from gitverify.build.preprocess import Output
from gitverify.c.declaration import Declaration
from gitverify.c.split import split


class Unit:
    def __init__(
        self, path: str, output: Output, remarks: Sequence[str], owners: Mapping[str, str]
    ) -> None:
        self.path = path
        self.remarks = tuple(remarks)
        """What was assumed in order to preprocess it."""
        self.files = output.files
        self.stubs = sorted(f[len(STUBS) + 1 :] for f in output.files if f.startswith(f"{STUBS}/"))
        """The missing headers for which empty ones stood in."""
        self.taken = output.taken
        self.contents, self._index = _indexed(output.text)
        """Every declaration, in source order."""
        self._owners = owners
        self._digests: dict[str, str] = {}

    @property
    def names(self) -> Iterable[str]:
        return self._index.keys()

    def declarations(self, name: str) -> Sequence[Declaration]:
        """Those of an identifier or enumerator, or the one that defines a tag (`struct x`)."""
        return self._index.get(name, ())

    def extend(self, text: str) -> None:
        """Appends declarations that need no preprocessing."""
        added = split(text)
        self.contents, self._index = [*self.contents, *added], dict(self._index)
        for declaration in added:
            for name in declaration.names:
                self._index[name] = [*self.declarations(name), declaration]
        vars(self).pop("functions", None)

    def definition(self, name: str) -> Declaration | None:
        """A function's body, or the declaration that initialises or else allocates a variable."""
        found = [each for each in self.declarations(name) if each.defines(name)]
        if self.is_function(name):
            found = [each for each in found if each.has_body]
        initialised = [each for each in found if each.initialiser(name)]
        return (initialised or found)[-1] if found else None

    def initialiser(self, name: str) -> tuple[str, ...]:
        definition = self.definition(name)
        return definition.initialiser(name) if definition else ()

    def is_weak(self, name: str) -> bool:
        declarations = (each for each in self.declarations(name) if "weak" in each.head)
        return any(re.search(r"[(,]\s*_*weak_*\s*[,)]", each.head) for each in declarations)

    def alias(self, name: str) -> str | None:
        """The symbol that `name` is another name for."""
        return next((each.alias for each in self.declarations(name) if each.alias), None)

    def is_typedef(self, name: str) -> bool:
        return any(each.is_typedef and each.declarator(name) for each in self.declarations(name))

    def is_symbol(self, name: str) -> bool:
        """Whether it is declared as a function or a variable."""
        return any(
            not each.is_typedef and each.declarator(name) for each in self.declarations(name)
        )

    def is_function(self, name: str) -> bool:
        return not self.is_typedef(name) and self._has_function_type(name)

    def _has_function_type(self, name: str) -> bool:
        """Also by way of a typedef or `typeof`, as in `handler_t on_read;`."""
        seen, pending = {name}, [name]
        while pending:
            current = pending.pop()
            for each in self.declarations(current):
                declarator = each.declarator(current)
                if declarator and declarator.is_function:
                    return True
                if declarator and declarator.plain_type and declarator.plain_type not in seen:
                    seen.add(declarator.plain_type)
                    pending.append(declarator.plain_type)
        return False

    def is_internal(self, name: str) -> bool:
        return any(each.is_static for each in self.declarations(name))

    @cached_property
    def functions(self) -> Mapping[str, Declaration]:
        """The definitions in the tree's own files."""
        return {
            each.declarators[0].name: each
            for each in self.contents
            if each.has_body and each.declarators and not each.is_system
        }

    def packing(self, declaration: Declaration) -> int | None:
        """The `#pragma pack` in force."""
        return declaration.pack

    def key(self, name: str) -> str:
        """The link-level identity.

        It names the unit for a static, and for an external name that several programs of the
        tree each define, such as `main`.
        """
        rival = self._owners.get(name, self.path) != self.path and self.exports(name)
        return f"{self.path}:{name}" if rival or self.is_internal(name) else name

    def exports(self, name: str) -> bool:
        """Whether it has a definition that no other unit of the same program can have."""
        defined = name in self.functions or bool(self.initialiser(name))
        return defined and not self.is_internal(name)

    def digest(self, name: str) -> str:
        """A hash of the declarations of a type name or tag, and of all that they depend on."""
        if name not in self._digests:
            reached, pending = {name}, [name]
            while pending:
                for declaration in self.declarations(pending.pop()):
                    if not declaration.has_body:
                        pending += declaration.uses - reached
                        reached |= declaration.uses
            meanings = [
                [each.meaning for each in self.declarations(used) if not each.has_body]
                for used in sorted(reached)
                if used in self._index
            ]
            hashed = blake2b(ascii((name, meanings)).encode(), digest_size=12)
            self._digests[name] = hashed.hexdigest()
        return self._digests[name]


@lru_cache(maxsize=32)
def _indexed(text: str) -> tuple[Sequence[Declaration], Mapping[str, Sequence[Declaration]]]:
    declarations = split(text)
    index: dict[str, list[Declaration]] = {}
    for declaration in declarations:
        for name in declaration.names:
            index.setdefault(name, []).append(declaration)
    return declarations, index
