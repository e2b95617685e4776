// Does each SSE2 routine do what its C version does?
//   lanelens compare --values-only --pair '*_C=*_SSE2' -- clang -O2 examples/dsp.c

#include <emmintrin.h>
#include <stdint.h>

static void difference_C(int32_t *__restrict out, const int32_t *a, const int32_t *b) {
  for (int i = 0; i < 4; i++)
    out[i] = (uint32_t)a[i] - (uint32_t)b[i];
}

static void difference_SSE2(int32_t *__restrict out, const int32_t *a, const int32_t *b) {
  __m128i left = _mm_loadu_si128((const __m128i *)a);
  __m128i right = _mm_loadu_si128((const __m128i *)b);
  _mm_storeu_si128((__m128i *)out, _mm_sub_epi32(left, right));
}

static void halve_C(int16_t *samples) {
  for (int i = 0; i < 8; i++)
    samples[i] >>= 1;
}

static void halve_SSE2(int16_t *samples) {
  __m128i whole = _mm_loadu_si128((const __m128i *)samples);
  __m128i half = _mm_srli_epi16(whole, 1); // Wrong: a signed shift is _mm_srai_epi16.
  _mm_storeu_si128((__m128i *)samples, half);
}
