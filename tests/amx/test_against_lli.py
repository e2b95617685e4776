"""Every byte that the dataflow claims to know must be the one that a real run has there."""

import os
import re

import pytest

from amx.compiled import compile_source
from amx.random_kernels import programs
from lanelens import Snapshot
from lanelens.amx.flow.walk import trace_of
from support.programs import run

BATCHES = int(os.environ.get("LANELENS_AMX_BATCHES", "2"))
FUNCTIONS = 40


def claims(text):
    """By site, the bytes said to be known at each of its `ldtilecfg`s that can run.

    A function is left out if the optimiser has parted one of them from its site's number.
    """
    subjects, found = Snapshot(text).subjects(), {}
    for number in range(FUNCTIONS):
        fn = subjects.require(f"f{number}").fn
        own = {}
        for step in trace_of(fn).steps:
            call = step.site.instruction
            mark = fn.function.text[call.block.start : call.start].rpartition("@llvm.prefetch")[2]
            site = re.match(r"[^\n]*inttoptr \(i64 (\d+)", mark)
            known = [step.loaded.field(offset).number for offset in range(64)]
            own.setdefault(site and site[1], []).append(known)
        found |= {} if None in own else own
    return found


@pytest.mark.parametrize("seed", range(BATCHES))
def test_known_bytes_are_those_of_every_run(seed):
    analysed, runnable = programs(seed, FUNCTIONS)
    native = run("clang", "-xc", "-", "-w", "-S", "-emit-llvm", "-o-", stdin=runnable).stdout
    seen = {}
    for line in run("lli", "-O0", stdin=native).stdout.splitlines():
        site, data = line.split()
        seen.setdefault(site, set()).add(bytes.fromhex(data))

    unoptimised = compile_source(analysed, ".c", "-O0")
    promoted = run("opt", "-S", "-passes=sroa", stdin=unoptimised.replace(" optnone", "")).stdout
    optimised = compile_source(analysed, ".c", "-O2")
    for text in (unoptimised, promoted, optimised):
        found = claims(text)
        if text is not optimised:
            assert set(seen) <= set(found), "an ldtilecfg that runs was taken for unreachable"
        sites = [site for site in seen if site in found]
        for site in sites:
            for data in seen[site]:  # Unrolling makes several copies of a site.
                assert any(agrees(each, data) for each in found[site]), f"{site}: {list(data)}"
        known = sum(byte is not None for site in sites for byte in found[site][0])
        assert known > 64 * len(seen) // 5, "too little is known for this test to mean much"


def agrees(known, data):
    return all(byte in (None, actual) for byte, actual in zip(known, data, strict=True))
