"""Verdicts as diagnostics, code lenses and rows of `lanelens compare`."""

from collections.abc import Iterator

from lanelens.core.analysis import Comparison, Lens
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note, Problem, Severity
from lanelens.core.rules import rule
from lanelens.ir.span import Span
from lanelens.lanes.graph.nodes import Kind, Op
from lanelens.lanes.verdict import EQUIVALENT, MISMATCH, UNKNOWN, Verdict, verdicts
from lanelens.lanes.views.loops.shapes import summary
from lanelens.lanes.witness.differences import Where
from lanelens.lanes.witness.wording import directive

_EFFECTS: dict[Op, str] = {Kind.STORE: "stored", Kind.RET: "returned", Kind.CALL: "passed"}
_MAX_LENS_REASON = 100


@rule("lanes/mismatch", Severity.ERROR)
def mismatch(fn: FunctionFacts) -> Iterator[Problem]:
    """A vector function does not compute what its scalar twin does.

    The finding sits where the lane first goes wrong, and gives an input on which the two were run
    and differ. Poison and undefined behaviour count: an added `nsw`, an overstated alignment or a
    load past what the scalar function touches is a mismatch too. It is a warning where only the
    names, such as `@f_scalar` and `@f_vector`, suggest that the two are a pair.

    ```llvm
    define i32 @src(<2 x i32> %v) {
      %a = extractelement <2 x i32> %v, i32 0
      %b = extractelement <2 x i32> %v, i32 1
      %sum = add i32 %a, %b
      ret i32 %sum
    }

    define i32 @tgt(<2 x i32> %v) {
      %high = shufflevector <2 x i32> %v, <2 x i32> poison, <2 x i32> <i32 0, i32 poison>
      %sums = add <2 x i32> %v, %high
      %sum = extractelement <2 x i32> %sums, i32 0
      ret i32 %sum
    }
    ```

    The mask should pick lane 1:

    ```llvm
    define i32 @src(<2 x i32> %v) {
      %a = extractelement <2 x i32> %v, i32 0
      %b = extractelement <2 x i32> %v, i32 1
      %sum = add i32 %a, %b
      ret i32 %sum
    }

    define i32 @tgt(<2 x i32> %v) {
      %high = shufflevector <2 x i32> %v, <2 x i32> poison, <2 x i32> <i32 1, i32 poison>
      %sums = add <2 x i32> %v, %high
      %sum = extractelement <2 x i32> %sums, i32 0
      ret i32 %sum
    }
    ```
    """
    for verdict in verdicts(fn):
        if verdict.kind == MISMATCH:
            severity = Severity.WARNING if verdict.pair.is_guess else None
            grants = verdict.witness.ways_out if verdict.witness else ()
            notes, comment = tuple(_notes(fn, verdict)), directive(grants) if grants else ""
            yield Problem(_span(verdict), verdict.reason, notes, severity, comment)


@rule("lanes/unproved", Severity.INFORMATION)
def unproved(fn: FunctionFacts) -> Iterator[Problem]:
    """A vector function could be neither proved equivalent to its scalar twin nor refuted.

    The finding sits on what stopped the proof, and says nothing against the code. Here the proof
    does not know that the sine is odd.

    ```llvm
    define float @src(float %x) {
      %r = call float @llvm.sin.f32(float %x)
      ret float %r
    }

    define float @tgt(float %x) {
      %n = fneg float %x
      %s = call float @llvm.sin.f32(float %n)
      %r = fneg float %s
      ret float %r
    }
    ```

    Compare with the function as it was just before the vectorizer ran, so that one step is proved
    at a time:

    ```llvm
    define float @src(float %x) {
      %r = call float @llvm.sin.f32(float %x)
      ret float %r
    }

    define float @tgt(float %x) {
      %v = insertelement <2 x float> poison, float %x, i32 0
      %s = call <2 x float> @llvm.sin.v2f32(<2 x float> %v)
      %r = extractelement <2 x float> %s, i32 0
      ret float %r
    }
    ```
    """
    for verdict in verdicts(fn):
        is_news = not verdict.is_pending and (verdict.pair.prefix or not verdict.is_broken)
        if verdict.kind == UNKNOWN and is_news:
            message = f"not proved equivalent to {verdict.pair.src_title}: {verdict.reason}"
            yield Problem(_span(verdict), message, tuple(_notes(fn, verdict)))


def _span(verdict: Verdict) -> Span:
    pair, at = verdict.pair, verdict.at
    if at is None and verdict.witness:  # A store or call is missing, which shows by the end.
        effect = verdict.witness.difference.before or verdict.witness.tgt.exit
        at = effect.instruction if effect else None
    return pair.place(at.span if at else pair.tgt.function.signature.name_span)


def _notes(fn: FunctionFacts, verdict: Verdict) -> Iterator[Note]:
    pair, witness = verdict.pair, verdict.witness
    twin = (
        witness.difference.src.effect if witness else verdict.path[0][0] if verdict.path else None
    )
    if verdict.path:
        effect, origin = verdict.path[0][1], verdict.path[-1][1]
        if effect.instruction and effect.instruction is not verdict.at:
            said = f"the wrong value is {_EFFECTS.get(effect.op, 'used')} here"
            is_ub = witness and witness.difference.kind is Where.UB
            yield fn.note(
                pair.place(effect.instruction.span), "it is undefined here" if is_ub else said
            )
        elif origin.instruction and origin.instruction is not verdict.at and verdict.witness:
            yield fn.note(pair.place(origin.instruction.span), "the value comes from here")
    if twin and twin.instruction:
        yield pair.src.note(twin.instruction.span, f"its counterpart in {pair.src_title}")
    else:
        yield pair.src.note(
            pair.src.function.signature.name_span, f"compared with {pair.src_title}"
        )


def lenses(fn: FunctionFacts) -> Iterator[Lens]:
    for verdict in verdicts(fn):
        pair = verdict.pair
        reason = verdict.reason.partition("\n")[0]
        if verdict.kind == EQUIVALENT:
            graphs, outcome = verdict.graphs, verdict.outcome
            shape = summary(graphs[1], outcome.loops) if graphs and outcome else ""
            title = f"✓ equivalent {shape}; compared with" if shape else "✓ equivalent to"
            title += f" {pair.src_title}"
            title += f": {reason}" if verdict.is_trivial else ""
            title += (
                f", assuming {' and '.join(verdict.assumptions)}" if verdict.assumptions else ""
            )
        elif verdict.is_pending:
            title = f"… comparing with {pair.src_title}"
        else:
            short = reason if len(reason) <= _MAX_LENS_REASON else f"{reason[:_MAX_LENS_REASON]}…"
            lead = "✗ differs from" if verdict.kind == MISMATCH else "? not proved equivalent to"
            title = f"{lead} {pair.src_title}: {short}"
        span = pair.place(pair.tgt.function.signature.name_span)
        yield Lens(span, f"{pair.prefix}: {title}" if pair.prefix else title, graph="compare")


def comparisons(fn: FunctionFacts) -> Iterator[Comparison]:
    for verdict in verdicts(fn):
        pair = verdict.pair
        scalar = pair.src_title if pair.obstacle and not pair.pass_name else pair.src.function.name
        vector = fn.function.name[1:] + (f" ({pair.prefix})" if pair.prefix else "")
        yield Comparison(
            scalar[1:],
            vector,
            verdict.kind,
            verdict.reason,
            verdict.assumptions,
            verdict.record,
            verdict.reproducer,
            is_broken=verdict.is_broken,
            span=_span(verdict),
            pass_name=pair.pass_name,
            c_test=verdict.c_test,
        )
