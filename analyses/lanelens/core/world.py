"""Everything outside a function that its analysis may look at, and the record of what it did.

A result stays valid while each question that its analysis asked would get the same answer. So
`Reads` keeps the questions with their answers, and asks them again of the next version.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from threading import Event
from typing import Any, TypeVar

from lanelens.core.settings import Settings
from lanelens.ir.document import Document
from lanelens.ir.module import Module
from lanelens.worker.jobs import Job, JobResults

Answer = TypeVar("Answer")
Hop = int | None
"""How many sections back a module is. None means the baseline file."""


@dataclass(frozen=True, slots=True)
class World:
    document: Document
    settings: Settings
    jobs: JobResults
    baseline: Document | None = None
    waits: bool = False
    """Whether an analysis that hands work to the worker waits for it."""
    cancelled: Event | None = None
    """Ends such a wait, and the analysis too."""
    baseline_name: str = ""
    """What messages call the baseline file, if it has a name."""

    def module(self, section: int, hop: Hop = 0) -> Module | None:
        if hop is None:
            return self.baseline.module(0) if self.baseline else None
        return self.document.module(section - hop) if hop <= section else None


@dataclass(slots=True)
class Reads:
    answers: dict[tuple[Callable[..., Any], Hop, tuple[Hashable, ...]], object] = field(
        default_factory=dict
    )
    present: tuple[str, ...] = ()
    """Names that were found defined. They are many, and cheaper to hold this way."""
    checked_in: object = None
    """The identity of the last index in which they all were."""
    awaited: list[Job[Any]] = field(default_factory=list)

    def ask(
        self,
        world: World,
        section: int,
        hop: Hop,
        question: Callable[..., Answer],
        *about: Hashable,
    ) -> Answer:
        answer = question(world, world.module(section, hop), *about)
        self.answers[question, hop, about] = answer
        return answer

    def note_present(self, names: Iterable[str]) -> None:
        self.present = tuple({*self.present, *names})

    def still_hold(self, world: World, section: int) -> bool:
        if self.awaited and (world.waits or any(map(world.jobs.is_done, self.awaited))):
            return False
        index = world.document.index.modules[section]
        if self.checked_in is not index.identity:
            if not all(map(index.symbols.__contains__, self.present)):
                return False
            self.checked_in = index.identity
        return all(
            question(world, world.module(section, hop), *about) == answer
            for (question, hop, about), answer in self.answers.items()
        )
