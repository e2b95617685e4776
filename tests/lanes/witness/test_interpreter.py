"""The interpreter, and so the lane graph under it, against compiled code on generated functions.

LANELENS_FUNCTIONS sets how many there are, and LANELENS_SEED where they start.
"""

import os
import random
import re

import pytest

from lanelens import Snapshot
from lanelens.lanes.graph import lane_graph
from lanelens.lanes.graph.nodes import WHOLE, Kind
from lanelens.lanes.witness.arithmetic import Mode
from lanelens.lanes.witness.hints import Hints
from lanelens.lanes.witness.inputs import Inputs
from lanelens.lanes.witness.machine import STEPS, Run
from lanelens.lanes.witness.plans import Plan, Values
from lanelens.lanes.witness.program import Program
from lanelens.lanes.witness.shortcuts import Shortcuts
from lanelens.lanes.witness.values import InconclusiveError, KnownFPClass, Pointer, Rough, UBError
from lanelens.semantics.formats import format_of
from support.programs import run

COUNT = int(os.environ.get("LANELENS_FUNCTIONS", "150"))
SEED = int(os.environ.get("LANELENS_SEED", "0"))
BITS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "float": 32, "double": 64}
INTEGERS, FLOATS = ["i8", "i16", "i32", "i64"], ["float", "double"]

# T is the vector type, E its element, B a vector of bits, and @ the step before.
ON_ANY = [
    "shufflevector T X, T Y, <4 x i32> MASK",
    "extractelement T X, i32 LANE ; insertelement T Y, E @, i32 LANE",
    "and i32 INDEX, 3 ; extractelement T X, i32 @ ; insertelement T Y, E @, i32 LANE",
    "and i32 INDEX, 3 ; insertelement T Y, E zeroinitializer, i32 @",
    "bitcast T X to BYTES ; call BYTES @llvm.vector.reverse(BYTES @) ; bitcast BYTES @ to T",
    "call <8 x E> @llvm.vector.interleave2(T X, T Y) ; call T @llvm.vector.extract(<8 x E> @, i64 4)",
    "trunc i32 INDEX to i4 ; bitcast i4 @ to B ; call T @llvm.masked.load(ptr align 1 %in, B @, T X)",
    "getelementptr E, ptr %in, <4 x i32> MASK ; call T @llvm.masked.gather(<4 x ptr> align 1 @, B <i1 1, i1 0, i1 1, i1 1>, T X)",
    "store T X, ptr %spill, align 1 ; getelementptr i8, ptr %spill, i64 LANE ; store i8 77, ptr @ ; load T, ptr %spill, align 1",
]
ON_INTEGERS = [
    *(f"{op} T X, Y" for op in ["add", "sub", "mul", "and", "or", "xor"]),
    *(f"and T Y, splat (E 7) ; {op} T X, @" for op in ["shl", "lshr", "ashr"]),
    *(f"or T Y, splat (E 2) ; {op} T X, @" for op in ["udiv", "urem", "sdiv", "srem"]),
    *(f"icmp {p} T X, Y ; select B @, T X, T Z" for p in ["eq", "ne", "slt", "sge", "ugt", "ule"]),
    *(
        f"call T @llvm.{name}(T X, T Y)"
        for name in [
            "smin",
            "smax",
            "umin",
            "umax",
            "sadd.sat",
            "uadd.sat",
            "ssub.sat",
            "usub.sat",
            "scmp",
            "ucmp",
        ]
    ),
    *(f"and T Y, splat (E 7) ; call T @llvm.{s}shl.sat(T X, T @)" for s in "su"),
    *(f"call T @llvm.{name}(T X)" for name in ["ctpop", "bitreverse"]),
    *(f"call T @llvm.{name}(T X, i1 false)" for name in ["abs", "ctlz", "cttz"]),
    *(f"call T @llvm.{name}(T X, T Y, T Z)" for name in ["fshl", "fshr"]),
    *(f"call T @llvm.{s}mul.fix.sat(T X, T Y, i32 3)" for s in "su"),
    *(
        f"call {{T, B}} @llvm.{op}.with.overflow(T X, T Y) ; extractvalue {{T, B}} @, 1 ; sext B @ to T"
        for op in ["sadd", "uadd", "ssub", "usub", "smul", "umul"]
    ),
    *(
        f"call E @llvm.vector.reduce.{op}(T X) ; insertelement T Y, E @, i32 LANE"
        for op in ["add", "mul", "and", "or", "xor", "smin", "umax"]
    ),
    "trunc T X to <4 x i5> ; sext <4 x i5> @ to T",
    "zext T X to <4 x i128> ; call <4 x i128> @llvm.bswap(<4 x i128> @) ; lshr <4 x i128> @, splat (i128 68) ; trunc <4 x i128> @ to T",
    "icmp slt T X, Y ; bitcast B @ to i4 ; zext i4 @ to E ; insertelement T Y, E @, i32 LANE",
    *(f"{s}itofp T X to <4 x float> ; call T @llvm.fpto{s}i.sat(<4 x float> @)" for s in "su"),
]
ON_FLOATS = [
    *(f"{op} T X, Y" for op in ["fadd", "fsub", "fmul", "fdiv", "frem"]),
    "fneg T X",
    *(
        f"fcmp {p} T X, Y ; select B @, T X, T Z"
        for p in ["oeq", "one", "olt", "uge", "une", "ueq", "ord", "uno"]
    ),
    *(
        f"call T @llvm.{name}(T X)"
        for name in ["fabs", "sqrt", "floor", "ceil", "trunc", "rint", "round"]
    ),
    *(
        f"call T @llvm.{name}(T X, T Y)"
        for name in ["copysign", "minnum", "maxnum", "minimum", "maximum", "minimumnum"]
    ),
    *(f"call T @llvm.{name}(T X, T Y, T Z)" for name in ["fma", "fmuladd"]),
    *(
        f"call E @llvm.vector.reduce.{op}(E 1.0, T X) ; insertelement T Y, E @, i32 LANE"
        for op in ["fadd", "fmul"]
    ),
    *(f"fpto{s}i T X to <4 x i16> ; {s}itofp <4 x i16> @ to T" for s in "su"),
    *(f"fptrunc T X to <4 x {short}> ; fpext <4 x {short}> @ to T" for short in ["half"]),
    *(
        f"call B @llvm.is.fpclass(T X, i32 {mask}) ; select B @, T X, T Z"
        for mask in [3, 96, 264, 660]
    ),
]


def function(number):
    source = random.Random(number)
    element = source.choice(INTEGERS + FLOATS)
    vector, size = f"<4 x {element}>", BITS[element] // 2
    lines = [
        "%spill = alloca [32 x i8]",
        "%at = getelementptr i8, ptr %in, i64 128",
        "%index = load i32, ptr %at, align 1",
    ]
    values = []
    for at in range(3):
        lines += [f"%p{at} = getelementptr i8, ptr %in, i64 {32 * at}"]
        lines += [f"%x{at} = load {vector}, ptr %p{at}, align 1"]
        values.append(f"%x{at}")
    for slot in range(4):
        steps = source.choice(ON_ANY + (ON_FLOATS if element in FLOATS else ON_INTEGERS))
        words = {
            "T": vector,
            "E": element,
            "B": "<4 x i1>",
            "BYTES": f"<{size} x i8>",
            "INDEX": "%index",
        }
        words |= {letter: source.choice(values) for letter in "XYZ"}
        for step in steps.split(" ; "):
            words["MASK"] = f"<{', '.join(f'i32 {source.randrange(8)}' for _ in range(4))}>"
            words["LANE"] = str(source.randrange(4))
            text = re.sub(r"\b[A-Z]+\b|@(?!llvm)", lambda found, words=words: words[found[0]], step)
            if not text.startswith("store"):
                words["@"] = f"%v{len(lines)}"
                text = f"{words['@']} = {text}"
            lines.append(text)
        values.append(words["@"])
        lines += [f"%o{slot} = getelementptr i8, ptr %out, i64 {32 * slot}"]
        lines += [f"store {vector} {words['@']}, ptr %o{slot}, align 1"]
    return "\n".join([f"define void @f{number}(ptr %out, ptr %in) {{", *lines, "ret void", "}", ""])


def interpreted(text, number):
    """For each defined run: the bytes of the input, and the cells that were stored."""
    graph = lane_graph(Snapshot(text).subjects().require(f"f{number}").fn)
    assert not [node for node in graph.nodes if node.op in WHOLE], text
    for seed, values in enumerate(
        [Values.SMALL, Values.EDGES, Values.RANDOM, Values.MIXED, Values.EDGES]
    ):
        inputs = Inputs(graph, Plan(values, 5 * number + seed), Hints())
        machine = Run(Program(graph), inputs)
        try:
            machine.execute()
        except (UBError, InconclusiveError):
            continue
        out, given = inputs.objects[:2]
        data = bytearray(132)
        for cell in given.initial[0]:
            data[cell.start : cell.start + cell.size] = cell.value.to_bytes(cell.size, "little")
        yield data, list(machine.memory.written[out])


def test_every_kind_of_node_is_run():
    assert set(STEPS) == set(Kind)


def test_every_lane_that_is_not_poison_agrees_with_compiled_code():
    module = ['@format = constant [9 x i8] c"%016llx \\00"', "declare i32 @printf(ptr, ...)"]
    module += ["@out = global [16 x i64] zeroinitializer", "define void @show() {"]
    for word in range(16):
        module.append(f"%w{word} = load i64, ptr getelementptr (i64, ptr @out, i64 {word})")
        module.append(f"call i32 (ptr, ...) @printf(ptr @format, i64 %w{word})")
    module += ["ret void", "}"]
    runs, main = [], []
    for number in range(SEED, SEED + COUNT):
        module.append(text := function(number))
        for data, cells in interpreted(text, number):
            content = "".join(f"\\{byte:02X}" for byte in data)
            module.append(f'@in{len(runs)} = constant [132 x i8] c"{content}"')
            main += [f"call void @f{number}(ptr @out, ptr @in{len(runs)})", "call void @show()"]
            runs.append((text, cells))
    module += ["define i32 @main() {", *main, "ret i32 0", "}"]
    words = run("lli", stdin="\n".join(module)).stdout.split()
    compared = 0
    for at, (text, cells) in enumerate(runs):
        memory = b"".join(
            int(each, 16).to_bytes(8, "little") for each in words[16 * at : 16 * at + 16]
        )
        for cell in cells:
            actual = int.from_bytes(memory[cell.start : cell.start + cell.size], "little")
            if isinstance(cell.value, Rough):
                got, wanted = map(format_of(cell.type).decode, (actual, cell.value))
                assert abs(got - wanted) <= 2 * cell.value.error, (cell, text)
            elif isinstance(cell.value, KnownFPClass):
                assert format_of(cell.type).is_nan(actual), (cell, text)
            elif isinstance(cell.value, int):
                assert actual == cell.value, (cell, text)
                compared += 1
    assert compared > 50 * COUNT


def outcome(graph, plan, mode):
    """Every value of a run, with its kind and error, or how the run ended."""
    machine = Run(Program(graph, mode), Inputs(graph, plan, Hints()))
    try:
        machine.execute()
    except (UBError, InconclusiveError) as error:
        return type(error)
    numbers = [each for each in machine.values if not isinstance(each, Pointer)]
    return [(each, type(each), getattr(each, "error", 0)) for each in numbers]


@pytest.mark.parametrize("relaxed", ["", "nsz", "reassoc nsz"])
def test_shortcuts_change_no_value(relaxed, monkeypatch):
    mode, runs = Mode(relaxed=frozenset(relaxed.split())), []
    for number in range(SEED, SEED + COUNT // 2):
        flag = ["", "nsw ", "nuw "][number % 3]
        text = re.sub(r"= (add|sub|mul) ", rf"\g<0>{flag}", function(number))
        graph = lane_graph(Snapshot(text).subjects().require(f"f{number}").fn)
        runs += [(graph, Plan(values, number, has_poison=number % 5 == 0)) for values in Values]
    quick = [outcome(*each, mode) for each in runs]
    monkeypatch.setattr(Shortcuts, "_quick", lambda *_: None)
    for each, expected in zip(runs, quick, strict=True):
        assert outcome(*each, mode) == expected, (each[1], each[0].fn.function.text)
