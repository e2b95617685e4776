// The __tile1024i API with a row count known only at run time, and a tail of K.
#include "kernel.h"

void kernel(const uint16_t *a, const uint16_t *b, float *c, short m, int blocks, int has_tail) {
  __tile1024i tc = {m, 64 /*=128*/};
  __tile_loadd(&tc, c, 64);
  for (int k = 0; k < blocks; k++) {
    __tile1024i ta = {m, 64}, tb = {16 /*=32*/, 64};
    __tile_loadd(&ta, a + 32 * k, 256);
    __tile_stream_loadd(&tb, b + 512 * k, 64);
    __tile_dpbf16ps(&tc, ta, tb);
  }
  if (has_tail) {
    __tile1024i ta = {m, 16}, tb = {4 /*=8 O0*/, 64};
    __tile_loadd(&ta, a + 32 * blocks, 256);
    __tile_loadd(&tb, b + 512 * blocks, 64);
    __tile_dpbf16ps(&tc, ta, tb);
  }
  __tile_stored(c, 64, tc);
}
