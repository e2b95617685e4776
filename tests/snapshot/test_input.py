"""Files as people save them."""

import codecs

import pytest

from lanelens import Severity, Snapshot
from lanelens.ir import document
from support.cases import CASES, check_case, each_case
from support.compilers import SOURCES
from support.programs import run
from support.text import check, rules

FAULTY = (CASES / "convergence/invalid-loop-without-heart.ll").read_text() + (
    "define i64 @g(i32 %a) {\n  ret i64 %a\n}\ndefine void @h() {\n  br label %gone\n}\n"
)
SAVED = {
    "crlf": FAULTY.replace("\n", "\r\n").encode(),
    "cr": FAULTY.replace("\n", "\r").encode(),
    "no final newline": FAULTY.rstrip().encode(),
    "utf-8 mark": codecs.BOM_UTF8 + FAULTY.encode(),
    "utf-16-le": codecs.BOM_UTF16_LE + FAULTY.encode("utf-16-le"),
    "utf-16-be": codecs.BOM_UTF16_BE + FAULTY.encode("utf-16-be"),
    "utf-16 without a mark": FAULTY.encode("utf-16-le"),
    "latin-1": FAULTY.replace("Rule", "Règle").encode("latin-1"),
    "trailing blanks": FAULTY.replace("\n", " \t\n").encode(),
    "odd characters": FAULTY.replace("Rule", "\f\u2028\x85😀").encode(),
}


@each_case("input")
def test_case(path):
    check_case(path)


@pytest.mark.parametrize("form", SAVED)
def test_each_form_gives_the_clean_files_findings(tmp_path, form):
    def summary(snapshot):
        return [(each.rule, each.range, each.message) for each in snapshot.findings()]

    (tmp_path / "a.ll").write_bytes(SAVED[form])
    expected = summary(Snapshot(FAULTY))
    assert len(expected) == 4
    assert summary(Snapshot.read(tmp_path / "a.ll")) == expected


def test_bitcode_gets_one_message(tmp_path):
    run("llvm-as", "-o", tmp_path / "a.ll", stdin="@g = global i8 0")
    [finding] = Snapshot.read(tmp_path / "a.ll").findings()
    assert (finding.rule, finding.severity) == ("syntax/not-ir", Severity.ERROR)
    assert "llvm-dis" in finding.message


def test_a_flex_scanner_gets_one_message():
    [finding] = Snapshot('%{\n#define X 1\n%}\n%%\n[a-z]+ { return "word"; }\n%%\n').findings()
    assert (finding.rule, finding.severity) == ("syntax/not-ir", Severity.INFORMATION)
    assert "Flex" in finding.message


def test_a_file_past_the_size_limit_gets_one_message_until_it_shrinks():
    large = Snapshot("@g = global i8 @gone\n".ljust(document.MAX_FILE_SIZE + 1))
    assert [each.rule for each in large.findings()] == ["limit/file-size"]
    small = large.edit(21, document.MAX_FILE_SIZE, "")
    assert [each.rule for each in small.findings()] == ["syntax/undefined-name"]


def test_a_block_comment_hides_whole_functions():
    assert rules("/*\ndefine void @f() {\n}\n*/\ndefine void @f() {\n  ret void\n}") == []


def test_many_block_comments_that_are_never_closed_are_one_fault():
    text = "define void @f() {\n" + "  /* to do\n" * 100_000 + "  ret void\n}\n"
    assert rules(text) == ["syntax/unexpected-text"]


def test_each_part_of_a_split_file_test_is_a_module():
    check("""
        ; RUN: split-file %s %t
        ;--- one.ll
        @g = global i8 0
        ;--- script.sh
        echo @g
        ;--- two.ll
        @h = global ptr @g
        ;               ^ syntax/undefined-name
    """)


def test_an_ornamental_comment_splits_nothing():
    assert rules("@g = global i8 0\n;--- the rest ---\n@h = global ptr @g\n") == []


@pytest.mark.parametrize(
    "scope", [[], ["-mllvm", "-print-module-scope", "-mllvm", "-filter-print-funcs=tgt"]]
)
def test_clangs_dump_of_every_pass_has_no_error(scope):
    flags = [
        "-O1",
        "-g",
        "--target=x86_64-linux-gnu",
        "-ffreestanding",
        "-mamx-int8",
        "-S",
        "-o",
        "-",
    ]
    passes = "-print-after=sroa,instcombine,globalopt,licm,x86-isel,verify"
    dump = run("clang", *flags, "-mllvm", passes, *scope, SOURCES / "kernels.c").stderr
    assert dump.count("IR Dump") > 5
    assert [each for each in rules(dump) if not each.startswith(("amx/", "lanes/"))] == []


@pytest.mark.parametrize("prefix", ["", "; "])
def test_a_dump_still_shows_what_a_pass_broke(prefix):
    check(f"""
        Running pass: BrokenPass on f
        {prefix}*** IR Dump Before BrokenPass on f ***
        define i32 @f(%unseen %s) #0 {{
          %a = call i32 @unseen(), !dbg !4
          ret i32 %a
        }}
        Running analysis: whatever
        {prefix}*** IR Dump After BrokenPass on f ***
        define i32 @f() #0 {{
          %b = add i32 %a, 1
        ; ^ llvm/verify does not dominate
          %a = call i32 @unseen()
          ret i32 %a
        }}
    """)


def test_a_comment_silences_one_rule_on_its_line():
    check("""
        define void @f() {
          store i8 %a, ptr null ; lanelens: ignore[syntax/undefined-name]
          store i8 %b, ptr null ; lanelens: ignore[phi/keep, syntax]
          store i8 %c, ptr null ; lanelens: ignore[llvm/parse]
          ;        ^ syntax/undefined-name
          ret void
        }
    """)
