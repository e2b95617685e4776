"""Findings and verdicts as JSON and SARIF. Scripts depend on every field."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from lanelens.core.analysis import Comparison
from lanelens.core.findings import Finding, Range, Severity
from lanelens.ir.names import encode
from lanelens.snapshot.registry import RULES
from lanelens_server.version import version

Record = dict[str, Any]

_SARIF_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning"}


def finding_record(name: str, finding: Finding) -> Record:
    return {
        "path": name,
        **finding.range._asdict(),
        "rule": finding.rule,
        "severity": str(finding.severity),
        "message": finding.message,
        "related": [
            {"line": note.range.line, "column": note.range.column, "message": note.message}
            | ({"path": str(note.path)} if note.path else {})
            for note in finding.related
        ],
    }


def comparison_record(name: str, row: Comparison) -> Record:
    return {
        "path": name,
        "scalar": row.scalar,
        "vector": row.vector,
        "verdict": row.verdict,
        "reason": row.reason,
        "assumptions": list(row.assumptions),
        "witness": row.witness,
    }


def _location(name: str, lines: Range) -> Record:
    path = Path(name)
    uri = path.as_uri() if path.is_absolute() else quote(encode(path.as_posix()))
    keys = ("startLine", "startColumn", "endLine", "endColumn")
    region = dict(zip(keys, lines, strict=True))
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def sarif(findings: Sequence[tuple[str, Finding]]) -> Record:
    """SARIF 2.1.0."""
    used = sorted({finding.rule for _, finding in findings})
    rules = [
        {
            "id": rule.id,
            "shortDescription": {"text": rule.summary},
            "help": {"text": rule.page, "markdown": rule.page},
            "defaultConfiguration": {"level": _SARIF_LEVELS.get(rule.severity, "note")},
        }
        for rule in map(RULES.__getitem__, used)
    ]
    results = [
        {
            "ruleId": finding.rule,
            "ruleIndex": used.index(finding.rule),
            "level": _SARIF_LEVELS.get(finding.severity, "note"),
            "message": {"text": finding.message},
            "locations": [_location(name, finding.range)],
            "relatedLocations": [
                {"id": number, "message": {"text": note.message}}
                | _location(str(note.path or name), note.range)
                for number, note in enumerate(finding.related)
            ],
        }
        for name, finding in findings
    ]
    driver = {"name": "LaneLens", "version": version(), "rules": rules}
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}
