"""What the headers of the two functions must agree on."""

from lanelens.ir.attributes import Attributes
from lanelens.lanes.graph.nodes import ACCESSES, Kind
from lanelens.lanes.proof.symbolic.side import Side
from lanelens.semantics.annotations import Meaning, of_attribute
from lanelens.semantics.calls import MEMORY_ATTRIBUTES, header_of, memory_of

_OF_CALLS = frozenset(["nounwind", "nofree", "nosync", "norecurse", "nocallback"])
_OF_CALLS_AND_LOOPS = frozenset(["willreturn", "mustprogress"])
_PASSING = ("byval", "inalloca", "preallocated")


def difference(src: Side, tgt: Side, *, compares_values_only: bool) -> str | None:
    """An attribute that may make `tgt` undefined where its twin is not, or make it do otherwise.

    Those that speak of a value are left to the proof itself.
    """
    old, new = header_of(src.graph.fn), header_of(tgt.graph.fn)
    names = [each.name for each in tgt.graph.fn.function.arguments]
    places = [("", old.function, new.function), (" on its result", old.result, new.result)]
    places += [
        (f" on {n}", a, b) for n, a, b in zip(names, old.parameters, new.parameters, strict=True)
    ]
    for where, a, b in places:
        for name, text in a.entries.items():
            if not of_attribute(name).may_be_dropped and _said(b, name) != _said(a, name):
                return f"no {_quoted(name, text)}{where}"
        if any(name in a for name in _PASSING) and a.get("align") != b.get("align"):
            return f"another alignment{where}"
        for name, text in b.entries.items():
            meaning = of_attribute(name)
            if meaning.may_be_added or _said(b, name) == _said(a, name):
                continue
            if meaning is not Meaning.EFFECT or not (
                compares_values_only or (not where and _is_kept(tgt, name, a))
            ):
                return f"{_quoted(name, text)}{where}"
    return None


def _said(attributes: Attributes, name: str) -> str | None:
    text = attributes.get(name)
    is_default = text == "false" or (name.startswith('"denormal') and text in ("ieee", "ieee,ieee"))
    return None if is_default else text


def _quoted(name: str, text: str) -> str:
    bare = name.strip('"')
    return f"'{bare}({text})'" if text else f"'{bare}'"


def _is_kept(tgt: Side, name: str, src: Attributes) -> bool:
    """Whether the body cannot break a function attribute that its twin lacks."""
    if name in _OF_CALLS or name in _OF_CALLS_AND_LOOPS:
        return not tgt.calls and (name in _OF_CALLS or not tgt.headers)
    if name not in MEMORY_ATTRIBUTES:
        return False
    pairs = zip(memory_of(src), memory_of(tgt.graph.fn.attributes), strict=True)
    if all(allowed in still for allowed, still in pairs):
        return True
    return not any(n.op in (*ACCESSES, Kind.CALL, Kind.OPAQUE) for n in tgt.graph.nodes)
