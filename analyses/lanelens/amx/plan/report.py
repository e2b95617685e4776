"""Prints the plan as one valid module, with its tables in comments."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import count
from typing import Any

from lanelens.amx.flow.configuration import COLSB_AT, ROWS_AT
from lanelens.amx.intrinsics import MANAGED_SUFFIX, PREFIX, Usage
from lanelens.amx.plan.allocation import Sample
from lanelens.amx.plan.module import attribute_text, bare, convention, module_around
from lanelens.amx.plan.volatile import Group, Slot, Volatile
from lanelens.amx.rules.features import needed
from lanelens.core.analysis import Report, ReportKind, ReportRequest, RequestError
from lanelens.core.facts import FunctionFacts
from lanelens.core.prose import Listing, Table, plain_text
from lanelens.ir.attributes import Attributes
from lanelens.ir.span import Span
from lanelens.llvm.assembly import assembly
from lanelens.worker.client import Failure, Limits, call

_TRIPLE = "x86_64-unknown-linux-gnu"
_LIMITS = Limits(seconds=60)
_DROPPED = (
    "alwaysinline",
    "optsize",
    "minsize",
    "optdebug",
    "comdat",
    "unnamed_addr",
    "local_unnamed_addr",
)
"""What `optnone` forbids, and what concerns only the linker."""
_PREAMBLE = """\
; The O0 tile plan of {name}. This is a read-only view: it passes LLVM's verifier, but
; today's llc cannot compile ldtilecfg.internal.
;
; Each tile lives in a stack slot, is loaded just before its key intrinsic and is stored just
; after. Each key intrinsic has a configuration of its own. Its shapes are written in operand
; order, and register allocation then moves each to the bytes of its tile's register.
; {source}

"""


def has_plan(fn: FunctionFacts) -> bool:
    usage = fn.derive(Usage)
    return bool(usage.managed) and not usage.is_mixed


def _run(fn: FunctionFacts, request: ReportRequest) -> Report:
    function = fn.function
    if not has_plan(fn):
        what = (
            "mixes managed and numbered tiles"
            if fn.derive(Usage).managed
            else "has no managed tiles"
        )
        raise RequestError(
            f"{function.name} {what}; the O0 tile plan is for functions that use only the "
            "'.internal' intrinsics, as __tile1024i does in C"
        )
    if function.has_errors or function.has_type_conflict or not function.cfg.is_complete:
        raise RequestError(f"{function.name} has errors; fix them first")
    volatile = Volatile(fn)
    request.progress("Allocating tile registers at -O0")
    version, assigned, failure = _allocate(fn, volatile, request)
    source = (
        f"The registers are unknown here: {failure}"
        if failure
        else f"The registers are those that LLVM {version} picks for this code at -O0."
    )

    def configured(number: int, group: Group) -> Sequence[str]:
        table = plain_text([_table(group, assigned[number])])
        return (
            "",
            f"; Configuration {number + 1}, for {group.key.name}",
            *[f";   {line}" for line in table.split("\n")],
            *group.setup,
            *_configuration(volatile.prefix, number + 1, group),
            *group.body,
            "",
        )

    blocks = [
        f"{volatile.prefix}config{n + 1} = alloca <16 x i32>, align 4" for n in range(len(assigned))
    ]
    lines = _expanded(volatile, blocks, configured)
    module = _module(fn, lines, fn.scope.target.triple or _TRIPLE, volatile.prefix)
    text = _PREAMBLE.format(name=function.name, source=source) + module
    data = {
        "function": function.name[1:],
        "ir": text,
        "llvm": version or None,
        "configurations": list(map(_record, volatile.groups, assigned)),
    }
    return Report(f"O0 tile plan of {function.name}", [Listing(text)], data)


def _allocate(
    fn: FunctionFacts, volatile: Volatile, request: ReportRequest
) -> tuple[str, list[list[int] | None], str]:
    """LLVM's version, each group's registers, and why there are none."""
    function, sample = fn.function, Sample(volatile.groups)
    triple = fn.scope.target.triple if fn.scope.target.arch == "x86_64" else _TRIPLE
    unchanged = (
        line
        for block in function.blocks
        for line in (f"{block.name[1:]}:", *(bare(function, each) for each in block.instructions))
    )
    module, original = (
        _module(fn, lines, triple, volatile.prefix)
        for lines in (_expanded(volatile, [], sample.lines), unchanged)
    )
    answer = call(assembly, module, triple, original, limits=_LIMITS, cancelled=request.cancelled)
    if isinstance(answer, Failure):
        return "", [None] * len(volatile.groups), f"LLVM's code generator {answer.reason}."
    version, code = answer
    if not version:
        reason = code.partition("\n")[0]
        raise RequestError(f"LLVM rejects {function.name}: {reason}")
    return version, sample.registers(code), ""


def _expanded(
    volatile: Volatile, allocas: Sequence[str], expand: Callable[[int, Group], Iterable[str]]
) -> list[str]:
    label, *rest = volatile.lines
    lines, numbers = [str(label), *volatile.allocas, *allocas], count()
    for line in rest:
        lines += expand(next(numbers), line) if isinstance(line, Group) else [line]
    return lines


def _module(fn: FunctionFacts, lines: Iterable[str], triple: str, prefix: str) -> str:
    body = "\n".join(
        [
            line and (f"\n{line}" if line[-1] == ":" and line[0] != ";" else f"  {line}")
            for line in lines
        ]
    )
    body = re.sub(r"\n\n\n+", "\n\n", body)
    return module_around(fn.scope, fn.function.name, f"{_header(fn)} {{{body}\n}}", triple, prefix)


def _header(fn: FunctionFacts) -> str:
    """`optnone` keeps llc from making the tiles volatile a second time."""
    function, signature = fn.function, fn.function.signature
    entries = {k: v for k, v in fn.attributes.entries.items() if k not in _DROPPED}
    features = [
        *entries.get('"target-features"', "").split(","),
        *fn.scope.target.features.split(","),
    ]
    features += [f"+{each}" for call in fn.derive(Usage).managed for each in needed(call)]
    entries |= {"noinline": "", "optnone": ""}
    entries['"target-features"'] = ",".join(dict.fromkeys(filter(None, features)))
    end = signature.arguments[-1].span.end if signature.arguments else None
    arguments = function.source(Span(signature.name_span.end, end)) if end else "("
    if signature.variadic:
        arguments += ", ..." if end else "..."
    tail = function.source(Span(signature.attributes_end, function.body_span.start))
    personality = re.search(r"personality ptr @\S+", tail)
    return (
        f"define {convention(signature)}{signature.result} {signature.name}{arguments}) "
        + attribute_text(Attributes(entries))
        + (f" {personality[0]}" if personality else "")
    )


def _configuration(prefix: str, number: int, group: Group) -> Iterator[str]:
    block = f"{prefix}config{number}"
    yield f"store <16 x i32> zeroinitializer, ptr {block}, align 4"
    yield f"store i8 1, ptr {block}, align 1"
    for index, slot in enumerate(group.slots):
        stem, rows = f"{block}.tmm.{index}.shape", slot.rows
        if not rows.isdigit() or int(rows) > 127:
            rows = f"{stem}.row.value"
            yield f"{rows} = trunc i16 {slot.rows} to i8"
        yield f"{stem}.row = getelementptr i8, ptr {block}, i64 {ROWS_AT + index}"
        yield f"store volatile i8 {rows}, ptr {stem}.row, align 1"
        yield f"{stem}.col = getelementptr i8, ptr {block}, i64 {COLSB_AT + 2 * index}"
        yield f"store volatile i16 {slot.colsb}, ptr {stem}.col, align 2"
    yield f"call void {PREFIX}ldtilecfg{MANAGED_SUFFIX}(ptr {block})"


def _offsets(index: int) -> dict[str, int]:
    return {"rows": ROWS_AT + index, "colsb": COLSB_AT + 2 * index}


@cache
def _place(name: str, index: int) -> str:
    return "{}{}: bytes {rows}, {colsb}".format(name, index, **_offsets(index))


def _table(group: Group, registers: Sequence[int] | None) -> Table:
    rows = [
        [
            f"{slot.role} {slot.tile}".strip(),
            f"{slot.rows}×{slot.colsb}",
            _place("slot ", index),
            _place("tmm", registers[index]) if registers else "unknown here",
        ]
        for index, slot in enumerate(group.slots)
    ]
    return Table(["tile", "shape", "before allocation", "after allocation"], rows)


def _record(group: Group, registers: Sequence[int] | None) -> dict[str, Any]:
    def record(index: int, slot: Slot) -> dict[str, Any]:
        register = registers[index] if registers else None
        return {
            "slot": index,
            "role": slot.role or None,
            "tile": slot.tile,
            "rows": int(slot.rows) if slot.rows.isdigit() else slot.rows,
            "colsb": int(slot.colsb) if slot.colsb.isdigit() else slot.colsb,
            "register": register,
            "offsets_before": _offsets(index),
            "offsets_after": None if register is None else _offsets(register),
        }

    return {"intrinsic": group.key.name, "slots": [record(*e) for e in enumerate(group.slots)]}


TILE_PLAN = ReportKind("tiles", "Show the O0 tile plan of a function with managed AMX tiles", _run)
