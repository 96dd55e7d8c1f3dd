"""Build files are followed as their own tools would follow them, and nothing in them is run."""

import subprocess

import pytest
from projects import Files, codebase_of, versions_of

from gitverify.build.build import Build
from gitverify.build.pair import rebuilt_sources
from gitverify.build.probes import Probes
from gitverify.build.reader import Reader
from gitverify.build.shell.interpreter import Shell
from gitverify.build.toolchain import Toolchain
from gitverify.errors import Cause, Unsupported
from gitverify.settings import Settings
from gitverify.tree import FileChange

VALUE = "int n = VALUE;"
CONFIGURED = '#include "config.h"\n' + "".join(
    f"#ifdef {name}\nint has_{name} = {name} + 0;\n#endif\n"
    for name in ("HAVE_STDIO_H", "HAVE_ABSENT_H", "HAVE_STRLEN", "HAVE_ABSENT", "SIZE", "ON", "OFF")
)
EXPECTED = {"HAVE_STDIO_H", "HAVE_STRLEN", "SIZE", "ON"}
TEMPLATE = "".join(
    f"#cmakedefine {name} 1\n"
    for name in ("HAVE_STDIO_H", "HAVE_ABSENT_H", "HAVE_STRLEN", "HAVE_ABSENT", "ON", "OFF")
)


def value(files, scratch, path="src/a.c", name="n"):
    return "".join(codebase_of(files, scratch).unit(path).initialiser(name)).removeprefix("=")


@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": "N = 7\nCFLAGS += -DVALUE=$(N)\nall: src/a.o\n"},
        {"Makefile": "\ufeffCFLAGS = \\\r\n  -DVALUE=7 # why\r\nall: src/a.o\r\n"},
        {"Makefile": "o/src/a.o: X = 7\no/%.o: %.c\n\t$(CC) '-DVALUE=$(X)' -c $<\n"},
        {"Makefile": "define add\nF += -D$(1)=$(2)\nendef\n$(eval $(call add,VALUE,7))\n"
         "app: $(wildcard src/*.c)\n\t$(CC) $(F) $^\n"},
        {"Makefile": "export CFLAGS = -DVALUE=7\n", "src/Makefile": "all: a.o\n"},
        {"Makefile": "ifneq ($(shell uname -s),Plan9)\nCFLAGS = -DVALUE=7\nendif\nall: src/a.o\n"},
        {"Makefile": "ifeq ($(OS),unix)\nCFLAGS = -DVALUE=7\nendif\nall: src/a.o\n"},
        {"Makefile": "ifdef EXTRA\nCFLAGS = -DVALUE=7\nO = src/a.o\nendif\nall: $(O)\n"},
        {"src/Kbuild": "obj-m := m.o\nm-y := a.o\nccflags-y := -DVALUE=7\n"},
        {"configure.ac": "AC_INIT(p, 1)\nN=7\nAM_CONDITIONAL(BIG, test $N -gt 5)\n",
         "Makefile.am": "p_SOURCES = src/a.c\nif BIG\np_CPPFLAGS = -DVALUE=@N@\nendif\n"},
        {"CMakeLists.txt": "add_library(i INTERFACE)\nset(N 7)\nadd_subdirectory(src)\n"
         "target_compile_definitions(i INTERFACE $<$<BOOL:${UNIX}>:VALUE=${N}>)\n",
         "src/CMakeLists.txt": "add_library(p a.c)\ntarget_link_libraries(p PRIVATE i)\n"},
        {"CMakeLists.txt": 'option(X "" OFF)\nif(X)\nadd_definitions(-DVALUE=7)\n'
         "add_library(p src/a.c)\nendif()\n"},
        {"meson.build": "project('p', 'c')\nn = get_option('big') ? 7 : 0\nsubdir('src')\n",
         "meson.options": "option('big', type: 'boolean', value: true)\n",
         "src/meson.build": "library('p', files('a.c'), c_args: ['-DVALUE=@0@'.format(n)])\n"},
    ],
)  # fmt: skip
def test_a_file_gets_the_flags_of_its_build(tmp_path, files):
    assert value({"src/a.c": VALUE, **files}, tmp_path) == "7"


@pytest.mark.parametrize(
    "files",
    [
        {"configure.ac": "AC_INIT([p], [1])\nAC_CONFIG_HEADERS([config.h])\n"
         "AC_CHECK_HEADERS([stdio.h absent.h])\nAC_CHECK_FUNCS([strlen absent])\n"
         "AC_CHECK_SIZEOF([short])\nAC_DEFINE_UNQUOTED([SIZE], [$ac_cv_sizeof_short])\n"
         "AC_ARG_ENABLE([off], [], [AC_DEFINE([OFF])])\nOWN([ON])\n",
         "m4/own.m4": "AC_DEFUN([OWN], [AC_COMPILE_IFELSE([AC_LANG_PROGRAM([], [[int a[2];]])],"
         " [AC_DEFINE([$1])])])\n"},
        {"CMakeLists.txt": "foreach(h stdio absent)\nstring(TOUPPER ${h} H)\n"
         "check_include_file(${h}.h HAVE_${H}_H)\nendforeach()\n"
         "check_symbol_exists(strlen string.h HAVE_STRLEN)\n"
         "check_function_exists(absent HAVE_ABSENT)\ncheck_type_size(short SIZE)\n"
         'check_c_source_compiles("int main(void) { return 0; }" ON)\n'
         'check_c_source_compiles("int main(void) { return absent(); }" OFF)\n'
         "configure_file(c.in config.h)\n",
         "c.in": TEMPLATE + "#define SIZE @SIZE@\n"},
        {"meson.build": "cc = meson.get_compiler('c')\nc = configuration_data()\n"
         "foreach h : ['stdio.h', 'absent.h']\n"
         "  c.set('HAVE_' + h.underscorify().to_upper(), cc.has_header(h))\nendforeach\n"
         "c.set('HAVE_STRLEN', cc.has_function('strlen'))\n"
         "c.set('HAVE_ABSENT', cc.has_function('absent'))\n"
         "c.set('SIZE', cc.sizeof('short'))\nc.set10('ON', true)\n"
         "configure_file(output: 'config.h', configuration: c)\n"},
        {"Makefile.in": "", "configure": 'have() { echo "#define $1 $2" >> config.h; }\n'
         'for h in stdio absent; do\n  echo "#include <$h.h>" > t.c\n'
         "  cc -c t.c && have `echo HAVE_${h}_H | tr a-z A-Z` 1\ndone\n"
         'cat > t.c <<END\n#include <stdio.h>\nint main() { printf("%d", (int) sizeof(short)); }\n'
         "END\ncc -o t t.c; have SIZE $(./t); have ON 1; have HAVE_STRLEN 1\n"},
    ],
)  # fmt: skip
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_configuration_header_has_the_compilers_answers(tmp_path, files, compiler):
    unit = codebase_of({"a.c": CONFIGURED, **files}, tmp_path, compiler).unit("a.c")
    assert {name.removeprefix("has_") for name in unit.names} == EXPECTED
    assert "2" in unit.initialiser("has_SIZE")


@pytest.mark.parametrize(
    "script",
    [
        'a="x  y"; for w in $a "$a" \'$a\'; do echo "[$w]"; done',
        "f=dir/a.tar.gz; echo ${f%.*} ${f%%.*} ${f#*/} ${none:-other} ${f:+set} $((2 + 3 * 4))",
        "case ab.c in a) echo 1;; *.h | a?.c) echo 2;; *) echo 3;; esac",
        'f() { [ "$1" = x -o $# -gt 1 ] && return 3; echo no; }; f x; echo $?; f y',
        "v=1; (v=2); n=v; eval \"w=\\$$n\"; cat <<E\n$v $w \\$v `echo z`\nE\ncat <<'E'\n$v\nE",
        r"printf '%s-%s\n' a b c d | sed -n -e 's/\(.\)-\(.\)/\2&/p' | grep -v ^b | tr a-z A-Z",
        "set -- a b c; while test $# != 0; do [ $1 = c ] && break; echo $1; shift; done",
    ],
)
def test_scripts_print_what_the_shell_prints(tmp_path, script):
    build = codebase_of({}, tmp_path).build
    reader = Reader(build.layout, build.toolchain, Probes(build.toolchain, None))
    real = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=False)
    assert Shell(reader, "").printed_by(script) == real.stdout != ""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Makefile", "X := $(shell touch {0})\nall: a.o\nconfig.h:\n\ttouch {0} $@\n"),
        ("configure", "touch {0}; echo > {0}; cp configure {0}\n"),
        ("configure.ac", "m4_esyscmd([touch {0}])\ntouch {0}\n"),
        ("CMakeLists.txt", "execute_process(COMMAND touch {0})\nfile(WRITE {0} x)\n"),
        ("meson.build", "run_command('touch', '{0}')\n"),
    ],
)
def test_nothing_in_a_build_file_is_run(tmp_path, name, text):
    files = {"a.c": '#include "config.h"\nint n = 1;', name: text.format(tmp_path / "ran")}
    assert value(files, tmp_path / "scratch", "a.c") == "1"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Makefile", "f = $(call f)$(call f)\nX := $(call f)\n"),
        ("Makefile", "X = x\n" + "X := $(X)$(X)\n" * 64),
        ("configure", "x=x; while :; do x=$x$x; done\n"),
        ("configure.ac", "m4_define([A], [A A])A\n"),
        ("CMakeLists.txt", 'set(X x)\nwhile(1)\nset(X "${X}${X}")\nendwhile()\n'),
        ("CMakeLists.txt", 'if(\n"\nendif()\nelse()\nset()\nlist()\n'),
        ("meson.build", "x = 'x'\n" + "x += x\n" * 64),
    ],
)
def test_a_build_file_that_is_broken_or_never_ends_is_left_behind(tmp_path, name, text):
    assert value({"a.c": '#include "config.h"\nint n = 1;', name: text}, tmp_path, "a.c") == "1"


def test_a_header_that_a_rule_writes(tmp_path):
    makefile = 'all: src/a.o\nv.h: VERSION\n\t@echo "#define VALUE $$(cat $<)" > $@\n'
    files = {"src/a.c": f'#include "v.h"\n{VALUE}', "Makefile": makefile, "VERSION": "7\n"}
    assert value(files, tmp_path) == "7"


def test_a_file_that_is_built_for_another_system(tmp_path):
    cmake = "if(WIN32)\nadd_library(p a.c b.c)\nendif()\n"
    files = {"CMakeLists.txt": cmake, "a.c": "HANDLE h;", "b.c": "int n = 1;"}
    assert value(files, tmp_path, "b.c") == "1"
    with pytest.raises(Unsupported, match="WIN32") as caught:
        value(files, tmp_path, "a.c")
    assert caught.value.cause == Cause.PLATFORM


def test_a_file_that_needs_another_processors_header(tmp_path):
    with pytest.raises(Unsupported, match=r"avr/io\.h") as caught:
        value({"a.c": "#include <avr/io.h>\nint n = 1;"}, tmp_path, "a.c")
    assert caught.value.cause == Cause.PLATFORM


def test_the_option_of_a_changed_file_holds_for_its_callees(tmp_path):
    makefile = "ifdef TLS\nCFLAGS = -DTLS\nO = tls.o\nendif\nall: core.o $(O)\n"
    files = {"Makefile": makefile, "tls.c": "int a;", "core.c": "#ifdef TLS\nint tls;\n#endif"}
    _, new = versions_of(files, {"tls.c": "int b;"}, tmp_path).codebases
    assert new.unit("core.c").declarations("tls")


def test_a_changed_flag_names_the_sources_that_it_concerns(tmp_path):
    makefile = "a.o: CFLAGS += -DVALUE={}\nall: a.o b.o\n"
    old, new = (
        codebase_of({"a.c": VALUE, "b.c": "", "Makefile": makefile.format(n)}, tmp_path).build
        for n in (1, 2)
    )
    (found,) = rebuilt_sources(old, new, [FileChange("Makefile", "Makefile")])
    assert (found.path, found.macros) == ("a.c", {"VALUE"})
    assert old.start("a.c").finish()[0].text != new.start("a.c").finish()[0].text


def test_a_configure_step_is_kept_until_its_files_change(tmp_path):
    def answer(number):
        files = {"a.c": f'#include "config.h"\n{VALUE}'}
        files["configure.ac"] = f"AC_CONFIG_HEADERS(config.h)\nAC_DEFINE(VALUE, {number})\n"
        build = Build(
            Files(files), Toolchain(("cc",)), Settings(), None, tmp_path, tmp_path / "kept"
        )
        return build.start("a.c").finish()[0].text.split()[-1]

    assert answer(1) == "1;"
    (kept,) = (tmp_path / "kept").iterdir()
    kept.write_text(kept.read_text().replace("VALUE 1", "VALUE 9"))
    assert (answer(1), answer(2)) == ("9;", "2;")


def test_doctor_counts_the_files_and_names_the_cures(repo):
    repo.commit(
        {
            "Makefile": "all: src/a.o src/net.o\n",
            "src/a.c": '#include "lib.h"\n',
            "src/net.c": "#include <absent.h>\nloop_t loop;\n",
            "src/w.c": "#include <windows.h>\n",
            "api/lib.h": "",
        }
    )
    said = repo.verify("doctor").stdout
    assert "Of 3 files, 1 can be read in full, 1 in part and 0 not at all; 1 are for" in said
    assert "src/net.c: missing absent.h" in said and 'include = ["api"]' in said
    assert "Of 1 files" in repo.verify("doctor", "--", "src/a.c").stdout
