import pytest

from lanelens.lanes.rules import RULES, wants
from support.programs import llvm_accepts
from support.text import check, fixes, rules, snapshot

PADDED = "%w = shufflevector <2 x {0}> %v, <2 x {0}> poison, <2 x i32> <i32 1, i32 poison>"


def function(body, element="i32", result="void", declarations=""):
    end = "" if "ret " in body else "\nret void"
    return f"define {result} @f(<2 x {element}> %v, i1 %c) {{\n{PADDED.format(element)}\n{body}{end}\n}}\n{declarations}"


def test_only_the_lanes_past_the_end_are_flagged():
    check("""
        define <4 x i8> @f(<4 x i8> %v, <vscale x 4 x i8> %s, i32 %i) {
          %last = extractelement <4 x i8> %v, i32 3
          %past = extractelement <4 x i8> %v, i32 4
          ;                                       ^ lanes/index-out-of-range from 0 to 3
          %maybe = extractelement <vscale x 4 x i8> %s, i32 4
          %any = extractelement <4 x i8> %v, i32 %i
          %quotient = udiv i8 %last, %past
          %r = insertelement <4 x i8> %v, i8 %last, i8 -1
          ;                                            ^ lanes/index-out-of-range the whole result
          ret <4 x i8> %r
        }
    """)


@pytest.mark.parametrize(
    ("element", "use"),
    [
        ("i32", "%q = srem i32 1, %x"),
        ("i32", "%y = add i32 %x, 1\n%p = getelementptr i8, ptr null, i32 %y\nstore i8 0, ptr %p"),
        ("ptr", "%l = load i8, ptr %x"),
        ("ptr", "call void %x()"),
        ("i1", "br i1 %x, label %a, label %a\na:"),
        ("i32", "switch i32 %x, label %a []\na:"),
        ("i32", "call void @strict(i32 %x)"),
        ("i32", "call void @lax(i32 noundef %x)"),
    ],
)
def test_only_the_poison_lane_is_undefined_behaviour(element, use):
    declarations = "declare void @strict(i32 noundef)\ndeclare void @lax(i32)"
    for lane, expected in ((0, []), (1, ["lanes/poison-use"])):
        body = f"%x = extractelement <2 x {element}> %w, i32 {lane}\n{use}"
        assert rules(function(body, element, declarations=declarations)) == expected


@pytest.mark.parametrize(
    "body",
    [
        "%q = udiv <2 x i32> %w, %v",
        "%d = freeze <2 x i32> %w\n%q = udiv <2 x i32> %v, %d",
        "%d = select i1 %c, <2 x i32> %w, <2 x i32> %v\n%q = udiv <2 x i32> %v, %d",
        "%d = select <2 x i1> <i1 1, i1 0>, <2 x i32> %w, <2 x i32> %v\n%q = udiv <2 x i32> %v, %d",
        "%d = insertelement <2 x i32> %w, i32 1, i32 1\n%q = udiv <2 x i32> %v, %d",
        "ret void\ndead:\n%q = udiv <2 x i32> %v, %w\nret void",
        "br i1 poison, label %a, label %a\na:",
    ],
)
def test_poison_that_is_harmless_or_uncertain_or_no_lane_is_left_alone(body):
    assert rules(function(body)) == []


@pytest.mark.parametrize(("mask", "count"), [("i1 1, i1 0", 0), ("i1 0, i1 1", 1)])
def test_a_gather_may_have_poison_in_a_lane_that_is_masked_off(mask, count):
    call = f"%g = call <2 x i8> @llvm.masked.gather.v2i8.v2p0(<2 x ptr> align 1 %w, <2 x i1> <{mask}>, <2 x i8> poison)"
    assert rules(function(call, "ptr")) == ["lanes/poison-use"] * count


def test_one_poison_lane_is_one_finding_that_points_at_the_mask_element():
    body = "%a = udiv <2 x i32> %v, %w\n%b = mul <2 x i32> %w, %v\nret <2 x i32> %b"
    subject = snapshot(function(body, result="noundef <2 x i32>"))
    [finding] = subject.findings()
    assert finding.message.startswith("lane 1 of the divisor is always poison")
    assert [subject.text[slice(*each.span)] for each in finding.related] == ["poison", "%b"]
    assert subject.text[finding.related[0].span.end] == ">"


def test_an_oversized_shift_makes_a_poison_lane():
    text = "define <2 x i8> @f(<2 x i8> %v) {{\n%s = shl <2 x i8> %v, <i8 1, i8 {}>\n%q = udiv <2 x i8> %v, %s\nret <2 x i8> %q\n}}"
    assert (rules(text.format(7)), rules(text.format(8))) == ([], ["lanes/poison-use"])


SPLIT_AND_JOINED = """
    define <4 x i8> @f(<4 x i8> %v) {{
      %even = shufflevector <4 x i8> %v, <4 x i8> poison, <2 x i32> <i32 0, i32 2>
      %odd = shufflevector <4 x i8> %v, <4 x i8> poison, <2 x i32> <i32 1, i32 3>
      ‸%r = shufflevector <2 x i8> %even, <2 x i8> %odd, <4 x i32> <i32 0, i32 2, i32 1, i32 {}>
      ret <4 x i8> %r
    }}
"""


def test_a_chain_that_is_the_identity_is_a_hint_with_a_fix():
    text = SPLIT_AND_JOINED.format(3)
    [finding] = snapshot(text.replace("‸", "")).findings()
    assert (finding.rule, len(finding.related)) == ("lanes/identity-shuffle", 2)
    fixed = fixes(text)["Use %v instead of %r"]
    assert "ret <4 x i8> %v" in fixed
    assert llvm_accepts(fixed)
    assert rules(fixed) == []


@pytest.mark.parametrize("last", ["2", "poison"])
def test_a_chain_that_changes_one_lane_is_not(last):
    assert rules(SPLIT_AND_JOINED.format(last).replace("‸", "")) == []


def test_unused_lanes_are_one_finding_and_off_by_default():
    text = """
        define i32 @f(ptr %p, <4 x i32> %v) {
          %l = load <4 x i32>, ptr %p
          %sum = add <4 x i32> %l, %v
          ;^ lanes/unused-lanes lanes 0, 2 and 3 of %sum
          %r = extractelement <4 x i32> %sum, i32 1
          ret i32 %r
        }
    """
    assert rules(text) == []
    [finding] = check(text, rules={"lanes/unused-lanes": "on"})
    assert len(finding.related) == 1


@pytest.mark.parametrize(
    ("line", "is_faulty"),
    [
        ("%r = shufflevector <2 x i8> %v, <2 x i8> %w, <2 x i32> <i32 1, i32 2>", False),
        ("%r = extractelement <2 x i8> %v, i32 1", False),
        ("%s = lshr <2 x i8> %v, splat (i8 7)\n%r = udiv <2 x i8> %w, %s", False),
        ("%s = lshr <2 x i8> %v, <i8 0, i8 -1>\n%r = udiv <2 x i8> %w, %s", True),
        ("%r = shufflevector <2 x i8> %v, <2 x i8> %w, <2 x i32> <i32 2, i32 3>", True),
        ("%r = shufflevector <2 x i8>%v,<2 x i8>%w,<2 x i32><i32 0,i32 1>", True),
        ("%r = shufflevector <2 x i8> %v, <2 x i8> %w, <2 x i32> <i32 00, i32 u0x1>", True),
        ("%r = extractelement <2 x i8> %v,\n i32 2", True),
        ("%r = extractelement <2 x i8> %v, i32 2 ; not, i32 0", True),
        ("%r = extractelement <2 x i8> %v, i32 2 %s = add i32 0, 0 store ptr null, ptr null", True),
    ],
)
def test_a_function_is_parsed_only_if_its_text_leaves_room_for_a_finding(line, is_faulty):
    subject = snapshot(f"define void @f(<2 x i8> %v, <2 x i8> %w) {{\n  {line}\n  ret void\n}}")
    fn = subject.subjects().require("f").fn
    assert any(list(rule.check(fn)) for rule in RULES if rule.enabled) == is_faulty
    assert wants(fn.scope, "@f", subject.text) == is_faulty


SEED = "%a = insertelement <2 x i8> poison, i8 %x, i64 0\n"


@pytest.mark.parametrize(
    ("body", "is_faulty"),
    [
        (
            SEED + "%d = shufflevector <2 x i8> %a, <2 x i8> poison, <2 x i32> zeroinitializer",
            False,
        ),
        (SEED + "%d = shufflevector <2 x i8> %a, <2 x i8> poison, <2 x i32> <i32 0, i32 1>", True),
        (SEED + "%d = insertelement <2 x i8> %a, i8 %x, i64 1", False),
        (SEED + "%d = insertelement <2 x i8> %a, i8 %x, i64 0", True),
        (SEED + "%d = insertelement <2 x i8> %a, i8 poison, i64 1", True),
        ("%d = shufflevector <2 x i8> %v, <2 x i8> poison, <2 x i32> <i32 1, i32 0>", False),
        ("%d = shufflevector <2 x i8> %v, <2 x i8> poison, <2 x i32> <i32 1, i32 2>", True),
    ],
)
def test_the_vectorizers_harmless_poison_needs_no_parse(body, is_faulty):
    subject = snapshot(
        f"define <2 x i8> @f(<2 x i8> %v, i8 %x) {{\n{body}\n%p = getelementptr i8, ptr null, i8 1\n%q = udiv <2 x i8> %v, %d\nret <2 x i8> %q\n}}"
    )
    assert ("lanes/poison-use" in [each.rule for each in subject.findings()]) == is_faulty
    assert wants(subject.subjects().require("f").fn.scope, "@f", subject.text) == is_faulty
