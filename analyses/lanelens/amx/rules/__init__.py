"""The `amx/` rules."""

from lanelens.amx.rules import multiplies, shapes

RULES = (shapes.tile_shape_invalid, multiplies.dot_shape_mismatch)
