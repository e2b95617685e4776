"""The main job: IR from clang, a fault of each kind typed in and undone, a hover and a graph."""

import json

from lsprotocol import types as lsp

from support.compilers import clang
from support.editor import editor
from support.programs import lanelens, render

Severity = lsp.DiagnosticSeverity
X86 = ["kernels.c", "-O1", "-g", "--target=x86_64-linux-gnu", "-ffreestanding", "-mamx-int8"]


async def typed_and_undone(ed, old, new, rule, *, before=()):
    """The diagnostic that the edit causes, and the text that it covers."""
    await ed.expect(*before)
    at = ed.text.index(old)
    ed.change((at, at + len(old), new))
    [found] = await ed.expect(rule)
    covered, line = ed.covered(found.range), ed.text.splitlines()[found.range.start.line]
    related = [ed.covered(each.location.range) for each in found.related_information or ()]

    [row] = json.loads(lanelens("check", "--format=json", "-", stdin=ed.text.encode()).stdout)
    assert (row["rule"], row["message"]) == (found.code, found.message)
    assert (row["line"] - 1, row["column"] - 1) == (
        found.range.start.line,
        found.range.start.character,
    )

    ed.change((at, at + len(new), old))
    await ed.expect(*before)
    return found.severity, covered, line, related


async def test_each_kind_of_fault_comes_and_goes():
    async with editor() as ed:
        ed.open(clang(*X86), "file:///lanelens-test/x86.ll")
        mask = "<i32 1, i32 3, i32 5, i32 7>"
        severity, covered, _, related = await typed_and_undone(
            ed, mask, mask.replace("7", "3"), "lanes/mismatch"
        )
        assert severity == Severity.Error
        assert covered.startswith("%4 = shufflevector") and "i32 5, i32 3>" in covered
        assert any(each.startswith("ret <4 x i32>") for each in related)

        severity, covered, _, related = await typed_and_undone(
            ed, "(i16 12, i16 32", "(i16 16, i16 32", "amx/dot-shape-mismatch"
        )
        assert severity == Severity.Error
        assert "@llvm.x86.tdpbssd.internal(" in covered
        assert "16" in related

        ed.open(
            clang("waves.hlsl", "-O1", "-nostdinc", "--target=spirv-unknown-vulkan-library"),
            "file:///lanelens-test/spirv.ll",
        )
        severity, covered, line, _ = await typed_and_undone(
            ed, "(token %6)", "(token %2)", "convergence/use-in-cycle"
        )
        assert (severity, covered) == (Severity.Error, "%2")
        assert "wave_sum" in line

        ed.open(
            clang("accumulate.c", "-O1", "--target=amdgcn-amd-amdhsa", "-nogpulib", "-mcpu=gfx90a"),
            "file:///lanelens-test/amdgcn.ll",
        )
        severity, covered, line, _ = await typed_and_undone(
            ed, "<4 x float> [ %0,", "<4 x float> [ poison,", "phi/break", before=["phi/keep"]
        )
        assert severity == Severity.Hint
        assert line.strip().startswith(f"{covered} = phi <4 x float> [ poison,")


async def test_a_shuffle_is_explained_and_drawn():
    async with editor() as ed:
        ed.open(clang(*X86, "-fno-discard-value-names"))
        lanes = await ed.hover("%shuffle‸1 = shufflevector")
        assert [
            origin for origin in ("a[1]", "a[3]", "b[1]", "b[3]", "a[0]") if origin in lanes
        ] == ["a[1]", "a[3]", "b[1]", "b[3]"]

        graph = await ed.command("graph", kind="lanes", position=ed.at("%shuffle1 ="))
        assert (graph["version"], graph["truncated"]) == (ed.version, False)
        svg = render(graph["dot"])
        assert all(f'id="{name}"' in svg for name in graph["nodes"])
        starts = [ed.text.splitlines()[each["start"]["line"]] for each in graph["nodes"].values()]
        assert any("%shuffle1 =" in line for line in starts)
        assert (
            lanelens("graph", "-", "--function=tgt", "--kind=lanes", stdin=ed.text.encode()).stdout
            == graph["dot"]
        )
