"""How FileCheck variables are written, and how `update_test_checks.py` names them."""

import re

from lanelens.ir.lexer import LINE_STRING
from lanelens.ir.names import is_numbered, plain

PATTERN = r"[^][]*(?:\[[^]]*\][^][]*)*"
"""What follows the colon where a variable is bound."""
VARIABLE = rf"\[\[#?(?P<variable>[$\w]+)(?::(?P<pattern>{PATTERN}))?\]\]"
LABEL = re.compile(
    rf"{VARIABLE}(?::|(?<=:\]\]))|(?P<name>[-\w$.]+|{LINE_STRING}):|\{{\{{\S*\}}\}}:"
)


def spellings(name: str) -> list[str]:
    """The variables that the script may use for a value, block, type or global."""
    text = plain(name)
    if is_numbered(name):
        return [f"TMP{text}", f"BB{text}", f"GLOB{text}"]
    usual = re.sub(r"[-.]", "_", text).upper()
    return [usual, f"DOT{usual[1:]}"] if text[:1] == "." else [usual]
