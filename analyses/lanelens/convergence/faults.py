"""A broken token rule, with what its fixes need to know."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from lanelens.convergence.operations import Operation
from lanelens.core.findings import Note, Problem
from lanelens.ir.cycles import Cycle
from lanelens.ir.instructions import Block
from lanelens.ir.span import Span


class Broken(StrEnum):
    """The rules of LLVM's verifier, by their ids."""

    BUNDLE_REPEATED = "convergence/bundle-repeated"
    BUNDLE_SHAPE = "convergence/bundle-shape"
    TOKEN_SOURCE = "convergence/token-source"
    ENTRY_FUNCTION = "convergence/entry-function"
    ENTRY_BLOCK = "convergence/entry-block"
    ENTRY_NOT_FIRST = "convergence/entry-not-first"
    TOKEN_FORBIDDEN = "convergence/token-forbidden"
    LOOP_NEEDS_TOKEN = "convergence/loop-needs-token"
    LOOP_NOT_FIRST = "convergence/loop-not-first"
    MIXED_CONTROL = "convergence/mixed-control"
    TOKEN_DOMINANCE = "convergence/token-dominance"
    REGION_NESTING = "convergence/region-nesting"
    USE_IN_CYCLE = "convergence/use-in-cycle"
    HEART_POSITION = "convergence/heart-position"
    SECOND_HEART = "convergence/second-heart"


@dataclass(frozen=True, slots=True)
class Fault:
    """One cause."""

    rule: Broken
    problem: Problem
    culprits: Sequence[Operation]
    """The calls that have to change. The problem is placed on the first."""
    cycle: Cycle | None = None
    """The outermost one that lacks the token's definition."""
    closer: Operation | None = None
    """The use that closed the token's region."""


def label_of(block: Block) -> Span:
    if block.label_span or not block.instructions:
        return block.label_span or block.span
    return block.instructions[0].span


def definition_note(token: Operation) -> Note:
    return Note(token.call.span, f"{token.name} is defined here")


def further_uses(culprits: Sequence[Operation]) -> list[Note]:
    return [Note(each.token_span, "the same fault here") for each in culprits[1:]]
