"""Rebuilds the function that one body of CHECK lines stands for."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from lanelens.core.facts import FunctionFacts
from lanelens.core.layouts import layout_of_triple
from lanelens.ir.entities import Function
from lanelens.ir.instructions import Call
from lanelens.ir.parser import FaultKind, Parsed
from lanelens.ir.span import Span
from lanelens.ir.target import layout_of_command, target_of_commands
from lanelens.pairs.checks.attachments import Attachments
from lanelens.pairs.checks.blocks import ENTRY
from lanelens.pairs.checks.lines import Line
from lanelens.pairs.checks.patterns import Patterns
from lanelens.pairs.checks.runs import Run
from lanelens.pairs.checks.syntax import LABEL
from lanelens.pairs.checks.variables import Variables
from lanelens.pairs.doubts import (
    doubts_about,
    globals_in,
    is_internal,
    may_rest_on_other_functions,
)
from lanelens.pairs.pair import Pair
from lanelens.pairs.passes import Role, listed, obstacle_among, principal
from lanelens.pairs.scopes import OutputScope

_REGENERATE = "update_test_checks.py writes lines for a whole function"
_SHOWS_LAYOUT = re.compile(r"\b(ptr|bitcast)\b")


class _UnreadableError(Exception):
    def __init__(self, reason: str, span: Span) -> None:
        self.reason, self.span = reason, span


def rebuilt_pair(fn: FunctionFacts, prefix: str, body: Sequence[Line], runs: Sequence[Run]) -> Pair:
    """Each of `runs` checks this body. One that can be judged speaks for them all."""
    run = min(runs, key=lambda run: bool(_obstacle_in(run, fn)))
    passes = listed(run.passes)
    label = body[0].span or fn.function.signature.name_span
    pair = Pair(
        fn,
        fn,
        f"the input of {passes}",
        f"the {prefix} output",
        prefix,
        is_guess=any(each.role is Role.UNKNOWN for each in run.passes),
        obstacle=_obstacle_in(run, fn),
        pass_name=principal(run.passes),
        may_reorder_fp=all(each.may_reorder_fp for each in runs),
        place=lambda _: label,
    )
    if pair.obstacle:
        return pair
    try:
        return _Rebuilder(pair, body, [run, *runs]).pair()
    except _UnreadableError as error:
        where = error.span
        return replace(pair, obstacle=error.reason, place=lambda _: where)


def _obstacle_in(run: Run, fn: FunctionFacts) -> str:
    if run.editor:
        return f"the RUN line alters the text with {run.editor}"
    if any(each.role is Role.PIPELINE for each in run.passes):
        scope = fn.scope
        variables = filter(None, map(scope.variable, globals_in(fn.function)))
        if (
            is_internal(fn)
            or any(map(scope.has_body, globals_in(fn.function)))
            or any({"internal", "private"} & set(each.attributes.entries) for each in variables)
        ):
            return "a whole pipeline may have used what it knows of other functions"
    return obstacle_among(run.passes)


class _Rebuilder:
    def __init__(self, unjudged: Pair, body: Sequence[Line], runs: Sequence[Run]) -> None:
        self._pair, self._fn, self._runs = unjudged, unjudged.src, runs
        function = self._fn.function
        entry = f"{function.blocks[0].name[1:]}:" if function.blocks else ""
        self._patterns = patterns = Patterns(body, dict(runs[0].constants), entry)
        self._attachments = Attachments(self._fn, runs[0].prefixes)
        self._added = self._attachments.added
        self._doubts: list[str] = []
        texts = [
            text if line.is_literal else self._attachments.resolved(text)
            for text, line in patterns.texts
        ]
        self._variables = Variables(function, patterns.header, texts)
        header = function.text[function.span.start : function.body_span.start + 1]
        self._rows = [header if texts and LABEL.fullmatch(texts[0]) else f"{header} {ENTRY[1:]}:"]
        for text, (_, line) in zip(texts, patterns.texts, strict=True):
            self._rows.append(self._instruction(text, line))
        self._starts = list(accumulate(len(row) + 1 for row in self._rows))

    def _instruction(self, text: str, line: Line) -> str:
        if LABEL.fullmatch(text):
            return self._variables.resolved(text)
        if line.is_literal:
            return self._variables.unnumbered(text)
        return self._variables.resolved(self._patterns.closed(text))

    def _place(self, span: Span) -> Span:
        at, texts = bisect_right(self._starts, span.start) - 1, self._patterns.texts
        return (texts[at].line.span if 0 <= at < len(texts) else None) or self._pair.place(span)

    def pair(self) -> Pair:
        fn, run = self._fn, self._runs[0]
        parsed = fn.scope.parse("\n".join([*self._rows, "}"]))
        function = self._whole(parsed)
        self._declare(function, parsed)
        commands = tuple(each.command for each in self._runs)
        scope = OutputScope(fn.scope, commands, layout_of_command(run.command), self._added)
        src, tgt = FunctionFacts(fn.function, scope), FunctionFacts(function, scope)
        guesses = (*self._patterns.doubts, *self._variables.guesses)
        assumed = (*self._attachments.assumptions(), *self._patterns.assumptions, *guesses)
        return replace(
            self._pair,
            src=src,
            tgt=tgt,
            assumptions=(*assumed, *self._one_layout(function)),
            doubts=(*guesses, *self._doubts, *self._about_the_run(src, tgt)),
            place=self._place,
        )

    def _whole(self, parsed: Parsed) -> Function:
        function, lines = parsed.entity, f"the {self._pair.prefix} lines"
        is_whole = isinstance(function, Function) and function.cfg.is_complete
        if isinstance(function, Function) and is_whole and not parsed.faults:
            return function
        if self._patterns.has_gaps:
            reason = f"{lines} match only parts of the output; {_REGENERATE}"
            raise _UnreadableError(reason, self._pair.place(Span(0, 0)))
        fault = parsed.faults[0] if parsed.faults else None
        at = bisect_right(self._starts, fault.span.start) - 1 if fault else len(self._rows)
        if fault is None or at >= len(self._patterns.texts):
            reason = f"{lines} stop before the end of the function; {_REGENERATE}"
            raise _UnreadableError(reason, self._place(Span(self._starts[-1] - 1, 0)))
        if fault.kind is FaultKind.UNDEFINED:
            name = "\n".join(self._rows)[fault.span.start : fault.span.end]
            reason = f"{lines} use {name}, but do not show where it is defined"
        elif "{{" in self._patterns.texts[at].text:
            reason = f"{lines} leave part of this instruction open"
        else:
            reason = f"{lines} do not read as IR here; FileCheck may match only part of the line"
        raise _UnreadableError(reason, self._place(fault.span))

    def _declare(self, function: Function, parsed: Parsed) -> None:
        """Adds the functions and globals that only the output has."""
        calls = {each.callee_name: each for each in function.instructions if isinstance(each, Call)}
        for name, start, end in parsed.references:
            is_known = name in self._added or name.startswith("@llvm.") or name[0] != "@"
            scope = self._fn.scope
            if is_known or scope.has_body(name) or scope.source(name) is not None:
                continue
            if call := calls.get(name):
                written = call.written_type
                types = ", ".join(str(each.type) for each in call.operands)
                parameters = str(written).removeprefix(f"{call.type} ") if written else f"({types})"
                self._added[name] = f"declare {call.type} {name}{parameters}"
                self._doubts.append(f"that {name}, which the pass declares, may do anything")
            elif value := self._attachments.definition(name):
                self._added[name] = f"{name} = {value}"
                self._doubts.append(f"that nothing else uses {name}, which the pass adds")
            else:
                reason = f"the output uses {name}, which is not defined here"
                raise _UnreadableError(reason, self._place(Span(start, end)))

    def _one_layout(self, function: Function) -> Iterator[str]:
        own = self._fn.scope.layout.text
        layouts = {
            layout_of_command(run.command)
            or own
            or layout_of_triple(target_of_commands([run.command]).triple)
            for run in self._runs
        }
        input_text = self._fn.function.source(self._fn.function.span)
        if len(layouts) > 1 and _SHOWS_LAYOUT.search(input_text + function.text):
            yield "the data layout of the first RUN line that checks these lines"

    def _about_the_run(self, src: FunctionFacts, tgt: FunctionFacts) -> Iterator[str]:
        run = self._runs[0]
        yield from doubts_about(run.passes, src, tgt)
        if self._pair.is_guess and may_rest_on_other_functions(src, tgt):
            yield f"that {listed(run.passes)} uses no facts about other functions"
        if "vscale" in tgt.function.text and re.search("vector-bits-m|zvl[0-9]", run.command):
            yield "that vscale may be other than the RUN line says"
