"""How freely `src` lets floating point be computed: by flags, attributes, loop hints and grants."""

from collections.abc import Iterator, Sequence

from lanelens.core.facts import FunctionFacts
from lanelens.core.settings import Grant
from lanelens.ir.instructions import Call
from lanelens.ir.metadata import MetadataString, MetadataTuple, MetadataValue
from lanelens.lanes.options import Options
from lanelens.lanes.witness.arithmetic import Mode
from lanelens.semantics.fast_math import RELAXING, fast_math, flushes_denormals
from lanelens.semantics.formats import INF, NAN

_REGROUPING = frozenset(["reassoc", "contract", "nsz"])
_RELAXED_BY = {
    '"unsafe-fp-math"': RELAXING,
    '"no-signed-zeros-fp-math"': frozenset(["nsz"]),
    '"approx-func-fp-math"': frozenset(["afn"]),
    '"less-precise-fpmad"': frozenset(["contract"]),
}
_EXCLUDED_BY = {'"no-nans-fp-math"': NAN, '"no-infs-fp-math"': INF}
_BLIND_TO_ZEROS = frozenset(f"@{name}{end}" for name in ("fmin", "fmax") for end in ("", "f", "l"))
_LEAST_HINT = {"llvm.loop.vectorize.enable": 1, "llvm.loop.vectorize.width": 2}


def mode_of(src: Sequence[FunctionFacts], tgt: Sequence[FunctionFacts], options: Options) -> Mode:
    """Of `src`. Each side is a function and its callees."""
    relaxed, excluded = set[str](), 0
    if options.may_reorder_fp or Grant.REASSOCIATE in options.grants:
        relaxed |= _REGROUPING
    for fn in src:
        relaxed.update(*_flags(fn))
        for name in (name for name, value in fn.attributes.entries.items() if value == "true"):
            relaxed |= _RELAXED_BY.get(name, frozenset())
            excluded |= _EXCLUDED_BY.get(name, 0)
    flushes = any(flushes_denormals(fn.attributes) for fn in (*src, *tgt))
    return Mode(True, frozenset(relaxed), flushes, excluded, Grant.VALUES_ONLY in options.grants)


def _flags(fn: FunctionFacts) -> Iterator[frozenset[str]]:
    for each in fn.function.instructions:
        if each.flags:
            yield fast_math(each.flags).relaxed
        if isinstance(each, Call) and each.callee_name in _BLIND_TO_ZEROS:
            yield frozenset(["nsz"])
        if "!fpmath" in each.metadata:
            yield frozenset(["afn"])
        if "!llvm.loop" in each.metadata:
            loop = fn.scope.metadata(each.metadata["!llvm.loop"])
            hints = loop.elements if isinstance(loop, MetadataTuple) else []
            is_hidden = loop is None and fn.scope.is_fragment
            if is_hidden or any(_forces(fn.scope.metadata(hint)) for hint in hints):
                yield _REGROUPING


def _forces(hint: object) -> bool:
    match hint:
        case MetadataTuple(elements=[MetadataString() as name, MetadataValue() as value]):
            least = _LEAST_HINT.get(name.text)
            return least is not None and (value.operand.as_unsigned() or 0) >= least
    return False
