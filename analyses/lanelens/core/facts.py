"""How an analysis sees one function and, through its scope, the module around it."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import Any, TypeVar, cast

from lanelens.core.findings import Anchor, Note
from lanelens.core.settings import Settings
from lanelens.core.world import Hop, Reads, World
from lanelens.ir.attributes import NO_ATTRIBUTES, Attributes
from lanelens.ir.chunks import TRIPLE
from lanelens.ir.entities import (
    AttributeGroup,
    Entity,
    Function,
    GlobalVariable,
    MetadataDefinition,
    Signature,
)
from lanelens.ir.instructions import Call, Instruction
from lanelens.ir.layout import DataLayout
from lanelens.ir.metadata import Metadata, MetadataRef
from lanelens.ir.module import Module
from lanelens.ir.parser import Parsed, parse
from lanelens.ir.sections import SectionKind
from lanelens.ir.span import Span
from lanelens.ir.target import Target, target_of_commands
from lanelens.worker.client import CancelledError, Failure
from lanelens.worker.jobs import Job, is_transient

Result = TypeVar("Result")
Kind = TypeVar("Kind", bound=Instruction)


class Scope:
    """The module, as far as an analysis may see it.

    Every answer is recorded, and the function is analysed again when one of them changes. So ask
    only for what is needed: `signature` rather than `function`, one name rather than all.
    """

    def __init__(self, world: World, section: int, reads: Reads, hop: Hop = 0) -> None:
        module = world.module(section, hop)
        assert module is not None
        self._world, self._section, self._reads, self._hop = world, section, reads, hop
        self._module = module
        self._functions: dict[str, FunctionFacts | None] = {}
        self._signatures: dict[str, Signature | None] = {}
        self._groups: dict[str, Entity | None] = {}
        self._others: dict[Hop, Scope] = {}
        self.ask(_setting)
        self._types = module.index.types
        self.banner = module.section.banner
        self.is_fragment = module.section.kind is SectionKind.FRAGMENT
        """True in a dump of functions alone, where what is not defined is simply not shown."""

    def ask(self, question: Callable[..., Result], *about: Hashable) -> Result:
        """Calls `question(world, module, *about)`, a top-level function, and records the answer.

        Answers are compared with `==`. On a later version the module may be None.
        """
        self.check_cancelled()
        return self._reads.ask(self._world, self._section, self._hop, question, *about)

    def check_cancelled(self) -> None:
        """Raises `CancelledError` if nobody wants the answer any more. Long loops call it."""
        if self._world.cancelled and self._world.cancelled.is_set():
            raise CancelledError

    @property
    def baseline_name(self) -> str:
        return self.ask(_baseline_name) or "the scalar file"

    @property
    def settings(self) -> Settings:
        return self._world.settings

    @property
    def layout(self) -> DataLayout:
        return self._types.layout

    @cached_property
    def target(self) -> Target:
        """The module's triple, else that of the first `RUN:` line, else the setting."""
        setting = self.settings.target
        return (
            Target(self._types.string(TRIPLE))
            .filled_from(target_of_commands(self.run_commands))
            .filled_from(Target(setting.triple, setting.cpu, setting.features))
        )

    @property
    def run_commands(self) -> tuple[str, ...]:
        return self.ask(_run_commands)

    @property
    def directives(self) -> tuple[str, ...]:
        """What follows each `; lanelens:` in the module, `ignore` aside."""
        return self.ask(_directives)

    def has_body(self, name: str) -> bool:
        return self.ask(_has_body, name)

    def signature(self, name: str) -> Signature | None:
        """The header of a declared or defined function."""
        if name not in self._signatures:
            self.ask(_header_text, name)
            site = self._module.find(name)
            self._signatures[name] = self._module.signature(site) if site else None
        return self._signatures[name]

    def function(self, name: str) -> "FunctionFacts | None":
        """A function with a body and a readable header."""
        if name not in self._functions:
            entity = self._entity(name)
            is_usable = isinstance(entity, Function) and entity.has_valid_header
            facts = FunctionFacts(cast("Function", entity), self) if is_usable else None
            self._functions[name] = facts
        return self._functions[name]

    def variable(self, name: str) -> GlobalVariable | None:
        entity = None if self.has_body(name) else self._entity(name)
        return entity if isinstance(entity, GlobalVariable) else None

    def metadata(self, node: Metadata | None) -> Metadata | None:
        """Follows `!12` to its node; anything else is returned as it is."""
        if not isinstance(node, MetadataRef):
            return node
        entity = self._entity(node.name)
        return entity.node if isinstance(entity, MetadataDefinition) else None

    def source(self, name: str) -> str | None:
        """The text of any top-level entity, up to the next one."""
        text = self.ask(_entity_text, name)
        return text and text[1]

    def expand(self, attributes: Attributes) -> Attributes:
        """With each `#N` merged in. Groups that are missing or unreadable stay in `groups`."""
        if not attributes.groups:
            return attributes
        entries, missing = dict(attributes.entries), []
        for name in attributes.groups:
            if name not in self._groups:
                self._groups[name] = self._entity(name)
            if isinstance(group := self._groups[name], AttributeGroup):
                entries |= group.attributes.entries
            else:
                missing.append(name)
        return Attributes(entries, tuple(missing))

    def callee_attributes(self, call: Call) -> Attributes:
        """The function attributes written on a direct callee, expanded."""
        signature = self.signature(call.callee_name) if call.callee_name else None
        return self.expand(signature.attributes) if signature else NO_ATTRIBUTES

    def note(self, name: str, span: Span, message: str = "") -> Note:
        """A place within the entity called `name`."""
        return Note(span, message, Anchor(name, self._hop))

    def parse(self, text: str) -> Parsed:
        """Reads one entity from text that is not in the file, with the module's named types."""
        return parse(text, Span(0, len(text)), self._types)

    def earlier(self, sections: int) -> "Scope | None":
        """The module that many sections before this one, in a pass dump."""
        return None if self._hop is None else self._other(self._hop + sections)

    def baseline(self) -> "Scope | None":
        """The module of the scalar file that this file is compared with."""
        return self._other(None)

    def offload(self, job: Job[Result]) -> Result | Failure | None:
        """The result of slow work, which the worker does once typing pauses.

        None until then; the function is analysed again when the result is there.
        """
        jobs = self._world.jobs
        if self._world.waits:
            return jobs.run(job, self._world.cancelled)
        result = jobs.result(job)
        if result is None:
            self._reads.awaited.append(job)
        elif is_transient(result):
            self.ask(_job_result, job)
        return result

    def _other(self, hop: Hop) -> "Scope | None":
        if hop not in self._others:
            if self._reads.ask(self._world, self._section, hop, _setting) is None:
                return None
            self._others[hop] = Scope(self._world, self._section, self._reads, hop)
        return self._others[hop]

    def _entity(self, name: str) -> Entity | None:
        self.ask(_entity_text, name)
        site = self._module.find(name)
        return self._module.entity(site).entity if site else None


class FunctionFacts:
    """One function, its scope, and what the rules have worked out about it so far.

    The function may be half typed (`function.has_errors`) or ill-typed, since rules run on every
    keystroke and before LLVM has judged. Its header is always readable.
    """

    def __init__(self, function: Function, scope: Scope, *, is_subject: bool = False) -> None:
        self.function = function
        self.scope = scope
        self._is_subject = is_subject
        self._derived: dict[Callable[[FunctionFacts], Any], Any] = {}

    @cached_property
    def attributes(self) -> Attributes:
        return self.scope.expand(self.function.signature.attributes)

    def instructions(self, kind: type[Kind]) -> Iterator[Kind]:
        return (each for each in self.function.instructions if isinstance(each, kind))

    def derive(self, compute: Callable[["FunctionFacts"], Result]) -> Result:
        """`compute(self)`, worked out once however many rules ask."""
        self.scope.check_cancelled()
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        return cast("Result", self._derived[compute])

    def note(self, span: Span, message: str = "") -> Note:
        """A place in this function, for a finding in this one or in any other."""
        if self._is_subject:
            return Note(span, message)
        return self.scope.note(self.function.name, span, message)


def _setting(_: World, module: Module | None) -> object:
    return module and (module.index.types, module.section.kind, module.section.banner)


def _baseline_name(world: World, _: Module | None) -> str:
    return world.baseline_name


def _job_result(world: World, _: Module | None, job: Job[Any]) -> object:
    return world.jobs.result(job)


def _run_commands(world: World, _: Module | None) -> tuple[str, ...]:
    return world.document.index.run_commands


def _directives(_: World, module: Module | None) -> tuple[str, ...]:
    texts = module.index.directives if module else ()
    return tuple(text for text in texts if not text.startswith("ignore"))


def _has_body(_: World, module: Module | None, name: str) -> bool:
    site = module.find(name) if module else None
    return site is not None and site.definition.has_body


def _header_text(_: World, module: Module | None, name: str) -> str | None:
    site = module.find(name) if module else None
    return site and site.chunk.text[: site.header_end]


def _entity_text(_: World, module: Module | None, name: str) -> tuple[int, str] | None:
    """With its offset, since spans into the entity count from its chunk."""
    site = module.find(name) if module else None
    return site and (site.definition.start, site.chunk.text[slice(*site.definition.span)])
