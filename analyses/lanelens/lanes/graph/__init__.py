"""The lane graph: a function's Vector-DDG, scalarized. The prover and every view read this one.

**Lanes.** A value is a tuple of nodes: one for a scalar, one per element for a vector, and one per
leaf for an aggregate, in order. `graph.lanes(value)` gives it. A node is one scalar operation and
knows the instruction and lane that it came from. `nodes.py` lists the kinds.

**Bypassed instructions.** Shuffles, inserts and extracts at constant indices, and casts that change
nothing, make no node: their lanes are the very nodes that they pick. `graph.routes` keeps the step
that each lane took, for views that show the way.

**Addresses.** A `getelementptr` keeps its node, since its flags can make poison, but it and every
load and store also carry an `Address`: the whole chain merged into base + indices + constant.
`node.parents` are the data edges with those chains merged, and `node.args` the operands as written.

**Memory.** Each lane of a load or store is an access of its own, to exact bytes. Vectors are
bit-packed, so lanes that are not whole bytes are sliced from one integer access. `memory_edges`
orders the accesses that can touch the same bytes.

**Control.** Nodes stay in their blocks, in execution order. Each lane of a PHI is a `phi` node, and
those are the only nodes on a cycle.

**Pairs.** `rewrites/` gives lanes to what has none in one function alone: callees that the module
defines, vector library functions, small copies, and the elements in a wider access.

**What is not modelled** is a `call` or `opaque` node over all its operands' lanes, so a graph
exists for any function, half typed or not. A vector past `MAX_LANES` is a single node of the
vector's type, and so is a scalable one unless the graph is built for one `vscale`.
`graph.flaw` is set if the function cannot be valid IR.
"""

from lanelens.lanes.graph.build import lane_graph
from lanelens.lanes.graph.dependences import MemoryEdge, memory_edges
from lanelens.lanes.graph.formula import Formulas
from lanelens.lanes.graph.nodes import MAX_LANES, Access, Address, Kind, LaneGraph, Lanes, Node

__all__ = [
    "MAX_LANES",
    "Access",
    "Address",
    "Formulas",
    "Kind",
    "LaneGraph",
    "Lanes",
    "MemoryEdge",
    "Node",
    "lane_graph",
    "memory_edges",
]
