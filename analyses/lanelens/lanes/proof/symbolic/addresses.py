"""Pointers as a base plus a linear offset."""

from typing import TYPE_CHECKING

from lanelens.ir.types import IntType, PointerType
from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.proof.symbolic.context import Context, Family, Move, Place, Touch
from lanelens.lanes.proof.symbolic.side import Side
from lanelens.lanes.proof.terms.algebra import Algebra
from lanelens.lanes.proof.terms.forms import Counts
from lanelens.lanes.proof.terms.operations import PtrAdd
from lanelens.lanes.proof.terms.sets import NO_UB
from lanelens.lanes.proof.terms.terms import COUNTER, Lane, Term
from lanelens.semantics.conditions import SharesBit
from lanelens.semantics.integers import Add, Mul, Or, SExt, Shl, Sub, Xor, ZExt
from lanelens.semantics.operations import signed

if TYPE_CHECKING:
    from lanelens.lanes.proof.symbolic.values import Values

_MAX_DEPTH = 12


def locate(context: Context, side: Side, pointer: Term, node: Node) -> tuple[Family, int]:
    """`node` says which objects the pointer may be based on."""
    terms, base, offset = context.terms, pointer, 0
    indices: Counts = ()
    if pointer.kind is PtrAdd:
        base, form = pointer.args[0], terms.form(Add, pointer.args[1])
        indices, offset = form.counts, signed(form.constant or 0, pointer.args[1].bits)
    family = context.families.get((base, indices))
    if family is None:
        space = node.type.address_space if isinstance(node.type, PointerType) else 0
        bits = side.graph.layout.index_bits(space)
        origin = terms.moved(pointer, terms.constant(bits, -offset)) if offset else pointer
        family = Family(base, indices, origin, side.objects.of(node), bits)
        context.families[base, indices] = family
        context.families_of.setdefault(base, []).append(family)
    return family, offset


def offset_between(terms: Algebra, pointer: Term, other: Term) -> Term:
    """By how much a pointer lies above another of the same base. One must have an offset."""
    bits = (pointer if pointer.kind is PtrAdd else other).args[1].bits
    a, b = (e.args[1] if e.kind is PtrAdd else terms.constant(bits, 0) for e in (pointer, other))
    return terms.of(Sub, a, b)


def getelementptr(values: "Values", node: Node) -> Lane:
    context, terms, lanes = values.context, values.terms, values.lanes
    assert isinstance(node.type, PointerType)
    bits = values.side.graph.layout.index_bits(node.type.address_space)
    (pointer, poison), indices = values.shared(node, 0), enumerate(node.args[1:], 1)
    flags = sorted(node.flags - {"nusw"} if "inbounds" in node.flags else node.flags)
    if context.compares_values_only and not values.is_src:
        flags = []  # Buffers are as long as `tgt` needs.
    for scale, constant in node.detail:
        if constant is None:
            at, arg = next(indices)
            lane = values.shared(node, at)
            poison |= lane.poison
            wide = max(bits, lane.term.bits)
            index = (
                _wide(values, arg, wide, True, 0)
                if lane is lanes[arg]
                else terms.resized(lane.term, wide, True)
            )
            offset = terms.times(terms.resized(index, bits), scale)
        elif constant * scale:
            # Wide enough to tell a product that wraps from one that does not.
            index, scale = terms.constant(4 * bits, constant * scale), 1  # noqa: PLW2901
            offset = terms.resized(index, bits)
        else:
            continue
        moved = terms.moved(pointer, offset)
        for flag in flags if index.value != 0 and scale else ():
            atom = terms.symbol(1, flag, pointer, index, scale)
            poison |= terms.when(atom)
            if atom not in context.hazards:
                context.hazards[atom] = Move(atom, flag, pointer, moved, index, scale, node)
                if scale != 1:
                    context.moves.setdefault((flag, pointer, moved), []).append(atom)
                for end in (pointer, moved) if flag == "inbounds" and values.is_src else ():
                    family, at = locate(context, values.side, end, node)
                    family.add(Touch(atom, Place(family, at, 0), None))
        pointer = moved
    return Lane(pointer, poison)


def _wide(values: "Values", node: Node, bits: int, is_signed: bool, depth: int) -> Term:
    """An index at `bits`. It may differ from the plain extension where the index is poison."""
    term = values.lanes[node].term
    if term.value is not None or not values.context.strategy.widens or depth > _MAX_DEPTH:
        return _extended(values, term, bits, is_signed)
    key = node, term, bits, is_signed
    guard = values.round_guard
    own_key = key if guard is values.terms.true else (*key, guard)
    found = values.widened.get(key) or values.widened.get(own_key)
    if found is None:
        spread = term.bits <= bits and _spread(values, node, bits, is_signed, depth + 1)
        found = values.widened[own_key] = spread or _extended(values, term, bits, is_signed)
    return found


def _extended(values: "Values", term: Term, bits: int, is_signed: bool) -> Term:
    """`6 * i + 7` is `6 * i + 6`, and 1 that cannot carry."""
    terms = values.terms
    if bits <= term.bits:
        return terms.resized(term, bits)
    form = terms.form(Add, term)
    unit = min((scale & -scale for scale, _ in form.counts), default=1)
    rest = (form.constant or 0) % unit
    wide = values.simplified(terms.resized(terms.plus(term, -rest), bits, is_signed))
    may_wrap = wide.kind in (ZExt, SExt) and wide.traits == COUNTER
    if may_wrap and values.round_guard is not terms.true:  # Only in a round that does not run?
        wide = values.region.facts.given(NO_UB, values.round_guard).simplified(wide)
    return terms.plus(wide, rest)


def _spread(values: "Values", node: Node, bits: int, is_signed: bool, depth: int) -> Term | None:
    kind, flags, lanes = type(node.op), node.flags, values.lanes
    assert isinstance(node.type, IntType)
    if kind not in (ZExt, SExt, Or, Xor, Add, Sub, Mul, Shl) or not values.is_current(node):
        return None
    is_full = node.type.bits == bits
    if kind is ZExt or (kind is SExt and (is_full or is_signed)):
        return _wide(values, node.args[0], bits, kind is SExt or "nneg" in flags, depth)
    if kind is Xor:  # InstCombine writes `-1 - i` so, and that cannot wrap as a signed number.
        is_complement = lanes[node.args[1]].term.value == (1 << node.type.bits) - 1
        if not is_complement or not (is_full or is_signed):
            return None
        flipped = _wide(values, node.args[0], bits, is_signed, depth)
        return values.terms.of(Sub, values.terms.constant(bits, -1), flipped)
    if kind is Or:
        args = tuple(lanes[each].term for each in node.args)
        if (
            "disjoint" not in flags
            and values.terms.apply(SharesBit.wide(args[0].bits, 1), args).value != 0
        ):
            return None
    elif kind is SExt or not (is_full or ("nsw" if is_signed else "nuw") in flags):
        return None
    if kind is Shl and lanes[node.args[1]].term.value is None:
        return None
    left, right = (_wide(values, each, bits, is_signed, depth) for each in node.args)
    return values.terms.of(Add if kind is Or else kind, left, right)
