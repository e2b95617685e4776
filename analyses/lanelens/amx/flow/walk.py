"""Carries the state through blocks, loops and calls."""

import heapq
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import reduce
from itertools import count
from typing import NamedTuple

from lanelens.amx.flow.budget import Budget, OutOfTimeError
from lanelens.amx.flow.calls import may_return, run_unknown_call
from lanelens.amx.flow.cells import join_cells
from lanelens.amx.flow.constants import Constants, Patches, is_final
from lanelens.amx.flow.effects import run_calloc, run_cast, run_intrinsic, run_tile_call
from lanelens.amx.flow.integers import BINARY
from lanelens.amx.flow.machine import Machine, Run, State, through_memory
from lanelens.amx.flow.path import InfeasibleError, Path, PathEndsError
from lanelens.amx.flow.trace import Trace
from lanelens.amx.flow.unit import Released, Unit
from lanelens.amx.flow.values import Frame, Known, Site, Tile
from lanelens.amx.intrinsics import Usage, cast_source
from lanelens.amx.reach import reaches_tiles
from lanelens.core.facts import FunctionFacts
from lanelens.ir.cycles import Cycle
from lanelens.ir.instructions import INVALID, Block, Call, Instruction, Phi
from lanelens.ir.types import X86_AMX
from lanelens.ir.values import Constant

_DEEPEST_CALL = 10
_DEEPEST_LOOP = 12
_MOST_ROUNDS_ON_PATH = 17
_LARGEST_BYSTANDER = 16_000
"""Characters of a callee that is followed although it uses no tiles."""
_MAY_TOUCH_TILES = re.compile(r"@llvm\.(?:x86\.(?:t|..tile|xrstor)|coro|eh|.*(?:state|patch)point)")


class _Arrival(NamedTuple):
    state: State
    phis: dict[Phi, Known | None]


_Edge = tuple[Block, _Arrival]


def trace_of(fn: FunctionFacts, patches: Patches | None = None) -> Trace:
    constants = Constants(fn.scope, patches or {})
    if fn.derive(_is_walkable):
        run = Run(constants, Budget(len(fn.function.instructions)))
        try:
            _Walk(run, Frame(fn)).function(State(), [])
        except OutOfTimeError:
            pass
        else:
            return run.trace
    run = Run(constants, Budget(0), Trace(is_local=True))
    _Walk(run, Frame(fn)).blocks_alone()
    return run.trace


def supposed_trace(
    fn: FunctionFacts, start: Unit, path: Path | None, patches: Patches | None
) -> Trace:
    """Along `path`. Without one, on all paths, if unknown calls keep the configuration."""
    constants, budget = Constants(fn.scope, patches or {}), Budget(len(fn.function.instructions))
    run = Run(constants, budget, Trace(path=path), keeps_configuration=not path, path=path)
    try:
        with suppress(PathEndsError):
            _Walk(run, Frame(fn)).function(State(unit=start), [])
    except (OutOfTimeError, InfeasibleError):
        run.trace = Trace(path=path)
    run.trace.time = budget.time
    return run.trace


def _is_walkable(fn: FunctionFacts) -> bool:
    function = fn.function
    return function.cfg.is_complete and all(
        cycle.is_reducible and cycle.depth <= _DEEPEST_LOOP and cycle.header.index
        for cycle in function.cycles
    )


class _Walk:
    def __init__(self, run: Run, frame: Frame, *, is_bystander: bool = False) -> None:
        self._run, self._frame, self._is_bystander = run, frame, is_bystander
        self._machine = Machine(run, frame)
        self._callees: dict[Call, _Walk | None] = {}
        self._function = frame.fn.function
        self._usage = frame.fn.derive(Usage)
        self._order = {block: n for n, block in enumerate(self._function.cfg.reverse_post_order)}
        self._returns: list[tuple[State, Known | None]] = []
        self._settled: dict[Cycle, tuple[_Arrival, _Arrival]] = {}
        """How each loop was last entered, and what that became."""
        self._tile_loops: dict[Cycle, bool] = {}

    def function(
        self, state: State, arguments: list[Known | None]
    ) -> tuple[State, Known | None] | None:
        """The state and result on return. None if it never returns."""
        machine, self._returns = self._machine, []
        for index, argument in enumerate(self._function.arguments):
            machine.define(argument, argument.name, arguments[index] if arguments else None)
            if self._run.path and not self._frame.caller:
                self._run.path.add_input(argument.name, machine.values[argument])
        self._region(None, self._function.blocks[0], _Arrival(state, {}))
        if not self._returns:
            return None
        state = reduce(State.joined, (state for state, _ in self._returns))
        while machine.own_regions:
            state.memory.set(machine.own_regions.pop(), ())
        return state, reduce(self._run.join, (value for _, value in self._returns))

    def blocks_alone(self) -> None:
        for argument in self._function.arguments:
            self._machine.define(argument, argument.name, None)
        cfg = self._function.cfg
        for block in cfg.reverse_post_order if cfg.is_complete else cfg.blocks:
            self._block(block, _Arrival(State(), {}))
            self._run.escapes.add(self._machine.own_regions)
            self._machine.own_regions.clear()

    def _region(self, cycle: Cycle | None, start: Block, arrival: _Arrival) -> list[_Edge]:
        """Runs a function's body, or a loop's once. Returns the back edges and the exits."""
        cycles, leaving = self._function.cycles, []
        waiting, queue = {start: arrival}, [self._order[start]]
        while queue:
            self._run.budget.check()
            block = self._function.cfg.reverse_post_order[heapq.heappop(queue)]
            inner, arrival = cycles.innermost(block), waiting.pop(block)
            is_nested = inner is not None and inner is not cycle
            edges = (
                self._loop(inner, arrival) if inner and is_nested else self._block(block, arrival)
            )
            if self._is_on_path() and len({target for target, _ in edges}) > 1:
                raise PathEndsError
            for target, sent in edges:
                if cycle and (target is start or not cycles.contains(cycle, target)):
                    leaving.append((target, sent))
                elif target in waiting:
                    waiting[target] = self._join(waiting[target], sent)
                else:
                    waiting[target] = sent
                    heapq.heappush(queue, self._order[target])
        return leaving

    def _is_on_path(self) -> bool:
        return bool(self._run.path and self._run.path.is_followed)

    @contextmanager
    def _off_path(self) -> Iterator[None]:
        path, was_followed = self._run.path or Path({}), self._is_on_path()
        path.is_followed = False
        yield
        path.is_followed = was_followed

    def _loop(self, cycle: Cycle, entry: _Arrival) -> list[_Edge]:
        if not (self._is_on_path() and self._uses_tiles(cycle)):
            with self._off_path():
                return self._all_rounds(cycle, entry)
        for _ in range(_MOST_ROUNDS_ON_PATH):
            edges = self._region(cycle, cycle.header, entry)
            if not edges or edges[0][0] is not cycle.header:
                return edges
            entry = edges[0][1]
        raise PathEndsError

    def _uses_tiles(self, cycle: Cycle) -> bool:
        if cycle not in self._tile_loops:
            text = " ".join(self._function.source(block.span) for block in cycle.blocks())
            self._tile_loops[cycle] = reaches_tiles(self._frame.fn.scope, text)
        return self._tile_loops[cycle]

    def _all_rounds(self, cycle: Cycle, entry: _Arrival) -> list[_Edge]:
        run, budget, steps = self._run, self._run.budget, self._run.trace.steps
        outer_unrolling, first_step = budget.unrolling_since, len(steps)
        arrival, is_settling = entry, False
        if cycle in self._settled:
            arrival = self._widened(entry, *self._settled[cycle])
        for rounds in count(1):
            del steps[first_step:]  # Only the last round speaks for all of them.
            writes, escapes = budget.table_writes, run.escapes.changes
            edges = self._region(cycle, cycle.header, arrival._replace(state=arrival.state.copy()))
            exits = [edge for edge in edges if edge[0] is not cycle.header]
            again = [sent for target, sent in edges if target is cycle.header]
            if not again:
                break
            is_filling = budget.table_writes > writes and len(steps) == first_step
            if is_filling and not (exits or is_settling) and budget.take_round(rounds):
                arrival = reduce(self._join, again)
                continue
            is_settling, joined = True, reduce(self._join, again, arrival)
            if joined == arrival and run.escapes.changes == escapes:
                self._settled[cycle] = (entry, joined)
                break
            arrival = joined
        budget.unrolling_since = outer_unrolling
        return exits

    def _widened(self, entry: _Arrival, last_entry: _Arrival, settled: _Arrival) -> _Arrival:
        """Forgets at once what the loop changed last time, or a nest would cost exponentially."""
        memory, before, after = entry.state.memory.copy(), last_entry.state, settled.state
        for region, cells in (*before.memory.stack.items(), *before.memory.outer.items()):
            if (kept := after.memory.cells(region)) != cells:
                memory.set(region, join_cells(memory.cells(region), kept))
        unit = entry.state.unit
        if before.unit != after.unit:
            unit = replace(unit, registers=unit.joined(after.unit).registers)
        phis = {
            phi: value
            if settled.phis[phi] == last_entry.phis[phi] or isinstance(value, Tile)
            else self._run.join(value, settled.phis[phi])
            for phi, value in entry.phis.items()
        }
        return _Arrival(State(memory, unit), phis)

    def _join(self, left: _Arrival, right: _Arrival) -> _Arrival:
        phis = {phi: self._run.join(value, right.phis[phi]) for phi, value in left.phis.items()}
        return _Arrival(left.state.joined(right.state), phis)

    def _block(self, block: Block, arrival: _Arrival) -> list[_Edge]:
        machine, run = self._machine, self._run
        machine.state, unknown_calls = arrival.state, run.unknown_calls
        run.budget.own_time += 0 if self._frame.caller else len(block.instructions)
        for instruction in block.instructions:
            run.budget.time += 1
            value: Known | None = None
            if isinstance(instruction, Phi):
                value = arrival.phis.get(instruction)
                if isinstance(value, Tile):
                    value = Tile(
                        value.shape, value.writers, Site(self._frame, instruction), run.budget.time
                    )
            elif isinstance(instruction, Call):
                unknown_calls = run.unknown_calls
                returns, value = self._call(instruction)
                if not returns:
                    return self._unwind(instruction)
            elif instruction.opcode == INVALID:
                run.escapes.add(run.regions.values())
                machine.state = State()
            elif instruction.opcode == "bitcast" and (source := cast_source(instruction)):
                value = run_cast(machine, instruction, source)
            elif instruction.opcode == "unreachable" and self._is_on_path():
                raise InfeasibleError
            elif instruction.opcode == "ret":
                result = machine.read(instruction.operands[0]) if instruction.operands else None
                self._returns.append((machine.state, through_memory(result)))
            else:
                value = machine.execute(instruction)
            if instruction.name:
                machine.define(instruction, instruction.name, value)
                if run.path and value is None:
                    self._shadow(run.path, instruction)
        end = block.terminator
        if end is None or run.trace.is_local:
            return []
        edges = [
            self._edge(block, target, machine.state.copy() if index else machine.state)
            for index, target in enumerate(self._targets(end))
        ]
        may_unwind = run.unknown_calls > unknown_calls and not self._is_on_path()
        return edges + self._unwind(end) if may_unwind else edges

    def _shadow(self, path: Path, instruction: Instruction) -> None:
        machine, result = self._machine, self._machine.values[instruction]
        if instruction.opcode in BINARY or instruction.opcode == "icmp":
            path.derive(instruction, [*map(machine.read, instruction.operands)], result)
        elif isinstance(instruction, Call) and (name := instruction.callee_name):
            # An outside function that is told nothing cannot know what else was decided.
            is_outside = not name.startswith("@llvm.") and not self._frame.fn.scope.has_body(name)
            if is_outside and all(isinstance(e.value, Constant) for e in instruction.operands):
                path.add_input(f"{name}()", result)

    def _unwind(self, call: Instruction) -> list[_Edge]:
        pad = call.targets[-1].value if call.opcode == "invoke" and call.targets else None
        return [self._edge(call.block, pad, State())] if isinstance(pad, Block) else []

    def _targets(self, end: Instruction) -> list[Block]:
        targets = self._function.cfg.successors[end.block]
        choice = (
            self._machine.choice(end) if end.opcode in ("br", "switch") and end.operands else None
        )
        if end.opcode == "invoke":
            return targets[:1]
        if end.opcode == "br" and choice is not None and len(targets) == 2:
            return [targets[0 if choice else 1]]
        if end.opcode == "switch" and choice is not None:
            cases = zip(end.operands[1:], targets[1:], strict=False)
            return [next((to for case, to in cases if case.as_unsigned() == choice), targets[0])]
        return list(dict.fromkeys(targets))

    def _edge(self, source: Block, target: Block, state: State) -> _Edge:
        phis, incoming = {}, self._run.trace.incoming
        for phi in target.instructions:
            if not isinstance(phi, Phi):
                break
            operand = next((each for each, label in phi.incoming if label.value is source), None)
            value = phis[phi] = self._machine.read(operand) if operand else None
            if self._frame.caller is None and (phi.type == X86_AMX or phi.type.fixed_lanes):
                incoming.setdefault(phi, {})[source] = value if isinstance(value, Tile) else None
        return target, _Arrival(state, phis)

    def _call(self, call: Call) -> tuple[bool, Known | None]:
        """Whether it can return, and its result."""
        machine, name = self._machine, call.callee_name or ""
        if tile_call := self._usage.calls.get(call):
            return True, run_tile_call(machine, tile_call)
        if source := cast_source(call):
            return True, run_cast(machine, call, source)
        if name == "@llvm.assume" and call.operands and self._is_on_path():
            if (holds := machine.choice(call)) == 0:
                raise InfeasibleError
            if holds is None:
                raise PathEndsError
        if name.startswith("@llvm.") and not _MAY_TOUCH_TILES.match(name):
            return may_return(machine, call), run_intrinsic(machine, call, name)
        site = Site(self._frame, call)
        is_affordable = self._run.budget.take_call()
        if is_affordable and call not in self._callees:
            self._callees[call] = self._callee(site, call)
        callee = self._callees[call] if is_affordable else None
        if callee is None:
            run_unknown_call(machine, call)
            self._run.unknown_calls += 1
            result = run_calloc(machine, call) if name == "@calloc" else None
            return may_return(machine, call), result
        return self._enter(callee, site, call)

    def _enter(self, callee: "_Walk", site: Site, call: Call) -> tuple[bool, Known | None]:
        machine, budget = self._machine, self._run.budget
        arguments = [through_memory(machine.read(each)) for each in call.operands]
        for index, operand in enumerate(call.operands):
            if "byval" in operand.attributes and (of := operand.attributes.type):
                copy = machine.allocate(
                    site, callee._function.arguments[index].name, of, part=index
                )
                machine.copy(copy, machine.pointer(operand), copy.region.size)
                arguments[index] = copy
        machine.state.unit = replace(machine.state.unit, has_run_managed=False)
        outer_errand = budget.errand_since
        if callee._is_bystander and outer_errand is None:
            budget.errand_since = budget.time
        with self._off_path() if callee._is_bystander else nullcontext():
            returned = callee.function(machine.state, arguments)
        budget.errand_since = outer_errand
        if returned is None:
            return False, None
        machine.state, result = returned
        if callee._usage.managed:  # llc ends such a function with `tilerelease`.
            has_released = machine.state.unit.has_run_managed
            machine.state.unit = Unit(Released(site) if has_released else None)
        return True, result

    def _callee(self, site: Site, call: Call) -> "_Walk | None":
        scope, name, chain = self._frame.fn.scope, call.callee_name, site.chain()
        if name is None or self._run.trace.is_local or not scope.has_body(name):
            return None
        if len(chain) > _DEEPEST_CALL or any(s.frame.fn.function.name == name for s in chain):
            return None
        text = scope.source(name) or ""
        is_bystander = self._is_bystander or not reaches_tiles(scope, text)
        if is_bystander and len(text) > _LARGEST_BYSTANDER:
            return None
        callee = scope.function(name)
        if callee is None or callee.function.has_errors or not callee.derive(_is_walkable):
            return None
        signature = callee.function.signature
        if [each.type for each in signature.arguments] != [each.type for each in call.operands]:
            return None
        is_usable = is_final(signature.result_attributes) and not signature.variadic
        return (
            _Walk(self._run, Frame(callee, site), is_bystander=is_bystander) if is_usable else None
        )
