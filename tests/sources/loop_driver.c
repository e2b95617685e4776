// Runs pairs of loops on many lengths and overlaps, and prints 1 for each pair that differs.
// PAIRS lists them as X(number). Each runs in a child, since a faulty loop may crash or hang.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

typedef uint32_t Loop(void *a, void *b, void *c, uint32_t n, uint32_t k);
#define X(number) Loop src##number, tgt##number;
PAIRS
#undef X

enum { LONGEST = 4200, MARGIN = 1024, ARRAY = 16 * LONGEST + 2 * MARGIN, FENCE = 1 << 20 };
static unsigned char *memory, given[3 * ARRAY], left[3 * ARRAY];

static int differs(Loop *src, Loop *tgt, uint32_t n, int distance, uint32_t k) {
  size_t stride = 16 * n + 2 * MARGIN, size = 3 * stride;
  unsigned char *a = memory + MARGIN, *b = distance ? a + distance : a + stride;
  unsigned char *c = k % 2 && distance ? b : a + 2 * stride;
  memcpy(memory, given, size);
  uint32_t wanted = src(a, b, c, n, k);
  memcpy(left, memory, size);
  memcpy(memory, given, size);
  return tgt(a, b, c, n, k) != wanted || memcmp(left, memory, size);
}

static int judge(Loop *src, Loop *tgt) {
  static const uint32_t longer[] = {101, 127, 128, 129, 255, 256, 257, 300, 1000, LONGEST};
  int found = 0;
  for (uint32_t n = 0; n < 80; n++) found |= differs(src, tgt, n, 0, 37 * n);
  for (int at = 0; at < 10; at++) found |= differs(src, tgt, longer[at], 0, 250);
  for (int distance = -160; distance <= 160; distance += 4)
    found |= differs(src, tgt, 70, distance, 3) | differs(src, tgt, 16, distance, 200);
  return found;
}

static void report(Loop *src, Loop *tgt) {
  int status;
  if (!fork()) {
    alarm(2);
    _exit(judge(src, tgt));
  }
  wait(&status);
  printf("%d\n", status != 0);
  fflush(stdout);
}

int main(void) {
  uint32_t state = 1;
  for (size_t at = 0; at < sizeof given; at++) given[at] = (state = state * 1664525 + 1013904223) >> 24;
  memory = mmap(0, sizeof given + 2 * FENCE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(memory += FENCE, sizeof given, PROT_READ | PROT_WRITE);
#define X(number) report(src##number, tgt##number);
  PAIRS
}
