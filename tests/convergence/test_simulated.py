"""Findings and verdicts on generated kernels, against a simulator that runs each thread alone."""

import re
from collections import Counter

import pytest

from convergence import simulator
from convergence.programs import HEADER, condition, kernel, statements
from convergence.shapes import OURS_ALONE, seeded
from lanelens import Snapshot
from lanelens.convergence.barriers.faults import Kind
from lanelens.convergence.barriers.search import barrier_faults
from lanelens.convergence.meetings.verdicts import verdicts
from support.programs import run


def inputs_of(*runs):
    """What a witness read. The rest may be anything."""
    read = {node.detail.index: value for each in runs for node, value in each.arguments.items()}
    start = runs[0].kernel.objects[1].address
    memory = {at - start: value for each in runs for at, (_, value) in each.memory.items()}
    return read.get(2, 9), read.get(3, 9), lambda offset: memory.get(offset, 9)


def some_inputs(rng, count):
    for _ in range(count):
        numbers = [rng.choice([0, 1, 2, 3, 16, 17, 32, 40, 64, 100, 2**32 - 1]) for _ in range(66)]
        yield numbers[64], numbers[65], lambda offset, numbers=numbers: numbers[offset // 4]


def optimised(text, passes):
    return run("opt", "-S", f"-passes={passes}", stdin=text).stdout


@pytest.mark.parametrize("passes", ["verify", "default<O2>"])
def test_each_finding_is_a_fault_and_most_faults_are_found(passes):
    rngs, tally = seeded(40, 1000), Counter()
    bodies = [statements(rng, ["barrier", "barrier", "shuffle", "warp"]) for rng in rngs]
    text = HEADER + "".join(kernel(f"k{number}", body) for number, body in enumerate(bodies))
    subjects = Snapshot(optimised(text, passes), OURS_ALONE).subjects()
    written = Snapshot(text, OURS_ALONE).subjects()
    for number, rng in enumerate(rngs):
        faults = barrier_faults(subjects.require(f"k{number}").fn)
        fn = written.require(f"k{number}").fn  # The fault must not be of the optimiser's making.
        for fault in faults:
            found = simulator.traces(fn, *inputs_of(fault.run))
            holds = (
                simulator.has_divergent_barrier
                if fault.kind is Kind.ABSENT
                else simulator.has_wrong_mask
            )
            assert holds(found), (number, fault.kind, bodies[number])
        is_faulty = faults or any(
            simulator.has_divergent_barrier(found) or simulator.has_wrong_mask(found)
            for found in (
                simulator.traces(fn, *each)
                for each in some_inputs(rng, 3 if len(rngs) < 100 else 12)
            )
        )
        tally["found" if faults else "missed" if is_faulty else "right"] += 1
    print(passes, tally)
    assert tally["right"] > len(rngs) / 5
    assert tally["found"] > 9 * tally["missed"]


def rearranged(rng, body):
    """Each thread makes the same calls as before, but perhaps not with the same others."""
    body, at = list(body), rng.randrange(len(body))
    match body[at], rng.randrange(3):
        case ("if", test, then, otherwise), 0:  # Jump threading.
            body[at:] = [("if", test, then + body[at + 1 :], otherwise + body[at + 1 :])]
        case ("if", (predicate, a, b), then, otherwise), 1 if predicate in ("eq", "ne"):
            body[at] = ("if", ("ne" if predicate == "eq" else "eq", b, a), otherwise, then)
        case ("if", test, then, otherwise), _:
            body[at] = ("if", test, rearranged(rng, then), otherwise)
        case ("for", *limits, inner), 0:
            body[at] = ("for", *limits, rearranged(rng, inner))
        case statement, _:  # Unswitching.
            body[at] = ("if", condition(rng), [statement], [statement])
    return body


_MOVERS = "function(jump-threading,loop-mssa(licm,simple-loop-unswitch<nontrivial>),simplifycfg<hoist-common-insts;sink-common-insts>)"


def module(bodies, has_tokens):
    kernels = (kernel(f"k{n}", body, has_tokens=has_tokens) for n, body in enumerate(bodies))
    return optimised(HEADER + "".join(kernels), "sroa")


@pytest.mark.parametrize(
    ("how", "tokens_before", "tokens_after"),
    [
        ("rearranged", False, False),
        ("rearranged", True, True),
        ("rearranged", True, False),
        ("opt", False, False),
        ("opt", True, True),
        ("opt, blind to convergence", False, False),
    ],
)
def test_no_verdict_on_meetings_is_contradicted(how, tokens_before, tokens_after):
    rngs, tally = seeded(25, 400), Counter()
    bodies = [[*statements(rng, ["sum"]), ("sync", "sum", 0)] for rng in rngs]
    before = module(bodies, tokens_before)
    if how == "rearranged":
        after = module(list(map(rearranged, rngs, bodies)), tokens_after)
    else:
        after = optimised(
            before if how == "opt" else before.replace(" convergent", " cold"), _MOVERS
        )
        after = re.sub(r"\bcold\b", "convergent", after)
    subjects = Snapshot(after, OURS_ALONE, scalar=Snapshot(before, OURS_ALONE)).subjects()
    for number, rng in enumerate(rngs):
        for verdict in verdicts(subjects.require(f"k{number}").fn):
            sides, witness = (verdict.pair.src, verdict.pair.tgt), verdict.witness
            inputs = (
                [inputs_of(witness.src.run, witness.tgt.run)]
                if witness
                else some_inputs(rng, 2 if len(rngs) < 100 else 6)
            )
            results = [
                [simulator.meetings(simulator.traces(fn, *each)) for fn in sides] for each in inputs
            ]
            differs = any(src != tgt for src, tgt in results)
            assert not verdict.is_broken
            assert verdict.doubt or differs == bool(witness), (number, bodies[number])
            tally[
                "mismatch" if witness else f"unknown, {differs=}" if verdict.doubt else "equivalent"
            ] += 1
    print(how, tokens_before, tokens_after, tally)
    assert tally["equivalent"] > len(rngs) / 3
    assert tally["mismatch"] or how == "opt"
