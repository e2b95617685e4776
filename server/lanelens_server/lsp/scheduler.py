"""Decides what is worked on, and when.

Each version of a file gets one run, and a newer version ends it. A run has four stages, and
publishes whenever one changes what is shown:

1. The edited function, at once.
2. Every other function, in slices, after a breath in case another keystroke is on its way.
3. LLVM's verdict, once typing pauses. The pause grows with the file, as the cost of asking does.
4. Work that analyses have handed to the worker, such as the solver.

All of it happens in threads, so the event loop is always free for requests. Stage 1 has a thread
of its own and never queues behind the rest. On a first pass stage 3 runs beside stage 2, because
what LLVM accepts need not be parsed.

Beside these, once typing and scrolling pause, the functions in sight are made ready for hover.
"""

import asyncio
import gc
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from threading import Event
from typing import Any, Protocol, TypeVar

from lanelens.ir.span import Span
from lanelens.snapshot.assists import prepare_hover
from lanelens.snapshot.checker import Checker
from lanelens.worker.client import CancelledError
from lanelens_server.lsp.progress import Progress
from lanelens_server.lsp.store import View

Result = TypeVar("Result")

_SLICE_SECONDS = 0.05
_BREATH_SECONDS = 0.02
_PAUSE_SECONDS = 0.15
_PAUSE_PER_CHARACTER = 2e-8
_PUBLISH_EVERY_SECONDS = 0.25
_IDLE_SECONDS = 2.0
_LARGE_FUNCTION = 100_000
_GRACE_SECONDS = 0.5
"""How long a stale call may go on. Most end sooner, and a new worker costs more than that."""

_log = logging.getLogger(__name__)


class Cause(Enum):
    OPENED = auto()
    EDITED = auto()
    INPUTS = auto()
    """Something besides the text has changed, so the editor will not ask again of itself."""


class Audience(Protocol):
    def publish(self, view: View) -> None: ...

    def refresh_assists(self) -> None: ...

    def begin_progress(self, title: str, cancel: Callable[[], object]) -> Progress: ...


class Scheduler:
    def __init__(self, audience: Audience) -> None:
        self.audience = audience
        self.urgent = ThreadPoolExecutor(1, "urgent")
        self.background = ThreadPoolExecutor(1, "background")
        self.waiting = ThreadPoolExecutor(4, "waiting")
        self.idle = ThreadPoolExecutor(1, "idle")
        self.last_asked = 0.0
        """When the editor last sent a request or an edit, by the monotonic clock."""
        self._runs: dict[str, _Run] = {}
        self._collection: asyncio.TimerHandle | None = None
        self._is_collection_owed = False

    def start(self, view: View, cause: Cause) -> None:
        self.stop(view.uri)
        self.last_asked = time.monotonic()
        self._runs[view.uri] = _Run(self, view, cause)

    async def edits_checked(self) -> None:
        """Waits until stage 1 is over for every edit so far."""
        await asyncio.wrap_future(self.urgent.submit(lambda: None))

    def collect_when_idle(self, *, is_owed: bool = False) -> None:
        """Parsed functions are cyclic garbage, and Python would collect it during a keystroke.

        However many ask, there is one collection. Unless it is owed, it needs enough garbage.
        """
        self._is_collection_owed |= is_owed
        if self._collection:
            self._collection.cancel()
        self._collection = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._collect)

    def _collect(self) -> None:
        if time.monotonic() < self.last_asked + _IDLE_SECONDS:
            self.collect_when_idle()
        elif self._is_collection_owed or gc.get_count()[2] >= gc.get_threshold()[2] // 3:
            self._is_collection_owed = False
            gc.collect()

    def look_at(self, view: View, span: Span) -> None:
        """Takes note of what the editor shows. Any thread may call it."""
        if (run := self._runs.get(view.uri)) and run.view.snapshot is view.snapshot:
            run.look_at(span)

    def stop(self, uri: str) -> None:
        if run := self._runs.pop(uri, None):
            run.stop()


class _Run:
    def __init__(self, scheduler: Scheduler, view: View, cause: Cause) -> None:
        self._scheduler, self.view, self._cause = scheduler, view, cause
        self._is_edit = cause is Cause.EDITED
        self._loop = asyncio.get_running_loop()
        self._stale = Event()
        self._end_workers = Event()
        self._published_at = 0.0
        self._has_news = False
        self._has_new_lenses = False
        self._sight: Span | None = None
        self._task = self._loop.create_task(self._run())

    @property
    def _checker(self) -> Checker:
        return self.view.snapshot.checker

    def stop(self) -> None:
        self._stale.set()
        self._task.cancel()
        self._loop.call_later(_GRACE_SECONDS, self._end_workers.set)

    def look_at(self, span: Span) -> None:
        self._sight = span
        self._scheduler.idle.submit(self._prepare_hover, span, time.monotonic() + _PAUSE_SECONDS)

    def _prepare_hover(self, span: Span, due: float) -> None:
        if not self._stale.wait(due - time.monotonic()) and span is self._sight:
            prepare_hover(self.view.snapshot, span, self._stale)
            gc.collect(1)  # Or the hover itself would pay for the first scan of all that is new.

    async def _run(self) -> None:
        try:
            await self._in(self._scheduler.urgent, self._at_once)
            self._publish()
            if self._cause is Cause.INPUTS:
                self._scheduler.audience.refresh_assists()
            if self._is_edit and self._edited_size() > _LARGE_FUNCTION:
                # Its last version is cyclic garbage. Left to pile up, that stalls some later edit.
                self._scheduler.urgent.submit(gc.collect)
            if self.view.snapshot.refusal is None:
                await self._the_rest()
                self._scheduler.collect_when_idle()
        except Exception:  # noqa: BLE001 - the next edit starts another run.
            _log.exception("checking %s failed", self.view.uri)

    def _edited_size(self) -> int:
        document = self.view.snapshot.document
        return len(document.chunks[document.chunk_at(self.view.focus)].text)

    def _at_once(self) -> None:
        if self.view.snapshot.refusal:
            return
        if self._is_edit:
            self._checker.confirm_edited(_SLICE_SECONDS)
        else:
            self._checker.advance(_SLICE_SECONDS, self._stale)

    async def _the_rest(self) -> None:
        await asyncio.sleep(_BREATH_SECONDS)
        if self._sight is None:
            self.look_at(Span(self.view.focus, self.view.focus))
        name = self.view.uri.rpartition("/")[2]
        with self._scheduler.audience.begin_progress(f"Checking {name}", self.stop) as progress:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._confirm_all(progress))
                group.create_task(self._ask_llvm_after_pause())
            # What LLVM could not parse is asked again, now that the broken functions are known.
            await self._ask_llvm()
            await self._run_jobs(progress)

    async def _confirm_all(self, progress: Progress) -> None:
        near, is_finished = self.view.snapshot.document.chunk_at(self.view.focus), False
        while not is_finished:
            changed, is_finished = await self._in(
                self._scheduler.background, self._checker.advance, _SLICE_SECONDS, self._stale, near
            )
            if self._note(changed, is_last=is_finished) and not is_finished:
                progress.report(f"{self._checker.confirmed_share:.0%}")

    async def _ask_llvm_after_pause(self) -> None:
        if self._cause is not Cause.OPENED:  # The user may be typing in the scalar file.
            size = len(self.view.snapshot.document)
            await asyncio.sleep(_PAUSE_SECONDS + size * _PAUSE_PER_CHARACTER)
        await self._ask_llvm()

    async def _ask_llvm(self) -> None:
        pool, ask = self._scheduler.waiting, self._checker.ask_llvm
        for section in await self._in(pool, self._checker.unjudged_sections, self.view.focus):
            self._note(await self._in(pool, ask, section, self._end_workers), is_last=False)
        self._note(False, is_last=True)

    async def _run_jobs(self, progress: Progress) -> None:
        scheduler, checker = self._scheduler, self._checker
        while awaited := list(checker.awaited_jobs()):
            near = self.view.snapshot.document.chunk_at(self.view.focus)
            awaited.sort(key=lambda each: abs(each[0] - near))
            for done, (chunk, job) in enumerate(awaited):
                progress.report(f"solving {done + 1} of {len(awaited)}")
                await self._in(scheduler.waiting, checker.run_job, job, self._end_workers)
                changed = await self._in(scheduler.background, checker.confirm, chunk)
                self._note(changed, is_last=True)

    def _note(self, changed: bool, *, is_last: bool) -> bool:
        """Publishes if there is news and it is time. True if it was time."""
        self._has_news |= changed
        self._has_new_lenses |= changed
        is_time = is_last or time.monotonic() > self._published_at + _PUBLISH_EVERY_SECONDS
        if is_time:
            self._published_at = time.monotonic()
            if self._has_news:
                self._publish()
        if is_last and self._has_new_lenses:
            self._has_new_lenses = False
            self._scheduler.audience.refresh_assists()
        return is_time

    def _publish(self) -> None:
        self._has_news, self._published_at = False, time.monotonic()
        self._scheduler.audience.publish(self.view)

    async def _in(
        self, pool: ThreadPoolExecutor, work: Callable[..., Result], *arguments: Any
    ) -> Result:
        try:
            return await self._loop.run_in_executor(pool, work, *arguments)
        except CancelledError:
            raise asyncio.CancelledError from None
