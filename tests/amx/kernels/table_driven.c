// Shapes come from a table, and the configuration is a member of a larger struct.
#include "kernel.h"

struct context {
  long stride;
  config cfg;
  int32_t scratch[8 /*=4*/][16];
};
void consume(const int32_t *);

void kernel(const int8_t *a, const int8_t *b) {
  const struct { int rows, colsb; } shapes[] = {{8, 64}, {8 /*=7*/, 16}, {4, 64 /*=68*/}};
  struct context context;
  clear(context.cfg);
  context.stride = 64;
  context.cfg.palette = 1;
  for (unsigned i = 0; i < 3 /*=2*/; i++) {
    context.cfg.rows[i] = shapes[i].rows;
    context.cfg.colsb[i] = shapes[i].colsb;
  }
  _tile_loadconfig(&context.cfg);
  _tile_loadd(1, a, 16);
  _tile_loadd(2, b, 64);
  _tile_dpbssd(0, 1, 2);
  _tile_stored(0, context.scratch, context.stride);
  consume(context.scratch[0]);
}
