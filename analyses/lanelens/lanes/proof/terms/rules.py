"""The normal forms of arithmetic."""

from lanelens.lanes.proof.terms.algebra import Algebra, rank, rule
from lanelens.lanes.proof.terms.forms import Counts, Form, joined, scaled
from lanelens.lanes.proof.terms.logic import Args
from lanelens.lanes.proof.terms.operations import EXACT_BITS, AtLeast, PtrAdd, Undef
from lanelens.lanes.proof.terms.terms import COUNTER, DATA, NONDETERMINISTIC, Term
from lanelens.semantics import conditions as tests
from lanelens.semantics.float_intrinsics import FloatExtreme
from lanelens.semantics.floats import FAdd, FCmp, FDiv, FMul, FSub
from lanelens.semantics.formats import format_of
from lanelens.semantics.integer_intrinsics import BSwap, Extreme, SMax, SMin, UMax, UMin
from lanelens.semantics.integers import (
    Add,
    And,
    AShr,
    Concat,
    Division,
    ICmp,
    LShr,
    Mul,
    Or,
    SDiv,
    Select,
    SExt,
    Shl,
    Slice,
    SRem,
    Sub,
    Trunc,
    UDiv,
    URem,
    Xor,
    ZExt,
)
from lanelens.semantics.operations import Operation, signed

MAX_COUNTS = 64
LATTICES: tuple[type[Operation], ...] = (
    And,
    Or,
    Xor,
    UMin,
    UMax,
    SMin,
    SMax,
    *FloatExtreme.__subclasses__(),
)
_SWAPPED = {"gt": "lt", "ge": "le"}
_LOW_BITS_ONLY = frozenset([Add, Sub, Mul, And, Or, Xor, Select])
_MAX_NARROWING_DEPTH = 32
_MAX_NARROWED_SHIFT = 16
_MAX_DISTRIBUTED = 16


@rule(Add, Sub)
def _sum(terms: Algebra, op: Operation, args: Args) -> Term | None:
    if op.bits == 1:
        return terms.of(Xor, *args)
    modulus, a, b = 1 << op.bits, terms.form(Add, args[0]), terms.form(Add, args[1])
    if terms.shares_unstable_leaf(a, b) or len(a.counts) + len(b.counts) > MAX_COUNTS:
        return None
    sign = -1 if type(op) is Sub else 1
    counts = joined(a.counts, b.counts if sign > 0 else scaled(b.counts, -1, modulus), modulus)
    constant = ((a.constant or 0) + sign * (b.constant or 0)) % modulus
    return terms.with_form(Form(Add, counts, constant or None), op, args)


@rule(Mul)
def _product(terms: Algebra, op: Operation, args: Args) -> Term | None:
    modulus, factor = 1 << op.bits, args[1].value
    if op.bits == 1:
        return terms.both(*args)
    if factor is not None:
        form = terms.form(Add, args[0])
        constant = (form.constant or 0) * factor % modulus or None
        return terms.with_form(Form(Add, scaled(form.counts, factor, modulus), constant), op, args)
    first, second = (_summands(terms, each) for each in args)
    size, traits = len(first) * len(second), args[0].traits | args[1].traits
    is_induction = traits & (COUNTER | DATA | NONDETERMINISTIC) == COUNTER
    if (size == 1 and (first[0][1], second[0][1]) != (1, 1)) or (
        is_induction and 1 < size <= _MAX_DISTRIBUTED
    ):
        products = [(terms.of(Mul, x, y), m * n) for x, m in first for y, n in second]
        return terms.total(op.bits, products)
    a, b = (terms.form(Mul, each) for each in args)
    if len(a.counts) + len(b.counts) > MAX_COUNTS or terms.shares_unstable_leaf(a, b):
        return None
    return terms.with_form(Form(Mul, joined(a.counts, b.counts)), op, args)


def _summands(terms: Algebra, term: Term) -> list[tuple[Term, int]]:
    form = terms.form(Add, term)
    if form.leaves.bit_count() > _MAX_DISTRIBUTED:
        return [(term, 1)]
    one = [(terms.constant(term.bits, 1), form.constant)] if form.constant else []
    return terms.parts(form) + one


def neutral_of(op: Operation) -> int | None:
    """For one of `LATTICES`."""
    if isinstance(op, FloatExtreme):
        if op.new is None:
            return None
        return op.new.infinity | op.sign * op.is_maximum if op.passes_nan else op.new.nan
    if isinstance(op, Extreme) and op.is_signed:
        return op.sign - (not op.is_maximum)
    return op.mask if type(op) in (And, UMin) else 0


def family_of(op: Operation) -> object:
    return op if isinstance(op, FloatExtreme) else type(op)


@rule(*LATTICES)
def _lattice(terms: Algebra, op: Operation, args: Args) -> Term | None:
    kind, family = type(op), family_of(op)
    if op.bits == 1 and kind is not Xor:
        return terms.both(*args) if kind in (And, UMin, SMax) else terms.either(*args)
    if op.bits == 1 and args[1] is terms.true:
        return terms.negation(args[0])
    if (
        kind is Or
        and args[1].value
        and terms.apply(tests.SharesBit.wide(op.bits, 1), args).value == 0
    ):
        return terms.of(Add, *args)
    a, b = terms.form(family, args[0]), terms.form(family, args[1])
    if (
        kind in (And, Or, Xor)
        and (shared := terms.shares_unstable_leaf(a, b))
        and (kind is Xor or shared != terms.undef(op.bits).leaf)
    ):
        return None
    constant, is_float = a.constant if b.constant is None else b.constant, family is op
    if a.constant is not None and b.constant is not None:
        constant = op.value(a.constant, b.constant)
        if constant is None:
            return None
    neutral = neutral_of(op)
    if kind is not Xor and not is_float and constant == (neutral or 0) ^ op.mask:
        return terms.constant(op.bits, constant)
    leaves = a.leaves ^ b.leaves if kind is Xor else a.leaves | b.leaves
    counts: Counts = ((1, leaves),) if leaves else ()
    if constant == neutral and constant is not None and leaves:
        constant = None
        terms.alters_nan |= is_float
    return terms.with_form(Form(family, counts, constant), op, args)


@rule(Shl, LShr, AShr)
def _shift(terms: Algebra, op: Operation, args: Args) -> Term | None:
    value, amount = args
    if amount.value == 0 or value.value == 0:
        return value
    if type(op) is Shl and amount.value is not None and amount.value < op.bits:
        return terms.times(value, 1 << amount.value)
    return None


@rule(UDiv, SDiv, URem, SRem)
def _division(terms: Algebra, op: Division, args: Args) -> Term | None:
    value, divisor = args[0], args[1].value
    if divisor == 1 and op.bits > 1:
        return terms.constant(op.bits, 0) if op.is_remainder else value
    if op.is_signed or not divisor or divisor & (divisor - 1):
        return None
    if op.is_remainder:
        return terms.of(And, value, terms.constant(op.bits, divisor - 1))
    return terms.of(LShr, value, terms.constant(op.bits, divisor.bit_length() - 1))


@rule(ZExt, SExt)
def _extension(terms: Algebra, op: Operation, args: Args) -> Term | None:
    [inner], is_signed = args, type(op) is SExt
    if inner.kind in (ZExt, type(op)):
        return terms.resized(inner.args[0], op.bits, inner.kind is SExt)
    extremes = (SMin, SMax) if is_signed else (UMin, UMax)
    passes = inner.bits > 1 and inner.kind in (Select, And, Or, Xor, *extremes)
    if inner.kind in (Add, Sub, Mul):
        passes = terms.ranges.exact(inner, is_signed) is not None
        if not passes and not is_signed and (found := terms.ranges.exact(inner, True)):
            passes = is_signed = found[0] >= 0
    if passes and terms.depth <= _MAX_NARROWING_DEPTH and op.bits != EXACT_BITS:
        return _resized_operands(terms, inner, op.bits, is_signed)
    if type(op) is SExt and terms.ranges.bounds(inner, True)[0] >= 0:
        return terms.resized(inner, op.bits)
    return None


def _resized_operands(terms: Algebra, term: Term, bits: int, is_signed: bool = False) -> Term:
    terms.depth += 1
    kept = term.kind is Select
    operands = [*term.args[:kept], *(terms.resized(a, bits, is_signed) for a in term.args[kept:])]
    terms.depth -= 1
    return terms.of(term.kind, *operands)


@rule(Trunc)
def _truncation(terms: Algebra, op: Operation, args: Args) -> Term | None:
    """Moves towards the leaves, which is how a narrowed computation finds its wide twin."""
    [wide], bits = args, op.bits
    if wide.kind in (ZExt, SExt, Trunc):
        return terms.resized(wide.args[0], bits, wide.kind is SExt)
    if wide.kind is Concat and bits <= wide.args[0].bits:
        return terms.resized(wide.args[0], bits)
    if wide.kind is Slice:
        return terms.slice(wide.args[0], wide.op.detail, bits)
    if wide.kind is PtrAdd and bits <= wide.args[1].bits:
        return terms.of(Add, *(terms.resized(each, bits) for each in wide.args))
    if wide.kind in (LShr, AShr) and bits <= _MAX_NARROWED_SHIFT and wide.args[1].value:
        value, needed = wide.args[0], wide.args[1].value + bits
        is_wider = needed < wide.bits or (needed == wide.bits and wide.kind is AShr)
        if is_wider and value.traits & (COUNTER | DATA) != COUNTER:
            shift = terms.resized(value, needed), terms.constant(needed, needed - bits)
            return terms.resized(terms.of(LShr, *shift), bits)
    if terms.depth > _MAX_NARROWING_DEPTH or wide.kind not in _LOW_BITS_ONLY:
        return None
    if wide.form and wide.form.family is Add and wide.form.leaves.bit_count() > _MAX_DISTRIBUTED:
        terms.depth += 1  # By its leaves, since a long sum is too deep to follow.
        parts = [(terms.resized(each, bits), count) for each, count in terms.parts(wide.form)]
        terms.depth -= 1
        return terms.total(bits, parts, wide.form.constant or 0)
    return _resized_operands(terms, wide, bits)


@rule(Slice)
def _slice(terms: Algebra, op: Operation, args: Args) -> Term | None:
    [whole], low, bits = args, op.detail, op.bits
    while whole.kind in (Concat, Slice) and not whole.traits & NONDETERMINISTIC:
        first = whole.args[0]
        if whole.kind is Slice:
            whole, low = first, low + whole.op.detail
        elif low + bits <= first.bits:
            whole = first
        elif low >= first.bits:
            whole, low = whole.args[1], low - first.bits
        else:
            break
    if whole.kind is BSwap and bits == 8 and not low % 8:
        return terms.slice(whole.args[0], whole.bits - 8 - low, 8)
    if low == 0 or whole.value is not None:
        return (
            terms.resized(whole, bits)
            if low == 0
            else terms.constant(bits, (whole.value or 0) >> low)
        )
    return terms.plain(Slice.wide(whole.bits, bits, low), (whole,))


@rule(Concat)
def _concat(terms: Algebra, op: Operation, args: Args) -> Term | None:
    low, high = args
    if high.kind is not Slice or high.traits & NONDETERMINISTIC or high.op.detail < low.bits:
        return None
    whole, start = high.args[0], high.op.detail - low.bits
    return (
        terms.slice(whole, start, op.bits) if low is terms.slice(whole, start, low.bits) else None
    )


@rule(PtrAdd)
def _moved(terms: Algebra, op: Operation, args: Args) -> Term | None:
    pointer, offset = args
    if pointer.kind is PtrAdd and pointer.op is op:
        return terms.apply(op, (pointer.args[0], terms.of(Add, pointer.args[1], offset)))
    return pointer if offset.value == 0 else None


@rule(ICmp)
def _icmp(terms: Algebra, op: Operation, args: Args) -> Term | None:
    """Only `eq`, `slt` and `ult` remain; the others are their negations."""
    (a, b), kind, relation = args, op.detail[:-2], op.detail[-2:]
    if relation == "gt":
        return terms.compare(kind + "lt", b, a)
    if relation in ("ne", "ge", "le"):
        opposite = {"ne": "eq", "ge": "lt", "le": "gt"}[relation]
        return terms.negation(terms.compare(kind + opposite, a, b))
    if a is b and not a.traits & NONDETERMINISTIC:
        return terms.constant(1, relation == "eq")
    if relation != "eq":
        return terms.false if kind == "u" and b.value == 0 else None
    if rank(b) < rank(a):
        return terms.compare("eq", b, a)
    if Undef in (a.kind, b.kind):
        return terms.undef(1)
    return terms.negation(terms.of(Xor, a, b)) if a.bits == 1 else None


@rule(AtLeast)
def _at_least(terms: Algebra, _: Operation, args: Args) -> Term | None:
    total, bound = args
    shift = terms.form(Add, total).constant
    low, high = terms.ranges.bounds(total, True)
    if not shift or bound.value is None or max(-low, high) >> (EXACT_BITS - 4):
        return None
    shift, limit = signed(shift, EXACT_BITS), signed(bound.value, EXACT_BITS)
    if max(abs(shift), abs(limit)) >> (EXACT_BITS - 4):
        return None
    return terms.at_least(terms.plus(total, -shift), limit - shift)


@rule(FCmp)
def _fcmp(terms: Algebra, op: Operation, args: Args) -> Term | None:
    """Only the ordered predicates remain, and of those not `gt` and `ge`."""
    (a, b), kind, relation = args, op.detail[:-2], op.detail[-2:]
    if op.detail in ("true", "false"):
        return terms.constant(1, op.detail == "true")
    if op.detail[0] == "u":
        opposites = {"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
        ordered = FCmp.at(op.source, op.result, "o" + opposites.get(relation, "rd"))
        return terms.negation(terms.apply(ordered, args))
    if relation in _SWAPPED:
        return terms.apply(FCmp.at(op.source, op.result, kind + _SWAPPED[relation]), (b, a))
    if relation not in ("lt", "le") and rank(b) < rank(a):
        return terms.apply(op, (b, a))
    return None


@rule(FAdd, FSub, FMul, FDiv)
def _float_identity(terms: Algebra, op: Operation, args: Args) -> Term | None:
    """These keep every number. A NaN stays a NaN, which is all that LLVM promises of it."""
    (a, b), format_ = args, format_of(op.result)
    if format_ is None or b.value is None:
        return None
    if type(op) is FSub:
        return terms.apply(FAdd.at(op.source), (a, terms.constant(op.bits, b.value ^ format_.sign)))
    if b.value != (format_.sign if type(op) is FAdd else format_.encode(1.0)):
        return None
    terms.alters_nan = True
    return a


@rule(
    *tests.Overflow.__subclasses__(),
    *(tests.DivisionOverflow, tests.ShiftInexact, tests.DivisionInexact, tests.SharesBit),
)
def _overflow(terms: Algebra, op: Operation, args: Args) -> Term | None:
    """A test that the second operand alone shows to fail."""
    kind, b, bits = type(op), args[1].value, op.width
    if b is None:
        return None
    if isinstance(op, tests.SShlOverflow | tests.UShlOverflow) and b < bits - op.is_signed:
        product = tests.SMulOverflow if op.is_signed else tests.UMulOverflow
        return terms.apply(product.wide(bits, 1), (args[0], terms.constant(bits, 1 << b)))
    if kind is tests.DivisionOverflow:
        return None if b == (1 << bits) - 1 else terms.false
    if kind is tests.SharesBit:
        form, unit = terms.form(Add, args[0]), 1 << b.bit_length()
        if all(each % unit == 0 for each in (form.constant or 0, *dict(form.counts))):
            return terms.false
    is_unit = b == 1 and bits > 1
    is_unit &= kind in (tests.SMulOverflow, tests.UMulOverflow, tests.DivisionInexact)
    return terms.false if b == 0 or is_unit else None


@rule(tests.ShiftTooFar)
def _too_far(terms: Algebra, op: Operation, args: Args) -> Term | None:
    """Like the next, it must not tell first operands apart."""
    return terms.compare("uge", args[1], terms.constant(op.width, op.width))


@rule(tests.DivisorZero)
def _by_zero(terms: Algebra, op: Operation, args: Args) -> Term | None:
    return terms.compare("eq", args[1], terms.constant(op.width, 0))
