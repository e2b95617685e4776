"""Gets LLVM's verdict from a worker, and remembers it."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from threading import Event, Lock

from lanelens.core.findings import Problem
from lanelens.core.settings import LlvmSettings
from lanelens.ir.span import Span
from lanelens.llvm import engines, rules, signatures
from lanelens.llvm.verdict import Complaint, Parses, Question, judge
from lanelens.worker.client import Failure, Limits, call, stream

_SECONDS_PER_MEGABYTE = 2
_MEMORY_PER_BYTE = 60
_MAX_ABORTS = 20
"""Each costs a new worker."""
_UPGRADE_BUG = "New->getType() == getType()"
"""Fails on valid older forms whose result has since changed, such as that of `llvm.coro.end`."""


@dataclass(frozen=True, slots=True)
class Verdict:
    parses: bool | None
    """None if LLVM never got as far as saying."""
    complaints: tuple[Complaint, ...] = ()
    is_transient: bool = False
    """LLVM gave up through no fault of the text."""


class Verdicts:
    """Failures are remembered too, so text that killed LLVM is not sent again."""

    _CAPACITY = 64

    def __init__(self) -> None:
        self._known: OrderedDict[object, Verdict] = OrderedDict()
        self._lock = Lock()

    def get(self, question: Question, settings: LlvmSettings, cancelled: Event | None) -> Verdict:
        digest = hashlib.sha1(question.text.encode(errors="surrogatepass"), usedforsecurity=False)
        of_text = (digest.digest(), question.is_fragment, settings)
        of_question = (of_text, question.broken_bodies)
        verdict = self._known.get(of_text) or self._known.get(of_question)
        if verdict is None:
            verdict = _ask(question, settings, cancelled)
            if verdict.is_transient:
                return verdict
            with self._lock:
                # Broken bodies matter only once LLVM has failed to parse the text as it stands.
                self._known[of_question if verdict.parses is False else of_text] = verdict
                if len(self._known) > self._CAPACITY:
                    self._known.popitem(last=False)
        return verdict


def limits_for(text: str, settings: LlvmSettings) -> Limits:
    megabytes = len(text) >> 20
    return Limits(
        settings.timeout + _SECONDS_PER_MEGABYTE * megabytes,
        settings.memory + _MEMORY_PER_BYTE * megabytes,
    )


def _ask(question: Question, settings: LlvmSettings, cancelled: Event | None) -> Verdict:
    limits = limits_for(question.text, settings)
    answers = list(stream(judge, question, limits=limits, cancelled=cancelled))
    parses = next((each.value for each in answers if isinstance(each, Parses)), None)
    complaints = [each for each in answers if isinstance(each, Complaint)]
    failure = answers[-1]
    if not isinstance(failure, Failure):
        return Verdict(parses, tuple(complaints))
    may_be_an_intrinsic = "@llvm." in question.text and not (failure.is_transient or question.fatal)
    if may_be_an_intrinsic and (found := list(_culprits(question, limits, cancelled))):
        fatal = tuple({suspect.holder for suspect, _ in found})
        rest = _ask(replace(question, fatal=fatal), settings, cancelled)
        # That the rest parses says nothing of what LLVM was spared.
        parses = False if rest.parses is False else None
        return Verdict(parses, (*_blame(found), *rest.complaints), rest.is_transient)
    message = (
        f"LLVM {failure.reason}, so this text is not verified; "
        "LaneLens's own checks still apply, and the next edit tries again"
    )
    complaints.append(Complaint(rules.UNAVAILABLE.id, Problem(Span(0, 0), message)))
    return Verdict(parses, tuple(complaints), failure.is_transient)


def _culprits(
    question: Question, limits: Limits, cancelled: Event | None
) -> Iterator[tuple[signatures.Suspect, str]]:
    """The uses of intrinsics that LLVM does not take even alone, with what it did."""
    suspects = call(signatures.suspects, question.text, limits=limits, cancelled=cancelled)
    if isinstance(suspects, Failure):
        return
    untried = list(dict.fromkeys(each.module for each in suspects))
    fates: dict[str, str] = {}
    while untried and len(fates) < _MAX_ABORTS:
        asked = signatures.are_taken, tuple(untried), question.assembler
        for answer in stream(*asked, limits=limits, cancelled=cancelled):
            if isinstance(answer, Failure) and answer.is_transient:
                return
            module = untried.pop(0)
            if answer is not True:
                fates[module] = answer.reason if answer else "rejects it"
    yield from ((each, fates[each.module]) for each in suspects if each.module in fates)


def _blame(culprits: list[tuple[signatures.Suspect, str]]) -> Iterator[Complaint]:
    """A declaration that is at fault stands for its calls."""
    declared = {suspect.fault for suspect, _ in culprits if not suspect.is_call}
    for suspect, fate in culprits:
        if _UPGRADE_BUG in fate:
            message = f"LLVM {fate} while upgrading this, so the function is not verified"
            yield Complaint(rules.UNAVAILABLE.id, Problem(suspect.span, message))
        elif not (suspect.is_call and suspect.fault in declared):
            problem = Problem(suspect.span, f"{suspect.fault}; LLVM {fate}")
            yield Complaint(rules.INTRINSIC.id, problem)


def llvm_version(settings: LlvmSettings) -> str | None:
    """That of the LLVM that judges, or None if it cannot be run."""
    version = call(engines.version, settings.assembler, limits=limits_for("", settings))
    return None if isinstance(version, Failure) else version
