"""Cycles against LLVM's, and dominators against their definition, on random graphs."""

import re

from convergence.shapes import dominators, facts, random_graph, seeded, skeleton
from support.programs import run


def printed_cycles(report):
    """Each as its depth, header, entries and blocks."""
    found = re.findall(r"depth=(\d+): entries\((.*?)\)(.*)", report)
    return {
        (
            int(depth),
            entries.split()[0],
            frozenset(entries.split()),
            frozenset(f"{entries} {rest}".split()),
        )
        for depth, entries, rest in found
    }


def our_cycles(function):
    def names(blocks):
        return frozenset(block.name[1:] for block in blocks)

    return {
        (each.depth, each.header.name[1:], names(each.entries), names(each.blocks()))
        for each in function.cycles
    }


def test_cycles_are_those_of_llvm():
    graphs = [random_graph(rng, reducible=rng.random() < 0.3, most=20) for rng in seeded(600, 5000)]
    texts = [skeleton(graph, f"f{number}") for number, graph in enumerate(graphs)]
    printed = run("opt", "-disable-output", "-passes=print<cycles>", stdin="".join(texts)).stderr
    irreducible = 0
    reports = printed.split("CycleInfo for function")[1:]
    for number, (text, report) in enumerate(zip(texts, reports, strict=True)):
        function = facts(text, f"f{number}").function
        assert our_cycles(function) == printed_cycles(report), text
        assert all(len(each.entries) == len(set(each.entries)) for each in function.cycles), text
        irreducible += any(not each.is_reducible for each in function.cycles)
    assert irreducible > len(texts) / 10


def test_a_block_dominates_what_cannot_be_reached_without_it():
    for rng in seeded(400, 5000):
        graph = random_graph(rng, reducible=False, most=25)
        function = facts(skeleton(graph)).function
        blocks, cfg = function.blocks, function.cfg
        ours = {
            below.index: {each.index for each in blocks if cfg.dominates(each, below)}
            for below in cfg.reachable
        }
        assert ours == dominators(graph), graph


def test_a_nest_deeper_than_pythons_stack():
    depth = 3000
    graph = [[n + 1] for n in range(depth + 1)] + [[depth - n, depth + n + 2] for n in range(depth)]
    function = facts(skeleton([*graph, []])).function
    assert function.cycles.innermost(function.blocks[depth]).depth == depth
    assert function.cfg.dominates(function.blocks[1], function.blocks[-1])
