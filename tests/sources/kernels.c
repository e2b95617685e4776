// Something for each analysis, in code that compiles for any x86-64 with AMX.
#include <immintrin.h>

typedef int Ints __attribute__((vector_size(16)));

Ints tgt(Ints a, Ints b) {
  return __builtin_shufflevector(a, b, 0, 2, 4, 6) - __builtin_shufflevector(a, b, 1, 3, 5, 7);
}

Ints src(Ints a, Ints b) { return (Ints){a[0] - a[1], a[2] - a[3], b[0] - b[1], b[2] - b[3]}; }

void multiply(void *c, const void *a, const void *b) {
  __tile1024i sum = {8, 32}, left = {8, 48}, right = {12, 32};
  __tile_zero(&sum);
  __tile_loadd(&left, a, 48);
  __tile_loadd(&right, b, 32);
  __tile_dpbssd(&sum, left, right);
  __tile_stored(c, 32, sum);
}
