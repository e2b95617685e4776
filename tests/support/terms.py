"""Random terms, each built twice: through the rules, and for Z3 just as it is written."""

import z3

from lanelens.lanes.proof.symbolic import context
from lanelens.lanes.proof.terms.algebra import Algebra
from lanelens.semantics import conditions as tests
from lanelens.semantics import integer_intrinsics as intrinsics
from lanelens.semantics import integers as ops
from lanelens.semantics.smt import Smt

assert context.RULE_MODULES

BINARY = [
    *(ops.Add, ops.Sub, ops.Mul, ops.And, ops.Or, ops.Xor, ops.Shl, ops.LShr, ops.AShr),
    *(ops.UDiv, ops.SDiv, ops.URem, ops.SRem, intrinsics.USubSat, intrinsics.UAddSat),
    *(intrinsics.SMin, intrinsics.SMax, intrinsics.UMin, intrinsics.UMax),
]
TESTS = [
    *tests.Overflow.__subclasses__(),
    *(tests.DivisionOverflow, tests.ShiftInexact, tests.DivisionInexact, tests.SharesBit),
    *(tests.ShiftTooFar, tests.DivisorZero, tests.SignsDiffer),
]
PREDICATES = ["eq", "ne", *(s + relation for s in "su" for relation in ("lt", "le", "gt", "ge"))]
COMMON = [
    *(ops.And, ops.Or, ops.LShr, intrinsics.SMin, intrinsics.UMax, ops.Add, ops.Sub, ops.Mul),
    *(
        ops.Xor,
        ops.Select,
        ops.ZExt,
        ops.ZExt,
        ops.SExt,
        ops.Trunc,
        ops.Slice,
        ops.Concat,
        ops.ICmp,
    ),
]
WIDTHS = (1, 2, 4, 6)


class Twins:
    def __init__(self):
        self.terms, self.meanings, self.z = Algebra(), {}, Smt()

    def symbol(self, bits, name, traits=0):
        term = self.terms.symbol(bits, name, traits=traits)
        return term, self.meaning(term)

    def constant(self, bits, value):
        return self.terms.constant(bits, value), z3.BitVecVal(value, bits)

    def apply(self, op, *operands):
        terms, written = zip(*operands, strict=True)
        return self.terms.apply(op, terms), op.encode(self.z, *written)

    def meaning(self, term):
        if term not in self.meanings:
            if term.value is not None:
                self.meanings[term] = z3.BitVecVal(term.value, term.bits)
            elif term.args:
                self.meanings[term] = term.op.encode(self.z, *map(self.meaning, term.args))
            else:
                self.meanings[term] = z3.BitVec(f"x{term.number}", term.bits)
        return self.meanings[term]


class Grower:
    """Few leaves make for many coincidences."""

    def __init__(self, twins, source, kinds, traits=0):
        self.twins, self.source, self.kinds, self.traits = twins, source, kinds, traits

    def root(self, kind, widths=WIDTHS):
        while not (
            found := self.build(kind, self.source.choice(widths), self.source.randint(1, 3))
        ):
            pass
        return found

    def operand(self, bits, depth):
        twins, source = self.twins, self.source
        if depth > 0 and source.random() < 0.75:
            return self.build(source.choice(self.kinds), bits, depth - 1) or self.operand(
                bits, depth
            )
        if source.random() < 0.35:
            return twins.constant(
                bits, source.choice([0, 1, 2, 3, 4, -1, -4, 1 << bits - 1]) % 2**bits
            )
        name = source.choice("xxy")
        return twins.symbol(bits, name, self.traits if name == "x" else 0)

    def build(self, kind, bits, depth):
        apply, source = self.twins.apply, self.source
        narrower, wider = [w for w in WIDTHS if w < bits], [w for w in WIDTHS if w > bits]

        def two(of):
            return self.operand(of, depth), self.operand(of, depth)

        if kind in BINARY:
            return apply(kind.wide(bits), *two(bits))
        if kind is ops.Select:
            a, b = two(bits)
            test = ops.ICmp.wide(bits, 1, source.choice(PREDICATES))
            conditions = [apply(test, *source.sample([a, b], 2)), self.operand(1, depth)]
            return apply(kind.wide(bits), source.choice(conditions), a, b)
        if bits == 1 and (kind is ops.ICmp or kind in TESTS):
            of, details = (
                source.choice(WIDTHS),
                {ops.ICmp: PREDICATES, tests.DivisionInexact: [0, 1]},
            )
            return apply(kind.wide(of, 1, source.choice(details.get(kind, [None]))), *two(of))
        if kind in (ops.ZExt, ops.SExt) and narrower:
            return apply(kind.wide(of := source.choice(narrower), bits), self.operand(of, depth))
        if kind in (ops.Trunc, ops.Slice) and wider:
            of = source.choice(wider)
            low = source.randint(0, of - bits) if kind is ops.Slice else None
            return apply(kind.wide(of, bits, low), self.operand(of, depth))
        if kind is ops.Concat and bits in (2, 4):
            whole, half = self.operand(6, depth), bits // 2
            low, high = (apply(ops.Slice.wide(6, half, source.randrange(4)), whole) for _ in "ab")
            return apply(
                kind.wide(half, bits), low, source.choice([high, self.operand(half, depth)])
            )
        return None


def assert_valid(claims, premise=True):
    solver = z3.Solver()
    solver.add(premise, z3.Not(z3.And(claims)))
    assert solver.check() == z3.unsat, [
        each for each in claims if z3.is_false(solver.model().eval(each, True))
    ][:1]
