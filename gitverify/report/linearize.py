"""The rewrites of one file, for people and for programs."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import TextIO

from gitverify.app.linearize import Listing
from gitverify.report.json import SCHEMA
from gitverify.report.terminal import BOLD, DIM, GREEN, YELLOW, Terminal, inert


def write_text(listing: Listing, stream: TextIO) -> None:
    terminal = Terminal(stream)
    for guard in listing.guards:
        place = terminal.paint(f"{listing.file}:{guard.line}", DIM)
        terminal.print(f"{terminal.paint(guard.function, BOLD)}  {place}")
        terminal.print(f"    guard  {inert(guard.original)}")
        if guard.linear is None:
            terminal.print(f"    {terminal.paint('stays', YELLOW)}  {inert(guard.reason or '')}")
        else:
            terminal.print(f"    {terminal.paint('is', GREEN)}     {inert(guard.linear)}")
        terminal.print()
    count, proved = len(listing.guards), sum(g.linear is not None for g in listing.guards)
    if count:
        terminal.print(f"{proved} of {count} nonlinear guard{'s' * (count != 1)} rewritten")
    else:
        terminal.print(f"no nonlinear guard found in {inert(listing.file)}")


def write_json(listing: Listing, stream: TextIO) -> None:
    guards = [
        {"file": listing.file} | {k: v for k, v in guard._asdict().items() if k != "edit"}
        for guard in listing.guards
    ]
    skipped = [{"function": name, "reason": reason} for name, reason in listing.skipped.items()]
    print(
        json.dumps({"schema": SCHEMA, "guards": guards, "skipped": skipped}, indent=2), file=stream
    )


def write_source(listing: Listing, stream: TextIO) -> None:
    if stream.isatty():
        for line in listing.source.decode("utf-8-sig", "replace").splitlines():
            print(inert(line.expandtabs()), file=stream)
    else:
        stream.buffer.write(listing.source)
    stream.flush()


FORMATS: dict[str, Callable[[Listing, TextIO], None]] = {"text": write_text, "json": write_json}
