"""The sentences that hints, hovers and graphs share."""

from collections.abc import Sequence

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Block, Call, Instruction, Phi
from lanelens.ir.span import Span
from lanelens.ir.values import Argument, Constant, Operand, Unresolved, Value
from lanelens.phi.chains import Cause, Chain, Input, Member
from lanelens.phi.inputs import Why

_LONGEST_CONSTANT = 32


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def place_of(instruction: Instruction) -> Span:
    return instruction.name_span or instruction.span


def name_of(value: Value) -> str:
    if isinstance(value, Instruction | Argument | Block | Unresolved):
        return value.name
    return "a constant"


def spelling(fn: FunctionFacts, operand: Operand) -> str:
    text = " ".join(fn.function.source(operand.span)[: 4 * _LONGEST_CONSTANT].split())
    is_long = isinstance(operand.value, Constant) and len(text) > _LONGEST_CONSTANT
    return f"{text[: _LONGEST_CONSTANT - 3]}..." if is_long else text


def summary(chain: Chain) -> str:
    size, vector = len(chain.members), chain.slicing.vector
    subject = f"Lone {vector} PHI" if size == 1 else f"Chain of {size:,} {vector} PHIs"
    slices = counted(chain.slicing.count, "slice")
    broken = f"{subject} is broken into {slices}{'' if size == 1 else ' each'}"
    match chain.cause:
        case Cause.OPTNONE:
            return f"{subject} is kept whole: the function is optnone."
        case Cause.UNUSED:
            return f"{subject} is kept whole: nothing uses it, so the pass skips it."
        case Cause.FORCED:
            return f"{broken}: the setting phi.force skips the vote."
    if chain.doubts:
        doubt = chain.doubts[0].judgement
        return (
            f"{subject} may be broken or kept whole: {_tally(chain, 'surely ')}. "
            f"{name_of(doubt.at)} may count too; that depends on {doubt.doubt}, "
            "which LaneLens cannot tell."
        )
    return f"{broken if chain.is_broken else f'{subject} is kept whole'}: {_tally(chain)}."


def _tally(chain: Chain, adverb: str = "") -> str:
    if len(chain.members) == 1:
        return f"it has {'a' if chain.votes else 'no'} {adverb}breakable input"
    have = "has" if chain.votes <= 1 else "have"
    votes = f"{chain.votes:,}" if chain.votes else "none"
    return f"{votes} {have} a {adverb}breakable input, {chain.needed:,} are needed"


def stance(member: Member) -> str:
    if member.votes:
        return "has a breakable input"
    return "may have a breakable input" if member.may_vote else "has no breakable input"


def reason(chain: Chain, incoming: Input) -> str:
    """Why one incoming value counts, or does not."""
    why, at, inserted, _ = incoming.judgement
    lanes = chain.slicing.vector.count
    if why is Why.ALL_LANES:
        return f"inserts in one block set all {lanes} lanes"
    if obstacle := _obstacle(why, at, lanes):
        return obstacle
    what = _what(chain, incoming)
    if not inserted:
        return what
    base = "" if isinstance(at, Constant) else f"{name_of(at)}, "
    return f"inserts set {inserted} of {lanes} lanes of {base}{what}"


def _obstacle(why: Why, at: Value, lanes: int) -> str:
    if not isinstance(at, Instruction):
        return ""
    match why:
        case Why.VARIABLE_INDEX:
            return f"{at.name} inserts at an index that is not a literal"
        case Why.INDEX_OUT_OF_RANGE:
            return f"{at.name} inserts past the last lane, {lanes - 1}"
        case Why.OTHER_BLOCK:
            return f"{at.name} inserts into {name_of(at.operands[0].value)} from another block"
        case Why.CIRCULAR:
            return f"{at.name} inserts into its own result"
    return ""


_FIXED = {
    Why.CONSTANT: "a constant",
    Why.SHUFFLE_OF_CONSTANT: "a shuffle whose second operand is constant",
    Why.SHUFFLE_OF_NEIGHBOUR: "a shuffle with a source in its own block",
    Why.DISTANT_SHUFFLE: "a shuffle with no source in its block and no constant second operand",
    Why.SUBVECTORS: "a PHI already broken, but into subvectors, which are not inserts",
    Why.ARGUMENT: "an argument",
    Why.UNREADABLE: "unreadable",
}


def _what(chain: Chain, incoming: Input) -> str:
    why, at, inserted, doubt = incoming.judgement
    if why in _FIXED or not isinstance(at, Instruction):
        return _FIXED.get(why, "not a vector value")
    kind = "a PHI" if isinstance(at, Phi) else f"the result of {_operation(at)}"
    done = "broken" if isinstance(at, Phi) else "split into lanes"
    match why:
        case Why.PHI:
            return "a PHI" if inserted else "a member of this chain"
        case Why.REWRITTEN:
            return f"{kind}, already {done} as it stands below {chain.voter.name}"
        case Why.MAYBE_REWRITTEN:
            return f"{kind}, perhaps already {done}: that depends on {doubt}"
    return kind


def _operation(instruction: Instruction) -> str:
    callee = instruction.callee_name if isinstance(instruction, Call) else None
    return callee or instruction.opcode
