"""Pairs from pass dumps, and logs as compilers really write them."""

import json
import re

import pytest

from lanelens import Severity, Snapshot
from lanelens.core.settings import Grant
from support.cases import CASES, check_case, each_case
from support.pairs import pairs, rows
from support.programs import lanelens, run
from support.text import rules


@each_case("dumps")
def test_case(path):
    check_case(path)


@pytest.mark.parametrize("variant", ["correct", "wrong-lane"])
def test_a_dump_of_the_slp_vectorizer(variant):
    check_case(CASES / "input" / f"pass-dump-{variant}.ll")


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


def function(value, name="f", linkage=""):
    return f"define {linkage} i32 @{name}(i32 %x) {{\n  ret i32 {value}\n}}\n"


def log(*parts):
    """Whatever is not IR is the text of a banner."""
    return "".join(each if "\n" in each else f"*** IR {each} ***\n" for each in parts)


def module(text, name="a.c"):
    return f"; ModuleID = '{name}'\n{text}"


def verdicts(text, **options):
    return [verdict for _, _, verdict in rows(text, **options)]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("InstCombinePass on f", "instcombine"),
        ("12-LoopVectorizePass on f", "loop-vectorize"),
        ("CorrelatedValuePropagationPass on f", "correlated-propagation"),
        ("Expand reduction intrinsics (expand-reductions)", "expand-reductions"),
        ("SLP Vectorizer", "slp-vectorizer"),
    ],
)
def test_any_function_pass_makes_a_pair_that_names_it(written, name):
    text = log(f"Dump Before {written}", function(1), f"Dump After {written}", function(2))
    [finding] = Snapshot(text).findings()
    assert (finding.rule, finding.severity) == ("lanes/mismatch", Severity.ERROR)
    assert f"@f before {name}" in finding.message
    assert [row.pass_name for row in Snapshot(text).compare()] == [name]


@pytest.mark.parametrize(
    ("written", "severity"),
    [
        ("MyFoldPass", Severity.WARNING),
        ("MyLoweringPass", Severity.INFORMATION),
        ("ThreadSanitizerPass", Severity.INFORMATION),
    ],
)
def test_a_pass_that_may_mean_to_change_behaviour_gives_no_error(written, severity):
    text = log(
        f"Dump Before {written} on f", function(1), f"Dump After {written} on f", function(2)
    )
    assert [each.severity for each in Snapshot(text).findings()] == [severity]


@pytest.mark.parametrize(
    "written", ["IPSCCPPass on [module]", "MyPass on [module]", "InlinerPass on (f)"]
)
def test_nothing_is_judged_across_a_pass_that_sees_other_functions(written):
    before = log(f"Dump Before {written}", function("%x") + function(1, "g"))
    after = log(f"Dump After {written}", function(3) + function(1, "g"))
    for subject in (Snapshot(before + after), Snapshot(after, scalar=Snapshot(before))):
        [row] = subject.compare()
        assert (row.scalar, row.verdict) == ("f", "unknown")
        assert "other functions" in row.reason


def test_the_files_of_a_dump_directory_are_paired(tmp_path):
    for when, value in (("Before", 1), ("After", 2)):
        text = log(f"Dump {when} GVNPass on f", module(function(value) + function(1, "g")))
        (tmp_path / f"7-ab-function-cd-GVNPass-{when.lower()}.ll").write_text(text)
    [row] = Snapshot.read(tmp_path / "7-ab-function-cd-GVNPass-after.ll").compare()
    assert (row.verdict, "@f before gvn" in row.reason) == ("mismatch", True)


def test_only_a_log_that_may_hide_passes_excuses_an_internal_function():
    def two(linkage):
        return log(
            "Dump After GVNPass on f",
            function("%x", "f", linkage),
            "Dump After GVNPass on f",
            function(3, "f", linkage),
        )

    assert verdicts(two("")) == ["mismatch"]
    assert verdicts(two("internal")) == ["unknown"]
    start = log("Dump At Start", module(function("%x", "f", "internal")))
    assert verdicts(start + two("internal")) == ["equivalent", "mismatch"]


def test_a_dump_is_paired_over_any_number_of_banners_and_names_what_ran_unshown():
    text = log(
        "Dump At Start",
        module(function(1)),
        *[
            "Dump After GVNPass on f omitted because no change",
            "Pass PassManager<Function> on f ignored",
        ]
        * 100,
        "Dump After LICMPass on loop %l in function f",
        "\n; Preheader:\n  br label %l\n",
        "Dump After IPSCCPPass on [module] omitted because no change",
        "Pass LoopDeletionPass invalidated",
        "Dump After SLPVectorizerPass on f",
        function(2),
    )
    [row] = Snapshot(text).compare()
    assert row.verdict == "mismatch"
    assert "@f before licm, loop-deletion and slp-vectorizer" in row.reason
    [row] = Snapshot(
        text.replace("[module] omitted because no change", "[module] filtered out")
    ).compare()
    assert (row.verdict, "ipsccp" in row.reason, "-print-before" in row.reason) == (
        "unknown",
        True,
        True,
    )


def test_the_command_line_names_the_pass_of_a_proof():
    text = dump("ret i32 1", "ret i32 1").encode()
    assert "f -> f by slp-vectorizer: equivalent" in lanelens("compare", "-", stdin=text).stdout
    [row] = json.loads(lanelens("compare", "--format=json", "-", stdin=text).stdout)
    assert row["pass"] == "slp-vectorizer"


def test_a_lone_dump_says_what_is_missing():
    [row] = Snapshot(log("Dump After LoopVectorizePass on f", function(1))).compare()
    assert (row.verdict, "add -print-before=loop-vectorize" in row.reason) == ("unknown", True)


def test_a_log_of_several_modules_keeps_them_apart():
    def unit(name, value):
        return log(
            "Dump At Start",
            module(function(value), name),
            "Dump After GVNPass on f",
            function(value),
        )

    assert verdicts(unit("a.c", 1) + unit("b.c", 2)) == ["equivalent"] * 2
    scoped = [log("Dump After GVNPass on f", module(function(n), f"{n}.c")) for n in (1, 2)]
    assert "mismatch" not in verdicts("".join(scoped))


def test_a_function_gets_its_types_and_layout_from_the_last_whole_module():
    head = 'target datalayout = "E"\n%s = type { i32, i32 }\n'
    body = "define ptr @f(ptr %p) {{\n  %q = getelementptr {}\n  ret ptr %q\n}}\n".format
    field = body("%s, ptr %p, i64 0, i32 1")
    for offset, verdict in ((4, "equivalent"), (8, "mismatch")):
        after = body(f"i8, ptr %p, i64 {offset}")
        assert verdicts(
            log("Dump At Start", module(head + field), "Dump After InstCombinePass on f", after)
        ) == [verdict]


def test_a_constant_that_the_dump_does_not_show_may_have_been_folded():
    load = "%r = load i32, ptr @c, align 4; ret i32 %r"
    [pair] = pairs(dump(load, "ret i32 5", first="Before GVNPass", second="GVNPass"))
    assert "@c" in pair.doubts[0]


def test_the_compilers_other_output_is_not_read_as_ir():
    noise = 'a.c:1:2: warning: "odd [-W]\n    1 | #define X /* begins\n      | ^\n'
    text = log(
        noise, "Dump At Start", module(function(1)), "LV: Checking a loop\n", noise,
        "Dump After GVNPass on f", function(1), "remark: a.c:3:4: define done\n    9 | ends */\n",
        "Dump After DSEPass on f", function(2), "1 warning generated.\n",
        "Pass PassManager<Function> on f ignored", module(function(2)),
    )  # fmt: skip
    for spelt in (text, text.replace("\n", "\r\n")):
        assert verdicts(spelt) == ["equivalent", "mismatch"]
        assert rules(spelt) == ["lanes/mismatch"]


def test_a_comment_above_a_log_grants_for_all_of_it():
    [pair] = pairs("; lanelens: assume reassociate\n" + dump("ret i32 1", "ret i32 1"))
    assert pair.grants == {Grant.REASSOCIATE}
    assert rules("; lanelens: assume reasociate\n" + dump("ret i32 1", "ret i32 1")) == [
        "lanes/directive"
    ]


def test_an_edit_to_an_earlier_dump_or_banner_reaches_the_later_one():
    subject = Snapshot(dump("ret i32 1", "ret i32 1"))
    for old, new, expected in (
        ("i32 1", "i32 2", "lanes/mismatch"),
        ("SLPVectorizerPass", "IPSCCPPass", "lanes/unproved"),
    ):
        subject.findings()
        at = subject.text.index(old)
        subject = subject.edit(at, at + len(old), new)
        assert [each.rule for each in subject.findings()] == [expected] == rules(subject.text)


ADDS_771 = "define i32 @f(i32 %x) {\n  %r = add i32 %x, 771\n  ret i32 %r\n}\n"


def test_llcs_banners_make_pairs_and_its_machine_ir_is_passed_over():
    flags = ["-mtriple=x86_64-linux-gnu", "-print-after-all", "-filetype=null"]
    text = run("llc", *flags, stdin=ADDS_771).stderr
    assert "Machine code for function f" in text
    assert rules(text) == []
    at = text.index("(consthoist)")
    faulty = text[:at] + text[at:].replace("771", "5")
    wrong = [row for row in Snapshot(faulty).compare() if row.verdict != "equivalent"]
    assert [(row.pass_name, row.verdict) for row in wrong] == [("consthoist", "mismatch")]


FOUR = "".join(
    f"""
    {linkage} __attribute__((noinline, used)) void k{n}(int *restrict o, const int *a) {{
      int unused; o[0] = a[0] ^ 77{n}; o[1] = a[1] ^ 77{n}; o[2] = a[2] ^ 77{n}; o[3] = a[3] ^ 77{n};
    }}"""
    for n, linkage in enumerate(["", "static", "", ""])
)


def changes(variant):
    command = [
        "-O2",
        "--target=x86_64-linux-gnu",
        "-Wall",
        "-Rpass=.*",
        "-xc",
        "-",
        "-S",
        "-o",
        "-",
    ]
    return run("clang", *command, "-mllvm", f"-print-changed{variant}", stdin=FOUR).stderr


@pytest.mark.parametrize("variant", ["", "=quiet"])
def test_each_fault_in_a_whole_log_is_found_once(variant):
    text = changes(variant)
    assert "remark:" in text
    faulty, count = re.subn(r"splat \(i32 77[0-3]\)", "splat (i32 5)", text)
    assert count >= 4
    loud = [each for each in Snapshot(faulty).findings() if each.severity <= Severity.WARNING]
    assert [each.rule for each in loud] == ["lanes/mismatch"] * 4
    assert all(f"@k{n} before slp-vectorizer" in each.message for n, each in enumerate(loud))


@pytest.mark.parametrize("variant", ["=diff", "=diff-quiet", "=cdiff-quiet"])
def test_a_log_of_diffs_says_why_it_is_not_judged(variant):
    findings = Snapshot(changes(variant)).findings()
    assert findings
    assert all("use -print-changed" in each.message for each in findings)
