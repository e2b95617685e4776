"""C's complex product and quotient, against the routines that the compiler links."""

import itertools
import math
import struct
import subprocess

import pytest

from lanelens.ir.types import FloatType
from lanelens.lanes.witness.complexes import result_of
from lanelens.lanes.witness.values import differs
from lanelens.semantics.formats import format_of
from support.programs import run

FLOAT = FloatType("float", 32)
NUMBERS = [0.0, -0.0, 1.5, -3.1, math.inf, -math.inf, math.nan]
PROGRAM = """
#include <stdio.h>
float _Complex ROUTINE(float, float, float, float);
int main(void) {
  for (float v[4]; fread(v, sizeof v, 1, stdin);) {
    float _Complex result = ROUTINE(v[0], v[1], v[2], v[3]);
    fwrite(&result, sizeof result, 1, stdout);
  }
}
"""


@pytest.mark.parametrize("name", ["__mulsc3", "__divsc3"])
def test_every_result_that_is_settled_is_the_librarys(name, tmp_path):
    run("clang", "-w", f"-DROUTINE={name}", "-xc", "-o", tmp_path / "run", "-", stdin=PROGRAM)
    of = format_of(FLOAT)
    rows = [list(map(of.encode, each)) for each in itertools.product(NUMBERS, repeat=4)]
    given = b"".join(struct.pack("4I", *row) for row in rows)
    printed = subprocess.run(
        [tmp_path / "run"], input=given, capture_output=True, check=True
    ).stdout
    settled = 0
    for row, parts in zip(rows, struct.iter_unpack("2I", printed), strict=True):
        for ours, theirs in zip(result_of(f"@{name}", of, row), parts, strict=True):
            assert not differs(ours, theirs, FLOAT), [of.decode(each) for each in row]
            settled += isinstance(ours, int)
    assert settled > 500
