"""Hover, outline, formatting and the control-flow graph."""

import re

import pytest

from lanelens import Snapshot
from lanelens.core.analysis import Action
from lanelens.editing import describe, indent, outline
from lanelens.editing.opcodes import SUMMARIES
from lanelens.ir.keywords import OPCODES, TAIL_MARKERS
from lanelens.snapshot.assists import apply
from support.cases import CASES
from support.compilers import clang
from support.programs import render
from support.text import at_cursor

MODULE = """\
%pair = type { i8, i32 }
declare void @stop(%pair) #0
define i32 @f(i32 noundef %n) {
entry:
  %twice = add i32 %n, %n, !dbg !1
  br label %done
done:
  tail call void @llvm.trap()
  ret i32 %twice
}
attributes #0 = { cold "a|b"="<c>" }
!1 = !DILocation(line: 7, column: 3, scope: !2, inlinedAt: !5)
!2 = distinct !DILexicalBlock(scope: !3, file: !4)
!3 = distinct !DISubprogram(name: "inner", file: !4)
!4 = !DIFile(filename: "a.c", directory: "/src")
!5 = !DILocation(line: 20, scope: !6)
!6 = distinct !DISubprogram(name: "outer", file: !4)
"""


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        (
            "ret i32 %tw‸ice",
            "i32, used once\n\nFrom /src/a.c:7:3 in inner\n\nInlined at /src/a.c:20 in outer\n\n%twice = add",
        ),
        ("add i32 %‸n", "Argument 0 of @f, used 2 times\n\ni32 noundef %n"),
        ("label %do‸ne", "Block %done, from %entry"),
        ("(%pa‸ir)", "8 bytes, aligned to 4; fields at 0, 4"),
        (") #‸0", 'attributes #0 = { cold "a|b"="<c>" }'),
        ("@st‸op", 'declare void @stop(%pair) #0\nattributes #0 = { cold "a|b"="<c>" }'),
        ("!dbg !‸1", "From /src/a.c:7:3 in inner\n\nInlined at /src/a.c:20 in outer"),
        ("scope: !‸6", '!6 = distinct !DISubprogram(name: "outer", file: !4)\n!4 = !DIFile('),
        ("@llvm.tr‸ap", "declare void @llvm.trap()"),
        ("= a‸dd", "add: Integer sum."),
        ("ta‸il call", "call: Calls a function"),
    ],
)
def test_hover(place, expected):
    snapshot, offset = at_cursor(MODULE.replace(place.replace("‸", ""), place))
    assert expected in describe.hover(snapshot, offset, lambda _: None).text


@pytest.mark.parametrize(("triple", "size"), [("x86_64-linux", 16), ("i686-linux", 12)])
def test_a_type_is_measured_for_the_triple_where_no_layout_is_stated(triple, size):
    text = f'target triple = "{triple}"\n%pa‸ir = type {{ i32, i64 }}\n'
    assert f"{size} bytes" in describe.hover(*at_cursor(text), lambda _: None).text


def test_every_opcode_has_a_line_and_a_link():
    assert set(SUMMARIES) == OPCODES - TAIL_MARKERS
    answer = describe.hover(
        *at_cursor("define void @f() {\n  %a = tr‸unc i8 1 to i1\n}"), lambda _: None
    )
    assert "LangRef.html#trunc-to-instruction" in answer.markdown


def test_a_name_cannot_break_out_of_the_hovers_markdown():
    text = 'define void @f() {\n  br label %"‸`[x](command:y) <b>"\n"`[x](command:y) <b>":\n  ret void\n}'
    answer = describe.hover(*at_cursor(text), lambda _: None)
    assert answer.markdown.startswith('Block `` %"`[x](command:y) <b>" ``')


def tree(entries):
    return [(each.name, tree(each.children)) if each.children else each.name for each in entries]


def test_the_outline_lists_entities_and_blocks():
    assert tree(outline.outline(Snapshot(MODULE))) == [
        "%pair",
        "@stop",
        ("@f", ["%entry", "%done"]),
        "#0",
    ]


def test_the_outline_of_a_dump_lists_its_passes():
    dump = Snapshot.read(CASES / "input/pass-dump-correct.ll")
    assert tree(outline.outline(dump))[:2] == [
        ("Before SLPVectorizerPass on axpy4", ["@axpy4"]),
        ("After SLPVectorizerPass on axpy4", ["@axpy4"]),
    ]


def formatted(text):
    snapshot = Snapshot(text)
    return apply(text, Action("", list(indent.reindent(snapshot, snapshot.document.span))))


def test_formatting_restores_llvms_own_indentation():
    printed = clang("library.cpp", "--target=x86_64-linux-gnu", "-O1", "-g")
    assert formatted(printed) == printed
    assert (
        formatted(re.sub(r"(?m)^ *(?=[^;\n ])", "\t ", printed)).split("\n")[4:]
        == printed.split("\n")[4:]
    )


def test_formatting_keeps_comments_and_lines_broken_by_hand():
    text = "define void @f() {\n; CHECK: x\n      ; aside\ncall void @g(i8 1,\n             i8 2)   ; why\n ret void }\n"
    assert formatted(text) == text.replace("\ncall", "\n  call").replace("\n ret", "\n  ret")


def test_the_cfg_graph_shows_blocks_edges_and_cycles():
    text = """
        define void @f(i8 %n) {
        entry:
          br label %"<b>\\5CN&]"
        "<b>\\5CN&]":
          switch i8 %n, label %done [ i8 1, label %"<b>\\5CN&]" i8 2, label %"<b>\\5CN&]" ]
        done:
          ret void
        dead:
          br label %done
        }"""
    snapshot = Snapshot(text)
    drawing = snapshot.graph("f", "cfg")
    svg = render(drawing.dot)
    assert "cycle %&quot;&lt;b&gt;\\5CN&amp;]&quot;" in svg
    assert all(word in svg for word in ("1, 2", "default", "unreachable"))
    assert text[slice(*drawing.nodes["n2"])] == "done:\n          ret void"
    assert len(snapshot.graph("f", "cfg", focus="%entry", depth=1).nodes) == 2


def test_a_graph_past_the_limit_is_truncated_and_says_so():
    blocks = "".join(f"b{n}:\n  br label %b{n + 1}\n" for n in range(2000))
    drawing = Snapshot(f"define void @f() {{\n{blocks}b2000:\n  ret void\n}}").graph("f", "cfg")
    assert (drawing.truncated, len(drawing.nodes)) == (True, 2000)
    assert "truncated" in drawing.dot
