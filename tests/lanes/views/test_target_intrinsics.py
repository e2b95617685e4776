"""Each x86 and NEON intrinsic in the table runs beside the scalar code that its lanes expand to."""

import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from lanelens import Snapshot
from lanelens.core.analysis import ReportRequest
from lanelens.lanes.graph.intrinsics.targets import TARGET_INTRINSICS
from lanelens.snapshot import assists
from support.programs import missing, run
from support.text import hover

NAMES = [each.removeprefix("llvm.") for each in TARGET_INTRINSICS]

BITS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "float": 32, "double": 64}
KINDS = {
    "qi": "i8",
    "hi": "i16",
    "si": "i32",
    "di": "i64",
    "d": "i32",
    "q": "i64",
    "w": "i16",
    "sw": "i16",
}
KINDS |= {"sf": "float", "df": "double", "ps": "float", "pd": "double"}
DRIVER = """
typedef void kernel(const unsigned char *in, unsigned char *out);
extern kernel *const pairs[][2];
static unsigned char in[512], out[2][64];
static const unsigned char edges[] = {0, 0, 1, 0x7f, 0x80, 0x80, 0xff, 0xff};
int first_difference(void) {
  unsigned seed = 1;
  for (int n = 0; pairs[n][0]; n++)
    for (int round = 0; round < 300; round++) {
      for (int i = 0; i < 512; i++) {
        seed = seed * 1664525 + 1013904223;
        in[i] = round & 1 ? edges[seed >> 29] : seed >> 24;
        if (round == 2) in[i] = i & 1 ? 0x80 : 0;
        if (IS_FLOAT(n)) in[i] &= 0xbf; /* No NaN, whose payload may be either operand's. */
      }
      pairs[n][0](in, out[0]);
      pairs[n][1](in, out[1]);
      for (int i = 0; i < 64; i++)
        if (out[0][i] != out[1][i]) return n + 1;
    }
  return 0;
}
#if defined __aarch64__
void _start(void) { register long r asm("x0") = first_difference(); asm volatile("mov x8, 93; svc 0" :: "r"(r)); }
#elif defined __arm__
void _start(void) { register long r asm("r0") = first_difference(); asm volatile("mov r7, #1; svc 0" :: "r"(r)); }
#else
int main(void) { return first_difference(); }
#endif
"""


def vector(bits, element):
    return f"<{bits // BITS[element]} x {element}>"


def x86_forms(name):
    """The result, the operands, and which of them is the control vector."""
    bits = int(name[-3:]) if name[-3:].isdigit() else 256 if ".avx2." in name else 128
    kind = re.sub(r"\.\d+$", "", name).rpartition(".")[2]
    if "pack" in name:
        narrow, wide = ("i8", "i16") if kind.endswith("wb") else ("i16", "i32")
        return [(vector(bits, narrow), [vector(bits, wide)] * 2, None)]
    if "pmadd" in name:
        narrow, wide = ("i8", "i16") if "ub" in name else ("i16", "i32")
        return [(vector(bits, wide), [vector(bits, narrow)] * 2, None)]
    element = {"b": "i8", "permd": "i32", "permps": "float", **KINDS}[kind]
    data, control = vector(bits, element), vector(bits, f"i{BITS[element]}")
    if "hadd" in name or "hsub" in name:
        return [(data, [data, data], None)]
    return [(data, [data, control, *[data] * ("vpermi2var" in name)], 1)]


def neon_forms(name):
    sizes = (64, 128) if name.startswith("aarch64") else (64,)
    if "tb" in name:
        tables = [vector(sizes[-1], "i8")] * int(name[-1])
        results = [vector(bits, "i8") for bits in sizes]
        operands = [[*[each] * ("tbx" in name), *tables, each] for each in results]
        return [(each[-1], each, len(each) - 1) for each in operands]
    if "addl" in name:
        widths = [("i8", "i16"), ("i16", "i32")]
        return [
            (vector(b, wide), [vector(b, narrow)], None)
            for b in (64, 128)
            for narrow, wide in widths
        ]
    elements = ["float"] if "fadd" in name else ["i8", "i16", "i32"]
    return [(vector(b, each), [vector(b, each)] * 2, None) for b in sizes for each in elements]


def kernel(number, name, form, rng):
    result, operands, control = form
    lines, arguments = [], []
    for at, of in enumerate(operands):
        count, element = re.fullmatch(r"<(\d+) x (\w+)>", of).groups()
        if at == control:
            picks = [rng.getrandbits(rng.choice([4, 6, BITS[element]])) for _ in range(int(count))]
            arguments.append(f"{of} <{', '.join(f'{element} {each}' for each in picks)}>")
        else:
            lines += [
                f"%p{at} = getelementptr i8, ptr %in, i64 {64 * at}",
                f"%v{at} = load {of}, ptr %p{at}, align 1",
            ]
            arguments.append(f"{of} %v{at}")
    lines += [
        f"%r = call {result} @llvm.{name}({', '.join(arguments)})",
        f"store {result} %r, ptr %out, align 1",
    ]
    return f"define void @k{number}(ptr %in, ptr %out) {{\n" + "\n".join(lines) + "\nret void\n}\n"


def assert_same_results(cases, folder, flags, runner=()):
    rng = random.Random(7)
    source = "".join(kernel(n, name, form, rng) for n, (name, form) in enumerate(cases))
    snapshot, twins = Snapshot(source), []
    for number in range(len(cases)):
        twins.append(
            assists.report(snapshot, "scalarize", f"k{number}", ReportRequest()).data["text"]
        )
        assert " x " not in twins[-1]
    rows = [f"ptr @k{n}, ptr @k{n}.scalar" for n in range(len(cases))]
    table = f"@pairs = constant [{2 * len(cases) + 1} x ptr] [{', '.join(rows)}, ptr null]\n"
    (folder / "kernels.ll").write_text(
        source + table + re.sub("(?m)^declare.*", "", "\n".join(twins))
    )
    floats = " || ".join(f"n == {n}" for n, (_, form) in enumerate(cases) if " i" not in form[0])
    (folder / "driver.c").write_text(f"#define IS_FLOAT(n) ({floats or 0})\n{DRIVER}")
    run("clang", "-w", *flags, folder / "kernels.ll", folder / "driver.c", "-o", folder / "run")
    status = subprocess.run([*runner, folder / "run"], check=False).returncode
    assert 0 < len(cases) < 256
    assert status == 0, cases[status - 1] if status > 0 else "crashed"


def test_x86_against_this_processor(tmp_path):
    info = Path("/proc/cpuinfo")
    features = info.read_text().split() if info.exists() else []
    if "avx2" not in features:
        pytest.skip("needs AVX2")
    has_512 = {"avx512vbmi", "avx512vl", "avx512bw"} <= set(features)
    names = [n for n in NAMES if n.startswith("x86") and (has_512 or "avx512" not in n)]
    cases = [(name, form) for name in names for form in x86_forms(name)]
    assert_same_results(cases, tmp_path, ["-mavx2", *["-mavx512vbmi", "-mavx512vl"] * has_512])


@pytest.mark.parametrize(
    ("prefix", "triple"), [("aarch64", "aarch64-linux-gnu"), ("arm", "armv7a-linux-gnueabihf")]
)
def test_neon_against_an_emulator(prefix, triple, tmp_path):
    if not shutil.which(f"qemu-{prefix}") or not shutil.which("ld.lld-22"):
        missing("qemu-user or lld-22")
    cases = [(n, form) for n in NAMES if n.startswith(prefix) for form in neon_forms(n)]
    flags = [f"--target={triple}", "-nostdlib", "-static", "--ld-path=ld.lld-22", "-mfpu=neon"]
    assert_same_results(cases, tmp_path, flags[: 4 + (prefix == "arm")], [f"qemu-{prefix}"])


PSHUFB = """
    define <16 x i8> @f(<2 x i64> %a, <16 x i8> %unknown) {{
      %bytes = bitcast <2 x i64> %a to <16 x i8>
      %known = bitcast <2 x i64> <i64 u0x08090A0B0C0D0E0F, i64 -1> to <16 x i8>
      ‸%r = call {attribute} <16 x i8> @llvm.x86.ssse3.pshuf.b.128(<16 x i8> %bytes, <16 x i8> %{control})
      ret <16 x i8> %r
    }}
"""


@pytest.mark.parametrize("attribute", ["", "noundef"])
def test_a_control_vector_is_read_through_a_bitcast(attribute):
    text = hover(PSHUFB.format(attribute=attribute, control="known"))
    assert re.search(r"k = 0-7 .* a\.i8\[15-k\]\n8-15 +constant +0\n", text + "\n")


def test_a_variable_control_vector_is_not_guessed():
    assert "not followed" in hover(PSHUFB.format(attribute="", control="unknown"))
