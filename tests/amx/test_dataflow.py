"""What is known of a configuration, seen through one that has 17 rows."""

import pytest

from amx.compiled import compile_source
from amx.writing import config_bytes, constant, found, function, module, noted, only
from lanelens import Snapshot
from support.text import rules

BAD = config_bytes((17, 64))
ALLOCATE = f"%l = alloca [64 x i8]\nstore {config_bytes((16, 64))}, ptr %l\n%rows = getelementptr i8, ptr %l, i64 48\n"
SPOIL = "store i8 17, ptr %rows\n"
MASKED = "call void @llvm.masked.store.v2i8.p0(<2 x i8> <i8 {}, i8 0>, ptr %rows, <2 x i1> {})"


@pytest.mark.parametrize(
    "writes",
    [
        SPOIL,
        "store volatile i8 17, ptr %rows",
        "store i32 17, ptr %rows",
        "store <1 x i8> splat (i8 17), ptr %rows",
        MASKED.format(17, "<i1 true, i1 false>"),
        SPOIL + MASKED.format(16, "<i1 false, i1 true>"),
        "store { i8, [3 x i8] } { i8 17, [3 x i8] zeroinitializer }, ptr %rows",
        "call void @llvm.memset.p0.i64(ptr %rows, i8 17, i64 1, i1 false)",
        "call void @llvm.memcpy.p0.p0.i64(ptr %l, ptr @bad, i64 64, i1 false)",
        "%v = load <64 x i8>, ptr @bad\nstore <64 x i8> %v, ptr %l",
        "%v = insertelement <2 x i8> poison, i8 17, i32 1\n%w = shufflevector <2 x i8> %v, <2 x i8> poison, <1 x i32> <i32 1>\nstore <1 x i8> %w, ptr %rows",
        "%slot = alloca ptr\nstore ptr %rows, ptr %slot\n%to = load ptr, ptr %slot\nstore i8 17, ptr %to",
        "%n = mul i32 17, 1\n%b = trunc i32 %n to i8\nstore i8 %b, ptr %rows",
        SPOIL + "call void @opaque()\nstore i8 0, ptr %p",
        SPOIL + "br i1 %c, label %x, label %y\nx:\n" + SPOIL + "br label %y\ny:",
        "br i1 true, label %x, label %y\nx:\n" + SPOIL + "br label %y\ny:",
    ],
)
def test_the_byte_is_known(writes):
    only(
        module(f"{ALLOCATE}{writes}\nconfigure(%l)", f"@bad = constant {BAD}"),
        "config-invalid",
        "17 rows",
    )


@pytest.mark.parametrize(
    "afterwards",
    [
        "call void @takes(ptr %l)",
        "call void @llvm.x86.sttilecfg(ptr %l)",
        'call void asm sideeffect "", "r"(ptr %l)',
        "%at = getelementptr i8, ptr %l, i16 %m\nstore i8 1, ptr %at",
        "store ptr %l, ptr %q\nstore i8 1, ptr %p",
        "%n = ptrtoint ptr %l to i64\ncall void @opaque()",
        "%slot = alloca ptr\nstore ptr %l, ptr %slot\ncall void @takes(ptr %slot)",
        "store(0, %l, 0)",
        "store i8 undef, ptr %rows",
        MASKED.format(16, "<i1 true, i1 false>"),
        "%on = insertelement <2 x i1> zeroinitializer, i1 %c, i32 0\n" + MASKED.format(16, "%on"),
    ],
)
def test_the_byte_may_have_changed(afterwards):
    assert found(module(f"{ALLOCATE}{SPOIL}{afterwards}\nconfigure(%l)")) == []


@pytest.mark.parametrize(
    "afterwards",
    [
        "%to = select i1 %c, ptr %rows, ptr %p\nstore i8 1, ptr %to",
        "br i1 %c, label %x, label %y\nx:\nstore i8 16, ptr %rows\nbr label %y\ny:",
    ],
)
def test_the_byte_is_mended_on_one_path_only(afterwards):
    only(module(f"{ALLOCATE}{SPOIL}{afterwards}\nconfigure(%l)"), "config-invalid", "when %c = 0")


@pytest.mark.parametrize("slip", ["store i8 16, ptr %rws", "stor i8 16, ptr %rows"])
def test_a_slip_may_be_the_store_that_mends_it(slip):
    [rule] = rules(module(f"{ALLOCATE}{SPOIL}{slip}\nconfigure(%l)"))
    assert rule.startswith("syntax/")


@pytest.mark.parametrize(
    ("kind", "is_known"),
    [
        ("constant", True),
        ("linkonce_odr constant", True),
        ("global", False),
        ("weak constant", False),
    ],
)
def test_only_a_final_constant_is_read(kind, is_known):
    assert (
        rules(module("configure(@cfg)", f"@cfg = {kind} {BAD}"))
        == ["amx/config-invalid"] * is_known
    )


def test_a_constant_address_within_a_table():
    table = f"@cfg = constant [2 x [64 x i8]] [{config_bytes((16, 64))}, {BAD}]"
    body = "call void @llvm.x86.ldtilecfg(ptr getelementptr ([64 x i8], ptr @cfg, i64 {}))"
    assert found(module(body.format(0), table)) == []
    only(module(body.format(1), table), "config-invalid")


def test_memory_from_calloc_is_zero():
    body = "%l = call ptr @calloc(i64 1, i64 64)\nstore i8 1, ptr %l\nconfigure(%l)\nzero(0)"
    only(module(body, "declare ptr @calloc(i64, i64)"), "tile-unconfigured", "no tile at all")


def test_the_note_is_on_the_store_that_wrote_the_byte():
    text = module(
        f"{ALLOCATE}{SPOIL}%copy = alloca [64 x i8]\ncall void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %l, i64 64, i1 false)\nconfigure(%copy)"
    )
    assert noted(text, only(text, "config-invalid")) == [SPOIL.strip()]


LOADER = function("configure(%p)", "loader", arguments="ptr %p")


def test_a_fault_that_the_caller_causes_is_reported_at_the_call():
    caller = function("call void @loader(ptr @bad)", "caller", arguments="")
    text = module("call void @caller()", f"@bad = constant {BAD}", LOADER, caller)
    finding = only(text, "config-invalid", "in @loader, as called here")
    assert text.split("\n")[finding.range.line - 1] == "call void @loader(ptr @bad)"
    assert noted(text, finding)[0] == "call void @llvm.x86.ldtilecfg(ptr %p)"


def test_a_callee_that_the_linker_may_replace_is_not_followed():
    weak = LOADER.replace("define", "define weak")
    assert found(module("call void @loader(ptr @bad)", f"@bad = constant {BAD}", weak)) == []


def test_recursion_ends():
    body = "release()\ncall void @f(ptr %p, ptr %q, i1 %c, i16 %m, i16 %k)\nzero(0)"
    assert found(module(body)) == []


def test_an_irreducible_function_keeps_what_holds_within_a_block():
    body = """
        configure(@cfg)
        br i1 %c, label %x, label %y
        x:
        zero(1)
        br label %y
        y:
        {}
        br i1 %c, label %x, label %done
        done:
    """
    assert found(module(body.format(""), constant((16, 64)))) == []
    only(module(body.format("release()\nzero(0)"), constant((16, 64))), "tile-unconfigured")


def test_a_deep_nest_of_loops_keeps_the_configuration():
    depth = 10
    opening = "".join(
        f"br label %head{n}\nhead{n}:\n%i{n} = phi i16 [ 0, %{f'head{n - 1}' if n else 'entry'} ], [ %next{n}, %tail{n} ]\n"
        for n in range(depth)
    )
    closing = "".join(
        f"tail{n}:\n%next{n} = add i16 %i{n}, 1\nbr i1 %c, label %head{n}, label %tail{n - 1}\n"
        for n in reversed(range(depth))
    )
    body = (
        f"configure(@cfg)\n{opening}"
        + "zero(1)\n" * 100
        + f"br label %tail{depth - 1}\n{closing}tail-1:"
    )
    only(module(body, constant((16, 64))), "tile-unconfigured")


def test_filling_data_leaves_time_for_a_configuration_filled_within_loops():
    source = """
        #include "kernel.h"
        static void fill(char *to) {
          for (int i = 0; i < 16; i++) for (int j = 0; j < 64; j++) to[64 * i + j] = 1;
        }
        void kernel(char *a, int n) {
          for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) {
            fill(a), fill(a + 1024);
            config cfg = {1};
            for (int t = 0; t < 8; t++) cfg.rows[t] = 10 + t, cfg.colsb[t] = 64;
            _tile_loadconfig(&cfg);
          }
        }
    """
    only(compile_source(source, ".c", "-O0"), "config-invalid", "tmm7 has 17 rows")


def test_an_edit_to_a_callee_or_a_global_reaches_the_caller():
    helper = function("; nothing yet", "helper", arguments="")
    caller = function("call void @loader(ptr @cfg)\ncall void @helper()", "caller", arguments="")
    subject = Snapshot(module("", constant((16, 64)), LOADER, helper, caller))
    for old, new, expected in [
        ("; nothing yet", "call void @llvm.x86.tilezero(i8 1)", ["amx/tile-unconfigured"]),
        ("\\10", "\\11", ["amx/config-invalid"]),
        ("call void @llvm.x86.ldtilecfg(ptr %p)", "", []),
    ]:
        subject.findings()
        at = subject.text.index(old)
        subject = subject.edit(at, at + len(old), new)
        assert [each.rule for each in subject.findings()] == expected
