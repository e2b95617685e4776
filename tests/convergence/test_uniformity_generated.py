"""Uniformity of generated kernels, against LLVM's analysis and against running them."""

import re
from collections import Counter

import pytest

from convergence.kernels import SOURCES, compare, kernel, kernels
from convergence.shapes import facts, seeded
from lanelens.convergence.instances import advance
from lanelens.convergence.intrinsics import intrinsic
from lanelens.convergence.uniformity.analysis import loop_that_excuses, uniformity
from lanelens.ir.instructions import Phi
from lanelens.ir.intrinsics import names
from lanelens.ir.values import Argument, IntConstant
from support.programs import run


@pytest.mark.parametrize("triple", SOURCES)
def test_llvm_agrees_on_99_percent_of_values(triple):
    rngs, tally, differences = seeded(200, 5000), Counter(), []
    for start in range(0, len(rngs), 100):  # opt takes quadratic time to print a large module.
        counts, different = compare(kernels(rngs[start : start + 100], triple))
        tally, differences = tally + counts, differences + different
    print(
        triple,
        tally,
        len(differences),
        "differ, of which we call divergent",
        sum(each[2] for each in differences),
    )
    assert 0.1 < tally["divergent"] / tally["values"] < 0.9
    assert len(differences) <= tally["values"] / 100, differences


def test_llvm_agrees_on_each_amdgpu_intrinsic():
    """LLVM goes by name alone, so with the verifier off one signature serves for all."""
    callees = [f"@{name}" for name, target in names() if target in ("amdgcn", "r600")]
    module = "".join(
        f"define void @f{number}(i32 inreg %same, i32 %own) {{\n"
        f"  %of.same = call i32 {callee}({', '.join(['i32 %same'] * 8)})\n"
        f"  %of.own = call i32 {callee}({', '.join(['i32 %own'] * 8)})\n"
        f"  ret void\n}}\ndeclare i32 {callee}({', '.join(['i32'] * 8)})\n"
        for number, callee in enumerate(callees)
    )
    flags = ["-disable-output", "-disable-verify", "-mtriple=amdgcn-amd-amdhsa"]
    printed = run("opt", *flags, "-passes=print<uniformity>", stdin=module).stderr
    for callee, report in zip(callees, printed.split("UniformityInfo for")[1:], strict=True):
        of_same, of_own = re.findall(r"^ +(DIVERGENT:)? +%\S+ = call ", report, re.MULTILINE)
        expected = {"divergent"} if of_same else set() if of_own else {"uniform"}
        assert intrinsic(callee).flags - {"convergent"} == expected, callee


def run_thread(fn, model, thread):
    """Yields (instruction, iterations around it, latest iterations of each cycle, its result).

    An operation is an arbitrary function of its operands, and a source also of the thread.
    """
    cycles, block, previous = fn.function.cycles, fn.function.blocks[0], None
    values = {each: thread if model.source(each) else 0 for each in fn.function.arguments}
    iterations, latest = (), {}

    def read(operand):
        return (
            operand.value.value if isinstance(operand.value, IntConstant) else values[operand.value]
        )

    for _ in range(40):
        iterations = advance(cycles, iterations, block)
        counts = tuple((cycle.header.index, count) for cycle, count in iterations)
        latest = latest | {cycle: counts[: cycle.depth] for cycle, _ in iterations}
        phis = [each for each in block.instructions if isinstance(each, Phi)]
        values |= {
            phi: read(value)
            for phi in phis
            for value, label in phi.incoming
            if label.value is previous
        }
        for each in block.instructions[len(phis) :]:
            inputs = (thread, counts) if model.source(each) else tuple(map(read, each.operands))
            values[each] = hash((each.index, () if model.always_uniform(each) else inputs)) >> 8
        yield from ((each, counts, latest, values[each]) for each in block.instructions[:-1])
        if not (targets := block.terminator.targets):
            return
        previous, block = block, targets[values[block.terminator] % len(targets)].value


def test_no_run_refutes_what_is_called_uniform():
    shared = excused = 0
    for rng in seeded(300, 5000):
        text = kernel(rng, "f", "amdgcn-amd-amdhsa").replace("poison", "2")
        fn = facts(f'target triple = "amdgcn"\ndeclare i32 @helper()\n{text}')
        known, seen = uniformity(fn), {}
        loops = {
            each: loop_that_excuses(fn, known.divergence, each, each.block)
            for each in known.divergence.causes
            if not isinstance(each, Argument)
        }
        for thread in range(8):
            for each, counts, latest, value in run_thread(fn, known.model, thread):
                if each not in loops or loops[each]:
                    together = (each, counts, latest[loops[each]] if each in loops else None)
                    shared += together in seen
                    excused += together in seen and each in loops
                    assert seen.setdefault(together, value) == value, (text, each)
    print(shared, "comparisons,", excused, "among the threads of a heart")
    assert shared > excused > 0
