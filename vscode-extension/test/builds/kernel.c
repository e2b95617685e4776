void add4(unsigned *restrict a, const unsigned *restrict b) {
  a[0] += b[0];
  a[1] += b[1];
  a[2] += b[2];
  a[3] += b[3];
}

void twice(unsigned *restrict a, int n) {
  for (int i = 0; i < n; i++)
    a[i] *= 2;
}
