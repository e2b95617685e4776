"""The interpreter, and so the lane graph under it, against compiled code on generated functions.

LANELENS_FUNCTIONS sets how many there are, and LANELENS_SEED where they start.
"""

import os
import random
import re
from itertools import islice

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
from support.vectors import function

COUNT = int(os.environ.get("LANELENS_FUNCTIONS", "150"))
SEED = int(os.environ.get("LANELENS_SEED", "0"))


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


def test_the_symbolic_executor_finds_what_the_interpreter_does():
    """With its input stored first, a function is proved to leave those cells, and no others."""
    proved, count = 0, COUNT // 3
    for number in range(SEED, SEED + count):
        text = function(number)
        for data, cells in islice(interpreted(text, number), 1):
            stores = [
                f"store i8 {byte}, ptr getelementptr (i8, ptr @in, i64 {at})"
                for at, byte in enumerate(data)
            ]
            body = text.partition("{")[2].replace("%in,", "@in,").replace("ptr %out", "ptr @out")
            cell = random.Random(number).choice(
                [e for e in cells if type(e.value) is int] or [None]
            )
            if cell is None:
                continue
            of, at = f"i{8 * cell.size}", f"getelementptr (i8, ptr @out, i64 {cell.start})"
            for flipped in (0, 1):
                ends = (
                    f"%r = load {of}, ptr {at}, align 1\nret {of} %r",
                    f"ret {of} {cell.value ^ flipped}",
                )
                module = "@in = global [132 x i8] undef, align 64\n@out = global [128 x i8] undef\n"
                for name, end in zip(("src", "tgt"), ends, strict=True):
                    module += (
                        f"define {of} @{name}() {{\n"
                        + "\n".join(stores)
                        + body.replace("ret void", end)
                    )
                [row] = Snapshot(module).compare()
                assert row.verdict != ("equivalent" if flipped else "mismatch"), module
                proved += row.verdict == "equivalent"
    assert proved > 0.8 * count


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
