from textwrap import dedent

import pytest

from lanelens import Snapshot
from lanelens.lanes.graph import Formulas, Kind, lane_graph, memory_edges


def graph_of(body, arguments="ptr %a, ptr %b", header=""):
    text = f"{header}\ndefine void @f({arguments}) {{\n{dedent(body)}\n  ret void\n}}\n"
    return lane_graph(Snapshot(text).subjects().require("f").fn)


def formulas(body, *rest):
    graph = graph_of(body, *rest)
    return [Formulas().of(node) for node in graph.lanes(graph.fn.function.locals["%r"])]


def test_shuffles_are_bypassed_and_addresses_merged():
    assert formulas("""
        %p = getelementptr i32, ptr %a, i64 1
        %q = getelementptr i8, ptr %p, i64 4
        %low = load <2 x i32>, ptr %a
        %high = load <2 x i32>, ptr %q
        %even = shufflevector <2 x i32> %low, <2 x i32> %high, <2 x i32> <i32 0, i32 2>
        %odd = shufflevector <2 x i32> %low, <2 x i32> %high, <2 x i32> <i32 1, i32 poison>
        %r = add <2 x i32> %even, %odd
    """) == ["a[0] + a[1]", "a[2] + poison"]


@pytest.mark.parametrize(("layout", "first"), [("e", "0..15"), ("E", "16..31")])
def test_a_bitcast_follows_the_byte_order(layout, first):
    header = f'target datalayout = "{layout}"'
    assert formulas("%r = bitcast i32 %x to <2 x i16>", "i32 %x", header)[0] == f"x.bits({first})"


def test_a_masked_load_touches_only_its_enabled_lanes():
    assert formulas("""
        %r = call <2 x float> @llvm.masked.load.v2f32.p0(ptr align 4 %a, <2 x i1> <i1 0, i1 1>, <2 x float> splat (float 0.5))
    """) == ["0.5", "a[1]"]


@pytest.mark.parametrize(("attribute", "forwards"), [("noalias", True), ("", False)])
def test_memory_edges_follow_bytes_and_alias_facts(attribute, forwards):
    graph = graph_of(
        """
        store <2 x i32> <i32 1, i32 2>, ptr %a
        store i32 3, ptr %b
        %p = getelementptr i32, ptr %a, i64 1
        %r = load i32, ptr %p
        """,
        f"ptr {attribute} %a, ptr %b",
    )
    [edge] = [each for each in memory_edges(graph) if each.is_certain]
    assert (edge.earlier.lane, edge.later.op, edge.forwards) == (1, Kind.LOAD, forwards)


@pytest.mark.parametrize(
    ("line", "is_flawed"),
    [
        ("%r = add <vscale x 4 x i32> zeroinitializer, zeroinitializer", False),
        ("%r = add <2000000000 x i32> zeroinitializer, zeroinitializer", False),
        ("%r = load volatile i32, ptr %a", False),
        ("%r = add float 1.0, 2.0", True),
        ("%r = call i32 @llvm.smin.i32(i32 1)", False),
    ],
)
def test_what_has_no_lanes_is_one_node(line, is_flawed):
    graph = graph_of(line)
    [node] = graph.lanes(graph.fn.function.locals["%r"])
    assert node.op in (Kind.OPAQUE, Kind.CALL)
    assert (graph.flaw is not None) == is_flawed
