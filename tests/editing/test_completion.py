"""Completion and signature help."""

import re

import pytest

from lanelens.core.analysis import Action, Edit
from lanelens.editing.completion import complete
from lanelens.editing.intrinsics import instances
from lanelens.editing.signature_help import callee_at
from lanelens.ir.intrinsics import lookup, names
from lanelens.ir.types import FLOAT, I8, I32, PTR, VectorType
from lanelens.snapshot.assists import apply
from support.programs import llvm_accepts, run
from support.text import at_cursor, rules

MODULE = """\
%pair = type { i32, i32 }
@counter = global i32 0
declare i32 @measure(ptr %what, i1, ...)
declare void @stop()

define i32 @f(i32 %n, ptr %p, <4 x i32> %v, i1 %c) {
entry:
  %early = add i32 %n, 1
  br i1 %c, label %aside, label %join
aside:
  %elsewhere = add i32 %n, 2
  br label %join
join:
  LINE
  %late = add i32 %n, 3
  ret i32 %late
}
attributes #0 = { cold }
"""


def offered(line):
    answer = complete(*at_cursor(MODULE.replace("LINE", line)))
    return answer and [each.text for each in answer.candidates]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("%x = add i32 %‸", ["%early", "%n"]),
        ("%x = add nsw i32 %n, %e‸", ["%early"]),
        ("%x = icmp eq <4 x i32> %v, %‸", ["%v"]),
        (
            "%x = load i32, ptr ‸",
            [
                "%p",
                "@counter",
                "@measure",
                "@stop",
                "@f",
                "null",
                "poison",
                "undef",
                "zeroinitializer",
            ],
        ),
        ("%x = call i32 @measure(ptr noundef align 4 dereferenceable(4) %‸", ["%p"]),
        ("%x = select i1 %c, i32 %n, i32 %e‸, !note !0", ["%early"]),
        ("%x = phi i32 [ %el‸", ["%elsewhere", "%early"]),
        ("%x = phi i32 [ %n, %entry ], [ 0, %‸", ["%entry", "%aside"]),
        ("br label %‸", ["%aside", "%join"]),
        ("%x = shuf‸", ["shufflevector"]),
        ("%x = icmp ug‸", ["uge", "ugt"]),
        ("%x = getelementptr %pa‸", ["%pair"]),
        ("call void @stop() #‸", ["#0"]),
        ("; %‸", None),
    ],
)
def test_what_is_offered(line, expected):
    assert offered(line) == expected


def test_a_callee_must_return_the_written_type():
    names = offered("%x = call i32 @‸")
    assert names[:2] == ["@measure", "@f"]
    assert "@stop" not in names


@pytest.mark.parametrize(
    ("typed", "name", "arguments"),
    [
        ("<4 x i32> @llvm.sma", "@llvm.smax.v4i32", "<4 x i32> %v, <4 x i32> %v"),
        ("i32 @llvm.vector.reduce.a", "@llvm.vector.reduce.add.v4i32", "<4 x i32> %v"),
        ("i32 @llvm.amdgcn.workitem", "@llvm.amdgcn.workitem.id.x", ""),
    ],
)
def test_an_intrinsic_comes_with_its_declaration(typed, name, arguments):
    snapshot, offset = at_cursor(MODULE.replace("LINE", f"%x = call {typed}‸({arguments})"))
    answer = complete(snapshot, offset)
    [chosen] = [each for each in answer.candidates if each.text == name]
    after = apply(snapshot.text, Action("", [Edit(answer.word, name), chosen.declaration]))
    assert re.search(rf"^declare .* {re.escape(name)}\(", after, re.MULTILINE)
    assert rules(after) == []


def test_llvm_takes_the_declaration_of_every_intrinsic_under_the_name_given():
    at_hand = [VectorType(8, I32), VectorType(8, FLOAT), VectorType(8, I8), PTR]
    made = [
        each for name, _ in names() for each in list(instances(lookup(name), None, at_hand))[:1]
    ]
    assert len(made) > 0.95 * len(list(names()))
    text = "\n".join(each.declaration for each in made)
    assert llvm_accepts(text)
    read = run("opt", "-S", "-disable-verify", stdin=f"{text}\ndeclare i8 @llvm.ctpop.i8()").stdout
    # LLVM gives a declaration the attributes of its table only if the signature matches.
    recognised = set(re.findall(r"^declare .*?(@llvm\.[\w.]+)\(.* #\d+$", read, re.MULTILINE))
    assert "@llvm.ctpop.i8" not in recognised
    upgraded = ("dbg.", "x86.avx512.broadcastm", "arm.mve.vrintn")
    without_attributes = ("coro.", "experimental.")
    missed = [each.name.removeprefix("@llvm.") for each in made if each.name not in recognised]
    assert [each for each in missed if not each.startswith(upgraded + without_attributes)] == []


@pytest.mark.parametrize(
    ("line", "active"),
    [
        ("%x = call i32 (ptr, i1, ...) @measure(‸", "ptr %what"),
        ("%x = call i32 @measure(ptr getelementptr (i8, ptr %p, i8 1), ‸", "i1"),
        ("%x = call i32 @measure(ptr %p, i1 0, <2 x i8> <i8 1, ‸", "..."),
        ("%x = call i32 @llvm.ctlz.i32(i32 %n, ‸)", "i1 immarg"),
    ],
)
def test_signature_help_follows_the_argument(line, active):
    callee = callee_at(*at_cursor(MODULE.replace("LINE", line)))
    assert callee.parameters[callee.active] == active


def test_there_is_no_signature_help_after_the_call():
    assert callee_at(*at_cursor(MODULE.replace("LINE", "call void @stop() ‸"))) is None
