"""Sources whose functions are named `bad_...` or `ok_...`, compiled as their first lines say."""

import re

import pytest

from lanelens import Settings, Severity, Snapshot
from support.programs import run


def each_build(paths):
    builds = [
        pytest.param(path, [*flags.split(), level], id=f"{path.name}-{number}{level}")
        for path in sorted(paths)
        for number, flags in enumerate(re.findall(r"^// flags: (.*)", path.read_text(), re.M))
        for level in ("-O0", "-O2")
    ]
    return pytest.mark.parametrize(("path", "flags"), builds)


def check_build(path, flags):
    """Each `bad_` function gets an error or a warning, and no other does."""
    text = run("clang", "-w", *flags, "-S", "-emit-llvm", "-o", "-", path).stdout
    owners, owner = [], None
    for line in text.split("\n"):
        if header := re.match(r"define [^@]*@(\S+?)\(", line):
            found = re.match(r"(?:__clang_ocl_kern_imp_|_Z\d+)?((?:bad|ok)_[a-z0-9_]+)", header[1])
            owner = found[1] if found else header[1]
        owners.append(owner)
    findings = Snapshot(text, Settings().overridden({"llvm": {"verify": False}})).findings()
    loud = {
        owners[each.range.line - 1]: each.message
        for each in findings
        if each.severity <= Severity.WARNING or each.rule.startswith("internal/")
    }
    bad = {each for each in owners if each and each.startswith("bad_")}
    assert bad
    assert {name: loud.get(name, "nothing") for name in bad ^ loud.keys()} == {}
    return findings
