"""SARIF 2.1.0, for code scanning. A witness becomes two code flows: the new run and the old."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import Any, TextIO
from urllib.parse import quote

from gitverify import __version__
from gitverify.report.alerts import RULES, Alert, alerts
from gitverify.verdict import CommitReport, FunctionVerdict, Place, Witness

Object = dict[str, Any]

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_MOST_RESULTS = 5000
"""GitHub keeps no more of one run."""


def write_sarif(reports: Iterable[CommitReport], stream: TextIO) -> None:
    # One alert for each function and rule: the gravest, and of those the latest.
    distinct: dict[str, Alert] = {}
    for alert in alerts(reports):
        if distinct.setdefault(key := _fingerprint(alert), alert).level == alert.level:
            distinct[key] = alert
    rules = [
        {
            "id": rule,
            "shortDescription": {"text": text},
            "fullDescription": {"text": f"{text}."},
            "help": {"text": "Mend it, or add `Verify: accept NAME` to the commit message."},
        }
        for rule, text in RULES.items()
    ]
    results = [_result(alert) for alert in list(distinct.values())[:_MOST_RESULTS]]
    run = {
        "tool": {"driver": {"name": "gitverify", "semanticVersion": __version__, "rules": rules}},
        "results": results,
        "properties": {"omittedResults": len(distinct) - len(results)},
    }
    log = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
    print(json.dumps(log, indent=2), file=stream)


def _fingerprint(alert: Alert) -> str:
    """It outlasts moved lines, a rebase and another witness."""
    identity = ascii((alert.rule, alert.entry.file, alert.entry.name))
    return sha256(identity.encode()).hexdigest()[:32]


def _result(alert: Alert) -> Object:
    entry = alert.entry
    location = _location(alert.place)
    if isinstance(entry, FunctionVerdict):
        location["logicalLocations"] = [{"name": entry.name, "kind": "function"}]
    result = {
        "ruleId": alert.rule,
        "ruleIndex": list(RULES).index(alert.rule),
        "level": alert.level,
        "message": _message("\n".join([alert.title, *alert.lines])),
        "locations": [location],
        "partialFingerprints": {"primaryLocationLineHash": _fingerprint(alert)},
        "properties": {"commit": alert.commit, "inputs": entry.witness and entry.witness.inputs},
    }
    if entry.witness and (flows := list(_flows(entry.witness))):
        result["codeFlows"] = flows
    if entry.accepted:
        result["suppressions"] = [{"kind": "external", "justification": "Verify: accept"}]
    return result


def _flows(witness: Witness) -> Iterator[Object]:
    for version, path in (("new", witness.new_path), ("old", witness.old_path)):
        if steps := _steps(version, [place for place in path if place.line > 0], witness):
            message = _message(f"The {version} version's run, in its own line numbers")
            yield {"message": message, "threadFlows": [{"locations": steps}]}


def _steps(version: str, path: Sequence[Place], witness: Witness) -> list[Object]:
    parting = witness.parts_at if version == "new" else None
    steps = []
    for number, place in enumerate(path, 1):
        facts = []
        if number == 1:
            facts += [f"{name} = {value}" for name, value in list(witness.inputs.items())[:8]]
        if parting and (place.file, place.line) == (parting.file, parting.line):
            facts.append("the runs part here")
            parting = None
        if number == len(path):
            facts += [f"{row.what}: {getattr(row, version)}" for row in witness.observations[:4]]
        text = f"{version}: {'; '.join(facts) or f'line {place.line}'}"
        steps.append({"location": _location(place) | {"message": _message(text[:400])}})
    return steps


def _location(place: Place) -> Object:
    return {
        "physicalLocation": {
            "artifactLocation": {"uri": quote(os.fsencode(place.file)), "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": place.line},
        }
    }


def _message(text: str) -> Object:
    """In SARIF even plain text has placeholders, `{0}`, and links, `[text](target)`."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}
