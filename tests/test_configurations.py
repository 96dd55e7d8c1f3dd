"""Other configurations and targets, missing headers, and `init`."""

import json
import tomllib

import pytest
from programs import program, run
from projects import versions_of

from gitverify.errors import Unsupported
from gitverify.schema import from_json
from gitverify.settings import Settings

GUARDED = "{}\nint f(int x) {{\n{}\n    x += {};\n{}\n    return x;\n}}\n"


def guarded_edit(tmp_path, opening, top="", **settings):
    closing = "#endif\n" * opening.count("#if")
    old, new = ({"a.c": GUARDED.format(top, opening, n, closing)} for n in (1, 2))
    versions = versions_of(old, new, tmp_path, **settings)
    variants = {label: [e.name for e in v.impact.edits] for label, v in versions.variants()}
    return variants, [gap.name for gap in versions.impact.gaps]


@pytest.mark.parametrize(
    ("top", "opening", "label"),
    [
        ('char *option = "TRACE";', "#ifdef TRACE", "-DTRACE"),
        ("", "#if defined(__other__) || LEVEL > 2", "-DLEVEL=3"),
        ("#ifndef STACK\n#define STACK 1\n#endif", "#if STACK\n#else", "-DSTACK=0"),
        ("", "#ifdef A\n#if B && !defined C", "-DA -DB"),
        ("", "#ifndef GIVEN", "-UGIVEN"),
        ("#ifdef A\n#error no way\n#endif", "#if defined A || defined B", "-DB"),
    ],
)
def test_a_hidden_edit_gets_a_configuration(tmp_path, top, opening, label):
    assert guarded_edit(tmp_path, opening, top, define=["GIVEN"]) == ({label: ["f"]}, [])


@pytest.mark.parametrize(
    ("top", "opening"),
    [
        ("", "#ifdef __other__"),
        ("#undef A", "#ifdef A"),
        ("", "#ifdef HOOK\n    HOOK(x);"),
        ("#ifdef A\n#error no way\n#endif", "#ifdef A"),
        ("", "#ifdef A\n#ifdef __other__"),
    ],
)
def test_an_edit_that_no_macro_shows_stays_a_gap(tmp_path, top, opening):
    assert guarded_edit(tmp_path, opening, top) == ({}, ["f"])


def test_a_named_configuration_comes_first(tmp_path):
    tables = [{"name": "traced", "define": ["TRACE"]}, {"name": "broken", "define": ["BAD"]}]
    top = "#ifdef BAD\n#error no way\n#endif"
    found = guarded_edit(tmp_path, "#ifdef TRACE", top, configuration=tables)
    assert found == ({"traced": ["f"], "broken": []}, ["a.c"])


def test_hidden_edits_to_no_code_are_one_gap(tmp_path):
    text = (
        "#ifdef __other__\n#define ON {0}\n#define USED {0}\n#include <x{0}.h>\n#define ALSO {0}\n"
    )
    old, new = ({"a.c": text.format(n) + "int f(void) { return USED; }\n#endif\n"} for n in (1, 2))
    assert [gap.name for gap in versions_of(old, new, tmp_path).impact.gaps] == ["USED"]


def test_changed_assembly_is_unknown(repo):
    repo.commit({"start.S": "nop\n"})
    repo.commit({"start.S": "ret\n"})
    assert repo.verdicts("HEAD") == {"start.S": "unknown"}


def test_a_missing_header_is_named():
    with pytest.raises(Unsupported, match=r"no vectors\.h") as failure:
        program('#include "vectors.h"\nint f(void) { return vectors[0]; }').function("f")
    assert "include = " in failure.value.remedy


@pytest.mark.parametrize(("target", "size"), [("arm-none-eabi", 24), ("i386-linux-gnu", 20)])
def test_a_32_bit_target_has_its_own_sizes(repo, target, size):
    old = """struct s { char c; void *p; long long n; long m; };
        int size(void) { return sizeof(struct s) + 0 * sizeof(&size); }
        unsigned long wrap(unsigned long n) { return n & 0xffffffff; }
        long back(struct s *p, int *q, unsigned i) { __builtin_memset(q, 0, 4); return p[-1].m; }
        long wide(int n) { return n / 2; }
        void *kept(struct s *p) { return p->p; }"""
    new = old.replace("sizeof(struct s)", str(size)).replace("n & 0xffffffff", "n")
    new = new.replace("p[-1]", "p[~0u]").replace("n / 2", "n * 2L / 4").replace("p->p", "(*p).p")
    repo.commit({"a.c": old})
    repo.commit({"a.c": new})
    found = {
        f["name"]: f for f in repo.report("HEAD", f"--cc=clang --target={target}")[0]["functions"]
    }
    assert [found[name]["verdict"] for name in ("size", "wrap", "back")] == ["equivalent"] * 3
    assert (found["wide"]["verdict"], found["wide"]["witness"]["replayed"]) == (
        "changed",
        "interpreter",
    )
    assert "32-bit" in found["kept"]["reason"]


def test_an_old_c_library_s_type_script_is_read():
    script = "sed -e << EOF \\\n's/TYPEDEF/typedef\\\n/'\n\nTYPEDEF short wide_t;\nEOF\n"
    files = {
        "a.c": "#include <bits/all.h>\nint f() { return sizeof(wide_t); }",
        "arch/x86_64/bits/all.h.sh": script,
        **{f"include/{name}.h": "" for name in ("stddef", "stdio", "stdlib")},
    }
    assert run(program(files), "f") == 2


def test_init_shows_its_guesses_and_never_overwrites(repo):
    source = '#include "lib.h"\n#include "made.h"\n#ifdef LIB_TRACE\nint traced;\n#endif\n'
    repo.commit(
        {"src/a.c": source, "api/lib.h": "", "tests/t.c": "", "src/odd\nstrict.c": "#error"}
    )
    assert repo.verify("init").returncode == 0
    text = (repo.path / ".gitverify.toml").read_text()
    assert tomllib.loads(text) == {} and "made.h was missing" in text
    lines = (line[2:] for line in text.split("\n"))
    chosen = [line for line in lines if line.startswith("[[") or line.partition(" ")[2][:1] == "="]
    settings = from_json(Settings, json.dumps(tomllib.loads("\n".join(chosen))))
    assert (settings.include, settings.exclude) == (["api"], ["tests/**"])
    assert settings.configuration[0].define == ["LIB_TRACE"]
    repo.write({".gitverify.toml": "strict = true\n"})
    again = repo.verify("init")
    assert again.returncode == 2 and "exists" in again.stderr
    assert (repo.path / ".gitverify.toml").read_text() == "strict = true\n"


@pytest.mark.parametrize(
    ("top", "opening", "cause"),
    [
        ("", "#ifdef _WIN32", "platform"),
        ("", "#if defined(WIN32) && !defined(SMALL)", "platform"),
        ("", "#if defined(__unix__) || defined(__APPLE__)\n#else", "platform"),
        ("#ifdef QUEUE\n#include <sys/no_such_queue.h>\n#endif", "#ifdef QUEUE", "platform"),
        ("#ifdef A\n#error no way\n#endif", "#ifdef A", "inactive"),
        ("", "#ifdef A\n    x = undeclared;", "inactive"),
        ("#undef TCP_WIN_SCALE", "#ifdef TCP_WIN_SCALE", "inactive"),
    ],
)
def test_the_cause_of_an_edit_that_stays_hidden(tmp_path, top, opening, cause):
    old, new = ({"a.c": GUARDED.format(top, opening, n, "#endif")} for n in (1, 2))
    versions = versions_of(old, new, tmp_path)
    assert not versions.variants()
    assert [gap.cause for gap in versions.impact.gaps] == [cause]


def test_an_option_of_the_build_brings_along_what_it_implies(tmp_path):
    makefile = "ifdef FAST\nCFLAGS += -DFAST -DSTEP=4\nendif\nall: a.o\n"
    old, new = ({"a.c": GUARDED.format("", "#ifdef FAST", n, "#endif")} for n in ("STEP", 4))
    ((label, variant),) = versions_of({**old, "Makefile": makefile}, new, tmp_path).variants()
    assert (label, variant.impact.edits) == ("-DFAST", [])


def test_what_a_missing_header_may_define_is_never_guessed(tmp_path):
    source = "int f(int x) { return LARGER(x++, 1); }\nint g(void) { int h(int); return h(1); }\n"
    versions = versions_of({"a.c": source}, {"a.c": f"#include <absent.h>\n{source}"}, tmp_path)
    assert [gap.cause for gap in versions.impact.gaps] == ["setup"]
    assert versions.new.function("g")
    with pytest.raises(Unsupported, match=r"LARGER is not declared.*absent\.h") as caught:
        versions.new.function("f")
    assert caught.value.cause == "setup"


def test_a_struct_may_hold_pointers_to_the_types_of_a_missing_header():
    source = (
        "#include <absent.h>\nstruct s { Handle *handle; int n; };\n"
        "int f(void) { struct s v = { 0, 7 }; return v.n; }\n"
        "int g(struct s *p) { return sizeof *p->handle; }\n"
        "Handle *h(struct s *p) { return p->handle + 1; }\n"
    )
    subject = program({"a.c": source})
    assert run(subject, "f") == 7
    for name in "gh":
        with pytest.raises(Unsupported, match=r"absent\.h"):
            subject.function(name)


@pytest.mark.parametrize(
    ("headers", "label"),
    [
        ({"my_conf.h": "#define TIMERS 0 /* off */"}, "-DTIMERS"),
        ({"my_conf.h": "#ifdef FULL\n#define TIMERS 1\n#endif"}, "-DFULL"),
        ({"a/my_conf.h": "#define TIMERS 0", "b/my_conf.h": "#define TIMERS 1"}, "-Ib"),
    ],
)
def test_an_option_header_gives_way(tmp_path, headers, label):
    top = '#include "my_conf.h"'
    old, new = ({"a.c": GUARDED.format(top, "#if TIMERS", n, "#endif")} for n in (1, 2))
    assert [name for name, _ in versions_of(old | headers, new, tmp_path).variants()] == [label]
