// Configured once for each thread, from a global.
#include "kernel.h"

static _Thread_local config cfg;
static _Thread_local int is_ready;

void kernel(const void *a, const void *b, float *c) {
  if (!is_ready) {
    cfg.palette = 1;
    for (int i = 0; i < 3; i++)
      cfg.rows[i] = 16 /*=24*/, cfg.colsb[i] = 64 /*=32*/;
    _tile_loadconfig(&cfg);
    is_ready = 1;
  }
  _tile_loadd(0, c, 64);
  _tile_loadd(1, a, 64);
  _tile_loadd(2, b, 64);
  _tile_dpfp16ps(0, 1, 2);
  _tile_stored(0, c, 64);
}
