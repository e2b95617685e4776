"""What can be typed at a position."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import chain, islice

from lanelens.core.analysis import Edit
from lanelens.core.facts import Scope
from lanelens.core.world import Reads
from lanelens.editing.intrinsics import instances
from lanelens.editing.opcodes import SUMMARIES
from lanelens.editing.statement import Statement, statement_at
from lanelens.ir import keywords
from lanelens.ir.entities import Function
from lanelens.ir.instructions import Instruction
from lanelens.ir.intrinsics import Intrinsic, lookup, names
from lanelens.ir.span import Span
from lanelens.ir.types import (
    I1,
    I32,
    I64,
    LABEL,
    PTR,
    UNKNOWN,
    VOID,
    FunctionType,
    PointerType,
    StructType,
    Type,
    VectorType,
)
from lanelens.ir.values import Argument
from lanelens.snapshot.snapshot import Snapshot

MAX_CANDIDATES = 300
_MAX_INSTANCES = 6
_TOP_LEVEL = ("define", "declare", "attributes", "target triple", "target datalayout")
_TYPES = ("i1", "i8", "i16", "i32", "i64", *sorted(keywords.TYPE_WORDS - {"x86_mmx", "target"}))
_CALLS = ("call", "invoke", "callbr")
_ARCHES = {
    "x86": ("x86", "i386", "i686"),
    "aarch64": ("aarch64", "arm64"),
    "nvvm": ("nvptx",),
    "arm": ("arm", "thumb"),
    "ppc": ("ppc", "powerpc"),
    "s390": ("s390", "systemz"),
    "spv": ("spirv",),
}


class Kind(Enum):
    VALUE = auto()
    LABEL = auto()
    FUNCTION = auto()
    GLOBAL = auto()
    TYPE = auto()
    KEYWORD = auto()


@dataclass(frozen=True, slots=True)
class Candidate:
    text: str
    kind: Kind
    detail: str = ""
    declaration: Edit | None = None


@dataclass(frozen=True, slots=True)
class Completions:
    word: Span
    """What a candidate replaces."""
    candidates: list[Candidate]
    """The likeliest first."""
    is_complete: bool


def complete(snapshot: Snapshot, offset: int) -> Completions | None:
    statement = statement_at(snapshot, offset)
    if statement is None:
        return None
    offered = (
        each for each in _candidates(snapshot, statement) if _matches(statement.typed, each.text)
    )
    candidates = list(islice(offered, MAX_CANDIDATES + 1))
    # Which intrinsics are offered depends on more of the name than a filter could know.
    is_complete = len(candidates) <= MAX_CANDIDATES and not statement.typed.startswith("@")
    return Completions(statement.word, candidates[:MAX_CANDIDATES], is_complete)


def _matches(typed: str, text: str) -> bool:
    """The typed letters occur in order. The editor ranks what is left."""
    letters = iter(text.lower())
    return all(each in letters for each in typed.lower())


def _keywords(words: Iterator[str] | tuple[str, ...] | list[str]) -> Iterator[Candidate]:
    return (Candidate(word, Kind.KEYWORD, SUMMARIES.get(word, "")) for word in words)


def _candidates(snapshot: Snapshot, at: Statement) -> Iterator[Candidate]:
    tokens, function, sigil = at.tokens, at.function, at.typed[:1]
    if sigil in ("#", "!"):
        return _symbols(at, sigil)
    if function is None:
        if sigil in ("@", "%"):
            return _symbols(at, sigil)
        return _types(at) if tokens else _keywords(_TOP_LEVEL)
    if not at.opcode:
        is_start = sigil not in ("%", "@") and (
            not tokens or tokens[-1] == "=" or tokens[-1][-1] == ":"
        )
        return _keywords(
            [*sorted(SUMMARIES), "tail call"] if is_start else ["call"] * (tokens[-1:] == ["tail"])
        )
    if tokens[-1] in ("icmp", "fcmp"):
        is_integer = tokens[-1] == "icmp"
        return _keywords(
            sorted(keywords.INT_PREDICATES if is_integer else keywords.FLOAT_PREDICATES)
        )
    wanted = _wanted_type(at)
    if wanted is LABEL:
        return _labels(at, function)
    lacks_callee = at.opcode in _CALLS and not any(
        each[0] == "@" or each == "asm" for each in tokens
    )
    if lacks_callee and wanted and at.open_bracket() is None:
        return _callees(snapshot, at, function, wanted)
    if wanted is None or wanted is VOID:
        return (
            _symbols(at, sigil) if sigil == "@" else chain(_types(at), _values(at, function, None))
        )
    return chain(_values(at, function, wanted), _constants(at, wanted))


def _wanted_type(at: Statement) -> Type | None:
    """Most operands follow their type. Those of a `phi` and second operands take the first's."""
    tokens, bracket = at.tokens, at.open_bracket()
    if at.opcode == "phi" and bracket and tokens[bracket[0]] == "[":
        starts = (n for n, each in enumerate(tokens) if each == "[" and at.type_ending(n))
        return LABEL if bracket[1] else at.type_ending(next(starts, 0))
    if tokens[-1] == "," and not bracket and at.opcode in keywords.BINARY | {"icmp", "fcmp"}:
        first = tokens.index(at.opcode) + 1
        return next(filter(None, map(at.type_ending, _type_ends(at, first))), None)
    return at.last_type()


def _type_ends(at: Statement, first: int) -> Iterator[int]:
    return (stop for stop in range(first + 1, len(at.tokens)) if at.open_bracket(stop) is None)


def _types(at: Statement) -> Iterator[Candidate]:
    used = [each.type for each in at.function.locals.values()] if at.function else []
    spelt = [str(each) for each in dict.fromkeys(used) if each not in (UNKNOWN, LABEL)]
    if not at.typed.startswith("%"):
        yield from (Candidate(name, Kind.TYPE) for name in dict.fromkeys([*spelt, *_TYPES]))
    yield from _symbols(at, "%")


def _symbols(at: Statement, sigil: str) -> Iterator[Candidate]:
    for name in at.module.index.symbols:
        if name[0] == sigil and _matches(at.typed, name) and (site := at.module.find(name)):
            is_function = sigil == "@" and site.definition.start != site.definition.name_start
            kind = Kind.FUNCTION if is_function else Kind.TYPE if sigil == "%" else Kind.GLOBAL
            line = site.chunk.text[site.definition.start : site.definition.end][:120].splitlines()[
                0
            ]
            yield Candidate(name, kind, line.removesuffix(" {"))


def _labels(at: Statement, function: Function) -> Iterator[Candidate]:
    """For a `phi`, the predecessors first. Nothing may branch to the entry block."""
    blocks = function.blocks[1:]
    if at.opcode == "phi" and at.instruction:
        blocks = function.cfg.predecessors[at.instruction.block] or function.blocks
    return (
        Candidate(name, Kind.LABEL) for name in dict.fromkeys(each.name for each in blocks) if name
    )


def _values(at: Statement, function: Function, wanted: Type | None) -> Iterator[Candidate]:
    """Those that dominate the statement, nearest first. A `phi` may take any."""
    here, is_phi, precedes = at.instruction, at.opcode == "phi", function.cfg.precedes
    if wanted is None and not at.typed.startswith("%"):
        return
    values: list[Argument | Instruction] = [*function.arguments, *function.instructions]
    if here:
        values.sort(
            key=lambda each: (
                abs(here.index - each.index) if isinstance(each, Instruction) else 1 << 30
            )
        )
    for value in values:
        if not value.name or (wanted and value.type not in (wanted, UNKNOWN)):
            continue
        # An unfinished terminator hides only edges out of this block, which do not matter.
        if here and not is_phi and isinstance(value, Instruction) and not precedes(value, here):
            continue
        yield Candidate(value.name, Kind.VALUE, "" if value.type is UNKNOWN else str(value.type))


def _constants(at: Statement, wanted: Type) -> Iterator[Candidate]:
    words = ["poison", "undef", "zeroinitializer"]
    if isinstance(wanted, PointerType):
        yield from (each for each in _symbols(at, "@") if not each.text.startswith("@llvm."))
        words.insert(0, "null")
    words = ["true", "false", *words] if wanted == I1 else words
    yield from _keywords([*words, *(["splat"] * isinstance(wanted, VectorType))])


def _callees(
    snapshot: Snapshot, at: Statement, function: Function, written: Type
) -> Iterator[Candidate]:
    result = written.result if isinstance(written, FunctionType) else written
    for candidate in _symbols(at, "@"):
        site = at.module.find(candidate.text)
        signature = site and at.module.signature(site)
        if signature and signature.result == result:
            yield candidate
    if at.typed.startswith("%"):
        yield from _values(at, function, PTR)
        return
    document = snapshot.document
    section = document.index.section_of(document.chunk_at(at.word.start))
    arch = Scope(snapshot.checker.world, section, Reads()).target.arch
    parts = result.elements if isinstance(result, StructType) else ()
    own = (each.type for each in function.locals.values())
    at_hand = list(dict.fromkeys([result, *parts, *own, PTR, I64, I32]))
    end = at.base + function.span.end
    line_break = "\r\n" if "\r\n" in function.text else "\n"
    for intrinsic in _intrinsics_for(at.typed, arch):
        for instance in islice(instances(intrinsic, result, at_hand), _MAX_INSTANCES):
            if instance.name not in at.module.index.symbols:
                edit = Edit(Span(end, end), 2 * line_break + instance.declaration)
                is_closed = end > at.word.end
                yield Candidate(
                    instance.name, Kind.FUNCTION, instance.declaration, edit if is_closed else None
                )


def _intrinsics_for(typed: str, arch: str) -> Iterator[Intrinsic]:
    """The generic ones, and a target's if it is the module's or the name says so."""
    named = typed.split(".")[1] if typed.count(".") > 1 else None
    table = list(names())
    targets = {
        target
        for target in {target for _, target in table}
        if not target or target == named or arch.startswith(_ARCHES.get(target, (target,)))
    }
    # The typed text may reach into the type suffixes, which the table's names lack.
    fitting = [
        (not f"@{name}".startswith(typed), bool(target), name)
        for name, target in table
        if target in targets and (_matches(typed, f"@{name}") or typed.startswith(f"@{name}."))
    ]
    return filter(None, (lookup(name) for *_, name in sorted(fitting)))
