"""The names of passes."""

import re

_VECTOR_PASSES = {
    "slp-vectorizer": r"slp.?vectorizer",
    "vector-combine": r"vector.?combine",
    "load-store-vectorizer": r"load.?(and.?)?store.?vectorizer",
    "scalarizer": r"scalariz(er|e vector)",
    "loop-vectorize": r"loop.?vectoriz",
}


def pass_in(text: str) -> str:
    """The pass that a banner or a command names, as `opt` spells it."""
    return next((name for name, way in _VECTOR_PASSES.items() if re.search(way, text, re.I)), "")
