import html
import re
from pathlib import Path

import pytest

from lanelens import Snapshot
from lanelens.core.analysis import RequestError
from lanelens.snapshot import assists
from support.programs import lanelens, render

EXAMPLES = Path(__file__).parents[3] / "examples" / "lanes"
KINDS = ("ddg", "lanes", "scalarized", "compare")


def example(name):
    return Snapshot.read(EXAMPLES / f"{name}.ll")


def edges(drawing, style=""):
    """Each as the `focus` of its two ends."""
    found = re.findall(r'class="\w+ from-(\w+) to-(\w+)"(.*)', drawing.dot)
    wanted = [(a, b) for a, b, rest in found if (style in rest if style else "style" not in rest)]
    return {(drawing.focus.get(a), drawing.focus.get(b)) for a, b in wanted}


def toned(drawing, tone):
    return {drawing.focus[each] for each in re.findall(rf'id="(\w+)", class="{tone}"', drawing.dot)}


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("hadd", "equivalent"),
        ("gep", "equivalent"),
        ("pointers", "mismatch"),
        ("pointers-fixed", "equivalent"),
    ],
)
def test_the_examples_have_their_verdicts(name, verdict):
    assert [each.verdict for each in example(name).compare()] == [verdict]


def test_edges_join_instructions_then_lanes_then_bypass_shuffles():
    ddg, lanes, scalarized = (edges(example("hadd").graph("hadd.vec", kind)) for kind in KINDS[:3])
    assert {tail for tail, head in ddg if head == "%odd"} == {"%low", "%high"}
    assert {edge for edge in lanes if edge[1] in ("%odd[0]", "%odd[1]")} == {
        ("%low[1]", "%odd[0]"),
        ("%high[1]", "%odd[1]"),
    }
    assert {tail for tail, head in scalarized if head == "%sum[1]"} == {"%high[0]", "%high[1]"}
    assert ("%a", "%high[1]") in scalarized


@pytest.mark.parametrize("kind", ["lanes", "scalarized"])
def test_memory_edges_are_exact_and_drawn_differently(kind):
    drawing = Snapshot("""
        define i32 @f(ptr %a, ptr %b, <2 x i32> %v) {
          store <2 x i32> %v, ptr %a
          %p = getelementptr i32, ptr %a, i64 1
          %r = load i32, ptr %p
          store i32 0, ptr %b
          ret i32 %r
        }
    """).graph("f", kind)
    assert edges(drawing, "dashed") == {("#0[1]", "%r")}
    assert ("%r", "#3") in edges(drawing, "dotted")


def test_a_lane_in_focus_keeps_its_own_slice():
    near = edges(example("hadd").graph("hadd.vec", "lanes", focus="%odd[1]", depth=1))
    assert near == {("%high[1]", "%odd[1]"), ("%odd[1]", "%sum[1]")}
    far = example("hadd").graph("hadd.vec", "lanes", focus="odd[1]").focus.values()
    assert "%a" in far
    assert {"%low", "%even", "%first"}.isdisjoint(far)


@pytest.mark.parametrize("kind", KINDS)
def test_every_node_and_lane_can_be_focused_on(kind):
    subject = example("hadd")
    for focus in set(subject.graph("hadd.vec", kind).focus.values()):
        assert focus in subject.graph("hadd.vec", kind, focus=focus, depth=0).focus.values()


@pytest.mark.parametrize(
    ("focus", "said"), [("%summ", "did you mean %sum"), ("%sum[2]", "last lane is 1")]
)
def test_a_wrong_focus_is_explained(focus, said):
    with pytest.raises(RequestError, match=said):
        example("hadd").graph("hadd.vec", "lanes", focus=focus)


@pytest.mark.parametrize("function", ["fscalar", "fvec"])
def test_compare_is_loud_on_the_diverging_path_alone(function):
    subject = example("pointers")
    drawing = subject.graph(function, "compare")
    assert {"%sum[1]", "scalar:%sum1"} <= toned(drawing, "fault")
    assert {"%sum[0]", "scalar:%sum0"} <= toned(drawing, "quiet")
    places = {
        drawing.focus[name]: subject.text[slice(*span)] for name, span in drawing.nodes.items()
    }
    assert places["%sum[1]"].startswith("%sum = ")
    assert places["scalar:%sum1"].startswith("%sum1 = ")
    assert not toned(example("pointers-fixed").graph(function, "compare"), "fault")


def test_compare_needs_a_twin():
    alone = Snapshot("define <2 x i8> @f(<2 x i8> %v) {\n  ret <2 x i8> %v\n}\n")
    assert "compare" not in assists.graph_kinds(alone, "f")
    assert "compare" in assists.graph_kinds(example("gep"), "gep")
    with pytest.raises(RequestError, match="lanelens scalarize"):
        alone.graph("f", "compare")


@pytest.mark.parametrize("kind", KINDS)
def test_any_name_renders_as_text(kind):
    name = '%"<b>&{|}]\\5CN"'
    body = f"(<2 x i8> %v) {{\n  {name} = add <2 x i8> %v, %v\n  ret <2 x i8> {name}\n}}\n"
    svg = render(
        Snapshot(f"define <2 x i8> @src{body}define <2 x i8> @tgt{body}").graph("tgt", kind).dot
    )
    assert "<b>" not in svg
    assert name[1:] in html.unescape(svg)


@pytest.mark.parametrize("kind", KINDS[:3])
def test_a_long_function_is_truncated_and_its_slice_is_not(kind):
    lines = "".join(f"  %v{n + 1} = add <2 x i8> %v{n}, splat (i8 1)\n" for n in range(5000))
    subject = Snapshot(f"define <2 x i8> @f(<2 x i8> %v0) {{\n{lines}  ret <2 x i8> %v5000\n}}\n")
    assert subject.graph("f", kind).truncated
    around = subject.graph("f", kind, focus="%v4000[1]", depth=3)
    assert (len(around.nodes), around.truncated) == (7, False)


def test_the_command_line_prints_dot():
    done = lanelens("graph", EXAMPLES / "hadd.ll", "--function", "hadd.vec", "--kind", "lanes")
    assert "a[2] + a[3]" in html.unescape(render(done.stdout))


def test_compare_folds_the_lanes_that_are_alike():
    lanes = "".join(
        f"%p{n} = getelementptr i8, ptr %a, i64 {n}\n%x{n} = load i8, ptr %p{n}\n"
        f"%y{n} = add i8 %x{n}, 1\nstore i8 %y{n}, ptr %p{n}\n"
        for n in range(32)
    )
    ones = ", ".join(f"i8 {1 + (n == 17)}" for n in range(32))
    subject = Snapshot(f"""
        define void @src(ptr %a) {{\n{lanes}ret void\n}}
        define void @tgt(ptr %a) {{
          %x = load <32 x i8>, ptr %a, align 1
          %y = add <32 x i8> %x, <{ones}>
          store <32 x i8> %y, ptr %a, align 1
          ret void
        }}
    """)
    drawing = subject.graph("tgt", "compare")
    assert len(drawing.nodes) < 20
    assert {"%y[17]", "scalar:%y17"} <= toned(drawing, "fault")
    assert "alike: lanes 1-16 and 18-31" in drawing.dot
    assert "%y[5]" in subject.graph("tgt", "compare", focus="%y[5]").focus.values()
