"""Thread ids, barriers and warp operations in PTX and AMDGPU inline assembly."""

import re
from collections.abc import Sequence

from lanelens.convergence.threads import spellings
from lanelens.convergence.threads.meanings import Reading, Special, Sync
from lanelens.ir.values import InlineAsm, Operand

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_AMDGPU_COMMENT = re.compile(r"^([ \t]*(?:[sv]_[^;\n]*)?);.*", re.M)
"""What ends a statement in PTX begins a comment there."""
_OPERAND = re.compile(r"\$\{(\d+)(?::\w*)?\}")
_STATEMENT = re.compile(r"(?:@(!?)(\S+)\s+)?([\w.:]+)\s*(.*)")
_JUMP = re.compile(
    r"\b(bra|brx|call|ret|s_c?branch\w*|s_setpc\w*|exec(_lo|_hi)?)\b|^\s*\.(if|macro)", re.M
)
_INTEGER = re.compile(r"(-?(?:0x[0-9a-fA-F]{1,16}|0|[1-9][0-9]{0,18}))U?")
_BARRIER = re.compile(
    r"(bar|barrier)(?:\.cta)?\.(sync|arrive|red\.\w+)(\.aligned)?(?:\.pred|\.u32)?"
)
_CLUSTER = re.compile(
    r"barrier\.cluster\.(arrive|wait)(?:\.(?:relaxed|release|acquire))?(\.aligned)?"
)
_MASKED = re.compile(r"(shfl|vote|redux|elect|match\.\w+)\.sync(?:\.(\w+))?[.\w]*")
_WHOLE_WARP = re.compile(r"\w+\.[\w.:]*sync\.aligned[\w.:]*")

_Row = tuple[Reading, Sequence[str]]
"""With the role of each operand."""


def readings(assembly: InlineAsm, arguments: Sequence[Operand]) -> tuple[list[Reading], bool]:
    """What it is known to do, in order, and whether the last of that gives the call's result."""
    text = _OPERAND.sub(r"$\1", _AMDGPU_COMMENT.sub(r"\1", _COMMENT.sub("", assembly.text)))
    if _JUMP.search(text):
        return [], False
    outputs = sum(
        each.startswith("=") and "*" not in each for each in assembly.constraints.split(",")
    )
    statements = [each for part in re.split(r"[;\n]", text) if (each := part.strip(" \t\r{}"))]
    found, is_result = [], False
    for statement in statements:
        parts = _STATEMENT.fullmatch(statement)
        words = [each.strip() for each in parts[4].split(",")] if parts and parts[4] else []
        row = _row(parts[3], words) if parts else None
        if parts is None or row is None:
            continue
        written = dict(zip(row[1], words, strict=False))
        is_result = len(statements) == outputs == 1 and written.pop("result", "") == "$0"
        if parts[2]:
            if not isinstance(row[0].meaning, Sync):
                return [], False
            written["unless" if parts[1] else "if"], is_result = parts[2], False
        known = {role: _operand(word, outputs, arguments) for role, word in written.items()}
        operands = {role: each for role, each in known.items() if each is not None}
        if (known.keys() - operands.keys()) & {"if", "unless", "mask", "name", "count"}:
            return [], False
        found.append(Reading(row[0].meaning, {**row[0].operands, **operands}))
    return found, is_result


def _operand(word: str, outputs: int, arguments: Sequence[Operand]) -> Operand | int | None:
    if number := _INTEGER.fullmatch(word):
        return int(number[1], 0) & 0xFFFF_FFFF
    index = int(word[1:]) - outputs if re.fullmatch(r"\$\d{1,4}", word) else -1
    return arguments[index] if 0 <= index < len(arguments) else None


def _row(opcode: str, words: Sequence[str]) -> _Row | None:
    if opcode.startswith("mov.") and len(words) == 2 and words[1].startswith("%"):
        register = words[1].lstrip("%").replace("_", ".")
        reading = spellings.query(f"llvm.nvvm.read.ptx.sreg.{register}")
        return (reading, ["result"]) if reading else None
    if opcode in ("exit", "s_endpgm", "trap"):
        return Reading(Special.TRAP if opcode == "trap" else Special.EXIT), []
    found = _barrier(opcode, words) or _warp_operation(opcode)
    return found and (Reading(found[0]), found[1].split())


def _barrier(opcode: str, words: Sequence[str]) -> tuple[Sync, str] | None:
    if found := _BARRIER.fullmatch(opcode):
        is_reduction = found[2].startswith("red")
        is_counted = len(words) > (3 if is_reduction else 1)
        is_aligned = found[1] == "bar" or bool(found[3])
        roles = "name count" if is_counted else "name"
        sync = spellings.ptx_barrier(found[2], is_aligned=is_aligned, is_counted=is_counted)
        return sync, f"result {roles} value" if is_reduction else roles
    if found := _CLUSTER.fullmatch(opcode):
        return spellings.cluster_barrier(found[1], is_aligned=bool(found[2])), ""
    if opcode == "s_barrier_signal" and words[:1] == ["-1"]:
        return spellings.WORKGROUP_SIGNAL, ""
    return (spellings.S_BARRIER, "") if opcode == "s_barrier" else None


def _warp_operation(opcode: str) -> tuple[Sync, str] | None:
    if opcode == "bar.warp.sync":
        return spellings.masked(opcode), "mask"
    if _WHOLE_WARP.fullmatch(opcode):
        return spellings.WHOLE_WARP, ""
    if opcode == "activemask.b32":
        return spellings.ACTIVE_MASK, "result"
    found = _MASKED.fullmatch(opcode)
    if found is None:
        return None
    if found[1] == "shfl":
        return spellings.masked(
            f"shfl.{found[2]}", f"shfl.{found[2]}"
        ), "result value lane clamp mask"
    if found[1] == "elect":
        return spellings.masked("elect"), "result mask"
    family = found[1] if found[1].startswith("match") else found[2] or ""
    return spellings.masked(family, family if found[1] == "vote" else ""), "result value mask"
