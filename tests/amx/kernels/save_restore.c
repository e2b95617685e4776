// Returns the configuration by value, picks it by a flag, and restores that of the caller.
#include "kernel.h"

static config shaped(int rows) {
  config cfg = {1, 0 /*=16*/, {0}, {64, 32, 64}, {0, 0, 8 /*=16*/}};
  cfg.rows[0] = cfg.rows[1] = rows;
  return cfg;
}

void kernel(const int8_t *a, const uint8_t *b, int32_t *c, int is_tail) {
  config outer, cfg = is_tail ? shaped(4 /*=40*/) : shaped(16);
  _tile_storeconfig(&outer);
  _tile_loadconfig(&cfg);
  _tile_loadd(2, b, 64);
  _tile_loadd(1, a, 0);
  _tile_dpbsud(0, 1, 2);
  _tile_stored(0, c + 240, -64);
  _tile_loadconfig(&outer);
}
