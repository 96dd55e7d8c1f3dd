"""Follows meson.build, for the flags of each target's sources and the headers that it writes."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gitverify.build.reader import ROOT, Choices, Overrun, Reader, place
from gitverify.build.systems.configured import Configured
from gitverify.build.systems.meson_language import Language, Leave, Object, flat
from gitverify.build.systems.meson_syntax import parse

_FOLDERS = ("bindir", "datadir", "includedir", "libdir", "libexecdir", "localedir", "sysconfdir")


def configure(reader: Reader, path: str, choices: Choices) -> Configured:
    meson = _Meson(reader, path)
    with suppress(Overrun, RecursionError):
        for name in ("meson.options", "meson_options.txt", "meson.build"):
            meson.follow(name)
    return Configured(path, reader.headers(), meson.commands)


class _Meson(Language):
    def __init__(self, reader: Reader, path: str) -> None:
        super().__init__(reader)
        self.commands: dict[str, Any] = {}
        self._top = self._folder = posixpath.dirname(path)
        self._flags: list[str] = []
        self._options: dict[str, Any] = {name: name.removesuffix("dir") for name in _FOLDERS}
        self._options |= {"prefix": "/usr/local", "buildtype": "debug", "default_library": "shared"}
        self._version = ""
        self.variables["meson"] = Object("meson")
        self.variables |= {
            f"{role}_machine": Object("machine") for role in ("host", "build", "target")
        }

    def follow(self, name: str) -> None:
        with suppress(Leave):
            self.run(parse(self.reader.text(place(self._folder, name)) or ""))

    def function_project(
        self, *_: Any, version: Any = "", default_options: Any = (), **__: Any
    ) -> None:
        self._version = version if isinstance(version, str) else ""
        pairs = (each.partition("=")[::2] for each in flat(default_options))
        options = default_options if isinstance(default_options, dict) else dict(pairs)
        if standard := options.get("c_std"):
            self._flags.append(f"-std={standard.partition(',')[0]}")

    def function_option(self, name: str, **given: Any) -> None:
        usual = {
            "boolean": True,
            "string": "",
            "feature": "auto",
            "array": given.get("choices", []),
        }
        value = given.get("value", usual.get(given["type"], "".join(given.get("choices", [])[:1])))
        self._options[name] = Object("feature", value) if given["type"] == "feature" else value

    def function_get_option(self, name: str) -> Any:
        return self._options.get(name)

    def function_subdir(self, name: str, **_: Any) -> None:
        outer, self._folder = self._folder, place(self._folder, name)
        self.follow("meson.build")
        self._folder = outer

    def function_subdir_done(self) -> None:
        raise Leave

    def function_files(self, *names: Any) -> list[str]:
        paths = (place(self._folder, name) for name in flat(names) if isinstance(name, str))
        return [f"{ROOT}/{path}" for path in paths]

    def function_include_directories(self, *names: Any, **_: Any) -> list[str]:
        return self.function_files(*names)

    def function_join_paths(self, *parts: Any) -> str:
        return str(posixpath.join(*flat(parts)))

    def function_add_project_arguments(self, *flags: Any, language: Any = "c", **_: Any) -> None:
        if "c" in flat(language):
            self._flags += [flag for flag in flat(flags) if isinstance(flag, str)]

    function_add_global_arguments = function_add_project_arguments

    def function_dependency(self, name: str, required: Any = True, **_: Any) -> Object:
        is_found = name in ("threads", "m", "dl", "rt") or self.reader.probes.has_package(name)
        return Object(
            "dependency", [] if is_found and required != Object("feature", "disabled") else None
        )

    def function_declare_dependency(self, **given: Any) -> Object:
        return Object("dependency", [*self._flags_in(given, "compile_args")])

    def function_library(self, _: Any, *sources: Any, **given: Any) -> None:
        flags = [f"-I{ROOT}/{self._folder}", *self._flags, *self._flags_in(given, "c_args")]
        for source in self.function_files(sources, given.get("sources")):
            self.commands.setdefault(place("", source), flags)

    function_executable = function_static_library = function_shared_library = function_library
    function_both_libraries = function_shared_module = function_library

    def function_configuration_data(self, values: Any = ()) -> Object:
        return Object("data", dict(values))

    def function_configure_file(self, output: str, configuration: Any, **given: Any) -> None:
        values = configuration.data if isinstance(configuration, Object) else configuration

        def definition(name: str) -> str:
            value = values.get(name, False)
            return "" if value is False else f"#define {name} {'' if value is True else value}"

        text = "".join(f"{definition(name)}\n" for name in values)
        for template in self.function_files(given.get("input")):
            text = self.reader.text(place("", template)) or ""
            text = re.sub(r"#mesondefine[ \t]+(\w+)", lambda name: definition(name[1]), text)
            text = re.sub(r"@(\w+)@", lambda name: str(_as_number(values.get(name[1], ""))), text)
        self.reader.written[place(self._folder, output)] = text

    def data_set(self, values: dict[str, Any], name: str, value: Any, **_: Any) -> None:
        values[name] = False if value is None else value

    def data_set10(self, values: dict[str, Any], name: str, value: Any, **_: Any) -> None:
        values[name] = int(bool(value))

    def data_set_quoted(self, values: dict[str, Any], name: str, value: Any, **_: Any) -> None:
        values[name] = f'"{value or ""}"'

    def data_get(self, values: dict[str, Any], name: str, otherwise: Any = None) -> Any:
        return values.get(name, otherwise)

    def data_has(self, values: dict[str, Any], name: str) -> bool:
        return name in values

    def dependency_found(self, flags: Any) -> bool:
        return flags is not None

    def feature_enabled(self, state: str) -> bool:
        return state == "enabled"

    def feature_disabled(self, state: str) -> bool:
        return state == "disabled"

    def feature_allowed(self, state: str) -> bool:
        return state != "disabled"

    def machine_system(self, _: None) -> str:
        return self.reader.host.system.lower() or "none"

    def machine_cpu_family(self, _: None) -> str:
        return self.reader.host.machine

    def machine_endian(self, _: None) -> str:
        return "little"

    def meson_get_compiler(self, *_: Any, **__: Any) -> Object:
        return Object("compiler")

    def meson_project_version(self, _: None) -> str:
        return self._version

    def meson_current_source_dir(self, _: None) -> str:
        return f"{ROOT}/{self._folder}"

    def meson_project_source_root(self, _: None) -> str:
        return f"{ROOT}/{self._top}"

    meson_source_root = meson_project_source_root

    def compiler_get_id(self, _: None) -> str:
        return self.reader.probes.version.split()[0]

    def compiler_get_argument_syntax(self, _: None) -> str:
        return "gcc"

    def compiler_get_supported_arguments(self, _: None, *flags: Any, **__: Any) -> list[Any]:
        return [*flat(flags)]

    def compiler_has_argument(self, _: None, flag: str) -> bool:
        return flag.startswith("-")

    def compiler_find_library(self, _: None, name: str, **given: Any) -> Object:
        return self.function_dependency(name, **given)

    def compiler_has_header(self, _: None, name: str, **__: Any) -> bool:
        return self.reader.probes.has_header(name)

    compiler_check_header = compiler_has_header

    def compiler_has_function(self, _: None, name: str, **__: Any) -> bool:
        return self.reader.probes.has_function(name)

    def compiler_has_header_symbol(self, _: None, header: str, name: str, **given: Any) -> bool:
        return self.reader.probes.declares(name, f"{_prefix(given)}\n#include <{header}>")

    def compiler_has_member(self, _: None, record: str, member: str, **given: Any) -> bool:
        return self.reader.probes.has_member(record, member, _prefix(given))

    def compiler_sizeof(self, _: None, name: str, **given: Any) -> int:
        return self.reader.probes.size(name, f"#include <stddef.h>\n{_prefix(given)}") or -1

    def compiler_has_type(self, _: None, name: str, **given: Any) -> bool:
        return self.compiler_sizeof(None, name, **given) > 0

    def compiler_compiles(self, _: None, program: str, **__: Any) -> bool:
        return self.reader.probes.compiles(str(program))

    compiler_links = compiler_compiles

    def _flags_in(self, given: dict[str, Any], key: str) -> Iterator[str]:
        yield from (f"-I{path}" for path in self.function_files(given.get("include_directories")))
        yield from (flag for flag in flat(given.get(key)) if isinstance(flag, str))
        for each in flat(given.get("dependencies")):
            if isinstance(each, Object) and each.kind == "dependency":
                yield from each.data or ()


def _prefix(given: dict[str, Any]) -> str:
    return "\n".join(flat(given.get("prefix")))


def _as_number(value: Any) -> Any:
    return int(value) if isinstance(value, bool) else value
