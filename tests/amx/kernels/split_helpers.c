// Configuring, multiplying and releasing are three functions; the driver has no intrinsic.
#include "kernel.h"

NOINLINE void begin(int m, int n, int k) {
  config cfg;
  clear(cfg);
  cfg.palette = 1;
  cfg.rows[0] = m, cfg.colsb[0] = 4 * n;
  cfg.rows[1] = m, cfg.colsb[1] = k;
  cfg.rows[2] = k / 4 /*=2*/, cfg.colsb[2] = 4 * n;
  _tile_loadconfig(&cfg);
}

NOINLINE void multiply(const uint8_t *a, const uint8_t *b, int32_t *c, int blocks) {
  _tile_zero(0);
  for (int k = 0; k < blocks; k++) {
    _tile_loadd(1, a + 32 * k, 32 * blocks);
    _tile_loadd(2, b + 512 * k, 64);
    _tile_dpbuud(0, 1, 2 /*=4*/);
  }
  _tile_stored(0, c, 64);
}

NOINLINE void end(void) { _tile_release(); }

void kernel(const uint8_t *a, const uint8_t *b, int32_t *c, int blocks) {
  begin(16 /*=20*/, 16 /*=32*/, 32 /*=30*/);
  multiply(a, b, c, blocks);
  end();
}
