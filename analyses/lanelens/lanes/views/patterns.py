"""Names what a shuffle does."""

from collections.abc import Iterator, Sequence

from lanelens.core.analysis import InlayHint
from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Instruction
from lanelens.ir.types import VectorType
from lanelens.ir.values import Aggregate, IntConstant, Poison, Undef, Zero, element_of
from lanelens.lanes.graph import MAX_LANES

Mask = Sequence[int | None]
"""None stands for a poison element."""


def mask_of(shuffle: Instruction) -> Mask | None:
    """None unless it is a well-formed shuffle of fixed vectors."""
    left, right, mask = shuffle.operands
    count, length, value = left.type.fixed_lanes, mask.type.fixed_lanes, mask.value
    if not count or not length or max(count, length) > MAX_LANES or left.type != right.type:
        return None
    if isinstance(value, Aggregate):
        elements = [each.value for each in value.elements]
    else:
        elements = [element_of(value, 0) or value] * length
    chosen: list[int | None] = []
    for each in elements:
        if isinstance(each, IntConstant) and each.value < 2 * count:
            chosen.append(each.value)
        elif isinstance(each, Poison | Undef):
            chosen.append(None)
        else:
            return None
    return chosen if len(chosen) == length else None


def pattern_of(shuffle: Instruction) -> str:
    """Empty if the mask follows no pattern."""
    left, _, written = shuffle.operands
    if isinstance(left.type, VectorType) and left.type.scalable:
        return "splat" if isinstance(written.value, Zero) else ""
    mask, count = mask_of(shuffle), left.type.fixed_lanes
    if not mask or not count:
        return ""
    chosen = [(lane, each) for lane, each in enumerate(mask) if each is not None]
    if not chosen:
        return "all poison"
    sides = {each // count for _, each in chosen}
    if len(sides) == 1:
        chosen = [(lane, each % count) for lane, each in chosen]
    candidates = (_of_one if len(sides) == 1 else _of_two)(chosen, count, len(mask))
    for name, expected in candidates:
        if all(lane < len(expected) and expected[lane] == each for lane, each in chosen):
            return name
    if len(sides) == 2 and len(mask) == count and all(e % count == lane for lane, e in chosen):
        return "blend"
    return ""


_Chosen = list[tuple[int, int]]
_Candidates = Iterator[tuple[str, Sequence[int]]]


def _of_one(chosen: _Chosen, count: int, length: int) -> _Candidates:
    """The patterns that read one vector, the plainest first."""
    lane, first = chosen[0]
    shift, is_full = first - lane, len(chosen) == length
    if length > count:
        yield "widen", range(count)
    elif length == count:
        yield "identity" if is_full else "lanes kept in place", range(count)
    if len(chosen) == 1:
        yield f"lane {first}" + (f" to lane {lane}" if length > 1 else ""), [first] * length
    yield "splat" + (f" of lane {first}" if first else ""), [first] * length
    if 2 * length == count:
        yield "low half", range(length)
        yield "high half", range(length, count)
    if shift >= 0 and shift + length <= count:
        yield f"lanes {shift}-{shift + length - 1}", range(shift, count)
    if length == count:
        yield "reverse", range(count)[::-1]
        if shift > 0:
            yield f"shift down by {shift}", range(shift, count)
        yield f"rotate by {shift % count}", [(n + shift) % count for n in range(count)]
        for size in (2, 4, 8, 16):
            name = "swap pairs" if size == 2 else f"reverse each {size}"
            yield name, [n ^ (size - 1) for n in range(count)]
    if length > count:
        yield "repeat", [n % count for n in range(length)]
    for times in (2, 3, 4, 8):
        yield f"each lane {times} times", [n // times for n in range(length)]
    yield from _strides(chosen, count)
    yield "even lanes, each twice", [n & ~1 for n in range(length)]
    yield "odd lanes, each twice", [n | 1 for n in range(length)]
    yield from _interleavings(count, length)


def _of_two(chosen: _Chosen, count: int, length: int) -> _Candidates:
    if length == 2 * count:
        yield "concat", range(length)
        yield "concat, second first", [*range(count, length), *range(count)]
    if length == count and all(each % count == lane for lane, each in chosen):
        return
    yield from _strides(chosen, 2 * count)
    yield from _interleavings(2 * count, length)
    if length == count:
        half, shift = count // 2, chosen[0][1] - chosen[0][0]
        for name, start in (("low", 0), ("high", half)):
            zipped = [start + n // 2 + n % 2 * count for n in range(count)]
            yield f"interleave {name} halves", zipped
            yield (
                f"concat {name} halves",
                [start + n % half + n // half * count for n in range(count)] if half else [],
            )
        for name, start in (("even", 0), ("odd", 1)):
            yield (
                f"transpose {name} lanes",
                [(n & ~1) + start + n % 2 * count for n in range(count)],
            )
        for block in (4, 8, 16):  # x86 unpacks each 128 bits on their own.
            for name, start in (("low", 0), ("high", block // 2)):
                unpacked = [
                    n - n % block + start + n % block // 2 + n % 2 * count for n in range(count)
                ]
                yield f"interleave {name} halves of each {block}", unpacked
        if 0 < shift < count:
            yield f"splice at {shift}", range(shift, 2 * count)


def _strides(chosen: _Chosen, total: int) -> _Candidates:
    yield "even lanes", range(0, total, 2)
    yield "odd lanes", range(1, total, 2)
    for stride in range(3, 9):
        start = chosen[0][1] - stride * chosen[0][0]
        if 0 <= start < stride and len(chosen) > 2:
            yield f"stride {stride} from lane {start}", range(start, total, stride)


def _interleavings(total: int, length: int) -> _Candidates:
    for ways in range(2, 9):
        if length % ways == 0 and ways < length <= total and (length == total or ways > 2):
            part = length // ways
            name = "interleave" if ways == 2 else f"interleave {ways} ways"
            yield name, [n // ways + n % ways * part for n in range(length)]


def inlay_hints(fn: FunctionFacts) -> Iterator[InlayHint]:
    for instruction in fn.function.instructions:
        if instruction.opcode == "shufflevector" and (name := pattern_of(instruction)):
            yield InlayHint(instruction.operands[2].end, name)
