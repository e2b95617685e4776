"""Faults that rest on one path, or on an assumption."""

from pathlib import Path

import pytest

from amx.writing import constant, found, function, module, noted, only
from lanelens import Severity, Snapshot
from support.labelled import check_build, each_build

RIGHT = constant((16, 64), (16, 64), (16, 64), name="right")
WRONG = constant((16, 64), (16, 48), (16, 64), name="wrong")
MULTIPLY = "dot(0, 1, 2)"


@each_build((Path(__file__).parent / "sources").glob("*.c"))
def test_only_the_bad_kernels_are_reported(path, flags):
    assert all(each.rule.startswith("amx/") for each in check_build(path, flags))


@pytest.mark.parametrize(
    "call",
    [
        "call i32 @puts(ptr %p)",
        "call float @expf(float 1.0)",
        'call void asm sideeffect "# x", ""()',
    ],
)
def test_the_c_library_and_empty_assembly_leave_the_configuration_alone(call):
    library = "declare i32 @puts(ptr)\ndeclare float @expf(float)"
    text = module(f"configure(@wrong)\n{call}\n{MULTIPLY}", WRONG, library)
    assert only(text, "dot-shape-mismatch").severity is Severity.ERROR


def test_another_call_is_assumed_to():
    text = module(f"configure(@wrong)\ncall void @opaque()\n{MULTIPLY}", WRONG)
    finding = only(text, "dot-shape-mismatch", "if @opaque leaves the configuration alone: ")
    assert finding.severity is Severity.WARNING
    assert "call void @opaque()" in noted(text, finding)
    assert (
        found(text.replace("call void @opaque()", 'call void asm "ldtilecfg (%rax)", ""()')) == []
    )


def test_a_fault_on_one_path_names_the_input_and_the_decision():
    choice = "%cfg = select i1 %c, ptr @right, ptr @wrong"
    text = module(f"{choice}\nconfigure(%cfg)\n{MULTIPLY}", RIGHT, WRONG)
    finding = only(text, "dot-shape-mismatch", "when %c = 0: ")
    assert finding.severity is Severity.WARNING
    assert choice in noted(text, finding)


@pytest.mark.parametrize(
    ("before", "after", "which"),
    [("@wrong", "@right", "the first round"), ("@right", "@wrong", "a later round")],
)
def test_a_fault_in_one_round_says_which(before, after, which):
    body = f"configure({before})\nbr label %loop\nloop:\n{MULTIPLY}\nstore(0, %p, 64)\n"
    body += f"configure({after})\nbr i1 %c, label %loop, label %end\nend:"
    only(module(body, RIGHT, WRONG), "dot-shape-mismatch", f"in {which} of the loop at %loop")


def test_the_only_configuration_is_checked_against_uses_in_other_functions():
    def program(*loaded):
        loaders = (function(f"configure({each})", f"init{n}") for n, each in enumerate(loaded))
        return module(MULTIPLY, RIGHT, WRONG, *loaders)

    finding = only(program("@wrong"), "dot-shape-mismatch", "the module's only configuration")
    assert "call void @llvm.x86.ldtilecfg(ptr @wrong)" in noted(program("@wrong"), finding)
    assert found(program("@right")) == found(program("@wrong", "@right")) == found(program()) == []


def test_an_edit_to_the_loader_reaches_the_user():
    text = module(MULTIPLY, RIGHT, WRONG, function("configure(@right)", "init"))
    before, at = Snapshot(text), text.index("@right)")
    assert before.findings() == []
    [finding] = before.edit(at, at + len("@right"), "@wrong").findings()
    assert finding.rule == "amx/dot-shape-mismatch"


def test_main_starts_without_a_configuration():
    only(module("zero(0)", name="main"), "tile-unconfigured", "before @main", "no ldtilecfg")
    assert found(module("zero(0)", name="other")) == []
    assert found(module("configure(@right)\nzero(0)", RIGHT, name="main")) == []
    assert found(module("call void @opaque()\nzero(0)", name="main")) == []


def test_so_do_its_helpers():
    text = function("zero(0)", "helper", arguments="") + function("call void @helper()", "main")
    text += "declare void @llvm.x86.tilezero(i8)"
    only(text, "tile-unconfigured", "in @helper, as called here", "before @main")
