import re

import pytest

from lanelens.ir.span import Span
from lanelens.snapshot import assists
from support.editor import editor
from support.text import hover, snapshot

ARGUMENTS = "ptr %a, ptr %b, <4 x i32> %x, <4 x i32> %y, i32 %i, <4 x i1> %m"


def rows(body, arguments=ARGUMENTS, header=""):
    """The lines of the hover at ‸, with columns set apart by a bar."""
    text = hover(f"{header}\ndefine void @f({arguments}) {{\n{body}\nret void\n}}") or ""
    return [re.sub("  +", " | ", line) for line in text.split("\n")]


def mask(elements):
    return f"<{len(elements)} x i32> <{', '.join(f'i32 {each}' for each in elements)}>"


HADD = """
    %low = load <2 x i32>, ptr %a
    %p = getelementptr i32, ptr %a, i64 2
    %high = load <2 x i32>, ptr %p
    %even = shufflevector <2 x i32> %low, <2 x i32> %high, <2 x i32> <i32 0, i32 2>
    %odd = shufflevector <2 x i32> %low, <2 x i32> %high, <2 x i32> <i32 1, i32 3>
    %sum = add <2 x i32> %even, %odd
    %last = extractelement <2 x i32> %sum, i32 1
    store <2 x i32> %sum, ptr %b
    store i32 %last, ptr %a
"""


@pytest.mark.parametrize(
    ("place", "row"),
    [
        ("‸%sum = ", "1 | %a+8, %a+12 | a[2] + a[3]"),
        ("%even, ‸%odd", "0 | %a+4 | a[1]"),
        ("‸%last = ", "%sum[1] | a[2] + a[3]"),
        ("‸store <2", "%b+4 | %sum[1] | a[2] + a[3]"),
        ("‸store i32", "%a | %sum[1] | a[2] + a[3]"),
    ],
)
def test_values_uses_stores_and_extracted_scalars(place, row):
    assert any(each.endswith(row) for each in rows(HADD.replace(place.replace("‸", ""), place)))


def test_a_mask_element_shows_its_lane_alone():
    shown = rows(HADD.replace("i32 1, i32 3", "i32 1, i‸32 3"))
    assert "1 | %a+12 | a[3]" in shown
    assert "0 | %a+4 | a[1]" not in shown


def test_a_plain_scalar_has_no_lanes():
    assert not any("Formula" in each for each in rows(HADD.replace("%p =", "‸%p =")))


def test_poison_and_unused_lanes_are_marked():
    shown = rows(f"""
        %s = shufflevector <4 x i32> %x, <4 x i32> %y, {mask([5, "poison", 0])}
        ‸%r = add <3 x i32> %s, splat (i32 1)
        %kept = shufflevector <3 x i32> %r, <3 x i32> poison, {mask([1, 0])}
        store <2 x i32> %kept, ptr %a
    """)
    assert [each.rpartition(" | ")[2] for each in shown[3:6]] == ["y[1] + 1", "poison", "unused"]


@pytest.mark.parametrize(
    ("between", "lane"),
    [
        ("", "%x[1] via a store | x[1]"),
        ("store i32 0, ptr %b", "%a+4 | a[1] | may have been overwritten"),
        ("call void @f()", "%a+4 | a[1] | may have been overwritten"),
    ],
)
def test_a_store_is_forwarded_unless_something_may_overwrite_it(between, lane):
    body = f"store <4 x i32> %x, ptr %a\n{between}\n‸%r = load <2 x i32>, ptr %a\nstore <2 x i32> %r, ptr %b"
    assert f"1 | {lane}" in rows(body)


@pytest.mark.parametrize(
    ("target", "bits"),
    [
        ('datalayout = "e"', "0..15"),
        ('datalayout = "E"', "16..31"),
        ('triple = "powerpc64le-linux"', "0..15"),
        ('triple = "powerpc64-linux"', "16..31"),
    ],
)
def test_bytes_follow_the_byte_order_through_memory(target, bits):
    body = "store i32 %i, ptr %a\n‸%r = load <2 x i16>, ptr %a"
    assert f"i.bits({bits})" in rows(body, header=f"target {target}")[3]


def test_bitcasts_there_and_back_leave_no_trace():
    shown = rows(f"""
        %wide = load <2 x i64>, ptr %a
        %words = bitcast <2 x i64> %wide to <4 x i32>
        %mixed = shufflevector <4 x i32> %words, <4 x i32> %y, {mask([1, 4, 2, 3])}
        %again = bitcast <4 x i32> %mixed to <2 x i64>
        ‸%r = bitcast <2 x i64> %again to <4 x i32>
        store <4 x i32> %r, ptr %b
    """)
    assert shown[3:5] == ["0 | %a+4 | a.i32[1]", "1 | %y[0] | y[0]"]


def test_a_masked_store_says_when_each_lane_is_written():
    call = "‸call void @llvm.masked.store.v4i32.p0(<4 x i32> %x, ptr align 4 %a, <4 x i1> {})"
    assert "1 | %a+4 if m[1] | %x[1] | x[1]" in rows(call.format("%m"))
    assert "0 | not stored" in rows(call.format("<i1 0, i1 1, i1 1, i1 1>"))


def test_a_loop_is_cut_short_at_its_phi():
    shown = rows("""
        entry:
          br label %loop
        loop:
          %acc = phi <4 x i32> [ %y, %entry ], [ %next, %loop ]
          ‸%next = add <4 x i32> %acc, %x
          store <4 x i32> %next, ptr %a
          br label %loop
        exit:
    """)
    assert "2 | %acc[2], %x[2] | acc[2] + x[2]" in shown
    assert {"Lane | From %entry | From %loop", "2 | y[2] | acc[2] + x[2]"} <= set(shown)


@pytest.mark.parametrize(
    ("elements", "expected"),
    [
        (range(63, -1, -1), ["k = 0-63 | %u[63-k] | u[63-k]"]),
        (
            [n // 2 + n % 2 * 64 for n in range(64)],
            ["2k, k = 0-31 | %u[k] | u[k]", "2k+1, k = 0-31 | %w[k] | w[k]"],
        ),
        ([70] * 64, ["0-63 | %w[6] | w[6]"]),
        (
            [n * n * n % 127 for n in range(64)],
            ["0 | u[0] | u[1] | u[8] | u[27] | w[0] | w[61] | w[25] | w[25]"],
        ),
    ],
)
def test_sixty_four_lanes_fit_on_a_screen(elements, expected):
    body = f"‸%r = shufflevector <64 x i8> %u, <64 x i8> %w, {mask(elements)}\nstore <64 x i8> %r, ptr %a"
    shown = rows(body, "ptr %a, <64 x i8> %u, <64 x i8> %w")
    assert shown[3 : 3 + len(expected)] == expected
    assert len(shown) < 20


def test_what_is_known_of_scalable_vectors_and_variable_indices():
    splat = """
        %one = insertelement <vscale x 4 x i32> poison, i32 %i, i32 0
        %all = shufflevector <vscale x 4 x i32> %one, <vscale x 4 x i32> poison, <vscale x 4 x i32> zeroinitializer
        %l = load <vscale x 4 x i32>, ptr %a
        ‸%r = mul <vscale x 4 x i32> %l, %all
    """
    assert rows(splat)[2].startswith("Lane k is a[k] * i. There are vscale × 4 lanes")
    assert "i == 2 ? 7 : x[2]" in rows("‸%r = insertelement <4 x i32> %x, i32 7, i32 %i")[5]
    picked = rows("%s = sub <4 x i32> %x, %y\n‸%r = extractelement <4 x i32> %s, i32 %i")
    assert "s[i]" in picked[3]
    assert any("x[3] - y[3]" in each for each in picked)


@pytest.mark.parametrize(
    ("elements", "name"),
    [
        ([0, 0, "poison", 0], "splat"),
        ([6, 6, 6, 6], "splat of lane 2"),
        ([3, 2, 1, 0], "reverse"),
        ([0, 4, 1, 5, 2, 6, 3, 7], "interleave"),
        ([2, 6, 3, 7], "interleave high halves"),
        ([0, 2, 4, 6], "even lanes"),
        ([1, 3], "odd lanes"),
        ([0, 1, 2, 3, 4, 5, 6, 7], "concat"),
        ([0, 5, 6, 3], "blend"),
        ([1, 2, 3, 0], "rotate by 1"),
        ([1, 2, 3, 4], "splice at 1"),
        ([2, 3], "high half"),
        ([0, 1, 2, 3, "poison"], "widen"),
        ([3, 4, 4, 1], None),
    ],
)
def test_inlay_hints_name_the_pattern(elements, name):
    subject = snapshot(
        f"define void @f({ARGUMENTS}) {{\n%r = shufflevector <4 x i32> %x, <4 x i32> %y, {mask(elements)}\nret void\n}}"
    )
    hints = assists.inlay_hints(subject, Span(0, len(subject.text)))
    assert [each.label for each in hints] == ([name] if name else [])


async def test_the_server_links_each_origin_to_its_line():
    async with editor() as session:
        session.open(f"define void @f({ARGUMENTS}) {{{HADD}ret void\n}}\n")
        markdown = await session.hover("%sum = ")
        assert re.search(r"\[`%a\+8`\]\(<[^>]*#L4\b", markdown)
        drawing = await session.command("graph", kind="lanes", function="f", focus="%sum[1]")
        assert "%sum[1]" in drawing["focus"].values()
        [action] = [a for a in await session.actions("@f(") if a.title.startswith("Scalarize")]
        session.apply(action.edit)
        assert "define void @f.scalar(" in session.text
        await session.expect()
