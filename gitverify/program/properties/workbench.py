"""One version of a property's file, to which declarations can be added and lowered."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from gitverify.analysis.effects import Effect, Effects
from gitverify.c.declaration import Declaration
from gitverify.c.lowering import evaluation
from gitverify.c.lowering.types import Type
from gitverify.c.tokens import Token, split_at
from gitverify.errors import Unsupported
from gitverify.ir.graph import Function
from gitverify.program.codebase import Codebase
from gitverify.program.endings import enclosed, with_endings
from gitverify.program.properties.statement import Mistake, Words
from gitverify.program.source import SourceProgram
from gitverify.settings import FILE_NAME

_HOLDER = "__gitverify_property"


@contextmanager
def blaming(key: str) -> Iterator[None]:
    """What cannot be lowered in the property's own text is a mistake in it."""
    try:
        yield
    except Unsupported as error:
        if error.file not in ("", FILE_NAME):
            raise
        raise Mistake(key, error.reason) from None


class Workbench(SourceProgram):
    def __init__(self, codebase: Codebase, file: str, texts: Mapping[str, str | None]) -> None:
        """`texts` are pieces of C, by the key that declares each."""
        lines = {key: enclosed(text or "") for key, text in texts.items()}
        for key in (key for key, line in lines.items() if line is None):
            raise Mistake(key, "its brackets or quotes do not match, or it has one of ; { } # //")
        ending = f"void {_HOLDER}(void) {{ {'; '.join(map(str, lines.values()))} }}"
        super().__init__(with_endings(codebase, {file: ending}))
        self.unit = self.codebase.unit(file)
        self.codebase.focus_on(self.unit)
        self.effects = Effects([self])
        parts = split_at(list(self.unit.functions[_HOLDER].words)[6:-1], ";")
        self.words = {key: part[1:-1] for key, part in zip(texts, parts, strict=True)}
        """The texts, with macros expanded as at the end of the file."""

    def add(self, words: Words) -> None:
        self.unit.extend(f'# 1 "{FILE_NAME}"\n{" ".join(words)}\n')

    def lowered(self, name: str) -> Function:
        function = self.function(self.unit.key(name))
        if function is None:
            raise Unsupported("it is not an expression")
        return function

    def declared_type(self, name: str) -> Type:
        symbol = self._scope(self.unit).find(name)
        if symbol is None:
            raise Unsupported("it is not a list of C parameters")
        return symbol.type

    def type_of(self, words: Words) -> Type:
        """Of an expression over what file scope declares, once arrays have become pointers."""
        scope = self._scope(self.unit)
        tokens = [Token(word, FILE_NAME, 1) for word in ("0", ",", "(", *words, ")")]
        context = scope.new_context(Declaration("int x;", FILE_NAME, 1))
        return evaluation.type_of(context, scope.expression(tokens))

    def has_body(self, name: str) -> bool:
        return self.codebase.definition(name, self.unit) is not None

    def is_harmless(self, name: str) -> bool:
        """Whether a call of the function changes nothing that another call could see."""
        return not self.has_body(name) or self.effects.of(self.unit.key(name)) <= Effect.READS
