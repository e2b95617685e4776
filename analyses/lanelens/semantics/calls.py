"""The one model of a call: its site, its callee's header and LLVM's own table, joined."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntFlag
from functools import cached_property, lru_cache
from typing import NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.attributes import NO_ATTRIBUTES, Attributes
from lanelens.ir.instructions import Call, Instruction
from lanelens.ir.intrinsics import lookup
from lanelens.ir.metadata import Metadata, MetadataRef
from lanelens.ir.values import InlineAsm, Operand
from lanelens.semantics import library, promises
from lanelens.semantics.annotations import Meaning, of_attribute
from lanelens.semantics.promises import Promise


class Location(IntFlag):
    """The kinds of memory that the `memory` attribute tells apart."""

    NONE = 0
    ARGMEM = 1
    INACCESSIBLE = 2
    OTHER = 4
    ANY = ARGMEM | INACCESSIBLE | OTHER


@dataclass(frozen=True, slots=True)
class Effects:
    """What a call, or an instruction that is not modelled, may do. The defaults are the worst."""

    reads: Location = Location.ANY
    writes: Location = Location.ANY
    returns: bool = False
    """It neither unwinds nor runs for ever."""
    is_speculatable: bool = False
    is_convergent: bool = False
    may_free: bool = True

    @property
    def is_pure(self) -> bool:
        return self.returns and not (self.reads or self.writes or self.is_convergent)


PURE = Effects(Location.NONE, Location.NONE, returns=True, may_free=False)


class Annotation(NamedTuple):
    position: int | str
    """The number of an argument, `result` or `function`."""
    name: str
    text: str


_LEGACY = {
    "readnone": (Location.NONE, Location.NONE),
    "readonly": (Location.ANY, Location.NONE),
    "writeonly": (Location.NONE, Location.ANY),
    "argmemonly": (Location.ARGMEM, Location.ARGMEM),
    "inaccessiblememonly": (Location.INACCESSIBLE, Location.INACCESSIBLE),
    "inaccessiblemem_or_argmemonly": (Location.ARGMEM | Location.INACCESSIBLE,) * 2,
}
MEMORY_ATTRIBUTES = ("memory", *_LEGACY)
_NAMED = {"argmem": Location.ARGMEM, "inaccessiblemem": Location.INACCESSIBLE}
_FREEING = ("llvm.lifetime.start", "llvm.lifetime.end", "llvm.stackrestore")
"""They are `nofree`, yet they begin or end an object's life."""


@lru_cache(maxsize=256)
def _memory(text: str) -> tuple[Location, Location]:
    parts = [part.rpartition(":") for part in text.replace(" ", "").split(",")]
    said = {where: how for where, _, how in parts}
    default = said.pop("", "none")
    ways = {location: said.pop(where, default) for where, location in _NAMED.items()}
    ways[Location.OTHER] = " ".join([default, *said.values()])
    reads, writes = (
        Location(sum(where for where, how in ways.items() if way in how))
        for way in ("read", "write")
    )
    return reads, writes


def memory_of(*layers: Attributes) -> tuple[Location, Location]:
    """The kinds of location that may be read, and written, when all these attributes hold."""
    reads = writes = Location.ANY
    for attributes in layers:
        limits = [each for name, each in _LEGACY.items() if name in attributes]
        if (text := attributes.get("memory")) is not None:
            limits.append(_memory(text))
        for may_read, may_write in limits:
            reads, writes = reads & may_read, writes & may_write
    return reads, writes


class Header(NamedTuple):
    function: Attributes = NO_ATTRIBUTES
    result: Attributes = NO_ATTRIBUTES
    parameters: Sequence[Attributes] = ()

    def annotations(self) -> Iterator[Annotation]:
        places: list[tuple[int | str, Attributes]] = [
            ("function", self.function),
            ("result", self.result),
            *enumerate(self.parameters),
        ]
        for position, attributes in places:
            for name, text in attributes.entries.items():
                yield Annotation(position, name, text)


def header_of(fn: FunctionFacts) -> Header:
    signature = fn.function.signature
    parameters = [each.attributes for each in signature.arguments]
    return Header(fn.attributes, signature.result_attributes, parameters)


class CallModel:
    """Whatever the site or the callee says holds. An intrinsic's declaration says nothing."""

    def __init__(self, fn: FunctionFacts, call: Call) -> None:
        scope, self.call, self._fn = fn.scope, call, fn
        self.name = call.callee_name or ""
        """Empty for an indirect call or inline assembly."""
        known = lookup(self.name) if self.name.startswith(("@llvm.", '@"llvm.')) else None
        self.known = known
        self.intrinsic = known.name if known else ""
        """Without type suffixes, such as `llvm.smin`."""
        passed = [each.attributes for each in call.operands]
        self.site = Header(scope.expand(call.attributes), call.result_attributes, passed)
        self.callee = Header()
        if known:
            self.callee = Header(
                known.attributes, known.result_attributes, known.parameter_attributes
            )
        elif self.name and (signature := scope.signature(self.name)):
            declared = [each.type for each in signature.arguments]
            given = [each.type for each in call.operands]
            fits = declared == (given[: len(declared)] if signature.variadic else given)
            if fits and signature.result == call.type:  # Else its header is about other values.
                parameters = [each.attributes for each in signature.arguments]
                attributes = scope.expand(signature.attributes)
                self.callee = Header(attributes, signature.result_attributes, parameters)

    def has(self, name: str) -> bool:
        """A function attribute."""
        return name in self.site.function or name in self.callee.function

    def result_has(self, name: str) -> bool:
        return name in self.site.result or name in self.callee.result

    def of_parameter(self, at: int) -> list[Attributes]:
        return [self.site.parameters[at], *self.callee.parameters[at : at + 1]]

    def parameter_has(self, at: int, *names: str) -> bool:
        return any(name in each for each in self.of_parameter(at) for name in names)

    def parameter_promises(self, at: int) -> tuple[Promise, ...]:
        return _ordered(map(promises.of_attributes, self.of_parameter(at)))

    @property
    def result_promises(self) -> tuple[Promise, ...]:
        said = [promises.of_attributes(each.result) for each in (self.site, self.callee)]
        if self.call.metadata:
            said.append(promises.of_metadata(self._fn.scope, self.call))
        return _ordered(iter(said))

    @property
    def has_body(self) -> bool:
        return bool(self.name) and self._fn.scope.has_body(self.name)

    @cached_property
    def is_library(self) -> bool:
        """A function of the C library, which the compiler is allowed to know."""
        if self.name not in library.FUNCTIONS or self.has_body:
            return False
        said = (self.site.function, self.callee.function, self._fn.attributes)
        names = ("nobuiltin", '"no-builtins"', f'"no-builtin-{self.name[1:]}"')
        return "builtin" in self.site.function or not any(n in e for e in said for n in names)

    @cached_property
    def effects(self) -> Effects:
        call, is_convergent = self.call, self.has("convergent")
        tags = {each.tag for each in call.bundles}
        if tags - {"convergencectrl"} and self.intrinsic != "llvm.assume":
            return Effects(is_convergent=is_convergent)
        reads, writes = memory_of(self.site.function, self.callee.function)
        if self.intrinsic == "llvm.prefetch":
            reads = writes = Location.INACCESSIBLE  # LangRef: it has no effect on the program.
        if any(self.parameter_has(at, "byval") for at in range(len(call.operands))):
            reads = Location.ANY
        callee = call.callee.value
        if isinstance(callee, InlineAsm) and "sideeffect" in callee.flags:
            writes |= Location.INACCESSIBLE
        returns = call.opcode == "call" and self.has("willreturn") and self.has("nounwind")
        may_free = self.intrinsic in _FREEING or not (self.has("nofree") and self.has("nosync"))
        return Effects(
            reads,
            writes,
            returns and not self.has("noreturn"),
            "speculatable" in self.callee.function,
            is_convergent,
            may_free and bool(writes & ~Location.INACCESSIBLE),
        )

    def captured(self) -> list[Operand]:
        """The operands through which memory may still be reached once the call has returned."""
        kept = [
            each
            for at, each in enumerate(self.call.operands)
            if not any(
                "nocapture" in said
                or "provenance" not in said.entries.get("captures", "provenance")
                for said in self.of_parameter(at)
            )
        ]
        return kept + [each for bundle in self.call.bundles for each in bundle.operands]

    @cached_property
    def claims(self) -> frozenset[Annotation]:
        """What the site says that the callee does not, and that is UB if it is false."""
        own = {each for each in self.site.annotations() if _is_claim(each)}
        if own and memory_of(self.site.function, self.callee.function) == memory_of(
            self.callee.function
        ):
            own = {e for e in own if e.position != "function" or e.name not in MEMORY_ATTRIBUTES}
        if "tail" in self.call.flags and not self.intrinsic and not self.effects.is_pure:
            own.add(Annotation("function", "tail", ""))
        if self.site.function.groups and self._fn.scope.is_fragment:
            own.add(Annotation("function", " ".join(self.site.function.groups), ""))
        return frozenset(own.difference(self.callee.annotations()) if own else ())

    @cached_property
    def behaviour(self) -> frozenset[Annotation]:
        """The annotations that a twin must have too."""
        return frozenset(
            each
            for header in (self.site, self.callee)
            for each in header.annotations()
            if not of_attribute(each.name).may_be_dropped
        )

    @cached_property
    def identity(self) -> Hashable:
        """Equal for calls that do the same when their operands and memory are the same."""
        call, callee = self.call, self.call.callee.value
        assembly = isinstance(callee, InlineAsm) and (callee.text, callee.constraints, callee.flags)
        return (
            call.opcode,
            assembly or self.intrinsic or self.name,
            call.type,
            "musttail" in call.flags,
            self.behaviour,
            tuple(each.type for each in call.operands),
            tuple((each.tag, tuple(e.type for e in each.operands)) for each in call.bundles),
            tuple(
                self._content(each) for each in call.operands if isinstance(each.value, Metadata)
            ),
        )

    def _content(self, operand: Operand) -> Hashable:
        if isinstance(operand.value, MetadataRef):
            return promises.content(self._fn.scope, operand.value)
        return self._fn.function.source(operand.span)


def _is_claim(annotation: Annotation) -> bool:
    return of_attribute(annotation.name) in (Meaning.EFFECT, Meaning.CLAIM)


def _ordered(groups: Iterator[tuple[Promise, ...]]) -> tuple[Promise, ...]:
    joined = dict.fromkeys(each for group in groups for each in group)
    return tuple(sorted(joined, key=lambda each: each.kind.makes_ub))


def call_model(fn: FunctionFacts, call: Call) -> CallModel:
    models = fn.derive(_no_models)
    return models.get(call) or models.setdefault(call, CallModel(fn, call))


def _no_models(_: FunctionFacts) -> dict[Call, CallModel]:
    return {}


def identity(fn: FunctionFacts, instruction: Instruction) -> Hashable:
    """Everything about an instruction but its operands' values, its labels and its metadata."""
    if isinstance(instruction, Call):
        return call_model(fn, instruction).identity
    text, pieces = fn.function.text, []
    at = instruction.name_end or instruction.start
    for operand in sorted([*instruction.operands, *instruction.targets], key=lambda o: o.start):
        pieces.append(text[at : operand.start])
        at = operand.end
    pieces.append(text[at : instruction.end].partition(", !")[0])
    return " ".join("_".join(pieces).split()).removeprefix("= ")
