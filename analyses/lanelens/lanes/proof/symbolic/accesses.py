"""Runs loads, stores and allocas."""

from typing import TYPE_CHECKING

from lanelens.ir.types import PointerType, Type
from lanelens.lanes.graph.aa_metadata import NO_METADATA
from lanelens.lanes.graph.alias import ObjectKind
from lanelens.lanes.graph.nodes import Kind, Node
from lanelens.lanes.proof.symbolic.addresses import locate, offset_between
from lanelens.lanes.proof.symbolic.context import (
    NO_ALIASING,
    Aliasing,
    Alignment,
    Family,
    GapError,
    Place,
    Touch,
)
from lanelens.lanes.proof.symbolic.memory import Cell
from lanelens.lanes.proof.symbolic.region import Shown
from lanelens.lanes.proof.terms.operations import PROVENANCE_BITS, Named, PtrAdd, Undef
from lanelens.lanes.proof.terms.sets import ALWAYS_UB, NO_POISON, NO_UB, UB, Writes
from lanelens.lanes.proof.terms.terms import COUNTER, DATA, NONDETERMINISTIC, Lane, Term
from lanelens.semantics.operations import signed

if TYPE_CHECKING:
    from lanelens.lanes.proof.symbolic.run import Run

_MAX_SNAPPED = 8
_BUFFERS = (ObjectKind.ARGUMENT, ObjectKind.NOALIAS, ObjectKind.UNKNOWN)


class Accesses:
    def __init__(self, run: "Run") -> None:
        self._run, self._region = run, run.region
        self._context, self._terms = run.context, run.terms
        self._located: dict[Term, tuple[Family, int]] = {}
        self._snapped: dict[Family, tuple[Family, int]] = {}
        self._turns: dict[tuple[Place, bool], int] = {}

    def alloca(self, node: Node) -> Lane:
        run, slot = self._run, node.detail
        counts = [run.lanes[each] for each in node.args]
        about = slot.ordinal, slot.size, self._region, run.passes, *(e.term for e in counts)
        term = self._terms.symbol(run.width(node.type), "alloca", about)
        is_lasting = not counts and not self._context.restores_stack
        self._context.allocate(node, term, slot.size if is_lasting else None, slot.align)
        for each in counts:
            run.risk(node, run.indefinite(each))
        return Lane(term, NO_POISON)

    def locate(self, pointer: Term, node: Node) -> tuple[Family, int]:
        found = self._located.get(pointer)
        if found is None:
            family, offset = locate(self._context, self._run.side, pointer, node)
            known = self._region.families.setdefault(family.base, {})
            if known and family not in known and (self._region.is_bounded or not self._run.is_src):
                family, shift = self._snap(family)
                offset += shift
            if self._run.is_src:
                known[family] = None
            found = self._located[pointer] = family, offset
        return found

    def _snap(self, family: Family) -> tuple[Family, int]:
        """The family of `src` that the facts put a constant away, if there is one."""
        region = self._region
        if family not in self._snapped:
            self._snapped[family] = family, 0
            others = list(region.families[family.base])
            for other in others if len(others) <= _MAX_SNAPPED else ():
                distance = offset_between(self._terms, family.origin, other.origin)
                is_tried = region.simplifies or distance.traits & COUNTER
                if (
                    is_tried
                    and not distance.traits & DATA
                    and (shift := region.facts.constant(distance)) is not None
                ):
                    self._snapped[family] = other, signed(shift, distance.bits)
                    break
        return self._snapped[family]

    def touch(self, place: Place, *, is_write: bool = False) -> UB:
        """The condition that an access there is not allowed."""
        context, epoch = self._context, self._run.memory.epoch(place.family)
        atom = self._terms.symbol(1, "touch", place, epoch, is_write)
        if atom not in context.hazards:
            touch = context.hazards[atom] = Touch(atom, place, epoch, is_write)
            if self._run.is_src:
                place.family.add(touch)
        return UB(self._terms.when(atom))

    def _misaligned(self, family: Family, offset: int, align: int) -> UB:
        atom = self._terms.symbol(1, "align", family, offset % align, align)
        if atom not in self._context.hazards:
            claim = self._context.hazards[atom] = Alignment(atom, family, offset % align, align)
            if self._run.is_src:
                family.alignments.append(claim)
        return UB(self._terms.when(atom))

    def _access(self, node: Node) -> tuple[Place, Term]:
        run, terms, is_store = self._run, self._terms, node.op is Kind.STORE
        pointer, (lane_offset, size, align) = run.lanes[node.args[0]], node.detail
        family, origin = self.locate(pointer.term, node.args[0])
        place, guard = Place(family, origin + lane_offset, size), run.guard
        if (mask := node.mask) is not None:
            bit, poison = run.lanes[mask]
            guard = terms.both(guard, bit)
            # The LangRef does not say whether a poison mask traps, so the proof holds either way.
            run.risk(node, UB(terms.guarded(terms.symbol(1, "a poison mask traps"), poison)))
            if guard is terms.false:
                return place, guard
        undefined, term = run.indefinite(pointer), pointer.term
        if family.base.value == 0 and run.is_null_invalid(node.args[0].type):
            undefined = ALWAYS_UB
        elif term.traits & NONDETERMINISTIC and term.kind is PtrAdd:
            undefined |= ALWAYS_UB if any(each.kind is Undef for each in term.args) else NO_UB
        is_granted = self._context.compares_values_only and not run.is_src
        is_granted = is_granted and all(each.kind in _BUFFERS for each in family.objects)
        if is_store:
            undefined |= self.touch(place, is_write=True)
        elif not is_granted:
            undefined |= self.touch(place)
        if align > 1 and not is_granted:
            undefined |= self._misaligned(family, origin, align)
        for claim in node.claims:
            undefined |= UB(terms.flag(claim, place, is_store))
        run.risk(node, undefined, guard)
        return place, guard

    def _aliasing(self, node: Node, place: Place, guard: Term) -> Aliasing:
        """Only the metadata of `src` is a fact. That of `tgt` is a claim to check."""
        run, region, is_store = self._run, self._region, node.op is Kind.STORE
        own, key = run.side.metadata.of(node.instruction), (place, is_store)
        if run.is_src:
            aliasing = run.aliasing_of(node)
            region.shown.setdefault(key, []).append(Shown(aliasing, guard, run.phase))
            return aliasing
        # What a store rules out is ruled out for a load, but not the other way round.
        shown, aliasing = region.shown.get(key) or region.shown.get((place, True)), NO_ALIASING
        if shown:
            turn = self._turns[key] = self._turns.get(key, -1) + 1
            twin = shown[min(turn, len(shown) - 1)]
            if node.lane is None and twin.aliasing.metadata != own:
                twin = next((each for each in shown if each.aliasing.metadata == own), twin)
            if shown[1:] and not self._terms.implies(guard, twin.guard):  # Cases come in any order.
                twin = next((e for e in shown if self._terms.implies(guard, e.guard)), twin)
            # Where its twin does not run, a lone load may stand for whatever it finds, and a
            # store to a place that `src` writes in one way is proved not to run either.
            ways = {(each.aliasing, each.phase) for each in shown} if is_store else shown
            is_lone = len(ways) == 1 and key in region.shown and (is_store or not turn)
            if twin.phase <= run.phase and (is_lone or self._terms.implies(guard, twin.guard)):
                aliasing = twin.aliasing
        if own is not NO_METADATA and (shown or node.lane is None or is_store):
            run.claim_metadata(node, own, aliasing, place.family.objects, None if shown else place)
        return aliasing

    def _cells(self, node: Node, place: Place, of: Type) -> list[Cell]:
        """The least significant comes first."""
        bits, is_pointer = self._run.width(of), isinstance(of, PointerType)
        unit = self._context.strategy.unit
        if unit in (0, place.size) and not (unit and is_pointer):
            return [Cell(place, bits, is_pointer)]
        if bits - is_pointer * PROVENANCE_BITS != 8 * place.size:
            raise GapError(f"an access to {of}, which is not whole bytes, overlaps another", node)
        offsets = range(place.offset, place.offset + place.size, unit)
        order = -1 if self._run.side.graph.layout.big_endian else 1
        return [
            Cell(Place(place.family, at, unit), 8 * unit, is_pointer=False)
            for at in offsets[::order]
        ]

    def load(self, node: Node) -> Lane:
        run, terms, (place, guard) = self._run, self._terms, self._access(node)
        bits, pieces, poison = run.width(node.type), [], NO_POISON
        if guard is terms.false:
            return Lane(terms.fresh(bits), NO_POISON)
        for cell in self._cells(node, place, node.type):
            lane = run.memory.load(cell, self._aliasing(node, cell.place, guard), guard)
            pieces.append(lane.term)
            poison |= lane.poison
        term = terms.concat(pieces)
        if term.bits != bits:
            term = terms.apply(Named.wide(term.bits, bits, "from bytes"), (term,))
        return Lane(term, poison)

    def scramble(
        self, store: Node, family: Family, offset: int, aliasing: Aliasing
    ) -> list[Writes]:
        """Leaves a value of this side's own where a store of `src` writes. Returns the names."""
        terms, place = self._terms, Place(family, offset, store.detail.size)
        return [
            self._run.memory.store(
                cell, aliasing, terms.true, Lane(terms.fresh(cell.bits, DATA), NO_POISON), store, 0
            ).name
            for cell in self._cells(store, place, store.args[1].type)
        ]

    def store(self, node: Node) -> None:
        run, terms, (place, guard) = self._run, self._terms, self._access(node)
        if guard is terms.false:
            return
        (term, poison), cells = run.lanes[node.args[1]], self._cells(node, place, node.args[1].type)
        if term.bits != (bits := len(cells) * cells[0].bits):  # Null has no provenance to lose.
            to_bytes = Named.wide(term.bits, bits, "to bytes")
            term = terms.constant(bits, 0) if term.value == 0 else terms.apply(to_bytes, (term,))
        for at, cell in enumerate(cells):
            piece = terms.slice(term, at * cell.bits, cell.bits) if len(cells) > 1 else term
            aliasing = self._aliasing(node, cell.place, guard)
            run.memory.store(cell, aliasing, guard, Lane(piece, poison), node, run.phase)
