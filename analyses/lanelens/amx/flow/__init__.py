"""A forward dataflow that finds what is known at each tile instruction.

It runs a function on abstract values: known integers, functions of one unknown, pointers into
known objects, and tiles. Where paths meet, only what they share is kept, so every fact holds on
all of them. A callee in the module is run with what its caller knows, and a short counted loop
that fills a table is run round by round. The result is a `Trace`, which the rules, the hover and
the graph read.
"""
