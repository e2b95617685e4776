// Two-by-two register blocking under a constant configuration.
#include "kernel.h"

static const config cfg = {
    .palette = 1 /*=3*/,
    .colsb = {64, 64, 64, 64 /*=60*/, 64, 64, 64, 64},
    .rows = {16, 16, 16, 16, 16 /*=8*/, 16, 16, 16 /*=32*/},
};

void kernel(const uint16_t *a, const uint16_t *b, float *c, long m, long n, long k) {
  _tile_loadconfig(&cfg);
  for (long i = 0; i < m; i += 32)
    for (long j = 0; j < n; j += 32) {
      _tile_zero(0), _tile_zero(1), _tile_zero(2), _tile_zero(3);
      for (long p = 0; p < k; p += 32) {
        _tile_loadd(4, a + i * k + p, 2 * k);
        _tile_loadd(5, a + (i + 16) * k + p, 2 * k);
        _tile_stream_loadd(6, b + p * n + 2 * j, 4 * n);
        _tile_stream_loadd(7, b + p * n + 2 * j + 32, 4 * n);
        _tile_dpbf16ps(0, 4, 6), _tile_dpbf16ps(1, 4, 7);
        _tile_dpbf16ps(2, 5, 6), _tile_dpbf16ps(3, 5, 7);
      }
      _tile_stored(0, c + i * n + j, 4 * n);
      _tile_stored(1, c + i * n + j + 16, 4 * n);
      _tile_stored(2, c + (i + 16) * n + j, 4 * n);
      _tile_stored(3, c + (i + 16) * n + j + 16, 4 * n);
    }
  _tile_release();
}
