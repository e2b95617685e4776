"""The action that breaks a whole chain in the source, into the backend's slices.

Slices of one member feed the slices of the next directly. Other inputs are cut at the end of their
predecessor, and a member is put together again only if something outside the chain uses it.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lanelens.core.analysis import Action, Edit
from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Block, Instruction, Phi
from lanelens.ir.lexer import tokenize
from lanelens.ir.names import is_numbered, plain, spell
from lanelens.ir.span import Span
from lanelens.ir.values import Constant, Operand, Value
from lanelens.phi.chains import Chain, prediction
from lanelens.phi.pieces import constant_slice, extraction, insert_declaration, insertion
from lanelens.phi.wording import name_of

_MOST_CHAINS = 8
_MOST_LANES = 4096
_MOST_OPERANDS = 250_000
_PADS = frozenset({"landingpad", "catchpad", "cleanuppad"})
_REST_OF_LINE = re.compile(r"[ \t]*(?:;[^\r\n]*)?(?=[\r\n])")
_INDENT = re.compile(r"[\r\n]([ \t]*)\Z")


class _CannotSplitError(Exception):
    """The message tells the user why."""


def actions(fn: FunctionFacts, span: Span) -> Iterator[Action]:
    if "phi" not in fn.function.text:
        return
    places = prediction(fn).places.values()
    touched = {chain: member for chain, member in places if member.phi.span.overlaps(span)}
    for chain, member in list(touched.items())[:_MOST_CHAINS]:
        size, name = len(chain.members), member.phi.name
        what = name if size == 1 else f"all {size:,} PHIs in the chain of {name}"
        title = f"Break {what} into slices"
        try:
            yield Action(title, _Splitter(fn, chain).edits())
        except _CannotSplitError as error:
            yield Action(title, (), declined=str(error))


@dataclass(slots=True)
class _Site:
    """A place where inputs are cut: the end of a predecessor, or a new block on an edge."""

    label: str
    lines: list[str] = field(default_factory=list)
    pieces: dict[str, list[str]] = field(default_factory=dict)


class _Splitter:
    def __init__(self, fn: FunctionFacts, chain: Chain) -> None:
        self._fn = fn
        self._function = fn.function
        self._slicing = chain.slicing
        self._phis = [member.phi for member in chain.members]
        self._check()
        self._slices = list(chain.slicing)
        self._taken = set(fn.function.locals)
        self._suffixes: Counter[str] = Counter()
        self._edits: list[Edit] = []
        self._ends: dict[Block, _Site] = {}
        self._bridges: dict[Operand, _Site] = {}
        """For each PHI label whose edge gets a block of its own."""
        self._new_blocks: list[tuple[Instruction, Block, _Site]] = []
        self._pieces: dict[Value, list[str]] = {p: self._name_slices(p) for p in self._phis}

    def _check(self) -> None:
        function, slicing = self._function, self._slicing
        operands = sum(len(phi.operands) + 1 for phi in self._phis) * slicing.count
        if function.has_errors or not function.cfg.is_complete:
            raise _CannotSplitError(f"{function.name} has errors; fix those first")
        if slicing.vector.count > _MOST_LANES or operands > _MOST_OPERANDS:
            raise _CannotSplitError("the result would be too large to edit")
        if re.search(r"^[ \t]*uselistorder\b", function.source(function.body_span), re.MULTILINE):
            raise _CannotSplitError("it would invalidate the function's uselistorder directives")

    def edits(self) -> list[Edit]:
        self._bridge_edges()
        for phi in self._phis:
            self._replace(phi)
        self._reassemble()
        for block, site in self._ends.items():
            terminator = block.instructions[-1]
            if terminator.opcode == "catchswitch":
                raise _CannotSplitError(f"{block.name} ends in a catchswitch, so holds no extracts")
            line_break = self._line_break(terminator)
            self._insert(terminator.start, "".join(line + line_break for line in site.lines))
        for terminator, destination, site in self._new_blocks:
            lines = [*site.lines, f"br label {destination.name}"]
            self._append(terminator, lines, heading=f"\n\n{site.label[1:]}:")
        return sorted(self._edits, key=lambda edit: edit.span)

    def _fresh(self, model: str, suffix: str) -> str:
        stem = f"{'v' if is_numbered(model) else ''}{plain(model)}{suffix}"
        name = spell("%", stem)
        while name in self._taken:
            self._suffixes[stem] += 1
            name = spell("%", f"{stem}.{self._suffixes[stem]}")
        self._taken.add(name)
        return name

    def _name_slices(self, phi: Phi) -> list[str]:
        """A number passes to the first slice, so that no later value has to be renumbered."""
        return [
            phi.name if n == 0 and is_numbered(phi.name) else self._fresh(phi.name, f".slice{n}")
            for n in range(len(self._slices))
        ]

    def _bridge_edges(self) -> None:
        """The result of an `invoke` or `callbr` exists only on its edges, so is cut there."""
        edges = {
            (value.value, phi.block): None
            for phi in self._phis
            for value, label in phi.incoming
            if isinstance(value.value, Instruction)
            and value.value.is_terminator
            and value.value.block is label.value
        }
        for terminator, destination in edges:
            sites = []
            for target in terminator.targets:
                if target.value is destination:
                    sites.append(_Site(self._fresh(terminator.block.name, ".edge")))
                    self._edits.append(Edit(target.span, sites[-1].label))
                    self._new_blocks.append((terminator, destination, sites[-1]))
            for phi in (each for each in destination.instructions if isinstance(each, Phi)):
                labels = [label for label in phi.labels if label.value is terminator.block]
                for label, site in zip(labels, sites, strict=False):
                    self._bridges[label] = site
                    if phi not in self._pieces:
                        self._edits.append(Edit(label.span, site.label))

    def _replace(self, phi: Phi) -> None:
        # A predecessor that is listed twice must supply the very same slices both times.
        cuts: dict[str, Sequence[str]] = {}
        columns = []
        for value, label in phi.incoming:
            source = self._label(label)
            if source not in cuts:
                cuts[source] = self._cut(value, label)
            columns.append((cuts[source], source))
        opening = " ".join(["phi", *sorted(phi.flags)])
        attachments = self._attachments(phi)
        lines = []
        for n, (name, piece) in enumerate(zip(self._pieces[phi], self._slices, strict=True)):
            incoming = ",".join(f" [ {pieces[n]}, {label} ]" for pieces, label in columns)
            lines.append(f"{name} = {opening} {piece.type}{incoming}{attachments}")
        self._edits.append(Edit(phi.span, self._line_break(phi).join(lines)))

    def _label(self, label: Operand) -> str:
        bridge = self._bridges.get(label)
        return bridge.label if bridge else name_of(label.value)

    def _attachments(self, phi: Phi) -> str:
        if not phi.metadata or not phi.labels:
            return ""
        bracket_end = tokenize(self._function.text, phi.labels[-1].end, phi.end).ends[0]
        return self._function.source(Span(bracket_end, phi.end))

    def _cut(self, incoming: Operand, label: Operand) -> Sequence[str]:
        value, block = incoming.value, label.value
        if value in self._pieces:
            return self._pieces[value]
        folded = [constant_slice(self._function, value, piece) for piece in self._slices]
        if all(folded):
            return folded
        if not isinstance(block, Block):
            raise _CannotSplitError(f"{name_of(block)} is not a block")
        site = self._bridges.get(label) or self._ends.setdefault(block, _Site(block.name))
        is_constant = isinstance(value, Constant)
        source = self._function.source(incoming.span) if is_constant else name_of(value)
        if source not in site.pieces:
            model = "%const" if is_constant else source
            names = [self._fresh(model, f".slice{n}") for n in range(len(self._slices))]
            site.pieces[source] = names
            for name, piece in zip(names, self._slices, strict=True):
                site.lines.append(f"{name} = {extraction(self._slicing, source, piece)}")
        return site.pieces[source]

    def _reassemble(self) -> None:
        inner = {operand for phi in self._phis for operand in phi.operands}
        mentions: dict[Value, list[Operand]] = {}
        for operand in self._function.local_operands:
            if operand.value in self._pieces and operand not in inner:
                mentions.setdefault(operand.value, []).append(operand)
        by_block: dict[Block, list[str]] = {}
        for phi in (each for each in self._phis if each in mentions):
            whole = self._fresh(phi.name, "") if is_numbered(phi.name) else phi.name
            if whole != phi.name:
                self._edits += [Edit(operand.span, whole) for operand in mentions[phi]]
            by_block.setdefault(phi.block, []).extend(self._joined(phi, whole))
        for block, lines in by_block.items():
            if block.instructions[-1].opcode == "catchswitch":
                raise _CannotSplitError(f"{block.name} ends in a catchswitch, so holds no inserts")
            leading = [i for i in block.instructions if isinstance(i, Phi) or i.opcode in _PADS]
            self._append(leading[-1], lines)
        if by_block and self._slicing.subvectors:
            name, declaration = insert_declaration(self._slicing)
            if self._fn.scope.signature(name) is None:
                self._insert(self._end_of_line(self._function.span.end), f"\n\n{declaration}")

    def _joined(self, phi: Phi, whole: str) -> Iterator[str]:
        vector = "poison"
        for n, (value, piece) in enumerate(zip(self._pieces[phi], self._slices, strict=True)):
            is_last = n == len(self._slices) - 1
            name = whole if is_last else self._fresh(phi.name, f".upto{n}")
            yield f"{name} = {insertion(self._slicing, vector, value, piece)}"
            vector = name

    def _line_break(self, beside: Instruction) -> str:
        indent = _INDENT.search(self._function.text, max(0, beside.start - 80), beside.start)
        return f"\n{indent[1] if indent else '  '}"

    def _end_of_line(self, offset: int) -> int:
        """Past any comment, which stays with its own line."""
        rest = _REST_OF_LINE.match(self._function.text, offset)
        return rest.end() if rest else offset

    def _append(self, after: Instruction, lines: Sequence[str], heading: str = "") -> None:
        line_break, at = self._line_break(after), self._end_of_line(after.end)
        ending = "" if self._function.text.startswith(("\r", "\n"), at) else line_break
        self._insert(at, heading + "".join(line_break + line for line in lines) + ending)

    def _insert(self, offset: int, text: str) -> None:
        self._edits.append(Edit(Span(offset, offset), text))
