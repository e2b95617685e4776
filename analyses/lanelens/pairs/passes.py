"""The names of passes, and whether a function can be judged across each."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple


class Role(Enum):
    FUNCTION = auto()
    """Refines a function, and knows nothing of its callers."""
    INERT = auto()
    """Changes no function's behaviour or body: an analysis, a printer, a pass manager."""
    INTERPROCEDURAL = auto()
    PIPELINE = auto()
    """Such as `default<O3>`, which has both of those kinds."""
    INSTRUMENTING = auto()
    """Changes on purpose what a function does."""
    LOWERING = auto()
    """Puts in what it knows of the target or its run-time library."""
    UNKNOWN = auto()


class Pass(NamedTuple):
    name: str
    """As `opt` spells it. A pass that we do not know keeps the spelling that it came with."""
    role: Role


VECTORIZERS = (
    "loop-vectorize",
    "slp-vectorizer",
    "vector-combine",
    "load-store-vectorizer",
    "scalarizer",
)

_NAMES = {
    Role.FUNCTION: f"""{" ".join(VECTORIZERS)} adce aggressive-instcombine
        alignment-from-assumptions bdce break-crit-edges callsite-splitting canon-freeze chr
        codegenprepare complex-deinterleaving consthoist constraint-elimination
        correlated-propagation dce dfa-jump-threading div-rem-pairs drop-unnecessary-assumes dse
        early-cse early-cse-memssa expand-memcmp expand-reductions expand-ir-insts fix-irreducible
        flatten-cfg float2int gvn gvn-hoist gvn-sink indvars infer-alignment inject-tli-mappings
        instcombine instnamer instsimplify interleaved-load-combine irce jump-threading lcssa
        libcalls-shrinkwrap licm lnicm loop-bound-split loop-deletion loop-distribute loop-flatten
        loop-fusion loop-idiom loop-idiom-vectorize loop-instsimplify loop-interchange
        loop-load-elim loop-reduce loop-rotate loop-simplify loop-simplifycfg loop-sink
        loop-term-fold loop-unroll loop-unroll-and-jam loop-unroll-full loop-versioning
        loop-versioning-licm lower-expect lower-matrix-intrinsics lower-switch mem2reg memcpyopt
        mergeicmps mergereturn mldst-motion move-auto-init nary-reassociate newgvn normalize
        reassociate reg2mem sandbox-vectorizer scalarize-masked-mem-intrin sccp select-optimize
        separate-const-offset-from-gep simple-loop-unswitch simplifycfg sink slsr
        speculative-execution sroa structurizecfg tailcallelim typepromotion unify-loop-exits
        unreachableblockelim""",
    Role.INERT: """aa-eval annotation-remarks cgscc check-debugify debugify devirt function
        invalidate lint loop loop-mssa module print recompute-globalsaa repeat require strip
        transform-warning verify""",
    Role.INTERPROCEDURAL: """always-inline argpromotion attributor attributor-cgscc
        attributor-light attributor-light-cgscc called-value-propagation constmerge deadargelim
        elim-avail-extern forceattrs function-attrs function-import globaldce globalopt
        globalsplit hotcoldsplit inferattrs inline inliner-wrapper internalize ipsccp iroutliner
        loop-extract mergefunc module-inline openmp-opt openmp-opt-cgscc partial-inliner
        rel-lookup-table-converter rpo-function-attrs wholeprogramdevirt""",
    Role.PIPELINE: "default fatlto-pre-link lto lto-pre-link thinlto thinlto-pre-link",
    Role.INSTRUMENTING: """asan bounds-checking cfguard dfsan ee-instrument hwasan
        insert-gcov-profiling instrprof kcfi lower-atomic lower-invoke memprof metarenamer msan
        nsan pgo-instr-gen place-safepoints rtsan safe-stack sancov-module stack-protector tsan
        tysan""",
}
# Banners name a pass by its class, or in the legacy pass manager by its description.
_OTHER_NAMES = {
    "AddressSanitizer": "asan",
    "AlwaysInliner": "always-inline",
    "ArgumentPromotion": "argpromotion",
    "Combine redundant instructions": "instcombine",
    "ConstantHoisting": "consthoist",
    "ConstantMerge": "constmerge",
    "CorrelatedValuePropagation": "correlated-propagation",
    "DeadArgumentElimination": "deadargelim",
    "EntryExitInstrumenter": "ee-instrument",
    "Function Integration/Inlining": "inline",
    "Global Value Numbering": "gvn",
    "Global Variable Optimizer": "globalopt",
    "IndVarSimplify": "indvars",
    "InferFunctionAttrs": "inferattrs",
    "Inliner": "inline",
    "Interprocedural Sparse Conditional Constant Propagation": "ipsccp",
    "InvalidateAnalysis": "invalidate",
    "Load and Store Vectorizer": "load-store-vectorizer",
    "GPU Load and Store Vectorizer": "load-store-vectorizer",
    "Loop Vectorization": "loop-vectorize",
    "LoopFullUnroll": "loop-unroll-full",
    "LoopIdiomRecognize": "loop-idiom",
    "LoopLoadElimination": "loop-load-elim",
    "LoopStrengthReduce": "loop-reduce",
    "LowerExpectIntrinsic": "lower-expect",
    "MemorySanitizer": "msan",
    "MergedLoadStoreMotion": "mldst-motion",
    "Module Verifier": "verify",
    "Optimize scalar/vector ops": "vector-combine",
    "PostOrderFunctionAttrs": "function-attrs",
    "PrintFunction": "print",
    "PrintModule": "print",
    "Promote": "mem2reg",
    "RequireAnalysis": "require",
    "ReversePostOrderFunctionAttrs": "rpo-function-attrs",
    "Scalarize vector operations": "scalarizer",
    "Simplify the CFG": "simplifycfg",
    "ThreadSanitizer": "tsan",
    "Verifier": "verify",
    "WarnMissedTransformations": "transform-warning",
}
_MANAGER = re.compile(r"PassManager|PassAdaptor|RepeatedPass|^(print|dot|view|no-op)-")
_LOWERING = re.compile(
    r"lower|expand|prepare|instrument|sanitiz|insert|guard|prof|pgo|coro|objc|veclib|libcalls"
    r"|statepoint|interleaved|address.?space|hardware|^(x86|aarch64|arm|amdgpu|nvptx|riscv|dxil)",
    re.I,
)
_LEGACY_NAME = re.compile(r".* \(([-\w]+)\)")


def _key(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.removesuffix("Pass").lower())


_KNOWN = {_key(name): Pass(name, role) for role, names in _NAMES.items() for name in names.split()}
_KNOWN |= {_key(other): _KNOWN[_key(name)] for other, name in _OTHER_NAMES.items()}


@lru_cache(maxsize=1024)
def pass_named(written: str) -> Pass:
    """From `slp-vectorizer`, `SLPVectorizerPass` or `SLP Vectorizer (slp-vectorizer)`."""
    legacy = _LEGACY_NAME.fullmatch(written)
    name = legacy[1] if legacy else written.partition("<")[0].rpartition("::")[2]
    if known := _KNOWN.get(_key(name)):
        return known
    if _MANAGER.search(name):
        return Pass(name, Role.INERT)
    return Pass(name, Role.LOWERING if _LOWERING.search(name) else Role.UNKNOWN)


def passes_of_pipeline(pipeline: str) -> list[Pass]:
    """Those in the value of `-passes` that may change a function."""
    named = map(pass_named, re.findall(r"([-\w]+)(?:<[^>]*>+)?", pipeline))
    return [each for each in named if each.role is not Role.INERT]


def principal(passes: Sequence[Pass]) -> str:
    """The pass that a pair is about: a vectorizer rather than what tidies up around it."""
    names = [each.name for each in passes]
    return next((name for name in VECTORIZERS if name in names), names[-1] if names else "")


def listed(passes: Sequence[Pass]) -> str:
    names = list(dict.fromkeys(each.name for each in passes))
    if len(names) > 3:
        return f"{principal(passes)} and {len(names) - 1} other passes"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def obstacle_among(passes: Sequence[Pass]) -> str:
    """Why a function cannot be compared across these passes, if it cannot."""
    for name, role in passes:
        if role is Role.INTERPROCEDURAL:
            return f"{name} may have used what it knows of other functions"
        if role is Role.INSTRUMENTING:
            return f"{name} may have changed what it does, on purpose"
    return ""
