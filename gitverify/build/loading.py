"""Gets one file through the preprocessor: picks the options, and mends what the compiler misses."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gitverify.build.directives import Include, indirect_includes
from gitverify.build.includes import STUBS, Inputs, stays_inside
from gitverify.build.materials import Materials
from gitverify.build.opaque import with_opaque_types
from gitverify.build.platforms import belongs_to_a_system
from gitverify.build.preprocess import Output, Run, spelled
from gitverify.build.project import Recipe
from gitverify.build.reader import Choices
from gitverify.build.switches import switches_against
from gitverify.build.toolchain import Toolchain
from gitverify.errors import Cause, Unsupported

_MOST_RUNS = 16
_MOST_WAYS = 4
_NOT_FOUND = re.compile(r"(.+): No such file or directory|'(.+)' file not found")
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
        switches: Sequence[str],
    ) -> None:
        if materials.layout.read(path) is None:
            raise Unsupported(f"{path} is not in this version", path)
        self._path = path
        self._recipe = recipe
        self._toolchain = toolchain
        self._materials = materials
        self._choices = choices
        self._switches = switches
        self._assumed: dict[str, str] = {}
        """Flags, each with the remark that says why."""
        self._avoided: list[str] = []
        self._gather(())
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
                output = self._mend(output)
            else:
                break
        if stubs := stubs_of(output):
            output = output._replace(text=with_opaque_types(output.text, f"{STUBS}/{stubs[0]}"))
        return output, self._remarks(output)

    def _remarks(self, output: Output) -> list[str]:
        used = (each for each in self.inputs.stand_ins.values() if each.path in output.files)
        remarks = [*(each.remark for each in used), *self._assumed.values()]
        if choices := " ".join(map("=".join, self._recipe.choices)):
            remarks.append(f"{self._recipe.origin} compiles {self._path} only with {choices}")
        return list(filter(None, dict.fromkeys(remarks)))

    @property
    def assumed(self) -> list[str]:
        """The macros that had to be defined, as the settings spell them."""
        return [_setting(flag) for flag in self._assumed if flag.startswith("-D")]

    def abandon(self) -> None:
        self._run.abandon()

    def _gather(self, avoided: Sequence[str]) -> None:
        options, materials = self._recipe.options, self._materials
        search = materials.include_path(options, self._toolchain)
        self.inputs = Inputs(self._path, search, materials.stand_ins(self._choices), avoided)
        self._flags = [*options.search, *options.macros]
        for flag, names in (("-imacros", options.macro_files), ("-include", options.forced)):
            for name in names:
                self.inputs.follow(Include(name, quoted=True), "")
                self._flags += [flag, spelled(name)]
        for include in indirect_includes(" ".join(options.macros)):
            self.inputs.follow(include, self._path)

    def _start(self, *trial: str) -> Run:
        self._runs += 1
        chosen = [*self._assumed, *trial]
        pinned = sorted(set(map(_macro, (*self._switches, *chosen))))
        stage = self._materials.stage(tuple(pinned))
        return Run(self._toolchain, stage, self.inputs, [*self._flags, *chosen])

    def _refuse_other_systems(self, output: Output) -> None:
        if foreign := next(filter(belongs_to_a_system, stubs_of(output)), None):
            reason = f"it needs <{foreign}>, which is a header of another system"
        elif self._recipe.platform and (
            errors := output.errors or self._toolchain.errors_in(output.text)
        ):
            reason = (
                f"it is for another system ({self._recipe.platform}), and here: {errors[0].reason}"
            )
        else:
            return
        remedy = "verify it with a compiler for that system, named by --cc"
        raise Unsupported(reason, self._path, 1, remedy, Cause.PLATFORM)

    def _switch_on_by_convention(self) -> None:
        if not self._path.endswith(".c"):  # A header-only library.
            for branch in self.inputs.files[self._path].branches:
                if switch := _IMPLEMENTATION.match(branch.directive):
                    remark = f"{switch[1]} was defined, to compile the header"
                    self._assumed[f"-D{switch[1]}"] = remark

    def _mend(self, failed: Output) -> Output:
        """Another run's output, with the first error gone."""
        errors = failed.errors
        for error in errors:
            if missing := _NOT_FOUND.fullmatch(error.reason):
                return self._supply(missing[1] or missing[2], error)
        error = errors[0]
        ways = self._ways_around(error)
        for flags in ways[: max(0, _MOST_RUNS - self._runs)]:
            output = self._start(*flags).finish()
            if _is_gone(error, output):
                self._assumed |= {
                    f: f"{_setting(f)} was assumed, to get past an #error" for f in flags
                }
                return output
        if output_with_twin := self._with_another_twin(error, failed):
            return output_with_twin
        macro = _setting(ways[0][0]) if ways and ways[0][0].startswith("-D") else "NAME=VALUE"
        remedy = f'if a macro is missing, add `define = ["{macro}"]` to .gitverify.toml'
        guesses = "".join(f"; {remark}" for remark in self._remarks(failed)[:_MOST_WAYS])
        raise Unsupported(error.reason + guesses, error.file, error.line, remedy, Cause.SETUP)

    def _with_another_twin(self, error: Unsupported, failed: Output) -> Output | None:
        """Tries the next choice for each header that was picked from several and then read."""
        inputs = self.inputs
        chosen = [path for path in inputs.twins if path in failed.files]
        for path in sorted(chosen, key=lambda path: path != error.file)[:_MOST_WAYS]:
            if self._runs < _MOST_RUNS:
                self._gather([*self._avoided, path])
                if _is_gone(error, output := self._start().finish()):
                    self._avoided.append(path)
                    return output
        self.inputs = inputs
        return None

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

    def _ways_around(self, error: Unsupported) -> list[tuple[str, ...]]:
        """Flags that may skip an #error; first those whose macros its message names."""
        file = (self.inputs.files | self.inputs.made).get(error.file)
        if file is None or not re.match(r"\s*#\s*error", "".join(file.lines[error.line - 1 :][:1])):
            return []
        around = (branch for branch in file.branches if branch.start < error.line < branch.end)
        ways = (
            way for each in around for way in switches_against(file, each, self._toolchain.host)
        )
        fresh = [way for way in dict.fromkeys(ways) if all(map(self._may_be_guessed, way))]
        return sorted(fresh, key=lambda way: _macro(way[0]) not in error.reason)[:_MOST_WAYS]

    def _may_be_guessed(self, flag: str) -> bool:
        """Not an include guard, a macro that is called, or one that has been set already."""
        name = _macro(flag)
        if name in map(_macro, (*self._recipe.options.macros, *self._assumed)):
            return False
        misuse = re.compile(rf"\b{name}(?:\s*\(|\s*\n\s*#\s*define\s+{name}[ \t]*\n)")
        files = self.inputs.files.values()
        return not any(name in file.code and misuse.search(file.code) for file in files)


def stubs_of(output: Output) -> list[str]:
    return sorted(path.partition("/")[2] for path in output.files if path.startswith(STUBS))


def _macro(flag: str) -> str:
    return flag[2:].partition("=")[0]


def _setting(flag: str) -> str:
    return f"no {flag[2:]}" if flag.startswith("-U") else flag[2:] + "=1" * ("=" not in flag)


def _is_gone(error: Unsupported, output: Output) -> bool:
    return all((each.file, each.line) != (error.file, error.line) for each in output.errors)
