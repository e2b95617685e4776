"""The command line's contract, through the real command."""

import json
import os
from pathlib import Path

import jsonschema
import pytest

from support.programs import lanelens, missing, render

FAULTY = 'define i32 @f(i32 %count) {\n\t%"é" = add i32 %cuont, %cuont\n  ret i32 0\n}\n'
CLEAN = FAULTY.replace("cuont", "count")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "deep/er").mkdir(parents=True)
    (tmp_path / "deep/er/bad one.ll").write_text(FAULTY)
    (tmp_path / "deep/good.ll").write_text(CLEAN)
    (tmp_path / "deep/notes.txt").write_text("no IR")
    return tmp_path


def test_text_output_looks_like_a_compilers():
    done = lanelens("check", "-", stdin=FAULTY.encode())
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.splitlines() == [
        "<stdin>:2:17: error: value '%cuont' is not defined in @f; did you mean '%count'? [syntax/undefined-name]",
        '    2 |     %"é" = add i32 %cuont, %cuont',
        "      |                    ^~~~~~",
        "<stdin>:2:25: note: also used here",
        '    2 |     %"é" = add i32 %cuont, %cuont',
        "      |                            ^~~~~~",
        "1 error in 1 file.",
    ]


def test_colour_is_ours_alone():
    text = FAULTY.replace("é", "\x1b[2J").encode()
    assert "\x1b" not in lanelens("check", "-", stdin=text).stdout
    coloured = lanelens("check", "--color=always", "-", stdin=text).stdout
    assert "\x1b[1;31merror:" in coloured
    assert "\x1b[2J" not in coloured


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_json_of_a_folder(folder, jobs):
    done = lanelens("check", "--format", "json", "--jobs", jobs, "deep", cwd=folder)
    assert done.returncode == 1
    assert json.loads(done.stdout) == [
        {
            "path": str(Path("deep/er/bad one.ll")),
            "line": 2,
            "column": 17,
            "end_line": 2,
            "end_column": 23,
            "rule": "syntax/undefined-name",
            "severity": "error",
            "message": "value '%cuont' is not defined in @f; did you mean '%count'?",
            "related": [{"line": 2, "column": 25, "message": "also used here"}],
            "source": None,
        }
    ]


def test_exit_statuses(folder):
    assert lanelens("check", "deep/good.ll", cwd=folder).returncode == 0
    assert lanelens("check", cwd=folder).returncode == 2
    done = lanelens("check", "absent.ll", "deep", cwd=folder)
    assert done.returncode == 2
    assert "cannot read 'absent.ll'" in done.stderr
    assert "[syntax/undefined-name]" in done.stdout


def test_sarif_validates_against_its_schema(folder):
    schema = os.environ.get("SARIF_SCHEMA") or missing("the SARIF schema (SARIF_SCHEMA)")
    log = json.loads(lanelens("check", "--format", "sarif", "deep", cwd=folder).stdout)
    jsonschema.validate(log, json.loads(Path(schema).read_text()))
    [result] = log["runs"][0]["results"]
    assert (
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        == "deep/er/bad%20one.ll"
    )
    assert log["runs"][0]["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]


def test_the_nearest_settings_file_counts_and_flags_override_it(folder):
    def severities(*flags):
        done = lanelens("check", "--format=json", *flags, "deep", cwd=folder)
        return [row["severity"] for row in json.loads(done.stdout)], done.returncode

    (folder / "lanelens.toml").write_text('[rules]\nsyntax = "off"\n')
    assert severities() == ([], 0)
    (folder / "deep/lanelens.toml").write_text(
        'version = 1\n[rules]\n"syntax/undefined-name" = "warning"\n'
    )
    assert severities() == (["warning"], 0)
    assert severities("--rule", "syntax/undefined-name=error") == (["error"], 1)
    assert severities("--rule", "syntax=hint") == (["hint"], 0)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (
            "[phi]\n# treshold\ntreshold = 64",
            ":3: unknown setting 'phi.treshold'; did you mean 'threshold'?",
        ),
        ('[phi]\nforce = true\nthreshold = "64"', ":3: 'phi.threshold' must be a whole number"),
        ("\n[lvm]\n", ":2: unknown setting 'lvm'; did you mean 'llvm'?"),
        ('[rules]\n"phi/keep" = "off"\n"phi/brake" = "off"', ":3: unknown rule 'phi/brake'"),
        ('[rules]\nphi = "loud"', ":2: 'rules.phi' must be one of off, on, error"),
        (
            '[llvm]\nassembler = "./tools/llvm-as"',
            ":2: 'llvm.assembler' can here only name an llvm-as on PATH",
        ),
        ("version = 2", ":1: 'version' is 2"),
        ("[phi\n", "at line 1"),
    ],
)
def test_a_bad_settings_file_names_the_key_and_the_line(folder, text, complaint):
    (folder / "lanelens.toml").write_text(text)
    done = lanelens("check", "deep", cwd=folder)
    assert done.returncode == 2
    assert done.stderr.count("lanelens.toml") == 1
    assert complaint in done.stderr


def test_graph_prints_dot_or_says_why_not(folder):
    render(lanelens("graph", "deep/good.ll", "--function", "f", "--kind", "cfg", cwd=folder).stdout)
    done = lanelens("graph", "deep/good.ll", "--function", "other", "--kind", "cfg", cwd=folder)
    assert (done.returncode, done.stdout) == (2, "")
    assert "does not define @other; it defines @f" in done.stderr


def test_explain():
    assert "syntax/undefined-name " in lanelens("explain").stdout
    assert "```llvm" in lanelens("explain", "llvm/verify").stdout
    assert "did you mean 'llvm/verify'?" in lanelens("explain", "llvm/verfy").stderr


def test_a_python_file_beside_the_input_is_never_imported(folder):
    (folder / "llvmlite.py").write_text("raise SystemExit")
    assert lanelens("check", "deep/good.ll", cwd=folder).stdout == "No findings in 1 file.\n"
