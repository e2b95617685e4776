"""Integer operations on unsigned bits. Each is total: poison and traps are tests of their own."""

import operator
from collections.abc import Callable
from typing import Any

Function = Callable[..., int | None]
"""None stands for a result that LLVM leaves to the target."""

RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
}


def function(name: str, bits: int, result: int, detail: Any) -> Function | None:
    """`bits` is the width of the first operand, and `result` that of the result."""
    mask, sign, out = (1 << bits) - 1, 1 << (bits - 1), (1 << result) - 1

    def s(a: int) -> int:
        return a - (1 << bits) if a & sign else a

    def quotient(a: int, b: int) -> int:
        size = abs(s(a)) // abs(s(b))
        return -size if (a ^ b) & sign else size

    read: Callable[[int], int] = s if name[0] == "s" else int
    low, high = (-sign, sign - 1) if name[0] == "s" else (0, mask)
    if name == "icmp":
        holds, read = RELATIONS[detail[-2:]], s if detail[0] == "s" else int
        return lambda a, b: int(holds(read(a), read(b)))
    if (exact := _ARITHMETIC.get(name[1:4])) and name[4:] in (".overflow", ".sat"):
        if name.endswith("sat"):
            return lambda a, b: max(low, min(high, exact(read(a), read(b)))) & mask
        return lambda a, b: int(not low <= exact(read(a), read(b)) <= high)
    if name[1:8] == "mul.fix":
        return _fixed_point(name, detail, read, low, high, mask)
    table: dict[str, Function] = {
        "add": lambda a, b: (a + b) & mask,
        "sub": lambda a, b: (a - b) & mask,
        "mul": lambda a, b: (a * b) & mask,
        "and": operator.and_,
        "or": operator.or_,
        "xor": operator.xor,
        "shl": lambda a, b: (a << min(b, bits)) & mask,
        "lshr": lambda a, b: a >> min(b, bits),
        "ashr": lambda a, b: (s(a) >> min(b, bits)) & mask,
        "udiv": lambda a, b: a // b if b else mask,
        "urem": lambda a, b: a % b if b else a,
        "sdiv": lambda a, b: quotient(a, b) & mask if b else 1 if a & sign else mask,
        "srem": lambda a, b: (s(a) - quotient(a, b) * s(b)) & mask if b else a,
        "trunc": lambda a: a & out,
        "zext": lambda a: a,
        "sext": lambda a: s(a) & out,
        "slice": lambda a: a >> detail & out,
        "concat": lambda a, b: a | b << bits,
        "select": lambda c, a, b: a if c else b,
        **dict.fromkeys(["smin", "umin"], lambda a, b: min(a, b, key=read)),
        **dict.fromkeys(["smax", "umax"], lambda a, b: max(a, b, key=read)),
        **dict.fromkeys(
            ["scmp", "ucmp"], lambda a, b: ((read(a) > read(b)) - (read(a) < read(b))) & out
        ),
        **dict.fromkeys(
            ["sshl.sat", "ushl.sat"],
            lambda a, b: max(low, min(high, read(a) << min(b, bits))) & mask,
        ),
        "abs": lambda a: abs(s(a)) & mask,
        "ctpop": int.bit_count,
        "ctlz": lambda a: bits - a.bit_length(),
        "cttz": lambda a: (a & -a).bit_length() - 1 if a else bits,
        "bswap": lambda a: int.from_bytes(a.to_bytes((bits + 7) // 8), "little") & mask,
        "bitreverse": lambda a: int(f"{a:0{bits}b}"[::-1], 2),
        "fshl": lambda a, b, c: (a << bits | b) << c % bits >> bits & mask,
        "fshr": lambda a, b, c: (a << bits | b) >> c % bits & mask,
        # Tests for poison and for undefined behaviour.
        "shift.too-far": lambda _, b: int(b >= bits),
        "ushl.overflow": lambda a, b: int(b < bits and a << b > mask),
        "sshl.overflow": lambda a, b: int(b < bits and not low <= s(a) << b <= high),
        "shift.inexact": lambda a, b: int(b < bits and a >> b << b != a),
        "udiv.inexact": lambda a, b: int(b != 0 and a % b != 0),
        "sdiv.inexact": lambda a, b: int(b != 0 and s(a) % s(b) != 0),
        "or.overlap": lambda a, b: int(a & b != 0),
        "signs.differ": lambda a, b: (a ^ b) >> (bits - 1),
        "is.negative": lambda a: a >> (bits - 1),
        "is.zero": lambda a: int(a == 0),
        "is.minimum": lambda a: int(a == sign),
        "utrunc.overflow": lambda a: int(a >> detail != 0),
        "strunc.overflow": lambda a: int(s(a) >> (detail - 1) not in (0, -1)),
        "divisor.zero": lambda _, b: int(b == 0),
        "sdiv.overflow": lambda a, b: int(a == sign and b == mask),
        "range.outside": lambda a: int(
            not any((a - lo) & mask < (hi - lo) & mask for lo, hi in pairs(detail))
        ),
    }
    return table.get(name)


def pairs(numbers: tuple[int, ...]) -> list[tuple[int, int]]:
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def _fixed_point(
    name: str, scale: int, read: Callable[[int], int], low: int, high: int, mask: int
) -> Function:
    def multiply(a: int, b: int) -> int | None:
        product = read(a) * read(b)
        whole = product >> scale
        if name.endswith("overflow"):
            return int(not low <= whole <= high)
        if name.endswith("sat") and not low <= whole < high:
            return None if whole == low - 1 else max(low, min(high, whole)) & mask
        return whole & mask if whole << scale == product else None

    return multiply
