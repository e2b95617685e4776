"""The findings of one version, worked out a piece at a time.

Four lists run parallel to the document's chunks: what our rules found, what LLVM found, what of
both is shown, and LLVM's ruling on the module that a chunk begins. An edit splices the lists and
marks everything unconfirmed. Unconfirmed results stay on show, so nothing blinks; `advance` then
confirms each one from what it read, or works it out again.

Each version has lists of its own, so a thread still busy with an old version does no harm.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from threading import Event, RLock, Thread
from typing import Any

from lanelens.core.analysis import Lens
from lanelens.core.findings import Anchor, Note, Problem
from lanelens.core.world import World
from lanelens.ir.chunks import Chunk
from lanelens.ir.document import Document, Splice
from lanelens.ir.sections import Section, SectionKind, dump_end
from lanelens.ir.span import Span
from lanelens.llvm import rules as llvm_rules
from lanelens.llvm.client import Verdict, Verdicts
from lanelens.llvm.verdict import Complaint, Question
from lanelens.snapshot.outcome import Outcome, Raised, analyse
from lanelens.snapshot.registry import RULES
from lanelens.snapshot.shown import Shown, select
from lanelens.worker.jobs import Job

_MAX_URGENT = 64
_SMALL_FILE_CHUNKS = 64


@dataclass(frozen=True, slots=True)
class _Ruling:
    chunks: list[Chunk]
    kind: SectionKind
    parses: bool | None
    is_final: bool
    """False if LLVM failed to parse before we knew which functions to spare it."""
    is_transient: bool
    """LLVM gave no verdict, through no fault of the text. The next version asks again."""


class Checker:
    def __init__(self, world: World, verdicts: Verdicts) -> None:
        count = len(world.document.chunks)
        self.world = world
        self.shown: list[tuple[Shown, ...]] = [()] * count
        self._verdicts = verdicts
        self._outcomes: list[Outcome | None] = [None] * count
        self._from_llvm: list[tuple[Raised, ...]] = [()] * count
        self._rulings: list[_Ruling | None] = [None] * count
        self._confirmed = bytearray(count)
        self._current_rulings: dict[int, _Ruling | None] = {}
        self._lock = RLock()
        self._edited: list[int] = []
        """Chunks that edits have made and that are not analysed yet, the latest first."""

    def unconfirmed(self, world: World) -> "Checker":
        """With the results so far, each of which has yet to hold in another world."""
        checker = Checker(world, self._verdicts)
        world.jobs.forget_transient()
        with self._lock:
            checker.shown, checker._from_llvm = self.shown.copy(), self._from_llvm.copy()
            checker._outcomes, checker._rulings = self._outcomes.copy(), self._rulings.copy()
        return checker

    def edited(self, document: Document, splice: Splice, span: Span, length: int) -> "Checker":
        """For `document`, in which `length` characters have replaced `span`."""
        checker = self.unconfirmed(replace(self.world, document=document))
        changed = slice(splice.first, splice.first + splice.removed)
        moved = checker._from_llvm[changed]
        checker.shown[changed] = checker._from_llvm[changed] = [()] * splice.added
        checker._outcomes[changed] = checker._rulings[changed] = [None] * splice.added
        growth = splice.added - splice.removed
        checker._edited = list(range(splice.first, splice.first + splice.added)) + [
            index if index < changed.start else index + growth
            for index in self._edited[:_MAX_URGENT]
            if not self._confirmed[index] and not changed.start <= index < changed.stop
        ]
        for index, complaints in enumerate(moved, splice.first):
            for rule, problem in complaints:
                place = problem.span.shifted(self.world.document.starts[index])
                if place.start > span.end:
                    place = place.shifted(length - (span.end - span.start))
                elif place.end >= span.start:
                    continue
                checker._add(Complaint(rule.id, Problem(place, problem.message)), 0)
        return checker

    @property
    def confirmed_share(self) -> float:
        return self._confirmed.count(1) / len(self._confirmed)

    def confirm(self, index: int, *, waits: bool = False) -> bool:
        """Brings one chunk up to date. True if its findings or lenses have changed."""
        world = replace(self.world, waits=True) if waits else self.world
        section = world.document.index.section_of(index)
        outcome = self._outcomes[index]
        if outcome is None or not outcome.reads.still_hold(world, section):
            chunk = world.document.chunks[index]
            outcome = analyse(world, section, chunk, llvm_parses=self._parses(section))
        with self._lock:
            before, self._outcomes[index] = self._outcomes[index], outcome
            self._confirmed[index] = 1
            return self._show(index, section) or outcome.lenses != (before.lenses if before else [])

    def confirm_edited(self, seconds: float) -> None:
        """What the user is looking at. In a small file, what depends on it too."""
        deadline, count = time.monotonic() + seconds, len(self._confirmed)
        for index in self._edited[:_MAX_URGENT] + list(
            range(count if count <= _SMALL_FILE_CHUNKS else 0)
        ):
            if not self._confirmed[index]:
                self.confirm(index)
                if time.monotonic() > deadline:
                    return

    def advance(self, seconds: float, cancelled: Event, near: int = 0) -> tuple[bool, bool]:
        """Confirms chunks from `near` on for a while. Returns (changed, finished)."""
        deadline, changed = time.monotonic() + seconds, False
        while (index := self._confirmed.find(0, near)) >= 0 or (
            index := self._confirmed.find(0)
        ) >= 0:
            changed |= self.confirm(index)
            near = index
            if cancelled.is_set() or time.monotonic() > deadline:
                return changed, 0 not in self._confirmed
        return changed, True

    def finish(self) -> None:
        """Everything, waiting for the worker. LLVM goes first: what it accepts needs no parse."""
        for section, module in enumerate(self.world.document.index.modules):
            if len(module.section.chunks) > _SMALL_FILE_CHUNKS:  # Indexing fills the wait for LLVM.
                Thread(target=module.prepare, daemon=True).start()
            self.ask_llvm(section)
            for index in module.section.chunks:
                self.confirm(index, waits=True)
            self.ask_llvm(section)

    def awaited_jobs(self) -> Iterator[tuple[int, Job[Any]]]:
        """The slow work that chunks have handed to the worker."""
        for index, outcome in enumerate(self._outcomes):
            if outcome and self._confirmed[index]:
                yield from ((index, job) for job in outcome.reads.awaited)

    def run_job(self, job: Job[Any], cancelled: Event) -> None:
        """Waits for one of `awaited_jobs`. Its chunk is then due to be confirmed again."""
        self.world.jobs.run(job, cancelled)

    def unjudged_sections(self, near: int) -> list[int]:
        """The modules that lack LLVM's last word, nearest to an offset first."""
        document = self.world.document
        here = document.index.section_of(document.chunk_at(near))
        rulings = map(self._ruling, range(len(document.index.modules)))
        lacking = [n for n, ruling in enumerate(rulings) if not (ruling and ruling.is_final)]
        return sorted(lacking, key=lambda number: abs(number - here))

    def ask_llvm(self, number: int, cancelled: Event | None = None) -> bool:
        """Gets LLVM's verdict on one module if it is missing. True if what is shown has changed."""
        document, settings = self.world.document, self.world.settings.llvm
        section = document.index.modules[number].section
        first, stop = section.chunks.start, section.chunks.stop
        is_read = self._confirmed.find(0, first, stop) < 0
        ruling = self._ruling(number)
        if ruling and (ruling.is_final or not is_read):
            return False
        verdict = Verdict(None)
        if settings.verify and section.kind is not SectionKind.OTHER:
            verdict = self._verdicts.get(self._question(section, is_read), settings, cancelled)
        chunks, is_final = document.chunks[first:stop], is_read or verdict.parses is not False
        ruling = _Ruling(chunks, section.kind, verdict.parses, is_final, verdict.is_transient)
        with self._lock:
            self._rulings[first] = self._current_rulings[number] = ruling
            if not ruling.is_final:
                return False
            self._from_llvm[first:stop] = [()] * (stop - first)
            is_unreadable = any(each and each.is_unreadable for each in self._outcomes[first:stop])
            for complaint in verdict.complaints:
                # After a fault outside a body, whatever LLVM trips over is that fault's doing.
                if not (is_unreadable and complaint.rule == llvm_rules.PARSE.id):
                    self._add(complaint, document.starts[first])
            busy = (n for n in section.chunks if self.shown[n] or self._from_llvm[n])
            return sum(self._show(index, number) for index in busy) > 0

    def lenses(self) -> Iterator[Lens]:
        """Those known now, with spans that count from the file."""
        for start, outcome in zip(self.world.document.starts, self._outcomes, strict=False):
            for lens in outcome.lenses if outcome else ():
                yield replace(lens, span=lens.span.shifted(start))

    def with_findings(self) -> list[int]:
        return list(compress(range(len(self.shown)), self.shown))

    def _question(self, section: Section, is_read: bool) -> Question:
        document = self.world.document
        base = document.starts[section.chunks.start]
        pieces = [_for_llvm(document.chunks[index], section) for index in section.chunks]
        if section.is_dump:
            pieces[-1] = pieces[-1][: dump_end(document.chunks[section.chunks[-1]])]
        broken = tuple(
            body.shifted(document.starts[index] - base)
            for index in section.chunks
            if (outcome := self._outcomes[index])
            for body in outcome.broken_bodies
        )
        return Question(
            "".join(pieces),
            section.kind is SectionKind.FRAGMENT,
            self.world.settings.llvm.assembler,
            broken if is_read else None,
        )

    def _ruling(self, number: int) -> _Ruling | None:
        if number not in self._current_rulings:
            document = self.world.document
            section = document.index.modules[number].section
            first, stop = section.chunks.start, section.chunks.stop
            ruling = self._rulings[first]
            holds = (
                ruling
                and not ruling.is_transient
                and ruling.kind is section.kind
                and ruling.chunks == document.chunks[first:stop]
            )
            self._current_rulings.setdefault(number, ruling if holds else None)
        return self._current_rulings[number]

    def _parses(self, section: int) -> bool:
        ruling = self._ruling(section)
        return bool(ruling and ruling.parses)

    def _show(self, index: int, section: int) -> bool:
        before = self.shown[index]
        self.shown[index] = select(
            self.world.document.chunks[index],
            self._outcomes[index],
            self._from_llvm[index],
            self.world.settings,
            llvm_parses=self._parses(section),
        )
        return self.shown[index] != before

    def _add(self, complaint: Complaint, base: int) -> None:
        """Files a complaint, whose spans count from `base`, under the chunk that holds it."""
        document, problem = self.world.document, complaint.problem
        index = document.chunk_at(base + problem.span.start)
        notes = []
        for note in problem.notes:
            holder = document.chunk_at(base + note.span.start)
            names = [each.name for each in document.chunks[holder].definitions if each.name]
            if holder == index or names:
                span = note.span.shifted(base - document.starts[holder])
                notes.append(
                    Note(span, note.message, None if holder == index else Anchor(names[0]))
                )
        span = problem.span.shifted(base - document.starts[index])
        raised = Raised(RULES[complaint.rule], Problem(span, problem.message, tuple(notes)))
        self._from_llvm[index] += (raised,)


def _for_llvm(chunk: Chunk, section: Section) -> str:
    """The chunk's text, with spaces for what is no IR: a banner, or a byte-order mark."""
    start = chunk.ir_start
    if section.kind is SectionKind.FRAGMENT:
        start = chunk.definitions[0].start if chunk.definitions else len(chunk.text)
    return " " * start + chunk.text[start:] if start else chunk.text
