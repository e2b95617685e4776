"""The words that the parser must know to tell where one thing ends and the next begins."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TERMINATORS = _words(
    "ret br switch indirectbr invoke callbr resume catchswitch catchret cleanupret unreachable"
)
BINARY = _words("add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem")
CASTS = _words(
    "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr "
    "bitcast addrspacecast"
)
TAIL_MARKERS = _words("tail musttail notail")
_ALSO_CONSTANT = _words(
    "fneg icmp fcmp select getelementptr extractelement insertelement shufflevector "
    "extractvalue insertvalue"
)
CONSTANT_OPCODES = BINARY | CASTS | _ALSO_CONSTANT
"""Those of any LLVM release: LLVM says which ones it has dropped."""
OPCODES = (
    TERMINATORS
    | CONSTANT_OPCODES
    | TAIL_MARKERS
    | _words(
        "alloca load store fence cmpxchg atomicrmw phi freeze call va_arg landingpad catchpad "
        "cleanuppad"
    )
)

INT_PREDICATES = _words("eq ne ugt uge ult ule sgt sge slt sle")
FLOAT_PREDICATES = _words("false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true")
FAST_MATH = _words("nnan ninf nsz arcp contract afn reassoc fast")
ORDERINGS = _words("unordered monotonic acquire release acq_rel seq_cst")

CONSTANT_WORDS = _words(
    "true false null none undef poison zeroinitializer splat c asm blockaddress "
    "dso_local_equivalent no_cfi ptrauth"
)
TYPE_WORDS = _words(
    "void half bfloat float double x86_fp80 fp128 ppc_fp128 label metadata token x86_amx "
    "x86_mmx ptr target"
)
TYPE_ATTRIBUTES = _words("byval byref sret inalloca preallocated elementtype")
GLOBAL_KINDS = _words("global constant alias ifunc")
NAMELESS_ENTITIES = _words("source_filename target module uselistorder uselistorder_bb")

FUNCTION_ATTRIBUTES = _words(
    """
    align alignstack allockind allocsize alwaysinline argmemonly builtin cold convergent
    coro_elide_safe coro_only_destroy_when_complete disable_sanitizer_instrumentation
    fn_ret_thunk_extern hot hybrid_patchable inaccessiblemem_or_argmemonly inaccessiblememonly
    inlinehint jumptable local_unnamed_addr memory minsize mustprogress naked nobuiltin nocallback
    nocf_check nocreateundeforpoison nodivergencesource noduplicate nofree noimplicitfloat noinline
    nomerge nonlazybind noprofile norecurse noredzone noreturn nosanitize_bounds
    nosanitize_coverage nosync nounwind null_pointer_is_valid optdebug optforfuzzing optnone
    optsize preallocated presplitcoroutine readnone readonly returns_twice safestack
    sanitize_address sanitize_alloc_token sanitize_hwaddress sanitize_memory sanitize_memtag
    sanitize_numerical_stability sanitize_realtime sanitize_realtime_blocking sanitize_thread
    sanitize_type shadowcallstack skipprofile speculatable speculative_load_hardening ssp sspreq
    sspstrong strictfp unnamed_addr uwtable vscale_range willreturn writeonly
    addrspace section partition comdat gc
    """
)
"""Only to tell an attribute that begins a line from a misspelt opcode."""
