"""Builds terms in normal form. Every rule keeps the value for all operands, and is tested so.

A loose term stands for a set of values, so no rule may rely on two uses of it being equal.
"""

from collections.abc import Callable

from lanelens.ir.types import IntType
from lanelens.lanes.proof.forms import Counts, Form, joined, scaled
from lanelens.lanes.proof.ranges import Ranges
from lanelens.lanes.proof.terms import Term, Terms
from lanelens.lanes.semantics.floats import APPROXIMATE, format_of
from lanelens.lanes.semantics.operations import COMMUTATIVE, Op, on_bits, operation

Args = tuple[Term, ...]

_SWAPPED = {"gt": "lt", "ge": "le"}
_EXTREMES = ("smin", "smax", "umin", "umax")
_FLOAT_EXTREMES = ("minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum")
_LOW_BITS_ONLY = frozenset(["add", "sub", "mul", "and", "or", "xor"])
_SURJECTIVE = frozenset(["add", "sub", "xor", "trunc", "slice", "fneg", "bswap", "bitreverse"])
_FLOAT_BINARY = frozenset(["fadd", "fsub", "fmul", "fdiv", "frem"])
_MAX_NARROWING_DEPTH = 32
_MAX_COUNTS = 64


class Algebra(Terms):
    def __init__(self) -> None:
        super().__init__()
        self.leaves: list[Term] = []
        self.flushes_denormals = False
        self._loose_leaves = 0
        self._built: dict[tuple[str, Args], Term] = {}
        self._ranges = Ranges()
        self._depth = 0

    def apply(self, op: Op, args: Args) -> Term:
        term = self._built.get((op.key, args))
        if term is None:
            term = self._built[op.key, args] = self._normalised(op, args)
        return term

    def of(self, name: str, *args: Term) -> Term:
        """An integer operation whose result is as wide as its operands."""
        return self.apply(on_bits(name, args[-1].bits), args)

    def compare(self, predicate: str, a: Term, b: Term) -> Term:
        return self.apply(on_bits("icmp", a.bits, 1, predicate), (a, b))

    def negation(self, condition: Term) -> Term:
        return self.of("xor", condition, self.true)

    def resized(self, term: Term, bits: int, widening: str = "zext") -> Term:
        if bits == term.bits:
            return term
        return self.apply(
            on_bits("trunc" if bits < term.bits else widening, term.bits, bits), (term,)
        )

    def slice(self, term: Term, low: int, bits: int) -> Term:
        return self.apply(on_bits("slice", term.bits, bits, low), (term,))

    def concat(self, pieces: list[Term]) -> Term:
        whole = pieces[0]
        for piece in pieces[1:]:
            whole = self.apply(
                on_bits("concat", whole.bits, whole.bits + piece.bits), (whole, piece)
            )
        return whole

    def form(self, family: str, term: Term) -> Form:
        if term.value is not None:
            return Form(family, (), term.value)
        if term.form is not None and term.form.family == family:
            return term.form  # type: ignore[no-any-return]
        return self.single(family, term)

    def single(self, family: str, term: Term) -> Form:
        """The form in which `term` is the only leaf."""
        if not term.leaf:
            term.leaf = 1 << len(self.leaves)
            self.leaves.append(term)
            self._loose_leaves |= term.leaf if term.is_loose else 0
        return Form(family, ((1, term.leaf),))

    def shares_loose_leaf(self, a: Form, b: Form) -> bool:
        return bool(self._loose_leaves and a.leaves & b.leaves & self._loose_leaves)

    def with_form(self, form: Form, op: Op, args: Args) -> Term:
        """The term that has this form; `op` on `args` if it is the first."""
        if not form.counts:
            return self.constant(op.bits, form.constant or 0)
        (count, leaves), *others = form.counts
        if form.constant is None and not others and count == 1 and not leaves & (leaves - 1):
            return self.leaves[leaves.bit_length() - 1]
        term = self.table.get((form, op.bits))
        if term is None:
            term = self.new((form, op.bits), op, args)
            term.form = form
        return term

    def _normalised(self, op: Op, args: Args) -> Term:
        name, values = op.name, [each.value for each in args]
        if None not in values and op.apply and self._may_fold(op):
            value = op.apply(*values)
            if value is not None:
                return self.constant(op.bits, value)
        undefs = [each.name == "undef" for each in args]
        if (name in _SURJECTIVE and any(undefs)) or (name in _FLOAT_BINARY and all(undefs)):
            return self.undef(op.bits)
        if name in COMMUTATIVE and _rank(args[1]) < _rank(args[0]):
            args = (args[1], args[0], *args[2:])
        rule = RULES.get(name)
        return (rule and rule(self, op, args)) or self.plain(op, args)

    def _may_fold(self, op: Op) -> bool:
        is_integer = isinstance(op.source, IntType) and isinstance(op.result, IntType)
        return is_integer or not (self.flushes_denormals or op.name in APPROXIMATE)

    def _sum(self, op: Op, args: Args) -> Term | None:
        modulus = 1 << op.bits
        a, b = (self.form("add", each) for each in args)
        if self.shares_loose_leaf(a, b) or len(a.counts) + len(b.counts) > _MAX_COUNTS:
            return None
        sign = -1 if op.name == "sub" else 1
        counts = joined(a.counts, b.counts if sign > 0 else scaled(b.counts, -1, modulus), modulus)
        constant = ((a.constant or 0) + sign * (b.constant or 0)) % modulus
        return self.with_form(Form("add", counts, constant or None), op, args)

    def _product(self, op: Op, args: Args) -> Term | None:
        modulus, factor = 1 << op.bits, args[1].value
        if op.bits == 1:
            return self.of("and", *args)
        if factor is not None:
            form = self.form("add", args[0])
            constant = (form.constant or 0) * factor % modulus or None
            return self.with_form(
                Form("add", scaled(form.counts, factor, modulus), constant), op, args
            )
        (x, m), (y, n) = map(self._factored, args)
        if m != 1 or n != 1:
            return self.of("mul", self.of("mul", x, y), self.constant(op.bits, m * n % modulus))
        a, b = self.form("mul", x), self.form("mul", y)
        is_dense = len(a.counts) + len(b.counts) > _MAX_COUNTS
        if is_dense or self.shares_loose_leaf(a, b):
            return None
        return self.with_form(Form("mul", joined(a.counts, b.counts)), op, args)

    def _factored(self, term: Term) -> tuple[Term, int]:
        """`3 * x` as `x` and 3."""
        form = term.form
        if form and form.family == "add" and form.constant is None and len(form.counts) == 1:
            [(count, leaves)] = form.counts
            if not leaves & (leaves - 1):
                return self.leaves[leaves.bit_length() - 1], count
        return term, 1

    def _lattice(self, op: Op, args: Args) -> Term | None:
        """`and`, `or`, `xor`, and minima and maxima."""
        name, bits = op.name, op.bits
        if bits == 1 and name in _EXTREMES:
            return self.of("and" if name in ("umin", "smax") else "or", *args)
        family = op.key if name in _FLOAT_EXTREMES else name
        a, b = (self.form(family, each) for each in args)
        if name in ("and", "or", "xor") and self.shares_loose_leaf(a, b):
            shared = a.leaves & b.leaves & self._loose_leaves
            if name == "xor" or shared != self.undef(bits).leaf:
                return None
        constant = a.constant if b.constant is None else b.constant
        if a.constant is not None and b.constant is not None:
            constant = op.apply(a.constant, b.constant) if op.apply and self._may_fold(op) else None
            if constant is None:
                return None
        ones, sign = (1 << bits) - 1, 1 << (bits - 1)
        neutral, absorbing = {
            **dict.fromkeys(["and", "umin"], (ones, 0)),
            **dict.fromkeys(["or", "umax"], (0, ones)),
            "xor": (0, -1),
            "smin": (sign - 1, sign),
            "smax": (sign, sign - 1),
        }.get(name, (-1, -1))
        if constant == absorbing:
            return self.constant(bits, absorbing)
        leaves = a.leaves ^ b.leaves if name == "xor" else a.leaves | b.leaves
        counts: Counts = ((1, leaves),) if leaves else ()
        is_neutral = constant == neutral and leaves
        return self.with_form(Form(family, counts, None if is_neutral else constant), op, args)

    def _shift(self, op: Op, args: Args) -> Term | None:
        value, amount = args
        if amount.value == 0 or value.value == 0:
            return value
        if op.name == "shl" and amount.value is not None and amount.value < op.bits:
            return self.of("mul", value, self.constant(op.bits, 1 << amount.value))
        return None

    def _division(self, op: Op, args: Args) -> Term | None:
        divisor = args[1].value
        if divisor == 1 and op.bits > 1:
            return args[0] if op.name.endswith("div") else self.constant(op.bits, 0)
        if op.name == "udiv" and divisor and not divisor & (divisor - 1):
            return self.of("lshr", args[0], self.constant(op.bits, divisor.bit_length() - 1))
        return None

    def _extension(self, op: Op, args: Args) -> Term | None:
        [inner] = args
        if inner.name in ("zext", op.name):
            return self.resized(inner.args[0], op.bits, inner.name)
        is_signed = op.name == "sext"
        extremes = ("smin", "smax") if is_signed else ("umin", "umax")
        passes = inner.bits > 1 and inner.name in ("select", "and", "or", "xor", *extremes)
        if inner.name in ("add", "sub", "mul"):
            passes = self._ranges.exact(inner, is_signed) is not None
            if not passes and not is_signed and (found := self._ranges.exact(inner, True)):
                passes = is_signed = found[0] >= 0
        if passes and self._depth <= _MAX_NARROWING_DEPTH:
            return self._resized_operands(inner, op.bits, "sext" if is_signed else "zext")
        if is_signed and self._ranges.bounds(inner, True)[0] >= 0:
            return self.resized(inner, op.bits)
        return None

    def _resized_operands(self, term: Term, bits: int, widening: str = "zext") -> Term:
        self._depth += 1
        kept = term.name == "select"
        operands = [*term.args[:kept], *(self.resized(a, bits, widening) for a in term.args[kept:])]
        self._depth -= 1
        return self.of(term.name, *operands)

    def _truncation(self, op: Op, args: Args) -> Term | None:
        """Moves towards the leaves, which is how a narrowed computation finds its wide twin."""
        [wide], bits = args, op.bits
        if wide.name in ("zext", "sext", "trunc"):
            return self.resized(wide.args[0], bits, wide.name)
        if wide.name == "concat" and bits <= wide.args[0].bits:
            return self.resized(wide.args[0], bits)
        if wide.name == "slice":
            return self.slice(wide.args[0], wide.op.detail, bits)
        if self._depth > _MAX_NARROWING_DEPTH or not (
            wide.name in _LOW_BITS_ONLY or wide.name == "select"
        ):
            return None
        return self._resized_operands(wide, bits)

    def _slice(self, op: Op, args: Args) -> Term | None:
        [whole], low, bits = args, op.detail, op.bits
        while whole.name in ("concat", "slice") and not whole.is_loose:
            first = whole.args[0]
            if whole.name == "slice":
                whole, low = first, low + whole.op.detail
            elif low + bits <= first.bits:
                whole = first
            elif low >= first.bits:
                whole, low = whole.args[1], low - first.bits
            else:
                break
        if low == 0:
            return self.resized(whole, bits)
        return self.plain(on_bits("slice", whole.bits, bits, low), (whole,))

    def _concat(self, op: Op, args: Args) -> Term | None:
        low, high = args
        if high.name != "slice" or high.is_loose or high.op.detail < low.bits:
            return None
        whole, start = high.args[0], high.op.detail - low.bits
        return (
            self.slice(whole, start, op.bits) if low is self.slice(whole, start, low.bits) else None
        )

    def _icmp(self, op: Op, args: Args) -> Term | None:
        """Only `eq`, `slt` and `ult` remain; the others are their negations."""
        (a, b), kind, relation = args, op.detail[:-2], op.detail[-2:]
        if relation == "gt":
            return self.compare(kind + "lt", b, a)
        if relation in ("ne", "ge", "le"):
            opposite = {"ne": "eq", "ge": "lt", "le": "gt"}[relation]
            return self.negation(self.compare(kind + opposite, a, b))
        if a is b and not a.is_loose:
            return self.constant(1, int(relation == "eq"))
        if relation == "eq" and _rank(b) < _rank(a):
            return self.compare("eq", b, a)
        if relation == "eq" and "undef" in (a.name, b.name):
            return self.undef(1)
        return None

    def _fcmp(self, op: Op, args: Args) -> Term | None:
        (a, b), kind, relation = args, op.detail[:-2], op.detail[-2:]
        if op.detail in ("true", "false"):
            return self.constant(1, int(op.detail == "true"))
        if relation in _SWAPPED:
            return self.apply(
                operation("fcmp", op.source, op.result, kind + _SWAPPED[relation]), (b, a)
            )
        if relation not in ("lt", "le") and _rank(b) < _rank(a):
            return self.apply(op, (b, a))
        return None

    def _select(self, op: Op, args: Args) -> Term | None:
        condition, a, b = args
        if condition.value is not None or a is b:
            return b if condition.value == 0 else a
        form = condition.form
        if form and form.family == "xor" and form.constant:
            return self.of("select", self.negation(condition), b, a)
        if op.bits == 1 and (a.value is not None or b.value is not None):
            known, other = (a, b) if a.value is not None else (b, a)
            picks = condition if known is a else self.negation(condition)
            if known.value:
                return self.of("or", picks, other)
            return self.of("and", self.negation(picks), other)
        if condition.name == "icmp" and condition.op.detail != "eq" and not condition.is_loose:
            kind = condition.op.detail[0]
            if condition.args in ((a, b), (b, a)):
                return self.of(kind + ("min" if condition.args[0] is a else "max"), a, b)
        return None

    def _float_identity(self, op: Op, args: Args) -> Term | None:
        """These keep every number. A NaN stays a NaN, which is all that LLVM promises of it."""
        (a, b), format_ = args, format_of(op.result)
        if format_ is None or self.flushes_denormals:
            return None
        if op.name == "fsub" and b.value is not None:
            negated = self.constant(op.bits, b.value ^ format_.sign)
            return self.apply(operation("fadd", op.source, op.result), (a, negated))
        neutral = {"fadd": format_.sign, "fsub": -1}.get(op.name, format_.encode(1.0))
        return a if b.value == neutral else None

    def _overflow(self, op: Op, args: Args) -> Term | None:
        """A test that the second operand alone shows to fail."""
        name, b = op.name, args[1].value
        if b is None:
            return None
        bits = args[1].bits
        if name == "shift.too-far":
            return self.constant(1, int(b >= bits))
        if name == "divisor.zero":
            return self.constant(1, int(b == 0))
        if (name == "sshl.overflow" and b < bits - 1) or (name == "ushl.overflow" and b < bits):
            factor = self.constant(bits, 1 << b)
            return self.apply(on_bits(f"{name[0]}mul.overflow", bits, 1), (args[0], factor))
        if name == "sdiv.overflow":
            return None if b == (1 << bits) - 1 else self.false
        is_unit = b == 1 and bits > 1 and name[1:4] in ("mul", "div")
        return self.false if b == 0 or is_unit else None

    def _of_amount(self, op: Op, args: Args) -> Term | None:
        """A test of the second operand alone, which must not tell first operands apart."""
        return self._overflow(op, args) or self.plain(op, (args[1], args[1]))


def _rank(term: Term) -> tuple[bool, int]:
    """Constants go last."""
    return term.value is not None, term.number


RULES: dict[str, Callable[[Algebra, Op, Args], Term | None]] = {
    **dict.fromkeys(["add", "sub"], Algebra._sum),
    "mul": Algebra._product,
    **dict.fromkeys(["and", "or", "xor", *_EXTREMES, *_FLOAT_EXTREMES], Algebra._lattice),
    **dict.fromkeys(["shl", "lshr", "ashr"], Algebra._shift),
    **dict.fromkeys(["udiv", "sdiv", "urem", "srem"], Algebra._division),
    **dict.fromkeys(["zext", "sext"], Algebra._extension),
    "trunc": Algebra._truncation,
    "slice": Algebra._slice,
    "concat": Algebra._concat,
    "icmp": Algebra._icmp,
    "fcmp": Algebra._fcmp,
    "select": Algebra._select,
    **dict.fromkeys(["fadd", "fsub", "fmul", "fdiv"], Algebra._float_identity),
    **{f"{s}{op}.overflow": Algebra._overflow for s in "su" for op in ("add", "sub", "mul", "shl")},
    **dict.fromkeys(
        ["sdiv.overflow", "shift.inexact", "udiv.inexact", "sdiv.inexact", "or.overlap"],
        Algebra._overflow,
    ),
    **dict.fromkeys(["shift.too-far", "divisor.zero"], Algebra._of_amount),
}
