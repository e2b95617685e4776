"""Quick steps for the usual nodes on the usual values. Whatever else they meet, `Run.step` takes.

They add no meaning: a test runs generated functions with and without them.
"""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from lanelens.ir.layout import DataLayout
from lanelens.ir.types import FloatType, IntType, PointerType
from lanelens.lanes.graph.nodes import Kind, Node
from lanelens.lanes.witness.arithmetic import Mode
from lanelens.lanes.witness.values import Cell, KnownFPClass, Pointer
from lanelens.semantics.fast_math import fast_math
from lanelens.semantics.float_intrinsics import FMulAdd
from lanelens.semantics.floats import FAdd, FCmp, FMul, FSub
from lanelens.semantics.integers import RELATIONS, Add, And, ICmp, Mul, Or, Resize, Sub, Xor
from lanelens.semantics.operations import Operation, conditions

if TYPE_CHECKING:
    from lanelens.lanes.witness.machine import Run

Step = Callable[[list[Any], "Run"], None]
"""Sets one node's entry in the values, which are listed by number."""

_new: Any = tuple.__new__  # A named tuple's own constructor is written in Python.
_FLOATS = {"float": ("f", "I", 1.2e-38, 3.4e38), "double": ("d", "Q", 1e-290, 1e290)}
_SHORT_DOUBLE = (1 << 27) - 1


class Shortcuts:
    def __init__(self, mode: Mode, layout: DataLayout) -> None:
        self._mode, self._layout = mode, layout
        self._scratch = memoryview(bytearray(16))

    def step(self, node: Node) -> Step:
        quick = self._quick(node)
        if quick is None or node.promises:
            return lambda _, run: run.step(node)
        return quick

    def _quick(self, node: Node) -> Step | None:
        op = node.op
        if isinstance(op, Operation):
            if isinstance(op.source, FloatType) or isinstance(op.result, FloatType):
                return self._float(node, op)
            if isinstance(op, Add | Sub | Mul | And | Or | Xor) and "disjoint" not in node.flags:
                return _plain(node, type(op).function, op.sign)
            if isinstance(op, ICmp) and not node.flags:
                return _compare(node, op)
            if isinstance(op, Resize) and not node.flags:
                return _resize(node, op)
            return _any_integer(node, op)
        if op is Kind.SELECT and not node.flags:
            return _select(node)
        if op is Kind.GETELEMENTPTR and isinstance(node.type, PointerType):
            return _address(node, self._layout.index_bits(node.type.address_space))
        if op is Kind.LOAD:
            return _load(node)
        return _store(node) if op is Kind.STORE else None

    def _float(self, node: Node, op: Operation) -> Step | None:
        mode, name = self._mode, str(op.source)
        if name not in _FLOATS or mode.flushes:
            return None
        code, whole, tiny, huge = _FLOATS[name]
        scratch: Any = self._scratch
        views = scratch.cast(code), scratch.cast(whole)
        if isinstance(op, FCmp) and op.detail[1:] in RELATIONS:
            return _float_compare(node, RELATIONS[op.detail[1:]], views, huge)
        if not isinstance(op, FAdd | FSub | FMul | FMulAdd):
            return None
        zero = KnownFPClass if "nsz" in mode.relaxed else int
        is_flipped = zero is int and "nsz" in fast_math(node.flags).relaxed
        return _float_arithmetic(
            node, views, (tiny, huge), None if is_flipped else zero, mode.rounds_freely
        )


def _plain(node: Node, function: Callable[[int, int], int], sign: int) -> Step:
    (i, j), k, mask = [each.number for each in node.args], node.number, 2 * sign - 1
    nsw, nuw = "nsw" in node.flags, "nuw" in node.flags

    def wrapping(v: list[Any], run: "Run") -> None:
        a, b = v[i], v[j]
        if type(a) is int and type(b) is int:
            v[k] = function(a, b) & mask
        else:
            run.step(node)

    def flagged(v: list[Any], run: "Run") -> None:
        a, b = v[i], v[j]
        if type(a) is int and type(b) is int:
            exact = function(a, b)
            if 0 <= exact < sign > a | b or (
                (not nuw or 0 <= exact <= mask)
                and (not nsw or -sign <= function((a ^ sign) - sign, (b ^ sign) - sign) < sign)
            ):
                v[k] = exact & mask
                return
        run.step(node)

    return flagged if nsw or nuw else wrapping


def _compare(node: Node, op: ICmp) -> Step:
    (i, j), k = [each.number for each in node.args], node.number
    holds, bias = RELATIONS[op.detail[-2:]], op.sign if op.detail[0] == "s" else 0

    def step(v: list[Any], run: "Run") -> None:
        a, b = v[i], v[j]
        if type(a) is int and type(b) is int:
            v[k] = 1 if holds(a ^ bias, b ^ bias) else 0
        else:
            run.step(node)

    return step


def _resize(node: Node, op: Resize) -> Step:
    i, k, mask, bias = node.args[0].number, node.number, op.mask, op.sign * op.is_signed

    def step(v: list[Any], run: "Run") -> None:
        if type(a := v[i]) is int:
            v[k] = (a ^ bias) - bias & mask
        else:
            run.step(node)

    return step


def _any_integer(node: Node, op: Operation) -> Step:
    numbers, k, value = [each.number for each in node.args[: op.arity]], node.number, op.value
    tests = [each.test.value for group in conditions(op, node.flags) for each in group]

    def step(v: list[Any], run: "Run") -> None:
        operands = [v[i] for i in numbers]
        for each in operands:
            if type(each) is not int:
                return run.step(node)
        for test in tests:
            if test(*operands) != 0:
                return run.step(node)
        v[k] = result = value(*operands)
        return run.step(node) if result is None else None

    return step


def _select(node: Node) -> Step:
    (c, i, j), k = [each.number for each in node.args], node.number

    def step(v: list[Any], run: "Run") -> None:
        if type(condition := v[c]) is int:
            v[k] = v[i] if condition else v[j]
        else:
            run.step(node)

    return step


def _float_compare(
    node: Node, holds: Callable[[float, float], bool], views: tuple[Any, Any], huge: float
) -> Step:
    (i, j), k, (numbers, bits) = [each.number for each in node.args], node.number, views

    def step(v: list[Any], run: "Run") -> None:
        a, b = v[i], v[j]
        if type(a) is int and type(b) is int:
            bits[0], bits[1] = a, b
            x, y = numbers[0], numbers[1]
            if -huge < x < huge and -huge < y < huge:
                v[k] = 1 if holds(x, y) else 0
                return
        run.step(node)

    return step


def _float_arithmetic(
    node: Node,
    views: tuple[Any, Any],
    limits: tuple[float, float],
    zero: type[int] | None,
    must_be_exact: bool,
) -> Step:
    """For a normal result, or a zero that no underflow made. `zero` is the type of the latter."""
    (i, j, *added), k = [each.number for each in node.args], node.number
    (numbers, bits), (tiny, huge) = views, limits
    multiplies = not isinstance(node.op, FAdd | FSub)
    function = operator.sub if isinstance(node.op, FSub) else operator.add
    spare = _SHORT_DOUBLE if numbers.itemsize == 8 else 0
    usual = (int, KnownFPClass)

    def step(v: list[Any], run: "Run") -> None:
        a, b = v[i], v[j]
        if type(a) not in usual or type(b) not in usual:
            return run.step(node)
        bits[0], bits[1] = a, b
        x, y = numbers[0], numbers[1]
        if multiplies:
            numbers[0] = result = x * y
            is_exact = numbers[0] == result and not (a | b) & spare
            if not (tiny < abs(result) < huge or (result == 0 and not (x and y))):
                return run.step(node)
            if added:
                if not is_exact or type(c := v[added[0]]) not in usual:
                    return run.step(node)
                bits[1] = c
                x, y = result, numbers[1]
        if added or not multiplies:
            numbers[0] = result = function(x, y)
            is_exact = (
                numbers[0] == result and function(result, -y) == x and abs(result - x) == abs(y)
            )
        if must_be_exact and not is_exact:
            return run.step(node)
        if tiny < abs(result) < huge and (is_exact or not added):
            v[k] = bits[0]
        elif result == 0 and zero:
            v[k] = zero(bits[0])
        else:
            run.step(node)
        return None

    return step


def _address(node: Node, bits: int) -> Step | None:
    """For at most one variable index, where the steps that are not zero go the same way."""
    constants = [scale * constant for scale, constant in node.detail if constant]
    scales = [scale for scale, constant in node.detail if constant is None]
    index = node.args[-1]
    if scales[1:] or (constants[1:] and min(constants) < 0) or bits < 16:
        return None
    p, i, k, fixed = node.args[0].number, index.number, node.number, sum(constants)
    scale, sign = sum(scales), 1 << (index.type.bits - 1) if isinstance(index.type, IntType) else 0
    is_inbounds, is_unsigned, far = "inbounds" in node.flags, "nuw" in node.flags, 1 << bits - 3

    def step(v: list[Any], run: "Run") -> None:
        pointer, distance = v[p], fixed
        if scales:
            if type(number := v[i]) is not int:
                return run.step(node)
            distance = ((number ^ sign) - sign) * scale
            if fixed and (distance < 0 or fixed < 0):
                return run.step(node)
            distance += fixed
        if type(pointer) is not Pointer or (distance < 0 and is_unsigned):
            return run.step(node)
        of, old, via = pointer
        new = old + distance
        if of is None or not (-far < new < far and -far < old < far):
            return run.step(node)
        is_outside = is_inbounds and not (of.low <= new <= of.high and of.low <= old <= of.high)
        if is_outside and not (distance and run.memory.covers(of, min(old, new), max(old, new))):
            return run.step(node)
        v[k] = _new(Pointer, (of, new, via))
        return None

    return step


def _load(node: Node) -> Step:
    p, k, like, (offset, size, align) = node.args[0].number, node.number, node.type, node.detail
    m = node.mask.number if node.mask else None

    def step(v: list[Any], run: "Run") -> None:
        pointer, memory = v[p], run.memory
        if type(pointer) is not Pointer or (m is not None and v[m] != 1):
            return run.step(node)
        of, base, _ = pointer
        start = base + offset
        if (
            of is None
            or start % size
            or of.modulus < align
            or (of.residue + base) % align
            or of.is_dead
            or not memory.is_as_given
            or not ((of.low <= start <= of.high - size) or memory.covers(of, start, start + size))
        ):
            return run.step(node)
        cell = None
        if written := memory.written.get(of):
            if written.grain != size:
                return run.step(node)
            cell = written.entries.get(start)
        if cell is not None:
            memory.forwarded[node, memory.time] = cell
        else:
            given = of.initial.get(0)
            if given is None or given.grain != size:
                return run.step(node)
            cell = given.entries.get(start) or memory.inputs.element(of, given, start, node)
        if cell is None or cell[3] != size or (cell[1] is not like and cell[1] != like):
            return run.step(node)
        memory.touches.append((node, pointer, start, size, False, memory.time))
        v[k] = cell[0]
        return None

    return step


def _store(node: Node) -> Step:
    p, i, like = node.args[0].number, node.args[1].number, node.args[1].type
    (offset, size, align), m = node.detail, node.mask.number if node.mask else None

    def step(v: list[Any], run: "Run") -> None:
        pointer, memory = v[p], run.memory
        if type(pointer) is not Pointer or (m is not None and v[m] != 1) or run.depth:
            return run.step(node)
        of, base, _ = pointer
        start, written = base + offset, of and memory.written.get(of)
        if (
            not written
            or of is None
            or written.grain != size
            or start % size
            or of.modulus < align
            or (of.residue + base) % align
            or of.is_dead
            or not ((of.low <= start <= of.high - size) or memory.covers(of, start, start + size))
        ):
            return run.step(node)
        written.entries[start] = _new(Cell, (v[i], like, start, size, node, memory.time))
        memory.touches.append((node, pointer, start, size, True, memory.time))
        return None

    return step
