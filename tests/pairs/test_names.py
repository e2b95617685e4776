"""Pairs by name, by directive and across two files, and what a comparison may assume."""

from textwrap import dedent

import pytest

from lanelens import Settings, SettingsError, Severity, Snapshot
from lanelens.core.settings import Grant
from support.pairs import pairs, rows
from support.programs import lanelens
from support.text import check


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


def test_a_constant_that_two_files_define_differently_is_a_mismatch():
    text = "@c = constant i32 1\ndefine i32 @f() {\n  %r = load i32, ptr @c\n  ret i32 %r\n}\n"
    assert rows(text, scalar=Snapshot(text)) == [("f", "f", "equivalent")]
    assert rows(text.replace("i32 1", "i32 2"), scalar=Snapshot(text)) == [("f", "f", "mismatch")]


@pytest.mark.parametrize(
    ("number", "register", "verdict"),
    [(0, "sp", "equivalent"), (5, "sp", "equivalent"), (0, "fp", "unknown")],
)
def test_metadata_operands_of_two_files_match_by_content(number, register, verdict):
    def module(number, register):
        return f"""
            define i64 @f() {{
              %r = call i64 @llvm.read_volatile_register.i64(metadata !{number})
              ret i64 %r
            }}
            !{number} = !{{!"{register}"}}
        """

    [row] = Snapshot(module(number, register), scalar=Snapshot(module(0, "sp"))).compare()
    assert (row.verdict, len(row.assumptions)) == (verdict, 0)


ROUTINES = twins("sum_C", "sum_SSE2") + twins("max_C", "max_SSE2", 0) + twins("a", "helper_SSE2")
BOTH = [("sum_C", "sum_SSE2", "equivalent"), ("max_C", "max_SSE2", "mismatch")]


def test_a_wildcard_pairs_each_function_that_has_a_twin():
    assert rows(ROUTINES) == []
    assert rows("; lanelens: compare @*_C @*_SSE2" + ROUTINES) == BOTH
    settings = Settings().overridden({"compare": {"pairs": ["*_C=*_SSE2"]}})
    assert rows(ROUTINES, settings=settings) == BOTH
    assert rows("; lanelens: compare @*_C @*_SSE2" + ROUTINES, settings=settings) == BOTH


def test_a_wildcard_says_so_when_a_twin_is_only_declared():
    text = "; lanelens: compare @*_C @*_SSE2\ndeclare void @helper_C()" + ROUTINES
    assert rows(text) == [*BOTH, ("helper_C", "helper_SSE2", "unknown")]


def test_a_stated_twin_may_be_in_the_scalar_file():
    text = "; lanelens: compare @* @*_avx" + twins("x", "f_avx", 0)
    assert rows(text, scalar=Snapshot(twins("f", "y"))) == [("f", "f_avx", "mismatch")]


def test_the_compare_graph_opens_from_the_scalar_side_of_a_wildcard():
    subject = Snapshot("; lanelens: compare @*_C @*_SSE2" + ROUTINES)
    assert "max_SSE2" in subject.graph("max_C", "compare").dot


@pytest.mark.parametrize("pair", ["a", "a=", "a=b=c", "*_C=f", "**=**", 3])
def test_a_malformed_pair_setting_is_refused(pair):
    with pytest.raises(SettingsError, match="pair"):
        Settings().overridden({"compare": {"pairs": [pair]}})


@pytest.mark.parametrize(
    ("directive", "words"),
    [
        ("assume value-only", "did you mean 'values-only'?"),
        ("assume reassociate, fast", "'fast' is not something that can be assumed; the choices"),
        ("assume", "must be followed by what to assume"),
        ("asume values-only", "did you mean 'assume'?"),
        ("compare dot_C dot_SSE2", "must name two functions"),
        ("compare @dot_C @dot_SSE", "did you mean @dot_SSE2?"),
        ("compare @*_C @*_AVX2", "no function defined here matches @*_AVX2"),
        ("compare @*_c @*_SSE2", "its twin @dot_c is not defined"),
        ("compare @dot_C @*_SSE2", "one * in each name"),
    ],
)
def test_a_directive_without_effect_is_reported(directive, words):
    [finding] = Snapshot(f"; lanelens: {directive}" + twins("dot_C", "dot_SSE2")).findings()
    assert (finding.rule, finding.range.line) == ("lanes/directive", 1)
    assert words in finding.message


def test_directives_that_work_are_not():
    check(
        "; lanelens: assume defined-inputs reassociate\n; lanelens: compare @*_C @*_SSE2"
        + twins("a_C", "a_SSE2")
    )


def test_grants_join_the_settings_and_both_files():
    text = twins("src", "tgt")
    assert pairs(text)[0].grants == set()
    [pair] = pairs("; lanelens: assume values-only" + text, compare={"reassociate": True})
    assert pair.grants == set(Grant)
    across = pairs(
        "; lanelens: assume reassociate" + text, "; lanelens: assume defined-inputs" + text
    )
    assert across[0].grants == {Grant.DEFINED_INPUTS, Grant.REASSOCIATE}
