"""Splits the verifier's output into messages. It marks neither their start nor their end."""

import re
from dataclasses import dataclass, field

_TYPE = r"(?:i\d+|half|bfloat|float|double|x86_\w+|(?:ppc_)?fp128|ptr|label|token|void|metadata)"
_VALUE = r"(?:[-%@!\d(]|addrspace\(|\w+ \(|(?:null|none|undef|poison|true|false|zeroinit\w+|asm)\b)"
_SUBJECT = re.compile(
    rf"""\s | [<\[{{%$@;\d] | "[^"]*"(?:=|[ ]") | \#dbg_\w+\(
       | !(?:[\d"{{]|\w+\(|[-\w$.]+[ ]=) | {_TYPE}[ ]{_VALUE} | target\(
       | \S+$ | distinct[ ]! | depth=\d""",
    re.VERBOSE,
)
# A type is printed without a line break, so the next message can follow on its line.
_GLUED = re.compile(rf"^( (?:{_TYPE}|[<\[{{][^A-Z]*[>\]}}]))(?=[A-Z][a-z])", re.MULTILINE)
_CONTINUES_INSTRUCTION = re.compile(r" {3,}(?!#dbg_)|  \]")


@dataclass(slots=True)
class Message:
    text: str
    subjects: list[str] = field(default_factory=list)
    """The instructions, values and metadata printed after it. An instruction is indented."""


def split_report(report: str) -> list[Message]:
    messages: list[Message] = []
    for line in _GLUED.sub("\\1\n", report).split("\n"):
        if not line.strip():
            continue
        if not messages or not _SUBJECT.match(line):
            messages.append(Message(line.strip()))
        elif messages[-1].subjects and _CONTINUES_INSTRUCTION.match(line):
            messages[-1].subjects[-1] += " " + line.strip()
        else:
            messages[-1].subjects.append(f"  {line}" if line.startswith("#dbg_") else line)
    return messages
