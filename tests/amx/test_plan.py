import json
import re
from pathlib import Path

import pytest

from amx.compiled import FOLDER, KERNELS, compile_kernel
from amx.writing import found, function, module, only
from lanelens import Snapshot
from lanelens.core.analysis import ReportRequest, RequestError
from lanelens.snapshot import assists
from support.cases import CASES, EXAMPLES
from support.programs import lanelens, run

FIXED = EXAMPLES / "tile-shapes-fixed.ll"
ACCUMULATE = EXAMPLES / "amx" / "accumulate.ll"
FILES = [EXAMPLES / "tile-shapes.ll", FIXED, ACCUMULATE]
FILES += [path for path in sorted((CASES / "amx").glob("ok-*")) if "x86_amx" in path.read_text()]


def plan(text, name):
    return assists.report(Snapshot(text), "tiles", name, ReportRequest())


def check_every_plan(text):
    subject = Snapshot(text)
    offered = [lens.span.start for lens in assists.lenses(subject) if lens.report == "tiles"]
    assert offered
    for offset in offered:
        report = plan(text, offset)
        run("llvm-as", "-disable-output", stdin=report.text)
        assert found(report.text) == []
        configurations = report.data["configurations"]
        assert len(configurations) == report.text.count("call void @llvm.x86.ldtilecfg.internal")
        for each in configurations:
            registers = [slot["register"] for slot in each["slots"]]
            assert set(registers) <= set(range(8))
            assert len(registers) == 1 or (
                len(set(registers)) == 3 and registers[0] == registers[3]
            )


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_the_plan_of_an_example_passes_llvm_and_our_own_rules(path):
    check_every_plan(path.read_text())


@pytest.mark.parametrize("flags", ["O0", "O2", "O1 -g"])
@pytest.mark.parametrize(
    "path",
    [path for path in KERNELS if "__tile1024i" in path.read_text()],
    ids=lambda path: path.name,
)
def test_so_does_the_plan_of_a_compiled_kernel(path, flags):
    check_every_plan(compile_kernel(path, *flags.split()))


def test_our_own_rules_do_read_the_plan():
    text = plan(FIXED.read_text(), "multiply").text
    right = "i8 12, ptr %amx.config4"
    only(text.replace(right, right.replace("12", "11")), "preconfig-mismatch", "slot 2")
    only(text.replace("x86_amx %amx.a1", "x86_amx %a"), "tile-live-across-config")


def test_the_registers_are_those_that_llc_picks():
    report = plan(ACCUMULATE.read_text(), "accumulate")
    volatile = re.sub(r".*ldtilecfg.*|.*%amx\.config.*", "", report.text)
    code = run("llc", "-O0", "-x86-asm-syntax=intel", stdin=volatile).stdout
    [multiply] = (each for each in report.data["configurations"] if each["intrinsic"] == "tdpbssd")
    registers = ", ".join(f"tmm{slot['register']}" for slot in multiply["slots"][:3])
    assert f"tdpbssd\t{registers}" in code
    result = multiply["slots"][3]
    assert (result["rows"], result["colsb"]) == ("%m", 32)
    assert result["offsets_before"] == {"rows": 51, "colsb": 22}
    assert result["offsets_after"] == multiply["slots"][0]["offsets_after"]


def test_each_group_has_the_registers_that_llc_picks_in_the_whole_function():
    shapes = [(16, 64, 64), ("%m", 32, 16), (4, "%m", "%m"), (16, 64, 64)]
    steps = (
        f"%a{n} = Zero({rows}, {inner})\n%t{n + 1} = Dot({rows}, {colsb}, {inner}, %t{n}, %a{n}, %t0)"
        for n, (rows, colsb, inner) in enumerate(shapes)
    )
    report = plan(module("\n".join(["%t0 = Zero(16, 64)", *steps])), "f")
    volatile = re.sub(r".*ldtilecfg.*|.*%amx\.config.*", "", report.text)
    code = run("llc", "-O0", "-x86-asm-syntax=intel", stdin=volatile).stdout
    assert re.findall(r"(?:tilezero|tdpbssd)\t(.*)", code) == [
        ", ".join(f"tmm{slot['register']}" for slot in each["slots"][:3])
        for each in report.data["configurations"]
    ]


def test_rows_that_are_read_one_after_the_other_each_get_a_register():
    read = (
        "%r{0} = call <16 x i32> @llvm.x86.tilemovrow.internal(i16 8, i16 64, x86_amx %t, i32 {0})"
    )
    body = ["%t = Zero(8, 64)", read.format(0), read.format(1), "store <16 x i32> %r1, ptr %p"]
    configurations = plan(module("\n".join(body)), "f").data["configurations"]
    assert [each["slots"][0]["register"] for each in configurations] == [0, 0, 0]


DECLARATIONS = """
declare void @emulated_ldtilecfg(ptr)
declare ptr @emulated_tilezero(i16, i16)
declare ptr @emulated_tileloadd64(i16, i16, ptr, i64)
declare void @emulated_tilestored64(i16, i16, ptr, i64, ptr)
declare ptr @emulated_tdpbssd(i16, i16, i16, ptr, ptr, ptr)
"""


def emulate(text, call, folder):
    text = re.sub(r"declare .*@llvm\.x86.*", "", text) + DECLARATIONS
    text = re.sub(r"@llvm\.x86\.(\w+)\.internal", r"@emulated_\1", text).replace("x86_amx", "ptr")
    text = re.sub(r"target (triple|datalayout).*", "", text)
    text = re.sub(r'"(target|tune)-\w+"="[^"]*"', "nounwind", text)
    (folder / "subject.ll").write_text(text)
    emulator = Path(__file__).with_name("emulator.c")
    run("clang", "-w", f"-DCALL={call}", emulator, "-S", "-emit-llvm", "-o", folder / "main.ll")
    return run("lli", "-O0", f"-extra-module={folder / 'subject.ll'}", folder / "main.ll").stdout


SWAP = function(
    """
    %x0 = Load(4, 16, %a, 64)
    %y0 = Load(4, 16, %b, 64)
    br label %loop
    loop:
    %i = phi i32 [ 0, %entry ], [ %next, %loop ]
    %x = phi x86_amx [ %x0, %entry ], [ %y, %loop ]
    %y = phi x86_amx [ %y0, %entry ], [ %sum, %loop ]
    %z = Zero(4, 16)
    %sum = Dot(4, 16, 16, %z, %x, %y)
    %next = add i32 %i, 1
    %more = icmp ult i32 %next, %blocks
    br i1 %more, label %loop, label %done
    done:
    Store(4, 16, %c, 64, %x)
    """,
    "kernel",
    arguments="ptr %a, ptr %b, ptr %c, i32 %blocks",
)


@pytest.mark.parametrize(
    ("text", "call"),
    [(ACCUMULATE.read_text(), "accumulate(a, b, c, 5, 24, 3)"), (SWAP, "kernel(a, b, c, 4)")],
    ids=["accumulate", "swap"],
)
def test_the_plan_computes_the_same(text, call, tmp_path):
    planned = plan(text, call.partition("(")[0]).text
    expected = emulate(text, call, tmp_path)
    assert len(set(expected.split())) > 10
    assert emulate(planned, call, tmp_path) == expected


def test_the_plans_of_one_kernel_at_two_levels_compute_the_same(tmp_path):
    plans = [
        plan(compile_kernel(FOLDER / "managed_int8.c", level), "kernel") for level in ("O0", "O2")
    ]
    unoptimised, optimised = (emulate(each.text, "kernel(a, b, c, 3)", tmp_path) for each in plans)
    assert len(set(optimised.split())) > 10
    assert unoptimised == optimised


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("zero(0)", "has no managed tiles"),
        ("zero(0)\n%t = Zero(1, 4)", "mixes managed and numbered"),
        ("%t = Zero(%typo, 4)", "has errors"),
        ("%t = Zero(1, 4)\n%u = select i1 %c, x86_amx %t, x86_amx %t", "no place for this select"),
        ("%t = Zero(%late, 4)\n%late = add i16 %m, 1", "LLVM rejects @f"),
        ("%s = Zero(1, 4)\n%t = Zero(%late, 4)\n%late = add i16 %m, 1", "LLVM rejects @f"),
    ],
)
def test_a_function_without_a_plan_is_told_why(body, words):
    with pytest.raises(RequestError, match=words):
        plan(module(body), "f")


def test_the_command_prints_a_module_or_json():
    printed = lanelens("tiles", FIXED, "--function", "multiply").stdout
    assert "read-only view" in printed
    assert lanelens("check", "-", stdin=printed.encode()).returncode == 0
    data = json.loads(lanelens("tiles", FIXED, "--function", "multiply", "--format", "json").stdout)
    assert data["ir"] == printed
    assert [len(each["slots"]) for each in data["configurations"]] == [1, 1, 1, 4, 1]


def test_a_long_loop_body_gets_the_registers_of_a_short_one():
    def registers(count):
        steps = (f"%t{n + 1} = Dot(16, 64, 64, %t{n}, %a, %b)" for n in range(count))
        body = f"""%z = Zero(16, 64)\n%a = Zero(16, 64)\n%b = Zero(16, 64)\nbr label %loop\nloop:
            %t0 = phi x86_amx [ %z, %entry ], [ %t{count}, %loop ]
            %on = phi i1 [ true, %entry ], [ %c, %loop ]
            {chr(10).join(steps)}\nbr i1 %on, label %loop, label %end\nend:"""
        configurations = plan(module(body), "f").data["configurations"]
        return [[slot["register"] for slot in each["slots"]] for each in configurations[3:]]

    assert None not in registers(1)[0]
    assert registers(40) == registers(1) * 40
