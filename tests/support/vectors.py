"""Generated vector functions, which read `%in` and write `%out`."""

import random
import re

BITS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "float": 32, "double": 64}
INTEGERS, FLOATS = ["i8", "i16", "i32", "i64"], ["float", "double"]

# T is the vector type, E its element, B a vector of bits, and @ the step before.
ON_ANY = [
    "shufflevector T X, T Y, <4 x i32> MASK",
    "extractelement T X, i32 LANE ; insertelement T Y, E @, i32 LANE",
    "and i32 INDEX, 3 ; extractelement T X, i32 @ ; insertelement T Y, E @, i32 LANE",
    "and i32 INDEX, 3 ; insertelement T Y, E zeroinitializer, i32 @",
    "bitcast T X to BYTES ; call BYTES @llvm.vector.reverse(BYTES @) ; bitcast BYTES @ to T",
    "call <8 x E> @llvm.vector.interleave2(T X, T Y) ; call T @llvm.vector.extract(<8 x E> @, i64 4)",
    "trunc i32 INDEX to i4 ; bitcast i4 @ to B ; call T @llvm.masked.load(ptr align 1 %in, B @, T X)",
    "getelementptr E, ptr %in, <4 x i32> MASK ; call T @llvm.masked.gather(<4 x ptr> align 1 @, B <i1 1, i1 0, i1 1, i1 1>, T X)",
    "store T X, ptr %spill, align 1 ; getelementptr i8, ptr %spill, i64 LANE ; store i8 77, ptr @ ; load T, ptr %spill, align 1",
]
ON_INTEGERS = [
    *(f"{op} T X, Y" for op in ["add", "sub", "mul", "and", "or", "xor"]),
    *(f"and T Y, splat (E 7) ; {op} T X, @" for op in ["shl", "lshr", "ashr"]),
    *(f"or T Y, splat (E 2) ; {op} T X, @" for op in ["udiv", "urem", "sdiv", "srem"]),
    *(f"icmp {p} T X, Y ; select B @, T X, T Z" for p in ["eq", "ne", "slt", "sge", "ugt", "ule"]),
    *(
        f"call T @llvm.{name}(T X, T Y)"
        for name in [
            "smin",
            "smax",
            "umin",
            "umax",
            "sadd.sat",
            "uadd.sat",
            "ssub.sat",
            "usub.sat",
            "scmp",
            "ucmp",
        ]
    ),
    *(f"and T Y, splat (E 7) ; call T @llvm.{s}shl.sat(T X, T @)" for s in "su"),
    *(f"call T @llvm.{name}(T X)" for name in ["ctpop", "bitreverse"]),
    *(f"call T @llvm.{name}(T X, i1 false)" for name in ["abs", "ctlz", "cttz"]),
    *(f"call T @llvm.{name}(T X, T Y, T Z)" for name in ["fshl", "fshr"]),
    *(f"call T @llvm.{s}mul.fix.sat(T X, T Y, i32 3)" for s in "su"),
    *(
        f"call {{T, B}} @llvm.{op}.with.overflow(T X, T Y) ; extractvalue {{T, B}} @, 1 ; sext B @ to T"
        for op in ["sadd", "uadd", "ssub", "usub", "smul", "umul"]
    ),
    *(
        f"call E @llvm.vector.reduce.{op}(T X) ; insertelement T Y, E @, i32 LANE"
        for op in ["add", "mul", "and", "or", "xor", "smin", "umax"]
    ),
    "trunc T X to <4 x i5> ; sext <4 x i5> @ to T",
    "zext T X to <4 x i128> ; call <4 x i128> @llvm.bswap(<4 x i128> @) ; lshr <4 x i128> @, splat (i128 68) ; trunc <4 x i128> @ to T",
    "icmp slt T X, Y ; bitcast B @ to i4 ; zext i4 @ to E ; insertelement T Y, E @, i32 LANE",
    *(f"{s}itofp T X to <4 x float> ; call T @llvm.fpto{s}i.sat(<4 x float> @)" for s in "su"),
]
ON_FLOATS = [
    *(f"{op} T X, Y" for op in ["fadd", "fsub", "fmul", "fdiv", "frem"]),
    "fneg T X",
    *(
        f"fcmp {p} T X, Y ; select B @, T X, T Z"
        for p in ["oeq", "one", "olt", "uge", "une", "ueq", "ord", "uno"]
    ),
    *(
        f"call T @llvm.{name}(T X)"
        for name in ["fabs", "sqrt", "floor", "ceil", "trunc", "rint", "round"]
    ),
    *(
        f"call T @llvm.{name}(T X, T Y)"
        for name in ["copysign", "minnum", "maxnum", "minimum", "maximum", "minimumnum"]
    ),
    *(f"call T @llvm.{name}(T X, T Y, T Z)" for name in ["fma", "fmuladd"]),
    *(
        f"call E @llvm.vector.reduce.{op}(E 1.0, T X) ; insertelement T Y, E @, i32 LANE"
        for op in ["fadd", "fmul"]
    ),
    *(f"fpto{s}i T X to <4 x i16> ; {s}itofp <4 x i16> @ to T" for s in "su"),
    *(f"fptrunc T X to <4 x {short}> ; fpext <4 x {short}> @ to T" for short in ["half"]),
    *(
        f"call B @llvm.is.fpclass(T X, i32 {mask}) ; select B @, T X, T Z"
        for mask in [3, 96, 264, 660]
    ),
]


def function(number):
    source = random.Random(number)
    element = source.choice(INTEGERS + FLOATS)
    vector, size = f"<4 x {element}>", BITS[element] // 2
    lines = [
        "%spill = alloca [32 x i8]",
        "%at = getelementptr i8, ptr %in, i64 128",
        "%index = load i32, ptr %at, align 1",
    ]
    values = []
    for at in range(3):
        lines += [f"%p{at} = getelementptr i8, ptr %in, i64 {32 * at}"]
        lines += [f"%x{at} = load {vector}, ptr %p{at}, align 1"]
        values.append(f"%x{at}")
    for slot in range(4):
        steps = source.choice(ON_ANY + (ON_FLOATS if element in FLOATS else ON_INTEGERS))
        words = {
            "T": vector,
            "E": element,
            "B": "<4 x i1>",
            "BYTES": f"<{size} x i8>",
            "INDEX": "%index",
        }
        words |= {letter: source.choice(values) for letter in "XYZ"}
        for step in steps.split(" ; "):
            words["MASK"] = f"<{', '.join(f'i32 {source.randrange(8)}' for _ in range(4))}>"
            words["LANE"] = str(source.randrange(4))
            text = re.sub(r"\b[A-Z]+\b|@(?!llvm)", lambda found, words=words: words[found[0]], step)
            if not text.startswith("store"):
                words["@"] = f"%v{len(lines)}"
                text = f"{words['@']} = {text}"
            lines.append(text)
        values.append(words["@"])
        lines += [f"%o{slot} = getelementptr i8, ptr %out, i64 {32 * slot}"]
        lines += [f"store {vector} {words['@']}, ptr %o{slot}, align 1"]
    return "\n".join([f"define void @f{number}(ptr %out, ptr %in) {{", *lines, "ret void", "}", ""])
