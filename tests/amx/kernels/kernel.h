// Shared by the kernels. In them, `16 /*=17*/` marks a constant with a value that breaks the kernel.
// Optimisation levels after the value are those at which the fault cannot be seen in the IR.
#include <stddef.h>
#include <stdint.h>

// All of immintrin.h takes ten times as long to compile as a kernel.
#define __IMMINTRIN_H
#include <amxintrin.h>
#include <amxfp16intrin.h>

#define NOINLINE __attribute__((noinline))
#define clear(object) __builtin_memset(&(object), 0, sizeof(object))

typedef struct {
  uint8_t palette, start_row, reserved[14];
  uint16_t colsb[16];
  uint8_t rows[16];
} config;
