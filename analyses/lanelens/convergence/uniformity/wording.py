"""Puts a chain of causes into words, for hovers and for the notes of a finding."""

from dataclasses import replace

from lanelens.convergence.uniformity.propagation import Cause, Divergence, Way
from lanelens.core.findings import Note
from lanelens.ir.instructions import Instruction
from lanelens.ir.values import Argument, Value

_MAX_STEPS = 10


def subject(value: Value) -> str:
    assert isinstance(value, Argument | Instruction)
    if isinstance(value, Instruction) and not value.name:
        return f"the branch in {value.block.name}"
    return value.name


def _because(cause: Cause) -> str:
    if cause.through is None:
        return cause.text
    through, header = subject(cause.through), cause.cycle.header.name if cause.cycle else ""
    match cause.way:
        case Way.JOIN:
            return f"threads that parted at {through} meet here with different values"
        case Way.TEMPORAL:
            return (
                f"it reads {cause.text} after the loop at {header}, which threads leave on "
                "different iterations"
            )
        case Way.IRREDUCIBLE:
            return f"threads that parted at {through} are out of step in the cycle at {header}"
    return f"it uses {through}"


def steps(divergence: Divergence, start: Value, cause: Cause) -> list[tuple[str, Note]]:
    """Each value on the way back to a source, with its place and the reason. Long ones are cut."""
    found = []
    for value, why in divergence.chain(start, cause):
        assert isinstance(value, Argument | Instruction)
        found.append((subject(value), Note(value.span, _because(why))))
    return shortened(found)


def shortened(found: list[tuple[str, Note]]) -> list[tuple[str, Note]]:
    if len(found) > _MAX_STEPS:
        name, note = found[_MAX_STEPS - 3]
        left_out = f"{note.message}, and so on for {len(found) - _MAX_STEPS} more steps"
        found[_MAX_STEPS - 3 : -2] = [(name, replace(note, message=left_out))]
    return found
