"""What hover adds in a vector loop, and says on a run-time check."""

from collections.abc import Iterator, Sequence

from lanelens.core.facts import FunctionFacts
from lanelens.core.prose import Bullets, Code, Inline, Link, Paragraph, Passage, Strong
from lanelens.ir.instructions import Block, Instruction
from lanelens.ir.types import I1
from lanelens.lanes.graph import Formulas, Kind, Node
from lanelens.lanes.views.loops.accumulators import verb_of
from lanelens.lanes.views.loops.checks import Check, Purpose
from lanelens.lanes.views.loops.counting import Counting, spelt
from lanelens.lanes.views.loops.rounds import Loop
from lanelens.lanes.views.loops.shapes import Shape, shapes_of, width
from lanelens.lanes.views.runs import Cell

_MAX_CHECKS = 12
_MAX_BITS = 512
_MEANINGS = {
    Purpose.COUNT: "There are too few rounds if ",
    Purpose.STRIDE: "The vector code takes a stride to be 1, and is skipped if ",
    Purpose.OVERFLOW: "The vector code is skipped if ",
    Purpose.OTHER: "The vector code is skipped if ",
    Purpose.REMAINDER: "Nothing, or too little, is left for the next loop if ",
}


def counting_at(fn: FunctionFacts, block: Block) -> Counting | None:
    loops = [each for shape in fn.derive(shapes_of) for each in shape.vector_loops]
    inner = [each for each in loops if block in each.blocks]
    return Counting(inner[-1]) if inner else None


def rounds_column(counting: Counting, lanes: Sequence[Node]) -> tuple[str, list[Cell]]:
    """A heading, and for each lane the round that it is of, or the rounds that it gathers."""
    loop = counting.loop
    carried = {
        last: phi for phi in loop.graph.blocks[loop.cycle.header] if (last := loop.next_of(phi))
    }
    phis = [each if loop.next_of(each) else carried.get(each) for each in lanes]
    if phis[0] and (verb := verb_of(loop, phis[0])):
        numbers = [loop.round_of(loop.next_of(each) or each) if each else None for each in phis]
        # With fewer lanes than rounds, each lane gathers several rounds of a pass.
        is_spread = len({loop.round_of(each) for each in carried} - {None}) < loop.rounds
        return f"{verb} rounds", [
            [] if n is None or is_spread else _series(counting, n) for n in numbers
        ]
    numbers = [_round(loop, each) for each in lanes]
    return "Round", [[] if n is None else [Code(counting.round(n))] for n in numbers]


def _round(loop: Loop, node: Node) -> int | None:
    """A recurrence holds what the pass before left."""
    last = None if node in loop.inductions else loop.next_of(node)
    number = loop.round_of(last or node)
    return number if number is None or last is None else number - loop.rounds


def _series(counting: Counting, number: int) -> Cell:
    terms, first = counting.loop.origin
    if terms:
        return ["each ", Code(counting.round(number))]
    return [Code(", ".join(str(first + number + n * counting.loop.rounds) for n in range(3)) + "…")]


def about_loop(fn: FunctionFacts, counting: Counting) -> Paragraph:
    loop, letter = counting.loop, counting.letter
    is_main = any(loop is each.main for each in fn.derive(shapes_of))
    name = _link(fn, "vector loop" if is_main else "epilogue", loop.cycle.header)
    reach = "at most rounds " if loop.has_variable_length else "rounds "
    text: list[Inline] = ["A pass through this ", name, f" ({width(loop)}) takes {reach}"]
    text += [Code(letter), " to ", Code(counting.round(loop.rounds - 1))]
    counter = loop.counter.instruction if loop.counter else None
    if counter and counter.name != f"%{letter}":
        text += [", where ", Code(letter), " is ", Link(Code(counter.name), fn.note(counter.span))]
    elif not counter:
        text += [", counting from 0"]
    return Paragraph([*text, ".", *_for_vscale(loop)])


def about_scalar(fn: FunctionFacts, instruction: Instruction) -> list[Passage]:
    """For a check, and for a scalar that a vector loop carries."""
    for shape in fn.derive(shapes_of):
        if passages := _about_checks(fn, shape, instruction):
            return passages
    counting = counting_at(fn, instruction.block)
    lanes = counting.loop.graph.lanes(instruction) if counting else ()
    if counting is None or len(lanes) != 1 or counting.loop.next_of(lanes[0]) is None:
        return []
    name, shown = Code(instruction.name), counting.through(lanes[0])
    if lanes[0] is counting.loop.counter:
        return [about_loop(fn, counting)]
    if shown is not lanes[0]:
        return [Paragraph([name, " is ", Code(shown.detail), "."]), about_loop(fn, counting)]
    return []


def _about_checks(fn: FunctionFacts, shape: Shape, instruction: Instruction) -> list[Passage]:
    if not instruction.is_terminator and instruction.type.scalar != I1:
        return []
    graph = shape.main.graph
    own = set(graph.made[instruction])
    below = set(_bits(list(own)))
    checks = [each for listed in shape.checks.values() for each in listed]
    if instruction.is_terminator:
        checks = shape.checks.get(instruction.block, [])
    else:
        checks = [e for e in checks if e.node in below or not own.isdisjoint(_bits([e.node]))]
    checks = list({each.node: each for each in checks}.values())
    if not checks:
        return []
    purposes = " and ".join(dict.fromkeys(each.purpose.value for each in checks))
    title = Strong(f"{purposes.capitalize()} check{'s' * (len(checks) > 1)}")
    loop = _link(fn, "vector loop", shape.main.cycle.header)
    texts = [_meaning(each) for each in checks[:_MAX_CHECKS]]
    texts += [[f"And {len(checks) - _MAX_CHECKS} more."]] * (len(checks) > _MAX_CHECKS)
    return [
        Paragraph([title, " of the ", loop, ".", *_for_vscale(shape.main)]),
        Bullets(texts) if texts[1:] else Paragraph(texts[0]),
    ]


def _bits(nodes: list[Node]) -> Iterator[Node]:
    """These, and the conditions that they are made of."""
    for node in nodes:
        yield node
        if len(nodes) < _MAX_BITS and node.op is not Kind.PHI:
            nodes += [each for each in node.args if each.type == I1 or each.op is Kind.CONCAT]


def _meaning(check: Check) -> list[Inline]:
    if check.ranges:
        first, second = (Code(f"[{spelt(low)}, {spelt(end)})") for low, end in check.ranges)
        return ["Keeps the bytes ", first, " and ", second, " apart."]
    if check.distance:
        later, earlier, limit = check.distance
        reach = Code(f"[{spelt(earlier)}, {spelt(earlier.plus(limit))})")
        return ["Keeps ", Code(spelt(later)), " out of the bytes ", reach, "."]
    formula = Code(Formulas().of(check.node))
    return [_MEANINGS[check.purpose], formula, "." if check.value else " is false."]


def _for_vscale(loop: Loop) -> list[Inline]:
    return [f" Numbers are for vscale = {loop.graph.vscale}."] if loop.is_scalable else []


def _link(fn: FunctionFacts, text: str, block: Block) -> Link:
    return Link(text, fn.note(block.label_span or block.span))
