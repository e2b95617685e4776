// For amdgcn: the accumulator becomes a chain of large PHIs.
typedef float Lanes __attribute__((vector_size(16)));

Lanes accumulate(Lanes start, const Lanes *in, int count) {
  Lanes sum = start;
  do
    sum += *in++;
  while (--count);
  return sum;
}
