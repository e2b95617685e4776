"""`source`, `--at-source`, and SARIF as code scanning reads it."""

import json
import os
from pathlib import Path

import jsonschema
import pytest

from lanelens import Snapshot
from lanelens.snapshot.sources import source_at
from support.builds import ADD4, X86, miscompiling_clang
from support.cases import FAULTY_EXAMPLES
from support.programs import lanelens, missing, run

INLINED = """\
define void @f() !dbg !3 {
entry:
  %own = add i8 0, 0, !dbg !10
  %header = add i8 0, 0, !dbg !11
  %helper = add i8 0, 0, !dbg !12
  %merged = add i8 0, 0, !dbg !13
  %next = add i8 0, 0, !dbg !14
  br label %bare
bare:
  %none = add i8 0, 0
  ret void
}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1)
!1 = !DIFile(filename: "caf\\C3\\A9.c", directory: "/project")
!2 = !DIFile(filename: "/usr/lib/clang/22/include/xmmintrin.h", directory: "")
!3 = distinct !DISubprogram(name: "f", file: !1, line: 20, unit: !0)
!4 = distinct !DISubprogram(name: "_mm_add_ps", file: !2, line: 70, unit: !0)
!5 = distinct !DISubprogram(name: "helper, line: 1", file: !1, line: 4, unit: !0)
!6 = distinct !DILexicalBlock(scope: !3, line: 21)
!10 = !DILocation(line: 22, column: 7, scope: !6)
!11 = !DILocation(line: 71, column: 3, scope: !4, inlinedAt: !10)
!12 = !DILocation(line: 71, column: 3, scope: !4, inlinedAt: !15)
!13 = !DILocation(line: 0, scope: !3)
!14 = !DILocation(line: 25, scope: !3, inlinedAt: !14)
!15 = !DILocation(line: 5, column: 9, scope: !5, inlinedAt: !10)
"""


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("%own", (22, 7)),
        ("%header", (22, 7)),
        ("%helper", (5, 9)),
        ("%merged", (25, 1)),
        ("%none", (20, 1)),
        ("@f", (20, 1)),
    ],
)
def test_a_place_is_in_the_users_own_file(name, place):
    text = INLINED.replace("\n", "\r\n")
    assert source_at(Snapshot(text), text.index(name)) == ("café.c", "/project", *place)


def sarif_of(done):
    schema = os.environ.get("SARIF_SCHEMA") or missing("the SARIF schema (SARIF_SCHEMA)")
    log = json.loads(done.stdout)
    jsonschema.validate(log, json.loads(Path(schema).read_text()))
    return log["runs"][0]


def place_of(location):
    physical = location["physicalLocation"]
    return physical["artifactLocation"]["uri"], physical["region"]["startLine"]


def test_all_four_analyses_report_on_source_lines(tmp_path):
    """debugify numbers the instructions as the lines of a file named after the module."""
    for example in FAULTY_EXAMPLES:
        flags = ["-S", "-disable-verify", "-passes=debugify", "-debugify-level=locations"]
        (tmp_path / example.name).write_text(run("opt", *flags, stdin=example.read_text()).stdout)
    rows = json.loads(lanelens("check", "--format=json", ".", cwd=tmp_path).stdout)
    assert sorted(row["rule"].split("/")[0] for row in rows) == [
        "amx",
        "convergence",
        "lanes",
        "lanes",
        "phi",
    ]
    text = lanelens("check", "--at-source", ".", cwd=tmp_path).stdout
    for row in rows:
        line = (tmp_path / row["path"]).read_text().splitlines()[row["line"] - 1]
        node = line.rpartition("!dbg ")[2].partition(",")[0]
        assert (
            f"{node} = !DILocation(line: {row['source']['line']},"
            in (tmp_path / row["path"]).read_text()
        )
        assert "{path}:{line}:{column}: ".format(**row["source"]) + row["severity"] in text
        assert f"{row['path']}:{row['line']}:{row['column']}: note: in the IR" in text


def test_sarif_is_escaped_linked_and_rooted_in_the_repository(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "deep").mkdir()
    text = 'define i8 @f() {\n  %a = add i8 %"x[{0}]", %"x[{0}]"\n  ret i8 %a\n}\n'

    def results(text):
        (tmp_path / "deep/a.ll").write_text(text)
        run = sarif_of(lanelens("check", "--format=sarif", "a.ll", cwd=tmp_path / "deep"))
        assert run["tool"]["driver"]["rules"][0]["fullDescription"]["text"]
        return run["results"]

    [result] = results(text)
    assert place_of(result["locations"][0]) == ("deep/a.ll", 2)
    assert r'%"x\[{{0}}\]"' in result["message"]["text"]
    assert f"[also used here]({result['relatedLocations'][0]['id']})" in result["message"]["text"]
    moved, twin = results(f"; A new line.\n{text}{text.replace('@f', '@g')}")
    assert (
        result["partialFingerprints"] == moved["partialFingerprints"] != twin["partialFingerprints"]
    )


def test_validate_writes_sarif_on_the_source(tmp_path):
    for name in (".git", "src", "build"):
        (tmp_path / name).mkdir()
    (tmp_path / "src/k.c").write_text(ADD4)
    command = [miscompiling_clang(tmp_path), *X86, f"-ffile-prefix-map={tmp_path}=/x", "../src/k.c"]
    done = lanelens("validate", "--format=sarif", "--", *command, cwd=tmp_path / "build")
    [result] = sarif_of(done)["results"]
    assert (result["ruleId"], place_of(result["locations"][0])) == (
        "lanes/mismatch",
        ("src/k.c", 3),
    )
