"""Verdicts on meetings as findings, lenses and rows of `lanelens compare`."""

from collections.abc import Iterator
from typing import Any

from lanelens.convergence.meetings.verdicts import Verdict, verdicts
from lanelens.convergence.meetings.witness import Group, Witness
from lanelens.convergence.threads.kernel import Node
from lanelens.convergence.threads.values import members
from lanelens.convergence.threads.wording import (
    arguments,
    callee,
    circumstances,
    listed,
    place,
    ranges,
)
from lanelens.core.analysis import Comparison, Lens
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note, Problem, Severity
from lanelens.ir.span import Span


def mismatches(fn: FunctionFacts) -> Iterator[Problem]:
    for verdict in verdicts(fn):
        if _kind(verdict) == "mismatch":
            severity = Severity.WARNING if verdict.pair.is_guess else None
            yield Problem(_span(verdict), _reason(verdict), tuple(_notes(fn, verdict)), severity)


def doubts(fn: FunctionFacts) -> Iterator[Problem]:
    for verdict in verdicts(fn):
        if _kind(verdict) == "unknown" and not verdict.is_broken:
            message = f"not proved equivalent to {verdict.pair.src_title}: {_reason(verdict)}"
            yield Problem(_span(verdict), message, tuple(_notes(fn, verdict)))


def comparisons(fn: FunctionFacts) -> Iterator[Comparison]:
    return (_row(fn, each) for each in verdicts(fn))


def lenses(fn: FunctionFacts) -> Iterator[Lens]:
    """Only objections: where the meetings are proved, the verdict on values is the pair's."""
    for verdict in verdicts(fn):
        pair, row, witness = verdict.pair, _row(fn, verdict), verdict.witness
        if witness and row.verdict == "mismatch":
            call = callee(witness.tgt.meeting.node)
            title = f"✗ differs from {pair.src_title}: other threads meet at {call}"
        elif row.verdict == "unknown":
            title = f"? not proved equivalent to {pair.src_title}: other threads may meet"
        else:
            continue
        title = f"{pair.prefix}: {title}" if pair.prefix else title
        yield Lens(
            pair.place(pair.tgt.function.signature.name_span), title, "threads", objection=row
        )


def _row(fn: FunctionFacts, verdict: Verdict) -> Comparison:
    pair, kind = verdict.pair, _kind(verdict)
    return Comparison(
        pair.src.function.name[1:],
        fn.function.name[1:] + (f" ({pair.prefix})" if pair.prefix else ""),
        kind,
        _reason(verdict),
        pair.assumptions,
        _record(verdict.witness) if verdict.witness and kind == "mismatch" else None,
        is_broken=verdict.is_broken,
        span=_span(verdict),
        pass_name=pair.pass_name,
    )


def _kind(verdict: Verdict) -> str:
    if verdict.witness and not verdict.pair.doubts:
        return "mismatch"
    return "unknown" if verdict.witness or verdict.doubt else "equivalent"


def _reason(verdict: Verdict) -> str:
    pair, witness = verdict.pair, verdict.witness
    if witness is None:
        return verdict.doubt or "the same threads meet at each convergent call"
    src, tgt, run = witness.src, witness.tgt, witness.src.run
    both, one = run.launch.name(witness.both), run.launch.name(witness.one)
    is_lost = src.threads >> witness.one & 1
    said = (
        f"{callee(tgt.meeting.node)} is run together by {ranges(tgt.threads)} here, and by "
        f"{ranges(src.threads)} in {pair.src_title}, so {both} "
        f"{'no longer meets' if is_lost else 'now also meets'} {one}{_inputs(witness)}"
    )
    advice = "keep the call under the branches, and with the token, that it had"
    return f"assuming {pair.doubts[0]}, {said}" if pair.doubts else f"{said}; {advice}"


def _inputs(witness: Witness) -> str:
    run = witness.src.run
    first, second = (arguments(run, each) for each in (witness.both, witness.one))
    if first == second:
        return circumstances(run, witness.both)
    said = (listed(f"{name} = {value}" for name, value in each.items()) for each in (first, second))
    return f" when the first has {', and the second '.join(said)}"


def _record(witness: Witness) -> dict[str, Any]:
    def side(group: Group) -> dict[str, Any]:
        node = group.meeting.node
        assert node.segment
        return {
            "call": callee(node),
            "block": place(node.segment),
            "threads": list(members(group.threads)),
        }

    run, threads = witness.src.run, (witness.both, witness.one)
    memory = [
        {"object": target.name, "offset": at - target.address, "type": str(of), "bits": bits}
        for at, (of, bits) in sorted(run.memory.items())
        if (target := run.kernel.object_at(at))
    ]
    return {
        "kind": "meeting",
        "workgroup": run.launch.shape,
        "subgroup": run.launch.subgroup,
        "group_id": run.launch.position,
        "threads": [{"thread": each, "arguments": arguments(run, each)} for each in threads],
        "memory": memory,
        "scalar": side(witness.src),
        "vector": side(witness.tgt),
    }


def _own(verdict: Verdict, node: Node | None) -> Span | None:
    """Where a node, or the call that leads to it, lies in the function that owns the pair."""
    frame, call = node.calls()[0] if node else (None, None)
    return (
        verdict.pair.place(call.span) if frame and call and frame.fn is verdict.pair.tgt else None
    )


def _span(verdict: Verdict) -> Span:
    pair = verdict.pair
    node = verdict.witness.tgt.meeting.node if verdict.witness else verdict.call
    return _own(verdict, node) or pair.place(pair.tgt.function.signature.name_span)


def _notes(fn: FunctionFacts, verdict: Verdict) -> Iterator[Note]:
    pair, witness = verdict.pair, verdict.witness
    if witness is None:
        if verdict.call and not _own(verdict, verdict.call):
            yield verdict.call.note(f"this call in {pair.src_title} has no counterpart")
        return
    yield witness.src.meeting.node.note(f"its counterpart in {pair.src_title}")
    apart = witness.tgt if witness.src.threads >> witness.one & 1 else witness.src
    turn = apart.run.parting(apart.meeting, witness.both, witness.one)
    if turn and (branch := turn.segment.branch):
        own, message = _own(verdict, branch), "the two threads part here"
        yield fn.note(own, message) if own else branch.note(message)
