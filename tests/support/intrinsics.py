"""The calls of each target intrinsic that have an instruction, inputs for them, and running them."""

import itertools
import random
import re
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lanelens.ir import intrinsics
from lanelens.ir.index import TypeTable
from lanelens.ir.overloads import is_overload, made, suffix
from lanelens.ir.parser import read_type
from lanelens.ir.types import PTR, VOID, FloatType, IntType, StructType, VectorType
from lanelens.lanes.graph.intrinsics import targets
from lanelens.semantics.formats import format_of
from support.programs import program, run

SLOT, MEMORY, BLOCK = 64, 448, 960
"""A kernel works on one block: a slot for each operand, of which the result takes the first, and
then the memory in whose middle a pointer operand points."""
MIDDLE = (BLOCK - MEMORY) // 2


@cache
def typed(text):
    return read_type(text, TypeTable({}))


def _vectors(*elements, sizes=(64, 128)):
    return [VectorType(size // typed(e).bits, typed(e)) for e in elements for size in sizes]


INTEGERS, FLOATS = _vectors("i8", "i16", "i32", "i64"), _vectors("half", "float", "double")
_ON_FLOATS = re.compile(r"\.(f|bf|vc(add|mla|vt))")
_SCALARS = {
    r"aarch64.*\.(.q(add|sub|r?shl)|sqabs|sqneg|suqadd|usqadd|sqshlu)$": ["i32", "i64"],
    r"aarch64.*\.(abs|.r?shl)$": ["i64"],
    r"aarch64.*\.(sqr?dmulh|sqrdml.h|.qr?shru?n)$": ["i32"],
    r"\.(fmulx|frecp[sx]|frsqrts|sisd.fabd)$": ["half", "float", "double"],
    r"\.(fcvt.[su]|vcvtfp2fx.)$": ["i32,float", "i64,double"],
    r"\.fcvt.[su]$": ["i64,float", "i32,double", "i32,half"],
    r"\.facg.$": ["i32,float", "i64,double"],
    r"\.vcvtfx.2fp$": ["float,i32", "double,i64"],
    r"\.scalar\..qxtu?n$": ["i32,i64"],
    r"\.vshiftins$": ["<8 x i8>", "<8 x i16>", "<2 x i32>", "<2 x i64>"],
    r"avx512.mask.(compress|expand)$": ["<16 x i8>", "<32 x i16>", "<8 x i32>", "<2 x double>"],
    r"avx512..itofp": [
        "<16 x float>,<16 x i32>",
        "<8 x double>,<8 x i64>",
        "<8 x float>,<8 x i64>",
    ],
}
"""The overloads that no C name leads to."""


class Form(NamedTuple):
    name: str
    callee: str
    result: object
    operands: tuple
    fixed: tuple = ()
    """For each operand, None or the number that it has in every lane."""

    def call(self, arguments):
        listed = ", ".join(
            f"{of} {each}" for of, each in zip(self.operands, arguments, strict=True)
        )
        return f"{'%r = ' * (self.result is not VOID)}call {self.result} @{self.callee}({listed})"

    @property
    def arguments(self):
        return [
            f"%v{at}" if n is None else f"splat ({of.scalar} {n})" if of.fixed_lanes else str(n)
            for at, (of, n) in enumerate(zip(self.operands, self.fixed, strict=True))
        ]

    def function(self, arguments=None, name="f"):
        header = ", ".join(f"{of} %v{at}" for at, of in enumerate(self.operands))
        call, returned = self.call(arguments or self.arguments), " %r" * (self.result is not VOID)
        return (
            f"define {self.result} @{name}({header}) {{\n{call}\nret {self.result}{returned}\n}}\n"
        )


def _form(known, chosen):
    given = iter(chosen)
    types = [
        next(given) if is_overload(each) else made(each, chosen)
        for each in known.results + known.parameters
    ]
    results, operands = types[: len(known.results)], types[len(known.results) :]
    result = StructType(tuple(results)) if results[1:] else results[0] if results else VOID
    callee = ".".join([known.name, *map(suffix, chosen)])
    return None if None in types else Form(known.name, callee, result, tuple(operands))


def _second_overloads(name, of):
    """Those of a NEON intrinsic with two, given its last vector operand's type."""
    count, bits = of.count, of.element.bits
    if re.search(r"v$", name):
        wide = IntType(max(32, bits * (2 if "addlv" in name else 1)))
        return [(of.element if isinstance(of.element, FloatType) else wide, of)]
    if ".lane" in name:
        return [
            (each, of)
            for each in _vectors(str(of.element))
            if count * bits == 64 << ("q" in name[-1])
        ]
    if "vcvtfx" in name:
        return [(of, VectorType(count, IntType(bits)))]
    if "fcvtxn" in name:
        return [(typed("<2 x float>"), of)] * (of == typed("<2 x double>"))
    if re.search("dot|mmla", name):
        return [(VectorType(count // 4, IntType(32)), of)] * (
            bits == 8 and (count == 16 or "dot" in name)
        )
    if ".fml" in name:
        return [(VectorType(count // 2, typed("float")), of)] * (bits == 16)
    if re.search("addl|padal", name):
        return [(VectorType(count // 2, IntType(2 * bits)), of)] * (bits < 64)
    return [(VectorType(count, IntType(bits)), of)]


@cache
def c_names(pattern):
    folder = Path(run("clang", "-print-resource-dir").stdout.strip()) / "include"
    text = "".join(each.read_text(errors="replace") for each in folder.glob(pattern))
    return set(re.findall(r"(\w+) ?\(", text))


def _neon_overloads(known):
    name, count = known.name, sum(each != "anyptr" for each in known.overloads)
    is_access = "anyptr" in known.overloads
    elements = FLOATS if _ON_FLOATS.search(name) else INTEGERS + FLOATS[2:4] * is_access
    for of in elements:
        if name.startswith("llvm.arm.") and _lacks_on_32_bits(name, of):
            continue
        for chosen in [(of,)] if count == 1 else _second_overloads(name, of):
            rest = iter(chosen)
            yield [PTR if each == "anyptr" else next(rest) for each in known.overloads]


def _lacks_on_32_bits(name, of):
    is_quad, is_long = of.count * of.element.bits == 128, of.element.bits == 64
    if re.search(r"v(ld|st)[234]", name):
        return is_long or (is_quad and of.element.bits == 8 and "lane" in name)
    return (is_quad and re.search(r"vp(add$|m)", name)) or (
        is_long and re.search("vq?(abs|neg)|vmullp", name)
    )


def neon_name(form):
    """Empty unless the C library has it."""
    vectors = [each for each in form.operands if isinstance(each, VectorType)]
    if any(each.count * each.element.bits not in (64, 128) for each in vectors):
        return ""
    name = targets.c_name(form.name, form.result, form.operands)
    return name if name.replace("*", "s") in c_names("arm_neon.h") else ""


@cache
def forms_of(name):
    known = intrinsics.lookup(name)
    if not known.overloads:
        return [_form(known, [])]
    listed = [
        each for pattern, texts in _SCALARS.items() if re.search(pattern, name) for each in texts
    ]
    found = [_form(known, [*map(typed, each.split(","))]) for each in listed]
    if not name.startswith("llvm.x86."):
        candidates = (_form(known, each) for each in _neon_overloads(known))
        found += [each for each in candidates if each and neon_name(each)]
    return found


def _immediates(form, at):
    """The constants that an operand can be. Nothing if it is variable."""
    name, of, is_last = form.name, form.operands[at], at == len(form.operands) - 1
    if name.startswith("llvm.x86."):
        if "immarg" not in intrinsics.lookup(name).parameter_attributes[at]:
            return ()
        return _x86_immediates(form, is_last)
    vector = next((e for e in (*form.operands, form.result) if e.fixed_lanes), form.operands[0])
    bits = getattr(form.result.scalar, "bits", 0)
    if re.search(r"\.v?(ld|st)\d", name) and isinstance(of, IntType):
        if "arm." in name and is_last:
            return [1]
        return range(form.operands[at - 1].count)
    choices = {
        r"\.laneq?$": range(form.operands[at - 1].fixed_lanes or 0),
        r"shru?n$|vsri|fx": range(1, bits + 1),
        r"shiftn": range(-bits, 0),
        r"vsli|sqshlu|vqshiftsu|xar": range(bits),
        r"shiftins": range(-bits, bits),
    }
    return next((e for p, e in choices.items() if vector and is_last and re.search(p, name)), ())


def _x86_immediates(form, is_last):
    name, known = form.name, intrinsics.lookup(form.name)
    if re.search("gather|scatter", name):
        return [1, 2, 4, 8]
    if re.search("vcvtps2ph", name):
        return range(5)
    count = sum("immarg" in each for each in known.parameter_attributes)
    has_other = re.search(
        "cmp|comi|fixup|getmant|range|reduce|rndscale|fpclass|pternlog|dbps", name
    )
    if "avx512" in name and is_last and count == 1 + bool(has_other):
        only_exceptions = has_other or re.search("cvtt|max|min|getexp|ps2pd|ss2sd|ph2ps", name)
        return [4, 8] if only_exceptions else [4, 8, 9, 10, 11]
    limits = {r"\.cmp\.|comi": 32, r"range|getmant|(41|avx)\.round": 16, "pcmp": 128}
    return range(next((e for pattern, e in limits.items() if re.search(pattern, name)), 256))


def variants(form, count):
    """The form with up to `count` seeded choices of its immediate operands."""
    source = random.Random(form.callee)
    columns = [list(_immediates(form, at)) or [None] for at in range(len(form.operands))]
    for each in columns:
        source.shuffle(each)
    rows = zip(*map(itertools.cycle, columns), strict=False)
    most = min(count, max(map(len, columns), default=1))
    return [form._replace(fixed=each) for each in itertools.islice(rows, most)] or [form]


def _integer(source, bits):
    sign, near = 1 << bits - 1, 1 << source.randrange(bits)
    edges = [0, 1, -1, sign, sign, sign - 1, sign + 1, near, near - 1, -near, -near - 1]
    counts = [
        source.randint(-bits - 2, bits + 2),
        source.choice([1, -1]) * (bits + source.randint(-1, 1)),
    ]
    return source.choice([*edges, *counts * 3, *[source.getrandbits(bits)] * 8]) % (1 << bits)


def _float(source, of):
    limit = of.encode(2.0 ** source.choice([-14, 0, 15, 16, 23, 31, 31, 32, 52, 63, 64]))
    tie = of.encode(source.randint(0, 9) / 2)
    edges = [
        0,
        0,
        1,
        1 << of.fraction,
        of.infinity,
        of.infinity,
        of.infinity - 1,
        of.nan + 2,
        of.infinity + 1,
    ]
    edges += [
        tie,
        tie,
        tie,
        of.encode(1.0),
        limit,
        limit - 1,
        limit + 1,
        source.getrandbits(of.fraction),
    ]
    wide = [
        source.getrandbits(of.bits - 1),
        of.encode(source.uniform(0, 2.0 ** source.randint(1, 12))),
    ]
    return source.choice(edges + wide * 5) | source.choice([0, of.sign])


def lanes_of(of):
    members = of.elements if isinstance(of, StructType) else [] if of is VOID else [of]
    return [each.scalar for each in members for _ in range(each.fixed_lanes or 1)]


def _operand(source, form, at):
    of, name = form.operands[at], form.name
    if of == PTR:
        return [0]
    if re.search("gather|scatter", name) and at == 2:
        return [source.randint(-20, 20) % (1 << each.bits) for each in lanes_of(of)]
    lane, kind = of.scalar, source.randrange(6)
    pool = [
        _float(source, format_of(lane)) if format_of(lane) else _integer(source, lane.bits)
        for _ in lanes_of(of)
    ]
    if kind == 0:  # Few values, for lanes that are equal and tests that hold.
        return [source.choice([*pool[:2], 0]) for _ in pool]
    if re.search(r"ps[lr][la]\.", name) and at == 1 and kind > 2:  # One count of 64 bits.
        return [
            source.randrange(lane.bits + 2),
            *[0] * (64 // lane.bits - 1),
            *pool[64 // lane.bits :],
        ]
    if re.search(r"pcmp", name) and kind > 1:
        return (
            [source.choice([1, 2, 2, 200]) if source.random() < 0.95 else 0 for _ in pool]
            if of.fixed_lanes
            else [source.randint(-20, 20) % (1 << 32)]
        )
    return pool


class Sample(NamedTuple):
    operands: list
    memory: bytes


def samples(form, count):
    source, found = random.Random(f"{form.callee} {form.fixed}"), []
    for _ in range(count):
        operands = [_operand(source, form, at) for at in range(len(form.operands))]
        if (
            operands[1:] and form.operands[0] == form.operands[1] and source.random() < 0.25
        ):  # Lanes that meet their like.
            sign = source.choice([0, 1 << form.operands[0].scalar.bits - 1])
            operands[1] = [each ^ sign for each in operands[0]]
        found.append(Sample(operands, source.randbytes(BLOCK - MEMORY)))
    return found


def kernel(number, form):
    lines = []
    for at, of in enumerate(form.operands):
        if of == PTR:
            lines.append(f"%v{at} = getelementptr i8, ptr %block, i32 {MEMORY + MIDDLE}")
        elif form.fixed[at] is None:
            lines.append(f"%p{at} = getelementptr i8, ptr %block, i32 {SLOT * at}")
            lines.append(f"%v{at} = load {of}, ptr %p{at}")
    lines.append(form.call(form.arguments))
    if isinstance(form.result, StructType):
        for at, of in enumerate(form.result.elements):
            lines.append(f"%r{at} = extractvalue {form.result} %r, {at}")
            lines.append(f"%q{at} = getelementptr i8, ptr %block, i32 {SLOT * at}")
            lines.append(f"store {of} %r{at}, ptr %q{at}")
    elif form.result is not VOID:
        lines.append(f"store {form.result} %r, ptr %block")
    return (
        f"define void @k{number}(ptr %block) nounwind {{\n" + "\n".join(lines) + "\nret void\n}\n"
    )


def _block(form, sample):
    slots = [
        sum(lane << n * getattr(of.scalar, "bits", 0) for n, lane in enumerate(lanes))
        for of, lanes in zip(form.operands, sample.operands, strict=True)
    ]
    return (
        b"".join(each.to_bytes(SLOT, "little") for each in slots).ljust(MEMORY, b"\0")
        + sample.memory
    )


def _outcome(form, block):
    members = form.result.elements if isinstance(form.result, StructType) else [form.result]
    lanes = []
    for at, of in enumerate(members):
        bits = int.from_bytes(block[SLOT * at : SLOT * at + SLOT], "little")
        lanes += [(bits >> n * e.bits) % (1 << e.bits) for n, e in enumerate(lanes_of(of))]
    return lanes, block[MEMORY:]


_DRIVER = """
typedef void kernel(char *block);
extern kernel *const kernels[];
static _Alignas(64) char block[BLOCK];
static long call(long number, long a, long b, long c) {
#if defined __aarch64__
  register long x0 asm("x0") = a, x1 asm("x1") = b, x2 asm("x2") = c, x8 asm("x8") = number;
  asm volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x8) : "memory");
  return x0;
#elif defined __arm__
  register long r0 asm("r0") = a, r1 asm("r1") = b, r2 asm("r2") = c, r7 asm("r7") = number;
  asm volatile("svc 0" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r7) : "memory");
  return r0;
#else
  asm volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
  return number;
#endif
}
#if defined __x86_64__
__attribute__((force_align_arg_pointer))
#endif
void _start(void) {
  for (int n = 0; kernels[n]; n++)
    for (int round = 0; round < ROUNDS; round++) {
      call(READ, 0, (long)block, BLOCK);
      kernels[n](block);
      call(WRITE, 1, (long)block, BLOCK);
    }
  call(EXIT, 0, 0, 0);
}
"""
_MACHINES = {
    "x86": ("x86_64-linux-gnu", (0, 1, 60), None),
    "aarch64": ("aarch64-linux-gnu", (63, 64, 93), "qemu-aarch64"),
    "arm": ("armv8a-linux-gnueabihf", (3, 4, 1), "qemu-arm"),
}


def executed(target, features, cases, folder, write=kernel):
    """For each form and its samples, the lanes of each result and the memory afterwards."""
    triple, (reads, writes, leave), emulator = _MACHINES[target]
    listed = "".join(f"ptr @k{n}, " for n in range(len(cases)))
    module = "".join(write(n, form) for n, (form, _) in enumerate(cases))
    module += f"@kernels = constant [{len(cases) + 1} x ptr] [{listed}ptr null]\n"
    kernels, binary, inputs = folder / "kernels.o", folder / "run", folder / "inputs"
    attributes = ",".join(f"+{each}" for each in features)
    run(
        "llc",
        f"-mtriple={triple}",
        f"-mattr={attributes}",
        "-filetype=obj",
        "-o",
        kernels,
        stdin=module,
    )
    numbers = {
        "READ": reads,
        "WRITE": writes,
        "EXIT": leave,
        "BLOCK": BLOCK,
        "ROUNDS": len(cases[0][1]),
    }
    flags = [
        f"--target={triple}",
        "-O1",
        "-nostdlib",
        "-static",
        f"--ld-path={program('ld.lld-22')}",
    ]
    flags += [f"-D{name}={value}" for name, value in numbers.items()]
    run("clang", *flags, kernels, "-xc", "-", "-o", binary, stdin=_DRIVER)
    inputs.write_bytes(b"".join(_block(form, each) for form, given in cases for each in given))
    with inputs.open("rb") as stream:
        command = [program(emulator), "-cpu", "max", binary] if emulator else [binary]
        done = subprocess.run(command, stdin=stream, capture_output=True, timeout=600, check=False)
    assert done.returncode == 0, cases[len(done.stdout) // BLOCK // len(cases[0][1])][0]
    blocks = (done.stdout[at : at + BLOCK] for at in itertools.count(0, BLOCK))
    return [[_outcome(form, next(blocks)) for _ in given] for form, given in cases]
