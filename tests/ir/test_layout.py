"""Sizes, alignments and float encodings, against LLVM's."""

import random
import re

import pytest

from support.programs import run
from support.text import snapshot

LAYOUTS = [
    "",
    "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
    "E-p:32:32-p1:64:64:64:32-i8:8:32-i64:32-f64:32:64-v64:32-v96:128-v128:64-a:32",
]
SCALARS = [
    "i1",
    "i7",
    "i8",
    "i16",
    "i24",
    "i32",
    "i64",
    "i65",
    "i128",
    "i200",
    "half",
    "float",
    "double",
    "x86_fp80",
    "fp128",
    "ptr",
    "ptr addrspace(1)",
]


def random_type(rng, depth=0):
    kind = rng.randrange(5 if depth < 3 else 2)
    if kind < 2:
        scalar = rng.choice(SCALARS)
        return f"<{rng.randint(1, 9)} x {scalar}>" if kind else scalar
    if kind == 2:
        return f"[{rng.randrange(4)} x {random_type(rng, depth + 1)}]"
    fields = ", ".join(random_type(rng, depth + 1) for _ in range(rng.randrange(4)))
    return f"{{ {fields} }}" if kind == 3 else f"<{{ {fields} }}>"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_strides_and_alignments_are_llvms(layout):
    rng = random.Random(layout)
    types = [random_type(rng) for _ in range(400)]
    body = "".join(
        f"  %v{n} = load volatile {each}, ptr %p\n"
        f"  %size{n} = ptrtoint ptr getelementptr ({each}, ptr null, i32 1) to i32\n"
        f"  call void @size(i32 %size{n})\n"
        for n, each in enumerate(types)
    )
    text = f'target datalayout = "{layout}"\ndeclare void @size(i32)\ndefine void @f(ptr %p) {{\n{body}  ret void\n}}'
    folded = run("opt", "-S", "-passes=instsimplify", stdin=text).stdout
    theirs = re.findall(r"align (\d+)\n  call void @size\(i32 (\d+)\)", folded)
    fn = snapshot(text).subjects().require("f").fn
    loaded = [each.type for each in fn.function.instructions if each.opcode == "load"]
    ours = [(str(fn.scope.layout.abi_align(t)), str(fn.scope.layout.alloc_size(t))) for t in loaded]
    assert list(zip(types, ours, strict=True)) == list(zip(types, theirs, strict=True))


@pytest.mark.parametrize(
    ("bits", "literal"),
    [
        (16, "half -2.5"),
        (16, "half 0x3E70000000000000"),
        (16, "half 0xH7C01"),
        (16, "bfloat 1.5"),
        (32, "float -0.0"),
        (32, "float 0x36A0000000000000"),
        (32, "float 0x7FF4000000000000"),
        (64, "double 1.0e-310"),
        (80, "x86_fp80 0xK4000C000000000000001"),
        (128, "fp128 0xL00000000000000014000000000000000"),
    ],
)
def test_float_literals_have_llvms_bits(bits, literal):
    text = f"define i{bits} @f() {{\n  %b = bitcast {literal} to i{bits}\n  ret i{bits} %b\n}}"
    theirs = re.search(
        r"ret i\d+ (-?\d+)", run("opt", "-S", "-passes=instsimplify", stdin=text).stdout
    )
    cast = snapshot(text).subjects().require("f").fn.function.locals["%b"]
    assert cast.operands[0].value.bits == int(theirs[1]) % (1 << bits)


def test_a_struct_that_holds_itself_has_no_size():
    text = "%a = type { %a, %a }\n%b = type %b\ndefine void @f(%a %x, %b %y) {\n  ret void\n}"
    fn = snapshot(text).subjects().require("f").fn
    assert [fn.scope.layout.alloc_size(each.type) for each in fn.function.arguments] == [None, None]
