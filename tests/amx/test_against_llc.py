"""LLVM judges the table of intrinsics, and the rules that say what llc does."""

import re

import pytest

from amx.writing import ARGUMENTS, FEATURES, found, function, module
from lanelens.amx.intrinsics import FORMS, Kind
from support.programs import run
from support.text import rules

FIRST = "%first = Load(16, 64, %p, 64)\nStore(16, 64, %q, 64, %first)\n"
USE = "\n%t = Zero(%rows, 64)\nStore(%rows, 64, %q, 64, %t)\n"
LOAD = "%rows = load i16, ptr %p"


def llc(text, level="-O2"):
    return run("llc", level, "-mtriple=x86_64", stdin=text, check=False)


def shapes(count):
    return "".join(
        f"%t{n} = Zero({n}, 64)\nStore({n}, 64, %q, 64, %t{n})\n" for n in range(1, count + 1)
    )


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        (FIRST + LOAD + USE, "shape-defined-late"),
        (
            FIRST + "%wide = load i32, ptr %p\n%rows = trunc i32 %wide to i16" + USE,
            "shape-defined-late",
        ),
        (FIRST + "%rows = call i16 %p()" + USE, "shape-defined-late"),
        (
            f"{FIRST}br i1 %c, label %x, label %y\nx:\n{LOAD}{USE}br label %y\ny:",
            "shape-defined-late",
        ),
        (f"{LOAD}\n{FIRST}{USE}", None),
        (f"br label %x\nx:\n{LOAD}{USE}br i1 %c, label %x, label %y\ny:", None),
        (f"br i1 %c, label %x, label %y\nx:\n{FIRST}ret void\ny:\n{LOAD}{USE}", None),
        (shapes(9), "too-many-shapes"),
        (shapes(8), None),
        (
            FIRST
            + "%z = Zero(16, 64)\n%t = select i1 %c, x86_amx %first, x86_amx %z\nStore(16, 64, %q, 64, %t)",
            "tile-value-unsupported",
        ),
        ("%t = load x86_amx, ptr %p\nStore(16, 64, %q, 64, %t)", "tile-value-unsupported"),
        (FIRST + "store x86_amx %first, ptr %p", "tile-value-unsupported"),
        (FIRST, None),
    ],
)
def test_llc_stops_exactly_where_a_rule_says_so(body, rule):
    assert rules(module(body)) == ([f"amx/{rule}"] if rule else [])
    assert (llc(module(body)).returncode != 0) == bool(rule)


@pytest.mark.parametrize("body", [FIRST + LOAD + USE, shapes(9)])
def test_unoptimised_code_has_neither_limit(body):
    text = module(body, attributes=f"noinline optnone {FEATURES}")
    assert found(text) == []
    assert llc(text, "-O0").returncode == 0


def test_late_arithmetic_is_not_proved_to_stop_llc():
    [finding] = found(module(FIRST + "%rows = add i16 %m, 1" + USE))
    assert "may stop" in finding


def test_a_managed_function_ends_with_tilerelease():
    for level in ("-O0", "-O2"):
        assert "tilerelease" in llc(module(FIRST), level).stdout


def call_of(name):
    intrinsic, parts = FORMS[name]
    is_managed = name.endswith(".internal")
    tiles = iter(
        ["x86_amx %x", "x86_amx %y", "x86_amx %z"] if is_managed else ["i8 0", "i8 1", "i8 2"]
    )
    spelt = {
        "p": "ptr %p",
        "s": "i64 64",
        "i": "i32 1",
        "m": "i16 16",
        "n": "i16 64",
        "k": "i16 64",
    }
    result = (
        "x86_amx" if is_managed and intrinsic.kind in (Kind.ZERO, Kind.LOAD, Kind.DOT) else "void"
    )
    if intrinsic.kind is Kind.ROW:
        rows = {
            "movrow": "16 x i32",
            "d2ps": "16 x float",
            "bf16": "32 x bfloat",
            "ph": "32 x half",
        }
        result = next(f"<{of}>" for part, of in rows.items() if part in name)
    arguments = ", ".join(next(tiles) if part == "t" else spelt[part] for part in parts)
    inputs = "%x = Zero(16, 64)\n%y = Zero(16, 64)\n%z = Zero(16, 64)\n" if is_managed else ""
    return f"{inputs}call {result} {name}({arguments})"


def test_every_intrinsic_compiles_with_its_feature_alone():
    names = [name for name in FORMS if name != "@llvm.x86.ldtilecfg.internal"]
    text = ""
    for index, name in enumerate(names):
        feature = FORMS[name][0].feature
        flags = f"+{feature}" + (",+avx10.2" if feature == "amx-avx512" else "")
        text += function(call_of(name), f"f{index}", f'"target-features"="{flags}"', ARGUMENTS)
    assert found(text) == []
    done = llc(text)
    assert done.returncode == 0, done.stderr
    assert "callq" not in done.stdout, "a name that LLVM does not know became a call"


@pytest.mark.parametrize(
    "cpu",
    [
        "x86-64-v4",
        "icelake-server",
        "sapphirerapids",
        "emeraldrapids",
        "graniterapids",
        "graniterapids-d",
        "diamondrapids",
    ],
)
def test_each_processor_has_the_features_that_clang_gives_it(cpu):
    flags = ("--target=x86_64", f"-march={cpu}", "-xc", "-", "-S", "-emit-llvm", "-o-")
    given = set(re.findall(r"\+(amx-\w+)", run("clang", *flags, stdin="void f(void) {}").stdout))
    body = "\n".join(
        call_of(name) for name in FORMS if not name.endswith(("internal", "release", "cfg"))
    )
    said = " ".join(found(module(body, attributes=f'"target-cpu"="{cpu}"')))
    every = {intrinsic.feature for intrinsic, _ in FORMS.values()}
    assert set(re.findall(r"\+(amx-\w+)", said)) == every - given
