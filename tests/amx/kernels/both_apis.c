// Numbered tiles around a call of a managed function, with the configuration loaded again.
#include "kernel.h"

static const config cfg = {1, 0, {0}, {64}, {16}};

NOINLINE void clear_block(int32_t *c) {
  __tile1024i zeros = {16 /*=0*/, 64};
  __tile_zero(&zeros);
  __tile_stored(c, 64, zeros);
}

void kernel(const int32_t *from, int32_t *to, int32_t *other) {
  for (int round = 0; round < 2; round++) {
    _tile_loadconfig(&cfg);
    _tile_loadd(0 /*=1*/, from, 64);
    _tile_stored(0, to + 256 * round, 64);
    clear_block(other + 256 * round);
  }
}
