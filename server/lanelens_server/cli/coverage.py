"""What a run left unchecked, and whether `--require-proof` lets that pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lanelens.core.analysis import Comparison
from lanelens.core.findings import Finding, Severity
from lanelens.llvm.rules import UNAVAILABLE, UNFINISHED
from lanelens.snapshot.snapshot import Snapshot
from lanelens_server.cli.inputs import Input
from lanelens_server.cli.status import complain


@dataclass(frozen=True, slots=True)
class Coverage:
    """Of one file."""

    name: str
    is_named: bool
    requires_proof: bool
    pairs: int
    unknown: int
    is_unjudged: bool
    """LLVM gave no verdict on it, or on part of it."""
    invalidity: str
    """The line, column and message of the first fault that makes it no valid IR."""
    scalar_file: Path | None

    @classmethod
    def of(
        cls, source: Input, snapshot: Snapshot, findings: list[Finding], rows: list[Comparison]
    ) -> "Coverage":
        invalidities = (
            f"{each.range.line}:{each.range.column}: {each.message}"
            for each in findings
            if each.severity is Severity.ERROR and each.rule.startswith(("syntax/", "llvm/"))
        )
        return cls(
            source.shown_name,
            source.is_named,
            snapshot.settings.compare.require_proof,
            len(rows),
            sum(row.verdict == "unknown" for row in rows),
            any(each.rule in (UNAVAILABLE.id, UNFINISHED.id) for each in findings),
            next(invalidities, ""),
            snapshot.scalar.path if snapshot.scalar else None,
        )


def report_missing_proofs(files: Sequence[Coverage]) -> bool:
    """True if a required proof is missing. A folder may hold files that have no pair."""
    scalar_files = {each.scalar_file for each in files}
    has_pair = any(each.pairs for each in files)
    gaps: list[str] = []
    for file in (each for each in files if each.requires_proof):
        if file.unknown:
            gaps.append(f"{file.name} has {file.unknown} of {file.pairs} pairs unproved")
        if file.is_unjudged:
            gaps.append(f"LLVM could not judge {file.name}")
        if not file.pairs and file.is_named and Path(file.name) not in scalar_files:
            gaps.append(f"{file.name} has no pair")
        elif not has_pair:
            gaps.append("no pair was found")
    for gap in dict.fromkeys(gaps):
        complain(f"a proof is required, but {gap}")
    return bool(gaps)
