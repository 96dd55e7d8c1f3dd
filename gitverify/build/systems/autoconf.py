"""Follows configure.ac, for config.h and for the variables and conditionals of Automake."""

from __future__ import annotations

import posixpath
import re
from contextlib import suppress
from importlib.resources import files

from gitverify.build.reader import Choices, Overrun, Reader, place
from gitverify.build.shell.interpreter import Shell
from gitverify.build.shell.tools import Result
from gitverify.build.systems.configured import Configured
from gitverify.build.systems.m4 import M4, macro_name

_LIBRARIES = ("acinclude.m4", "aclocal.m4", "m4/*.m4", "*/m4/*.m4", "config/*.m4", "macros/*.m4")
_FOLDERS = {
    "prefix": "", "exec_prefix": "", "bindir": "/bin", "sbindir": "/sbin", "libdir": "/lib",
    "libexecdir": "/libexec", "datadir": "/share", "datarootdir": "/share", "sysconfdir": "/etc",
    "localstatedir": "/var", "localedir": "/share/locale", "includedir": "/include",
    "pkgdatadir": "/share/package", "pkglibdir": "/lib/package",
}  # fmt: skip
_PREFIXES = {"have_decl": "HAVE_DECL_"}


def configure(reader: Reader, path: str, choices: Choices) -> Configured:
    folder = posixpath.dirname(path)
    m4 = M4(reader, folder)
    for library in (each for name in _LIBRARIES for each in reader.glob(place(folder, name))):
        m4.offer(reader.text(library) or "")
    shell = _Configure(reader, folder)
    with suppress(Overrun, RecursionError):
        m4.output(files(__package__).joinpath("autoconf.m4").read_text())
        shell.follow(m4.output(reader.text(path) or ""))
    variables = shell.variables | shell.conditionals
    variables["DEFS"] = "-DHAVE_CONFIG_H" if shell.headers else shell.flags()
    return Configured(path, shell.outputs(), variables=variables)


def substituted(text: str, variables: dict[str, str]) -> str:
    return re.sub(r"@(\w+)@", lambda match: variables.get(match[1], ""), text)


class _Configure(Shell):
    def __init__(self, reader: Reader, folder: str) -> None:
        super().__init__(reader, folder)
        self.conditionals: dict[str, str] = {}
        self.headers: list[str] = []
        self._top = folder
        self._files: list[str] = []
        self._macros: dict[str, str] = {"STDC_HEADERS": "1"}
        self._verbatim: list[str] = []
        usual = reader.probes.usual_headers()
        self._macros |= {macro_name(f"HAVE_{name}"): "1" for name in re.findall("<(.*)>", usual)}
        self.variables |= {name: f"/usr/local{tail}" for name, tail in _FOLDERS.items()}
        self.variables |= {"CC": "cc", "GCC": "yes", "srcdir": ".", "cross_compiling": "no"}
        self.variables |= {"ac_includes_default": usual, "PKG_CONFIG": "pkg-config"}
        self.variables |= {"SED": "sed", "GREP": "grep"}
        cpu, vendor, system = reader.host.triple.split("-", 2)
        for role in ("build", "host", "target"):
            parts = {"": reader.host.triple, "_cpu": cpu, "_vendor": vendor, "_os": system}
            self.variables |= {role + part: value for part, value in parts.items()}

    def flags(self) -> str:
        return " ".join(f"'-D{n}={v}'" for n, v in self._macros.items() if "'" not in v)

    def outputs(self) -> dict[str, str]:
        """The headers, by their paths."""
        made = self.reader.headers()
        for item in (*self._files, *self.headers):
            name, _, source = item.partition(":")
            template = self.reader.text(place(self._top, source or f"{name}.in"))
            if item in self.headers and (template or item == self.headers[0]):
                made[place(self._top, name)] = self._configuration(template)
            elif template and name.endswith(".h"):
                made[place(self._top, name)] = substituted(template, self.variables)
        return made

    def _configuration(self, template: str | None) -> str:
        def setting(match: re.Match[str]) -> str:
            return (
                f"#define {match[1]} {self._macros[match[1]]}" if match[1] in self._macros else ""
            )

        if template is None:
            lines = (f"#undef {name}" for name in self._macros)
            template = "\n".join([*lines, *self._verbatim, ""])
        return re.sub(r"^#\s*undef[ \t]+(\w+).*", setting, template, flags=re.MULTILINE)

    def run___package(self, words: list[str], _: str) -> Result:
        name, version, address = [*words, "", "", ""][:3]
        known = {"PACKAGE": name, "PACKAGE_NAME": name, "PACKAGE_TARNAME": name, "VERSION": version}
        known |= {"PACKAGE_VERSION": version, "PACKAGE_STRING": f"{name} {version}"}
        known |= {"PACKAGE_BUGREPORT": address, "PACKAGE_URL": ""}
        self.variables |= known
        self._macros |= {macro: f'"{value}"' for macro, value in known.items()}
        return Result()

    def run___headers(self, words: list[str], _: str) -> Result:
        self.headers += words
        return Result()

    def run___files(self, words: list[str], _: str) -> Result:
        self._files += words
        return Result()

    def run___conditional(self, words: list[str], _: str) -> Result:
        self.conditionals["".join(words[:1])] = "".join(words[1:])
        return Result()

    def run___define(self, words: list[str], given: str) -> Result:
        if re.fullmatch(r"[A-Za-z_]\w*", name := "".join(words).strip()):
            self._macros[name] = " ".join(given.replace("\\\n", "").split("\n")).strip()
        return Result()

    def run___verbatim(self, _: list[str], given: str) -> Result:
        self._verbatim.append(given)
        return Result()

    def run___macro_name(self, words: list[str], _: str) -> Result:
        return Result(macro_name("".join(words)))

    def run___name(self, words: list[str], _: str) -> Result:
        return Result(re.sub(r"\W", "_", "".join(words)))

    def run___compiles(self, _: list[str], given: str) -> Result:
        return Result(status=not self.reader.probes.compiles(self._with_macros(given)))

    def run___library(self, words: list[str], _: str) -> Result:
        library, function = [*words, "", ""][:2]
        probes = self.reader.probes
        is_own = library in ("c", "m", "dl", "rt", "pthread", "util")
        found = probes.has_function(function) if is_own else probes.has_package(library)
        return Result(status=not found)

    def run___sizeof(self, words: list[str], given: str) -> Result:
        size = str(self.reader.probes.size("".join(words), self._with_macros(given)) or 0)
        name = macro_name(f"sizeof {''.join(words)}")
        self._macros[name] = self.variables[f"ac_cv_{name.lower()}"] = size
        return Result()

    def run___check(self, words: list[str], given: str) -> Result:
        kind, item, defines, *_ = *words, "", "", ""
        item, probes, preamble = item.strip(" []"), self.reader.probes, self._with_macros(given)
        match kind:
            case "header":
                found = probes.has_header(item)
            case "func":
                found = probes.has_function(item)
            case "have_decl":
                item = item.partition("(")[0]
                found = probes.declares(item, preamble)
            case "type":
                found = probes.size(item, preamble) is not None
            case _:
                found = probes.has_member(*item.partition(".")[::2], preamble)
        self.variables[re.sub(r"\W", "_", f"ac_cv_{kind}_{item}")] = "yes" if found else "no"
        if defines and (found or kind in _PREFIXES):
            self._macros[_PREFIXES.get(kind, "HAVE_") + macro_name(item)] = str(int(found))
        return Result(status=not found)

    def _with_macros(self, program: str) -> str:
        """Only those that it names, so that it stays the same question as others get answers."""
        named = dict.fromkeys(re.findall(r"\bHAVE_\w+", program))
        known = (name for name in named if name in self._macros)
        return "".join(f"#define {name} {self._macros[name]}\n" for name in known) + program
