"""The O0 tile plan: a managed function as the 2021 proposal for fast register allocation has it.

Tile data is volatile: every tile lives in a stack slot, is loaded just before each key intrinsic
and is stored just after. Each such group has a configuration of its own, whose slots are first
written in operand order and then moved to where register allocation has put each tile.
"""
