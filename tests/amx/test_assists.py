"""Quick fixes, hover, inlay hints and the graph."""

import pytest

from amx.compiled import FOLDER, compile_kernel
from amx.writing import constant, found, function, module
from lanelens import Snapshot
from lanelens.core.analysis import RequestError
from lanelens.ir.span import Span
from lanelens.snapshot import assists
from support.cases import CASES, EXAMPLES
from support.editor import editor
from support.programs import render
from support.text import CURSOR, hover

TAIL = (EXAMPLES / "amx" / "tail.ll").read_text()
ACCUMULATE = (EXAMPLES / "amx" / "accumulate.ll").read_text()
FAULTY = (EXAMPLES / "tile-shapes.ll").read_text()


def cures(text):
    """By title, the text after each fix of the one finding."""
    subject = Snapshot(text)
    [finding] = subject.findings()
    offered = [
        each for each in assists.actions(subject, finding.span) if each.fixes == finding.rule
    ]
    return {each.title: assists.apply(text, each) for each in offered}


def case(name):
    return (CASES / "amx" / f"{name}.ll").read_text()


def kernel(name, level, old, new):
    source = (FOLDER / name).read_text()
    assert old in source
    return compile_kernel(FOLDER / name, level, source=source.replace(old, new))


@pytest.mark.parametrize(
    ("text", "title"),
    [
        (FAULTY, "Change the rows of B from 16 to 12"),
        (case("bad-config-too-many-rows-clang-o0"), "Change the rows of tmm0 from 64 to 16"),
        (
            case("bad-colsb-not-multiple-of-four"),
            "Change the bytes per row of tmm0 from 30 to 32 in @shapes",
        ),
        (case("bad-llvm14-slot-disagrees"), "Change the rows of slot 2 from 16 to 12"),
        (case("bad-config-not-zeroed-clang-o2"), "Zero %l before it is filled"),
        (
            module("%l = alloca [64 x i8]\n%x = alloca i8\nconfigure(%l)"),
            "Zero %l before it is filled",
        ),
        (TAIL.replace("i8 4, i16 64", "i8 8, i16 64"), "Change the rows of B (tmm2) from 8 to 4"),
        (
            module("%t = Load(20, 64, %p, 64)\nStore(20, 64, %q, 64, %t)"),
            "Change the rows of %t from 20 to 16",
        ),
        (
            module("%t = Load(8, 64, %p, 64)\nStore(4, 64, %q, 64, %t)"),
            "Change the rows of this use from 4 to 8",
        ),
        (
            module("configure(@cfg)\nzero(0)", constant((1, 4), palette=0)),
            "Change the palette from 0 to 1 in @cfg",
        ),
        (
            module("configure(@cfg)\ndot(0, 1, 2)", constant((8, 32), (8, 48), (48, 32))),
            "Change the rows of tmm2 from 48 to 12 in @cfg",
        ),
    ],
    ids=lambda value: value[:40] if "\n" not in value else "",
)
def test_a_fix_leaves_no_finding(text, title):
    offered = cures(text)
    assert title in offered
    for fixed in offered.values():
        assert found(fixed) == []


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_a_fix_restores_what_clang_makes_of_the_correct_source(level):
    wrong = kernel("int8_fields.c", level, "12 /*=16*/", "16")
    fixed = next(text for title, text in cures(wrong).items() if "rows of B" in title)
    assert fixed == compile_kernel(FOLDER / "int8_fields.c", level)


def test_no_fix_is_offered_that_breaks_another_multiply():
    shapes = constant((8, 32), (8, 48), (16, 32), (8, 64))
    offered = cures(module("configure(@cfg)\ndot(0, 1, 2)\ndot(0, 3, 2)", shapes))
    assert list(offered) == ["Change the bytes per row of A (tmm1) from 48 to 64 in @cfg"]


def hover_on(text, piece):
    at = text.index(piece.replace(CURSOR, "")) + max(0, piece.find(CURSOR))
    return " ".join((hover(text[:at] + CURSOR + text[at:]) or "").split())


def test_hover_decodes_the_configuration():
    said = hover_on(TAIL, "llvm.x86.ldtilecfg")
    assert "Palette: 1. start_row: 0." in said
    assert "tmm0 16 64 16×16 f32 tmm1 16 64 16×32 bf16" in said
    assert "Unused (0×0): tmm3-7" in said


@pytest.mark.parametrize(
    ("text", "piece", "words"),
    [
        (TAIL, "tdpbf16ps(i8 0, i8 ‸1", "A, tmm1: 16×64 bytes = 16×32 bf16"),
        (TAIL, "llvm.x86.tdpbf16ps", "B is a 32×16 matrix of bf16"),
        (TAIL, "i8 ‸1, ptr %a.tail", "16×16 bytes = 16×8 bf16"),
        (ACCUMULATE, "%c = phi", "A tile of %m×32 bytes = %m×8 i32"),
        (ACCUMULATE, "x86_amx ‸%b)", "(%k/4)×32 bytes"),
        (ACCUMULATE, "llvm.x86.tdpbssd", "run-time sizes are legal is unknown here"),
        (module("zero(0)"), "llvm.x86.tilezero", "The configuration is unknown here"),
        (module("configure(%p)"), "llvm.x86.ldtilecfg", "Its bytes are unknown here"),
        (module("configure(%p)\nzero(0)"), "llvm.x86.tilezero", "whose bytes are unknown here"),
        (module("store i8 1, ptr %p\nconfigure(%p)"), "llvm.x86.ldtilecfg", "tmm0 unknown here"),
        (module("ret void\ndead:\nzero(0)"), "llvm.x86.tilezero", "never runs"),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_hover(text, piece, words):
    assert words in hover_on(text, piece)


def hints(text):
    found = assists.inlay_hints(Snapshot(text), Span(0, len(text)))
    return [(text[: each.offset].split()[-1], each.label) for each in found]


def test_inlay_hints():
    assert hints(TAIL)[:3] == [
        ("1", "16×64 bytes = 16×32 bf16"),
        ("2", "16×64 bytes = 16×32 bf16"),
        ("0", "16×64 bytes = 16×16 f32"),
    ]
    assert ("%b", "16×32 bytes = 16×32 i8") in hints(FAULTY)
    assert hints(module("dot(0, 1, 2)")) == []


def test_the_graph_shows_configurations_tiles_and_flow():
    drawing = Snapshot(TAIL).graph("multiply", "tiles")
    picture = render(drawing.dot)
    assert all(each in picture for each in ("configuration 1", "configuration 2", "4×64"))
    assert len(drawing.nodes) == TAIL.count("call void @llvm")
    assert "next round" in Snapshot(ACCUMULATE).graph("accumulate", "tiles").dot
    assert "amx/dot" in render(Snapshot(FAULTY).graph("multiply", "tiles").dot)


def test_the_graph_marks_no_fault_that_is_not_reported():
    text = compile_kernel(FOLDER / "optional_tiles.c", "O0")
    assert "amx/" not in Snapshot(text).graph("kernel", "tiles").dot


def test_the_graph_can_focus():
    subject = Snapshot(FAULTY)
    near = subject.graph("multiply", "tiles", focus="%a", depth=0)
    assert [FAULTY[span.start :][:2] for span in near.nodes.values()] == ["%a", "%d"]
    with pytest.raises(RequestError, match="focus on a tile value"):
        subject.graph("multiply", "tiles", focus="%pa")
    with pytest.raises(RequestError, match="runs no tile instruction"):
        Snapshot(function("")).graph("f", "tiles")


async def test_an_editor_fixes_the_shape_and_opens_the_plan():
    async with editor(clientCommands=True) as session:
        session.open(FAULTY)
        await session.expect("amx/dot-shape-mismatch")
        assert "16×32 bytes" in await session.hover("x86_amx %‸b)")
        [fix] = (each for each in await session.actions("%d = call") if "rows of B" in each.title)
        session.apply(fix.edit)
        await session.expect()
        lenses = {lens.command.title: lens.command for lens in await session.lenses()}
        assert lenses["Show tiles"].arguments[0]["kind"] == "tiles"
        [arguments] = lenses["Show O0 tile plan"].arguments
        report = await session.command(arguments["report"], position=arguments["position"])
        assert "read-only view" in report["markdown"]


async def test_an_editor_fixes_a_constant_in_a_global():
    async with editor() as session:
        session.open(case("bad-colsb-not-multiple-of-four"))
        await session.expect("amx/tile-shape-invalid")
        actions = await session.actions("call void @llvm.x86.tileloadd64")
        session.apply(next(each for each in actions if "to 32" in each.title).edit)
        await session.expect()
        assert "[i16 32, i16 0" in session.text
