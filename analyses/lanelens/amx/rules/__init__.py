"""The `amx/` rules."""

from lanelens.amx.rules import (
    codegen,
    configuration,
    conflicts,
    data,
    features,
    multiplies,
    preconfig,
    shapes,
)

RULES = (
    configuration.config_invalid,
    configuration.config_uninitialized,
    configuration.tile_unconfigured,
    shapes.tile_shape_invalid,
    multiplies.dot_shape_mismatch,
    multiplies.dot_same_tile,
    data.tile_data_lost,
    data.tile_out_of_bounds,
    conflicts.tile_shape_conflict,
    preconfig.preconfig_mismatch,
    preconfig.tile_live_across_config,
    codegen.shape_defined_late,
    codegen.too_many_shapes,
    codegen.tile_value_unsupported,
    codegen.mixed_tile_apis,
    features.target_feature_missing,
)
