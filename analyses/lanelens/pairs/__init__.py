"""Where `src` and `tgt` come from: names, directives, two files, pass dumps and CHECK lines."""

from lanelens.pairs.finding import may_be_paired, pairs_of
from lanelens.pairs.names import have_one_signature, statements
from lanelens.pairs.pair import Pair

__all__ = ["Pair", "have_one_signature", "may_be_paired", "pairs_of", "statements"]
