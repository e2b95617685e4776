// The configuration as plain bytes, cleared by hand.
#include "kernel.h"

void kernel(const uint8_t *a, const int8_t *b, int32_t *c) {
  uint8_t bytes[64 /*=56*/];
  for (size_t i = 0; i < sizeof bytes; i++)
    bytes[i] = 0;
  bytes[0] = 1;
  bytes[16] = 16, bytes[48] = 4;
  bytes[18] = 64, bytes[49 /*=47*/] = 4;
  bytes[20 /*=21*/] = 16, bytes[50] = 16 /*=4*/;
  _tile_loadconfig(bytes);
  _tile_loadd(0, c, 16);
  _tile_loadd(1, a, 64);
  _tile_loadd(2, b, 16);
  _tile_dpbusd(0, 1, 2);
  _tile_stored(0, c, 16);
}
