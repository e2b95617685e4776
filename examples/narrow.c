// Clamps 16-bit samples to bytes. One of the two AVX2 routines is wrong.
//   lanelens compare --values-only --pair narrow_C=narrow_hasty -- clang -O2 -mavx2 examples/narrow.c

#include <immintrin.h>
#include <stdint.h>

static inline uint8_t clamp(int16_t x) { return x < 0 ? 0 : x > 255 ? 255 : x; }

void narrow_C(uint8_t *out, const int16_t *in, long n) {
  for (long i = 0; i < n; i++)
    out[i] = clamp(in[i]);
}

void narrow_hasty(uint8_t *out, const int16_t *in, long n) {
  long i = 0;
  for (; i + 32 <= n; i += 32) {
    __m256i low = _mm256_loadu_si256((const __m256i *)(in + i));
    __m256i high = _mm256_loadu_si256((const __m256i *)(in + i + 16));
    __m256i bytes = _mm256_packus_epi16(low, high); // It packs each 128-bit half on its own.
    _mm256_storeu_si256((__m256i *)(out + i), bytes);
  }
  for (; i < n; i++)
    out[i] = clamp(in[i]);
}

void narrow_AVX2(uint8_t *out, const int16_t *in, long n) {
  long i = 0;
  for (; i + 32 <= n; i += 32) {
    __m256i low = _mm256_loadu_si256((const __m256i *)(in + i));
    __m256i high = _mm256_loadu_si256((const __m256i *)(in + i + 16));
    __m256i bytes = _mm256_permute4x64_epi64(_mm256_packus_epi16(low, high), 0xD8);
    _mm256_storeu_si256((__m256i *)(out + i), bytes);
  }
  for (; i < n; i++)
    out[i] = clamp(in[i]);
}
