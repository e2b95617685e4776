"""Accesses are taken to be apart only where LLVM's own analyses, or the attributes, say so."""

import random
import re
from itertools import combinations

import pytest

from lanelens import Snapshot
from support.programs import run

SCALARS = """
!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"any pointer", !1, i64 0}
!4 = !{!"p1 int", !3, i64 0}
"""


def type_tags(rng):
    """Metadata for nested structs, and a tag for each scalar and each field."""
    leaves = {number: [(0, number)] for number in range(1, 5)}
    lines = [SCALARS]
    for number in range(5, 8):
        fields, inside = [], []
        for member in rng.choices(list(leaves), k=2):
            start = 8 * len(inside)
            fields.append(f"!{member}, i64 {start}")
            inside += [(start + offset, leaf) for offset, leaf in leaves[member]]
        leaves[number] = inside
        lines.append(f'!{number} = !{{!"struct {number}", {", ".join(fields)}}}')
    tags = [f"!{{!{n}, !{leaf}, i64 {at}}}" for n, each in leaves.items() for at, leaf in each]
    lines += [f"!{number} = {tag}" for number, tag in enumerate(tags, 10)]
    return "\n".join(lines), range(10, 10 + len(tags))


def function(name, *body):
    return f"define void @{name}(ptr %p, ptr %q) {{\n" + "\n".join(body) + "\nret void\n}\n"


@pytest.mark.parametrize("seed", range(4))
def test_two_stores_may_swap_exactly_where_llvms_tbaa_says_no_alias(seed):
    metadata, tags = type_tags(random.Random(seed))
    scalars, vectors = [], []
    for a, b in combinations(tags, 2):
        stores = f"store i8 1, ptr %p, !tbaa !{a}", f"store i8 2, ptr %q, !tbaa !{b}"
        scalars.append(function(f"src_{a}_{b}", *stores))
        vectors.append(function(f"tgt_{a}_{b}", *reversed(stores)))
    flags = "-disable-output", "-aa-pipeline=tbaa", "-passes=aa-eval", "-evaluate-aa-metadata"
    said = run("opt", *flags, "-print-all-alias-modref-info", stdin="".join(scalars) + metadata)
    apart = [each == "No" for each in re.findall(r"(\w+)Alias: +store", said.stderr)]
    rows = Snapshot("".join(scalars + vectors) + metadata).compare()
    assert set(apart) == {True, False}
    assert [row.verdict == "equivalent" for row in rows] == apart


@pytest.mark.parametrize(
    ("attribute", "is_proved"),
    [
        ("captures(none)", True),
        ("nocapture", True),
        ("captures(address)", True),
        ("", False),
        ("captures(address, read_provenance)", False),
        ("captures(ret: address, provenance)", False),
    ],
)
def test_a_call_that_captures_nothing_lets_no_alloca_escape(attribute, is_proved):
    start = "%a = alloca i8", "%b = call ptr @pass(ptr %a)"
    store, load = "store i8 1, ptr %a", "%r = load i8, ptr %b"
    text = function("src", *start, store, load, "store i8 %r, ptr %p")
    text += function("tgt", *start, load, store, "store i8 %r, ptr %p")
    [row] = Snapshot(f"{text}declare ptr @pass(ptr {attribute})").compare()
    assert (row.verdict == "equivalent") == is_proved
