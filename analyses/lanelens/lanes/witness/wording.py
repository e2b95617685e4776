"""Puts a witness into words, and into JSON."""

from typing import Any

from lanelens.ir.instructions import Call
from lanelens.ir.types import VOID, PointerType
from lanelens.lanes.graph.formula import Formulas, name_of, short_name
from lanelens.lanes.graph.nodes import Kind, Node
from lanelens.lanes.witness.blame import Blame
from lanelens.lanes.witness.machine import Run
from lanelens.lanes.witness.search import Seen, Witness
from lanelens.lanes.witness.values import POISON, Object, Pointer, shown

_MAX_SHOWN = 12
_WIDTH = 56


def subject_of(node: Node, *, is_whole: bool = False) -> str:
    """Such as "lane 1 of this 'load'"."""
    instruction = node.instruction
    if instruction is None:
        return (
            f"the argument {node.detail.name}" if node.op is Kind.ARGUMENT else Formulas().of(node)
        )
    noun = (
        f"call of {_callee(node)}" if isinstance(instruction, Call) else f"'{instruction.opcode}'"
    )
    return f"this {noun}" if is_whole or node.lane is None else f"lane {node.lane} of this {noun}"


def headline(witness: Witness, origin: Blame, src: str) -> str:
    """`scalar` is what to call the scalar function."""
    difference = witness.difference
    ours, theirs = difference.src, difference.tgt
    if difference.kind == "call":
        made, wanted = (
            _callee(each.effect) if each.effect else "nothing" for each in (theirs, ours)
        )
        return f"{made} is called where {src} calls {wanted}"
    if difference.kind == "memory":
        return _of_memory(witness, *_formulas(witness, origin), src)
    assert theirs.effect is not None
    if difference.kind == "undefined":
        subject = subject_of(theirs.effect, is_whole="aligned" in difference.what)
        return f"{subject} {difference.what}; {src} has no such undefined behaviour"
    got, wanted = _formulas(witness, origin)
    if difference.kind == "argument":
        return f"{_argument(witness)} of {_callee(theirs.effect)} is {got}; {src} passes {wanted}"
    subject = (
        f"lane {difference.position} of the result" if len(theirs.effect.args) > 1 else "the result"
    )
    return f"{subject} is {got}; {src} returns {wanted}"


def _of_memory(witness: Witness, got: str, wanted: str, src: str) -> str:
    difference = witness.difference
    store, twin = difference.tgt.effect, difference.src.effect
    when = f" before the call of {_callee(difference.before)}" if difference.before else ""
    either = store or twin
    assert difference.place is not None
    place = (
        Formulas().address(either.address)
        if either and either.address
        else shown(difference.place, VOID)
    )
    if either is None:
        return f"{place} holds another value{when} than {src} leaves there"
    if store is None:
        return f"nothing is stored to {place}{when}; {src} stores {wanted}"
    subject = "the value" if store.lane is None else f"lane {store.lane}"
    rest = f"stores {wanted}" if twin else "has no store there"
    return f"{subject} stored to {place}{when} is {got}; {src} {rest}"


def _formulas(witness: Witness, origin: Blame) -> tuple[str, str]:
    """Of both sides. Where they read the same, the values tell them apart."""
    difference = witness.difference
    ours, theirs = difference.src, difference.tgt
    got, wanted = (Formulas(_WIDTH).of(each.lane) if each.lane else "" for each in (theirs, ours))
    assert difference.type is not None
    if theirs.value is POISON:
        source = origin.path[-1][1].instruction if origin.path else None
        if origin.cause and source:
            return f"poison, since at {source.name} {origin.cause}", wanted
        return (
            "poison" if got == wanted or "poison" in got else f"{got}, which can be poison",
            wanted,
        )
    if got == wanted and theirs.value is not None and ours.value is not None:
        return f"{got} = {shown(theirs.value, difference.type)}", shown(ours.value, difference.type)
    return got, wanted


def details(witness: Witness, origin: Blame, src: str, tgt: str) -> list[str]:
    lines = []
    wanted, node = origin.path[-1] if origin.path else (None, None)
    if node and len(origin.path) > 2 and witness.tgt.values.get(node) is not POISON:
        got, right = Formulas(_WIDTH).of(node), Formulas(_WIDTH).of(wanted) if wanted else ""
        if got == right and node.op is Kind.LOAD:
            lines.append(f"{got} is loaded at another point, and memory changes in between")
        elif not right:
            lines.append(f"it first goes wrong at {name_of(node) or 'a constant'}, which is {got}")
        elif got != right and len(origin.path) > 3:
            lines.append(f"it first goes wrong with {got} in place of {right}")
    given, relevant = _inputs(witness), _relevant(witness)
    aliases = {name for name, value in given.items() if value.startswith(("%", "@", "null"))}
    names = [name for name in given if name in relevant or name in aliases] or list(given)
    listed = [f"{name} = {given[name]}" for name in names[:_MAX_SHOWN]]
    if len(given) > len(listed):
        listed.append(f"and {len(given) - len(listed)} more")
    listed = [*_objects_at_fault(witness), *listed]
    ours, theirs = outcomes(witness)
    return [
        *lines,
        f"witness: {', '.join(listed) or 'any input'}",
        f"{src} {ours}; {tgt} {theirs}",
    ]


def outcomes(witness: Witness) -> tuple[str, str]:
    difference = witness.difference
    if difference.kind == "undefined":
        return "is defined", "is undefined"

    def outcome(seen: Seen) -> str:
        if seen.value is None or difference.type is None:
            return f"calls {_callee(seen.effect)}" if seen.effect else "makes no further call"
        value = shown(seen.value, difference.type)
        if difference.place:
            return f"leaves {value} at {shown(difference.place, difference.type)}"
        return f"{'returns' if difference.kind == 'result' else 'passes'} {value}"

    return outcome(difference.src), outcome(difference.tgt)


def record(witness: Witness) -> dict[str, Any]:
    ours, theirs = outcomes(witness)
    objects = {
        each.name: {"start": each.low, "end": each.high, "address": each.address}
        for each in witness.inputs.objects
        if not each.is_local
    }
    inputs = _inputs(witness)
    return {
        "kind": witness.difference.kind,
        "inputs": inputs,
        "objects": objects,
        "scalar": ours,
        "vector": theirs,
    }


def _inputs(witness: Witness) -> dict[str, str]:
    """A pointer is listed only if it points into another's object."""
    given = {}
    for node, value in (*witness.inputs.arguments.values(), *witness.inputs.results.values()):
        name, text = name_of(node), shown(value, node.type)
        if not isinstance(node.type, PointerType):
            if name and node.type is not VOID and not text.startswith("some"):
                given[name] = text
        elif short_name(text) != name:
            given[f"%{name.lstrip('%')}"] = text
    for each in witness.inputs.objects:
        for epoch, cells in each.initial.items():
            for at, cell in sorted(cells.items()):
                name, text = _element(each, cell.start, cell.size), shown(cell.value, cell.type)
                if at == cell.start and not text.startswith("some") and short_name(text) != name:
                    given[f"{name} after call {epoch}" if epoch else name] = text
    return given


def _element(of: Object, start: int, size: int) -> str:
    name = short_name(of.name)
    return f"*({name}{start:+})" if start % size else f"{name}[{start // size}]"


def _relevant(witness: Witness) -> set[str]:
    """The inputs that the two differing lanes are made of."""
    names = set()
    difference = witness.difference
    for run, seen in ((witness.src, difference.src), (witness.tgt, difference.tgt)):
        pending = [each for each in (seen.lane, seen.effect) if each][:1]
        reached = set(pending)
        while pending:
            node = pending.pop()
            name = _input_name(run, node)
            names |= {name, *(f"{name} after call {at + 1}" for at in range(len(run.calls[:8])))}
            passed = [run.sources[node]] if node in run.sources else []
            fresh = [each for each in (*node.args, *passed) if each not in reached]
            reached.update(fresh)
            pending += fresh
    return names


def _input_name(run: Run, node: Node) -> str:
    pointer = run.values.get(node.args[0]) if node.op is Kind.LOAD else None
    if isinstance(pointer, Pointer) and pointer.object:
        return _element(pointer.object, pointer.offset + node.detail.offset, node.detail.size)
    return name_of(node)


def _objects_at_fault(witness: Witness) -> list[str]:
    node, what = witness.difference.tgt.effect, witness.difference.what
    pointer = witness.tgt.values.get(node.args[0]) if node and node.address else None
    if not isinstance(pointer, Pointer) or (of := pointer.object) is None:
        return []
    if "aligned" in what and of.address is not None:
        return [f"{of.name} at address {of.address:#x}"]
    if "dereferenceable" in what:
        return [
            f"{of.high - of.low} bytes allocated at {shown(Pointer(of, of.low), PointerType())}"
        ]
    return []


def _callee(node: Node) -> str:
    call = node.instruction
    return (isinstance(call, Call) and call.callee_name) or "a function pointer"


def _argument(witness: Witness) -> str:
    call, graph = witness.difference.tgt.effect, witness.tgt.program.graph
    assert call is not None and call.instruction is not None
    counts = [len(graph.lanes(each)) for each in call.instruction.operands]
    at = witness.difference.position - (len(call.args) - sum(counts))
    for number, lanes in enumerate(counts, 1):
        if 0 <= at < lanes:
            return f"lane {at} of argument {number}" if lanes > 1 else f"argument {number}"
        at -= lanes
    return "an operand"
