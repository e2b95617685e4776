"""Turns what the parser found in one entity into problems, and checks its module-level names."""

from collections.abc import Iterator

from lanelens.core.findings import Anchor, Note, Problem
from lanelens.core.rules import Rule
from lanelens.core.world import Reads, World
from lanelens.ir.chunks import Chunk, Definition
from lanelens.ir.entities import Function
from lanelens.ir.module import Module
from lanelens.ir.names import is_numbered, nearest
from lanelens.ir.parser import FaultKind, Parsed
from lanelens.ir.sections import SectionKind
from lanelens.ir.span import Span
from lanelens.syntax import rules

_RULES = {
    FaultKind.UNEXPECTED: rules.UNEXPECTED_TEXT,
    FaultKind.UNDEFINED: rules.UNDEFINED_NAME,
    FaultKind.REPEATED: rules.REPEATED_NAME,
    FaultKind.MISNUMBERED: rules.VALUE_NUMBER,
    FaultKind.UNTERMINATED: rules.MISSING_TERMINATOR,
    FaultKind.TOO_DEEP: rules.NESTING,
}
_KINDS = {"@": "global", "%": "type", "$": "comdat", "!": "metadata"}
_WAYS_OUT = {"@": "; add a 'declare' or a definition", "%": "; add a '= type' line above its uses"}


class SyntaxCheck:
    """Of one chunk."""

    def __init__(self, world: World, section: int, chunk: Chunk, reads: Reads) -> None:
        self._world, self._section, self._chunk, self._reads = world, section, chunk, reads
        self._module = world.document.module(section)
        self._repeated = reads.ask(world, section, 0, _repeated_names)
        self._present: set[str] = set()

    def problems(
        self, parsed: Parsed, definition: Definition | None
    ) -> Iterator[tuple[Rule, Problem]]:
        section = self._module.section
        function = parsed.entity if isinstance(parsed.entity, Function) else None
        for fault in parsed.faults:
            # A dump shares its stream with the compiler's other output.
            if not section.is_dump or (function and fault.span.start < function.span.end):
                notes = tuple(Note(*note) for note in fault.notes)
                yield _RULES[fault.kind], Problem(fault.span, fault.message, notes)
        if section.kind is SectionKind.MODULE:
            yield from self._undefined(parsed)
            if definition and definition.name in self._repeated:
                yield from self._repeat(definition)

    def finish(self) -> None:
        self._reads.note_present(self._present)

    def _undefined(self, parsed: Parsed) -> Iterator[tuple[Rule, Problem]]:
        symbols = self._module.index.symbols
        missing: dict[str, list[Span]] = {}
        for name, start, end in parsed.references:
            if name in symbols:
                self._present.add(name)
            # LLVM declares intrinsics itself, and reads an undefined group as an empty one.
            elif not name.startswith(("@llvm.", "#")):
                missing.setdefault(name, []).append(Span(start, end))
        for name, (first, *others) in missing.items():
            hint = self._reads.ask(self._world, self._section, 0, _hint, name)
            message = f"{_KINDS[name[0]]} '{name}' is not defined in this module{hint}"
            notes = tuple(Note(span, "also used here") for span in others)
            yield rules.UNDEFINED_NAME, Problem(first, message, notes)

    def _repeat(self, definition: Definition) -> Iterator[tuple[Rule, Problem]]:
        name = definition.name
        # Named metadata and attribute groups add up, and the last `target` line wins.
        if name[0] not in _KINDS or (name[0] == "!" and not is_numbered(name)):
            return
        first = self._reads.ask(self._world, self._section, 0, _first_definition, name)
        if first and first != (self._chunk, definition):
            note = Note(first[1].name_span, "first defined here", Anchor(name))
            message = f"'{name}' is already defined in this module; rename or remove one of the two"
            yield rules.REPEATED_NAME, Problem(definition.name_span, message, (note,))


def _repeated_names(_: World, module: Module | None) -> frozenset[str]:
    return module.index.repeated if module else frozenset()


def _first_definition(
    _: World, module: Module | None, name: str
) -> tuple[Chunk, Definition] | None:
    site = module.find(name) if module else None
    return site and (site.chunk, site.definition)


def _hint(_: World, module: Module | None, name: str) -> str | None:
    """None once the name is defined."""
    if module is None or name in module.index.symbols:
        return None
    if is_numbered(name):
        return ""
    near = nearest(name, module.index.lookalikes(name))
    return f"; did you mean '{near}'?" if near else _WAYS_OUT.get(name[0], "")
