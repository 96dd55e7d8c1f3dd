"""Every example in the manual is run, in the small project of manual/, and shows what it says."""

import json
import re
import shutil
import subprocess
import tomllib
from html import unescape
from pathlib import Path

import pytest
import yaml
from conftest import Folder
from test_docs import PAGES, ROOT

BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
BLOCKS = [(page.name, *block) for page in PAGES for block in BLOCK.findall(page.read_text())]
PLACEHOLDERS = {
    "[REMOTE]": "origin",
    "[REV]": "HEAD",
    "[RANGE]": "main..topic",
    "REV": "HEAD",
    "MERGE": "HEAD",
    "A..B": "main..topic",
    "A...B": "main...topic",
    "OLD NEW": "old.c new.c",
    "FILE": "shapes.c",
    "SHELL": "bash",
    "program.c": "src/driver.c",
}
RUN_BY = {
    "python3 -m venv": "test_examples.py::test_the_readme_installs_it",
    "dask ": "test_ranges.py::test_a_cluster_gives_the_same_verdicts_though_a_worker_dies",
    "git verify v1.0..main --cluster": (
        "test_ranges.py::test_a_cluster_gives_the_same_verdicts_though_a_worker_dies"
    ),
    "python -m campaigns FOLDER": (
        "test_campaigns.py::test_the_command_mutates_a_folder_of_repositories"
    ),
    "python -m campaigns.parsers": "test_parsers.py::test_damaged_text_is_read_or_refused",
    "git verify completion fish": "test_manual.py::test_fish_completion",
}
"""Commands that need a server, or minutes, each with the test that covers it."""
NOT_RUN = "./run-tests", "pip install", "git verify --help"
"""The tests themselves, installing an extra, and what git hands to `man`."""
NEEDS = {"| dot": "dot", "cvc5": "cvc5", "frama-c,spacer": "frama-c"}
EDITS = {
    "text.c": {
        "size_t i = 0;": "const char *p = s;",
        "while (s[i]) i++;\n    return i;": "while (*p) p++;\n    return p - s;",
        "*s >= '0' && *s <= '9'": "!(*s < '0' || *s > '9')",
    },
    "src/driver.c": {"level > 9": "level >= 9"},
}


def blocks(*languages, page=None):
    return [text for name, kind, text in BLOCKS if kind in languages and page in (None, name)]


def label(text):
    return re.sub(r"\W+", "-", text)[:50]


def squeezed(text):
    return " ".join(text.split())


def edit(folder, edits):
    for name, replacements in edits.items():
        text = (folder.path / name).read_text()
        for old, new in replacements.items():
            assert old in text
            text = text.replace(old, new)
        folder.write({name: text})


@pytest.fixture
def project(repo):
    """`main` is at v1.0. `topic`, which is checked out, adds three harmless commits."""
    shutil.copytree(Path(__file__).with_name("manual"), repo.path, dirs_exist_ok=True)
    for key, value in (("user.name", "Test"), ("user.email", "test@example.com")):
        repo.git("config", key, value)
    pair = {"old.c": "int f(int x) { return x; }", "new.c": "int f(int x) { return x + 0; }"}
    settings = blocks("toml", page="properties.md")[0]
    repo.commit({**pair, "shapes.c": blocks("c")[0], ".gitverify.toml": settings})
    repo.git("tag", "v1.0")
    repo.git("clone", "--quiet", "--bare", ".", "../origin.git")
    repo.git("remote", "add", "--fetch", "origin", "../origin.git")
    repo.git("switch", "--quiet", "--create", "topic")
    repo.commit({"NEWS": "1\n"})
    repo.commit({"NEWS": "2\n"})
    edit(repo, EDITS)
    repo.commit({})
    return repo


def run(folder, line):
    for placeholder, value in PLACEHOLDERS.items():
        line = re.sub(rf"(?<= ){re.escape(placeholder)}(?= |$)", value, line)
    for sign, program in NEEDS.items():
        if sign in line and not shutil.which(program):
            pytest.skip(f"needs {program}")
    done = folder._run("bash", "-o", "pipefail", "-c", line)
    assert done.returncode == 0, (line, done.stdout, done.stderr)
    return done.stdout


def is_run_here(line):
    return not line.startswith(("#", *RUN_BY, *NOT_RUN))


def with_framework(project):
    """The page's configuration, pointed at the gitverify under test."""
    config = yaml.safe_load(blocks("yaml", page="hooks.md")[0])
    manifest = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    known = {hook["id"]: hook | {"language": "system"} for hook in manifest}
    hooks = [known[hook["id"]] | hook for hook in config["repos"][0]["hooks"]]
    config["repos"] = [{"repo": "local", "hooks": hooks}]
    project.commit({".pre-commit-config.yaml": json.dumps(config)})


def prepare(project, text, monkeypatch):
    """Sets the scene that the words around an example assume."""
    if re.search("verify (show|log|notes)|--notes", text):
        run(project, "git verify main..topic && git verify notes push")
    if "Verify: accept" in text:
        run(project, "git verify hook install")
        edit(project, {"text.c": {"count > 0": "count >= 0"}})
        project.git("add", "--all")
        assert project._run("git", "commit", "-m", "Reject zero").returncode == 1
    if "pre-commit run" in text:
        monkeypatch.setenv("PRE_COMMIT_HOME", str(project.path.parent / "pre-commit"))
        with_framework(project)
    if "residual" in text:
        project.write({".gitverify.toml": blocks("toml", page="residual.md")[0]})
        project.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    if "verify init" in text:
        project.write({".gitverify.toml": None})


@pytest.mark.parametrize("text", blocks("sh", "console"), ids=label)
def test_a_block_of_commands(project, monkeypatch, text):
    prepare(project, text, monkeypatch)
    is_session = text.startswith("$ ")
    commands = re.findall(r"(?m)^\$ (.*)" if is_session else r"(?m)^.+", text)
    printed = "".join(run(project, line) for line in filter(is_run_here, commands))
    assert re.sub(r"(?m)^\$ .*\n", "", text) in printed or not is_session


def inline_commands():
    prose = " ".join(BLOCK.sub("", page.read_text()) for page in PAGES)
    for span in sorted(set(re.findall(r"`(git verify\b[^`]*)`", squeezed(prose)))):
        first, *others = re.split(r"(?<=\w)\\\|", span)
        for line in [first, *(f"{first.rpartition(' ')[0]} {other}" for other in others)]:
            if is_run_here(line):
                yield line


WITH_OPERANDS = {
    "git verify linearize": "git verify linearize FILE",
    "git verify bisect A..B": "git verify bisect A..B --function fee",
    "git verify explain --dot": "git verify explain REV --dot --function parse",
    "git verify residual": "git verify residual REV",
}


@pytest.mark.parametrize("line", list(inline_commands()), ids=label)
def test_a_command_in_the_text(project, monkeypatch, line):
    prepare(project, line, monkeypatch)
    run(project, WITH_OPERANDS.get(line, line))


@pytest.mark.parametrize("test", sorted(set(RUN_BY.values())))
def test_what_is_not_run_here_has_a_test_elsewhere(test):
    file, name = test.split("::")
    assert f"def {name}(" in Path(__file__).with_name(file).read_text()


@pytest.mark.parametrize("text", [t for t in blocks("toml") if "entry-points" not in t], ids=label)
def test_settings(project, text):
    project.write({".gitverify.toml": text})
    declared = [each["name"] for each in tomllib.loads(text).get("property", [])]
    if declared:
        found = project.report("check")[0]["properties"]
        assert {each["name"]: each["new"] for each in found} == dict.fromkeys(declared, "holds")
    else:
        project.commit({})
        assert set(project.verdicts("main...HEAD").values()) == {"equivalent"}


def test_the_output_of_explain(project):
    (shown,) = blocks("", page="verdicts.md")
    assert squeezed(shown) in squeezed(run(project, "git verify explain HEAD"))


def test_the_output_of_a_temporal_check(project):
    project.write({".gitverify.toml": blocks("toml", page="temporal.md")[0]})
    (shown,) = blocks("", page="temporal.md")
    assert squeezed(shown) in squeezed(run(project, "git verify check"))


def test_the_output_of_a_reproducer(repo):
    for result in (1, 0):
        repo.commit({"a.c": f"int f(void) {{ return {result}; }}"})
    run(repo, "git verify HEAD --repro kept")
    done = repo._run("sh", "-c", "cc kept/*.c -lm && ./a.out")
    assert [done.stdout] == blocks("", page="witnesses.md")


def is_part(part, whole):
    if isinstance(part, dict):
        return all(key in whole and is_part(value, whole[key]) for key, value in part.items())
    if isinstance(part, list):
        return len(part) == len(whole) and all(map(is_part, part, whole))
    return part in (whole, "<id>")


def test_the_json_report(repo):
    source = "\n\nint clamp(int x) {{ return {}; }}\n"
    repo.commit({"a.c": source.format("x < 0 ? 0 : x")})
    repo.commit({"a.c": source.format("x < -1 ? 0 : x")}, "Refactor clamp")
    (shown,) = blocks("json")
    assert is_part(json.loads(shown), json.loads(repo.verify("HEAD", "--format=json").stdout))


def test_the_python_api(project):
    edit(project, {"text.c": {"count > 0": "count >= 0"}})
    project.commit({}, "Allow zero")
    (script,) = blocks("python", page="api.md")
    project.write({"script.py": script.replace("path/to/project", ".")})
    assert run(project, "python script.py").startswith("Allow zero average {")


def test_a_plug_in(project, monkeypatch):
    (entry,) = tomllib.loads(blocks("toml", page="verifiers.md")[0])["project"].values()
    ((group, names),) = entry.items()
    site = Folder(project.path.parent / "site")
    site.write(
        {
            "my_package.py": blocks("python", page="verifiers.md")[0],
            "mine-1.dist-info/METADATA": "Name: mine\nVersion: 1\n",
            "mine-1.dist-info/entry_points.txt": f"[{group}]\nmine = {names['mine']}\n",
            "my-verifier": "#!/bin/sh\necho SAFE\n",
        }
    )
    (site.path / "my-verifier").chmod(0o755)
    monkeypatch.setenv("PYTHONPATH", str(site.path))
    monkeypatch.setenv("PATH", str(site.path), prepend=":")
    (report,) = project.report("--no-index", "old.c", "new.c", "--verifier=mine")
    assert [(f["verdict"], f["method"]) for f in report["functions"]] == [("equivalent", "mine")]


def test_the_workflow_passes_the_action_only_what_it_takes():
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    (step,) = yaml.safe_load(blocks("yaml", page="action.md")[0])["jobs"]["verify"]["steps"]
    required = {name for name, about in action["inputs"].items() if about.get("required")}
    assert required <= set(step.get("with", ())) <= set(action["inputs"])


def test_the_readme_installs_it(folder):
    listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")
    folder.write({name: (ROOT / name).read_bytes() for name in listed if (ROOT / name).is_file()})
    (line,) = re.findall(r"(?m)^python3 -m venv.*", PAGES[0].read_text())
    printed = re.sub(r"\s", "", run(folder, line))
    # The picture is of the demo's first commit. Its id and its line breaks vary.
    rows = re.findall(r"<text .*?</text>", (ROOT / "docs/terminal.svg").read_text())[2:]
    assert re.sub(r"\s", "", unescape(re.sub(r"<.*?>", "", "".join(rows)))) in printed
