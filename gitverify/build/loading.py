"""Gets one file through the preprocessor: picks the options, and mends what the compiler misses."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gitverify.build.directives import Include, indirect_includes
from gitverify.build.includes import STUBS, Inputs, stays_inside
from gitverify.build.materials import Materials
from gitverify.build.platforms import belongs_to_a_system
from gitverify.build.preprocess import Output, Run, spelled
from gitverify.build.project import Recipe
from gitverify.build.reader import Choices
from gitverify.build.toolchain import Toolchain
from gitverify.errors import Cause, Unsupported

_MOST_RUNS = 16
_NOT_FOUND = re.compile(r"(.+): No such file or directory|'(.+)' file not found")
_SETTABLE_MACRO = re.compile(r"\b[A-Z][A-Z\d]*_\w+|\b[A-Z]{4,}\b")
_IMPLEMENTATION = re.compile(r"#if(?:def | defined ?\(? ?)(\w+_IMPL(?:EMENTATION)?)\b")


class Loading:
    """The compiler starts when this is made; `finish` waits for it."""

    def __init__(
        self,
        path: str,
        recipe: Recipe,
        toolchain: Toolchain,
        materials: Materials,
        choices: Choices,
    ) -> None:
        if materials.layout.read(path) is None:
            raise Unsupported(f"{path} is not in this version", path)
        self._path = path
        self._recipe = recipe
        self._toolchain = toolchain
        self._materials = materials
        self._choices = choices
        self._assumed: dict[str, str] = {}
        self._gather()
        self._switch_on_by_convention()
        self._runs = 0
        self._run = self._start()

    def finish(self) -> tuple[Output, list[str]]:
        """The output, and remarks on what was assumed to get it."""
        output = self._run.finish()
        while True:
            self._refuse_other_systems(output)
            # A computed name may have led to a file that some other unit had needed.
            if unforeseen := output.files - self.inputs.files.keys() - self.inputs.made.keys():
                self.inputs.add(sorted(unforeseen))
                output = self._start().finish()
            elif output.errors:
                output = self._mend(output.errors)
            else:
                break
        used = (each for each in self.inputs.stand_ins.values() if each.path in output.files)
        remarks = [*(each.remark for each in used), *self._assumed.values()]
        if choices := " ".join(map("=".join, self._recipe.choices)):
            remarks.append(f"{self._recipe.origin} compiles {self._path} only with {choices}")
        return output, list(filter(None, dict.fromkeys(remarks)))

    def abandon(self) -> None:
        self._run.abandon()

    def _gather(self) -> None:
        options, materials = self._recipe.options, self._materials
        search = materials.include_path(options, self._toolchain)
        self.inputs = Inputs(self._path, search, materials.stand_ins(self._choices))
        self._flags = [*options.search, *options.macros]
        for flag, names in (("-imacros", options.macro_files), ("-include", options.forced)):
            for name in names:
                self.inputs.follow(Include(name, quoted=True), "")
                self._flags += [flag, spelled(name)]
        for include in indirect_includes(" ".join(options.macros)):
            self.inputs.follow(include, self._path)

    def _start(self, *trial: str) -> Run:
        self._runs += 1
        flags = [*(f"-D{macro}=1" for macro in [*self._assumed, *trial]), *self._flags]
        return Run(self._toolchain, self._materials.stage, self.inputs, flags)

    def _refuse_other_systems(self, output: Output) -> None:
        missing = [
            path.partition("/")[2] for path in sorted(output.files) if path.startswith(STUBS)
        ]
        if foreign := next(filter(belongs_to_a_system, missing), None):
            reason = f"it needs <{foreign}>, which is a header of another system"
        elif self._recipe.platform and (error := self._first_error(output)):
            reason = f"it is for another system ({self._recipe.platform}), and here: {error}"
        else:
            return
        remedy = "verify it with a compiler for that system, named by --cc"
        raise Unsupported(reason, self._path, 1, remedy, Cause.PLATFORM)

    def _first_error(self, output: Output) -> str | None:
        if output.errors:
            return output.errors[0].reason
        return self._toolchain.first_error(output.text)

    def _switch_on_by_convention(self) -> None:
        if not self._path.endswith(".c"):  # A header-only library.
            for branch in self.inputs.files[self._path].branches:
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
        raise Unsupported(error.reason, error.file, error.line, remedy, Cause.SETUP)

    def _supply(self, name: str, error: Unsupported) -> Output:
        """The name may be computed, and so have been missed by the scan."""
        inputs = self.inputs
        before = len(inputs.files), len(inputs.stand_ins)
        if self._runs < _MOST_RUNS and stays_inside(name, error.file):
            inputs.follow(Include(name, quoted=True), error.file)
            inputs.follow(Include(name, quoted=False), error.file)
            if before == (len(inputs.files), len(inputs.stand_ins)):
                inputs.stub(name)
        if before != (len(inputs.files), len(inputs.stand_ins)):
            return self._start().finish()
        remedy = (
            f'add `include = ["FOLDER"]` to .gitverify.toml if {name} is in the project; if not, '
            "install it, or run `git config verify.cc 'cc -I/FOLDER'`"
        )
        raise Unsupported(error.reason, error.file, error.line, remedy, Cause.SETUP)

    def _demanded_macros(self, error: Unsupported) -> list[str]:
        """The macros in the conditions around an #error; first those that its message names."""
        file = self.inputs.files.get(error.file)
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
