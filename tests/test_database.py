"""A compilation database is obeyed, or else what stands in the way is named."""

import json

import pytest
from projects import codebase_of, versions_of

from gitverify.errors import Cause, Unsupported

SIZED = "#ifdef BIG\nint n = 64;\n#else\nint n = 8;\n#endif\n"


def database(*commands, directory="/p"):
    entries = [{"directory": directory, "file": c.split()[-1], "command": c} for c in commands]
    return {"compile_commands.json": json.dumps(entries)}


def value(codebase, path="a.c"):
    return " ".join(codebase.unit(path).initialiser("n")).removeprefix("= ")


@pytest.mark.parametrize(
    "flags",
    [
        "-imacros auto.h",
        "-include auto.h",
        "-Xclang -include -Xclang auto.h",
        "-Wp,-MD,a.d,-DBIG",
        "@flags.rsp",
        "-D BIG -O2 -g -Wall -fPIC -MF a.d -o a.o",
        "-isystem sys -Iinc -include cfg.h",
    ],
)
def test_every_way_to_define_a_macro(tmp_path, flags):
    files = {"a.c": SIZED, "auto.h": "#define BIG", "flags.rsp": "-DBIG"}
    files |= {"sys/cfg.h": "", "inc/cfg.h": "#define BIG"}
    assert value(codebase_of(files, tmp_path, generated=database(f"cc {flags} -c a.c"))) == "64"


@pytest.mark.parametrize(
    ("command", "named", "cause"),
    [
        ("cc -ffast-math", "-ffast-math", Cause.SETUP),
        ("cc -fplugin=./x.so", "-fplugin=./x.so", Cause.SETUP),
        ("cc @absent.rsp", "@absent.rsp", Cause.SETUP),
        ("cc -std=gnu99x", "-std=gnu99x", Cause.SETUP),
        ("ccache xtensa-esp32-elf-gcc", "xtensa-esp32-elf-gcc", Cause.PLATFORM),
    ],
)
def test_what_cannot_be_obeyed_is_named(tmp_path, command, named, cause):
    with pytest.raises(Unsupported, match=named) as caught:
        codebase_of({"a.c": SIZED, **database(f"{command} -c a.c")}, tmp_path).unit("a.c")
    assert caught.value.cause == cause


def test_the_changed_file_sets_the_target_and_units_that_differ_stay_out(tmp_path):
    files = {"a.c": SIZED, "b.c": SIZED, **database("cc a.c", "cc -fno-strict-overflow b.c")}
    _, new = versions_of(files, {"b.c": SIZED.replace("8", "9")}, tmp_path).codebases
    assert "-fwrapv" in new.toolchain.command
    with pytest.raises(Unsupported, match="-fwrapv"):
        new.unit("a.c")


def test_the_dialect_is_the_units(tmp_path):
    codebase = codebase_of({"a.c": SIZED, **database("cc -std=c99 a.c")}, tmp_path)
    assert codebase.toolchain.macros["__STDC_VERSION__"] == "199901L"


def test_a_fetched_dependency_does_not_move_the_root(tmp_path):
    commands = ["cc /p/build/_deps/x/a.c", "cc -DBIG /p/a.c", "cc /p/lib/b.c"]
    files = {"a.c": SIZED, "lib/b.c": "", **database(*commands)}
    assert value(codebase_of(files, tmp_path)) == "64"


def test_an_out_of_tree_build_supplies_its_headers(tmp_path):
    (built := tmp_path / "built").mkdir()
    (built / "made.h").write_text("#define BIG")
    (built / "CMakeCache.txt").touch()
    entries = database("cc -I. /p/a.c", directory=str(built))
    files = {"a.c": f'#include "made.h"\n{SIZED}'}
    assert value(codebase_of(files, tmp_path, generated=entries)) == "64"


def test_a_second_entry_is_a_configuration(tmp_path):
    files = {"a.c": "int f(int x) { return x * K; }", **database("cc -DK=1 a.c", "cc -DK=3 a.c")}
    versions = versions_of(files, {"a.c": "int f(int x) { return x * 1; }"}, tmp_path)
    ((label, variant),) = versions.variants()
    assert (label, [edit.name for edit in variant.impact.edits]) == (
        "compile_commands.json entry 2",
        ["f"],
    )
    assert not versions.impact.edits
