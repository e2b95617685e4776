"""What the accesses of `src` show to be dereferenceable, in bounds and aligned.

Two addresses of one family are based on one object, so whatever lies between them belongs to it.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator

from lanelens.lanes.graph.alias import ObjectKind
from lanelens.lanes.proof.decide.premises import Premises
from lanelens.lanes.proof.symbolic.addresses import locate, offset_between
from lanelens.lanes.proof.symbolic.context import Alignment, Family, Move, Place, Span, Touch
from lanelens.lanes.proof.terms.operations import EXACT_BITS
from lanelens.lanes.proof.terms.terms import COUNTER, DATA, NONDETERMINISTIC, Term
from lanelens.semantics.integers import Sub
from lanelens.semantics.operations import signed

_MAX_TRIED = 6
_MAX_NEIGHBOURS = 48
_MAX_RELATIVES = 64


def why_unsafe(hazard: Touch | Alignment | Move) -> str:
    if isinstance(hazard, Move):
        return f"its address may be poison, as '{hazard.flag}' is not known to hold"
    if isinstance(hazard, Alignment):
        return f"it is not known to be aligned to {hazard.align} bytes"
    return f"it is not known to be {'writable' if hazard.is_write else 'dereferenceable'}"


def is_safe(premises: Premises, hazard: Touch | Alignment | Move, guard: Term) -> bool:
    if isinstance(hazard, Alignment):
        return _is_aligned(premises, hazard, guard)
    if isinstance(hazard, Move):
        return _keeps_flag(premises, hazard, guard) or _has_twin(premises, hazard, guard)

    def counts(touch: Touch) -> bool:
        is_access = touch.place.size > 0 and touch.epoch == hazard.epoch
        return is_access and touch.is_write >= hazard.is_write

    place, epochs = hazard.place, (None, hazard.epoch)
    is_stack = all(each.kind is ObjectKind.ALLOCA for each in place.family.objects)
    if hazard.is_write and (premises.context.frees or not is_stack):
        return _is_between(premises, place, guard, counts)
    return _is_covered(premises, place, guard, counts, lambda span: span.epoch in epochs)


def _is_covered(
    premises: Premises,
    place: Place,
    guard: Term,
    by_touch: Callable[[Touch], bool],
    by_span: Callable[[Span], bool],
) -> bool:
    """The size of an object comes first: a touch may be under the guards of a hundred exits."""
    false = premises.terms.false
    return (
        _is_spanned(premises, place, guard, lambda span: span.atom is false and by_span(span))
        or _is_between(premises, place, guard, by_touch)
        or _is_spanned(
            premises, place, guard, lambda span: span.atom is not false and by_span(span)
        )
    )


def _is_between(
    premises: Premises, place: Place, guard: Term, counts: Callable[[Touch], bool]
) -> bool:
    family, start, size = place
    touches, reach = family.touches, 1 << family.bits - 2
    at = bisect_right(touches, start, key=lambda each: each.place.offset)
    below = touches[max(0, at - _MAX_NEIGHBOURS) : at][::-1]
    above = (e for e in (*below, *touches[at : at + _MAX_NEIGHBOURS]) if _end(e) >= start + size)
    for side in (below, above):
        near = (e.atom for e in side if abs(e.place.offset - start) < reach and counts(e))
        atoms = []
        for atom in near:
            if premises.plainly_rule_out(atom, guard):
                break
            atoms.append(atom)
        else:
            if not any(premises.rule_out(each, guard) for each in atoms[:_MAX_TRIED]):
                return False
    return True


def _end(touch: Touch) -> int:
    return touch.place.offset + touch.place.size


def _is_spanned(
    premises: Premises, place: Place, guard: Term, counts: Callable[[Span], bool]
) -> bool:
    terms, (family, offset, size) = premises.terms, place
    pointer = terms.moved(family.origin, terms.constant(family.bits, offset))
    for span in reversed(premises.context.spans.get(family.base, ())):
        if not counts(span) or not premises.rule_out(span.atom, guard):
            continue
        distance = terms.constant(EXACT_BITS, 0)
        if pointer is not span.start:
            distance = terms.exact(offset_between(terms, pointer, span.start))
        fits = terms.at_least(terms.of(Sub, span.length, distance), size)
        if not distance.traits & DATA and premises.facts.simplified(fits) is terms.true:
            return True
        if fits is not terms.false and premises.entail(guard, fits):
            return True
    return False


def _relatives(premises: Premises, family: Family) -> list[Family]:
    return premises.context.families_of[family.base][-_MAX_RELATIVES:]


def _aliases(premises: Premises, family: Family, offset: int) -> Iterator[Place]:
    """The same pointer as a member of each family that the facts put a constant away."""
    yield Place(family, offset, 0)
    others = [each for each in _relatives(premises, family) if each.touches and each is not family]
    for other in others[: -_MAX_TRIED - 1 : -1]:
        distance = offset_between(premises.terms, family.origin, other.origin)
        if (
            distance.traits & (COUNTER | DATA) == COUNTER
            and (shift := premises.facts.constant(distance)) is not None
        ):
            yield Place(other, offset + signed(shift, distance.bits), 0)


def _is_in_bounds(premises: Premises, pointer: Term, move: Move, guard: Term) -> bool:
    places = _aliases(premises, *locate(premises.context, premises.context.tgt, pointer, move.node))
    return _is_covered(premises, next(places), guard, lambda _: True, lambda _: True) or any(
        _is_between(premises, each, guard, lambda _: True) for each in places
    )


def _keeps_flag(premises: Premises, move: Move, guard: Term) -> bool:
    """No object wraps or fills half the address space, so a step within one breaks no flag."""
    terms, bits = premises.terms, premises.context.tgt.graph.layout.index_bits(move.space)
    if move.steps.bits > EXACT_BITS and move.steps.value is None:
        return False
    if move.steps.value is not None:
        offset = signed(move.steps.value, move.steps.bits) * move.scale
        fits = terms.constant(
            1, (move.flag != "nuw" or offset >= 0) and abs(offset) < 1 << bits - 1
        )
    else:
        index, most = terms.exact(move.steps, is_signed=True), ((1 << bits - 1) - 1) // move.scale
        least = 0 if move.flag == "nuw" else -most
        fits = terms.both(
            terms.at_least(index, least), terms.negation(terms.at_least(index, most + 1))
        )
    stronger = terms.symbol(1, "inbounds", move.start, move.steps, move.scale)
    if not premises.rule_out(stronger, guard):
        if not all(_is_in_bounds(premises, each, move, guard) for each in (move.start, move.end)):
            return False
    elif move.flag != "nuw":
        return True
    return premises.entail(guard, fits)


def _has_twin(premises: Premises, move: Move, guard: Term) -> bool:
    """A step in bytes keeps a flag that the same step in elements keeps."""
    bits = premises.context.tgt.graph.layout.index_bits(move.space)
    if move.scale != 1 or move.steps.bits != bits or move.end.traits & NONDETERMINISTIC:
        return False
    twins = premises.context.moves.get((move.flag, move.start, move.end), ())
    return any(premises.rule_out(each, guard) for each in twins)


def _is_aligned(premises: Premises, claim: Alignment, guard: Term) -> bool:
    family, align, context = claim.family, claim.align, premises.context

    def is_regular(other: Family) -> bool:
        return all(scale % align == 0 for scale, _ in other.indices)

    others = [family]
    if is_regular(family):
        stated = premises.terms.symbol(1, "align", align, family.base)
        if claim.offset % align == 0 and (
            context.alignments.get(family.base, 1) >= align or premises.rule_out(stated, guard)
        ):
            return True
        others += [each for each in _relatives(premises, family) if is_regular(each)]
    atoms = [
        each.atom
        for other in others
        for each in other.alignments
        if each.align >= align and (claim.offset - each.offset) % align == 0
    ]
    return any(premises.plainly_rule_out(each, guard) for each in atoms) or any(
        premises.rule_out(each, guard) for each in atoms[:_MAX_TRIED]
    )
