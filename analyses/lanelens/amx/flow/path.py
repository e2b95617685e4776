"""One path through a function, which exists because some inputs lead along it.

The inputs decide branches and nothing else. A shape that is computed from one stays unknown, since
it is up to the callers what they pass.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from lanelens.amx.flow import integers
from lanelens.amx.flow.integers import Number, Symbol, Symbolic
from lanelens.amx.flow.values import Known, Pointer, Region, Site, Storage
from lanelens.ir.instructions import Compare, Instruction
from lanelens.ir.values import Zero

_USUAL = 2
"""Enough for a second round of a loop."""
_ROUND = 64
"""A multiple of whatever a kernel divides its sizes by."""
_LARGEST = 4096


class PathEndsError(Exception):
    """The inputs do not decide what comes next. The steps so far stand."""


class InfeasibleError(Exception):
    """The code promises that it is never given these inputs. No step stands."""


class _Shadow(NamedTuple):
    value: int
    inputs: frozenset[str]


class Decision(NamedTuple):
    time: int
    site: Site
    inputs: frozenset[str]


@dataclass(slots=True)
class Path:
    chosen: Mapping[str, int]
    """By name, the inputs that do not have their usual value."""
    reads_globals: bool = True
    is_followed: bool = True
    """False within code that uses no tiles, where all paths are taken as usual."""
    values: dict[str, int] = field(default_factory=dict)
    decisions: list[Decision] = field(default_factory=list)
    arguments: set[Region] = field(default_factory=set)
    written: set[Region] = field(default_factory=set)
    _shadows: dict[Symbol, _Shadow] = field(default_factory=dict)
    _hints: dict[str, dict[int, None]] = field(default_factory=dict)
    _counts: set[str] = field(default_factory=set)
    """Inputs that are used as sizes, which callers can be trusted not to make 0."""
    _state: set[str] = field(default_factory=set)
    """The inputs in memory that have decided something."""

    def add_input(self, name: str, value: Known | None) -> None:
        if isinstance(value, Symbolic) and not value.operations:
            is_flag = value.bits <= 8
            number = self.chosen.get(name, 1 if is_flag else _USUAL) % (1 << value.bits)
            self.values[name] = number
            self._shadows[value.symbol] = _Shadow(number, frozenset([name]))
            self._hints.setdefault(name, {0: None} if is_flag else {})
        elif isinstance(value, Pointer):
            self.arguments.add(value.region)

    def add_memory(self, source: Pointer, value: Known | None) -> None:
        region = source.region
        is_global = region.storage is Storage.GLOBAL and self.reads_globals
        if (is_global or region in self.arguments) and region not in self.written:
            offset = f"+{source.offset}" if source.offset else ""
            self.add_input(f"*{region.name}{offset}", value)

    def derive(
        self, instruction: Instruction, operands: list[Known | None], result: Known | None
    ) -> None:
        """Works out what a binary instruction gives on this path, where it is otherwise unknown."""
        if not isinstance(result, Symbolic) or result.symbol in self._shadows:
            return
        left, right = map(self._shadow, operands)
        predicate = instruction.predicate if isinstance(instruction, Compare) else ""
        if isinstance(operands[0], Pointer) and isinstance(instruction.operands[1].value, Zero):
            if operands[0].region in self.arguments and predicate in ("eq", "ne"):
                self._shadows[result.symbol] = _Shadow(int(predicate == "ne"), frozenset())
        elif left and right and not result.operations:
            assert isinstance(operands[0], Number | Symbolic)
            bits = operands[0].bits
            if predicate:
                self._learn(instruction, predicate, operands, left, right)
                value: int | None = integers.compare(predicate, left.value, right.value, bits).value
            else:
                value = integers.fold(instruction.opcode, left.value, right.value, bits)
            if value is not None:
                self._shadows[result.symbol] = _Shadow(value, left.inputs | right.inputs)

    def decide(self, site: Site, tested: Known | None, time: int) -> int | None:
        """The value that a branch or a select tests."""
        shadow = self._shadow(tested) if self.is_followed else None
        if shadow and shadow.inputs:
            state = self._state | {name for name in shadow.inputs if name.startswith("*")}
            if len(state) > 1 and not state <= self._counts:
                return None  # Whoever keeps a flag in memory keeps it in step with the rest.
            self._state = state
            self.decisions.append(Decision(time, site, shadow.inputs))
            cases = site.instruction.operands[1:] if site.instruction.opcode == "switch" else []
            for name in shadow.inputs:
                self._hints[name] |= dict.fromkeys(each.as_unsigned() or 0 for each in cases)
        return shadow.value if shadow else None

    def neighbours(self) -> Iterator[dict[str, int]]:
        """Other choices, each of which changes one input that decided something."""
        deciding = dict.fromkeys(name for each in self.decisions for name in sorted(each.inputs))
        for name in deciding:
            for value in self._hints[name]:
                is_sound = 0 < value <= _LARGEST or (value == 0 and name not in self._counts)
                if is_sound and value != self.values[name] and name not in self.chosen:
                    yield {**self.chosen, name: value}

    def _shadow(self, value: Known | None) -> _Shadow | None:
        if isinstance(value, Number):
            return _Shadow(value.value, frozenset())
        if isinstance(value, Symbolic) and (shadow := self._shadows.get(value.symbol)):
            number = integers.evaluated(value.operations, shadow.value, value.symbol.bits)
            return _Shadow(number, shadow.inputs)
        return None

    def _learn(
        self,
        compare: Instruction,
        predicate: str,
        operands: list[Known | None],
        left: _Shadow,
        right: _Shadow,
    ) -> None:
        constant, tested = compare.operands[1].as_unsigned(), operands[0]
        steps = tested.operations if isinstance(tested, Symbolic) else ()
        is_plain = all(each.opcode in integers.CASTS for each in steps)
        is_test = constant is not None and predicate in ("eq", "ne")
        for name in left.inputs | right.inputs:
            if not is_test or any(each.opcode in ("add", "sub") for each in steps):
                self._counts.add(name)
            near = (
                [] if constant is None else [constant] if is_test else [constant + 1, constant - 1]
            )
            self._hints[name] |= dict.fromkeys(near if is_plain else [_ROUND, 1, _ROUND + 1])
