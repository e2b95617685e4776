"""Proves that `tgt` refines `src`. `docs/architecture.md` says how."""

from lanelens.lanes.proof.prover import Prover

__all__ = ["Prover"]
