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
    """For each `ldtilecfg` that can run, its site's number and the bytes said to be known."""
    subjects = Snapshot(text).subjects()
    for number in range(FUNCTIONS):
        fn = subjects.require(f"f{number}").fn
        for step in trace_of(fn).steps:
            before = fn.function.text[: step.site.instruction.start].rpartition("@llvm.prefetch")[2]
            site = re.match(r"[^\n]*inttoptr \(i64 (\d+)", before)
            known = [step.loaded.field(offset).number for offset in range(64)]
            yield site and site[1], known


@pytest.mark.parametrize("seed", range(BATCHES))
def test_known_bytes_are_those_of_every_run(seed):
    analysed, runnable = programs(seed, FUNCTIONS)
    native = run("clang", "-xc", "-", "-w", "-S", "-emit-llvm", "-o-", stdin=runnable).stdout
    seen = {}
    for line in run("lli", "-O0", stdin=native).stdout.splitlines():
        site, data = line.split()
        seen.setdefault(site, set()).add(bytes.fromhex(data))

    # Unoptimised, each site is one instruction, so its claim must hold for all of its runs.
    unoptimised = compile_source(analysed, ".c", "-O0")
    promoted = run("opt", "-S", "-passes=sroa", stdin=unoptimised.replace(" optnone", "")).stdout
    for text in (unoptimised, promoted):
        found = dict(claims(text))
        assert set(seen) <= set(found), "an ldtilecfg that runs was taken for unreachable"
        for site, runs in seen.items():
            for data in runs:
                assert agrees(found[site], data), f"site {site}: {found[site]} but {list(data)}"
        known = sum(byte is not None for site in seen for byte in found[site])
        assert known > 64 * len(seen) // 4, "too little is known for this test to mean much"


def agrees(known, data):
    return all(byte in (None, actual) for byte, actual in zip(known, data, strict=True))
