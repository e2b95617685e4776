"""The string comparisons of SSE4.2, `pcmpestr` and `pcmpistr`."""

from itertools import accumulate
from typing import NamedTuple

from lanelens.lanes.graph.intrinsics.lane import (
    Lane,
    Vector,
    concat,
    folded,
    groups,
    regrouped,
    select,
)
from lanelens.lanes.graph.intrinsics.site import Expansion, Site
from lanelens.lanes.graph.intrinsics.targets.integers import SIGNED, absolute
from lanelens.semantics.integers import And, Or

_WORDS, _IS_SIGNED, _NEGATES, _ONLY_VALID, _FROM_THE_TOP = 1, 2, 16, 32, 64
_ANY, _RANGES, _EACH = range(3)


class Character(NamedTuple):
    value: Lane
    is_valid: Lane


def _string(said: int, data: Vector, length: Vector = ()) -> list[Character]:
    """It ends at its length, or else at a zero."""
    values = regrouped(data, 16 if said & _WORDS else 8)
    if length:
        size = absolute(length[0])
        valid = [size.compared("ugt", at) for at in range(len(values))]
    else:
        nonzero = (each.compared("ne", 0) for each in values)
        valid = list(accumulate(nonzero, lambda before, bit: select(before, bit, 0)))
    return [Character(*each) for each in zip(values, valid, strict=True)]


def _holds(predicate: str, a: Character, b: Character) -> Lane:
    return select(a.is_valid & b.is_valid, a.value.compared(predicate, b.value), 0)


def _matches(said: int, pattern: list[Character], text: list[Character]) -> Vector:
    mode, sign = said >> 2 & 3, "s" if said & _IS_SIGNED else "u"
    if mode == _ANY:
        return [folded(Or, [_holds("eq", a, b) for a in pattern]) for b in text]
    if mode == _RANGES:
        ranges = list(zip(pattern[::2], pattern[1::2], strict=True))
        return [
            folded(
                Or, [_holds(f"{sign}le", lo, b) & _holds(f"{sign}ge", hi, b) for lo, hi in ranges]
            )
            for b in text
        ]
    if mode == _EACH:
        pairs = zip(pattern, text, strict=True)
        return [_holds("eq", a, b) | ~(a.is_valid | b.is_valid) for a, b in pairs]
    starts = [zip(pattern, text[at:], strict=False) for at in range(len(text))]
    return [folded(And, [_holds("eq", a, b) | ~a.is_valid for a, b in each]) for each in starts]


def string_comparison(result: str) -> Expansion:
    """`result` is `index`, `mask`, or the letter of a flag."""

    def expansion(site: Site, *operands: Vector) -> Vector:
        said, half = operands[-1][0].immediate, len(operands) // 2
        pattern, text = _string(said, *operands[:half]), _string(said, *operands[half:-1])
        bits = _matches(said, pattern, text)
        if said & _NEGATES:
            rows = zip(bits, text, strict=True)
            bits = [bit ^ each.is_valid if said & _ONLY_VALID else ~bit for bit, each in rows]
        if result == "mask" and said & _FROM_THE_TOP:
            return regrouped([bit.resized(text[0].value.bits, SIGNED) for bit in bits], 8)
        if result == "mask":
            return [concat(each) for each in groups(bits, 8)]
        if result == "index":
            index, numbered = site.zero.like(len(bits)), list(enumerate(bits))
            for at, bit in numbered if said & _FROM_THE_TOP else reversed(numbered):
                index = select(bit, index.like(at), index)
            return [index]
        found, is_full = folded(Or, bits), text[-1].is_valid
        flags = {"a": ~found & is_full, "c": found, "o": bits[0], "z": ~is_full}
        return [flags.get(result, ~pattern[-1].is_valid).resized(site.zero.bits)]

    return expansion
