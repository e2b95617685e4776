import pytest

from lanelens import Snapshot
from support.cases import CASES, check_case, each_case
from support.witnesses import is_refuted

FLAGS = {"lanes": {}, "soundness": {}, "loops": {"defined_inputs": True}}
FLAGS["simd"] = {"values_only": True}
RIGHT = [
    path
    for folder in FLAGS
    for path in sorted((CASES / folder).glob("*.ll"))
    if path.read_text().startswith(("; expect-verdict: equivalent", "; expect-verdict: not-mis"))
]


@each_case("lanes")
def test_case(path):
    check_case(path)


@each_case("soundness")
def test_soundness(path):
    check_case(path)


@each_case("loops")
def test_loop(path):
    check_case(path, compare=FLAGS["loops"])


@each_case("simd")
def test_hand_written_routine(path):
    check_case(path, compare=FLAGS["simd"])


@pytest.mark.parametrize("path", RIGHT, ids=lambda path: path.stem)
def test_the_search_alone_refutes_no_right_pair(path):
    assert not is_refuted(path.read_text(), compare=FLAGS[path.parent.name])


def test_a_constant_that_two_files_define_differently_is_a_mismatch():
    before, after = (CASES / "two-files" / f"string-{each}.ll" for each in ("before", "after"))
    [row] = Snapshot(after.read_text(), scalar=Snapshot(before.read_text())).compare()
    assert row.verdict == "mismatch"
    assert row.witness["inputs"]["@s[1]"] != row.witness["inputs"]["@s[1] in the second module"]
