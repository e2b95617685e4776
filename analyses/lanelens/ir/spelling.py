"""Text as LLVM would spell it, for the quick tests that decide whether a function is parsed."""

import re

from lanelens.ir.lexer import COMMENT, LINE_STRING
from lanelens.ir.names import canonical

# llvmlite's IR builder quotes every name. Names that need their quotes are not worth a visit.
_ODD_NAME = re.compile(r'[%@]"(?:[-\w$.]++"|[^"\\\n]*+\\[^"\n]*+")')
_COMMENT_OR_STRING = re.compile(rf"{COMMENT}|{LINE_STRING}")


def usual_spelling(text: str) -> str:
    """Without needless quotes, escapes or block comments. Offsets do not carry over."""
    if "/*" in text:
        text = _COMMENT_OR_STRING.sub(lambda found: " " if found[0][0] == "/" else found[0], text)
    if '@"' in text or '%"' in text:
        text = _ODD_NAME.sub(lambda found: canonical(found[0]), text)
    return text
