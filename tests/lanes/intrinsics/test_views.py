"""What hover and the graphs say of a target's intrinsic."""

import re
import subprocess
import sys

import pytest

from lanelens.lanes.graph.intrinsics import targets
from support.intrinsics import c_names
from support.programs import lanelens
from support.text import hover

PSHUFB = """
    define <16 x i8> @f(<2 x i64> %a, <16 x i8> %unknown) {{
      %bytes = bitcast <2 x i64> %a to <16 x i8>
      %known = bitcast <2 x i64> <i64 u0x08090A0B0C0D0E0F, i64 -1> to <16 x i8>
      ‸%r = call {attribute} <16 x i8> @llvm.x86.ssse3.pshuf.b.128(<16 x i8> %bytes, <16 x i8> %{control})
      ret <16 x i8> %r
    }}
"""


def calling(result, name, *operands):
    listed = ", ".join(f"{of} %v{at}" for at, of in enumerate(operands))
    return f"define {result} @f({listed}) {{\n‸%r = call {result} @llvm.{name}({listed})\nret {result} %r\n}}"


@pytest.mark.parametrize("attribute", ["", "noundef"])
def test_a_control_vector_is_read_through_a_bitcast(attribute):
    text = hover(PSHUFB.format(attribute=attribute, control="known"))
    assert re.search(r"k = 0-7 .* a\.i8\[15-k\]\n8-15 +constant +0\n", text + "\n")


def test_a_variable_control_vector_is_in_the_formula():
    assert "unknown[k]" in hover(PSHUFB.format(attribute="", control="unknown"))


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (["<32 x i8>", "x86.avx2.packuswb", "<16 x i16>", "<16 x i16>"], "_mm256_packus_epi16"),
        (["<8 x i8>", "aarch64.neon.sqxtun.v8i8", "<8 x i16>"], "vqmovun_s16"),
        (["<8 x i8>", "aarch64.neon.addp.v8i8", "<8 x i8>", "<8 x i8>"], "vpadd_s8 or vpadd_u8"),
    ],
)
def test_the_c_intrinsic_is_named(call, said, tmp_path):
    assert f"In C, this is {said}." in hover(calling(*call))
    (tmp_path / "a.ll").write_text(calling(*call).replace("‸", ""))
    dot = lanelens("graph", tmp_path / "a.ll", "--function", "f", "--kind", "ddg").stdout
    assert said.replace(" or ", " / ") in dot


def test_a_type_that_has_no_instruction_has_no_c_name():
    assert "In C" not in hover(calling("<3 x i8>", "aarch64.neon.sqxtun.v3i8", "<3 x i16>"))


def test_an_approximation_says_so():
    assert "it is an approximation" in hover(
        calling("<4 x float>", "x86.sse.rcp.ps", "<4 x float>")
    )


def test_each_x86_name_is_in_the_headers():
    named = {row.c_name for row in targets.table("x86").values()} - {""}
    assert named - c_names("*.h") == set()


def test_no_table_is_loaded_for_code_without_target_intrinsics():
    text = calling("<2 x i8>", "smin.v2i8", "<2 x i8>", "<2 x i8>").replace("‸", "")
    program = f"import sys, lanelens; lanelens.Snapshot({text!r}).findings(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "intrinsics.targets" in loaded
    assert "targets.tables" not in loaded
