"""Adds to LLVM's messages what they leave out: the likely cause, and the way out."""

import re

DOMINANCE = "Instruction does not dominate all uses"

_ADVICE = {
    DOMINANCE: "the definition does not run on every path to here; move it up, or use a phi",
    "Only PHI nodes may reference their own value": "use a phi to carry a value around a loop",
    "PHI nodes not grouped at top": "move this phi above the block's other instructions",
    "PHINode should have one entry for each predecessor": "list each edge into the block once",
    "PHI node entries do not match predecessors": "list exactly the blocks that branch here",
    "Entry block to function must not have predecessors": "branch to a new block below it",
}
_RETIRED = re.compile(r"no longer supported|\binrange\b|x86_mmx")
_PRODUCER = re.compile(r'!"[^"\n]*clang version (\d+)')


def with_advice(message: str) -> str:
    message = message.rstrip("!.: ")
    advice = next((way for start, way in _ADVICE.items() if message.startswith(start)), None)
    return f"{message}: {advice}" if advice else message


def version_cause(message: str, line: str, module: str, version: str) -> str:
    """Empty unless the text was most likely written for another LLVM."""
    major = version.partition(".")[0]
    producer = _PRODUCER.search(module)
    if _RETIRED.search(message) or (message.startswith("expected") and _RETIRED.search(line)):
        origin = "this form belongs to an older LLVM"
    elif producer and producer[1] != major and "but expected" not in message:
        origin = f"this file came from clang {producer[1]}, which may be the cause"
    else:
        return ""
    return f"; {origin}: set llvm.assembler to that version's llvm-as"
