// The __tile1024i API with constant shapes.
#include "kernel.h"

void kernel(const int8_t *a, const int8_t *b, int32_t *c, int blocks) {
  __tile1024i ta = {8, 48 /*=46*/}, tb = {12 /*=16 O0*/, 32}, tc = {8 /*=18*/, 32};
  __tile_zero(&tc);
  for (int k = 0; k < blocks; k++) {
    __tile_loadd(&ta, a + 48 * k, 48 * blocks);
    __tile_loadd(&tb, b + 384 * k, 32);
    __tile_dpbssd(&tc, ta, tb);
  }
  __tile_stored(c, 32, tc);
}
