"""Each faulty case beside its nearest clean one."""

import pytest

from amx.writing import constant, found, function, module, noted, only
from lanelens import Severity
from support.text import rules

FULL = (16, 64)
THREE = constant(FULL, FULL, FULL)


@pytest.mark.parametrize(
    ("faulty", "clean", "words"),
    [
        (constant((17, 64)), constant(FULL), "tmm0 has 17 rows, and the most is 16"),
        (constant((16, 65)), constant((16, 63)), "65 bytes per row, and the most is 64"),
        (constant((16, 320)), constant(FULL), "320 bytes per row"),
        (constant(FULL, (0, 4)), constant(FULL, (0, 0)), "tmm1 has 4 bytes per row but 0 rows"),
        (constant((4, 0)), constant((4, 1)), "4 rows but 0 bytes per row"),
        (constant(palette=3), constant((99, 99), palette=2), "the palette is 3"),
        (constant(other=[(2, 7)]), constant(other=[(2, 7)], palette=0), "reserved byte 2 is 7"),
        (constant(other=[(56, 1)]), constant(other=[(1, 1)]), "there is no tmm8"),
        ("@cfg = global [60 x i8] zeroinitializer", "@cfg = external global [60 x i8]", "only 60"),
    ],
)
def test_config_invalid(faulty, clean, words):
    only(module("configure(@cfg)", faulty), "config-invalid", words, "#GP")
    assert found(module("configure(@cfg)", clean)) == []


def test_an_invalid_configuration_causes_nothing_further():
    text = module("configure(@cfg)\ndot(0, 1, 2)\nzero(5)", constant((17, 64), FULL, (3, 30)))
    only(text, "config-invalid")


def test_config_uninitialized():
    body = """
        %l = alloca [64 x i8]
        store [SIZE x i8] zeroinitializer, ptr %l
        store i8 PALETTE, ptr %l
        configure(%l)
    """
    text = module(body.replace("SIZE", "55").replace("PALETTE", "1"))
    finding = only(text, "config-uninitialized", "bytes 55-63 of %l", "the shape of tmm7")
    assert noted(text, finding) == ["%l = alloca [64 x i8]"]
    assert found(module(body.replace("SIZE", "64").replace("PALETTE", "1"))) == []
    assert found(module(body.replace("SIZE", "55").replace("PALETTE", "0"))) == []


def test_a_new_lifetime_forgets_the_zeroing():
    zeroing, start = (
        "store [64 x i8] zeroinitializer, ptr %l",
        "call void @llvm.lifetime.start.p0(ptr %l)",
    )
    body = "%l = alloca [64 x i8]\n{}\n{}\nconfigure(%l)"
    only(module(body.format(zeroing, start)), "config-uninitialized", "the palette")
    assert found(module(body.format(start, zeroing))) == []


@pytest.mark.parametrize(
    ("faulty", "clean", "words"),
    [
        ("configure(@cfg)\nzero(3)", "configure(@cfg)\nzero(2)", "sets up only tmm0-2"),
        ("release()\nzero(0)\nzero(1)", "release()\nconfigure(%p)\nzero(0)", "tilerelease has run"),
        ("configure(@off)\nzero(0)", "configure(@off)", "palette 0"),
        ("zero(8)", "zero(7)", "there is no tmm8"),
        ("call void @managed()\nzero(0)", "call void @opaque()\nzero(0)", "with managed tiles"),
    ],
)
def test_tile_unconfigured(faulty, clean, words):
    managed = function("%t = Zero(1, 4)", "managed", arguments="")
    others = (THREE, constant(FULL, name="off", palette=0), managed)
    only(module(faulty, *others), "tile-unconfigured", words)
    assert found(module(clean, *others)) == []


@pytest.mark.parametrize(
    ("faulty", "clean", "words"),
    [
        ("17, 64", "16, 64", "17 rows, but a tile has 1 to 16"),
        ("0, 64", "1, 64", "0 rows"),
        ("%m, 68", "%m, 64", "68 bytes per row, but a tile has 1 to 64"),
        ("0, 0", "1, 4", "raises #UD"),
        ("8, 30", "8, 32", "no multiple of 4"),
    ],
)
def test_a_managed_shape_is_invalid(faulty, clean, words):
    body = "%t = Load({0}, %p, 64)\nStore({0}, %q, 64, %t)"
    only(module(body.format(faulty)), "tile-shape-invalid", words)
    assert found(module(body.format(clean))) == []


def test_only_tilezero_takes_a_ragged_tile():
    only(module("configure(@cfg)\nload(0, %p, 64)", constant((4, 30))), "tile-shape-invalid")
    assert found(module("configure(@cfg)\nzero(0)", constant((4, 30)))) == []


def test_start_row_counts_for_the_first_instruction_alone():
    late = constant((4, 64), other=[(1, 4)])
    only(module("configure(@cfg)\nload(0, %p, 64)", late), "tile-shape-invalid", "start_row is 4")
    assert found(module("configure(@cfg)\nzero(0)\nload(0, %p, 64)", late)) == []
    assert (
        found(module("configure(@cfg)\nload(0, %p, 64)", constant((4, 64), other=[(1, 3)]))) == []
    )


@pytest.mark.parametrize(
    ("shapes", "words"),
    [
        (((9, 32), (8, 48), (12, 32)), "C (tmm0) has 9 rows but A (tmm1) has 8 rows"),
        (((8, 32), (8, 48), (12, 36)), "C (tmm0) has 32 bytes per row but B (tmm2) has 36"),
        (((8, 32), (8, 48), (16, 32)), "B (tmm2) has 16 rows; K = 48 bytes needs 12"),
    ],
)
def test_numbered_shapes_disagree(shapes, words):
    body = "configure(@cfg)\ndot(0, 1, 2)\ndot(0, 1, 2)"
    only(module(body, constant(*shapes)), "dot-shape-mismatch", words, "#UD")
    assert found(module(body, constant((8, 32), (8, 48), (12, 32)))) == []


MULTIPLY = """
    %rows = {}
    %z = Zero(%m, 64)
    %a = Load(%m, %k, %p, 64)
    %b = Load(%rows, 64, %p, 64)
    %d = Dot(%m, 64, %k, %z, %a, %b)
"""


@pytest.mark.parametrize(
    "rows", ["add i16 %k, 0", "lshr i16 %k, 1", "udiv i16 %k, 8", "shl i16 %k, 2"]
)
def test_no_run_time_value_makes_the_shapes_agree(rows):
    only(module(MULTIPLY.format(rows)), "dot-shape-mismatch", "needs %k/4")


@pytest.mark.parametrize(
    "rows",
    [
        "lshr i16 %k, 2",
        "sdiv i16 %k, 4",
        "sub i16 %k, 48",
        "add i16 %m, 0",
        "add i16 3, 4",
        "udiv i16 %k, 3",
    ],
)
def test_some_run_time_value_might(rows):
    assert found(module(MULTIPLY.format(rows))) == []


def test_a_wrong_k_alone_is_no_fault_of_the_processor():
    body = "%z = Zero(8, 64)\n%a = Zero(8, 64)\n%b = Zero(16, 64)\n%d = Dot(8, 64, 32, %z, %a, %b)"
    assert only(module(body), "dot-shape-mismatch", "ignores K").severity is Severity.WARNING


def test_a_shape_is_followed_through_casts_and_phis_but_not_through_memory():
    body = """
        %z = Zero(8, 64)
        %a = Zero(8, 32)
        %b = Zero(16, 64)
        %v = Vector(%b)
        store <256 x i32> %v, ptr %p
        br label %next
        next:
        %w = {}
        %t = Tile(%w)
        %d = Dot(8, 64, 32, %z, %a, %t)
    """
    only(module(body.format("phi <256 x i32> [ %v, %entry ]")), "dot-shape-mismatch")
    assert found(module(body.format("load <256 x i32>, ptr %p"))) == []


def test_dot_same_tile():
    only(module("dot(0, 1, 0)"), "dot-same-tile", "C and B are both tmm0")
    assert found(module("dot(0, 1, 2)")) == []
    body = (
        "%z = Zero(16, 64)\n%v = {}\n%a = Tile(%v)\n%b = Tile(%v)\n%d = Dot(16, 64, 64, %z, %a, %b)"
    )
    only(module("%t = Zero(16, 64)\n" + body.format("Vector(%t)")), "dot-same-tile", "A and B")
    assert found(module(body.format("load <256 x i32>, ptr %p"))) == []


@pytest.mark.parametrize(
    ("before", "after", "is_lost"),
    [
        ("load(0, %p, 64)", "store(0, %q, 64)", True),
        ("dot(0, 1, 2)\nrelease()", "dot(0, 1, 2)", True),
        ("load(0, %p, 64)\nstore(0, %q, 64)", "store(0, %q, 64)", False),
        ("load(0, %p, 64)", "zero(0)\nstore(0, %q, 64)", False),
        ("zero(0)", "dot(0, 1, 2)", False),
        ("load(0, %p, 64)\ncall void @opaque()", "store(0, %q, 64)", False),
        (
            "br i1 %c, label %x, label %y\nx:\nload(0, %p, 64)\nbr label %y\ny:",
            "store(0, %q, 64)",
            True,
        ),
    ],
)
def test_tile_data_lost(before, after, is_lost):
    text = module(f"{before}\nconfigure(@cfg)\n{after}", THREE)
    assert rules(text) == ["amx/tile-data-lost"] * is_lost


@pytest.mark.parametrize(
    ("offset", "stride", "words"),
    [
        (0, 64, None),
        (1, 64, "bytes 1 to 256"),
        (0, 65, "bytes 0 to 258"),
        (192, 0, None),
        (192, -64, None),
        (128, -64, "bytes -64 to 191"),
        ("%n", 64, None),
        ("%n", 128, "spans 448 bytes"),
        (192, "%n", None),
        (200, "%n", "bytes 200 to 263"),
    ],
)
def test_an_access_must_fit_its_object(offset, stride, words):
    text = module(f"""
        %n = zext i16 %m to i64
        %buffer = alloca [256 x i8]
        %at = getelementptr i8, ptr %buffer, i64 {offset}
        %t = Load(4, 64, %at, {stride})
    """)
    if words:
        only(text, "tile-out-of-bounds", words, "%buffer, which has 256")
    else:
        assert found(text) == []


def test_a_tile_must_fit_its_vector():
    unpack = (
        "%t = Zero({}, 16)\n%v = call <16 x i32> @llvm.x86.cast.tile.to.vector.v16i32(x86_amx %t)"
    )
    only(module(unpack.format(5)), "tile-out-of-bounds", "takes 80 bytes", "writes past")
    assert found(module(unpack.format(4))) == []
    pack = """
        %v = load <16 x i32>, ptr %p
        %t = call x86_amx @llvm.x86.cast.vector.to.tile.v16i32(<16 x i32> %v)
        Store({}, 16, %q, 64, %t)
    """
    only(module(pack.format(5)), "tile-out-of-bounds", "reads past")
    assert found(module(pack.format(4))) == []


def test_a_store_disagrees_with_the_definition():
    body = "%more = add i16 %m, {}\n%t = Zero(%m, 64)\nStore(%more, 64, %p, 64, %t)"
    only(module(body.format(1)), "tile-shape-conflict", "as (%m+1)×64", "defined as %m×64")
    assert found(module(body.format(0))) == []


@pytest.mark.parametrize("through", ["x86_amx", "vectors", "vectors that are only stored"])
def test_a_phi_merges_two_shapes(through):
    body = """
        %x = Zero(8, 64)
        %xv = Vector(%x)
        br i1 %c, label %other, label %join
        other:
        %y = Zero({}, 64)
        %yv = Vector(%y)
        br label %join
        join:
    """ + {
        "x86_amx": "%t = phi x86_amx [ %x, %entry ], [ %y, %other ]",
        "vectors": "%v = phi <256 x i32> [ %xv, %entry ], [ %yv, %other ]\n%t = Tile(%v)\nStore(8, 64, %p, 64, %t)",
    }.get(
        through,
        "%v = phi <256 x i32> [ %xv, %entry ], [ %yv, %other ]\nstore <256 x i32> %v, ptr %p",
    )
    assert found(module(body.format(8))) == []
    if "stored" in through:
        assert found(module(body.format(4))) == []
    else:
        only(module(body.format(4)), "tile-shape-conflict", "8×64 from %entry but 4×64 from %other")


C, A, B = (8, 32), (8, 48), (12, 32)
GROUP = """
    preconfigure(@cfg)
    %a = Load(8, 48, %p, 64)
    %b = Load(12, 32, %p, 64)
    %z = Load(8, 32, %q, 64)
    %d = Dot(8, 32, 48, %z, %a, %b)
    Store(8, 32, %q, 64, %d)
"""


def test_slots_follow_the_operands():
    assert found(module(GROUP, constant(C, A, B, C))) == []
    assert found(module(GROUP, constant(C, A, B))) == []
    only(
        module(GROUP, constant(A, B, C, C)), "preconfig-mismatch", "slot 1 has 12 rows but A has 8"
    )
    only(module(GROUP, constant(C, A, B, B)), "preconfig-mismatch", "slot 3", "the result")
    only(module(GROUP, constant(C, A, B, palette=0)), "preconfig-mismatch", "palette 0")
    only(module(GROUP, constant(C, A, B, other=[(60, 1)])), "config-invalid")


def test_a_copy_has_one_slot():
    body = "preconfigure(@cfg)\n%t = Load(8, 48, %p, 64)\nStore(8, 48, %q, 64, %t)"
    only(module(body, constant(C)), "preconfig-mismatch", "32 bytes per row but %t has 48")
    assert found(module(body, constant(A))) == []


def test_a_tile_crosses_a_configuration_only_if_every_path_loads_one():
    body = """
        preconfigure(%p)
        %t = Zero(8, 64)
        br i1 %c, label %again, label %{}
        again:
        preconfigure(%q)
        br label %use
        use:
        Store(8, 64, %p, 64, %t)
    """
    only(module(body.format("again")), "tile-live-across-config", "%t holds zeros")
    assert found(module(body.format("use"))) == []


def test_a_tile_that_each_round_defines_again_crosses_nothing():
    body = """
        br label %loop
        loop:
        preconfigure(%p)
        %t = Zero(8, 64)
        Store(8, 64, %p, 64, %t)
        br i1 %c, label %loop, label %done
        done:
    """
    assert found(module(body)) == []


def test_mixed_tile_apis():
    only(module("%t = Zero(8, 64)\nzero(0)"), "mixed-tile-apis", "numbered tiles")
    only(module("configure(%p)\n%t = Zero(8, 64)"), "mixed-tile-apis", "plain ldtilecfg")
    assert found(module("%t = Zero(8, 64)\nrelease()")) == []


@pytest.mark.parametrize(
    ("attributes", "missing"),
    [
        ("", "+amx-int8"),
        ('"target-features"="+amx-tile"', "+amx-int8"),
        ('"target-cpu"="sapphirerapids" "target-features"="-amx-tile"', "+amx-int8"),
        ('"target-features"="+amx-int8"', None),
        ('"target-cpu"="sapphirerapids"', None),
        ('"target-cpu"="not-yet-made"', None),
    ],
)
def test_target_feature_missing(attributes, missing):
    text = module("dot(0, 1, 2)", attributes=attributes)
    if missing:
        only(text, "target-feature-missing", missing)
        assert found("; RUN: llc -mtriple=x86_64 -mattr=+amx-int8 < %s\n" + text) == []
    else:
        assert found(text) == []
