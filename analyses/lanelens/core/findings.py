"""What a rule yields, and what a snapshot makes of it."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from lanelens.ir.span import Span


class Severity(IntEnum):
    ERROR = 1
    """LLVM rejects it, or it is proven to fault or to compute something else."""
    WARNING = 2
    """Very likely wrong."""
    INFORMATION = 3
    """Not proved, or not analysed."""
    HINT = 4
    """Advice."""

    def __str__(self) -> str:
        return self.name.lower()


class Anchor(NamedTuple):
    """Names the entity whose chunk a span counts from, so the span outlives edits elsewhere."""

    name: str
    hop: int | None = 0
    """How many sections back the entity's module is. None means the baseline file."""


@dataclass(frozen=True, slots=True)
class Note:
    """A second place. Without an anchor it lies in the function that is being analysed."""

    span: Span
    message: str = ""
    anchor: Anchor | None = None


@dataclass(frozen=True, slots=True)
class Problem:
    span: Span
    message: str
    notes: tuple[Note, ...] = ()
    severity: Severity | None = None
    """Set only to differ from the rule's own."""
    directive: str = ""
    """A `; lanelens:` comment that would remove the finding, which a quick fix adds."""


class Range(NamedTuple):
    """Lines and columns count from 1, in characters. The end column is exclusive."""

    line: int
    column: int
    end_line: int
    end_column: int


@dataclass(frozen=True, slots=True)
class Related:
    span: Span
    range: Range
    message: str
    path: Path | None = None
    """Set only for a place in another file."""


@dataclass(frozen=True, slots=True)
class Finding:
    rule: str
    severity: Severity
    message: str
    span: Span
    range: Range
    related: tuple[Related, ...] = ()
