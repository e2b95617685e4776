"""Random C functions that fill, copy, leak and load configurations."""

import random

PRELUDE = """
typedef unsigned char u8;
typedef struct { u8 palette, start_row, reserved[14]; unsigned short colsb[16]; u8 rows[16]; } config;
typedef struct { config *first, *second; } pair;
void load(int site, const void *);
void scribble(void *);
void remember(void *);
void disturb(void);
config *recall(void);
extern config shared;
static const config fixed = {1, 0, {0}, {64, 32, 16}, {16, 8, 4}};
static void set(config *c, int tile, int rows) { c->rows[tile] = rows; c->colsb[tile] = 4 * rows; }
static config with_rows(config c, int rows) { c.rows[1] = rows; return c; }
static config *either(pair p, int second) { if (second) return p.second; return p.first; }
"""

# The same functions for lli: `load` prints what the processor would read.
RUNTIME = """
int printf(const char *, ...);
config shared;
static config *kept = &shared;
void load(int site, const void *p) {
  printf("%d ", site);
  for (int i = 0; i < 64; i++) printf("%02x", ((const u8 *)p)[i]);
  printf("\\n");
}
void scribble(void *p) { for (int i = 0; i < 64; i++) ((u8 *)p)[i] += 3; }
void remember(void *p) { kept = p; }
void disturb(void) { scribble(kept); }
config *recall(void) { return kept; }
"""
_POINTERS = ["(&a)", "(&a)", "(&a)", "(&b)", "(&b)", "p", "p", "q", "arg", "(&shared)", "two.first"]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.sites = 0

    def pointer(self):
        return self.random.choice(_POINTERS)

    def integer(self, counters):
        pick = self.random.choice
        constant = str(self.random.randrange(20))
        atom = pick(
            [constant, constant, "n", "x", *counters, *counters, f"{self.pointer()}->rows[1]"]
        )
        return pick([atom, atom, f"({atom} {pick('+-*&|^')} {constant})", f"({atom} / 4)"])

    def statement(self, counters, depth):
        pick, to, value = self.random.choice, self.pointer(), self.integer(counters)
        index = pick([str(self.random.randrange(3)), f"{self.integer(counters)} & 7", *counters])
        start = self.random.randrange(60)
        size = self.random.randint(1, 64 - start)
        kind = self.random.random()
        if kind < 0.2:
            self.sites += 1
            return f"LOAD({self.sites}, {to});"
        if kind < 0.45 and depth < 3:
            counter = f"i{depth}"
            loop = f"for (int {counter} = 0; {counter} < {pick(['2', '3', '8', 'x'])}; {counter}++)"
            return pick(
                [
                    lambda: f"if ({value} > 1) {self.block(counters, depth)}",
                    lambda: (
                        f"if (x & 1) {self.block(counters, depth)} else {self.block(counters, depth)}"
                    ),
                    lambda: (
                        f"switch ({value}) {{ case 1: {self.block(counters, depth)} default: n++; }}"
                    ),
                    lambda: f"{loop} {self.block([*counters, counter], depth)}",
                    lambda: f"{loop} {self.block([*counters, counter], depth)}",
                ]
            )()
        if kind < 0.52:
            jumps = (
                [f"if ({value} == 2) {each};" for each in ("break", "continue")] if counters else []
            )
            leaks = [f"scribble({to});", f"remember({to});", "disturb();", "q = recall();"]
            return pick([*leaks, *jumps, f"p = (config *)((unsigned long){to} ^ (x >> 8));"])
        return pick(
            [
                f"{to}->rows[{index}] = {value};",
                f"{to}->colsb[{index}] = {value};",
                f"set({to}, {index}, {value});",
                f"n = {value};",
                f"{pick(['p', 'q', 'two.first', 'two.second'])} = {to};",
                f"p = {value} & 1 ? {to} : {self.pointer()};",
                f"q = either(two, {value});",
                f"*{to} = {pick(['fixed', f'with_rows(*{self.pointer()}, {value})'])};",
                f"__builtin_memset((u8 *){to} + {start}, {value}, {size});",
                f"__builtin_memmove((u8 *){to} + {start}, {self.pointer()}, {size});",
            ]
        )

    def block(self, counters, depth, most=4):
        count = self.random.randint(most // 3, most)
        return "{ " + " ".join(self.statement(counters, depth + 1) for _ in range(count)) + " }"

    def function(self, name):
        body = self.block([], -1, most=14)
        self.sites += 2
        return (
            f"void {name}(config *arg, int x) {{\n"
            "config a = {1}, b = fixed, *p = &a, *q = &b; pair two = {&a, &b}; int n = 3;\n"
            f"{body} LOAD({self.sites - 1}, &a); LOAD({self.sites}, p); remember(&shared); }}\n"
        )


def programs(seed, count):
    """The functions with `ldtilecfg`, and a program that runs them and prints what each would load.

    Each `ldtilecfg` follows a `prefetch` of its site's number, which changes nothing.
    """
    generator = Generator(seed)
    functions = "".join(generator.function(f"f{n}") for n in range(count))
    calls = "".join(f"f{n}(&own, x); f{n}(&shared, x);" for n in range(count))
    mark = "__builtin_prefetch((void *)n), __builtin_ia32_tile_loadconfig(p)"
    main = f"int main(void) {{ config own = fixed; for (int x = 0; x < 4; x++) {{ {calls} }} }}"
    return (
        f"{PRELUDE}#define LOAD(n, p) {mark}\n{functions}",
        f"{PRELUDE}{RUNTIME}#define LOAD load\n{functions}{main}",
    )
