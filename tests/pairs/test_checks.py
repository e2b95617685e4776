"""Pairs from the CHECK lines of regression tests."""

import re
from textwrap import dedent

import pytest

from support.cases import CASES, check_case, each_case
from support.pairs import pairs, rows
from support.programs import llvm_accepts, run
from support.text import check, snapshot


@each_case("check-lines")
def test_case(path):
    check_case(path)


@pytest.mark.parametrize("variant", ["correct", "wrong-lane"])
def test_the_lines_of_an_slp_test(variant):
    check_case(CASES / "input" / f"check-lines-{variant}.ll")


CHECKED = """
    ; RUN: opt -S -passes=slp-vectorizer -mtriple=x86_64 < %s | FileCheck %s --check-prefixes=SSE
    ; RUN: opt -S -passes=slp-vectorizer -mtriple=x86_64 -mattr=+avx < %s | FileCheck %s -check-prefix AVX
    ; RUN: opt -S -passes=instcombine < %s | llc | FileCheck %s --check-prefix=OTHER
    %struct.pair = type { i64, i64 }
    define void @swap(ptr %in.out, i1 %c) {
    ; SSE-LABEL: @swap(
    ; SSE-NEXT:    br i1 [[C:%.*]], label [[TMP1:%.*]], label [[THE_END:%.*]]
    ; SSE:       1:
    ; SSE-NEXT:    [[TMP2:%.*]] = load <2 x i64>, ptr [[IN_OUT:%.*]], align 8, !tbaa [[TBAA0:![0-9]+]]
    ; SSE-NEXT:    [[TMP3:%.*]] = shufflevector <2 x i64> [[TMP2]], <2 x i64> poison, <2 x i32> <i32 1, i32 0>
    ; SSE-NEXT:    store <2 x i64> [[TMP3]], ptr [[IN_OUT]], align 8
    ; SSE-NEXT:    br label [[THE_END]]
    ; SSE:       the.end:
    ; SSE-NEXT:    ret void
    ;
    ; AVX-LABEL: define void @swap(
    ; AVX-SAME: ptr [[P:%.*]], i1 [[C:%.*]]) #[[ATTR0:[0-9]+]] {
    ; AVX-NEXT:    br i1 [[C]], label %[[BB1:.*]], label %[[THE_END:.*]]
    ; AVX:       [[BB1]]:
    ; AVX-NEXT:    [[Q:%.*]] = getelementptr [[STRUCT_PAIR:%.*]], ptr [[P]], i64 0, i32 0
    ; AVX-NEXT:    [[TMP2:%.*]] = load <2 x i64>, ptr [[Q]], align 8
    ; AVX-NEXT:    [[TMP3:%.*]] = shufflevector <2 x i64> [[TMP2]], <2 x i64> poison, <2 x i32> <i32 1, i32 1>
    ;              ^ lanes/mismatch lane 1 stored to %in.out+8 is in.out[1]; the input of slp-vectorizer stores in.out[0]
    ; AVX-NEXT:    store <2 x i64> [[TMP3]], ptr [[P]], align 8
    ; AVX-NEXT:    br label %[[THE_END]]
    ; AVX:       [[THE_END]]:
    ; AVX-NEXT:    ret void
    ;
    ; OTHER-LABEL: @swap(
    ; OTHER-NEXT:    ret void
    ;
      br i1 %c, label %1, label %the.end
    1:
      %second = getelementptr %struct.pair, ptr %in.out, i64 0, i32 1
      %a = load i64, ptr %in.out
      %b = load i64, ptr %second
      store i64 %b, ptr %in.out
      store i64 %a, ptr %second
      br label %the.end
    the.end:
      ret void
    }
"""


def test_each_prefix_is_a_pair_with_findings_on_its_own_lines():
    assert rows(CHECKED) == [
        ("swap", "swap (SSE)", "equivalent"),
        ("swap", "swap (AVX)", "mismatch"),
    ]
    check(CHECKED)


def test_check_lines_that_cannot_be_read_say_where():
    text = CHECKED.replace("[[TMP3]], ptr [[IN_OUT]]", "{{.*}}, ptr [[IN_OUT]]")
    [unproved] = [each for each in snapshot(text).findings() if each.rule == "lanes/unproved"]
    assert "{{.*}}" in dedent(text).split("\n")[unproved.range.line - 1]


def test_check_lines_written_by_hand_say_why_they_are_not_judged():
    text = """
        ; RUN: opt -S -passes=slp-vectorizer < %s | FileCheck %s
        define i32 @f() {
        ; CHECK-LABEL: @f(
        ; CHECK-NOT: store
        ; CHECK: ret i32
          ret i32 0
        }
    """
    [row] = snapshot(text).compare()
    assert (row.verdict, "match only parts" in row.reason) == ("unknown", True)


def test_alignment_is_judged_by_the_target_of_its_own_command():
    text = """
        ; RUN: opt -S -passes=slp-vectorizer -mtriple=i686 < %s | FileCheck %s --check-prefix=X86
        ; RUN: opt -S -passes=slp-vectorizer -mtriple=x86_64 < %s | FileCheck %s --check-prefix=X64
        define i64 @f(ptr %p) {
        ; X64-LABEL: @f(
        ; X64-NEXT:    [[R:%.*]] = load i64, ptr [[P:%.*]], align 8
        ; X64-NEXT:    ret i64 [[R]]
          %r = load i64, ptr %p
          ret i64 %r
        }
    """
    assert rows(text) == [("f", "f (X64)", "equivalent")]
    assert rows(text.replace("align 8", "align 16")) == [("f", "f (X64)", "mismatch")]


RUN = "opt -S -passes=instcombine < %s | FileCheck %s"
DOUBLE = "%r = add i32 %a, %a; ret i32 %r"


def checked(lines, body=DOUBLE, commands=(RUN,), after="", header="i32 @f(i32 %a, i32 %b, ptr %p)"):
    """A line that names no directive is a `CHECK-NEXT`."""
    lines = [each if re.match(r"[A-Z][-\w{}]*:", each) else f"CHECK-NEXT: {each}" for each in lines]
    return "\n".join(
        [
            *(f"; RUN: {each}" for each in commands),
            f"define {header} {{",
            "; CHECK-LABEL: @f(",
            *(f"; {each}" for each in lines),
            *body.split("; "),
            "}",
            dedent(after),
        ]
    )


def shifted(by):
    return [f"[[R:%.*]] = shl i32 [[A:%.*]], {by}", "ret i32 [[R]]"]


def verdicts(text):
    return [verdict for _, _, verdict in rows(text)]


@pytest.mark.parametrize(
    "commands",
    [
        ["opt -S -p instcombine %s | FileCheck %s"],
        ["opt -S -instcombine %s | FileCheck %s"],
        [
            "opt -passes='function(instcombine<no-verify-fixpoint>,verify)' %s | llvm-dis | FileCheck %s"
        ],
        ["%if x86-registered-target %{ opt -S --passes=instcombine %s 2>&1 | FileCheck %s %}"],
        ["opt -S -passes=instcombine \\", "  %s | FileCheck %s --check-prefixes=A,CHECK"],
        ["opt -S -passes=instcombine %s > %t.ll", "FileCheck --input-file=%t.ll %s"],
        ["opt -S -passes=instcombine %s -o %t && cat %t | FileCheck %s"],
    ],
)
def test_run_lines_are_followed_to_filecheck(commands):
    assert verdicts(checked(shifted(1), commands=commands)) == ["equivalent"]
    [row] = snapshot(checked(shifted(2), commands=commands)).compare()
    assert (row.verdict, "the input of instcombine" in row.reason) == ("mismatch", True)


@pytest.mark.parametrize(
    "commands",
    [
        ["llc < %s | FileCheck %s"],
        ["opt -passes=instcombine -disable-output %s 2>&1 | FileCheck %s"],
        ["opt -S -passes=instcombine %s 2>%t", "FileCheck %s < %t"],
        ["opt -S -passes=instcombine %S/Inputs/other.ll | FileCheck %s"],
        ["opt -S -passes='instcombine %s | FileCheck %s"],
    ],
)
def test_lines_about_other_output_are_no_pair(commands):
    assert rows(checked(shifted(2), commands=commands)) == []


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("opt -S -passes=ipsccp,instcombine %s", "ipsccp may have used"),
        ("opt -S -passes=msan %s", "on purpose"),
        ("sed s/i32/i64/ %s | opt -S -passes=instcombine", "with sed"),
    ],
)
def test_a_run_that_cannot_be_judged_says_why(command, words):
    [row] = snapshot(checked(shifted(2), commands=[f"{command} | FileCheck %s"])).compare()
    assert (row.verdict, words in row.reason) == ("unknown", True)


def test_a_whole_pipeline_is_judged_where_other_functions_cannot_matter():
    commands = ["opt -S -O2 %s | FileCheck %s"]
    assert verdicts(checked(shifted(2), commands=commands)) == ["mismatch"]
    assert verdicts(checked(shifted(2), commands=commands, header="internal i32 @f(i32 %a)")) == [
        "unknown"
    ]


def test_prefixes_share_a_label():
    commands = [f"{RUN} --check-prefixes=CHECK,{each}" for each in ("SSE", "AVX")]
    lines = [
        "SSE-NEXT: [[R:%.*]] = shl i32 [[A:%.*]], 1",
        "AVX-NEXT: [[R:%.*]] = shl i32 [[A:%.*]], 2",
        "ret i32 [[R]]",
    ]
    assert rows(checked(lines, commands=commands)) == [
        ("f", "f (SSE)", "equivalent"),
        ("f", "f (AVX)", "mismatch"),
    ]


def test_the_lines_may_stand_above_the_function_or_at_the_end():
    def lines(by):
        return "; CHECK: define i32 @f(i32 %a)\n" + "".join(
            f"; CHECK-NEXT: {each}\n" for each in shifted(by)
        )

    function = "define i32 @f(i32 %a) {\n%r = add i32 %a, %a\nret i32 %r\n}\n"
    for by, verdict in ((1, "equivalent"), (2, "mismatch")):
        assert verdicts(f"; RUN: {RUN}\n{lines(by)}{function}") == [verdict]
        assert verdicts(f"; RUN: {RUN}\n{function}declare void @g()\n{lines(by)}") == [verdict]
    subject = snapshot(f"; RUN: {RUN}\n{function}declare void @g()\n{lines(1)}")
    assert subject.findings() == []
    at = subject.text.index(", 1")
    assert [each.rule for each in subject.edit(at, at + 3, ", 2").findings()] == ["lanes/mismatch"]


@pytest.mark.parametrize(
    ("lines", "wrong"),
    [
        (["%1 = shl i32 %a, N", "ret i32 %1"], "mismatch"),
        (["%[[#R:]] = shl i32 %a, N{{$}}", "ret i32 %[[#R]]"], "mismatch"),
        (
            ["[[R:%[a-z0-9]+]]   =  shl i32 %a, N ; why", "CHECK-NOT: add", "ret i32 [[R]]", "}"],
            "mismatch",
        ),
        (["CHECK-NEXT{LITERAL}: %r = shl i32 %a, N", "ret i32 %r"], "mismatch"),
        (["[[R:%.*]] = shl {{.*}}i32 %a, N", "ret i32 [[R]]"], "unknown"),
        (["CHECK: [[R:%.*]] = shl i32 %a, N", "ret i32 [[R]]"], "unknown"),
        (["CHECK-DAG: [[R:%.*]] = shl i32 %a, N", "CHECK: ret i32 [[R]]"], "unknown"),
        (["[[R:%.*]] = shl i32 [[STALE:%.*]], N", "ret i32 [[R]]"], "unknown"),
    ],
)
def test_what_a_line_leaves_open_is_assumed_and_never_a_mismatch(lines, wrong):
    [right] = snapshot(checked([each.replace(", N", ", 1") for each in lines])).compare()
    assert (right.verdict, bool(right.assumptions)) == ("equivalent", wrong == "unknown")
    assert verdicts(checked([each.replace(", N", ", 2") for each in lines])) == [wrong]


@pytest.mark.parametrize("end", ["", ",", "{{.*}}", ", align {{[0-9]+}}"])
def test_an_alignment_that_is_left_out_claims_nothing(end):
    body = "%r = load i32, ptr %p, align 1; ret i32 %r"
    assert verdicts(checked([f"[[R:%.*]] = load i32, ptr %p{end}", "ret i32 [[R]]"], body)) == [
        "equivalent"
    ]


def test_a_constant_from_the_run_line_is_filled_in():
    assert verdicts(checked(shifted("[[BY]]"), commands=[f"{RUN} -DBY=1"])) == ["equivalent"]
    assert verdicts(checked(shifted("[[BY]]"), commands=[f"{RUN} -DBY=2"])) == ["mismatch"]


def test_metadata_counts_where_the_lines_spell_it_out():
    lines = [
        "[[R:%.*]] = load i32, ptr [[P:%.*]], align 4, !range [[RNG0:![0-9]+]]",
        "ret i32 [[R]]",
    ]
    text = checked(
        lines, "%r = load i32, ptr %p, !range !7; ret i32 %r", after="!7 = !{i32 0, i32 9}\n"
    )
    [row] = snapshot(text).compare()
    assert (row.verdict, "!range" in row.assumptions[0]) == ("equivalent", True)
    [row] = snapshot(text + "; CHECK: [[RNG0]] = !{i32 0, i32 9}").compare()
    assert (row.verdict, row.assumptions) == ("equivalent", ())
    assert verdicts(text + "; CHECK: [[RNG0]] = !{i32 0, i32 1}") == ["mismatch"]


def test_a_group_is_read_from_the_lines_and_never_by_its_number():
    def attributes(after):
        body = "call void @g() #1; ret i32 0"
        defined = "declare void @g()\nattributes #0 = { noreturn }\nattributes #1 = { cold }\n"
        [pair] = pairs(checked(["call void @g() #0", "ret i32 0"], body, after=defined + after))
        return set(pair.tgt.scope.expand(pair.tgt.function.instructions[0].attributes).entries)

    assert attributes("") == {"cold"}
    assert attributes("; CHECK: attributes #0 = { nounwind }") == {"nounwind"}


def test_what_a_pass_knows_of_the_c_library_is_no_mismatch():
    body = "%r = call i32 @abs(i32 -3); ret i32 %r"
    assert "mismatch" not in verdicts(checked(["ret i32 3"], body, after="declare i32 @abs(i32)"))
    other = checked(["ret i32 3"], body.replace("abs", "mine"), after="declare i32 @mine(i32)")
    assert verdicts(other) == ["mismatch"]


@pytest.mark.parametrize(
    ("call", "declared", "verdict"),
    [
        ("call float @sinf(float 1.0)", "declare float @sinf(float)", "mismatch"),
        ("call i32 @putchar(i32 65)", "declare i32 @putchar(i32)", "unknown"),  # It is not run.
    ],
)
def test_a_library_call_that_the_pass_left_alone_excuses_nothing(call, declared, verdict):
    text = checked([call, *shifted(2)], f"{call}; {DOUBLE}", after=declared)
    assert [pair.doubts for pair in pairs(text)] == [()]
    assert verdicts(text) == [verdict]


def test_a_function_that_the_pass_declares_is_declared_and_doubted():
    [pair] = pairs(checked(["[[R:%.*]] = call i32 @twice(i32 [[A:%.*]])", "ret i32 [[R]]"]))
    assert pair.tgt.scope.source("@twice") == "declare i32 @twice(i32)"
    assert "@twice" in pair.doubts[0]


def test_the_alignment_of_a_global_may_have_been_raised():
    lines = ["[[R:%.*]] = load i32, ptr @g, align 16", "ret i32 [[R]]"]
    body = "%r = load i32, ptr @g, align 4; ret i32 %r"
    assert verdicts(checked(lines, body, after="@g = global i32 0, align 4")) == ["unknown"]
    assert verdicts(checked(lines, body, after="@g = external global i32, align 4")) == ["mismatch"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", False),
        ("-force-vector-width=1", False),
        ("-force-vector-width=4", True),
        ("--force-vector-width 4 -hints-allow-reordering=false", False),
    ],
)
def test_a_forced_width_allows_reordering(options, expected):
    command = f"opt -S -passes=loop-vectorize,instcombine {options} %s | FileCheck %s"
    [pair] = pairs(checked(shifted(1), commands=[command]))
    assert (pair.pass_name, pair.may_reorder_fp) == ("loop-vectorize", expected)


LOOP = """
define void @f(ptr %to, ptr %from, ptr %at, i64 %n) {
entry:
  br label %for.body
for.body:
  %i = phi i64 [ 0, %entry ], [ %next, %for.body ]
  %k = load i32, ptr %at
  %p = getelementptr inbounds i32, ptr %from, i64 %i
  %v = load i32, ptr %p
  %sum = add i32 %v, %k
  %q = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %sum, ptr %q
  %next = add nuw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %for.body
exit:
  ret void
}
"""


def as_check_lines(output, stale):
    """Writes `opt`'s output in the manner of `update_test_checks.py`."""
    bound = set()

    def variable(found):
        name = stale.get(found[0]) or re.sub(r"\W", "_", found[0][1:]).upper()
        name = ("META" if found[0][0] == "!" else "TMP" if name.isdigit() else "") + name
        pattern = "" if name in bound else ":![0-9]+" if found[0][0] == "!" else ":%.*"
        bound.add(name)
        return f"[[{name}{pattern}]]"

    body, _, rest = output.partition("{\n")[2].partition("\n}")
    lines = [line.partition(";")[0] for line in body.split("\n") if line]
    lines += [line for line in rest.split("\n") if line.startswith("!")]
    return "; CHECK-LABEL: @f(\n" + "".join(
        f"; CHECK{'-NEXT' * line.startswith(' ')}: {re.sub(r'%[a-z0-9._]+|![0-9]+', variable, line)}\n"
        for line in lines
    )


def shape(function):
    return [
        [
            (
                each.opcode,
                sorted(each.metadata),
                [label.value.index for label in (*each.targets, *getattr(each, "labels", ()))],
            )
            for each in block.instructions
        ]
        for block in function.blocks
    ]


@pytest.mark.parametrize(
    "stale",
    [
        {},
        {
            "%vector.ph": "ENTRY",
            "%entry": "ENTRY1",
            "%vector.body": "FOR_BODY",
            "%for.body": "FOR_BODY1",
        },
    ],
)
def test_a_vectorized_loop_is_rebuilt_as_opt_wrote_it(stale):
    options = "-S", "-passes=loop-vectorize", "-force-vector-width=4"
    output = run("opt", *options, stdin=LOOP).stdout
    assert "!alias.scope" in output
    [pair] = pairs(
        f"; RUN: opt {' '.join(options)} %s | FileCheck %s{LOOP}{as_check_lines(output, stale)}"
    )
    assert (pair.obstacle, pair.doubts, pair.assumptions) == ("", (), ())
    [real] = pairs(output, scalar=LOOP)
    assert shape(pair.tgt.function) == shape(real.tgt.function)
    text, nodes = pair.tgt.function.text, []
    for name in (names := re.findall(r"![0-9]+", text)):
        if (source := pair.tgt.scope.source(name)) not in nodes:
            nodes.append(source)
            names += re.findall(r"![0-9]+", source)
    assert llvm_accepts("\n".join([text, *nodes]))
