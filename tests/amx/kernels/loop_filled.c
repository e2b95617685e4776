// A helper fills the configuration in a loop and loads it; the buffers are on the stack.
#include "kernel.h"

void consume(const int32_t *);

static NOINLINE void configure(config *cfg) {
  cfg->palette = 1;
  for (int i = 0; i < 4 /*=9*/; i++) {
    cfg->colsb[i] = 64 /*=62*/;
    cfg->rows[i] = 16 /*=12*/;
  }
  _tile_loadconfig(cfg);
}

static NOINLINE void fill(int8_t *data, int8_t value) {
  for (int row = 0; row < 16; row++)
    for (int column = 0; column < 64; column++)
      data[row * 64 + column] = value;
}

void kernel(void) {
  config cfg = {0};
  int8_t a[1024], b[1024];
  int32_t c[256 /*=128*/];
  configure(&cfg);
  fill(a, 2), fill(b, 3);
  _tile_loadd(2, a, 64);
  _tile_loadd(3, b, 64 /*=128*/);
  _tile_dpbssd(1, 2, 3);
  _tile_stored(1, c, 64);
  _tile_release();
  consume(c);
}
