"""Checks a finished run against the attributes and metadata that speak of more than a value.

A run of `src` that may break one is no witness. A run of `tgt` that surely does is UB.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate, combinations
from typing import NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.attributes import Attributes
from lanelens.ir.instructions import Call
from lanelens.lanes.graph.aa_metadata import NO_METADATA, AAMetadata, AAMetadataReader
from lanelens.lanes.graph.nodes import ACCESSES, Kind, LaneGraph, Node
from lanelens.lanes.witness.calls import initialized
from lanelens.lanes.witness.machine import Run
from lanelens.lanes.witness.values import Object, Pointer, Touch, shown
from lanelens.semantics.annotations import of_attribute
from lanelens.semantics.calls import Annotation, Header, Location, call_model, header_of, memory_of

_TRUE_OF_ANY_RUN = frozenset(
    """nounwind willreturn mustprogress nofree nosync norecurse nocallback speculatable tail
    captures nocapture""".split()  # noqa: SIM905
)
_OF_MEMORY = frozenset(["memory", "readonly", "writeonly", "readnone"])
_PARALLEL = ("!llvm.access.group", "!llvm.mem.parallel_loop_access")


class Breach(NamedTuple):
    node: Node
    time: int
    what: str


def unchecked_attribute(fn: FunctionFacts) -> str | None:
    """One of its own that might make any run UB."""
    names = (each.name for each in header_of(fn).annotations())
    return next((name for name in names if of_attribute(name).spoils_witness), None)


def unchecked_metadata(run: Run) -> str | None:
    """A kind on the run's way that might make it UB."""
    blocks = dict.fromkeys(code.block for code, _ in run.visits)
    claims = (
        e for block in blocks for node in run.program.graph.blocks[block] for e in node.claims
    )
    kinds = (e[0] for e in claims if isinstance(e, tuple) and not isinstance(e, Annotation))
    return next((kind for kind in kinds if kind != "!invariant.load"), None)


def adds_promises(src: LaneGraph, tgt: LaneGraph) -> bool:
    """Whether `breach` could find anything in `tgt` that it would not find in `src`."""
    ours, theirs = (
        {e for e in header_of(g.fn).annotations() if e.name in ("noalias", "readonly", "readnone")}
        for g in (src, tgt)
    )
    return not theirs <= ours or not _tags(tgt) <= _tags(src) | {NO_METADATA}


def breach(run: Run) -> Breach | None:
    """Of a promise of the outermost function."""
    header, touches = header_of(run.program.graph.fn), run.memory.touches
    found = _of_parameters(run, header, touches, is_certain=True)
    return next(found, None) or next(_of_metadata(run, is_certain=True), None)


def is_beyond_doubt(run: Run) -> bool:
    """Whether the run keeps every promise, its callees' too."""
    activations = [(run, header_of(run.program.graph.fn))]
    for site, caller, callee in run.invocations:
        assert isinstance(site.instruction, Call)
        model = call_model(caller.program.graph.fn, site.instruction)
        activations += [(callee, model.site), (callee, model.callee)]
    for each, header in activations:
        touches = run.memory.touches[each.touched]
        if any(_of_parameters(each, header, touches, is_certain=False)):
            return False
        if not _keeps_header(each, header, touches) or not _keeps_claims(each):
            return False
    return not any(_of_metadata(run, is_certain=False)) and _is_parallel(run)


def _tags(graph: LaneGraph) -> set[AAMetadata]:
    reader = AAMetadataReader(graph.fn.scope)
    return {reader.of(each.instruction) for each in graph.nodes if each.op in ACCESSES}


def _parameters(run: Run, header: Header) -> Iterator[tuple[Pointer, Attributes]]:
    for node, value in run.arguments.items():
        if isinstance(value, Pointer) and node.detail.index < len(header.parameters):
            yield value, header.parameters[node.detail.index]


def _of_parameters(
    run: Run, header: Header, touches: Sequence[Touch], *, is_certain: bool
) -> Iterator[Breach]:
    for pointer, said in _parameters(run, header):
        reads, writes = memory_of(said)
        if reads and writes and "noalias" not in said:
            continue
        own: list[Touch] = []
        others: list[Touch] = []
        for touch in touches:
            if touch[1].object is pointer.object:
                (own if pointer.via[-1] in touch[1].via else others).append(touch)
        for node, _, _, _, is_write, time in own:
            if (is_write and not writes) or not (is_write or reads or is_certain):
                name = "readnone" if "readnone" in said else "readonly"
                yield Breach(node, time, f"writes through an argument that is '{name}'")
        if "noalias" in said and (met := _meeting(own, others)):
            yield _breach_at(met, "'noalias'")


def _meeting(left: Sequence[Touch], right: Sequence[Touch]) -> Touch | None:
    """The later of two accesses to one byte, of which at least one writes."""
    for writers, others in ((left, right), (right, left)) if left and right else ():
        written = {at: e for e in writers if e[4] for at in range(e[2], e[2] + e[3])}
        for touch in others if written else ():
            for at in range(touch[2], touch[2] + touch[3]):
                if at in written:
                    return max(touch, written[at], key=lambda e: (e[5], e[0].number))
    return None


def _breach_at(touch: Touch, promise: str) -> Breach:
    node, pointer, start, _, _, time = touch
    place = shown(Pointer(pointer.object, start), node.type)
    return Breach(node, time, f"touches {place} in breach of {promise}")


def _rounds(run: Run, *, is_outer: bool) -> list[int]:
    """For each time, how many rounds of loops had begun."""
    cycles = run.program.graph.fn.function.cycles
    headers = {each.header for each in cycles if each.children or not is_outer}
    return list(accumulate((code.block in headers for code, _ in run.visits), initial=0))


def _of_metadata(run: Run, *, is_certain: bool) -> Iterator[Breach]:
    """The scopes that a vectorizer adds speak of one entry into its loop, and of no other."""
    graph, touches = run.program.graph, run.memory.touches
    reader = AAMetadataReader(graph.fn.scope)
    tags = {node: reader.of(node.instruction) for node in {each[0] for each in touches}}
    if is_certain:
        own = set(graph.nodes)
        tags = {node: tag if node in own else NO_METADATA for node, tag in tags.items()}
    kinds = list(set(tags.values()) - {NO_METADATA})
    apart = {
        frozenset([i, j])
        for (i, a), (j, b) in combinations(enumerate(kinds), 2)
        if a.excludes(b) or (not is_certain and a.might_exclude(b))
    }
    if not apart:
        return
    numbers = {node: kinds.index(tag) for node, tag in tags.items() if tag != NO_METADATA}
    rounds = _rounds(run, is_outer=True) if is_certain else None
    groups: dict[tuple[Object | None, int], dict[int, list[Touch]]] = defaultdict(dict)
    for touch in touches:
        if (number := numbers.get(touch[0])) is not None:
            group = groups[touch[1].object, rounds[touch[5]] if rounds else 0]
            group.setdefault(number, []).append(touch)
    for group in groups.values():
        for i, j in combinations(group, 2):
            if frozenset([i, j]) in apart and (met := _meeting(group[i], group[j])):
                yield _breach_at(met, "its alias metadata")


def _is_parallel(run: Run) -> bool:
    """No round depends on another through accesses that are said to be parallel."""
    marked = [
        each
        for each in run.memory.touches
        if (access := each[0].instruction) and any(kind in access.metadata for kind in _PARALLEL)
    ]
    rounds = _rounds(run, is_outer=False) if marked else []
    seen: dict[Hashable, tuple[int, bool]] = {}
    for _, pointer, start, size, writes, time in marked:
        for at in range(start, start + size):
            first, wrote = seen.get((pointer.object, at), (rounds[time], False))
            if first != rounds[time] and (writes or wrote):
                return False
            seen[pointer.object, at] = first, wrote or writes
    return True


def _keeps_header(run: Run, header: Header, touches: Sequence[Touch]) -> bool:
    parameters = list(_parameters(run, header))
    numbers = {pointer.via[-1] for pointer, _ in parameters}
    allowed = memory_of(header.function)
    for _, pointer, _, _, writes, _ in touches if allowed != (Location.ANY,) * 2 else ():
        where = Location.OTHER if numbers.isdisjoint(pointer.via) else Location.ARGMEM
        of = pointer.object
        is_own = of and (of in run.allocas or of.is_constant or (of.is_local and not pointer.via))
        if not allowed[writes] & where and not is_own:
            return False
    returned = [each for each in run.results if isinstance(each, Pointer) and each.object]
    if "noreturn" in header.function or ("noalias" in header.result and returned):
        return False
    stored = [
        cell.value
        for of, cells in run.memory.written.items()
        if not of.is_local
        for cell in cells.entries.values()
        if isinstance(cell.value, Pointer)
    ]
    for pointer, said in parameters:
        captures = "none" if "nocapture" in said else said.get("captures")
        escaped = stored + ([] if "ret" in (captures or "") else returned)
        if captures and any(pointer.via[-1] in each.via for each in escaped):
            return False
        if not _initializes(pointer, said, touches):
            return False
    for at, said in enumerate(header.parameters):
        given = [value for node, value in run.arguments.items() if node.detail.index == at]
        if "returned" in said and given != run.results:
            return False
    return True


def _initializes(pointer: Pointer, said: Attributes, touches: Sequence[Touch]) -> bool:
    spans = initialized(said.get("initializes") or "")
    if sum(map(len, spans)) > sum(each[3] for each in touches if spans):
        return False
    due = {pointer.offset + at for span in spans for at in span}
    for _, through, start, size, writes, _ in touches if due else ():
        if through.object is pointer.object and not due.isdisjoint(range(start, start + size)):
            if not writes or pointer.via[-1] not in through.via:
                return False
            due.difference_update(range(start, start + size))
    return not due


def _keeps_claims(run: Run) -> bool:
    graph, memory = run.program.graph, run.memory
    if run.depth and unchecked_attribute(graph.fn):
        return False
    for code in {code for code, _ in run.visits}:
        for node in graph.blocks[code.block]:
            for claim in node.claims:
                if isinstance(claim, Annotation):
                    # `calls.py` honours the rest. A dump does not show what a group holds.
                    is_kept = claim.name in _TRUE_OF_ANY_RUN or claim.name.startswith(("#", '"'))
                    is_kept |= node.op is Kind.CALL and not _is_intrinsic(node)
                    is_kept |= node.op not in (*ACCESSES, Kind.CALL) and claim.name in _OF_MEMORY
                elif isinstance(claim, tuple) and claim[0] == "!invariant.load":
                    read = {each[1].object for each in memory.touches if each[0] is node}
                    is_kept = not memory.epochs and read.isdisjoint(memory.written)
                else:
                    is_kept = False
                if not is_kept:
                    return False
    return True


def _is_intrinsic(node: Node) -> bool:
    call = node.instruction
    return isinstance(call, Call) and (call.callee_name or "").startswith("@llvm.")
