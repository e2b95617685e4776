"""Reads what a function needs from LLVM's assembly comments and resource remarks."""

import ast
import hashlib
import re
from dataclasses import dataclass

SYMBOL = "lanelens_measured"
"""The name that the measured function is compiled under. Its own may need quotes and escapes."""

_COMMENT = re.compile(r"^; (\w+): (.*)$", re.MULTILINE)
_SET = re.compile(r"^\t\.set ([\w.]+), (.*)$", re.MULTILINE)
_INFO = re.compile(r"^; (?:Kernel|Function) info:\n(?:;.*\n)*", re.MULTILINE)
_SPILL = re.compile(r"([SV])GPRs Spill: (\d+)")


@dataclass(frozen=True, slots=True)
class Usage:
    """None stands for a figure that LLVM does not give."""

    vgprs: int | None
    agprs: int | None
    total_vgprs: int | None
    """VGPRs and AGPRs as they are allocated together: `.vgpr_count` in a kernel's metadata."""
    sgprs: int | None
    vgpr_spills: int | None
    sgpr_spills: int | None
    scratch_bytes: int | None
    occupancy: int | None
    is_entry_point: bool
    has_unknown_callee: bool
    code: str
    """A digest, which tells whether two builds differ at all."""


def read_usage(assembly: str, remarks: str) -> Usage | None:
    start = assembly.find(f"\n{SYMBOL}:")
    info = _INFO.search(assembly, start) if start >= 0 else None
    if info is None:
        return None
    comments, symbols = dict(_COMMENT.findall(info[0])), dict(_SET.findall(assembly))
    _, _, own_remarks = remarks.partition(f"Function Name: {SYMBOL}\n")
    spills = {kind: int(count) for kind, count in _SPILL.findall(own_remarks)[:2]}

    def figure(name: str) -> int | None:
        return _value(comments.get(name, ""), symbols)

    vgprs, agprs = figure("NumVgprs"), figure("NumAgprs") if "NumAgprs" in comments else 0
    code = re.sub(r"[ \t]*;.*", "", assembly[start : info.start()]).split()
    return Usage(
        vgprs,
        agprs,
        vgprs if agprs == 0 else figure("TotalNumVgprs"),
        figure("TotalNumSgprs"),
        spills.get("V"),
        spills.get("S"),
        figure("ScratchSize"),
        figure("Occupancy"),
        info[0].startswith("; Kernel"),
        bool(_value(f"{SYMBOL}.has_indirect_call", symbols)),
        hashlib.sha1(" ".join(code).encode(), usedforsecurity=False).hexdigest(),
    )


def _value(expression: str, symbols: dict[str, str], depth: int = 0) -> int | None:
    """Around calls, LLVM prints a count as a formula over symbols that it sets later."""

    def evaluate(node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int() as number):
                return number
            case ast.Constant(value=str() as name) if depth < 32:
                if (value := _value(symbols.get(name, ""), symbols, depth + 1)) is not None:
                    return value
            case ast.BinOp(op=ast.Add()):
                return evaluate(node.left) + evaluate(node.right)
            case ast.Call(func=ast.Constant(value="max" | "or")):
                return max(map(evaluate, node.args))
        raise ValueError(expression)

    quoted = re.sub(r"(?<![\w.])[A-Za-z_.][\w.]*", r"'\g<0>'", expression)
    try:
        return evaluate(ast.parse(quoted, mode="eval").body)
    except (SyntaxError, ValueError):
        return None
