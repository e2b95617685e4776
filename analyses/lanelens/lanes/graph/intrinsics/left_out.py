"""The intrinsics of x86 and NEON that have no row, and why. The first pattern that fits counts."""

import re

_UNTESTED = "and no processor or emulator was at hand to test a model against"
REASONS = {
    r"\.(rcp|rsqrt|[fuv]recpe|[fuv]rsqrte)": (
        "it is an approximation, which no C expression gives bit for bit"
    ),
    r"\.(aes|v?sha\d|v?sm[34]|encodekey|loadiwkey)": "it is a round of a cipher or a hash",
    r"x86\.(avx512fp16|avx10|vcvtne[eo]|vbcstne)": f"it is newer than AVX-512 BF16, {_UNTESTED}",
    r"x86\.(xop|tbm)\.": f"it belongs to a discontinued extension, {_UNTESTED}",
    r"neon\.(fp8|famax|famin|fmmla|vluti)": f"it is newer than Armv8.6, {_UNTESTED}",
    r"\.(dpbf16ps|bfdot|bfmmla)": "it rounds and flushes in a way of its own",
    r"x86\.sse4a\.": "it leaves part of its result undefined",
    r"x86\.mmx\.": "it is an MMX intrinsic, which clang no longer emits",
    r"x86\.sse\.(ld|st)mxcsr": "it uses the floating-point environment",
    r"x86\.sse\d?\.([lms]fence|clflush|pause|monitor|mwait)": "it does not compute a value",
    r"arm\.neon\.(vac|vc[av]|vm..nm|vrecps|vrsqrts|bf)": (
        "32-bit NEON flushes denormals whatever the function's mode is"
    ),
    r"neon\.(vcopy\.lane|shll|[su]shll)": "LLVM declares it, but no compiler can select it",
    r"aarch64\.s[vm]e\.": "SVE and SME intrinsics have no table",
}


def reason(name: str) -> str:
    """`name` is such as `llvm.x86.sse.rcp.ps`."""
    return next((why for pattern, why in REASONS.items() if re.search(pattern, name)), "")
