"""Half-typed and ill-typed tile code must never make the analysis fail."""

import contextlib
import os
import random
import re

from lanelens import Snapshot
from lanelens.amx import ANALYSIS
from lanelens.amx.plan.volatile import Volatile
from lanelens.core.analysis import GraphRequest, RequestError
from lanelens.core.dot import write_dot
from support.cases import CASES, EXAMPLES

ROUNDS = int(os.environ.get("LANELENS_AMX_DAMAGES", "8"))
FILES = sorted([*CASES.glob("amx*/*.ll"), *(EXAMPLES / "amx").glob("*.ll")])
TOKEN = re.compile(r"[%@][-\w.]+|-?\b\d+\b|\b(?:i\d+|ptr|x86_amx|zeroinitializer)\b|<\d+ x \w+>")
ODD = {
    "value": ["undef", "poison", "null", "0", "-1", "2000000000", "zeroinitializer", "true"],
    "type": [
        "i1",
        "i8",
        "i4096",
        "ptr",
        "x86_amx",
        "float",
        "{}",
        "<2000000000 x i32>",
        "<vscale x 4 x i8>",
        "<4 x i1>",
    ],
}


def damaged(text, chance):
    for _ in range(chance.randint(1, 3)):
        tokens = list(TOKEN.finditer(text))
        token = chance.choice(tokens)
        is_type = token[0][0] in "ipx<"
        alike = [each[0] for each in tokens if each[0][0] == token[0][0]]
        lines = text.split("\n")
        line = chance.randrange(len(lines))
        kind = chance.random()
        if kind < 0.75:
            new = chance.choice(chance.choice([alike, ODD["type" if is_type else "value"]]))
            text = text[: token.start()] + new + text[token.end() :]
        elif kind < 0.85:
            lines.insert(chance.randrange(len(lines)), lines.pop(line))
            text = "\n".join(lines)
        else:
            lines[line] = lines[line][: chance.randint(0, len(lines[line]))]
            text = "\n".join(lines)
    return text


def exercise(text):
    """Asks everything of every function, and returns how many findings there were."""
    count = 0
    for subject, analyses in Snapshot(text).subjects().wanted():
        fn = subject.fn
        if ANALYSIS not in analyses:
            continue
        count += sum(len(list(rule.check(fn))) for rule in ANALYSIS.rules)
        for instruction in fn.function.instructions:
            for offset in (instruction.start, *(each.start for each in instruction.operands)):
                ANALYSIS.explain(fn, offset)
        for action in ANALYSIS.actions(fn, fn.function.span):
            assert action.edits
        list(ANALYSIS.inlay_hints(fn))
        with contextlib.suppress(RequestError):
            write_dot(ANALYSIS.graphs[0].build(fn, GraphRequest()))
        if any(lens.report for lens in ANALYSIS.lenses(fn)):
            with contextlib.suppress(RequestError):
                Volatile(fn)
    return count


def test_damaged_files():
    chance = random.Random(6)
    counts = [exercise(damaged(path.read_text(), chance)) for path in FILES for _ in range(ROUNDS)]
    assert sum(map(bool, counts)) > len(counts) // 4
