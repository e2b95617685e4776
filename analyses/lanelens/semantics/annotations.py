"""What each attribute, flag, metadata kind and operand bundle means. Any other is `UNKNOWN`."""

from enum import Enum, auto

from lanelens.ir.keywords import FAST_MATH


class Meaning(Enum):
    NOTHING = auto()
    """A hint, a matter of linking, or a choice of code generation. It may come and go."""
    MODELLED = auto()
    """`promises.py`, an operation or the alias analysis gives it its whole meaning."""
    EFFECT = auto()
    """Narrows what a function does. Breaking it is UB, so `tgt` may drop it, but not add it."""
    CLAIM = auto()
    """The same, but no run is checked against it: a run of `src` under it is no witness."""
    BEHAVIOUR = auto()
    """Changes what the code does, so both sides must have it alike."""
    UNKNOWN = auto()
    """May be either of the last two."""

    @property
    def may_be_dropped(self) -> bool:
        return self not in (Meaning.BEHAVIOUR, Meaning.UNKNOWN)

    @property
    def may_be_added(self) -> bool:
        """What is modelled is left to the proof itself."""
        return self in (Meaning.NOTHING, Meaning.MODELLED)

    @property
    def spoils_witness(self) -> bool:
        return self in (Meaning.CLAIM, Meaning.UNKNOWN)


def _table(rows: dict[Meaning, str], spelling: str = "{}") -> dict[str, Meaning]:
    return {spelling.format(name): key for key, names in rows.items() for name in names.split()}


_KEYWORDS = {
    Meaning.NOTHING: """
        alignstack alwaysinline cold coro_elide_safe disable_sanitizer_instrumentation
        fn_ret_thunk_extern hot hybrid_patchable immarg inlinehint inreg jumptable minsize
        nocf_check nodivergencesource noduplicate noext noimplicitfloat noinline nomerge nonlazybind
        noprofile noredzone nosanitize_bounds nosanitize_coverage optdebug optforfuzzing optnone
        optsize safestack sanitize_address sanitize_alloc_token sanitize_hwaddress sanitize_memory
        sanitize_memtag sanitize_numerical_stability sanitize_realtime sanitize_realtime_blocking
        sanitize_thread sanitize_type shadowcallstack signext skipprofile
        speculative_load_hardening ssp sspreq sspstrong uwtable zeroext

        private internal available_externally linkonce weak common appending extern_weak
        linkonce_odr weak_odr external dso_local dso_preemptable default hidden protected dllimport
        dllexport unnamed_addr local_unnamed_addr section partition comdat ccc
    """,
    Meaning.MODELLED: """
        align dereferenceable dereferenceable_or_null nofpclass nonnull noundef range
    """,
    Meaning.EFFECT: """
        captures memory mustprogress noalias nocallback nofree norecurse noreturn nosync nounwind
        readnone readonly speculatable vscale_range willreturn writeonly
        argmemonly inaccessiblememonly inaccessiblemem_or_argmemonly nocapture
        allocalign allockind allocptr allocsize dead_on_return dead_on_unwind initializes
        nocreateundeforpoison returned writable
    """,
    Meaning.BEHAVIOUR: """
        builtin byref byval convergent coro_only_destroy_when_complete elementtype inalloca naked
        nest nobuiltin null_pointer_is_valid preallocated presplitcoroutine returns_twice sret
        strictfp swiftasync swifterror swiftself addrspace gc cc
    """,
}
_STRINGS = {
    Meaning.NOTHING: """
        target-cpu target-features tune-cpu target-abi frame-pointer min-legal-vector-width
        prefer-vector-width stack-protector-buffer-size ssp-buffer-size ssp-buffers-size
        no-trapping-math disable-tail-calls use-soft-float no-frame-pointer-elim
        no-frame-pointer-elim-non-leaf no-realign-stack stackrealign relocation-model probe-stack
        realign-stack
        stack-probe-size no-jump-tables no-inline-line-tables profile-sample-accurate
        use-sample-profile loader-replaceable marked_for_windows_hot_patching
        allow_direct_access_in_hot_patch_function vector-function-abi-variant alloc-family
        branch-target-enforcement sign-return-address sign-return-address-key
        patchable-function patchable-function-entry patchable-function-prefix
        correctly-rounded-divide-sqrt-fp-math fp-contract-model zero-call-used-regs cpu
    """,
    Meaning.EFFECT: """
        less-precise-fpmad no-infs-fp-math no-nans-fp-math no-signed-zeros-fp-math unsafe-fp-math
        approx-func-fp-math uniform-work-group-size amdgpu-flat-work-group-size
        amdgpu-waves-per-eu amdgpu-max-num-workgroups nvvm.maxntid nvvm.reqntid
    """,
    Meaning.BEHAVIOUR: "denormal-fp-math denormal-fp-math-f32 no-builtins",
}
ATTRIBUTES = _table(_KEYWORDS) | _table(_STRINGS, '"{}"')
_PREFIXES = {'"no-builtin-': Meaning.BEHAVIOUR, '"amdgpu-no-': Meaning.EFFECT}
_CONVENTIONS = ("amdgpu_", "ptx_", "spir_", "aarch64_", "x86_", "riscv_", "arm_")

METADATA = _table(
    {
        Meaning.NOTHING: """
            dbg prof nontemporal make.implicit unpredictable llvm.loop type section_prefix
            absolute_symbol associated irr_loop vcall_visibility annotation nosanitize func_sanitize
            exclude memprof callsite kcfi_type pcsections DIAssignID alloc_token implicit.ref srcloc
            heapallocsite inline_history llvm.access.group llvm.mem.parallel_loop_access
        """,
        Meaning.MODELLED: """
            range nofpclass nonnull align noundef dereferenceable dereferenceable_or_null fpmath
            tbaa alias.scope noalias
        """,
        Meaning.CLAIM: """
            tbaa.struct invariant.load invariant.group callees callback callee_type
            llvm.preserve.access.index coro.outside.frame mmra noalias.addrspace nofree captures
        """,
    },
    "!{}",
)
"""A loop's hints and access groups are listed as assumptions where a proof uses them."""

BUNDLES = _table(
    {
        Meaning.BEHAVIOUR: """
            deopt funclet gc-transition cfguardtarget preallocated gc-live clang.arc.attachedcall
            ptrauth kcfi convergencectrl align deactivation-symbol
        """
    }
)
"""A call with any bundle is left whole, and its twin must have the same."""

_WRAPPING = frozenset(["nsw", "nuw"])
FLAGS: dict[str, frozenset[str]] = {
    **dict.fromkeys(["add", "sub", "mul", "shl", "trunc"], _WRAPPING),
    **dict.fromkeys(["udiv", "sdiv", "lshr", "ashr"], frozenset(["exact"])),
    **dict.fromkeys(["zext", "uitofp"], frozenset(["nneg"])),
    **dict.fromkeys(["fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "fcmp"], FAST_MATH),
    **dict.fromkeys(["fpext", "fptrunc", "select", "phi"], FAST_MATH),
    "or": frozenset(["disjoint"]),
    "icmp": frozenset(["samesign"]),
    "getelementptr": frozenset(["inbounds", "nusw", "nuw"]),
    "call": FAST_MATH | {"tail", "notail"},
}
"""Those that are modelled, by opcode. An instruction with any other is left whole."""


def of_attribute(name: str) -> Meaning:
    """`name` is a key of `Attributes.entries`, among which stand linkage and conventions too."""
    if (meaning := ATTRIBUTES.get(name)) is not None:
        return meaning
    if name in FAST_MATH:
        return Meaning.MODELLED
    if name.endswith("cc") or name.startswith(_CONVENTIONS):
        return Meaning.BEHAVIOUR
    return next((each for at, each in _PREFIXES.items() if name.startswith(at)), Meaning.UNKNOWN)


def of_metadata(kind: str) -> Meaning:
    """LLVM may drop any metadata, so one that is not known is at worst a claim."""
    return METADATA.get(kind, Meaning.CLAIM)
