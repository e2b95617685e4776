"""The table of intrinsics, against what LLVM does with the same declarations."""

import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from lanelens.editing.intrinsics import instances
from lanelens.ir.index import TypeTable
from lanelens.ir.intrinsics import lookup, names
from lanelens.ir.parser import parse_signature, read_type
from lanelens.ir.span import Span
from support.programs import program, run


def read(text):
    return read_type(text, TypeTable({}))


@pytest.mark.parametrize(
    ("callee", "name"),
    [
        ("@llvm.smin.v4i32", "llvm.smin"),
        ("@llvm.smin", "llvm.smin"),
        ('@"llvm.\\73min.i8"', "llvm.smin"),
        ("@llvm.memcpy.inline.p0.p0.i64", "llvm.memcpy.inline"),
        ("@llvm.memcpy.element.p0", None),
        ("@llvm.ppc.altivec.vsldbi", "llvm.ppc.altivec.vsldbi"),
        ("@llvm.ppc.altivec.vsldbi.p10", None),
        ("@llvm.amdgcn.interp.inreg.p10", "llvm.amdgcn.interp.inreg.p10"),
        ("@llvm.trap.i32", None),
        ("@llvm.smi", None),
        ("@llvm.sminx.i32", None),
        ("@llvm.", None),
        ("@llvm.zzz", None),
        ("@smin", None),
    ],
)
def test_a_name_is_found_as_llvm_finds_it(callee, name):
    assert getattr(lookup(callee), "name", None) == name


def test_attributes():
    memcpy = lookup("@llvm.memcpy.p0.p0.i64")
    assert memcpy.attributes.get("memory") == "argmem: readwrite"
    assert memcpy.parameter_attributes[1].get("captures") == "none"
    assert ["immarg" in each for each in memcpy.parameter_attributes] == [False] * 3 + [True]
    assert lookup("@llvm.scmp.v4i8.v4i32").result_attributes.get("range") == "i8 -1, 2"
    assert "range" not in lookup("@llvm.scmp").result_attributes


@pytest.mark.parametrize(
    ("callee", "written", "message"),
    [
        ("llvm.smin", "i8 (i8, i8)", None),
        ("llvm.smin", "i8 (i8, i16)", "argument 2 of '@llvm.smin' must be i8, not i16"),
        ("llvm.smin", "i8 (i8)", "'@llvm.smin' takes 2 arguments, not 1"),
        ("llvm.smin", "i8 (i8, i8, ...)", "'@llvm.smin' is not variadic"),
        ("llvm.trap", "i8 ()", "'@llvm.trap' returns void, not i8"),
        ("llvm.vector.reduce.add", "i8 (i8)", "argument 1 of '@llvm.vector.reduce.add' must be a vector, not i8"),
        ("llvm.sadd.with.overflow", "{i8, i8} (i8, i8)", "field 1 of the result of '@llvm.sadd.with.overflow' must be i1, not i8"),
    ],
)  # fmt: skip
def test_a_misfit_says_what_is_wanted(callee, written, message):
    assert getattr(lookup(callee).misfit(read(written)), "message", None) == message


def test_signatures_and_attributes_agree_with_llvm():
    """LLVM gives a declaration its attributes only if the signature matches."""
    rng = random.Random(1)
    spellings = ["i8", "i32", "float", "ptr", "ptr addrspace(1)", "<8 x i32>", "<8 x i16>"]
    spellings += ["<8 x float>", "<8 x half>", "<8 x ptr addrspace(1)>", "<vscale x 8 x i32>"]
    at_hand = list(map(read, spellings))
    declared = {}
    for name, target in names():
        intrinsic = lookup(name)
        # These are upgraded, by their names or by their types, before they are matched.
        if re.match(
            r"llvm\.(dbg|x86|arm|aarch64\.(sve|neon)\.(bf|ld|st|fadd|addp)|wasm|nvvm\.(tcgen05|cp|mapa)|lifetime|masked)",
            name,
        ):
            continue
        if (target and rng.random() < 0.8) or not intrinsic.attributes.entries:
            continue
        rng.shuffle(at_hand)
        if instance := next(instances(intrinsic, None, at_hand), None):
            parameters = list(instance.parameters)
            if intrinsic.parameters and rng.random() < 0.5:
                parameters[rng.randrange(len(intrinsic.parameters))] = rng.choice(spellings)
            declared[name] = f"declare {instance.result} {instance.name}({', '.join(parameters)})"
    printed = run("opt", "-S", "-disable-verify", stdin="\n".join(declared.values())).stdout
    groups = dict(re.findall(r"^attributes (#\d+) = { (.*) }$", printed, re.MULTILINE))
    verdicts = []
    for line in re.findall(r"^declare .*", printed, re.MULTILINE):
        line = re.sub(r"#\d+$", lambda group: groups[group[0]], line)  # noqa: PLW2901
        signature = parse_signature(line, Span(0, len(line)), TypeTable({}))
        intrinsic = lookup(signature.name)
        verdicts.append(intrinsic.misfit(signature.type) is None)
        assert verdicts[-1] == bool(signature.attributes.entries), line
        if verdicts[-1]:
            assert signature.attributes == intrinsic.attributes, line
            assert signature.result_attributes == intrinsic.result_attributes, line
            given = tuple(each.attributes for each in signature.arguments)
            assert given == intrinsic.parameter_attributes, line
    assert min(verdicts.count(True), verdicts.count(False)) > 500


def test_the_table_is_up_to_date():
    program("llvm-config-22")
    script = Path(__file__).parents[2] / "scripts/generate_signatures.py"
    assert subprocess.run([sys.executable, script, "--check"], check=False).returncode == 0
