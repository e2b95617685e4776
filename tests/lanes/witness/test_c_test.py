"""A witness as a C program: it fails with the wrong routine, and passes with the right one."""

import platform
import subprocess

import pytest

from lanelens import Snapshot
from support.cases import CASES, EXAMPLES
from support.programs import lanelens, run
from support.text import snapshot
from support.witnesses import pair

SOURCE = """
int total_c(const short *v, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += v[i];
  return sum;
}
int total_fast(const short *v, int n) {
  int sum = 0;
  for (int i = 0; i + 1 < n; i += 2) sum += v[i] + v[i + 1];
  return sum;
}
"""


def outcome(folder, test, *more):
    (folder / "test.c").write_text(test)
    run("clang", "-Wno-override-module", "-o", folder / "test", folder / "test.c", *more)
    done = subprocess.run([folder / "test"], capture_output=True, text=True, check=False)
    return done.returncode, done.stdout


def test_the_command_line_writes_a_test_that_the_fix_passes(tmp_path):
    lanelens("compare", "--c-test", tmp_path / "out", EXAMPLES / "hadd.ll")
    test = (tmp_path / "out" / "hadd.tgt.c").read_text()
    assert outcome(tmp_path, test, EXAMPLES / "hadd.ll") == (1, "src: 38\ntgt: 53\n")
    assert outcome(tmp_path, test, EXAMPLES / "hadd-fixed.ll") == (0, "src: 38\ntgt: 38\n")


def test_it_can_include_the_source_of_static_routines(tmp_path):
    module = run("clang", "-O1", "-S", "-emit-llvm", "-xc", "-o", "-", "-", stdin=SOURCE).stdout
    [row] = snapshot(module, compare={"values_only": True, "pairs": ["*_c=*_fast"]}).compare()
    (tmp_path / "dsp.c").write_text(SOURCE.replace("int total", "static int total"))
    status, printed = outcome(tmp_path, row.c_test, '-DSOURCE="dsp.c"')
    assert (status, printed.split("\n")[1]) == (1, "total_fast: 0")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the cases name an x86 target")
@pytest.mark.parametrize(
    "case",
    [
        "lanes/sub-operands-swapped-in-one-lane",
        "lanes/load-hoisted-over-aliasing-store",
        "lanes/extra-bytes-stored",
        "lanes/float-sum-reassociated-without-flags",
        "loops/constant-length-skips-half-wrong",
        "simd/peak-position-on-ties-wrong",
    ],
)
def test_compiled_code_shows_the_difference(case, tmp_path):
    path = CASES / f"{case}.ll"
    [row] = Snapshot.read(path).compare()
    assert outcome(tmp_path, row.c_test, path)[0] == 1


def test_poison_has_no_test():
    text = pair("i8 (i8 %x)", "%r = add i8 %x, 1 ; ret i8 %r", "%r = add nsw i8 %x, 1 ; ret i8 %r")
    [row] = Snapshot(text).compare()
    assert (row.verdict, row.c_test) == ("mismatch", None)
