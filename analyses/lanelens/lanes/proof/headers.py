"""What the two headers must agree on. An attribute is a promise, so only dropping one is safe."""

from lanelens.lanes.graph.effects import memory_of
from lanelens.lanes.graph.nodes import LaneGraph
from lanelens.lanes.graph.promises import KINDS

_OF_CALLS_AND_LOOPS = frozenset(
    ["nounwind", "willreturn", "mustprogress", "nofree", "nosync", "norecurse", "nocallback"]
)
_OF_ANY_BODY = frozenset(["noreturn", "speculatable", "nocreateundeforpoison", "vscale_range"])
_FLOAT_MODES = ("denormal", "-fp-math")
_PASSING = ("byval", "inalloca", "preallocated")
_HARMLESS = frozenset(["signext", "zeroext", "inreg", "noext"])


def flushes_denormals(graph: LaneGraph) -> bool:
    return any(
        "denormal" in name and set(value.replace(" ", "").split(",")) != {"ieee"}
        for name, value in graph.fn.attributes.entries.items()
    )


def added_promise(scalar: LaneGraph, vector: LaneGraph) -> str | None:
    """An attribute of the vector function that may make it undefined where its twin is not.

    Those that speak of a value are left to the proof itself.
    """
    ours, theirs = scalar.fn.function, vector.fn.function
    for a, b in zip(ours.arguments, theirs.arguments, strict=True):
        for name, value in b.attributes.entries.items():
            is_free = name in KINDS or name in _HARMLESS or name.startswith('"')
            if not is_free and a.attributes.get(name) != value:
                return f"'{name}' on {b.name}"
        kept = ("align", *_PASSING) if any(name in a.attributes for name in _PASSING) else ()
        if any(a.attributes.get(name) != b.attributes.get(name) for name in kept):
            return f"another way of passing {b.name}"
    if (
        "noalias" in theirs.signature.result_attributes
        and "noalias" not in ours.signature.result_attributes
    ):
        return "'noalias' on its result"
    return _added_to_function(scalar, vector)


def _added_to_function(scalar: LaneGraph, vector: LaneGraph) -> str | None:
    ours, theirs = scalar.fn.attributes, vector.fn.attributes
    has_effects = any(node.op in ("call", "opaque") for node in vector.nodes)
    may_linger = has_effects or _has_loop(vector)
    for name, value in theirs.entries.items():
        matters = name in _OF_ANY_BODY or (may_linger and name in _OF_CALLS_AND_LOOPS)
        matters |= any(each in name for each in _FLOAT_MODES) and value != "false"
        if matters and ours.get(name) != value:
            return f"'{name.strip(chr(34))}'"
    if flushes_denormals(scalar) != flushes_denormals(vector):
        return "another mode for denormals"
    for name in ("null_pointer_is_valid", "strictfp"):
        if name in ours and name not in theirs:
            return f"no '{name}'"
    touches = has_effects or any(node.op in ("load", "store") for node in vector.nodes)
    if touches and not all(a <= b for a, b in zip(memory_of(ours), memory_of(theirs), strict=True)):
        return "a stricter 'memory' attribute"
    return None


def _has_loop(graph: LaneGraph) -> bool:
    cfg = graph.fn.function.cfg
    order = {block: number for number, block in enumerate(cfg.reverse_post_order)}
    return any(order[each] <= at for block, at in order.items() for each in cfg.successors[block])
