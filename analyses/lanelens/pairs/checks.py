"""Rebuilds the vector function from the CHECK lines that `update_test_checks.py` writes."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.entities import Function
from lanelens.ir.instructions import Call
from lanelens.ir.lexer import NAME
from lanelens.ir.names import canonical
from lanelens.ir.span import Span
from lanelens.pairs.pair import Pair
from lanelens.pairs.passes import pass_in
from lanelens.pairs.variables import Variables

_FORCED_WIDTH = re.compile(r"-force-vector-width[= ]+([0-9]+)")
_STRICT_HINTS = re.compile(r"-hints-allow-reordering=(false|0)", re.I)
_PREFIXES = re.compile(r"-check-prefix(?:es)?[= ]+['\"]?([-\w,]+)")
_LINE = re.compile(
    r"^[ \t]*;[ \t]*([A-Za-z][-\w]*?)(-LABEL|-NEXT|-SAME|-EMPTY|-NOT|-DAG)?:[ \t]*([^\r\n]*)", re.M
)
_ATTACHMENT = re.compile(
    r",? (![-\w.]+) (?:!?\[\[[$\w]+(?::!?\[0-9\]\+)?\]\]|![0-9]+|!?\{\{.*?\}\})"
)
_GROUP = re.compile(
    r" #(?:\[\[\w+(?::\[0-9\]\+)?\]\]|[0-9]+|\{\{.*?\}\})| \[\[ATTR\w*(?::#[^ ]*?)?\]\](?!\])"
)
_ESCAPED = re.compile(r"\{\{((?:\\[][{}])+|\$)\}\}")
_GLOBAL = re.compile(rf"@{NAME}")
_HARMLESS = ("!dbg", "!prof", "!annotation", "!nontemporal", "!llvm.loop", "!llvm.access.group")
_METADATA = "that the metadata in the CHECK lines, which they do not spell out, holds"


class _Line(NamedTuple):
    kind: str
    text: str
    span: Span


@lru_cache(maxsize=16)
def prefixes(commands: tuple[str, ...]) -> dict[str, list[str]]:
    """Each prefix, with the commands that run a vector pass and check it."""
    found: dict[str, list[str]] = {}
    for command in commands:
        before, _, after = command.partition("FileCheck")
        if after and pass_in(before) and not re.search(r"\bllc\b", before):
            for prefix in (",".join(_PREFIXES.findall(after)) or "CHECK").split(","):
                found.setdefault(prefix, []).append(before)
    return found


def _may_reorder_fp(command: str) -> bool:
    width = _FORCED_WIDTH.search(command)
    return bool(width and int(width[1]) > 1 and not _STRICT_HINTS.search(command))


def pairs(fn: FunctionFacts) -> Iterator[Pair]:
    function = fn.function
    wanted = prefixes(fn.scope.run_commands) if "-LABEL" in function.text else {}
    bodies: dict[str, list[_Line]] = {}
    for found in _LINE.finditer(function.text, *function.span) if wanted else ():
        text = _without_comment(found[3])
        if found[1] in wanted and (found[2] == "-LABEL" or found[1] in bodies):
            line = _Line(found[2] or "", text, Span(found.start(3), found.start(3) + len(text)))
            bodies.setdefault(found[1], []).append(line)
    for prefix, lines in bodies.items():
        names = map(canonical, _GLOBAL.findall(lines[0].text))
        if function.name in names and _is_generated(lines):
            yield replace(
                _Rebuilder(fn, prefix, lines).pair(),
                pass_name=pass_in(wanted[prefix][0]),
                may_reorder_fp=all(map(_may_reorder_fp, wanted[prefix])),
            )


def _without_comment(text: str) -> str:
    return text.rstrip() if '"' in text else text.partition(";")[0].rstrip()


def _is_generated(lines: list[_Line]) -> bool:
    """Lines written by hand match a few instructions, and cannot stand for a function."""
    body = [each for each in lines[1:] if each.kind != "-SAME"]
    return bool(body) and all(
        each.kind in ("-NEXT", "-EMPTY") or (not each.kind and each.text.endswith((":", ":]]")))
        for each in body
    )


class _Rebuilder:
    def __init__(self, fn: FunctionFacts, prefix: str, lines: list[_Line]) -> None:
        self._fn, self._prefix = fn, prefix
        self._label = lines[0]
        self._body = [each for each in lines[1:] if each.kind != "-SAME" and each.text]
        header = " ".join(each.text for each in lines if each.kind in ("-LABEL", "-SAME"))
        self._variables = Variables(fn.function, header, [each.text for each in self._body])
        self._assumptions: dict[str, None] = {}
        self._groups: dict[str | None, list[str]] = {}
        for call in fn.instructions(Call):
            written = fn.function.text[call.callee.end : call.bundles_span.start]
            self._groups.setdefault(call.callee_name, []).append(_after_arguments(written))

    def pair(self) -> Pair:
        fn, function = self._fn, self._fn.function
        header = function.text[function.span.start : function.body_span.start + 1]
        text = [header + self._variables.entry]
        starts = [len(text[0]) + 1]
        for line in self._body:
            text.append(self._rebuilt(line.text))
            starts.append(starts[-1] + len(text[-1]) + 1)
        parsed = fn.scope.parse("\n".join([*text, "}"]))

        def place(span: Span) -> Span:
            at = bisect_right(starts, span.start) - 1
            return self._body[at].span if 0 <= at < len(self._body) else self._label.span

        titles = "the input", f"the {self._prefix} output", self._prefix
        if parsed.faults or not isinstance(parsed.entity, Function):
            unread = place(parsed.faults[0].span) if parsed.faults else self._label.span
            obstacle = f"the {self._prefix} lines do not read as a function here"
            return Pair(fn, fn, *titles, obstacle=obstacle, place=lambda _: unread)
        guesses = tuple(self._variables.guesses)
        vector = FunctionFacts(parsed.entity, fn.scope)
        assumed = (*self._assumptions, *guesses)
        return Pair(fn, vector, *titles, assumptions=assumed, doubts=guesses, place=place)

    def _rebuilt(self, line: str) -> str:
        if line.startswith("#dbg_") or "@llvm.dbg." in line:
            return ""
        line = self._variables.resolved(_ATTACHMENT.sub(self._attachment, line))
        if re.search(r"\b(call|invoke) ", line):
            line = self._with_attributes(line)
        return _ESCAPED.sub(lambda found: found[1].replace("\\", "").replace("$", ""), line)

    def _attachment(self, found: re.Match[str]) -> str:
        if found[1] in ("!noundef", "!nonnull", "!invariant.load", "!fpmath"):
            return f", {found[1]} !{{}}"
        if found[1] not in _HARMLESS:
            self._assumptions[_METADATA] = None
        return ""

    def _with_attributes(self, line: str) -> str:
        """Groups are numbered anew in the output, so a call gets those of its scalar twin."""
        callee = re.search(rf"@{NAME}(?=\()", line)
        written = self._groups.get(canonical(callee[0]) if callee else None) or [""]
        attributes = written.pop(0) if len(written) > 1 else written[0]
        return _GROUP.sub(lambda _: attributes, line, count=1)


def _after_arguments(text: str) -> str:
    """What follows the list in brackets with which `text` begins."""
    depth = 0
    for found in re.finditer(r'"[^"]*"|[()]', text):
        depth += (found[0] == "(") - (found[0] == ")")
        if depth == 0:
            return " " + " ".join(text[found.end() :].split())
    return ""
