// A zeroed struct on the stack, filled field by field.
#include "kernel.h"

void kernel(const int8_t *a, const int8_t *b, int32_t *c, int blocks) {
  config cfg = {0};
  cfg.palette = 1 /*=0*/;
  cfg.rows[0] = 8 /*=9*/, cfg.colsb[0] = 32;
  cfg.rows[1] = 8, cfg.colsb[1] = 48 /*=50*/;
  cfg.rows[2] = 12 /*=16*/, cfg.colsb[2] = 32 /*=128*/;
  _tile_loadconfig(&cfg);
  _tile_zero(0);
  for (int k = 0; k < blocks; k++) {
    _tile_loadd(1, a + 48 * k, 48 * blocks);
    _tile_loadd(2 /*=3*/, b + 384 * k, 32);
    _tile_dpbssd(0, 1, 2);
  }
  _tile_stored(0, c, 32);
  _tile_release();
}
