"""For each rule of the loop proof: what LLVM makes of a C loop, and that with a fault in the part
which the rule is about."""

import re
from functools import cache

import pytest

from support.programs import run
from support.text import snapshot

PLAIN = "-force-vector-width=4 -force-vector-interleave=1"
TWICE = "-force-vector-width=4 -force-vector-interleave=2"
EPILOGUE = "-force-vector-width=8 -force-vector-interleave=1 -epilogue-vectorization-force-VF=2"
FOLDED = f"{PLAIN} -prefer-predicate-over-epilogue=predicate-dont-vectorize"
TARGETS = {
    "": "--target=x86_64-linux-gnu -mavx2",
    "sve": "--target=aarch64-linux-gnu -march=armv8-a+sve -Xclang -mvscale-min=1 -Xclang -mvscale-max=2",
    "rvv": "--target=riscv64-linux-gnu -march=rv64gcv -Xclang -mvscale-min=2 -Xclang -mvscale-max=4",
    "fast": "--target=x86_64-linux-gnu -mavx2 -ffast-math",
}
TARGETS["rvv fast"] = f"{TARGETS['rvv']} -ffast-math"
EACH = "for (long i = 0; i < n; i++)"
COPY = f"void f(int *a, int *b, long n) {{ {EACH} a[i] = b[i] ^ 5; }}"
SUM = f"unsigned f(unsigned *a, long n) {{ unsigned s = 7; {EACH} s += a[i]; return s; }}"
PREVIOUS = f"void f(int *restrict a, int *b, long n) {{ int p = 3; {EACH} {{ int t = b[i]; a[i] = t ^ p; p = t; }} }}"
NEST = (
    "void f(int *a, char *b, long m, long n, long s) { for (long j = 0; j < m; j++) "
    + EACH
    + " a[j * s + i] = b[i]; }"
)

RULES = {
    "distance check": (COPY, "", TWICE, [(r"(diff.check = icmp ult i64 %\w+), 64", r"\1, 28")]),
    "bounds check": (
        f"void f(int *a, char *b, long n) {{ {EACH} a[i] = b[i]; }}",
        "",
        PLAIN,
        [
            (r"shl i64 %n, 2", "shl i64 %n, 1"),
            (r"(found.conflict =) and i1 (%\w+), %\w+", r"\1 and i1 \2, false"),
        ],
    ),
    "bounds checks of several pointers": (
        f"void f(int *a, short *b, char *c, char *d, long n) {{ {EACH} {{ a[i] = c[i]; b[i] = d[i]; }} }}",
        "",
        PLAIN,
        [
            (r"(conflict.rdx = or i1 %\w+\.\w+), %[\w.]+", r"\1, false"),
            (r"shl i64 %n, 2", "shl i64 %n, 1"),
            (r"(bound0\d+ = icmp) ult", r"\1 slt"),
        ],
    ),
    "ordered sums side by side": (
        f"float f(float *a, float *b, long n) {{ float s = 0, t = 0; {EACH} {{ s += a[i]; t += b[i]; }} return s - t; }}",
        "rvv",
        "",
        [
            (r"(reduce.fadd.\w+\(float %vec.phi)\d+", r"\1"),
            (r"(reduce.fadd.\w+\(.*%vp.op.load)\d+", r"\1"),
        ],
    ),
    "least trip count": (
        COPY,
        "",
        PLAIN,
        [(r"(min.iters.check = icmp ult i64 %\w+), 4", r"\1, 3")],
    ),
    "remainder": (COPY, "", PLAIN, [(r"cmp.n = icmp eq", "cmp.n = icmp uge")]),
    "narrow counter": (
        "void f(char *restrict a, unsigned char k, long n) { "
        + EACH
        + " a[(unsigned char)(i + k)] ^= 1; }",
        "",
        PLAIN,
        [(r"icmp ugt (i64 %\w+), 255", r"icmp ugt \1, 256")],
    ),
    "wrap flags": (
        "void f(int *restrict a, unsigned k, long n) { " + EACH + " a[i] = k++; }",
        "",
        PLAIN,
        [(r"(vec.ind.next = add)", r"\1 nsw")],
    ),
    "epilogue": (SUM, "", EPILOGUE, [(r"(bc.merge.rdx = phi i32 \[) %\w+,", r"\1 7,")]),
    "parts": (
        SUM,
        "",
        TWICE,
        [(r"bin.rdx = add", "bin.rdx = xor"), (r"<i32 7, i32 0", "<i32 7, i32 7")],
    ),
    "narrowed sum": (
        f"int f(unsigned char *a, long n) {{ int s = 0; {EACH} s = (s & 255) + a[i]; return s & 255; }}",
        "",
        PLAIN,
        [(r"vector.reduce.add", "vector.reduce.xor")],
    ),
    "ordered sum": (
        f"float f(float *a, long n) {{ float s = 0; {EACH} s += a[i]; return s; }}",
        "",
        f"{TWICE} -force-ordered-reductions -hints-allow-reordering=false",
        [(r"call float @llvm.vector.reduce.fadd", "call reassoc float @llvm.vector.reduce.fadd")],
    ),
    "product that a hint reorders": (
        f"float f(float *a, long n, float s) {{ {EACH} s *= a[i]; return s; }}",
        "",
        PLAIN,
        [(r"= fmul (<4 x float>)", rf"= fmul {flag} \1") for flag in ("nnan", "ninf")],
    ),
    "fast maximum": (
        f"float f(float *a, long n, float s) {{ {EACH} s = a[i] > s ? a[i] : s; return s; }}",
        "fast",
        PLAIN,
        [(r"(call .* @llvm.vector.reduce).fmax", r"\1.fmin")],
    ),
    "any of": (
        f"int f(int *a, long n, int s) {{ {EACH} s = a[i] == 9 ? 4 : s; return s; }}",
        "",
        TWICE,
        [(r"bin.rdx = or", "bin.rdx = and")],
    ),
    "last index": (
        f"long f(int *a, long n, long s) {{ {EACH} s = a[i] < 0 ? i : s; return s; }}",
        "",
        TWICE,
        [(r"(call .* @llvm.vector.reduce).smax", r"\1.umax"), (r"-9223372036854775808", "0")],
    ),
    "place of the last minimum": (
        f"long f(long *a, long n, long k) {{ long m = a[0]; {EACH} if (a[i] <= m) m = a[i], k = i; return k; }}",
        "",
        TWICE,
        [
            (r"icmp sgt (<4 x i64> %wide.load\d+)", r"icmp sge \1"),
            (r"icmp sgt <4", "icmp ugt <4"),
            (r"(call .* @llvm.vector.reduce).smin", r"\1.smax"),
            (r"(call .* @llvm.vector.reduce).smax", r"\1.smin"),
            (r"(?s)(middle.block:.*?icmp) eq <4", r"\1 sge <4"),
            (r"(?s)(middle.block:.*?select <4.*?splat \(i64) -\d+", r"\1 2"),
            (r"(rdx.select.cmp = icmp ne i64 %\w+,) -\d+", r"\1 5"),
        ],
    ),
    "place of the last maximum, with an epilogue": (
        "int f(int *a, int n, int k) { int m = 0; for (int i = 0; i < n; i++) if (a[i] >= m) m = a[i], k = i; return k; }",
        "",
        "",
        [
            (r"(icmp eq i32 %(?:bc.merge.rdx|rdx.select)\d*), %k", r"\1, 7"),
            (r"(select i1 %\w+, i32) -2147483648", r"\1 1000"),
            (r"icmp slt <4", "icmp sle <4"),
        ],
    ),
    "maximum that leaves a NaN to the scalar loop": (
        f"float f(float *a, long n, float s) {{ {EACH} s = __builtin_fmaxf(s, a[i]); return s; }}",
        "",
        TWICE,
        [
            (r"(select i1 %\w+, i64) %index,", r"\1 %index.next,"),
            (r"(select i1 %\w+, i64) %index,", r"\1 %n.vec,"),
            (r"(select i1 %\w+, <4 x float> %vec.phi)\d+", r"\1"),
            (r"(and i1 %cmp.n,) %\w+", r"\1 true"),
            (r"(?s)(vector.body:.*? = )or (i1 %)", r"\1xor \2"),
            (r"(select i1 %\w+, <4 x float> (%vec.phi), <4 x float>) %\w+", r"\1 \2"),
        ],
    ),
    "recurrence": (
        PREVIOUS,
        "",
        PLAIN,
        [(r"(recur.extract = extractelement .*), i32 3", r"\1, i32 2")],
    ),
    "mask": (
        f"void f(int *restrict a, int *b, long n) {{ {EACH} if (b[i] > 0) a[i] = 1; }}",
        "",
        PLAIN,
        [
            (r"icmp sgt <4", "icmp sge <4"),
            (r"= getelementptr (i32, ptr %a, i64 %index)", r"= getelementptr inbounds \1"),
        ],
    ),
    "gap": (
        f"void f(int *restrict a, int *b, long n) {{ {EACH} a[i] = b[2 * i]; }}",
        "",
        PLAIN,
        [(r"(select i1 %\w+, i64) 4, (i64 %n.mod.vf)", r"\1 0, \2")],
    ),
    "folded tail": (SUM, "", FOLDED, [(r"icmp ule <4", "icmp ult <4")]),
    "lane mask": (
        COPY,
        "sve",
        "-prefer-predicate-over-epilogue=predicate-dont-vectorize",
        [
            (r"(active.lane.mask.entry = .*)\(i64 0,", r"\1(i64 1,"),
            (r"(active.lane.mask.entry = .*), i64 %n\)", r"\1, i64 3)"),
            (r"(active.lane.mask.next = .*)\(i64 %[\w.]+,", r"\1(i64 0,"),
        ],
    ),
    "vector length": (
        PREVIOUS,
        "rvv",
        "",
        [
            (r"(index.evl.next = add.* i64) %\w+,", r"\1 8,"),
            (r"(vp.splice.*i32) %prev.evl", r"\1 8"),
        ],
    ),
    "vector length, counting down": (
        "void f(int *a, int *b, long n) { while (n--) if (b[n] > 0) a[n] += b[n]; }",
        "rvv",
        "",
        [
            (r"(sub i64 %\w+), 1\n", r"\1, 0\n"),
            (r"(vp.reverse.nxv4i1\(.*, i32) %\w+", r"\1 1"),
            (r"(vp.store.*ptr align) 4", r"\1 8"),
            (r"(vp.load.*ptr align) 4", r"\1 16"),
            (r"(vp.reverse.nxv4i32\(.*splat \(i1) true", r"\1 false"),
        ],
    ),
    "vector length, read backwards and written forwards": (
        f"void f(int *restrict a, int *b, long n) {{ {EACH} a[i] = b[n - 1 - i]; }}",
        "rvv",
        "",
        [(r"(vp.store.nxv4i32.p0\(<[^>]*>) %\w+", r"\1 %vp.op.load")],
    ),
    "index that counts back from the end": (
        f"void f(int *a, int *b, long n) {{ {EACH} a[i] = b[n - 1 - i]; }}",
        "",
        PLAIN,
        [(r"(xor i64 %index,) -1", r"\1 -2"), (r"(%bound0 = icmp ult ptr %a,) %\w+", r"\1 %b")],
    ),
    "floating-point induction": (
        f"float f(float *a, float x, float d, long n) {{ {EACH} {{ a[i] *= x; x += d; }} return x; }}",
        "fast",
        "",
        [
            (r"float 3.000000e\+00", "float 4.000000e+00"),
            (r"<float 0.000000e\+00", "<float 1.000000e+00"),
            (r"splat \(float 8.000000e\+00\)", "splat (float 7.000000e+00)"),
            (r"sitofp i64 %n.vec to", "sitofp i64 %n to"),
            (r"(%vec.ind.next =) fadd", r"\1 fsub"),
            (r"(%bc.resume.val\d* = phi float \[) %\w+", r"\1 %x"),
            (r"(%\S+) = sitofp i64 (\S+)", r"\1.low = trunc i64 \2 to i32\n\1 = sitofp i32 \1.low"),
        ],
    ),
    "floating-point induction with a constant step": (
        f"void f(double *a, double x, long n) {{ {EACH} {{ a[i] = x; x -= 0.25; }} }}",
        "fast",
        PLAIN,
        [
            (r"double -7.500000e-01", "double -0.75000001"),
            (r"(fmul fast double) -2.5", r"\1 2.5"),
            (r"splat \(double -1.000000e\+00", "splat (double -1.250000e+00"),
        ],
    ),
    "floating-point induction under a vector length": (
        f"void f(float *a, float x, float d, long n) {{ {EACH} {{ a[i] = x; x += d; }} }}",
        "rvv fast",
        "",
        [(r"uitofp i32 %\w+", "uitofp i32 8")],
    ),
    "32-bit index that wraps only in lanes past the vector length": (
        "void f(int *a, int *b, unsigned n) { for (unsigned i = 0; i < n; i++) a[i] = b[2 * i] + b[2 * i + 1]; }",
        "rvv",
        "",
        [(r"(umul.with.overflow.i32\(i32) 2", r"\1 1")],
    ),
    "32-bit index with an offset, in an epilogue": (
        "void f(int *a, int *b, unsigned n, unsigned k) { for (unsigned i = 0; i < n; i++) a[i] = b[i + k]; }",
        "",
        "",
        [
            (r"(icmp ult i32 %\w+), %k", r"\1, 0"),
            (r"(diff.check = icmp ult i64 %\w+), 128", r"\1, 124"),
            (r"(shl nuw nsw i64 %\w+), 2", r"\1, 1"),
        ],
    ),
    "index into a ring": (
        f"void f(int *a, int *b, long n) {{ {EACH} a[i] ^= b[i & 63]; }}",
        "",
        PLAIN,
        [(r"(icmp ugt i64 %\w+), 63", r"\1, 67")],
    ),
    "checks of each field of a struct": (
        f"struct s {{ int x, y; }}; void f(struct s *a, struct s *b, long n) {{ {EACH} a[i].x += b[i].x, a[i].y -= b[i].y; }}",
        "",
        PLAIN,
        [
            (r"(shl i64 %n,) 3", r"\1 2"),
            (r"(%bound0\d* = icmp) ult", r"\1 ugt"),
        ],
    ),
    "early exit": (
        "extern char t[64]; long f(char c) { long i = 0; for (; i < 64; i++) if (t[i] == c) break; return i; }",
        "",
        PLAIN,
        [
            (r"(call i1 @llvm.vector.reduce).or", r"\1.and"),
            (r"= freeze (<4 x i1> %\w+)", r"= xor \1, <i1 0, i1 0, i1 1, i1 0>"),
        ],
    ),
    "hoisted load": (
        f"void f(int *a, int *b, long n) {{ {EACH} a[i] += *b; }}",
        "",
        PLAIN,
        [(r"(getelementptr i8, ptr %b, i64) 4", r"\1 0")],
    ),
    "sunk store": (
        f"void f(int *a, int *b, long n) {{ int s = 0; {EACH} {{ s ^= b[i]; *a = s; }} }}",
        "",
        PLAIN,
        [(r"store i32 %\w+, (ptr %a, align 4, !tbaa !\d+, !alias)", r"store i32 0, \1")],
    ),
    "masked division": (
        f"void f(int *restrict a, int *b, long n) {{ {EACH} if (b[i]) a[i] /= b[i]; }}",
        "sve",
        "",
        [(r"(select .* splat \(i32) 1\)", rf"\1 {divisor})") for divisor in (0, -1)]
        + [(r"(select <[^>]*> %\w+, )(<[^>]*> %[\w.]+), (<[^>]*> splat \(i32 1\))", r"\1\3, \2")],
    ),
    "cases of a switch": (
        f"void f(int *a, int *b, long n) {{ {EACH} switch (b[i]) {{ case 1: a[i] = 5; break; case 2: a[i] += 7; break; case 9: a[i] = -a[i]; }} }}",
        "",
        PLAIN,
        [(r"(icmp eq <4 x i32> \S+ splat \(i32) 9", r"\1 2"), (r"(bound1 = icmp) ult", r"\1 ugt")],
    ),
    "matrix product": (
        "void f(float *c, float *a, float *b, int n) { for (int i = 0; i < n; i++) for (int k = 0; k < n; k++) for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j]; }",
        "",
        PLAIN,
        [
            (r"= getelementptr (i8, ptr %b,)", r"= getelementptr inbounds \1"),
            (r"(getelementptr i8, ptr %b, i64) %\w+", r"\1 4"),
        ],
    ),
    "stencil whose outer counter is stepped on two paths": (
        "void f(float *b, float *a, int w, int h) { for (int y = 1; y < h - 1; y++) for (int x = 1; x < w - 1; x++) b[y * w + x] = a[y * w + x - 1] + a[y * w + x + 1] + a[(y - 1) * w + x] + a[(y + 1) * w + x]; }",
        "",
        PLAIN,
        [
            (r"(add nsw i64 %wide.trip.count\d+,) -2", r"\1 -3"),
            (r"(%.pre = add nuw nsw i64 \S+) 1", r"\1 2"),
        ],
    ),
    "checks hoisted out of a nest": (
        NEST,
        "",
        PLAIN,
        [
            (r"(stride.check = icmp slt i64 %\w+), 0", r"\1, -8"),
            (r"add i64 %m, -1", "add i64 %m, -2"),
        ],
    ),
}


@cache
def vectorized(name):
    """The module before the pass, and after it."""
    program, target, flags, _ = RULES[name]
    scalar = ["-O2", "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops", "-fno-builtin"]
    scalar += ["-fno-discard-value-names", *TARGETS[target].split()]
    before = run("clang", *scalar, "-S", "-emit-llvm", "-xc", "-o", "-", "-", stdin=program).stdout
    before = re.sub(r", !llvm\.loop !\d+", ", !llvm.loop !90" if "hint" in name else "", before)
    before += '!90 = distinct !{!90, !91}\n!91 = !{!"llvm.loop.vectorize.enable", i1 true}\n'
    return before, run("opt", "-S", "-passes=loop-vectorize", *flags.split(), stdin=before).stdout


def judged(before, after):
    subject = snapshot(after, compare={"defined_inputs": True})
    [row] = type(subject)(after, subject.settings, scalar=snapshot(before)).compare()
    return row


@pytest.mark.parametrize("name", RULES)
def test_what_llvm_makes_is_proved(name):
    before, after = vectorized(name)
    row = judged(before, after)
    assert "vector.body" in after
    assert row.verdict == "equivalent", row.reason


@pytest.mark.parametrize(
    ("name", "fault"), [(name, fault) for name, rule in RULES.items() for fault in rule[3]]
)
def test_a_fault_in_it_is_not(name, fault):
    before, after = vectorized(name)
    faulty = re.sub(*fault, after)
    assert faulty != after, after
    assert judged(before, faulty).verdict != "equivalent", faulty


def test_a_floating_point_induction_names_its_assumption():
    row = judged(*vectorized("floating-point induction"))
    assert any("start + round × step" in each for each in row.assumptions)


@pytest.mark.parametrize(
    "lost", [r"(?<=noundef )nofpclass\(nan inf\) (?=%[xd]\b)", r"(?<=fadd )fast "]
)
def test_a_floating_point_induction_needs_finite_inputs_and_reassoc(lost):
    """In the first round the scalar loop has done no arithmetic that could give poison."""
    before, after = vectorized("floating-point induction under a vector length")
    assert re.search(lost, before)
    row = judged(re.sub(lost, "", before), re.sub(lost, "", after) if "nofp" in lost else after)
    assert row.verdict != "equivalent"


def test_checks_of_each_field_need_tbaa_to_keep_the_fields_apart():
    untyped = (
        re.sub(r", !tbaa !\d+", "", e) for e in vectorized("checks of each field of a struct")
    )
    assert judged(*untyped).verdict != "equivalent"


def test_names_do_not_matter():
    stripped = (
        run("opt", "-S", "-passes=strip", stdin=each).stdout for each in vectorized("epilogue")
    )
    assert judged(*stripped).verdict == "equivalent"
