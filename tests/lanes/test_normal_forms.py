"""Each normalisation rule, checked by Z3 for all values of its operands."""

import os
import random
from itertools import product

import pytest
import z3
from lanelens.lanes.proof.algebra import RULES, Algebra
from lanelens.lanes.proof.encoding import encode
from lanelens.lanes.semantics.floats import format_of
from lanelens.lanes.semantics.operations import on_bits, operation

from lanelens.ir.types import HALF, I1, I16

BINARY = "add sub mul and or xor shl lshr ashr udiv sdiv urem srem smin smax umin umax".split()  # noqa: SIM905
TESTS = [
    *(f"{s}{op}.overflow" for s in "su" for op in ("add", "sub", "mul", "shl")),
    *["sdiv.overflow", "shift.inexact", "udiv.inexact", "sdiv.inexact", "or.overlap"],
    *["shift.too-far", "divisor.zero"],
]
PREDICATES = ["eq", "ne", *(s + relation for s in "su" for relation in ("lt", "le", "gt", "ge"))]
FLOAT_PREDICATES = [
    "true",
    "false",
    "ord",
    "uno",
    *(k + r for k in "ou" for r in ("eq", "ne", "lt", "le", "gt", "ge")),
]
EXTREMES = ["minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum"]
ROUNDS = int(os.environ.get("LANELENS_RULE_ROUNDS", "4"))
WIDTHS = (1, 2, 4, 6)


class Twins:
    """Builds each expression twice: through the rules, and for Z3 just as it is written."""

    def __init__(self):
        self.terms, self.meanings = Algebra(), {}

    def symbol(self, bits, name):
        term = self.terms.symbol(bits, name)
        return term, self.meaning(term)

    def constant(self, bits, value):
        return self.terms.constant(bits, value), z3.BitVecVal(value, bits)

    def apply(self, op, *operands):
        terms, written = zip(*operands, strict=True)
        return self.terms.apply(op, terms), self.encoded(op, list(written))

    def encoded(self, op, args):
        return encode(op.name, op.source, op.result, op.detail, args, floats=True)

    def meaning(self, term):
        if term not in self.meanings:
            if term.value is not None:
                self.meanings[term] = z3.BitVecVal(term.value, term.bits)
            elif term.args:
                self.meanings[term] = self.encoded(term.op, [self.meaning(a) for a in term.args])
            else:
                self.meanings[term] = z3.BitVec(f"x{term.number}", term.bits)
        return self.meanings[term]


def assert_valid(claims):
    solver = z3.Solver()
    solver.add(z3.Not(z3.And(claims)))
    assert solver.check() == z3.unsat, [
        c for c in claims if z3.is_false(solver.model().eval(c, True))
    ][:1]


def grown(twins, source, name):
    """A small expression whose root is `name`. Few leaves make for many coincidences."""

    def operand(bits, depth):
        if depth == 0 or source.random() < 0.25:
            if source.random() < 0.35:
                return twins.constant(
                    bits, source.choice([0, 1, 2, -1, 1 << (bits - 1), 3]) % (1 << bits)
                )
            return twins.symbol(bits, source.choice("xxy"))
        kinds = [
            name,
            name,
            "and",
            "lshr",
            "smin",
            "umax",
            "zext",
            "add",
            "sub",
            "mul",
            "xor",
            "select",
            "zext",
            "sext",
            "trunc",
            "slice",
            "concat",
            "icmp",
        ]
        return build(source.choice(kinds), bits, depth - 1) or operand(bits, depth)

    def build(kind, bits, depth):
        narrower, wider = [w for w in WIDTHS if w < bits], [w for w in WIDTHS if w > bits]
        if kind in BINARY:
            return twins.apply(on_bits(kind, bits), operand(bits, depth), operand(bits, depth))
        if kind == "select":
            a, b = operand(bits, depth), operand(bits, depth)
            compared = twins.apply(
                on_bits("icmp", bits, 1, source.choice(PREDICATES)), *source.sample([a, b], 2)
            )
            return twins.apply(
                on_bits(kind, bits), source.choice([compared, operand(1, depth)]), a, b
            )
        if bits == 1 and (kind == "icmp" or kind in TESTS):
            of, detail = (
                source.choice(WIDTHS),
                source.choice(PREDICATES) if kind == "icmp" else None,
            )
            return twins.apply(on_bits(kind, of, 1, detail), operand(of, depth), operand(of, depth))
        if kind in ("zext", "sext") and narrower:
            return twins.apply(
                on_bits(kind, of := source.choice(narrower), bits), operand(of, depth)
            )
        if kind in ("trunc", "slice") and wider:
            of = source.choice(wider)
            low = source.randint(0, of - bits) if kind == "slice" else None
            return twins.apply(on_bits(kind, of, bits, low), operand(of, depth))
        if kind == "concat" and bits in (2, 4):
            whole = operand(6, depth)
            halves = [
                twins.apply(on_bits("slice", 6, bits // 2, source.randrange(4)), whole)
                for _ in "ab"
            ]
            return twins.apply(
                on_bits(kind, bits // 2, bits),
                halves[0],
                source.choice([halves[1], operand(bits // 2, depth)]),
            )
        return None

    while (root := build(name, source.choice(WIDTHS), source.choice([2, 2, 3]))) is None:
        pass
    return root


FLOAT_RULES = ["fadd", "fsub", "fmul", "fdiv", "fcmp", *EXTREMES]


@pytest.mark.parametrize("name", sorted(set(RULES) - set(FLOAT_RULES)))
def test_an_integer_rule_keeps_the_value(name):
    twins, source = Twins(), random.Random(name)
    for _ in range(ROUNDS * (8 if name.endswith(("ext", "trunc")) else 1)):
        built = [grown(twins, source, name) for _ in range(8)]
        assert_valid([twins.meaning(term) == written for term, written in built])


@pytest.mark.parametrize("name", FLOAT_RULES[:4])
def test_a_floating_point_identity_keeps_every_number(name):
    twins, half, claims = Twins(), format_of(HALF), []
    x = twins.symbol(16, "x")
    for number in (0.0, -0.0, 1.0, -1.0):
        constant = twins.constant(16, half.encode(number))
        for operands in ((x, constant), (constant, x)):
            term, written = twins.apply(operation(name, HALF, HALF), *operands)
            sides = [z3.fpBVToFP(each, z3.Float16()) for each in (twins.meaning(term), written)]
            claims.append(sides[0] == sides[1])  # For Z3, all NaNs are equal and the zeros are not.
    assert_valid(claims)


def test_a_floating_point_comparison_keeps_its_truth():
    twins, claims = Twins(), []
    x, y = twins.symbol(16, "x"), twins.symbol(16, "y")
    for predicate, operands in product(FLOAT_PREDICATES, [(x, y), (y, x)]):
        term, written = twins.apply(operation("fcmp", HALF, I1, predicate), *operands)
        claims.append(twins.meaning(term) == written)
    assert_valid(claims)


@pytest.mark.parametrize("name", EXTREMES)
def test_floating_point_extremes_may_be_regrouped(name):
    """Z3 has no `minimum`, so this goes through every kind of number instead."""
    half, apply = format_of(HALF), operation(name, HALF, HALF).apply
    kinds = [
        sign | size for sign in (0, half.sign) for size in (0, 1, 0x3C00, half.infinity, half.nan)
    ]
    for a, b, c in product(kinds, repeat=3):
        if None not in (left := apply(a, b), right := apply(c, b)):
            assert len({apply(left, c), apply(right, a)} - {None}) <= 1
            assert apply(left, a) in (left, None)


ENCODED = [
    *(
        (name, 4, None, 2)
        for name in [
            *BINARY,
            "sadd.sat",
            "uadd.sat",
            "ssub.sat",
            "usub.sat",
            "sshl.sat",
            "ushl.sat",
            "scmp",
            "ucmp",
        ]
    ),
    *((name, 1, None, 2) for name in [*TESTS, "signs.differ"]),
    *(("icmp", 1, each, 2) for each in PREDICATES),
    *((name, 4, None, 1) for name in ["abs", "ctpop", "ctlz", "cttz", "bitreverse"]),
    *((name, 1, None, 1) for name in ["is.negative", "is.zero", "is.minimum"]),
    *((f"{s}trunc.overflow", 1, 2, 1) for s in "su"),
    *((name, 4, None, 3) for name in ["fshl", "fshr"]),
    ("range.outside", 1, (14, 2, 5, 7), 1),
]


def evaluated(op, values):
    args = [z3.BitVecVal(each, op.source.bits) for each in values]
    return z3.simplify(
        encode(op.name, op.source, op.result, op.detail, args, floats=True)
    ).as_long()


@pytest.mark.parametrize(("name", "result", "detail", "arity"), ENCODED)
def test_z3_and_the_interpreter_mean_the_same_integer_operation(name, result, detail, arity):
    op = on_bits(name, 4, result, detail)
    values = [range(16), (0, 1, 3, 4, 7, 8, 15), (0, 5, 8, 15)][arity - 1]
    for operands in product(values, repeat=arity):
        assert evaluated(op, operands) == op.apply(*operands), operands


def test_z3_and_the_interpreter_mean_the_same_floating_point_operation():
    numbers = [0, 0x8000, 1, 0x3C00, 0xBC01, 0x4555, 0x7BFF, 0x7C00, 0xFC00, 0x7E00, 0x7C01]
    source = random.Random(0)
    ops = [(operation(name, HALF, HALF), 2) for name in [*FLOAT_RULES[:4], "copysign"]]
    ops += [(operation("fcmp", HALF, I1, each), 2) for each in FLOAT_PREDICATES]
    ops += [(operation("is.fpclass", HALF, I1, 1 << each), 1) for each in range(10)]
    ops += [(operation(name, HALF, HALF), 1) for name in ["sqrt", "fneg", "fabs"]]
    ops += [
        (operation("fma", HALF, HALF), 3),
        *((operation(f"{s}itofp", I16, HALF), 1) for s in "su"),
    ]
    for op, arity in ops:
        cases = list(product(numbers, repeat=arity))
        for operands in source.sample(cases, min(40, len(cases))):
            assert evaluated(op, operands) == op.apply(*operands), (op, operands)


def test_two_uses_of_undef_are_not_merged():
    terms = Algebra()
    loose = terms.resized(terms.undef(4), 8)
    assert terms.of("sub", loose, loose).value is None
    assert terms.of("add", loose, loose) is not terms.of("mul", loose, terms.constant(8, 2))
    assert terms.compare("eq", loose, loose).value is None
