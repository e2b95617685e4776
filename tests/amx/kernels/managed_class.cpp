// The __tile1024i API in a class, with an object to destroy if a call throws.
#include "kernel.h"

struct Timer {
  Timer();
  ~Timer();
};
void may_throw();

template <int Rows> struct Accumulator {
  __tile1024i sum = {Rows, 64};

  Accumulator() { __tile_zero(&sum); }
  void add(const void *a, const void *b) {
    __tile1024i left = {Rows, 64 /*=62*/}, right = {16, 64 /*=32 O0*/};
    __tile_loadd(&left, a, 64);
    __tile_loadd(&right, b, 64);
    __tile_dpfp16ps(&sum, left, right);
  }
};

void kernel(const char *a, const char *b, float *c) {
  Timer timer;
  Accumulator<12 /*=24*/> accumulator;
  for (int k = 0; k < 4; k++)
    accumulator.add(a + 768 * k, b + 1024 * k);
  __tile_stored(c, 64, accumulator.sum);
  may_throw();
}
