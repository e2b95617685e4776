// flags: --target=x86_64-linux-gnu -march=sapphirerapids -ffreestanding
#include <immintrin.h>

int printf(const char *, ...), has_amx(void), lookup(int);
void *malloc(unsigned long), other_library(void), library_configures(void), touch(void *);
typedef struct { char palette, unused[15]; short bytes[16]; char rows[16]; } config;
// In `wrong`, B has 16 rows where K = 48 bytes needs 12. `few` has no tmm2.
static const config wrong = {1, {0}, {64, 48, 64}, {16, 16, 16}}, right = {1, {0}, {64, 64, 64}, {16, 16, 16}}, few = {1, {0}, {64, 64}, {16, 16}};
#define LOAD(c) _tile_loadconfig(&(c))
#define MULTIPLY _tile_dpbssd(0, 1, 2)
extern int out[256];
#define STORE _tile_stored(0, out, 64)
#define APART static __attribute__((noinline))

void bad_after_unknown_call(void) { LOAD(wrong); other_library(); MULTIPLY; }
void ok_after_unknown_call(void) { LOAD(right); other_library(); MULTIPLY; }
void bad_after_indirect_call(void (*f)(void)) { LOAD(few); f(); MULTIPLY; }
void ok_assembly_configures(const void *c) { LOAD(few); __asm__ volatile("ldtilecfg (%0)" :: "r"(c) : "memory"); MULTIPLY; }
void bad_after_malloc(void) { LOAD(few); touch(malloc(4)); MULTIPLY; }
void bad_second_round(int n) { LOAD(right); for (int i = 0; i < n; i++) { MULTIPLY; _tile_release(); } }
void ok_each_round(int n) { for (int i = 0; i < n; i++) { LOAD(right); MULTIPLY; STORE; _tile_release(); } }
void ok_first_round_configures(int n) { _tile_release(); for (int i = 0; i < n; i++) { if (!i) LOAD(right); MULTIPLY; } }
void ok_last_round_releases(int n) { LOAD(right); for (int i = 0; i < n; i++) { MULTIPLY; if (i == n - 1) _tile_release(); } }
void bad_released_too_soon(int n) { LOAD(right); for (int i = 0; i < n; i++) { if (i == n - 1) _tile_release(); MULTIPLY; } }
void ok_flag_remembers(int n, int *p) { int is_on = 0; _tile_release(); for (int i = 0; i < n; i++) if (p[i]) { if (!is_on) LOAD(right); is_on = 1; MULTIPLY; } }
void ok_same_test_twice(int n) { _tile_release(); if (n > 9) LOAD(right); printf("."); if (n > 9) MULTIPLY; }
void ok_stricter_test(int n) { _tile_release(); if (n > 9) LOAD(right); printf("."); if (n > 20) MULTIPLY; }
void bad_looser_test(int n) { _tile_release(); if (n > 20) LOAD(right); printf("."); if (n > 9) MULTIPLY; }
void ok_asked_twice(void) { _tile_release(); if (has_amx()) LOAD(right); if (has_amx()) MULTIPLY; }
void ok_lookups(int n) { _tile_release(); if (lookup(n)) LOAD(right); if (lookup(n)) MULTIPLY; }
void ok_field_twice(const int *p, int *q) { _tile_release(); if (*p) LOAD(right); *q = 0; if (*p) MULTIPLY; }
void ok_null_twice(void *p) { LOAD(*(p ? &right : &few)); _tile_zero(0); if (p) MULTIPLY; }
void bad_one_case(int kind) { switch (kind) { case 3: LOAD(few); break; case 4: return; default: LOAD(right); } MULTIPLY; }
void ok_case_twice(int kind) { switch (kind) { case 3: LOAD(few); break; default: LOAD(right); } _tile_zero(1); if (kind != 3) MULTIPLY; }
void ok_tail_has_its_own(int k) { LOAD(right); for (; k >= 64; k -= 64) MULTIPLY; STORE; if (k) { config c = right; c.bytes[1] = k; c.rows[2] = k / 4; LOAD(c); MULTIPLY; } }
void bad_tail_forgets_rows(int k) { LOAD(right); for (; k >= 64; k -= 64) MULTIPLY; if (k == 48) LOAD(wrong); MULTIPLY; }
void ok_rows_by_count(int m) { config c = {1}; for (int i = 0; i < 3; i++) c.bytes[i] = 64, c.rows[i] = 16; if (m < 16) c.rows[0] = c.rows[1] = m; LOAD(c); MULTIPLY; }
void ok_two_or_three(int m) { LOAD(*(m > 16 ? &right : &few)); for (int i = 0; i < m; i += 16) { _tile_zero(0); if (i) _tile_zero(2); } }
void ok_unsigned_tail(unsigned m) { LOAD(*(m % 32 ? &few : &right)); _tile_zero(0); if (!(m & 31)) MULTIPLY; }
void ok_assumed(int tail) { __builtin_assume(!tail); LOAD(*(tail ? &wrong : &right)); MULTIPLY; }
void ok_asserted(int tail) { if (tail) __builtin_trap(); LOAD(*(tail ? &wrong : &right)); MULTIPLY; }
void ok_unreachable_later(int kind) { LOAD(*(kind == 1 ? &right : &few)); MULTIPLY; if (kind != 1) __builtin_unreachable(); }
void ok_is_a_bool(_Bool *a) { LOAD(*(*a ? &right : &few)); other_library(); if (*a) MULTIPLY; }
void ok_callee_may_mend(void) { config c = wrong; touch(&c); LOAD(c); MULTIPLY; }
APART void helper(int tail) { LOAD(*(tail ? &wrong : &right)); MULTIPLY; }
void ok_never_the_tail(void) { helper(0); }
void bad_sometimes_the_tail(int n) { helper(n == 5); }
APART void either(int configures, int multiplies) { _tile_release(); if (configures) LOAD(right); if (multiplies) MULTIPLY; }
void ok_flags_agree(int n) { either(n > 0, n > 1); }
static volatile int mode;
void ok_volatile(void) { _tile_release(); if (mode) LOAD(right); if (mode) MULTIPLY; }
int is_fast;
void ok_global_twice(void) { _tile_release(); if (is_fast) LOAD(right); printf("."); if (is_fast) MULTIPLY; }
static int has_tiles, uses_tiles;
void ok_sets_both(int n) { has_tiles = n > 0; uses_tiles = n > 1; }
void ok_globals_agree(void) { _tile_release(); if (has_tiles) LOAD(right); if (uses_tiles) MULTIPLY; }
struct plan { _Bool has_tail; int tail, rows, columns; };
void ok_fields_agree(struct plan *p) { LOAD(*(p->has_tail ? &right : &few)); _tile_zero(0); if (p->tail > 0) MULTIPLY; }
void bad_sizes_in_fields(struct plan *p) { LOAD(few); for (int i = 0; i < p->rows; i++) for (int j = 0; j < p->columns; j++) { MULTIPLY; STORE; LOAD(right); } }
void bad_despite_an_assumption(int n, int tail) { __builtin_assume(n == 7); LOAD(*(tail ? &wrong : &right)); MULTIPLY; }
