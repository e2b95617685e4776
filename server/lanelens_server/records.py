"""Findings and verdicts as JSON. Scripts depend on every field."""

from typing import Any

from lanelens.core.analysis import Comparison
from lanelens.core.findings import Finding

Record = dict[str, Any]


def finding_record(name: str, finding: Finding, source: Record | None) -> Record:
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
        "source": source,
    }


def comparison_record(name: str, row: Comparison, source: Record | None = None) -> Record:
    return {
        "path": name,
        "scalar": row.scalar,
        "vector": row.vector,
        "verdict": row.verdict,
        "reason": row.reason,
        "assumptions": list(row.assumptions),
        "witness": row.witness,
        "source": source,
        **({"pass": row.pass_name} if row.pass_name else {}),
    }
