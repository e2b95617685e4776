"""Each row of the targets' tables runs in the interpreter, in Z3, and as its real instruction.

LANELENS_ROUNDS multiplies the inputs and the choices of immediate operands. LANELENS_ROWS is a
pattern for the rows to test. Where the processor lacks an extension, the results are compared with
digests of those that another gave; LANELENS_RECORD=1 writes these anew.
"""

import os
import platform
import re
import zlib
from collections import defaultdict
from pathlib import Path

import pytest
import z3

from lanelens import Snapshot
from lanelens.core.analysis import ReportRequest, RequestError
from lanelens.ir.types import HALF, PTR, IntType
from lanelens.lanes.graph import lane_graph
from lanelens.lanes.graph.formula import number
from lanelens.lanes.graph.intrinsics import targets
from lanelens.lanes.graph.nodes import WHOLE
from lanelens.lanes.witness.hints import Hints, key_of
from lanelens.lanes.witness.inputs import Inputs
from lanelens.lanes.witness.machine import Run
from lanelens.lanes.witness.plans import Plan, Values
from lanelens.lanes.witness.program import Program
from lanelens.lanes.witness.values import NONDETERMINISTIC, Cell, Cells, KnownFPClass, Pointer
from lanelens.semantics.formats import format_of
from lanelens.semantics.operations import Operation, signed
from lanelens.semantics.smt import Smt
from lanelens.snapshot import assists
from support.intrinsics import MIDDLE, executed, forms_of, kernel, lanes_of, samples, variants

ROUNDS = int(os.environ.get("LANELENS_ROUNDS", "1"))
ROWS = re.compile(os.environ.get("LANELENS_ROWS", ""))
RECORDED = Path(__file__).with_name("recorded.txt")
NOWHERE = re.compile(r"avx2\.vpdp|bf16|vp2intersect")
"""Few processors have these extensions, so their rows are held against Intel's manual."""
X86 = {
    "avx2": "avx2 fma f16c bmi bmi2 pclmul crc32 mmx",
    "avx512": "avx512vl avx512bw avx512dq avx512cd avx512vbmi avx512vnni avx512ifma avx512bitalg "
    "avx512vbmi2 gfni vpclmulqdq",
}
FEATURES = {
    "aarch64": "v8.6a neon fullfp16 fp16fml aes sha3 crc",
    "arm": "v8.6a neon dotprod i8mm",
}


def extension_of(name):
    is_512 = re.search(r"avx512|gf2p8|pclmulqdq\.", name)
    return "avx512" if is_512 else "avx2"


def can_run(extension):
    info = Path("/proc/cpuinfo")
    if platform.machine() != "x86_64" or not info.exists():
        return False
    flags = {*info.read_text().replace("_", "").split(), "bmi", "pclmul", "crc32"}
    return flags.issuperset(X86[extension].split())


def cases_of(names):
    forms = [form for name in names if ROWS.search(name) for form in forms_of(name)]
    chosen = [each for form in forms for each in variants(form, 2 * ROUNDS)]
    return [(each, samples(each, 3 * ROUNDS)) for each in chosen]


def program_of(text):
    graph = lane_graph(Snapshot(text).subjects().require("f").fn)
    assert not graph.flaw and not any(each.op in WHOLE for each in graph.nodes), text
    return Program(graph)


def interpreted(program, form, sample, seen):
    """The lanes and the memory afterwards. `seen` gathers each operation's operands."""
    inputs = Inputs(program.graph, Plan(Values.SMALL), Hints())
    memory = None
    for node, _ in list(inputs.arguments.values()):
        value = sample.operands[node.detail.index][node.lane or 0]
        if node.type == PTR:
            memory = inputs.new_object("memory")
            memory.high, memory.can_grow = len(sample.memory), False
            memory.initial[0], value = Cells(), Pointer(memory, MIDDLE)
            for at, each in enumerate(sample.memory):
                memory.initial[0].put(Cell(each, IntType(8), at, 1))
        inputs.arguments[key_of(node)] = node, value
    run = Run(program, inputs)
    run.execute()
    for node in program.graph.nodes:
        if isinstance(node.op, Operation) and len(seen[node.op]) < 12 * ROUNDS:
            operands = tuple(run.values[each.number] for each in node.args[: node.op.arity])
            if all(isinstance(each, int) for each in operands):
                seen[node.op].add((operands, tuple(each.type.bits for each in node.args)))
    after = bytearray(sample.memory)
    written = run.memory.written.get(memory, Cells())
    for at in range(len(after) if memory else 0):
        if cell := written.at(at):
            after[at] = cell.value >> 8 * (at - cell.start) & 0xFF
    return run.results, bytes(after)


def agrees(form, of, ours, theirs):
    """LLVM leaves the bits of a NaN open."""
    if ours is NONDETERMINISTIC or isinstance(ours, KnownFPClass):
        floats = format_of(HALF if of == IntType(16) else of)
        is_unsure = ours is NONDETERMINISTIC and form.name.endswith("nmv")
        return is_unsure or (floats and floats.is_nan(theirs))
    return ours == theirs


def with_constant_control(form, sample):
    """A constant control takes a path of its own through most rows."""
    arguments = form.arguments
    controls = [at for at, of in enumerate(form.operands) if isinstance(of.scalar, IntType)]
    controls = [at for at in controls if form.fixed[at] is None]
    for at in controls[1:] or controls:
        of = form.operands[at]
        lanes = [number(each, of.scalar) for each in sample.operands[at]]
        listed = ", ".join(f"{of.scalar} {each}" for each in lanes)
        arguments[at] = f"<{listed}>" if of.fixed_lanes else lanes[0]
    return form.function(arguments) if controls else None


def outcomes(form, given, seen):
    """Each sample's number with what the interpreter makes of it."""
    program = program_of(form.function())
    for at, sample in enumerate(given):
        yield at, interpreted(program, form, sample, seen)
        if at < ROUNDS and (text := with_constant_control(form, sample)):
            yield at, interpreted(program_of(text), form, sample, seen)


def digests(cases, results):
    found = defaultdict(int)
    for (form, _), each in zip(cases, results, strict=True):
        texts = [
            (["NaN" if type(e) is KnownFPClass else e for e in lanes], m) for _, (lanes, m) in each
        ]
        found[form.name] = zlib.crc32(repr(texts).encode(), found[form.name])
    return {name: f"{each:08x}" for name, each in found.items()}


def assert_agreement(cases, results, expected):
    faults = {}
    for (form, given), ours, theirs in zip(cases, results, expected, strict=True):
        for at, (lanes, memory) in ours:
            rows = enumerate(zip(lanes_of(form.result), lanes, theirs[at][0], strict=True))
            wrong = [(n, a, b) for n, (of, a, b) in rows if not agrees(form, of, a, b)]
            if wrong or memory != theirs[at][1]:
                faults.setdefault(
                    form.name, f"{form.callee} {form.fixed} {wrong[:1]} {given[at].operands}"
                )
    assert not faults, "\n".join(faults.values())


def assert_encodings(seen):
    z, solver = Smt(), z3.Solver()
    solver.check()
    model = solver.model()
    for op, rows in seen.items():
        symbols = (
            [z3.BitVec(f"x{n}", bits) for n, bits in enumerate(next(iter(rows))[1][: op.arity])]
            if rows
            else []
        )
        encoded = op.encode(z, *symbols) if rows else None
        for operands, _ in rows:
            if (value := op.value(*operands)) is not None:
                pairs = [
                    (e, z.number(int(n), e.size())) for e, n in zip(symbols, operands, strict=True)
                ]
                got = model.eval(z3.substitute(encoded, *pairs), model_completion=True).as_long()
                floats = format_of(op.result)
                assert got == value or (floats and floats.is_nan(got) and floats.is_nan(value)), (
                    op,
                    operands,
                )


def results_of(cases):
    seen = defaultdict(set)
    results = [list(outcomes(form, given, seen)) for form, given in cases]
    assert_encodings(seen)
    return results


@pytest.mark.parametrize("target", FEATURES)
def test_neon_against_an_emulator(target, tmp_path):
    assert all(forms_of(name) for name in targets.table(target))
    if cases := cases_of(targets.table(target)):
        expected = executed(target, FEATURES[target].split(), cases, tmp_path)
        assert_agreement(cases, results_of(cases), expected)


@pytest.mark.parametrize("extension", X86)
def test_x86_against_the_processor(extension, tmp_path):
    names = [
        e for e in targets.table("x86") if extension_of(e) == extension and not NOWHERE.search(e)
    ]
    cases = cases_of(names)
    results, is_usual = results_of(cases), ROUNDS == 1 and not ROWS.pattern
    if can_run(extension) and cases:
        features = f"{X86['avx2']} {X86[extension]}".split()
        assert_agreement(cases, results, executed("x86", features, cases, tmp_path))
    if is_usual and extension != "avx2":
        recorded = dict(line.split() for line in RECORDED.read_text().splitlines())
        found = digests(cases, results)
        if os.environ.get("LANELENS_RECORD") and can_run(extension):
            recorded |= found
            RECORDED.write_text("".join(f"{a} {b}\n" for a, b in sorted(recorded.items())))
        assert found == {name: recorded.get(name) for name in found}
    elif not can_run(extension):
        pytest.skip(f"the processor lacks {extension}")


def twin(at, form):
    """Empty for a directed rounding, which plain IR cannot say."""
    try:
        report = assists.report(Snapshot(kernel(at, form)), "scalarize", f"k{at}", ReportRequest())
    except RequestError as error:
        if "has no scalar form" not in str(error):
            raise
        return ""
    return re.sub("(?m)^declare.*", "", report.data["text"]).replace(f"@k{at}.scalar", f"@k{at}")


@pytest.mark.parametrize("target", ["x86", "aarch64"])
def test_scalar_twins_run_like_their_rows(target, tmp_path):
    """The twins of a sample of the rows, all compiled for AArch64, which needs no library."""
    if cases := cases_of(list(targets.table(target))[:: max(1, 16 // ROUNDS)]):
        cases = [each for each in cases if (text := twin(0, each[0])) and ".x86." not in text]
        expected = executed("aarch64", FEATURES["aarch64"].split(), cases, tmp_path, twin)
        assert_agreement(cases, results_of(cases), expected)


def dot_products(form, sample):
    size, signs, saturates = re.search(r"vpdp(.)(..)d(s?)", form.name).groups()
    bits, (totals, *factors) = 8 if size == "b" else 16, sample.operands
    a, b = (
        [signed(e, bits) if s == "s" else e for e in lanes]
        for s, lanes in zip(signs, factors, strict=True)
    )
    low, share = 0 if signs == "uu" else -1 << 31, 32 // bits
    for n, total in enumerate(totals):
        exact = (signed(total, 32) if low else total) + sum(
            a[at] * b[at] for at in range(n * share, n * share + share)
        )
        yield (min(max(exact, low), low + (1 << 32) - 1) if saturates else exact) % (1 << 32)


def intersections(_, sample):
    a, b = sample.operands
    return [*(int(each in b) for each in a), *(int(each in a) for each in b)]


def bfloat(bits):
    if not bits & 0x7F800000:
        return bits >> 16 & 0x8000
    if bits & 0x7FFFFFFF > 0x7F800000:
        return bits >> 16 | 0x40
    return bits + 0x7FFF + (bits >> 16 & 1) >> 16


def bfloats(form, sample):
    first, *rest = sample.operands
    lanes = [*map(bfloat, rest[0] + first if "ne2ps" in form.name else first)]
    if ".mask." in form.name:
        lanes = [new if bit else old for new, old, bit in zip(lanes, *rest, strict=False)]
    return lanes + [0] * (form.result.count - len(lanes))


@pytest.mark.parametrize(
    ("word", "definition"),
    [("vpdp", dot_products), ("intersect", intersections), ("bf16", bfloats)],
)
def test_rare_extensions_against_their_definition(word, definition):
    cases = cases_of(each for each in targets.table("x86") if NOWHERE.search(each) and word in each)
    expected = [[([*definition(form, e)], e.memory) for e in given] for form, given in cases]
    assert_agreement(cases, results_of(cases), expected)
