"""Rebuilds the vector function from the CHECK lines that `update_test_checks.py` writes.

Each FileCheck variable becomes a name again. The script derives it from the value's own name, so
an argument or type can be told by its variable even where the lines leave out the header.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.entities import Function
from lanelens.ir.instructions import Call
from lanelens.ir.lexer import NAME
from lanelens.ir.names import canonical, is_numbered, plain
from lanelens.ir.span import Span
from lanelens.lanes.pairs.pair import Pair

_VECTOR_PASSES = re.compile(r"slp-vectorizer|vector-combine|load-store-vectorizer|\bscalarizer")
_PREFIXES = re.compile(r"-check-prefix(?:es)?[= ]+['\"]?([-\w,]+)")
_LINE = re.compile(
    r"^[ \t]*;[ \t]*([A-Za-z][-\w]*?)(-LABEL|-NEXT|-SAME|-EMPTY|-NOT|-DAG)?:[ \t]*([^\r\n]*)", re.M
)
_VARIABLE = re.compile(r"\[\[([$\w]+)(?::(.*?))?\]\](?!\])|\[\[([$\w]+)\]\]")
_ATTACHMENT = re.compile(
    r",? (![-\w.]+) (?:!?\[\[[$\w]+(?::!?\[0-9\]\+)?\]\]|![0-9]+|!?\{\{.*?\}\})"
)
_GROUP = re.compile(
    r" #(?:\[\[\w+(?::\[0-9\]\+)?\]\]|[0-9]+|\{\{.*?\}\})| \[\[ATTR\w*(?::#[^ ]*?)?\]\](?!\])"
)
_LOCAL = re.compile(rf"%{NAME}")
_GLOBAL = re.compile(rf"@{NAME}")
_HARMLESS = ("!dbg", "!prof", "!annotation", "!nontemporal", "!llvm.loop", "!llvm.access.group")
_METADATA = "that the metadata in the CHECK lines, which they do not spell out, holds"


class _Line(NamedTuple):
    kind: str
    text: str
    span: Span


@lru_cache(maxsize=16)
def prefixes(commands: tuple[str, ...]) -> frozenset[str]:
    """Those of the commands that run a vector pass."""
    found: set[str] = set()
    for command in commands:
        before, _, after = command.partition("FileCheck")
        if after and _VECTOR_PASSES.search(before) and not re.search(r"\bllc\b", before):
            found.update(
                ",".join(_PREFIXES.findall(after)).split(",")
                if _PREFIXES.search(after)
                else ["CHECK"]
            )
    return frozenset(found)


def pairs(fn: FunctionFacts) -> Iterator[Pair]:
    function = fn.function
    wanted = prefixes(fn.scope.run_commands) if "-LABEL" in function.text else frozenset()
    bodies: dict[str, list[_Line]] = {}
    for found in _LINE.finditer(function.text, *function.span) if wanted else ():
        text = _without_comment(found[3])
        if found[1] in wanted and (found[2] == "-LABEL" or found[1] in bodies):
            line = _Line(found[2] or "", text, Span(found.start(3), found.start(3) + len(text)))
            bodies.setdefault(found[1], []).append(line)
    for prefix, lines in bodies.items():
        names = map(canonical, _GLOBAL.findall(lines[0].text))
        if function.name in names and _is_generated(lines):
            yield _Rebuilder(fn, prefix, lines).pair()


def _without_comment(text: str) -> str:
    return text.rstrip() if '"' in text else text.partition(";")[0].rstrip()


def _is_generated(lines: list[_Line]) -> bool:
    """Lines written by hand match a few instructions, and cannot stand for a function."""
    body = [each for each in lines[1:] if each.kind != "-SAME"]
    return bool(body) and all(
        each.kind in ("-NEXT", "-EMPTY") or (not each.kind and each.text.endswith((":", ":]]")))
        for each in body
    )


def _variable_of(name: str) -> str:
    text = plain(name)
    return f"TMP{text}" if is_numbered(name) else re.sub(r"[-.]", "_", text).upper()


class _Rebuilder:
    def __init__(self, fn: FunctionFacts, prefix: str, lines: list[_Line]) -> None:
        self._fn, self._prefix = fn, prefix
        self._label = lines[0]
        self._header = " ".join(each.text for each in lines if each.kind in ("-LABEL", "-SAME"))
        self._body = [each for each in lines[1:] if each.kind != "-SAME" and each.text]
        self._names: dict[str, str] = {}
        self._assumptions: dict[str, None] = {}
        self._groups: dict[str | None, list[str]] = {}

    def pair(self) -> Pair:
        fn, function = self._fn, self._fn.function
        self._bind()
        for call in fn.instructions(Call):
            written = function.text[call.callee.end : call.bundles_span.start].rpartition(")")[2]
            self._groups.setdefault(call.callee_name, []).append(
                written if call.attributes.groups or call.attributes.entries else ""
            )
        header = function.text[function.span.start : function.body_span.start + 1]
        text, starts = [header], [len(header) + 1]
        for line in self._body:
            text.append(self._rebuilt(line.text))
            starts.append(starts[-1] + len(text[-1]) + 1)
        parsed = fn.scope.parse("\n".join([*text, "}"]))

        def place(span: Span) -> Span:
            at = bisect_right(starts, span.start) - 1
            return self._body[at].span if 0 <= at < len(self._body) else self._label.span

        rebuilt = parsed.entity
        is_read = isinstance(rebuilt, Function) and not parsed.faults and not rebuilt.has_errors
        unread = place(parsed.faults[0].span) if parsed.faults else self._label.span
        return Pair(
            fn,
            FunctionFacts(rebuilt, fn.scope) if is_read and isinstance(rebuilt, Function) else fn,
            "the input",
            f"the {self._prefix} lines' function",
            self._prefix,
            assumptions=tuple(self._assumptions),
            obstacle="" if is_read else f"the {self._prefix} lines do not read as a function here",
            place=place if is_read else lambda _: unread,
        )

    def _bind(self) -> None:
        function = self._fn.function
        arguments = function.arguments
        stated = [found[1] for found in _VARIABLE.finditer(self._header) if found[2] == "%.*"]
        if len(stated) == len(arguments) and stated:
            self._names = {
                variable: each.name for variable, each in zip(stated, arguments, strict=True)
            }
        else:
            self._names = {_variable_of(each.name): each.name for each in arguments}
        defined = {
            found[1]
            for line in self._body
            if (found := re.match(r"%?\[\[([$\w]+)[^ ]*( =|:|:\]\])(?= |$)", line.text))
        }
        own = {*defined, *self._names}
        for name in map(canonical, _LOCAL.findall(function.source(function.span))):
            if name not in function.locals and _variable_of(name) not in own:  # A type.
                self._names.setdefault(_variable_of(name), name)
        for line in self._body:
            if found := re.fullmatch(r"([-\w$.]+):", line.text):
                label = f"%{found[1]}"
                if _variable_of(label) not in own:
                    self._names[_variable_of(label)] = label
        for name in map(canonical, _GLOBAL.findall(function.source(function.span))):
            self._names.setdefault(f"@{_variable_of(name)}", name)

    def _rebuilt(self, line: str) -> str:
        if line.startswith("#dbg_") or "@llvm.dbg." in line:
            return ""
        line = _ATTACHMENT.sub(self._attachment, line)
        if re.search(r"\b(call|invoke) ", line):
            line = self._with_attributes(line)
        if found := re.fullmatch(r"\[\[([$\w]+)(?::\.\*)?(?:\]\]:|:\]\])", line):
            return f"{self._name(found[1])[1:]}:"
        line = re.sub(
            r"([%@]?)\[\[([$\w]+)(?::(?:[%@]?\.[*+]|[%@]?\[[^]]*\]\+))?\]\]", self._use, line
        )
        return line.replace("{{\\[\\[}}", "[[").replace("{{\\[}}", "[").replace("{{$}}", "")

    def _attachment(self, found: re.Match[str]) -> str:
        if found[1] in ("!noundef", "!nonnull", "!invariant.load", "!fpmath"):
            return f", {found[1]} !{{}}"
        if found[1] not in _HARMLESS:
            self._assumptions[_METADATA] = None
        return ""

    def _with_attributes(self, line: str) -> str:
        """Groups are numbered anew in the output, so a call gets those of its scalar twin."""
        callee = _GLOBAL.search(line.partition("(")[0]) or re.search(rf"@{NAME}(?=\()", line)
        written = self._groups.get(canonical(callee[0]) if callee else None) or [""]
        attributes = written.pop(0) if len(written) > 1 else written[0]
        return _GROUP.sub(lambda _: attributes, line, count=1)

    def _use(self, found: re.Match[str]) -> str:
        if found[1] == "@":
            return self._names.get(f"@{found[2]}", found[0])
        return self._name(found[2])

    def _name(self, variable: str) -> str:
        if variable not in self._names:
            is_taken = f"%{variable}" in self._fn.function.locals or variable.isdigit()
            self._names[variable] = f"%{variable}.check" if is_taken else f"%{variable}"
        return self._names[variable]
