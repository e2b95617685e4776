"""Every fault is reported, once, where it is."""

import pytest

from support.text import check, rules, snapshot


def test_all_faults_of_a_function_are_found_in_one_pass():
    check("""
        define i32 @f(i32 %count, ptr %p) {
        entry:
          %a = add i32 %count,
          ;                  ^ syntax/unexpected-text expected a value after ','
          %b = laod i32, ptr %p
          ;    ^ syntax/unexpected-text did you mean 'load'?
          %c = load flaot, ptr %p
          ;         ^ syntax/unexpected-text did you mean 'float'?
          %d = icmp ults i32 %a, %b
          ;         ^ syntax/unexpected-text did you mean 'ult'?
          %e = add i32 %cuont, %b
          ;            ^ syntax/undefined-name did you mean '%count'?
          %e = add i32 %a, 1
        ; ^ syntax/repeated-name
          call void @helpr(float %c)
          ;         ^ syntax/undefined-name did you mean '@helper'?
          br i1 %d, label %exti, label %exit
          ;               ^ syntax/undefined-name did you mean '%exit'?
        exit:
          ret i32 %e
        }
        declare void @helper(float)
    """)


BODY = """\
%pair = type { i32, i32 }
@total = global i32 0
declare i32 @use(ptr, i32)

define i32 @f(i32 %count, ptr %p) {
entry:
  %0 = load i32, ptr @total, !note !0
  %field = getelementptr %pair, ptr %p, i32 0, i32 1
  br label %loop
loop:
  %index = phi i32 [ %0, %entry ], [ %next, %loop ]
  %next = call i32 @use(ptr %field, i32 %index) [ "tag"(i32 %count) ]
  %both = insertelement <2 x i32> <i32 1, i32 2>, i32 %next, i32 0
  switch i32 %next, label %loop [ i32 0, label %done ]
done:
  ret i32 %index
}

define void @below() {
  ret void
}
!0 = !{!"a note"}
"""


def lines_as_typed():
    lines = BODY.split("\n")
    for number in range(lines.index("entry:") - 1, lines.index("}")):
        start = lines[number].index("(") if "define" in lines[number] else 0
        for length in range(
            max(start, len(lines[number]) - len(lines[number].lstrip()) + 1), len(lines[number])
        ):
            yield (
                number + 1,
                "\n".join([*lines[:number], lines[number][:length], *lines[number + 1 :]]),
            )


def test_a_line_being_typed_gives_at_most_one_finding_and_on_that_line():
    assert rules(BODY) == []
    for line, text in lines_as_typed():
        findings = snapshot(text, llvm={"verify": False}).findings()
        assert [each.range.line for each in findings] in ([], [line]), text


@pytest.mark.parametrize(
    ("written", "slip"),
    [
        ("@total =", "@total"),
        ("%pair =", "%pair"),
        ("!0 =", "!0"),
        ("declare", "delcare"),
        ("define i32 @f", "defnie i32 @f"),
        ("%field =", "="),
        ("%field =", "%field"),
        ("loop:", "loop"),
        ("ptr %p) {", "ptr %p)"),
        ("  ret i32 %index\n}", "  ret i32 %index"),
        ("  br label %loop\n", "  br label %loop\n}\n"),
        ("  br label %loop\n", ""),
        ('"tag"', '"tag'),
    ],
)
def test_one_slip_gives_one_finding(written, slip):
    [rule] = rules(BODY.replace(written, slip, 1))
    assert rule.startswith("syntax/")


def test_the_uses_of_one_undefined_name_are_one_finding():
    [finding] = check("""
        define i32 @f() {
          %a = add i32 %gone, 1
          ;            ^ syntax/undefined-name
          %b = add i32 %gone, %gone
          ret i32 %b
        }
    """)
    assert [note.range.line for note in finding.related] == [5, 5]


def test_one_number_out_of_order_does_not_fault_the_later_ones():
    check("""
        define i32 @f(i32 %0) {
          add i32 %0, 1
          %2 = add i32 %0, 2
        ; ^ syntax/value-number an unnamed value or block takes %2
          %3 = add i32 %2, 3
          ret i32 %3
        }
    """)


def test_a_repeated_global_links_to_the_first():
    [finding] = check("""
        @g = global i32 0
        !named = !{}
        !named = !{}
        declare void @"g"()
        ;            ^ syntax/repeated-name
    """)
    assert finding.related[0].range[:2] == (2, 1)


def test_intrinsics_and_attribute_groups_need_no_definition():
    check("""
        define i32 @f(i32 %a) #7 {
          %b = call i32 @llvm.ctpop.i32(i32 %a)
          ret i32 %b
        }
    """)


@pytest.mark.parametrize(("opener", "closer"), [("[1 x ", "]"), ("{", "}")])
def test_nesting_is_read_up_to_the_limit_and_reported_past_it(opener, closer):
    def nested(depth):
        return f"@g = external global {opener * depth}i8{closer * depth}\n"

    assert rules(nested(500), llvm={"verify": False}) == []
    assert rules(nested(501)) == ["limit/nesting"]
    assert rules(nested(501) + "@h = global i8 @i") == [
        "limit/nesting",
        "syntax/undefined-name",
    ]
