"""Every source of pairs."""

from textwrap import dedent

import pytest

from lanelens import Severity, Snapshot
from support.cases import CASES, check_case
from support.programs import lanelens, run
from support.text import check, snapshot


def twins(scalar, vector, lane=1, result="i32"):
    return dedent(f"""
        define i32 @{scalar}(<2 x i32> %v) {{
          %r = extractelement <2 x i32> %v, i32 1
          ret i32 %r
        }}
        define {result} @{vector}(<2 x {result}> %v) {{
          %r = extractelement <2 x {result}> %v, i32 {lane}
          ret {result} %r
        }}
    """)


def rows(text, **options):
    return [
        (each.scalar, each.vector, each.verdict)
        for each in Snapshot(dedent(text), **options).compare()
    ]


@pytest.mark.parametrize(
    ("scalar", "vector", "severity"),
    [
        ("src", "tgt", Severity.ERROR),
        ("src_hadd", "tgt_hadd", Severity.ERROR),
        ("f", "f.vec", Severity.ERROR),
        ("fscalar", "fvec", Severity.WARNING),
        ("dot_scalar", "dot_vector", Severity.WARNING),
        ("scalar_dot", "simd_dot", Severity.WARNING),
        ("dotScalar4", "dotVec4", Severity.WARNING),
    ],
)
def test_names_make_a_pair(scalar, vector, severity):
    assert rows(twins(scalar, vector)) == [(scalar, vector, "equivalent")]
    [finding] = Snapshot(twins(scalar, vector, lane=0)).findings()
    assert (finding.rule, finding.severity) == ("lanes/mismatch", severity)


def test_other_signatures_end_a_guess_but_not_a_stated_pair():
    assert rows(twins("fscalar", "fvec", result="i8")) == []
    assert rows(twins("src", "tgt", result="i8")) == [("src", "tgt", "unknown")]


def test_the_directive_pairs_any_two_functions():
    assert rows(twins("a", "b")) == []
    assert rows("; lanelens: compare @a @b" + twins("a", "b", 0)) == [("a", "b", "mismatch")]
    assert rows("; lanelens: compare @c @b" + twins("a", "b")) == [("c", "b", "unknown")]


def test_two_files_are_compared_by_name(tmp_path):
    (tmp_path / "k-before.ll").write_text(twins("f", "g"))
    (tmp_path / "k-after.ll").write_text(twins("f", "g", lane=0))
    (tmp_path / "other.ll").write_text(twins("f", "g"))
    after = Snapshot.read(tmp_path / "k-after.ll")
    assert [(each.vector, each.verdict) for each in after.compare()] == [
        ("f", "equivalent"),
        ("g", "mismatch"),
    ]
    assert after.findings()[0].related[-1].path.name == "k-before.ll"
    assert lanelens("compare", "other.ll", "--scalar", "k-before.ll", cwd=tmp_path).returncode == 0


def test_a_constant_that_two_files_define_differently_stops_the_proof():
    text = "@c = constant i32 1\ndefine i32 @f() {\n  %r = load i32, ptr @c\n  ret i32 %r\n}\n"
    assert rows(text, scalar=Snapshot(text)) == [("f", "f", "equivalent")]
    assert rows(text.replace("i32 1", "i32 2"), scalar=Snapshot(text)) == [("f", "f", "unknown")]


@pytest.mark.parametrize("name", ["pass-dump", "check-lines"])
@pytest.mark.parametrize("variant", ["correct", "wrong-lane"])
def test_dumps_and_check_lines(name, variant):
    check_case(CASES / "input" / f"{name}-{variant}.ll")


def dump(
    before,
    after,
    signature="i32 @f(ptr %p, ptr %q, i64 %x)",
    first="Before SLPVectorizerPass",
    second="SLPVectorizerPass",
):
    return "".join(
        f"; *** IR Dump {banner} on f ***\ndefine {signature} {{\n{body.replace('; ', chr(10))}\n}}\n"
        for banner, body in ((first, before), (f"After {second}", after))
    )


def test_only_a_vector_pass_makes_a_pair_of_dumps():
    bodies = "ret i32 1", "ret i32 2"
    assert rows(dump(*bodies, first="After EarlyCSEPass", second="VectorCombinePass")) == [
        ("f", "f", "mismatch")
    ]
    assert rows(dump(*bodies, first="Before IPSCCPPass", second="IPSCCPPass")) == []


def test_what_a_dump_lacks_is_assumed_and_never_a_mismatch():
    store, load = "store i32 1, ptr %p, align 4, !tbaa !5", "%r = load i32, ptr %q, align 4, !tbaa "
    [row] = Snapshot(
        dump(f"{store}; {load}!7; ret i32 %r", f"{load}!7; {store}; ret i32 %r")
    ).compare()
    assert row.verdict == "equivalent"
    assert ["alias metadata" in each or "data layout" in each for each in row.assumptions] == [
        True,
        True,
    ]

    high = "%v = bitcast i64 %x to <2 x i32>; %r = extractelement <2 x i32> %v, i32 1; ret i32 %r"
    [row] = Snapshot(dump("%r = trunc i64 %x to i32; ret i32 %r", high)).compare()
    assert (row.verdict, "data layout" in row.reason) == ("unknown", True)

    call, load = "call void @g() #3", "%r = load i32, ptr %q, align 4"
    assert rows(dump(f"{call}; {load}; ret i32 %r", f"{load}; {call}; ret i32 %r")) == [
        ("f", "f", "unknown")
    ]


def test_accesses_with_one_tag_still_alias_in_a_dump():
    store, load = (
        "store i32 1, ptr %p, align 4, !tbaa !5",
        "%r = load i32, ptr %q, align 4, !tbaa !5",
    )
    assert rows(dump(f"{store}; {load}; ret i32 %r", f"{load}; {store}; ret i32 %r")) == [
        ("f", "f", "mismatch")
    ]


KERNELS = """
    typedef struct { double re, im; } Complex;
    void multiply(Complex *restrict out, const Complex *a, const Complex *b, int n) {
      for (int i = 0; i < n; i++) {
        out[i].re = a[i].re * b[i].re - a[i].im * b[i].im;
        out[i].im = a[i].re * b[i].im + a[i].im * b[i].re;
      }
    }
    int distance(unsigned char *a, unsigned char *b) {
      int sum = 0;
      for (int i = 0; i < 16; i++) sum += __builtin_abs(a[i] - b[i]);
      return sum;
    }
    void convert(float *out, int *in) { for (int i = 0; i < 4; i++) out[i] = in[i]; }
    float dot(float *a, float *b) { float s = 0; for (int i = 0; i < 8; i++) s += a[i] * b[i]; return s; }
"""


@pytest.mark.parametrize("options", [[], ["-ffast-math", "-g", "-mllvm", "-print-module-scope"]])
def test_what_clang_dumps_is_proved(options):
    dumps = [f"-print-{when}=slp-vectorizer" for when in ("before", "after")]
    command = [
        "-O3",
        "--target=x86_64-linux-gnu",
        "-mavx2",
        "-fno-vectorize",
        "-xc",
        "-",
        "-S",
        "-o",
        "-",
    ]
    text = run(
        "clang", *command, "-mllvm", dumps[0], "-mllvm", dumps[1], *options, stdin=KERNELS
    ).stderr
    assert text.count("load <") >= 4
    assert rows(text) == [
        (each, each, "equivalent") for each in ("multiply", "distance", "convert", "dot")
    ]


CHECKED = """
    ; RUN: opt -S -passes=slp-vectorizer -mtriple=x86_64 < %s | FileCheck %s --check-prefixes=SSE
    ; RUN: opt -S -passes=slp-vectorizer -mtriple=x86_64 -mattr=+avx < %s | FileCheck %s -check-prefix AVX
    ; RUN: opt -S -passes=instcombine < %s | FileCheck %s --check-prefix=OTHER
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
    ;              ^ lanes/mismatch lane 1 stored to %in.out+8 is in.out[1]; the input stores in.out[0]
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


def test_each_prefix_of_a_vector_pass_is_a_pair_with_findings_on_its_own_lines():
    assert rows(CHECKED) == [
        ("swap", "swap (SSE)", "equivalent"),
        ("swap", "swap (AVX)", "mismatch"),
    ]
    check(CHECKED)


def test_check_lines_that_cannot_be_read_say_where():
    text = CHECKED.replace("[[TMP3]], ptr [[IN_OUT]]", "{{.*}}, ptr [[IN_OUT]]")
    [unproved] = [each for each in snapshot(text).findings() if each.rule == "lanes/unproved"]
    assert "{{.*}}" in dedent(text).split("\n")[unproved.range.line - 1]


def test_check_lines_written_by_hand_are_no_pair():
    text = """
        ; RUN: opt -S -passes=slp-vectorizer < %s | FileCheck %s
        define i32 @f() {
        ; CHECK-LABEL: @f(
        ; CHECK-NOT: store
        ; CHECK: ret i32
          ret i32 0
        }
    """
    assert rows(text) == []


def test_alignment_is_not_judged_by_another_commands_target():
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
    assert rows(text) == [("f", "f (X64)", "unknown")]
    assert rows(text.replace("align 8", "align 16")) == [("f", "f (X64)", "mismatch")]


@pytest.mark.parametrize(
    ("number", "register", "verdict", "assumptions"),
    [(0, "sp", "equivalent", 0), (5, "sp", "equivalent", 1), (0, "fp", "unknown", 0)],
)
def test_metadata_operands_of_two_files_match_by_content(number, register, verdict, assumptions):
    def module(number, register):
        return f"""
            define i64 @f() {{
              %r = call i64 @llvm.read_volatile_register.i64(metadata !{number})
              ret i64 %r
            }}
            !{number} = !{{!"{register}"}}
        """

    [row] = Snapshot(module(number, register), scalar=Snapshot(module(0, "sp"))).compare()
    assert (row.verdict, len(row.assumptions)) == (verdict, assumptions)
