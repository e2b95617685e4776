"""Decides from a function's text alone whether a rule could have something to say.

A function that is turned away here is never parsed, so whatever is in doubt is let through.
"""

import re

from lanelens.core.facts import Scope

UNUSED_LANES = "lanes/unused-lanes"

_NAME = r"%[-\w$.]+"
_ELEMENT = r"0|[1-9]\d{0,8}|poison|undef"
_INDEXED = re.compile(r"element <(\d{1,9}) x [^\n;=]*, i\d+ (\d{1,9}|%[-\w$.]+)\r?$", re.MULTILINE)
_ATTACHMENTS = re.compile(r", !\w.*")
_SHUFFLE = re.compile(
    rf"= shufflevector <(\d{{1,9}}) x \w+> ({_NAME}), <[^>]*> ({_NAME}|poison|undef), "
    rf"<(\d{{1,9}}) x i32> (?:<i32 ({_ELEMENT})(?:, i32 ({_ELEMENT}))?[,>]|zeroinitializer)"
)
_SHUFFLED = re.compile(rf"\n *({_NAME}) = shufflevector")
_SHIFT = re.compile(r"sh[lr] [^\n%]*?\bi(\d{1,9})>? ([^\n;]*)")
_LITERAL = re.compile(r"(?<![\w%@!.$<])[-\dsu][\w]*(?! x )")
_POISON_SINKS = ("div", "rem", "noundef", "call", "invoke", "extract", "bitcast")


def wants(scope: Scope, _name: str, text: str) -> bool:
    if "<" not in text:
        return False
    return (
        _may_misuse_poison(text)
        or _may_index_past_the_end(text)
        or _may_shuffle_in_vain(text)
        or scope.settings.level(UNUSED_LANES) not in (None, "off")
    )


def _may_misuse_poison(text: str) -> bool:
    if not any(each in text for each in _POISON_SINKS):
        return False
    has_undef_mask = "i32 undef" in text or "i32> undef" in text
    return "poison" in text or has_undef_mask or _may_shift_too_far(text)


def _may_shift_too_far(text: str) -> bool:
    found = _SHIFT.findall(text)
    if len(found) != text.count("shl") + text.count("shr"):
        return True
    for bits, operands in found:
        if "," not in operands or operands.rstrip().endswith((",", "<", "(")):
            return True
        amounts = (each for each in _LITERAL.findall(operands) if each != "splat")
        if not all(
            len(each) < 9 and each.isdecimal() and int(each) < int(bits) for each in amounts
        ):
            return True
    return False


def _may_index_past_the_end(text: str) -> bool:
    count = text.count("telement")
    if not count:
        return False
    found = _INDEXED.findall(_ATTACHMENTS.sub("", text) if "!" in text else text)
    return len(found) != count or any(i[0] != "%" and int(i) >= int(n) for n, i in found)


def _may_shuffle_in_vain(text: str) -> bool:
    """A shuffle reads another, or its mask begins as the identity's does."""
    count = text.count("shufflevector")
    if not count:
        return False
    found, results = _SHUFFLE.findall(text), set(_SHUFFLED.findall(text))
    if not len(found) == len(results) == count:
        return True
    for lanes, left, right, length, first, second in found:
        if left in results or right in results:
            return True
        if lanes == length and (
            lanes == "1" or (first in ("0", lanes) and _follows(second, lanes))
        ):
            return True
    return False


def _follows(second: str, lanes: str) -> bool:
    return second in ("1", str(int(lanes) + 1))
