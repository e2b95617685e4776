// A general helper has a path for two accumulators, which the small configuration never takes.
#include "kernel.h"

static NOINLINE void multiply(const int8_t *a, const int8_t *b, int32_t *c, int m) {
  _tile_loadd(1, a, 64);
  _tile_loadd(2, b, 64);
  _tile_dpbssd(0, 1, 2);
  _tile_stored(0, c, 64);
  if (m > 16) {
    _tile_loadd(4, a + 1024, 64);
    _tile_dpbssd(3, 4, 2);
    _tile_stored(3, c + 256, 64);
  }
}

static const config small = {1, 0, {0}, {64, 64, 64}, {16, 16, 16 /*=15*/}};
static const config large = {1, 0, {0}, {64, 64, 64, 64, 64}, {16, 16 /*=17*/, 16, 16, 16}};

void kernel(const int8_t *a, const int8_t *b, int32_t *c, int m, int *calls) {
  if (m <= 16) {
    _tile_loadconfig(&small);
    multiply(a, b, c, m);
    ++*calls;
  } else {
    _tile_loadconfig(&large);
    multiply(a, b, c, m);
  }
}
