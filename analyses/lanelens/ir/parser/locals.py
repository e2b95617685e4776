"""A function's local names: numbering, repeats, and binding each use to its definition."""

from collections.abc import Iterable

from lanelens.ir.instructions import Block
from lanelens.ir.names import is_numbered
from lanelens.ir.parser.cursor import Fault, FaultKind, suggestion
from lanelens.ir.span import Span
from lanelens.ir.types import LABEL, UNKNOWN, PointerType
from lanelens.ir.values import Operand, Unresolved, Value

_MAX_SUGGESTIONS = 50
"""Each one searches every name, so a function full of undefined names would take for ever."""


class Locals:
    def __init__(self, faults: list[Fault]) -> None:
        self.values: dict[str, Value] = {}
        self.has_unread_arguments = False
        """The header is unreadable, so any value may be an argument and no number is certain."""
        self.has_type_conflict = False
        self._faults = faults
        self._places: dict[str, tuple[int, int]] = {}
        self._next_number = 0
        self._implicit: set[str] = set()
        self._excused: set[str] = set()
        self._stumps: list[tuple[int, str]] = []

    def define(self, name: str, value: Value, start: int, end: int) -> str:
        """Returns the name, which for an unnamed value is the next number."""
        if name in ("", '%""'):
            name = f"%{self._next_number}"
            self._implicit.add(name)
            self._next_number += 1
        elif name[1] <= "9" and is_numbered(name):
            self._check_number(name, Span(start, end))
        elif name in self.values:
            self._repeated(name, Span(start, end))
            return name
        self.values[name] = value
        self._places[name] = start, end
        return name

    def excuse_next_number(self) -> None:
        """What could not be read may have taken it, or ended a block before one that did."""
        self._excused.add(f"%{self._next_number}")

    def excuse_stump(self, offset: int, text: str) -> None:
        """Unreadable text that may be the start of a label or of a result's name."""
        self._stumps.append((offset, f"%{text.removeprefix('%')}"))

    def _check_number(self, name: str, span: Span) -> None:
        number = int(name[1:20])
        if name in self.values and name not in self._implicit:
            self._repeated(name, span)
            return
        if number < self._next_number and not self.has_unread_arguments:
            last = f"%{self._next_number - 1}"
            taker = "an unnamed value or block takes" if last in self._implicit else "it follows"
            notes = (
                ((Span(*self._places[last]), f"{last} is here"),) if last in self._places else ()
            )
            message = (
                f"'{name}' is out of order: {taker} {last}; "
                f"number it %{self._next_number} or higher, or give it a name"
            )
            self._faults.append(Fault(FaultKind.MISNUMBERED, span, message, notes))
        # Counting on from here keeps one slip from faulting every later number.
        self._next_number = number + 1

    def _repeated(self, name: str, span: Span) -> None:
        message = f"'{name}' is already defined in this function; rename one of the two"
        first = (Span(*self._places[name]), "first defined here")
        self._faults.append(Fault(FaultKind.REPEATED, span, message, (first,)))

    def resolve(self, operands: Iterable[Operand], function: str) -> None:
        undefined: dict[str, list[Operand]] = {}
        for operand in operands:
            placeholder = operand.value
            assert isinstance(placeholder, Unresolved)
            value = self.values.get(placeholder.name)
            if value is None:
                undefined.setdefault(placeholder.name, []).append(operand)
                continue
            operand.value = value
            if value.type is not operand.type and self._conflicts(value, operand):
                self.has_type_conflict = True
        for offset, stump in self._stumps[:_MAX_SUGGESTIONS]:
            meant = [name for name in undefined if name.startswith(stump)]
            # With no name at all left, the first that is missed afterwards is the likeliest.
            meant.sort(key=lambda name: stump == "%" and undefined[name][0].start < offset)
            self._excused.update(meant[:1])
        for count, (name, uses) in enumerate(undefined.items()):
            may_be_argument = uses[0].type is not LABEL or is_numbered(name)
            if name not in self._excused and not (self.has_unread_arguments and may_be_argument):
                self._undefined(name, uses, function, suggest=count < _MAX_SUGGESTIONS)

    @staticmethod
    def _conflicts(value: Value, operand: Operand) -> bool:
        # The text does not give a callee's address space.
        both_pointers = isinstance(value.type, PointerType) and operand.type == PointerType()
        return value.type not in (operand.type, UNKNOWN) and not both_pointers

    def _undefined(self, name: str, uses: list[Operand], function: str, *, suggest: bool) -> None:
        is_label = uses[0].type is LABEL
        hint = ""
        if suggest and not is_numbered(name):
            peers = (n for n, value in self.values.items() if isinstance(value, Block) == is_label)
            hint = suggestion(name, peers)
        message = f"{'label' if is_label else 'value'} '{name}' is not defined in {function}{hint}"
        notes = tuple((use.span, "also used here") for use in uses[1:])
        self._faults.append(Fault(FaultKind.UNDEFINED, uses[0].span, message, notes))
