// Shapes as template arguments, range-based loops and a lambda.
#include "kernel.h"

template <int M, int N, int K> struct Gemm {
  config cfg;

  Gemm() {
    cfg.palette = 1, cfg.start_row = 0;
    for (auto &byte : cfg.reserved)
      byte = 0 /*=1*/;
    for (auto &size : cfg.colsb)
      size = 0;
    for (auto &size : cfg.rows)
      size = 0;
    auto set = [this](int tile, int rows, int bytes) { cfg.rows[tile] = rows, cfg.colsb[tile] = bytes; };
    set(0, M, 4 * N), set(1, M, K), set(2, K / 4 /*=2*/, 4 * N);
  }

  void run(const int8_t *a, const int8_t *b, int32_t *c) const {
    _tile_loadconfig(&cfg);
    _tile_loadd(1, a, K);
    _tile_loadd(2, b, 4 * N);
    _tile_dpbssd(0, 1, 2);
    _tile_stored(0, c, 4 * N);
  }
};

void kernel(const int8_t *a, const int8_t *b, int32_t *c) {
  Gemm<16, 16, 32>().run(a, b, c);
  Gemm<3 /*=0*/, 5, 24 /*=26*/>().run(a, b, c + 256);
}
