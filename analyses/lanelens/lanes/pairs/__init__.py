"""Finds the scalar twin of a function: by name, by directive, in another file or dump, or above
the CHECK lines that stand for the vector function."""

from lanelens.lanes.pairs.finding import may_be_paired, pairs_of
from lanelens.lanes.pairs.pair import Pair

__all__ = ["Pair", "may_be_paired", "pairs_of"]
