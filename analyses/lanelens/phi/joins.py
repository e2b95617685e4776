"""How much the PHIs of one block carry, in 32-bit registers."""

from typing import NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Block, Phi
from lanelens.phi.chains import prediction
from lanelens.phi.slices import layout_of, registers_for
from lanelens.phi.wording import counted


class Join(NamedTuple):
    phis: int
    registers: int
    registers_after: int
    """Once the pass has run. A slice narrower than a register takes a whole one."""
    is_exact: bool
    """False if the size of some PHI is unknown."""

    @property
    def width(self) -> str:
        return f"{'' if self.is_exact else 'at least '}{counted(self.registers, 'register')}"


def join_at(fn: FunctionFacts, block: Block) -> Join:
    known = fn.derive(_no_joins_yet)
    if block not in known:
        known[block] = _measure(fn, block)
    return known[block]


def _no_joins_yet(_: FunctionFacts) -> dict[Block, Join]:
    return {}


def _measure(fn: FunctionFacts, block: Block) -> Join:
    layout, places = layout_of(fn.scope), prediction(fn).places
    phis = [each for each in block.instructions if isinstance(each, Phi)]
    sizes = [layout.size_in_bits(phi.type) for phi in phis]
    registers = sum(registers_for(bits or 0) for bits in sizes)
    growth = sum(
        chain.slicing.registers_broken - chain.slicing.registers_whole
        for chain, member in (places[phi] for phi in phis if phi in places)
        if chain.breaks(member)
    )
    return Join(len(phis), registers, registers + growth, None not in sizes)
