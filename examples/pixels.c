// Is the vectorized code right?  lanelens validate -- clang -O2 -c examples/pixels.c

#include <stdint.h>

// The SLP vectorizer makes one addition of these four.
void translate(int32_t box[restrict 4], const int32_t by[restrict 4]) {
  box[0] += by[0];
  box[1] += by[1];
  box[2] += by[2];
  box[3] += by[3];
}

// The loop vectorizer adds a check that the buffers are apart, a vector loop and a remainder.
void brighten(uint8_t *out, const uint8_t *in, uint8_t amount, int count) {
  for (int i = 0; i < count; i++)
    out[i] = in[i] + amount;
}

uint32_t total(const uint32_t *histogram, int bins) {
  uint32_t sum = 0;
  for (int i = 0; i < bins; i++)
    sum += histogram[i];
  return sum;
}
