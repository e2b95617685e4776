"""A parser for LLVM IR that never raises, and keeps exact spans.

It reports what is unreadable and leaves the rest to LLVM: it does not check types, and keeps
attributes, flags and metadata that it does not know. A fault costs the instruction that holds it,
or outside a function body the entity that holds it.
"""

from lanelens.ir.parser.cursor import Environment, Fault, FaultKind, Reference
from lanelens.ir.parser.entities import Parsed, parse, parse_signature, read_type

__all__ = [
    "Environment",
    "Fault",
    "FaultKind",
    "Parsed",
    "Reference",
    "parse",
    "parse_signature",
    "read_type",
]
