"""The flags that say what a proof may assume, and what counts as passing."""

import json

import pytest

from support.programs import lanelens


def function(name, body="add i8 %x, %x", kind="i8"):
    return f"define {kind} @{name}({kind} %x) {{\n  %r = {body}\n  ret {kind} %r\n}}\n"


PROVED = function("src") + function("tgt", "shl i8 %x, 1")
UNKNOWN = function("src") + function("tgt", "add i16 %x, %x", "i16")


def run(text, *arguments):
    return lanelens(*arguments, "-", stdin=text.encode())


@pytest.mark.parametrize("command", ["check", "compare"])
def test_require_proof_fails_on_an_unknown_and_on_no_pair(command):
    assert run(PROVED, command, "--require-proof").returncode == 0
    for text, cause in ((UNKNOWN, "1 of 1 pairs unproved"), (function("f"), "has no pair")):
        assert run(text, command).returncode == 0
        done = run(text, command, "--require-proof")
        assert done.returncode == 1
        assert cause in done.stderr


def test_a_flag_overrides_the_setting_either_way(tmp_path):
    (tmp_path / "lanelens.toml").write_text("[compare]\nrequire_proof = true\n")
    (tmp_path / "a.ll").write_text(UNKNOWN)
    assert lanelens("compare", tmp_path).returncode == 1
    assert lanelens("compare", "--no-require-proof", tmp_path).returncode == 0


def test_the_scalar_file_of_a_pair_needs_no_pair_of_its_own(tmp_path):
    for name in ("x-before.ll", "x-after.ll", "other.ll"):
        (tmp_path / name).write_text(function("f"))
    pair = ["compare", "--require-proof", "x-before.ll", "x-after.ll"]
    assert lanelens(*pair, cwd=tmp_path).returncode == 0
    assert lanelens(*pair, "other.ll", cwd=tmp_path).returncode == 1
    assert lanelens("compare", "--require-proof", tmp_path).returncode == 0


@pytest.mark.parametrize("fault", [("shl i8 %x", "shl i8 %y"), ("@tgt(i8 %x", "@tgt(i8 %x,,")])
def test_compare_fails_on_invalid_ir(fault):
    assert run(PROVED.replace(*fault), "compare").returncode == 1


@pytest.mark.parametrize("name", ["tgt2", "@tgt2", "src2"])
def test_function_picks_its_pair_by_either_name(name):
    text = function("src1") + function("tgt1", "add i8 %x, 1") + function("src2") + function("tgt2")
    done = run(text, "compare", "--format=json", "--function", name)
    assert done.returncode == 0
    assert [row["vector"] for row in json.loads(done.stdout)] == ["tgt2"]


def test_a_function_in_no_pair_and_a_bad_pair_are_bad_usage():
    done = run(PROVED, "compare", "--function", "other")
    assert (done.returncode, done.stdout) == (2, "")
    assert "no pair has the function 'other'" in done.stderr
    done = run(PROVED, "compare", "--pair", "*_C=f_SSE2")
    assert done.returncode == 2
    assert "one * on each side" in done.stderr
