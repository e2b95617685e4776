import pytest

from lanelens.ir.target import Target
from support.text import snapshot

SETTING = {"triple": "amdgcn-amd-amdpal", "cpu": "gfx1100"}


def target_of(header, **setting):
    text = f"{header}\ndefine void @f() {{\n  ret void\n}}\n"
    return snapshot(text, target=setting).subjects().require("f").fn.scope.target


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("", Target()),
        ("; RUN: llc -mtriple=amdgcn -mcpu=gfx900 < %s", Target("amdgcn", "gfx900")),
        ("; RUN: llc --mtriple amdgcn-- --mcpu 'gfx900' < %s", Target("amdgcn--", "gfx900")),
        ("; RUN: llc -march=x86-64 < %s", Target("x86_64")),
        ("; RUN: llc < %s \\\n; RUN:   -march=amdgcn", Target("amdgcn")),
        ("; RUN: llc -mattr=+a,-b -mcpu= -mattr=+c", Target(features="+a,-b,+c")),
        ("; RUN: llvm-as %s\n; RUN: llc -march=r600\n; RUN: llc -march=amdgcn", Target("r600")),
        ("; llc -mtriple=amdgcn", Target()),
        ("; RUN: FileCheck -no-mtriple=amdgcn", Target()),
    ],
)
def test_the_first_run_line_with_a_target_flag_counts(header, expected):
    assert target_of(header) == expected


def test_the_triple_outranks_the_run_line_which_outranks_the_setting():
    run_line = "; RUN: llc -mtriple=amdgcn-- -mcpu=tahiti"
    triple = 'target triple = "amdgcn-amd-amdhsa"'
    assert target_of("", **SETTING) == Target("amdgcn-amd-amdpal", "gfx1100")
    assert target_of(run_line, **SETTING) == Target("amdgcn--", "tahiti")
    assert target_of(triple, **SETTING) == Target("amdgcn-amd-amdhsa", "gfx1100")
    assert target_of(f"{run_line}\n{triple}", **SETTING) == Target("amdgcn-amd-amdhsa", "tahiti")


def test_a_processor_of_another_architecture_does_not_carry_over():
    assert target_of('target triple = "x86_64--"', **SETTING) == Target("x86_64--")
