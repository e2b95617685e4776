// For SPIR-V, clang puts convergence tokens on every call and a heart in every loop.
int wave_sum(int);

export int sum_rounds(int value) {
  int sum = 0;
  for (; value > 3; value /= 2)
    sum += wave_sum(value);
  return sum;
}
