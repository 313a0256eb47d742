"""The doctor's findings as a SARIF 2.1.0 log, which GitHub's code scanning accepts."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import ambit_core

if TYPE_CHECKING:
    from ambit_core import results

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_TITLES = {
    "unreadable": "An agent's config cannot be read",
    "dead-gate": "A connected gate would not run",
    "failing": "A check failed",
    "missing-command": "A program or script that an agent needs is missing",
    "literal-secret": "A secret is written into a project's file, a setting, a rule or a skill",
    "hook": "A hook is dropped, never fires or cannot start",
    "unasked": "An agent runs any command with no prompt, sandbox or live gate",
    "permissive": "A repository allows every command, or approves its own servers",
    "runs-download": "A hook or a skill runs code that it downloads",
    "hidden-text": "Instructions hold invisible Unicode characters",
    "tool-orders": "A tool's description tells the model to hide something or to read credentials",
    "tool-changed": "A tool's description has changed, and nobody has accepted it",
    "whole-home": "A filesystem server is given the whole home folder",
    "placeholder": "A placeholder was never filled in",
    "config": "An agent rejects or ignores part of its config",
    "not-loaded": "A skill, subagent or command does not load",
    "cut-off": "An instruction file is longer than its runtime reads",
    "session": "A server is likely to break a session",
    "unpinned": "A package or image has no exact version",
    "unused-rule": "A rule file applies to no file",
    "dead-pointer": "A rule file points to a file that is gone",
    "unshared-rule": "Only one of the team's runtimes loads a rule file",
}


def sarif_log(report: results.Diagnosis) -> dict[str, object]:
    """Return a log with a rule for each kind of finding that occurs, and a result for each one."""
    kinds = list(dict.fromkeys(finding.kind for finding in report.findings))
    driver = {
        "name": "ambit",
        "version": ambit_core.__version__,
        "rules": [_rule(kind) for kind in kinds],
    }
    found = [
        {
            "ruleId": finding.kind,
            "ruleIndex": kinds.index(finding.kind),
            "level": finding.severity,
            "message": {"text": _literal(f"{finding.message.rstrip('.')}. Fix: {finding.fix}")},
            "locations": [_location(finding, report.repository)],
        }
        for finding in report.findings
    ]
    run = {"tool": {"driver": driver}, "results": found}
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(kind: str) -> dict[str, object]:
    title = _TITLES.get(kind, kind)
    advice = f"Each message gives its fix. `ambit doctor --ignore {kind}` leaves this kind out."
    return {
        "id": kind,
        "shortDescription": {"text": title},
        "fullDescription": {"text": f"{title}."},
        "help": {"text": advice},
    }


def _location(finding: results.Finding, repository: str) -> dict[str, object]:
    path = Path(finding.path)
    if path.is_relative_to(repository):
        relative = quote(os.fsencode(path.relative_to(repository).as_posix()))
        artifact = {"uri": relative, "uriBaseId": "%SRCROOT%"}
    else:
        artifact = {"uri": path.as_uri() if path.is_absolute() else quote(finding.path)}
    # GitHub asks for a line, so a finding about a whole file is put on the first.
    region = {"startLine": finding.line or 1}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}


def _literal(text: str) -> str:
    """Escape what SARIF would take for a placeholder or a link."""
    text = text.replace("{", "{{").replace("}", "}}")
    return text.replace("[", r"\[").replace("]", r"\]") if "](" in text else text
