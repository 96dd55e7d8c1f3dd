"""Versions of one small function, for tests of what surrounds a verdict."""

ORIGINAL = {"a.c": "int f(int x) {\n    return x > 0 ? 100 / x : 0;\n}\n"}
EQUIVALENT = {"a.c": "int f(int x) {\n    return x < 1 ? 0 : 100 / x;\n}\n"}
CHANGED = {"a.c": "int f(int x) {\n    return x > 0 ? 101 / x : 0;\n}\n"}
REGRESSED = {"a.c": "int f(int x) {\n    return x >= 0 ? 100 / x : 0;\n}\n"}
UNKNOWN = {"a.c": "int f(int x) {\n    return not C;\n}\n"}
STRICT = {".gitverify.toml": "strict = true\n"}


def add_remote(repo):
    """A bare repository, which becomes `origin`."""
    remote = repo.clone("remote.git", "--bare")
    repo.git("remote", "add", "origin", remote.path.as_uri())
    repo.git("fetch", "--quiet", "origin")
    return remote


def fatal_compiler(folder):
    """One that kills the process which reads the source, as a lack of memory would."""
    compiler = folder / "fatal-cc"
    compiler.write_text('#!/bin/sh\ncase "$*" in *.c) kill -9 $PPID;; esac\nexec cc "$@"\n')
    compiler.chmod(0o755)
    return str(compiler)
