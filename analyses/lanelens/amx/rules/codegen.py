"""Managed tiles that pass the verifier and that llc cannot compile."""

from collections.abc import Iterator

from lanelens.amx.flow.integers import CASTS
from lanelens.amx.intrinsics import REGISTERS, TileCall, Usage
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Problem, Severity
from lanelens.core.rules import rule
from lanelens.ir.instructions import INVALID, Alloca, Block, Call, Instruction, Phi
from lanelens.ir.types import X86_AMX, IntType
from lanelens.ir.values import Value


def _optimised_definitions(fn: FunctionFacts) -> list[TileCall]:
    """The tile definitions that llc must fit into a single configuration."""
    usage = fn.derive(Usage)
    # Attributes that a fragment does not show may hold `optnone`.
    if usage.is_preconfigured or "optnone" in fn.attributes or fn.attributes.groups:
        return []
    reachable = fn.function.cfg.reachable
    return [each for each in usage.managed if each.writes_tile and each.call.block in reachable]


@rule("amx/shape-defined-late", Severity.WARNING)
def shape_defined_late(fn: FunctionFacts) -> Iterator[Problem]:
    """A managed tile's shape is loaded or returned by a call after a tile instruction has run.

    Above -O0, llc writes one configuration with every shape before the first tile instruction. If
    a shape is not there yet, it stops with "Failed to config tile register". Read all shapes
    first. In C, that means copying them from a struct or pointer into local variables.

    A shape that is merely computed that late is reported as information, since llc can move some
    arithmetic up. `optnone` functions are not checked, and neither are loads from the stack, which
    the optimiser removes. All of this comes from running llc 22.

    ```llvm
    define void @clear(ptr %out, ptr %size) "target-features"="+amx-tile" {
      %full = call x86_amx @llvm.x86.tilezero.internal(i16 16, i16 64)
      call void @llvm.x86.tilestored64.internal(i16 16, i16 64, ptr %out, i64 64, x86_amx %full)
      %rows = load i16, ptr %size
      %t = call x86_amx @llvm.x86.tilezero.internal(i16 %rows, i16 64)
      call void @llvm.x86.tilestored64.internal(i16 %rows, i16 64, ptr %out, i64 64, x86_amx %t)
      ret void
    }
    ```

    Loaded first:

    ```llvm
    define void @clear(ptr %out, ptr %size) "target-features"="+amx-tile" {
      %rows = load i16, ptr %size
      %full = call x86_amx @llvm.x86.tilezero.internal(i16 16, i16 64)
      call void @llvm.x86.tilestored64.internal(i16 16, i16 64, ptr %out, i64 64, x86_amx %full)
      %t = call x86_amx @llvm.x86.tilezero.internal(i16 %rows, i16 64)
      call void @llvm.x86.tilestored64.internal(i16 %rows, i16 64, ptr %out, i64 64, x86_amx %t)
      ret void
    }
    ```
    """
    definitions = _optimised_definitions(fn)
    if not definitions or not fn.function.cfg.is_complete:
        return
    earliest, seen = _earliest_tile_calls(fn), set[Value]()
    late = [
        (definition, source, first)
        for definition in definitions
        for source in _sources([definition.operand(part).value for part in "mn"], seen)
        if (first := earliest.get(source.block))
        and (first.block is not source.block or first.index < source.index)
    ]
    fetched = [each for each in late if _is_fetched(each[1])]
    late = [each for each in fetched if not _reads_stack(each[1])] if fetched else late
    if not late:
        return
    definition, source, first = late[0]
    how = "loaded" if source.opcode == "load" else "returned by a call" if fetched else "computed"
    notes = [fn.note(each.span, f"{each.name} comes too late") for _, each, _ in late]
    notes.insert(1, fn.note(first.span, "the configuration must be complete before this"))
    notes += [
        fn.note(d.call.span, "this shape is late too") for d, _, _ in late if d is not definition
    ]
    yield Problem(
        definition.call.span,
        f"this shape needs {source.name}, which is {how} after the first tile instruction; llc "
        f'above -O0 {"stops" if fetched else "may stop"} with "Failed to config tile register", '
        "so get it earlier",
        tuple(dict.fromkeys(notes)),
        None if fetched else Severity.INFORMATION,
    )


def _earliest_tile_calls(fn: FunctionFacts) -> dict[Block, Instruction]:
    """For each block, a tile instruction that can run before it, or else its own first."""
    own = {each.call.block: each.call for each in reversed(fn.derive(Usage).managed)}
    cfg, earliest = fn.function.cfg, dict[Block, Instruction]()
    for block in cfg.reverse_post_order:  # In this order, a back edge brings nothing.
        before = (earliest[each] for each in cfg.predecessors[block] if each in earliest)
        if first := next(before, own.get(block)):
            earliest[block] = first
    return earliest


def _sources(pending: list[Value], seen: set[Value]) -> Iterator[Instruction]:
    """The instructions that some integers are computed by. Casts are free, and PHIs end it."""
    while pending:
        value = pending.pop()
        if value in seen or not isinstance(value, Instruction) or isinstance(value, Phi):
            continue
        seen.add(value)
        if value.opcode not in (*CASTS, "freeze", INVALID):
            yield value
        if not _is_fetched(value):
            pending += [each.value for each in value.operands if isinstance(each.type, IntType)]


def _is_fetched(value: Instruction) -> bool:
    """Whether llc cannot move it up."""
    if isinstance(value, Call):
        return not (value.callee_name or "").startswith("@llvm.")
    return value.opcode == "load"


def _reads_stack(load: Value) -> bool:
    """Or what is reached from the stack, as everything is in IR that is not optimised yet."""
    seen = set()
    while isinstance(load, Instruction) and load not in seen:
        seen.add(load)
        if load.opcode in ("getelementptr", "bitcast", "load"):
            load = load.operands[0].value
    return isinstance(load, Alloca)


@rule("amx/too-many-shapes", Severity.WARNING)
def too_many_shapes(fn: FunctionFacts) -> Iterator[Problem]:
    """A function defines managed tiles of more than eight constant shapes.

    Above -O0, llc gives each of the eight registers one shape for the whole function. With a ninth
    shape it runs out of registers, however few tiles are alive at once. Split the function, and
    keep the parts from being inlined.

    This comes from running llc 22. `optnone` functions are not checked.

    ```llvm
    define void @shapes() "target-features"="+amx-tile" {
      %t1 = call x86_amx @llvm.x86.tilezero.internal(i16 1, i16 64)
      %t2 = call x86_amx @llvm.x86.tilezero.internal(i16 2, i16 64)
      %t3 = call x86_amx @llvm.x86.tilezero.internal(i16 3, i16 64)
      %t4 = call x86_amx @llvm.x86.tilezero.internal(i16 4, i16 64)
      %t5 = call x86_amx @llvm.x86.tilezero.internal(i16 5, i16 64)
      %t6 = call x86_amx @llvm.x86.tilezero.internal(i16 6, i16 64)
      %t7 = call x86_amx @llvm.x86.tilezero.internal(i16 7, i16 64)
      %t8 = call x86_amx @llvm.x86.tilezero.internal(i16 8, i16 64)
      %t9 = call x86_amx @llvm.x86.tilezero.internal(i16 9, i16 64)
      ret void
    }
    ```

    Eight fit:

    ```llvm
    define void @shapes() "target-features"="+amx-tile" {
      %t1 = call x86_amx @llvm.x86.tilezero.internal(i16 1, i16 64)
      %t2 = call x86_amx @llvm.x86.tilezero.internal(i16 2, i16 64)
      %t3 = call x86_amx @llvm.x86.tilezero.internal(i16 3, i16 64)
      %t4 = call x86_amx @llvm.x86.tilezero.internal(i16 4, i16 64)
      %t5 = call x86_amx @llvm.x86.tilezero.internal(i16 5, i16 64)
      %t6 = call x86_amx @llvm.x86.tilezero.internal(i16 6, i16 64)
      %t7 = call x86_amx @llvm.x86.tilezero.internal(i16 7, i16 64)
      %t8 = call x86_amx @llvm.x86.tilezero.internal(i16 8, i16 64)
      ret void
    }
    ```
    """
    shapes: dict[str, Call] = {}
    for each in _optimised_definitions(fn):
        rows, colsb = (each.operand(part).as_unsigned() for part in "mn")
        if rows is not None and colsb is not None:
            shapes.setdefault(f"{rows}×{colsb}", each.call)
    if len(shapes) > REGISTERS:
        ninth, call = list(shapes.items())[REGISTERS]
        yield Problem(
            call.span,
            f"{ninth} is the ninth of {len(shapes)} shapes in this function, and each of the 8 "
            "tile registers keeps one; llc above -O0 runs out of registers, so split the function",
            tuple(
                fn.note(each.span, f"{shape} is first used here")
                for shape, each in shapes.items()
                if each is not call
            ),
        )


@rule("amx/tile-value-unsupported", Severity.ERROR)
def tile_value_unsupported(fn: FunctionFacts) -> Iterator[Problem]:
    """A `select`, `load` or `store` works on `x86_amx`.

    The verifier accepts these, but none of them has a shape, and llc aborts at every optimisation
    level. Use the tile load and store intrinsics, and choose between tiles with a PHI or between
    their addresses with a `select`.

    This comes from running llc 22.

    ```llvm
    define void @copy(ptr %in, ptr %out) "target-features"="+amx-tile" {
      %t = load x86_amx, ptr %in
      call void @llvm.x86.tilestored64.internal(i16 16, i16 64, ptr %out, i64 64, x86_amx %t)
      ret void
    }
    ```

    With the intrinsic:

    ```llvm
    define void @copy(ptr %in, ptr %out) "target-features"="+amx-tile" {
      %t = call x86_amx @llvm.x86.tileloadd64.internal(i16 16, i16 64, ptr %in, i64 64)
      call void @llvm.x86.tilestored64.internal(i16 16, i16 64, ptr %out, i64 64, x86_amx %t)
      ret void
    }
    ```
    """
    for each in unsupported(fn):
        yield Problem(
            each.span, f"llc aborts on a {each.opcode} of x86_amx; {_INSTEAD[each.opcode]}"
        )


_INSTEAD = {
    "select": "branch and use a phi, or select the address to load from",
    "load": "use llvm.x86.tileloadd64.internal, which takes a shape",
    "store": "use llvm.x86.tilestored64.internal, which takes a shape",
}


def unsupported(fn: FunctionFacts) -> list[Instruction]:
    return [
        each
        for each in fn.function.instructions
        if each.opcode in _INSTEAD
        and (each.operands[0] if each.opcode == "store" else each).type == X86_AMX
        and each.block in fn.function.cfg.reachable
    ]


@rule("amx/mixed-tile-apis", Severity.WARNING)
def mixed_tile_apis(fn: FunctionFacts) -> Iterator[Problem]:
    """Managed tiles share a function with numbered tiles or a plain `ldtilecfg`.

    llc picks the registers of managed tiles and writes their configuration, and knows nothing of
    numbered ones. With both in a function it may write no configuration at all, so that the first
    tile instruction raises #UD. A plain `ldtilecfg` replaces llc's configuration with one that need
    not match its choice of registers.

    This comes from running llc 22.

    ```llvm
    define void @clear(ptr %config, ptr %out) "target-features"="+amx-tile" {
      call void @llvm.x86.ldtilecfg(ptr %config)
      %t = call x86_amx @llvm.x86.tilezero.internal(i16 16, i16 64)
      call void @llvm.x86.tilestored64.internal(i16 16, i16 64, ptr %out, i64 64, x86_amx %t)
      ret void
    }
    ```

    Managed tiles need no configuration of their own:

    ```llvm
    define void @clear(ptr %out) "target-features"="+amx-tile" {
      %t = call x86_amx @llvm.x86.tilezero.internal(i16 16, i16 64)
      call void @llvm.x86.tilestored64.internal(i16 16, i16 64, ptr %out, i64 64, x86_amx %t)
      ret void
    }
    ```
    """
    usage = fn.derive(Usage)
    if not usage.is_mixed:
        return
    if any(each.touches_data for each in usage.numbered):
        clash = "numbered tiles; llc may then write no configuration for it, which raises #UD"
        advice = "keep to one kind in a function"
    else:
        clash = "a plain ldtilecfg, which replaces the configuration that llc writes for it"
        advice = "that raises #UD or gives wrong data, so remove the ldtilecfg"
    yield Problem(
        usage.managed[0].call.span,
        f"this managed tile shares its function with {clash}; {advice}",
        tuple(fn.note(each.call.span, f"{each.name} is not managed") for each in usage.numbered),
    )
