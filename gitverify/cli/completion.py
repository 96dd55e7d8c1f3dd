"""`completion`: a shell script that completes the commands and options that exist today."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from gitverify.cli.dispatch import NAMES, function_of
from gitverify.cli.parsing import command_of
from gitverify.errors import UsageError

_REFS = "git for-each-ref --format='%(refname:short)' refs/heads refs/tags refs/remotes"


class _Words(NamedTuple):
    """What may follow one command."""

    flags: list[str]
    operands: list[str]
    values: dict[str, list[str]]
    """The choices of each option that has any."""


def completion(shell: Annotated[str, typer.Argument(metavar="bash|zsh|fish")]) -> None:
    """Print a script that completes `git verify`, for your shell to read when it starts."""
    writers = {"bash": _bash, "zsh": _zsh, "fish": _fish}
    if shell not in writers:
        raise UsageError(f"there is completion for {', '.join(writers)}, not `{shell}`")
    print(*writers[shell]({name: _words(name) for name in ("", *NAMES)}), sep="\n")


def _words(name: str) -> _Words:
    words = _Words(["-h"], [] if name else list(NAMES), {})
    for parameter in command_of(function_of(name)).params:
        choices = parameter.metavar.split("|") if "|" in (parameter.metavar or "") else []
        flags = [flag for flag in parameter.opts if flag.startswith("--")]
        words.flags.extend(flags)
        if not flags:
            words.operands.extend(choices)
        elif choices:
            words.values[flags[0]] = choices
    return words


def _candidates(commands: dict[str, _Words]) -> Iterator[str]:
    """A function for bash and zsh, from the command, the last word and the current one."""
    yield "__git_verify_words() {"
    yield '    case "$1 $2 $3" in'
    # The bare command's patterns match anything, so they go last.
    for name, words in reversed(commands.items()):
        command = name or "*"
        for flag, choices in words.values.items():
            yield f'    {command}" {flag} "*) echo {" ".join(choices)} ;;'
        yield f'    {command}" "*" -"*) echo {" ".join(words.flags)} ;;'
        yield f'    {command}" "*) echo {" ".join(words.operands)}'
        if not (name and words.operands):
            yield f"        {_REFS} 2>/dev/null"
        yield "        ;;"
    yield from ("    esac", "}")


def _bash(commands: dict[str, _Words]) -> Iterator[str]:
    yield from _candidates(commands)
    # Not `compgen -W`, which would run a `$(...)` in a branch's name.
    yield r"""_git_verify() {
    local typed=${COMP_WORDS[COMP_CWORD]} at=0 range="" word
    until [[ ${COMP_WORDS[at++]} == *verify ]] || ((at >= COMP_CWORD)); do :; done
    [[ $typed != *..* ]] || range=${typed%..*}..
    COMPREPLY=()
    for word in $(__git_verify_words "${COMP_WORDS[at]}" "${COMP_WORDS[COMP_CWORD-1]}" "$typed"); do
        [[ $range$word != "$typed"* ]] || COMPREPLY+=("$(printf '%q ' "$range$word")")
    done
}
complete -o default -o nospace -F _git_verify git-verify"""


def _zsh(commands: dict[str, _Words]) -> Iterator[str]:
    yield from _candidates(commands)
    yield """_git-verify() {
    compset -P '*..'
    compadd -- $(__git_verify_words "$words[2]" "$words[CURRENT-1]" "$PREFIX") || _files
}
compdef _git-verify git-verify"""


def _fish(commands: dict[str, _Words]) -> Iterator[str]:
    for name, words in commands.items():
        seen = f"__fish_seen_subcommand_from {name or ' '.join(NAMES)}"
        line = f"complete -c git-verify -n '{seen if name else f'not {seen}'}'"
        for flag in words.flags[1:]:
            choices = f" -x -a '{' '.join(words.values[flag])}'" if flag in words.values else ""
            yield f"{line} -l {flag.removeprefix('--')}{choices}"
        if words.operands:
            yield f"{line} -f -a '{' '.join(words.operands)}'"
        if not (name and words.operands):
            yield f'{line} -a "({_REFS} 2>/dev/null)"'
