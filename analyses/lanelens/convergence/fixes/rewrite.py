"""Collects changes to a function's tokens, and turns them into text edits.

New tokens always have names, so no number shifts. A numbered token that moves is given a name. That
leaves a gap, which LLVM accepts once the value after the gap has its number written out.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import count

from lanelens.convergence.operations import BUNDLE_TAG, Operation, Role
from lanelens.core.analysis import Edit
from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Block, Call, Instruction
from lanelens.ir.names import is_numbered, plain, spell
from lanelens.ir.span import Span

_STAY_FIRST = frozenset(["phi", "landingpad", "catchpad", "cleanuppad"])


class DeclinedError(Exception):
    """The change cannot be made. The message tells the user why."""


def applied(text: str, within: Span, edits: Iterable[Edit]) -> str:
    pieces, at = [], within.start
    for span, replacement in sorted(edits, key=lambda edit: edit.span):
        pieces += [text[at : span.start], replacement]
        at = span.end
    return "".join([*pieces, text[at : within.end]])


def _bundle(token: str) -> str:
    return f'"{BUNDLE_TAG}"(token {token})'


class Rewrite:
    def __init__(self, fn: FunctionFacts) -> None:
        self._fn, self._text = fn, fn.function.text
        self._tokens: dict[Operation, str | None] = {}
        self._names: dict[Operation, str] = {}
        self._anchored: list[Operation] = []
        self._removed: dict[Operation, str | None] = {}
        """With the token that takes over its uses; None if it only moves."""
        self._inserted: dict[Instruction, list[str | Operation]] = {}
        self._roles: set[Role] = set()
        self._suffixes: dict[str, Iterator[int]] = {}
        self._taken: set[str] = set()
        self._marks_convergent = False

    def name_of(self, token: Operation) -> str:
        return self._names.get(token, token.call.name)

    def set_token(self, operation: Operation, token: str | None) -> None:
        if operation.replacement:
            raise DeclinedError(
                f"LLVM 22 drops the token of the obsolete {operation.name}; "
                f"call @{operation.replacement} instead"
            )
        self._tokens[operation] = token

    def define(self, role: Role, before: Instruction, parent: str | None = None) -> str:
        """Adds a token, and returns its name."""
        stem = f"{role.value}.token"
        if role is Role.LOOP:
            header = before.block.name
            stem = "heart" if is_numbered(header) else f"{plain(header)}.heart"
        name = self._fresh(stem)
        bundle = f" [ {_bundle(parent)} ]" if parent else ""
        line = f"{name} = call token {role.callee}(){bundle}"
        self._inserted.setdefault(before, []).append(line)
        self._roles.add(role)
        return name

    def top_of(self, block: Block) -> Instruction:
        """The first instruction before which a call may stand."""
        first = next((each for each in block.instructions if each.opcode not in _STAY_FIRST), None)
        if first is None or first.opcode == "catchswitch":
            raise DeclinedError(f"{block.name} has no place for a call")
        return first

    def move_to_top(self, token: Operation, block: Block) -> None:
        if token not in self._removed:
            self._removed[token] = None
            self._inserted.setdefault(self.top_of(block), []).append(token)
            if is_numbered(token.call.name):
                self._names[token] = self._fresh("heart" if token.role is Role.LOOP else "token")

    def replace(self, token: Operation, by: str) -> None:
        """Removes a token, and gives its uses to another."""
        self._removed[token] = by

    def make_anchor(self, token: Operation) -> None:
        self._anchored.append(token)
        self._tokens[token] = None
        self._roles.add(Role.ANCHOR)

    def mark_convergent(self) -> None:
        self._marks_convergent = True

    def _fresh(self, stem: str) -> str:
        numbers = self._suffixes.setdefault(stem, count())
        names = (spell("%", f"{stem}.{number}" if number else stem) for number in numbers)
        used = self._fn.function.locals
        name = next(each for each in names if each not in used and each not in self._taken)
        self._taken.add(name)
        return name

    def edits(self) -> list[Edit]:
        """Those within the function, in text order."""
        within: dict[Instruction, list[Edit]] = {}
        for instruction, edit in self._changes():
            within.setdefault(instruction, []).append(edit)
        lifted = {each: within.pop(each.call, []) for each in self._removed}
        edits = list(self._pinned_numbers(labels=True))
        for before, additions in self._inserted.items():
            lines = (
                each if isinstance(each, str) else self._moved_text(each, lifted[each])
                for each in additions
            )
            edits.append(self._insertion(before, lines))
        edits += self._pinned_numbers(labels=False)
        edits += (edit for changes in within.values() for edit in changes)
        edits += (Edit(self._removal(each.call), "") for each in self._removed)
        if self._marks_convergent:
            end = self._fn.function.signature.attributes_end
            edits.append(Edit(Span(end, end), " convergent"))
        return sorted(edits, key=lambda edit: edit.span)

    def declarations(self) -> list[Edit]:
        scope, end = self._fn.scope, self._fn.function.body_span.end
        missing = [
            f"\ndeclare token {role.callee}()"
            for role in Role
            if role in self._roles and not scope.is_fragment and not scope.signature(role.callee)
        ]
        return [Edit(Span(end, end), "\n" + "".join(missing))] if missing else []

    def _changes(self) -> Iterator[tuple[Instruction, Edit]]:
        renamed = {old: new or self.name_of(old) for old, new in self._removed.items()}
        renamed = {old: new for old, new in renamed.items() if new != old.call.name}
        by_name = {old.call.name: new for old, new in renamed.items()}
        for operation, token in self._tokens.items():
            yield operation.call, self._bundle_edit(operation, token and by_name.get(token, token))
        rebundled: set[Instruction] = {each.call for each in self._tokens}
        for old, new in renamed.items():
            for user, operand in self._fn.function.uses(old.call):
                if user not in rebundled:
                    yield user, Edit(operand.span, new)
        for each in self._anchored:
            yield each.call, Edit(each.call.callee.span, Role.ANCHOR.callee)

    def _bundle_edit(self, operation: Operation, token: str | None) -> Edit:
        call = operation.call
        if token and operation.operand:
            return Edit(operation.operand.span, token)
        kept = [self._text[slice(*each.span)] for each in call.bundles if each.tag != BUNDLE_TAG]
        bundles = [*kept, _bundle(token)] if token else kept
        start, end = call.bundles_span
        while self._text[start - 1] in " \t":
            start -= 1
        return Edit(Span(start, end), f" [ {', '.join(bundles)} ]" if bundles else "")

    def _moved_text(self, token: Operation, edits: list[Edit]) -> str:
        call = token.call
        if call.name_span:
            return self.name_of(token) + applied(self._text, Span(call.name_end, call.end), edits)
        return f"{self.name_of(token)} = {applied(self._text, call.span, edits)}"

    def _indent(self, offset: int) -> str | None:
        """None where something else stands before `offset` on its line."""
        start = offset
        while self._text[start - 1] in " \t":
            start -= 1
        return self._text[start:offset] if self._text[start - 1] in "\r\n" else None

    def _insertion(self, before: Instruction, lines: Iterable[str]) -> Edit:
        indent = self._indent(before.start)
        at = before.start - len(indent or "")
        text = "".join(f"{each} " if indent is None else f"{indent}{each}\n" for each in lines)
        return Edit(Span(at, at), text)

    def _removal(self, call: Call) -> Span:
        """The whole line, if the call has it to itself."""
        indent = self._indent(call.start)
        ending = next(
            (each for each in ("\r\n", "\n") if self._text.startswith(each, call.end)), ""
        )
        if indent is None or not ending:
            return call.span
        return Span(call.start - len(indent), call.end + len(ending))

    def _pinned_numbers(self, *, labels: bool) -> Iterator[Edit]:
        gone = {each.call for each in self._removed if is_numbered(each.call.name)}
        if not gone:
            return
        function = self._fn.function
        values: list[Block | Instruction] = [*function.blocks, *function.instructions]
        numbered = [each for each in values if is_numbered(each.name) and each not in gone]
        numbered.sort(key=lambda each: each.start)
        places = {bisect_left(numbered, call.end, key=lambda each: each.start) for call in gone}
        for after in (numbered[place] for place in places if place < len(numbered)):
            if labels and isinstance(after, Block) and not after.label_span:
                at = after.start - len(self._indent(after.start) or "")
                yield Edit(Span(at, at), f"{after.name[1:]}:\n")
            elif not labels and isinstance(after, Instruction) and not after.name_span:
                yield Edit(Span(after.start, after.start), f"{after.name} = ")
