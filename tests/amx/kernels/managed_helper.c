// The __tile1024i API behind a helper whose shapes are arguments, on global buffers.
#include "kernel.h"

int8_t a[16][64], b[16][64];
int32_t c[16 /*=8*/][16];

static void multiply(int m, int n, int k) {
  __tile1024i ta = {m, k}, tb = {k / 4 /*=8 O0*/, 4 * n}, tc = {m, 4 * n};
  __tile_loadd(&ta, a, 64);
  __tile_loadd(&tb, b, 64);
  __tile_zero(&tc);
  __tile_dpbuud(&tc, ta, tb);
  __tile_stored(c, 64, tc);
}

void kernel(void) { multiply(16, 16 /*=17*/, 64); }
void any_shape(int m, int n, int k) { multiply(m, n, k); }
