"""Generated C loops, what LLVM's loop vectorizer makes of them, and faults to put in."""

import re

from support.programs import run

_TYPES = ["unsigned char", "unsigned short", "unsigned"]
_TERMS = ["B + C", "B ^ k", "B * 3u + i", "B > C ? B - C : k", "(B >> 2) | C", "B & 1 ? C : ~B"]
# Arithmetic is unsigned, so that the scalar loop is defined on every input.
_BODIES = [
    "a[i] = TERM;",
    "a[i] += TERM;",
    "r += TERM;",
    "r ^= TERM; a[i] = b[i];",
    "unsigned t = TERM; r = t > r ? t : r;",
    "if (b[i] > 100) r += TERM;",
    "if (b[i] & 4) a[i] = TERM;",
    "a[n - 1 - i] = TERM;",
    "a[2 * i] = TERM; a[2 * i + 1] = c[i];",
    "a[i] = b[2 * i] - b[2 * i + 1];",
    "unsigned t = c[i]; a[i] = t + r; r = t;",
    "if ((b[i] & 63) == 5) r = 1;",
    "a[(unsigned char)(i + k)] = TERM;",
]


def c_loop(name, source):
    term = source.choice(_TERMS).replace("B", "(unsigned)b[i]").replace("C", "(unsigned)c[i]")
    body = source.choice(_BODIES).replace("TERM", f"({term})")
    stored = source.choice(_TYPES)
    loaded = source.choice([stored, stored, *_TYPES])
    return f"""
unsigned {name}({stored} *a, {loaded} *b, {loaded} *c, unsigned n, unsigned k) {{
  unsigned r = k;
  for (unsigned long i = 0; i < n; i++) {{ {body} }}
  return r;
}}
"""


def vectorized(program, width, interleave):
    """Each function before the pass and after it, and the rest of the module."""
    flags = ["-O2", "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops"]
    flags += ["-fno-strict-aliasing", "-fno-discard-value-names", "-fno-builtin"]
    scalar = run("clang", *flags, "-S", "-emit-llvm", "-xc", "-o", "-", "-", stdin=program).stdout
    scalar = re.sub(r", !llvm\.loop !\d+", "", scalar)
    forced = f"-force-vector-width={width}", f"-force-vector-interleave={interleave}"
    copies = "".join(_functions(scalar)).replace("@tgt", "@src")
    copies = re.sub(r"(?m)(#\d+) {$", r"noinline optnone \1 {", copies)
    module = run("opt", "-S", "-passes=loop-vectorize", *forced, stdin=scalar + copies).stdout
    rest = re.sub(r"(?ms)^define .*?^}\n", "", module).replace("noinline ", "")
    found = _functions(module)
    half = len(found) // 2
    return list(zip(found[half:], found[:half], strict=True)), rest.replace("optnone ", "")


def _functions(module):
    return re.findall(r"(?ms)^define .*?^}\n", module)


def _one_of(pattern, replacement):
    def inject(text, source):
        places = list(re.finditer(pattern, text))
        if not places:
            return text
        found = source.choice(places)
        new = replacement(found, source) if callable(replacement) else found.expand(replacement)
        return text[: found.start()] + new + text[found.end() :]

    return inject


def _nudged(found, source):
    return f"{found[1]}{int(found[2]) + source.choice([-1, 1])}"


def _at_a_large_count(found, source):
    name, value, of = found.groups()
    return (
        f"%far = icmp eq i64 %index, {source.choice([256, 4096])}\n"
        f"  %near = {value}\n  {name} = select i1 %far, {of} zeroinitializer, {of} %near\n"
    )


def _at_one_residue(found, source):
    return (
        f"%residue = urem i32 %n, 64\n  %unlucky = icmp eq i32 %residue, {source.choice([37, 63])}\n"
        "  %leave = or i1 %cmp.n, %unlucky\n  br i1 %leave,"
    )


def _at_one_distance(found, source):
    return (
        f"%near = icmp ult i64 {found[2]}, {found[3]}\n"
        f"  %other = icmp ne i64 {found[2]}, {source.choice([4, 8])}\n"
        f"  {found[1]} = and i1 %near, %other"
    )


FAULTS = {
    "none": lambda text, _: text,
    "opcode": _one_of(r"= (?:add|xor|or)(?: n[su]w| disjoint)* <", "= sub <"),
    "predicate": _one_of(r"icmp (?:samesign )?(?:eq|ugt|ult) <", "icmp ne <"),
    "step": _one_of(r"(%index.next = add nuw i64 %index, )(\d+)", _nudged),
    "vector step": _one_of(r"(%vec.ind.next = .*splat \(i\d+ )(\d+)", _nudged),
    "rounding": _one_of(r"(%n.mod.vf = urem i64 \S+ )(\d+)", _nudged),
    "too few": _one_of(r"(%min.iters.check = icmp ult i64 \S+) \d+", r"\1 1"),
    "lost remainder": _one_of(r"br i1 %cmp.n,", "br i1 true,"),
    "resume": _one_of(r"(%bc\.\S+ = phi i\d+ \[) %\S+ (%middle)", r"\1 0, \2"),
    "start": _one_of(r"(%vec.phi\d* = phi <\d+ x (i\d+)> \[) zeroinitializer", r"\1 splat (\2 1)"),
    "lost part": _one_of(r"(%bin.rdx = \w+ <[^>]+> (%[\w.]+)), %[\w.]+", r"\1, \2"),
    "shuffle": _one_of(r"(shufflevector .*> <i32 )(\d+)(, i32 )(\d+)", r"\g<1>\4\g<3>\2"),
    "lost overlap check": _one_of(
        r"br i1 %(?:diff.check|conflict.rdx|found.conflict)\d*,", "br i1 false,"
    ),
    "one-sided check": _one_of(r"(%bound0\d* = icmp) ult", r"\1 ugt"),
    "one distance": _one_of(r"(%diff.check\d*) = icmp ult i64 (%\w+), (\d+)", _at_one_distance),
    "one residue": _one_of(r"br i1 %cmp.n,", _at_one_residue),
    "large count": _one_of(r"(%wide.load\d*) = (load (<[^>]+>).*)\n", _at_a_large_count),
    "wrapping counter": _one_of(r"(?s)(vector.scevcheck:.*?br i1 )%[\w.]+", r"\1false"),
}
