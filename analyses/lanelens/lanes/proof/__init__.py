"""Proves that the vector function refines the scalar one.

Each node of both lane graphs becomes a *term* for its value and a set of *atoms*, the conditions
under which it is poison (`terms.py`). Terms are interned by a normal form (`algebra.py`), so two
nodes match exactly when they get the same term. That is the frontier-by-frontier matching of the
Vector-DDG, in one pass.

The two functions are walked block by block (`lockstep.py`). Where a block begins, memory and the
PHI lanes of one class are taken to be equal, and that is checked on every edge into it. This is an
induction, so it covers any trip count. It may use one symbol for both sides although the scalar
side can be less defined: making a state more defined only makes the scalar function more defined.

What does not match is left as an *obligation* for Z3 (`queries.py`, `solver.py`).
"""
