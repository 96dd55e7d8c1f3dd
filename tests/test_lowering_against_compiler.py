"""Lowered C, run by the interpreter, must do what the compiler's own code does."""

import random
import re
import subprocess
from pathlib import Path

import pytest
from programs import program, run

from gitverify.ir.validate import problems

SOURCES = sorted(Path(__file__).with_name("lowering").glob("*.c"))
NUMBERS = [0, 1, -1, 2, 3, 5, 7, 44, 110, 127, -128, 255, 256, 70000, 2**31 - 1, -(2**31)]
INPUTS = [(0, 0), *zip(NUMBERS, random.Random(1).sample(NUMBERS, len(NUMBERS)), strict=True)]
# Each call has a process of its own, so that it starts from the variables' initial values.
DRIVER = """
int printf(const char *, ...), fork(void), wait(int *);
int main(void) {
    static int inputs[][2] = {%s};
    static long (*checks[])(int, int) = {%s};
    for (unsigned c = 0; c < sizeof checks / sizeof *checks; c++)
        for (unsigned i = 0; i < sizeof inputs / sizeof *inputs; i++) {
            if (!fork()) return !printf("%%ld\\n", checks[c](inputs[i][0], inputs[i][1]));
            wait(0);
        }
    return 0;
}
"""


def native_output(source, folder, compiler="gcc"):
    (folder / "native.c").write_text(source)
    flags = ["-std=gnu11", "-w", "-O0", "-fno-builtin", "-ffp-contract=off"]
    subprocess.run([compiler, *flags, "native.c", "-o", "native", "-lm"], cwd=folder, check=True)
    return list(map(int, subprocess.check_output([folder / "native"]).split()))


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.stem)
def test_results_are_the_compilers(path, tmp_path):
    source = path.read_text()
    names = re.findall(r"^long (check_\w+)", source, re.MULTILINE)
    pairs = ",".join(f"{{{a},{b}}}" for a, b in INPUTS)
    expected = iter(native_output(source + DRIVER % (pairs, ",".join(names)), tmp_path))
    lowered = program(source, compiler="gcc")
    wrong = {}
    for name in names:
        assert problems(lowered.function(name)) == []
        for arguments in INPUTS:
            if (found := run(lowered, name, *arguments)) != next(expected):
                wrong[name] = arguments, found
    assert names and not wrong


@pytest.mark.parametrize("integers", ["wrap", "unbounded"])
@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.stem)
def test_graphs_are_well_formed_under_other_integers(path, integers):
    lowered = program(path.read_text(), integers=integers)
    unit = lowered.codebase.unit("a.c")
    for name in unit.functions:
        assert problems(lowered.function(unit.key(name))) == []


def random_record(number, chance):
    """A struct or union that may hold earlier ones, and the names of its members."""
    sizes = {"char": 8, "short": 16, "unsigned": 32, "long": 64}
    members, names = [], []
    for index in range(chance.randint(1, 7)):
        base, name = chance.choice(list(sizes)), f"m{index}"
        extra = chance.choice([""] * 8 + ["packed", "aligned(2)", "aligned(16)"])
        extra = f" __attribute__(({extra}))"
        match chance.randrange(7):
            case 0 | 1 | 2:
                members.append(f"{base} {name} : {chance.randint(1, sizes[base])}{extra};")
            case 3:
                members.append(f"{base} : {chance.choice([0, 3, sizes[base]])};")
                continue
            case 4 if number:
                members.append(f"r{chance.randrange(number)} {name}{extra};")
            case _:
                members.append(f"{base} {name}{chance.choice(['', '[3]'])}{extra};")
        names.append(name)
    keyword = chance.choice(["struct"] * 4 + ["union"])
    extra = chance.choice(["", "", "", "packed", "aligned(8)"])
    text = f"typedef {keyword} {{ {' '.join(members)} }} __attribute__(({extra})) r{number};"
    pack = chance.choice(["", "", "", "1", "2", "4"])
    return f"#pragma pack({pack})\n{text}\n", names, text


def test_layouts_are_the_compilers(tmp_path):
    chance = random.Random(2)
    records = [random_record(number, chance) for number in range(200)]
    source = "".join(text for text, _, _ in records)
    source += "".join(f"r{number} v{number};\n" for number in range(len(records)))
    lowered = program(source, compiler="gcc")
    probes, found = [], []
    for number, (_, names, text) in enumerate(records):
        record = lowered.variable(f"v{number}").type
        probes += [f"sizeof(r{number})", f"_Alignof(r{number})"]
        found += [record.size, record.align]
        for name, field in zip(names, record.fields, strict=True):
            is_bits = re.search(rf"{name} :", text)
            probes.append(f"{'BIT' if is_bits else '8 * __builtin_offsetof'}(r{number}, {name})")
            found.append(8 * field.offset + (field.bits[0] if is_bits else 0))
    source += """
    int printf(const char *, ...);
    long lowest(unsigned char *p) { return *p ? __builtin_ctz(*p) : 8 + lowest(p + 1); }
    #define BIT(type, name) ({ static type one = {.name = 1}; lowest((void *)&one); })
    int main(void) {"""
    source += "".join(f'printf("%ld\\n", {probe});' for probe in probes) + "}"
    expected = native_output(source, tmp_path)
    assert dict(zip(probes, found, strict=True)) == dict(zip(probes, expected, strict=True))
