"""Shows the vote behind a PHI, and the width of a join."""

import re
from collections.abc import Iterator, Sequence

from lanelens.core.analysis import Explanation
from lanelens.core.facts import FunctionFacts
from lanelens.core.prose import Code, Inline, Link, Paragraph, Passage, Strong, Table, Text
from lanelens.ir.instructions import Block, Phi
from lanelens.ir.types import VectorType
from lanelens.phi.chains import Cause, Chain, Input, Member, is_amdgcn, prediction
from lanelens.phi.flip import smallest_change
from lanelens.phi.joins import join_at
from lanelens.phi.slices import layout_of, slicing_of
from lanelens.phi.wording import counted, listed, name_of, place_of, reason, spelling, summary

_MOST_MEMBERS = 40
_MOST_INPUTS = 16
_BREAKING_FLAG = re.compile(
    r"(?<!\S)--?(?:amdgpu-codegenprepare-(?:force-)?break-large-phis[-\w=]*"
    r"|global-isel(?:=\w+)?|O0)(?!\S)"
)


def explain(fn: FunctionFacts, offset: int) -> Explanation | None:
    function = fn.function
    if "phi" not in function.text or not is_amdgcn(fn.scope):
        return None
    phi = function.instruction_at(offset)
    if isinstance(phi, Phi):
        place = prediction(fn).places.get(phi)
        passages = _chain(fn, *place) if place else _small(fn, phi)
        return Explanation(phi.span, list(passages))
    named = function.named_at(offset)
    if named and isinstance(block := named[0], Block) and join_at(fn, block).phis:
        return Explanation(named[1], [_join(fn, block)])
    return None


def _small(fn: FunctionFacts, phi: Phi) -> Iterator[Passage]:
    slicing = slicing_of(phi.type, layout_of(fn.scope))
    threshold = fn.scope.settings.phi.threshold
    if slicing and slicing.bits <= threshold:
        yield Paragraph(
            f"AMDGPU keeps this PHI whole: it has {slicing.bits} bits, "
            f"and only vectors of more than {threshold} are broken."
        )
    elif not slicing and isinstance(phi.type, VectorType):
        yield Paragraph(
            "AMDGPU keeps this PHI whole: only fixed-length vectors of several lanes are broken."
        )
    yield _join(fn, phi.block)


def _chain(fn: FunctionFacts, chain: Chain, member: Member) -> Iterator[Passage]:
    yield Paragraph(Strong(summary(chain)))
    if chain.is_broken and not member.is_used:
        yield Paragraph([Code(member.phi.name), " itself is kept whole, since nothing uses it."])
    if change := smallest_change(fn, chain):
        yield Paragraph(f"One vote short. The smallest change that would flip the vote: {change}.")
    elif chain.cause is Cause.VOTE and chain.votes == chain.needed and chain.members[1:]:
        yield Paragraph("No vote to spare: if one member loses its vote, all are kept whole.")
    shown = _around(chain.members, member)
    rows = [row for each in shown for row in _rows(fn, chain, each)]
    yield Table(["PHI", "Votes", "Input", "From", "Breakable"], rows)
    if hidden := len(chain.members) - len(shown):
        yield Paragraph(f"Not listed: {counted(hidden, 'more member')}, further from this one.")
    yield _slices(chain)
    yield _join(fn, member.phi.block)
    yield Paragraph(
        [
            "Breaking can cost registers as well as save them, so measure before changing "
            "anything: use the code lens or ",
            Code("lanelens registers"),
            ".",
        ]
    )
    yield _assumptions(fn)


def _around(members: Sequence[Member], member: Member) -> Sequence[Member]:
    first = max(0, min(members.index(member) - _MOST_MEMBERS // 2, len(members) - _MOST_MEMBERS))
    return members[first : first + _MOST_MEMBERS]


def _rows(fn: FunctionFacts, chain: Chain, member: Member) -> Iterator[list[Text]]:
    vote = "yes" if member.votes else "perhaps" if member.may_vote else "no"
    head: list[Text] = [
        Link(Code(member.phi.name), fn.note(place_of(member.phi))),
        vote + ("" if member.is_used else " (unused)"),
    ]
    inputs = member.inputs
    if not inputs:
        yield [*head, "none", "", ""]
    if len(inputs) > _MOST_INPUTS:
        inputs = sorted(inputs, key=lambda each: not each.judgement.is_breakable)
    for incoming in inputs[:_MOST_INPUTS]:
        value, source = spelling(fn, incoming.value), name_of(incoming.label.value)
        yield [*head, Code(value), Code(source), _verdict(chain, incoming)]
        head = ["", ""]
    if rest := inputs[_MOST_INPUTS:]:
        breakable = sum(each.judgement.is_breakable for each in rest)
        yield [*head, f"{len(rest):,} more", "", f"{breakable:,} of them"]


def _verdict(chain: Chain, incoming: Input) -> str:
    judgement = incoming.judgement
    answer = "yes" if judgement.is_breakable else "perhaps" if judgement.is_doubtful else "no"
    return f"{answer}: {reason(chain, incoming)}"


def _slices(chain: Chain) -> Paragraph:
    slicing = chain.slicing
    held = f"{slicing.bits:,} bits, or {counted(slicing.registers_whole, 'register')}"
    tail = f", in {slicing.registers_broken:,} registers."
    return Paragraph(
        [
            f"{'Each PHI' if chain.members[1:] else 'It'} holds {held}, and ",
            "becomes " if chain.is_broken else "would become ",
            Code(str(slicing)),
            tail if slicing.registers_broken != slicing.registers_whole else ".",
        ]
    )


def _join(fn: FunctionFacts, block: Block) -> Paragraph:
    join = join_at(fn, block)
    phis, holds = ("PHI", "holds") if join.phis == 1 else (f"{join.phis:,} PHIs", "hold")
    after = f", and {join.registers_after:,} after breaking"
    return Paragraph(
        [
            f"The {phis} of ",
            Code(block.name),
            f" {holds} {join.width} of 32 bits{'' if join.phis == 1 else ' in all'}",
            f"{after if join.registers_after != join.registers else ''}.",
        ]
    )


def _assumptions(fn: FunctionFacts) -> Paragraph:
    settings = fn.scope.settings.phi
    flags = sorted({f for line in fn.scope.run_commands for f in _BREAKING_FLAG.findall(line)})
    text: list[Inline] = [
        "This is LLVM 22's vote with the settings ",
        Code(f"phi.threshold = {settings.threshold}"),
        " and ",
        Code(f"phi.force = {str(settings.force).lower()}"),
        ". Such flags on RUN lines are ignored, since a test can have several",
        f": here {listed(flags[:6])}." if flags else ".",
    ]
    return Paragraph(text)
