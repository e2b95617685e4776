"""Decides from a function's text alone whether a rule could have something to say.

A function that is turned away here is never parsed, so whatever is in doubt is let through.
"""

import re
from collections import Counter

from lanelens.core.facts import Scope

UNUSED_LANES = "lanes/unused-lanes"

_NAME = r"%[-\w$.]+"
_VECTOR_TYPE = re.compile(r"<\s*+(?:\d++\s*+(?:x\s|[;/])|vscale|u0x|[;/])")
"""A bare `<` would also let through every C++ template's name."""
_DEBUG_RECORD = re.compile(r"#dbg_\w+\([^\n=]*, !\d+\)(?=\r?\n)")
_ELEMENT = r"0|[1-9]\d{0,8}|poison|undef"
_INDEXED = re.compile(r"element <(\d{1,9}) x [^\n;=]*, i\d+ (\d{1,9}|%[-\w$.]+)\r?$", re.MULTILINE)
_ATTACHMENTS = re.compile(r", !\w.*")
_SHUFFLE = re.compile(
    rf"= shufflevector <(\d{{1,9}}) x \w+> ({_NAME}), <[^>]*> ({_NAME}|poison|undef), "
    rf"<(\d{{1,9}}) x i32> (?:<i32 ({_ELEMENT})(?:, i32 ({_ELEMENT}))?[,>]|zeroinitializer)"
)
_LANE_MOVE = re.compile(
    rf"\n *({_NAME}) = (?:insertelement|shufflevector) <(\d{{1,4}}) x \w+> ({_NAME}|poison), (?:"
    r"\w+ [-+%@\w$.]+, i\d+ (\d{1,4})\b"
    rf"|<\d+ x \w+> ({_NAME}|poison), <\d+ x i32> (zeroinitializer|<(?:i32 \d{{1,4}}(?:, )?)+>))"
)
_MASK_ELEMENT = re.compile(r"i32 (\d+)")
_SHUFFLED = re.compile(rf"\n *({_NAME}) = shufflevector")
_SHIFT = re.compile(r"sh[lr] [^\n%]*?\bi(\d{1,9})>? ([^\n;]*)")
_LITERAL = re.compile(r"(?<![\w%@!.$<])[-\dsu][\w]*(?! x )")
_POISON_SINKS = ("div", "rem", "noundef", "call", "invoke", "extract", "bitcast")


def wants(scope: Scope, _name: str, text: str) -> bool:
    if not _VECTOR_TYPE.search(text):
        return False
    if "#dbg_" in text:  # Optimised code is full of `poison` there, and no rule reads them.
        text = _DEBUG_RECORD.sub("", text)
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
    return has_undef_mask or _may_shift_too_far(text) or _may_leave_poison(text)


def _may_leave_poison(text: str) -> bool:
    """False if each `poison` only seeds a splat or a run of inserts, or is an unread operand.

    Vectorized code has one of these in nearly every function.
    """
    unexplained = text.count("poison")
    if not unexplained or '%"' in text:
        return bool(unexplained)
    holes: dict[str, int] = {"poison": -1}  # A bit for each poison lane.
    expected: Counter[str] = Counter()
    for name, count, left, lane, right, mask in _LANE_MOVE.findall(text):
        lanes = int(count)
        everything = (1 << lanes) - 1
        present = holes.get(left, 0) & everything | (holes.get(right, 0) & everything) << lanes
        if lane:
            holes[name] = present & ~(1 << int(lane))
        elif present and any(present >> int(n) & 1 for n in _MASK_ELEMENT.findall(mask) or ["0"]):
            return True
        expected.update([name, *(each for each in (left, right) if each in holes)])
    mentions = Counter(re.findall(_NAME, text))
    mentions["poison"] = unexplained
    return any(bits and mentions[name] != expected[name] for name, bits in holes.items())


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
    count = text.count("extractelement") + text.count("insertelement")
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
