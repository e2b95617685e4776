"""Partly known runs of little-endian bytes."""

from bisect import bisect_left, bisect_right
from operator import itemgetter

from lanelens.amx.flow.integers import MAX_BITS, Number, Symbolic, cast
from lanelens.amx.flow.values import Cell, Cells, Field, Fill, Pointer, Saved, join_pointers

MOST_CELLS = 512
UNWRITTEN = Fill(None)
_START, _END = itemgetter(0), itemgetter(1)


def part_of(number: Number, first: int, size: int) -> Number:
    literal = number.literal
    if literal:
        size_left = min(size, literal.size - first)
        moved = literal._replace(first=literal.first + first, size=size_left)
        literal = moved if size_left > 0 else None
    return Number((number.value >> 8 * first) % (1 << 8 * size), 8 * size, literal)


def _clipped(cell: Cell, start: int, end: int) -> Cell | None:
    if start <= cell.start and cell.end <= end:
        return cell
    start, end, content = max(start, cell.start), min(end, cell.end), cell.content
    if start >= end:
        return None
    if isinstance(content, Fill):
        return Cell(start, end, content, cell.written)
    if isinstance(content, Number):
        return Cell(start, end, part_of(content, start - cell.start, end - start), cell.written)
    if isinstance(content, Symbolic) and start == cell.start:
        low = cast("trunc", content, 8 * (end - start))
        return Cell(start, end, low, cell.written) if low else None
    return None


def _overlap(cells: Cells, start: int, end: int) -> tuple[int, int]:
    return bisect_right(cells, start, key=_END), bisect_left(cells, end, key=_START)


def shifted(cells: Cells, by: int) -> Cells:
    if by == 0:
        return cells
    return tuple(Cell(c.start + by, c.end + by, c.content, c.written) for c in cells)


def window(cells: Cells, start: int, size: int) -> Cells:
    """Those bytes, counted from `start`."""
    first, last = _overlap(cells, start, start + size)
    inside = (_clipped(cell, start, start + size) for cell in cells[first:last])
    return shifted(tuple(filter(None, inside)), -start)


def overwritten(cells: Cells, start: int, size: int, new: Cells) -> Cells:
    """`new` counts from `start`."""
    first, last = _overlap(cells, start, start + size)
    before = after = None
    if first < last:
        before = _clipped(cells[first], cells[first].start, start)
        after = _clipped(cells[last - 1], start + size, cells[last - 1].end)
    middle = tuple(filter(None, (before, *shifted(new, start), after)))
    result = cells[:first] + middle + cells[last:]
    return result if len(result) <= MOST_CELLS else ()


def _number(cell: Cell) -> int | None:
    content, size = cell.content, cell.end - cell.start
    if isinstance(content, Fill) and content.byte is not None and size <= MAX_BITS:
        return int.from_bytes(bytes([content.byte]) * size)
    return content.value if isinstance(content, Number) else None


def integer(cells: Cells, size: int) -> Field:
    """What a window holds, read as one integer."""
    if sum(cell.end - cell.start for cell in cells) != size or not cells:
        return Field()
    if len(cells) == 1 and isinstance(cells[0].content, Number | Symbolic):
        return Field(cells[0].content, cells[0].written)
    value = 0
    for cell in cells:
        number = _number(cell)
        if number is None:
            return Field()
        value |= number << 8 * cell.start
    low = cells[0].content
    literal = low.literal if isinstance(low, Number) and low.value == value else None
    written = next((cell for cell in reversed(cells) if _number(cell)), cells[0]).written
    return Field(Number(value, 8 * size, literal), written)


def join_cells(left: Cells, right: Cells) -> Cells:
    if left is right or left == right:
        return left
    shared = []
    for cell in left:
        first, last = _overlap(right, cell.start, cell.end)
        for other in right[first:last]:
            ours = _clipped(cell, other.start, other.end)
            theirs = _clipped(other, cell.start, cell.end)
            if ours and theirs and (joined := _join_cell(ours, theirs)):
                shared.append(joined)
    return tuple(shared)


def _join_cell(left: Cell, right: Cell) -> Cell | None:
    ours, theirs = left.content, right.content
    if ours == theirs or (_number(left) is not None and _number(left) == _number(right)):
        return left
    if isinstance(ours, Pointer) and isinstance(theirs, Pointer):
        pointer = join_pointers(ours, theirs)
        return left._replace(content=pointer) if pointer else None
    saved = [each.writers for each in (ours, theirs) if isinstance(each, Saved)]
    return left._replace(content=Saved(frozenset().union(*saved))) if len(saved) == 2 else None
