// Every block gets a configuration of its own, with sizes known only at run time.
#include "kernel.h"

static int least(int x, int y) { return x < y ? x : y; }

void kernel(const uint16_t *a, const uint16_t *b, float *c, int m, int n, int k) {
  for (int i = 0; i < m; i += 16)
    for (int j = 0; j < n; j += 16) {
      int rows = least(16 /*=32 O0 O1 O2*/, m - i), columns = least(16, n - j);
      config cfg = {.palette = 1};
      cfg.rows[0] = rows, cfg.colsb[0] = columns * 4;
      cfg.rows[1] = rows, cfg.colsb[1] = k * 2 /*=1*/;
      cfg.rows[2] = k / 2 /*=1*/, cfg.colsb[2] = columns * 4 /*=2*/;
      _tile_loadconfig(&cfg);
      _tile_loadd(1, a + i * k, 2 * k);
      _tile_loadd(2, b + 2 * j, 4 * n);
      _tile_dpbf16ps(0, 1, 2);
      _tile_stored(0, c + i * n + j, 4 * n);
    }
  _tile_release();
}
