// Managed tile intrinsics in plain C, so that lli can run a function and its plan.
// A tile is a pointer. It dies at the next configuration, as a register's content does.
int printf(const char *, ...);
void *calloc(unsigned long, unsigned long);
void abort(void);

typedef struct { int generation; signed char bytes[16][64]; } tile;
static int generation;

static tile *alive(tile *t) {
  if (t->generation != generation)
    abort();
  return t;
}

void emulated_ldtilecfg(void *config) { generation++; }

tile *emulated_tilezero(short rows, short colsb) {
  tile *t = calloc(1, sizeof *t);
  t->generation = generation;
  return t;
}

tile *emulated_tileloadd64(short rows, short colsb, char *from, long stride) {
  tile *t = emulated_tilezero(rows, colsb);
  for (int row = 0; row < rows; row++)
    __builtin_memcpy(t->bytes[row], from + row * stride, colsb);
  return t;
}

void emulated_tilestored64(short rows, short colsb, char *to, long stride, tile *t) {
  for (int row = 0; row < rows; row++)
    __builtin_memcpy(to + row * stride, alive(t)->bytes[row], colsb);
}

tile *emulated_tdpbssd(short m, short n, short k, tile *c, tile *a, tile *b) {
  tile *sum = emulated_tileloadd64(m, n, (char *)alive(c)->bytes, 64);
  for (int row = 0; row < m; row++)
    for (int column = 0; column < n / 4; column++)
      for (int i = 0; i < k; i++)
        ((int *)sum->bytes[row])[column] +=
            alive(a)->bytes[row][i] * alive(b)->bytes[i / 4][4 * column + i % 4];
  return sum;
}

void kernel(char *a, char *b, char *c, int blocks);
void accumulate(char *a, char *b, char *c, short m, short k, long blocks);

int main(void) {
  static char a[4096], b[4096], c[1024];
  for (unsigned i = 0, x = 1; i < 4096; i++, x = x * 1664525 + 1013904223)
    a[i] = x >> 24, b[i] = x >> 16;
  CALL;
  for (int i = 0; i < 256; i++)
    printf("%d ", ((int *)c)[i]);
}
