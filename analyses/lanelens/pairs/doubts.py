"""What a pass may know that the two functions do not show. It could explain a difference."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from lanelens.core.facts import FunctionFacts
from lanelens.ir.entities import Function
from lanelens.ir.instructions import Call, Instruction, MemoryAccess
from lanelens.ir.lexer import COMMENT, NAME
from lanelens.ir.names import canonical
from lanelens.ir.types import VOID
from lanelens.pairs.passes import VECTORIZERS, Pass, Role

_GLOBAL = re.compile(rf"{COMMENT}|(@{NAME})")
_MATH = (
    r"a?(sin|cos|tan)h?|atan2|sincos|(sin|cos)pi|cbrt|sqrt|hypot|exp(2|10|m1)?|log(2|10|1p|b)?"
    r"|ilogb|pow|[fc]abs|ceil|floor|trunc|l{0,2}(round|rint)|roundeven|nearbyint|copysign|erfc?"
    r"|fm(in|ax)(imum_num)?|fmod|fdim|fma|remainder|remquo|ldexp|frexp|modf|scalbl?n|nan"
    r"|nextafter|nexttoward|[lt]gamma"
)
# What TargetLibraryInfo lets passes fold, merge or delete by name alone.
_LIBRARY = re.compile(
    rf"""@"?(\\01)?_*(({_MATH})[fl]?(_finite|_stret)?|(st[rp]|wcs|w?mem)[a-z0-9_]+|\w*printf\w*
        |b(cmp|copy|zero)|f?put(s|c|char)(_unlocked)?|f(write|read|gets|getc|open)\w*|ato[ifl]l?
        |(m|c|re|v|aligned_)alloc\w*|posix_memalign|free|l{{0,2}}abs|f[fl]sl{{0,2}}|_?[eE]xit|abort
        |is(digit|ascii)|toascii|perror|cxa_\w+|Z(n[wa]|d[la])\w+|\?\?[23_].*|kmpc_\w+|rust_\w+
        |nvvm_reflect)"?""",
    re.VERBOSE,
)
_ALLOCATOR = re.compile(r"alloc|free|memalign|dup|_Z[nd]|\?\?|[eE]xit|abort")
_TOUCH_MEMORY = (MemoryAccess, Call)
_RAISE_ALIGNMENT = frozenset(
    ["instcombine", "infer-alignment", "load-store-vectorizer", "codegenprepare", "memcpyopt"]
)


def globals_in(function: Function) -> Counter[str]:
    """How often the body names each function and variable, intrinsics aside."""
    names = filter(None, _GLOBAL.findall(function.text, *function.body_span))
    return Counter(name for name in map(canonical, names) if not name.startswith("@llvm."))


def is_internal(fn: FunctionFacts) -> bool:
    linkage = fn.function.signature.result_attributes
    return "internal" in linkage or "private" in linkage


def may_rest_on_other_functions(src: FunctionFacts, tgt: FunctionFacts) -> bool:
    """Whether facts about callers, callees or the users of a global could explain the change."""
    before, after = (
        ([argument.attributes.entries for argument in fn.arguments], set(globals_in(fn)))
        for fn in (src.function, tgt.function)
    )
    uses_a_result = any(
        call.type != VOID and not (call.callee_name or "").startswith("@llvm.")
        for call in src.instructions(Call)
    )
    return is_internal(src) or is_internal(tgt) or before != after or uses_a_result


def doubts_about(passes: Sequence[Pass], src: FunctionFacts, tgt: FunctionFacts) -> Iterator[str]:
    for name, role in passes:
        if role is Role.LOWERING:
            yield f"that {name} uses nothing that it knows of the target"
    if folders := [each.name for each in passes if each.name not in VECTORIZERS]:
        if callee := _library_function_involved(src, tgt):
            yield f"that {folders[0]} uses nothing that it knows of the library function {callee}"
        gone = globals_in(src.function) - globals_in(tgt.function) if tgt.scope.is_fragment else ()
        if gone:  # It may be a constant, or a function without effects.
            yield f"that {folders[0]} uses nothing about {min(gone)} that the dump does not show"
    may_align = any(each.name in _RAISE_ALIGNMENT or each.role is Role.PIPELINE for each in passes)
    if may_align and (variable := _underaligned_global(src, tgt)):
        yield f"that the pass did not raise the alignment of {variable}"


def _library_function_involved(src: FunctionFacts, tgt: FunctionFacts) -> str | None:
    """One whose calls the pass changed, or an allocator if it added or removed an access."""
    before, after = _library_calls(src), _library_calls(tgt)
    if changed := (before - after) + (after - before):
        return next(iter(changed))[0]
    src_accesses, tgt_accesses = (
        Counter(each.opcode for each in fn.function.instructions if isinstance(each, _TOUCH_MEMORY))
        for fn in (src, tgt)
    )
    allocators = (callee for callee, _ in before if _ALLOCATOR.search(callee))
    return next(allocators, None) if src_accesses != tgt_accesses else None


def _library_calls(fn: FunctionFacts) -> Counter[tuple[str, object]]:
    """Each callee with the outline of a call: what makes its arguments, and what uses it."""
    function = fn.function

    def outline(call: Call) -> object:
        arguments = tuple(
            each.value.opcode if isinstance(each.value, Instruction) else function.source(each.span)
            for each in call.operands
        )
        claims = (each.attributes.entries for each in call.operands)
        return (
            arguments,
            tuple(frozenset(each.items()) for each in (call.result_attributes.entries, *claims)),
            tuple(sorted(use.user.opcode for use in function.uses(call))),
        )

    return Counter(
        (call.callee_name, outline(call))
        for call in fn.instructions(Call)
        if call.callee_name and _LIBRARY.fullmatch(call.callee_name)
    )


def _underaligned_global(src: FunctionFacts, tgt: FunctionFacts) -> str | None:
    before, after = (
        max((access.align or 1 for access in fn.instructions(MemoryAccess)), default=1)
        for fn in (src, tgt)
    )
    for name in sorted(globals_in(tgt.function)) if after > 1 else ():
        variable = src.scope.variable(name)
        if variable and variable.initializer:
            if (variable.attributes.integer("align") or 1) < after:
                return name
        elif variable is None and after > before and src.scope.is_fragment:
            return name
    return None
