// A builder and a guard object, around a call that may throw.
#include "kernel.h"

struct alignas(64) Builder {
  uint8_t palette = 1, start_row = 0, reserved[14] = {};
  uint16_t colsb[16] = {};
  uint8_t rows[16] = {};

  Builder &tile(int index, int row_count, int bytes) {
    rows[index] = row_count;
    colsb[index] = bytes;
    return *this;
  }
};

struct Scope {
  explicit Scope(const Builder &builder) { _tile_loadconfig(&builder); }
  ~Scope() { _tile_release(); }
};

void may_throw();

void kernel(const uint16_t *a, const uint16_t *b, float *c) {
  Scope scope(Builder().tile(0, 16, 64).tile(1, 16 /*=15*/, 32).tile(2 /*=8*/, 8, 64 /*=65*/));
  _tile_loadd(1, a, 32);
  _tile_loadd(2, b, 64);
  _tile_dpbf16ps(0, 1, 2);
  _tile_stored(0, c, 64);
  may_throw();
}
