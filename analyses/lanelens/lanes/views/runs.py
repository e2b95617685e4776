"""Folds rows that differ only in numbers that step evenly: `a[1]`, `a[3]`, … become `a[2k+1]`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import sub
from typing import NamedTuple

from lanelens.core.prose import Code, Inline, Link

Cell = Sequence[Inline]
Row = Sequence[Cell]

_SHOWN_IN_FULL = 8
_MAX_PERIOD = 16
# Quoted names and floating-point constants are matched only to be passed over.
_NUMBER = re.compile(r'("[^"]*"|\d+\.\d[-+\w]*)|(?:(?<![-\w%@$.])|(?<=\.\.))(\d{1,18})(?!\w)')
_HOLE = "\n"  # No formula holds one: names spell it as an escape.
_NO_OFFSET = re.compile(r" \+ 0(?=[])]|$)|(?<=\S)\+0$")


class _Shape(NamedTuple):
    """A row with its numbers taken out."""

    form: tuple[tuple[Inline, ...], ...]
    numbers: tuple[int, ...]


class Run(NamedTuple):
    lanes: range
    label: str
    row: Row


def listed(lanes: Sequence[int]) -> str:
    """`0, 2 and 4-7`."""
    groups = [
        [n for _, n in group] for _, group in groupby(enumerate(lanes), lambda e: e[1] - e[0])
    ]
    parts = [p for g in groups for p in ([f"{g[0]}-{g[-1]}"] if len(g) > 2 else map(str, g))]
    if len(parts) > 8:
        parts[6:] = ["others"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def fold(rows: Sequence[Row], letter: str) -> list[Run]:
    """`rows` are by lane. `letter` is a name that the function does not use."""
    if len(rows) <= _SHOWN_IN_FULL:
        if len(rows) > 2 and all(row == rows[0] for row in rows):
            return [Run(range(len(rows)), f"0-{len(rows) - 1}", rows[0])]
        return [Run(range(lane, lane + 1), str(lane), row) for lane, row in enumerate(rows)]
    shapes = [_shape(row) for row in rows]
    for lane in reversed(range(len(rows))):
        shapes[lane] = _with_offsets(shapes, lane, rows[lane])
    forms: dict[object, int] = {}
    keys = [(forms.setdefault(each.form, len(forms)), each.numbers) for each in shapes]
    runs: list[Run] = []
    start = 0
    while start < len(rows):
        periods = range(1, max(1, min(_MAX_PERIOD, (len(rows) - start) // 3)) + 1)
        counts = {period: _repeats(keys, start, period) for period in periods}
        period = max(counts, key=lambda each: (counts[each] > 2) * each * (counts[each] - 1))
        if period > 1 and counts[1] > 3 and counts[1] * 2 > period:
            period = period if counts[period] > counts[1] else 1
        if counts[period] <= 2:
            runs.append(Run(range(start, start + 1), str(start), rows[start]))
            start += 1
            continue
        end = start + period * counts[period]
        runs += [
            _run(shapes, range(at, end, period), letter) for at in range(start, start + period)
        ]
        start = end
    return runs


def _shape(row: Row) -> _Shape:
    numbers: list[int] = []

    def take(found: re.Match[str]) -> str:
        if found[1]:
            return found[1]
        numbers.append(int(found[2]))
        return _HOLE

    form = tuple(
        tuple(_retexted(each, _NUMBER.sub(take, _code(each))) for each in cell) for cell in row
    )
    return _Shape(form, tuple(numbers))


def _with_offsets(shapes: list[_Shape], lane: int, row: Row) -> _Shape:
    """`a[i]` is given the form of the `a[i + 1]` after it."""
    for period in (1, 2, 4):
        if lane + 2 * period >= len(shapes):
            break
        second, third = shapes[lane + period], shapes[lane + 2 * period]
        if second.form == shapes[lane].form:
            break
        if second.form == third.form:
            numbers = tuple(2 * b - c for b, c in zip(second.numbers, third.numbers, strict=True))
            guess = _filled(second, list(map(str, numbers)))
            plain = [[_retexted(e, _NO_OFFSET.sub("", _code(e))) for e in cell] for cell in guess]
            if plain == list(map(list, row)):
                return _Shape(second.form, numbers)
    return shapes[lane]


def _repeats(keys: list[tuple[int, tuple[int, ...]]], start: int, period: int) -> int:
    """How many whole periods from `start` on step evenly. A key is a numbered shape."""
    end = start + period
    while end < len(keys) and keys[end][0] == keys[end - period][0]:
        if end - 2 * period >= start:
            a, b, c = keys[end - 2 * period][1], keys[end - period][1], keys[end][1]
            if list(map(sub, c, b)) != list(map(sub, b, a)):
                break
        end += 1
    return (end - start) // period


def _run(shapes: list[_Shape], lanes: range, letter: str) -> Run:
    first, second = shapes[lanes[0]], shapes[lanes[1]]
    low, rest = divmod(lanes[0], lanes.step)
    pairs = list(zip(first.numbers, second.numbers, strict=True))
    row = _filled(first, [_linear(b - a, a - (b - a) * low, letter) for a, b in pairs])
    span = f"{low}-{low + len(lanes) - 1}"
    if lanes.step > 1:
        return Run(lanes, f"{_linear(lanes.step, rest, letter)}, {letter} = {span}", row)
    return Run(lanes, span if first.numbers == second.numbers else f"{letter} = {span}", row)


def _linear(slope: int, offset: int, letter: str) -> str:
    if not slope:
        return str(offset)
    term = letter if abs(slope) == 1 else f"{abs(slope)}{letter}"
    if slope < 0:
        return f"{offset or ''}-{term}"
    return f"{term}{offset:+}" if offset else term


def _filled(shape: _Shape, terms: list[str]) -> Row:
    remaining = iter(terms)

    def put(found: re.Match[str]) -> str:
        term, text, at = next(remaining), found.string, found.start()
        before, after = text[max(0, at - 3) : at], text[at + 1 : at + 2]
        is_summand = before.endswith(("[", "+", " + ")) and after in ("", "]", ")")
        is_bare = term.isalnum() or (is_summand and term[0] != "-") or text == _HOLE
        return term if is_bare else f"({term})"

    return [[_retexted(e, re.sub(_HOLE, put, _code(e))) for e in cell] for cell in shape.form]


def _code(piece: Inline) -> str:
    """Only code is folded."""
    inner = piece.text if isinstance(piece, Link) else piece
    return inner.text if isinstance(inner, Code) else ""


def _retexted(piece: Inline, text: str) -> Inline:
    if isinstance(piece, Link) and isinstance(piece.text, Code):
        return replace(piece, text=Code(text))
    return Code(text) if isinstance(piece, Code) else piece
