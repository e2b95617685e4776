"""The smallest change that would give a kept chain the one vote that it lacks."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Instruction, Phi
from lanelens.ir.values import Constant, Value
from lanelens.phi.chains import Cause, Chain, Input, Member, votes_needed
from lanelens.phi.inputs import Why, is_insert
from lanelens.phi.wording import listed, name_of, spelling

_MOST_INSTRUCTIONS = 16
"""A longer change is no smaller than replacing the input."""


class Change(NamedTuple):
    cost: int
    """Roughly the instructions to touch. Changes that keep the meaning come first."""
    text: str


def smallest_change(fn: FunctionFacts, chain: Chain) -> str | None:
    """None unless the chain is exactly one vote short."""
    if chain.cause is not Cause.VOTE or chain.needed - chain.votes != 1:
        return None
    changes = (c for member in chain.members if not member.votes for c in _for(fn, chain, member))
    return min(changes, key=lambda change: change.cost).text


def _for(fn: FunctionFacts, chain: Chain, member: Member) -> Iterator[Change]:
    name = member.phi.name
    if chain.votes >= max(1, votes_needed(len(chain.members) - 1)):
        yield from _removals(fn, member)
    for incoming in member.inputs:
        yield from _repairs(chain, incoming)
        # Replacing a PHI would cut the chain, and the parts would vote separately.
        if not isinstance(incoming.value.value, Phi):
            yield Change(
                _MOST_INSTRUCTIONS + 1,
                f"replace {spelling(fn, incoming.value)}, which {name} takes from "
                f"{name_of(incoming.label.value)}, with a constant, or build it there with one "
                "insertelement for each lane",
            )
    yield Change(_MOST_INSTRUCTIONS + 2, f"give {name} one more input that is a constant")


def _removals(fn: FunctionFacts, member: Member) -> Iterator[Change]:
    """A shorter chain needs fewer votes, provided that it stays in one piece."""
    phi, uses = member.phi, fn.function.uses
    sources = {each.value.value for each in member.inputs} - {phi}
    linked = [source for source in sources if isinstance(source, Phi)]
    if len(linked) != 1:
        return
    [source] = linked
    if not member.is_used:
        if any(use.user is not phi for use in islice(uses(source), len(member.inputs) + 1)):
            yield Change(1, f"delete {phi.name}, which nothing uses but which lengthens the chain")
    elif len(sources) == 1 and not any(use.user.opcode == "shufflevector" for use in uses(phi)):
        yield Change(2, f"use {source.name} in place of {phi.name}, which only passes it on")


def _repairs(chain: Chain, incoming: Input) -> Iterator[Change]:
    why, at, inserted, _ = incoming.judgement
    top, lanes = incoming.value.value, chain.slicing.vector.count
    if not isinstance(top, Instruction):
        return
    if why is Why.DISTANT_SHUFFLE and isinstance(at, Instruction):
        if isinstance(at.operands[0].value, Constant):
            yield Change(1, f"swap the operands of {at.name}, so that the constant comes second")
    elif why is Why.OTHER_BLOCK and (strays := _strays(top, lanes)):
        names = listed([each.name for each in reversed(strays)])
        yield Change(
            len(strays), f"move or copy {names} into {top.block.name}, above {name_of(at)}"
        )
    if inserted and 2 * (lanes - inserted) <= _MOST_INSTRUCTIONS and why is not Why.CIRCULAR:
        done = _lanes_set(top, at, lanes)
        missing = [str(lane) for lane in range(lanes) if lane not in done]
        if len(missing) == lanes - inserted:
            which = f"lane{'s' if missing[1:] else ''} {listed(missing)}"
            # Taken from `top` itself, the lanes would be folded away before the pass runs.
            yield Change(
                2 * len(missing),
                f"copy {which} of {name_of(at)} into {top.name} with extractelement and "
                f"insertelement in {top.block.name}, so that inserts set every lane",
            )


def _inserts(top: Value, most: int) -> Iterator[Instruction]:
    value = top
    for _ in range(most):
        if not isinstance(value, Instruction) or not is_insert(value):
            return
        yield value
        value = value.operands[0].value


def _lanes_set(top: Instruction, end: Value, lanes: int) -> set[int | None]:
    done = set()
    for insert in _inserts(top, lanes + _MOST_INSTRUCTIONS):
        if insert is end:
            break
        done.add(insert.operands[2].as_unsigned())
    return done


def _strays(top: Instruction, lanes: int) -> list[Instruction]:
    """What would make a run of inserts breakable if it stood in the run's last block."""
    strays: dict[Instruction, None] = {}
    done = set()
    for insert in _inserts(top, min(lanes, 64) + _MOST_INSTRUCTIONS):
        source, lane = insert.operands[0].value, insert.operands[2].as_unsigned()
        if lane is None or lane >= lanes or isinstance(source, Phi):
            break
        done.add(lane)
        if isinstance(source, Instruction) and source.block is not top.block:
            if not is_insert(source) and source.opcode != "shufflevector":
                break
            strays[source] = None
        is_folding_shuffle = (
            isinstance(source, Instruction)
            and source.opcode == "shufflevector"
            and isinstance(source.operands[1].value, Constant)
        )
        if len(done) == lanes or isinstance(source, Constant) or is_folding_shuffle:
            return list(strays) if len(strays) <= _MOST_INSTRUCTIONS else []
    return []
