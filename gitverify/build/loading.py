"""Gets one file through the preprocessor: picks the options, and mends what the compiler misses."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from gitverify.build.compile_commands import Options
from gitverify.build.directives import Include, indirect_includes
from gitverify.build.includes import Inputs
from gitverify.build.layout import Layout
from gitverify.build.preprocess import Output, Run
from gitverify.build.toolchain import Toolchain
from gitverify.errors import Unsupported
from gitverify.tree import Tree

_MOST_RUNS = 16
_FREESTANDING = ("-nostdinc", "-ffreestanding", "-std=c99", "-D_XOPEN_SOURCE=700")
_NOT_FOUND = re.compile(r"(.+): No such file or directory|'(.+)' file not found")
_SETTABLE_MACRO = re.compile(r"\b[A-Z][A-Z\d]*_\w+|\b[A-Z]{4,}\b")
_IMPLEMENTATION = re.compile(r"#if(?:def | defined ?\(? ?)(\w+_IMPL(?:EMENTATION)?)\b")


class Loading:
    """The compiler starts when this is made; `finish` waits for it."""

    def __init__(
        self,
        path: str,
        layout: Layout,
        generated: Tree | None,
        options: Options,
        toolchain: Toolchain,
        scratch: Path,
    ) -> None:
        content = layout.read(path)
        if content is None:
            raise Unsupported(f"{path} is not in this version", path)
        self._path = path
        self._toolchain = toolchain
        self._scratch = scratch
        self._inputs = Inputs(layout, generated, options.folders)
        self._flags = [*(_FREESTANDING if layout.is_freestanding else ()), *options.flags]
        self._assumed: dict[str, str] = {}
        self._inputs.add(path, content)
        for name in options.forced:
            self._inputs.follow(Include(name, quoted=True), "")
            self._flags += ["-include", name if name.startswith("/") else f"./{name}"]
        for include in indirect_includes(" ".join(options.flags)):
            self._inputs.follow(include, path)
        self._switch_on_by_convention()
        self._runs = 0
        self._run = self._start()

    def finish(self) -> tuple[Output, list[str]]:
        """The output, and remarks on what was assumed to get it."""
        output = self._run.finish()
        while output.errors:
            output = self._mend(output.errors)
        remarks = [text for path, text in self._inputs.remarks.items() if path in output.files]
        return output, remarks + list(filter(None, self._assumed.values()))

    def abandon(self) -> None:
        self._run.abandon()

    def _start(self, *trial: str) -> Run:
        self._runs += 1
        flags = [*(f"-D{macro}=1" for macro in [*self._assumed, *trial]), *self._flags]
        return Run(self._toolchain, self._scratch, self._path, self._inputs, flags)

    def _switch_on_by_convention(self) -> None:
        if not self._path.endswith(".c"):  # A header-only library.
            for branch in self._inputs.files[self._path].branches:
                if switch := _IMPLEMENTATION.match(branch.directive):
                    self._assumed[switch[1]] = f"{switch[1]} was defined, to compile the header"

    def _mend(self, errors: Sequence[Unsupported]) -> Output:
        """Another run's output, with the first error gone."""
        for error in errors:
            if missing := _NOT_FOUND.fullmatch(error.reason):
                return self._supply(missing[1] or missing[2], error)
        error = errors[0]
        candidates = self._demanded_macros(error)
        for macro in candidates:
            if self._runs >= _MOST_RUNS:
                break
            output = self._start(macro).finish()
            if all((each.file, each.line) != (error.file, error.line) for each in output.errors):
                self._assumed[macro] = f"{macro}=1 was assumed, to get past an #error"
                return output
        macro = candidates[0] if candidates else "NAME"
        remedy = f'if a macro is missing, add `define = ["{macro}=1"]` to .gitverify.toml'
        raise Unsupported(error.reason, error.file, error.line, remedy)

    def _supply(self, name: str, error: Unsupported) -> Output:
        inputs = self._inputs
        includer = inputs.files.get(error.file)
        if includer and self._runs < _MOST_RUNS:
            before = len(inputs.files), len(inputs.folders)
            # The name may be computed, and so have been missed by the scan.
            inputs.follow(Include(name, quoted=True), error.file)
            inputs.follow(Include(name, quoted=False), error.file)
            grew = before != (len(inputs.files), len(inputs.folders))
            if grew or (Include(name, quoted=True) in includer.includes and inputs.stub(name)):
                return self._start().finish()
        remedy = (
            f'add `include = ["FOLDER"]` to .gitverify.toml if {name} is in the project; if not, '
            "install it, or run `git config verify.cc 'cc -I/FOLDER'`"
        )
        raise Unsupported(error.reason, error.file, error.line, remedy)

    def _demanded_macros(self, error: Unsupported) -> list[str]:
        """The macros in the conditions around an #error; first those that its message names."""
        file = self._inputs.files.get(error.file)
        if file is None or not re.match(r"\s*#\s*error", "".join(file.lines[error.line - 1 :][:1])):
            return []
        around = [branch for branch in file.branches if branch.start < error.line < branch.end]
        chain = around[:1]
        for branch in reversed(file.branches):  # An #else fails along with the arms before it.
            if chain and branch.end == chain[-1].start:
                chain.append(branch)
        conditions = " ".join(branch.directive for branch in [*reversed(chain), *around])
        macros = dict.fromkeys(_SETTABLE_MACRO.findall(conditions))
        fresh = [macro for macro in macros if macro not in self._assumed]
        return sorted(fresh, key=lambda macro: -error.reason.rfind(macro))[:4]
