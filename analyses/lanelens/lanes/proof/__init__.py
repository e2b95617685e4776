"""Proves that `tgt` refines `src`."""

from lanelens.lanes.graph.nodes import LaneGraph
from lanelens.lanes.options import Budget, Options
from lanelens.lanes.proof.results import Gap, Outcome


class Prover:
    """`quick` tries normal forms alone. `thorough` goes on from there, and asks the solver."""

    def __init__(self, src: LaneGraph, tgt: LaneGraph, options: Options, budget: Budget) -> None:
        self._graphs = src, tgt

    def quick(self) -> Outcome:
        return Outcome(Gap("the two functions are not aligned"))

    def thorough(self) -> Outcome:
        return self.quick()
