"""Gets LLVM's verdict from a worker, and remembers it."""

import hashlib
from collections import OrderedDict
from dataclasses import dataclass
from threading import Event, Lock

from lanelens.core.findings import Problem
from lanelens.core.settings import LlvmSettings
from lanelens.ir.span import Span
from lanelens.llvm import engines, rules
from lanelens.llvm.verdict import Complaint, Parses, Question, judge
from lanelens.worker.client import Failure, Limits, call, stream

_SECONDS_PER_MEGABYTE = 2
_MEMORY_PER_BYTE = 60


@dataclass(frozen=True, slots=True)
class Verdict:
    parses: bool | None
    """None if LLVM never got as far as saying."""
    complaints: tuple[Complaint, ...] = ()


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
    parses, complaints = None, []
    limits = limits_for(question.text, settings)
    for answer in stream(judge, question, limits=limits, cancelled=cancelled):
        if isinstance(answer, Parses):
            parses = answer.value
        elif isinstance(answer, Failure):
            message = (
                f"LLVM {answer.reason}, so this text is not verified; "
                "LaneLens's own checks still apply, and the next edit tries again"
            )
            complaints.append(Complaint(rules.UNAVAILABLE.id, Problem(Span(0, 0), message)))
        else:
            complaints.append(answer)
    return Verdict(parses, tuple(complaints))


def llvm_version(settings: LlvmSettings) -> str | None:
    """That of the LLVM that judges, or None if it cannot be run."""
    version = call(engines.version, settings.assembler, limits=limits_for("", settings))
    return None if isinstance(version, Failure) else version
