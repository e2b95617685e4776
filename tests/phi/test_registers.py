import json
import re
from threading import Event

import pytest

from lanelens.core.analysis import ReportRequest, RequestError
from lanelens.snapshot import assists
from lanelens.worker.client import CancelledError
from phi.oracle import TRIPLE, ladder
from support.cases import CASES
from support.editor import editor
from support.programs import lanelens, run
from support.text import snapshot

SAVES = (CASES / "phi" / "breaking-saves-registers.ll").read_text()
MATRIX = CASES / "phi" / "matrix-accumulator-across-branch.ll"
MODES = ("off", "decided", "forced")


def measure(text, function, cpu=None, **settings):
    request = ReportRequest({"cpu": cpu} if cpu else {})
    return assists.report(snapshot(text, **settings), "registers", function, request)


def row(data, figure):
    return [data[mode][figure] for mode in MODES]


def test_breaking_saves_registers():
    report = measure(SAVES, "patch_row", "gfx90a")
    assert row(report.data, "total_vgprs") == [18, 15, 15]
    assert "Switching breaking off raises VGPRs from 15 to 18." in report.text


def test_breaking_costs_registers_on_the_command_line():
    done = lanelens("registers", MATRIX, "--function=straight", "--cpu=gfx90a", "--format=json")
    assert done.returncode == 0
    assert row(json.loads(done.stdout), "total_vgprs") == [20, 36, 36]


def test_forcing_breaks_what_the_vote_keeps():
    assert row(measure(MATRIX.read_text(), "guarded").data, "total_vgprs") == [36, 36, 52]


def test_the_threshold_setting_reaches_llvm_and_does_not_stick():
    high = measure(SAVES, "patch_row", phi={"threshold": 4096})
    assert row(high.data, "vgprs") == [18, 18, 18]
    assert row(measure(SAVES, "patch_row").data, "vgprs") == [18, 15, 15]


@pytest.mark.parametrize("cpu", ["gfx908", "gfx1100"])
def test_figures_and_spills_are_those_of_llc(cpu):
    text = SAVES.replace("13 x", "64 x").replace("%limit) {", '%limit) "amdgpu-num-vgpr"="32" {')
    assembly = run("llc", f"-mcpu={cpu}", "-o", "-", stdin=text).stdout
    printed = {
        "total_vgprs": r"\.vgpr_count",
        "sgprs": r"\.sgpr_count",
        "vgpr_spills": r"\.vgpr_spill_count",
        "sgpr_spills": r"\.sgpr_spill_count",
        "occupancy": "; Occupancy",
    }
    expected = {key: int(re.search(rf"{p}: +(\d+)", assembly)[1]) for key, p in printed.items()}
    assert expected["vgpr_spills"]
    assert measure(text, "patch_row", cpu).data["decided"].items() >= expected.items()


def test_the_gpu_is_the_option_else_the_attribute_else_the_run_line_else_the_setting():
    tagged = SAVES.replace("%limit) {", '%limit) "target-cpu"="gfx900" {')
    run_line = "; RUN: llc -mcpu=gfx1030\n"
    chosen = measure(run_line + tagged, "patch_row", "gfx1100").data
    assert chosen == measure(SAVES, "patch_row", "gfx1100").data
    assert measure(run_line + tagged, "patch_row").data["cpu"] == "gfx900"
    assert measure(run_line + SAVES, "patch_row", target={"cpu": "fiji"}).data["cpu"] == "gfx1030"
    assert measure(SAVES, "patch_row", target={"cpu": "fiji"}).data["cpu"] == "fiji"
    assert "gfx90a is assumed" in measure(SAVES, "patch_row").text


def test_attributes_that_a_dump_lacks_are_named():
    dump = "; *** IR Dump After GVNPass on f ***\n" + ladder([True]).replace(") {", ") #3 {")
    assert "compiled without #3" in measure(dump, "f").text


def test_only_the_function_and_what_it_needs_are_compiled():
    text = f"""{TRIPLE}
        %pair = type {{ i32, i32 }}
        $"a b" = comdat any
        @0 = addrspace(1) global %pair zeroinitializer
        define void @half.typed() {{
          %x = add
        }}
        define void @greedy() #0 {{
          call void asm sideeffect "; @half.typed", "~{{v50}}"()
          ret void
        }}
        define linkonce_odr void @"a b"() comdat {{
          store i32 1, ptr addrspace(1) @0, !nontemporal !0
          call void @greedy()
          call void @elsewhere()
          ret void
        }}
        declare void @elsewhere()
        attributes #0 = {{ noinline }}
        !0 = !{{i32 1}}
    """
    report = measure(text, "a b")
    assert row(report.data, "vgprs") == [51, 51, 51]
    assert row(report.data, "occupancy") == [None] * 3
    assert "only for kernels and shaders" in report.text
    assert "calls code that is not in this file" in report.text


@pytest.mark.parametrize(
    ("text", "cpu", "message"),
    [
        (ladder([True]), "gfx0", "LLVM knows no GPU 'gfx0'"),
        (ladder([True]), "a b", "not the name of a GPU"),
        ('target triple = "x86_64"\n' + ladder([True]), None, "the target is x86_64"),
        (ladder([True]).replace("ret <", "ret"), None, "syntax errors"),
        (ladder([True]).replace("%side1 ]", "%b1 ]"), None, "LLVM rejects it: PHI node"),
        (ladder([True]).replace("b0:", "b0:\n call void @g()"), None, "undefined value '@g'"),
        (MATRIX.read_text().replace("@straight", "@f"), "gfx900", "for gfx900: LLVM stopped"),
    ],
    ids=["unknown", "misspelt", "x86", "syntax", "verifier", "undefined", "backend"],
)
def test_a_failure_is_a_message_and_the_next_measurement_works(text, cpu, message):
    with pytest.raises(RequestError, match=message):
        measure(text, "f", cpu)
    assert measure(SAVES, "patch_row").data["off"]["vgprs"] == 18


def test_progress_is_reported_and_cancelling_stops_the_rest():
    steps, cancelled = [], Event()

    def progress(step):
        steps.append(step)
        if len(steps) == 2:
            cancelled.set()

    with pytest.raises(CancelledError):
        assists.report(
            snapshot(SAVES), "registers", "patch_row", ReportRequest({}, progress, cancelled)
        )
    assert [step.partition(": ")[2] for step in steps] == [
        "breaking off (1 of 3)",
        "as decided (2 of 3)",
    ]


async def test_an_editor_sees_the_hint_measures_and_breaks_the_chain():
    async with editor(clientCommands=True) as session:
        session.open(SAVES)
        await session.expect("phi/break")
        assert "a constant" in await session.hover("%v = phi")
        lenses = {lens.command.title: lens.command for lens in await session.lenses()}
        assert lenses["PHI chains: 1 broken"].arguments[0]["kind"] == "phi"
        [arguments] = lenses["Measure registers"].arguments
        report = await session.command(
            arguments["report"], position=arguments["position"], cpu="gfx900"
        )
        assert "| VGPRs | 18 | 15 | 15 |" in report["markdown"]
        [action] = (each for each in await session.actions("%v = phi") if "slices" in each.title)
        session.apply(action.edit)
        await session.expect()
        assert session.text.count("= phi float") == 13
