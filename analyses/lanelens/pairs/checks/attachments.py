"""Gives rebuilt instructions their metadata and attribute groups.

`opt` numbers both anew, so a number in a CHECK line says nothing about the input. What the CHECK
lines spell out is used. Other metadata is left off, which only ever makes the output safer.
"""

import re
from collections.abc import Iterator
from itertools import count

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Call
from lanelens.ir.lexer import LINE_STRING, NAME
from lanelens.ir.names import canonical
from lanelens.pairs.checks.lines import definitions_of
from lanelens.pairs.checks.syntax import PATTERN

_PATTERN = rf"(?::{PATTERN})?"
_NODE = rf"!?\[\[#?(?P<variable>[$\w]+){_PATTERN}\]\]|(?P<number>![0-9]+)"
_ATTACHMENT = re.compile(
    rf"{LINE_STRING}|,? (?P<kind>![-a-zA-Z_][-\w.]*)(?: (?:{_NODE}|!?\{{\{{.*?\}}\}})| !?$|$)"
)
_OPERAND = re.compile(rf"{LINE_STRING}|(?<=metadata )(?:{_NODE})")
_REFERENCE = re.compile(rf"{LINE_STRING}|{_NODE}")
_GROUP = re.compile(
    rf"(?<=[)\w]) (?:#\[\[#?(?P<variable>[$\w]+){_PATTERN}\]\]|(?P<number>#[0-9]+)|#\{{\{{.*?\}}\}}"
    rf"|(?<=\) )\[\[(?P<whole>[$\w]+){_PATTERN}\]\](?=$|, !| \[))"
)
_EMPTY = ("!noundef", "!nonnull", "!invariant.load")
_MEANINGLESS = ("!dbg", "!DIAssignID", "!prof", "!annotation", "!nontemporal", "!unpredictable")
_MAX_DEPTH = 32
_FIRST_NEW_NODE = 1_000_000_000


class Attachments:
    def __init__(self, fn: FunctionFacts, prefixes: frozenset[str]) -> None:
        self._fn, self._prefixes = fn, prefixes
        self.added: dict[str, str] = {}
        """The definitions of the nodes that the input lacks."""
        self._left_off: dict[str, None] = {}
        self._has_guessed_attributes = False
        self._nodes: dict[str, str | None] = {}
        self._operands: dict[str, str] = {}
        self._numbers = count(_FIRST_NEW_NODE)
        self._of_input: dict[str, list[str]] | None = None
        self._attributes: dict[str | None, list[str]] = {}
        for call in fn.instructions(Call):
            written = fn.function.text[call.callee.end : call.bundles_span.start]
            self._attributes.setdefault(call.callee_name, []).append(_after_arguments(written))

    def assumptions(self) -> Iterator[str]:
        if self._left_off:
            kinds = ", ".join(self._left_off)
            yield f"that the metadata which the CHECK lines do not spell out holds ({kinds})"
        if self._has_guessed_attributes:
            yield "that attribute groups which the CHECK lines do not spell out are the input's"

    def resolved(self, line: str) -> str:
        if "!" in line or "metadata " in line:
            line = _OPERAND.sub(self._operand, _ATTACHMENT.sub(self._attachment, line))
        return self._with_attributes(line) if re.search(r"\b(call|invoke) ", line) else line

    def definition(self, key: str) -> str | None:
        """Unless the lines leave some of it open."""
        found = self._fn.scope.ask(definitions_of, key)
        value = next((each.value for each in found if each.prefix in self._prefixes), None)
        return None if value is None or "{{" in value else value

    def _attachment(self, found: re.Match[str]) -> str:
        kind = found["kind"]
        if kind is None:
            return found[0]
        if kind in _EMPTY:
            return f", {kind} !{{}}"
        if kind in _MEANINGLESS:
            return ""
        if node := self._node(found["variable"] or found["number"] or ""):
            return f", {kind} {node}"
        self._left_off[kind] = None
        return ""

    def _operand(self, found: re.Match[str]) -> str:
        key = found["variable"] or found["number"]
        if key is None:
            return found[0]
        if node := self._node(key):
            return node
        self._left_off["operands of calls"] = None
        if key not in self._operands:
            spare = (
                name for name in self._inputs_operands() if name not in self._operands.values()
            )
            self._operands[key] = next(spare, "!{}")
        return self._operands[key]

    def _inputs_operands(self) -> list[str]:
        function = self._fn.function
        return re.findall(r"metadata (![0-9]+)", function.source(function.body_span))

    def _node(self, key: str, depth: int = 0) -> str | None:
        """The name of the node that a variable or number in the CHECK lines stands for."""
        if key not in self._nodes:
            self._nodes[key] = None
            value = self.definition(key) if depth < _MAX_DEPTH else None
            if value and value.removeprefix("distinct ").startswith("!{"):
                self._nodes[key] = self._defined(key, value, depth)
        return self._nodes[key]

    def _defined(self, key: str, value: str, depth: int) -> str | None:
        keys = (found["variable"] or found["number"] for found in _REFERENCE.finditer(value))
        names = {each: self._node(each, depth + 1) for each in keys if each and each != key}
        if None in names.values():
            return None

        def written(own: str) -> str:
            spelt = {**names, key: own}
            return _REFERENCE.sub(lambda f: spelt.get(f["variable"] or f["number"]) or f[0], value)

        # The prover tells alias scopes and types apart by name, so a node of the input keeps its.
        alike = self._inputs_nodes().get(_shape(written("!self")))
        if alike:
            return alike.pop(0) if value.startswith("distinct") else alike[0]
        name = f"!{next(self._numbers)}"
        self.added[name] = f"{name} = {written(name)}"
        return name

    def _inputs_nodes(self) -> dict[str, list[str]]:
        """Those that the function reaches, by their text."""
        if self._of_input is None:
            self._of_input = {}
            function = self._fn.function
            pending = re.findall(r"(?<!!dbg )![0-9]+", function.source(function.body_span))
            seen = set()
            for name in pending:
                if name in seen:
                    continue
                seen.add(name)
                source = self._fn.scope.source(name) or ""
                if found := re.search(r"=\s*((?:distinct\s+)?!\{.*\})", source):
                    pending += re.findall(r"![0-9]+", found[1])
                    shape = _shape(re.sub(rf"{name}\b", "!self", found[1]))
                    self._of_input.setdefault(shape, []).append(name)
        return self._of_input

    def _with_attributes(self, line: str) -> str:
        callee = re.search(rf"@{NAME}(?=\()", line)
        written = self._attributes.get(canonical(callee[0]) if callee else None) or [""]
        of_input = written.pop(0) if len(written) > 1 else written[0]

        def attributes(found: re.Match[str]) -> str:
            value = self.definition(found["variable"] or found["number"] or found["whole"] or "")
            if value and value.startswith("{") and value.endswith("}"):
                return f" {value[1:-1].strip()}"
            self._has_guessed_attributes = True
            return of_input

        return _GROUP.sub(attributes, line, count=1)


def _shape(value: str) -> str:
    return re.sub(rf"({LINE_STRING})|\s+", r"\1", value)


def _after_arguments(text: str) -> str:
    """What follows the list in brackets with which `text` begins."""
    depth = 0
    for found in re.finditer(r'"[^"]*"|[()]', text):
        depth += (found[0] == "(") - (found[0] == ")")
        if depth == 0:
            return " " + " ".join(text[found.end() :].split())
    return ""
