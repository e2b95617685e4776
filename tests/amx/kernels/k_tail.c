// Reconfigures for the tail of K, and carries the accumulator over in memory.
#include "kernel.h"

static void set(config *cfg, int tile, int rows, int colsb) {
  cfg->rows[tile] = rows;
  cfg->colsb[tile] = colsb;
}

void kernel(const int8_t *a, const int8_t *b, int32_t *c) {
  config cfg;
  __builtin_memset(&cfg, 0 /*=1*/, 64 /*=32*/);
  cfg.palette = 1;
  set(&cfg, 0, 16, 64), set(&cfg, 1, 16, 64), set(&cfg, 2, 16, 64);
  _tile_loadconfig(&cfg);
  for (int k = 0; k < 3; k++) {
    _tile_loadd(1, a + 64 * k, 212);
    _tile_loadd(2, b + 1024 * k, 64);
    _tile_dpbssd(0, 1, 2);
  }
  _tile_stored(0 /*=3*/, c, 64);
  set(&cfg, 1, 16, 20), set(&cfg, 2, 5 /*=20*/, 64);
  _tile_loadconfig(&cfg);
  _tile_loadd(0, c, 64);
  _tile_loadd(1, a + 192, 212);
  _tile_loadd(2, b + 3072, 64);
  _tile_dpbssd(0, 1, 2);
  _tile_stored(0, c, 64);
  _tile_release();
}
