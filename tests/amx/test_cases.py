import os

import pytest

from amx.compiled import KERNELS, LEVELS, compile_kernel, mutants, warnings
from amx.writing import found, only
from support.cases import EXAMPLES, check_case, each_case

EVERY_MUTANT = bool(os.environ.get("LANELENS_AMX_EVERY_MUTANT"))
each_kernel = pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.name)


@each_case("amx")
def test_case(path):
    check_case(path)


@each_case("amx-calls")
def test_case_with_calls(path):
    check_case(path)


def test_the_examples_do_what_their_comments_say():
    only((EXAMPLES / "tile-shapes.ll").read_text(), "dot-shape-mismatch", "K = 48 bytes needs 12")
    for path in [EXAMPLES / "tile-shapes-fixed.ll", *(EXAMPLES / "amx").glob("*.ll")]:
        assert found(path.read_text()) == []
    tail = (EXAMPLES / "amx" / "tail.ll").read_text()
    for call in ("tilestored64", "tileloadd64"):
        tail = tail.replace(f"call void @llvm.x86.{call}(i8 0, ptr %c, i64 64)", "", 1)
    only(tail, "tile-data-lost")
    accumulate = (EXAMPLES / "amx" / "accumulate.ll").read_text()
    only(accumulate.replace("(i16 %b.rows", "(i16 %k"), "dot-shape-mismatch", "needs %k/4")


@each_kernel
def test_a_correct_kernel_gets_no_finding(path):
    for level in LEVELS:
        assert found(compile_kernel(path, level)) == [], level


@pytest.mark.parametrize(
    "flags", ["Os", "O0 -g", "O2 -Xclang -disable-llvm-passes", "O1 -fsanitize=address"]
)
def test_nor_under_other_flags(flags):
    for path in KERNELS[len(flags) % 3 :: 3]:
        assert found(compile_kernel(path, *flags.split())) == [], path.name


@each_kernel
def test_one_wrong_constant_is_caught_wherever_it_can_be_seen(path):
    for index, mutant in enumerate(mutants(path)):
        for level in LEVELS if EVERY_MUTANT else [LEVELS[index % 3]]:
            raised = warnings(compile_kernel(path, level, source=mutant.source))
            assert all(each.rule.startswith("amx/") for each in raised)
            assert bool(raised) != (level in mutant.unseen_at), f"{mutant.label} at -{level}"
