"""Predicts what LLVM 22's `amdgpu-codegenprepare` does with each large PHI.

PHIs that are one another's operands form a chain, and a chain is broken if two thirds of its
members have a breakable input. The pass works from the bottom of the function upwards, and a chain
votes when its last used member is reached. Whatever stands below that member has been rewritten by
then, broken PHIs included, so the votes are taken here in the same order.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, partial
from typing import NamedTuple

from lanelens.core.facts import FunctionFacts, Scope
from lanelens.ir.instructions import INVALID, Instruction, Phi
from lanelens.ir.values import Operand, Value
from lanelens.phi.inputs import Judge, Judgement, Why
from lanelens.phi.rewrites import Becomes, Rewrite, Rewrites
from lanelens.phi.slices import Slicing, layout_of, slicing_of

_MAY_BE_A_PHI = re.compile(r"\bphi\b|\[\s*%")


class Cause(Enum):
    """What settles the fate of a chain."""

    VOTE = auto()
    FORCED = auto()
    OPTNONE = auto()
    UNUSED = auto()


class Input(NamedTuple):
    value: Operand
    label: Operand
    judgement: Judgement


@dataclass(eq=False, slots=True)
class Member:
    phi: Phi
    is_used: bool
    inputs: Sequence[Input]
    votes: bool
    may_vote: bool
    """It has no input that surely is breakable, but one that might be."""


@dataclass(eq=False)
class Chain:
    members: Sequence[Member]
    """In text order."""
    slicing: Slicing
    cause: Cause
    voter: Phi
    """The member at which the pass takes the vote."""
    is_readable: bool
    """False if half-typed text may change the outcome. Nothing is then said about the chain."""

    @cached_property
    def votes(self) -> int:
        return sum(member.votes for member in self.members)

    @property
    def needed(self) -> int:
        return votes_needed(len(self.members))

    @property
    def is_broken(self) -> bool:
        """False for a chain that is only perhaps broken."""
        return self.cause is Cause.FORCED or (
            self.cause is Cause.VOTE and self.votes >= self.needed
        )

    @cached_property
    def doubts(self) -> Sequence[Input]:
        """The inputs that we cannot judge, if the outcome hangs on them."""
        undecided = [member for member in self.members if member.may_vote]
        if self.cause is not Cause.VOTE or not 0 < self.needed - self.votes <= len(undecided):
            return ()
        return [e for member in undecided for e in member.inputs if e.judgement.is_doubtful]

    def breaks(self, member: Member) -> bool:
        return self.is_broken and member.is_used


@dataclass(frozen=True, slots=True)
class Prediction:
    chains: Sequence[Chain]
    """In the text order of their first members."""
    places: Mapping[Value, tuple[Chain, Member]]


def votes_needed(members: int) -> int:
    return (2 * members + 2) // 3


def is_amdgcn(scope: Scope) -> bool:
    return scope.target.arch == "amdgcn"


def prediction(fn: FunctionFacts) -> Prediction:
    return fn.derive(_predict)


def _predict(fn: FunctionFacts) -> Prediction:
    if not is_amdgcn(fn.scope) or fn.function.has_type_conflict:
        return Prediction((), {})
    election = _Election(fn)
    chains = [chain for chain in election.run() if chain.is_readable]
    chains.sort(key=lambda chain: chain.members[0].phi.index)
    return Prediction(chains, {m.phi: (chain, m) for chain in chains for m in chain.members})


def _connected(phis: Sequence[Phi]) -> list[list[Phi]]:
    """Union-find, since importing networkx would cost more than checking most files."""
    parents: dict[Value, Value] = {phi: phi for phi in phis}

    def root(value: Value) -> Value:
        while (parent := parents[value]) is not value:
            parents[value] = value = parents[parent]
        return value

    for phi in phis:
        for operand in phi.operands:
            if operand.value in parents:
                parents[root(phi)] = root(operand.value)
    groups: dict[Value, list[Phi]] = {}
    for phi in phis:
        groups.setdefault(root(phi), []).append(phi)
    return list(groups.values())


class _Election:
    def __init__(self, fn: FunctionFacts) -> None:
        self._fn = fn
        self._judge = Judge(fn.function)
        self._rewrites = Rewrites(fn)
        self._broken: dict[Value, Rewrite] = {}

    def run(self) -> Iterator[Chain]:
        layout, threshold = layout_of(self._fn.scope), self._fn.scope.settings.phi.threshold
        phis = list(self._fn.instructions(Phi))
        large = {
            of: slicing
            for of in {phi.type for phi in phis}
            if (slicing := slicing_of(of, layout)) and slicing.bits > threshold
        }
        groups = _connected([phi for phi in phis if phi.type in large])
        voters = {self._voter(group): group for group in groups}
        for voter in sorted(voters, key=lambda phi: -phi.index):
            chain = self._vote(voters[voter], voter, large[voter.type])
            if chain.is_broken or chain.doubts or not chain.is_readable:
                is_sure = chain.is_broken and chain.is_readable
                rewrite = Rewrite(Becomes.SLICES, "" if is_sure else "its own chain's vote")
                self._broken |= {member.phi: rewrite for member in chain.members}
            yield chain

    def _voter(self, group: Sequence[Phi]) -> Phi:
        return next(filter(self._fn.function.uses, reversed(group)), group[-1])

    def _rewrite_of(self, voter: Phi, value: Value) -> Rewrite | None:
        if not isinstance(value, Instruction) or value.index <= voter.index:
            return None
        return self._broken.get(value) if isinstance(value, Phi) else self._rewrites.of(value)

    def _vote(self, group: Sequence[Phi], voter: Phi, slicing: Slicing) -> Chain:
        function, rewrite_of = self._fn.function, partial(self._rewrite_of, voter)
        members = []
        for phi in group:
            inputs = [
                Input(value, label, self._judge.judge(value.value, slicing, rewrite_of))
                for value, label in phi.incoming
            ]
            votes = any(each.judgement.is_breakable for each in inputs)
            may_vote = not votes and any(each.judgement.is_doubtful for each in inputs)
            members.append(Member(phi, bool(function.uses(phi)), inputs, votes, may_vote))
        if "optnone" in self._fn.attributes:
            cause = Cause.OPTNONE
        elif not function.uses(voter):
            cause = Cause.UNUSED
        else:
            cause = Cause.FORCED if self._fn.scope.settings.phi.force else Cause.VOTE
        is_readable = not function.has_errors or self._is_untouched_by_errors(members)
        return Chain(members, slicing, cause, voter, is_readable)

    def _is_untouched_by_errors(self, members: Sequence[Member]) -> bool:
        """Unreadable text could hold a member, an input, or the only use of a member."""
        return not self._may_hide_a_phi and all(
            member.is_used and all(e.judgement.why is not Why.UNREADABLE for e in member.inputs)
            for member in members
        )

    @cached_property
    def _may_hide_a_phi(self) -> bool:
        function = self._fn.function
        return not function.source(function.body_span).endswith("}") or any(
            each.opcode == INVALID and _MAY_BE_A_PHI.search(function.source(each.span))
            for each in function.instructions
        )
