"""Random control-flow graphs, and the parsed form of generated text."""

import os
import random

from lanelens import Settings, Snapshot

FULL_SIZE = bool(os.environ.get("LANELENS_FULL_SIZE"))
OURS_ALONE = Settings().overridden({"llvm": {"verify": False}})


def seeded(quick, full):
    """One generator for each case, so that a failing seed can be run alone."""
    return [random.Random(seed) for seed in range(full if FULL_SIZE else quick)]


def random_graph(rng, *, reducible, most=12):
    """The successors of each block. Block 0 is the entry; others may be unreachable."""
    count = rng.randint(1, most)
    successors = [[] for _ in range(count)]
    for block in range(1, count):
        if rng.random() < 0.95:
            successors[rng.randint(max(0, block - 2), block - 1)].append(block)
    for block in range(count - 1):
        if rng.random() < (0.3 if successors[block] else 0.8):
            successors[block].append(rng.randint(block + 1, count - 1))
    above = dominators(successors)
    for block in range(1, count):
        targets = sorted(above.get(block, {0}) - {0}) if reducible else range(1, count)
        if targets and rng.random() < 0.35:
            successors[block].append(rng.choice(targets))
    for each in successors:
        rng.shuffle(each)
    return successors


def reachable(successors, without=None):
    found, pending = set(), [0]
    while pending:
        if (block := pending.pop()) not in found and block != without:
            found.add(block)
            pending += successors[block]
    return found


def dominators(successors):
    """By the definition: a block dominates what cannot be reached without it."""
    live = reachable(successors)
    spared = {block: reachable(successors, block) for block in live}
    return {block: {each for each in live if block not in spared[each]} for block in live}


def terminator(targets, condition="%c", selector="%n"):
    labels = [f"label %b{each}" for each in targets]
    if len(labels) < 2:
        return f"br {labels[0]}" if labels else "ret void"
    if len(labels) == 2:
        return f"br i1 {condition}, {labels[0]}, {labels[1]}"
    cases = " ".join(f"i32 {value}, {label}" for value, label in enumerate(labels[1:]))
    return f"switch i32 {selector}, {labels[0]} [ {cases} ]"


def skeleton(successors, name="f"):
    blocks = "".join(f"b{n}:\n  {terminator(each)}\n" for n, each in enumerate(successors))
    return f"define void @{name}(i1 %c, i32 %n) {{\n{blocks}}}\n"


def facts(text, name="f"):
    return Snapshot(text, OURS_ALONE).subjects().require(name).fn
