"""Nothing raises, whatever has been typed."""

import contextlib
import re

from convergence.shapes import OURS_ALONE, seeded
from lanelens import Snapshot
from lanelens.convergence import ANALYSIS
from lanelens.core.analysis import GraphRequest, RequestError
from lanelens.core.dot import write_dot
from support.cases import CASES, EXAMPLES

FOLDERS = CASES / "convergence", CASES / "gpu", EXAMPLES / "convergence"
FILES = sorted(path for folder in FOLDERS for path in folder.glob("*.ll"))


def mutated(rng, text):
    pieces = re.findall(r"[%@]?[\w.]+|\s+|.", re.sub(r"(?m)^;.*\n", "", text))
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(pieces))
        peers = [each for each in pieces if each[:1] == pieces[at][:1]]
        pieces[at] = rng.choice(["", rng.choice(pieces), rng.choice(peers), rng.choice(peers)])
    lines = "".join(pieces).split("\n")
    if rng.random() < 0.5:
        lines.insert(rng.randrange(len(lines)), lines.pop(rng.randrange(len(lines))))
    text = "\n".join(lines)
    return text[: rng.randrange(len(text))] if rng.random() < 0.15 else text


def ask_everything(text):
    """Returns how many answers there were."""
    subject, answers = Snapshot(text, OURS_ALONE), 0
    assert not [each for each in subject.findings() if each.rule.startswith("internal/")], text
    for name in subject.document.index.modules[0].function_names:
        with contextlib.suppress(RequestError):
            fn = subject.subjects().require(name).fn
            spans = [fn.function.signature.span, *(each.span for each in fn.function.instructions)]
            for span in spans:
                answers += len(list(ANALYSIS.actions(fn, span)))
            for offset in (
                *(each.end - 1 for each in spans),
                *(each.start for _, each in fn.function.mentions()),
            ):
                answers += bool(ANALYSIS.explain(fn, offset))
            for kind in ANALYSIS.graphs:
                write_dot(kind.build(fn, GraphRequest()))
    return answers


def test_mutated_files():
    answers = [
        ask_everything(mutated(rng, rng.choice(FILES).read_text())) for rng in seeded(300, 4000)
    ]
    assert sum(map(bool, answers)) > len(answers) / 2
