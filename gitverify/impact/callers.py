"""Who can run a function."""

from __future__ import annotations

from collections.abc import Iterator

from gitverify.build.layout import is_test
from gitverify.c.attributes import attributes_in
from gitverify.c.declaration import Declaration
from gitverify.c.tokens import words_of
from gitverify.impact.edits import Edit
from gitverify.impact.macros import Macros
from gitverify.impact.survey import Survey
from gitverify.program.unit import Unit

_MOST_CALLERS_FILES = 8


class Callers:
    """A static function may be proved through its callers, so all of them count. Those of an
    exported one are only named in the report, which passes over tests."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._new = survey.new

    def names(self, edit: Edit) -> list[str]:
        """The functions that seem to call one, going by the index."""
        paths = _without_tests(self._new.index.having(edit.name), edit.file)
        paths = sorted(paths, key=lambda path: path != edit.file)[:_MOST_CALLERS_FILES]
        found = (
            item.name
            for _, item in self._new.index.mentions(edit.name, paths)
            if item.kind == "function" and edit.name not in item.names and item.name
        )
        return list(dict.fromkeys(found))

    def of(self, key: str) -> list[tuple[Unit, str]]:
        name = key.rpartition(":")[2]
        return [
            (unit, user.declarators[0].name)
            for unit, user in self._users(key)
            if user.has_body and user.declarators and name not in user.names
        ]

    def is_address_taken(self, key: str) -> bool:
        """Whether it can be run other than by a direct call: it is pointed to, or aliased."""
        name = key.rpartition(":")[2]
        for _, user in self._users(key):
            words = user.words
            if user.alias == name or (name in user.names and _runs_by_itself(user)):
                return True
            for index in (i for i, word in enumerate(words[:-1]) if word == name):
                declared = name in user.names and index == words.index(name)
                if not declared and words[index + 1] != "(" and words[index - 1] not in (".", "->"):
                    return True
        return False

    def has_dormant(self, key: str) -> bool:
        """Whether code that this configuration skips or discards names it.

        Such code that the change edits is left out, as it has a verdict or a gap of its own.
        """
        name = key.rpartition(":")[2]
        for unit in self._units(key):
            macros = Macros(self._new, [unit])
            names = macros.leading_to({name})
            for version, line in macros.skipped_mentions(names):
                if self._survey.is_unedited(version.path, version.file.lines[line - 1]):
                    return True
            for path, item, _ in macros.dormant_mentions(names):
                if self._survey.is_unedited(path, item.text):
                    return True
            # As in `#pragma weak hook = name`.
            mentions = self._new.index.mentions(name, sorted(unit.files))
            if any(item.kind == "directive" and item.head == "pragma" for _, item in mentions):
                return True
        return False

    def _users(self, key: str) -> Iterator[tuple[Unit, Declaration]]:
        name = key.rpartition(":")[2]
        for unit in self._units(key):
            yield from ((unit, e) for e in unit.contents if name in e.text and name in e.uses)

    def _units(self, key: str) -> Iterator[Unit]:
        """Raises `Unsupported` if one that may call a static function does not preprocess."""
        found = self._new.locate(key)
        if found is None:
            return
        (home, definition), name, index = found, key.rpartition(":")[2], self._new.index
        if is_static := home.is_internal(name):
            paths = index.units_of(index.including(definition.file))
            pairs = map(self._survey.pair, dict.fromkeys([home.path, *paths]))
        else:
            paths = _without_tests(index.using(name), home.path)
        for pair in pairs if is_static else self._survey.preprocessed([home.path, *paths]):
            own = pair.new.definition(name) if pair.new else None
            if pair.new and (own.file == definition.file if own else not is_static):
                yield pair.new


def _without_tests(paths: list[str], home: str) -> list[str]:
    return [path for path in paths if is_test(home) or not is_test(path)]


def _runs_by_itself(declaration: Declaration) -> bool:
    found = attributes_in(words_of(declaration.head))
    return any(each.name in ("constructor", "destructor", "used", "section") for each in found)
