"""The scenarios of the talk 'Evolving "convergent"', and both graphs as Graphviz draws them."""

import re

import pytest

from convergence.shapes import facts, seeded
from convergence.token_functions import token_function, verifier_complaint
from lanelens import Snapshot
from lanelens.convergence.graphs.paths import MAX_STEPS, default_paths, given_paths
from lanelens.convergence.instances import Certainty, simulate
from lanelens.core.analysis import RequestError
from support.cases import EXAMPLES
from support.programs import lanelens, llvm_accepts, render


def example(name):
    return (EXAMPLES / f"{name}.ll").read_text()


def instances(name, function, *paths):
    """By the name of each call, its instances in the order that they first run."""
    fn = facts(example(f"convergence/{name}"), function)
    chosen = given_paths(fn, [each.split() for each in paths]) if paths else default_paths(fn)
    found = {}
    for each in dict.fromkeys(
        i for trace in simulate(fn, chosen) for _, here in trace for i in here
    ):
        found.setdefault(each.operation.call.name, []).append(each)
    return found


def groups(*scenario):
    return {name: [each.threads for each in found] for name, found in instances(*scenario).items()}


def test_tight_and_late_reconvergence():
    paths = "a b left c d", "a b right c d", "a d"
    everyone = [[0, 1, 2]]
    assert groups("reconvergence", "tight", *paths) == {
        "%all": everyone,
        "%inner": [[0, 1]],
        "%outer": everyone,
    }
    assert groups("reconvergence", "late", *paths) == {"%all": everyone, "%outer": everyone}


def test_continue_and_nested_loops_group_the_same_paths_differently():
    continued = groups("continue-or-nest", "continue", "a b b c d", "a b c b c d")
    nested = groups("continue-or-nest", "nest", "a outer b b c d", "a outer b c outer b c d")
    assert (continued["%in.b"], nested["%in.b"]) == ([[0, 1], [0, 1]], [[0, 1], [0], [1]])
    short = groups("continue-or-nest", "continue", "a b b c d", "a b c d")
    waited = groups("continue-or-nest", "nest", "a outer b b c d", "a outer b c d")
    assert (short["%in.c"], waited["%in.c"]) == ([[0], [1]], [[0, 1]])


def test_a_break_block_with_either_token():
    assert groups("break-block", "by_iteration")["%in.c"] == [[0], [1, 2]]
    assert groups("break-block", "by_iteration")["%in.d"] == [[0, 1, 2]]
    assert groups("break-block", "all_together")["%in.c"] == [[0, 1, 2]]


def test_entry_guarantees_what_an_anchor_only_allows():
    [average] = instances("entry-or-anchor", "subgroup_average")["%count"]
    [append] = instances("entry-or-anchor", "unordered_append")["%base"]
    assert (average.certainty, append.certainty) == (Certainty.GUARANTEED, Certainty.ASSUMED)


def test_the_paths_that_a_drawing_reports_draw_the_same_picture():
    subject = Snapshot(example("convergence/break-block"))
    inside = subject.text.index("br i1")
    chosen = subject.graph(inside, "threads")
    assert subject.graph(inside, "threads", paths=chosen.paths) == chosen
    assert subject.graph(inside, "threads", paths=chosen.paths[:1]).dot != chosen.dot


def test_default_paths_are_walks_and_no_thread_joins_an_instance_twice():
    for rng in seeded(150, 3000):
        text = token_function(rng, damage=rng.randrange(2))
        fn = facts(text)
        paths = default_paths(fn)
        assert given_paths(fn, [[block.name for block in each] for each in paths]) == paths
        assert all(len(each) <= MAX_STEPS + 1 for each in paths)
        found = {each for trace in simulate(fn, paths) for _, here in trace for each in here}
        assert all(len(set(each.threads)) == len(each.threads) for each in found), text
        if any(each.certainty is Certainty.UNDEFINED for each in found):
            assert verifier_complaint(text), text


@pytest.mark.parametrize(
    "path", sorted((EXAMPLES / "convergence").glob("*.ll")), ids=lambda path: path.stem
)
def test_the_examples_are_valid_and_draw(path):
    text = path.read_text()
    assert llvm_accepts(text)
    for function in re.findall(r"^define .*?@(\w+)", text, re.MULTILINE):
        for kind in ("convergence", "threads"):
            drawing = Snapshot(text).graph(function, kind)
            assert function in render(drawing.dot)
            assert drawing.nodes


def test_the_convergence_graph_shows_cycles_hearts_tokens_and_faults():
    faulty = Snapshot(example("loop-heart")).graph("sum_rounds", "convergence").dot
    assert "cycle %loop: no heart" in faulty
    assert "error: use-in-cycle" in faulty
    assert re.search(r"n0:p1\S* -> n1:p1.*fault", faulty)
    fixed = Snapshot(example("loop-heart-fixed")).graph("sum_rounds", "convergence").dot
    assert "cycle %loop: heart %round" in fixed
    assert "fault" not in fixed
    nest = Snapshot(example("convergence/continue-or-nest")).graph("nest", "convergence").dot
    assert re.search(r"subgraph[^}]*heart %round[^}]*subgraph[^}]*heart %step", nest)


def test_focus_keeps_a_tokens_blocks():
    subject = Snapshot(example("convergence/continue-or-nest"))
    drawing = subject.graph("nest", "convergence", focus="%round", depth=0)
    assert [subject.text[slice(*each)] for each in drawing.nodes.values()] == [
        "a:",
        "outer:",
        "b:",
        "c:",
    ]


def test_the_command_takes_paths():
    paths = ["--path", "entry,loop,exit", "--path", "%entry,%loop,%loop,%loop,%exit"]
    done = lanelens(
        "graph",
        EXAMPLES / "loop-heart-fixed.ll",
        "--function",
        "sum_rounds",
        "--kind",
        "threads",
        *paths,
    )
    assert re.findall(r"iteration (\d)", done.stdout) == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("path", "words"),
    [
        (["entry", "exit"], "%entry goes to %loop, not to %exit"),
        (["entry", "half"], "has no block 'half'"),
        (["loop"], "must start at %entry"),
        ([], "must start at %entry"),
    ],
)
def test_an_impossible_path_is_refused(path, words):
    with pytest.raises(RequestError, match=words):
        Snapshot(example("loop-heart")).graph("sum_rounds", "threads", paths=[path])
