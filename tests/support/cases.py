"""Runs the files in `tests/cases`, whose model-labelled answers stand in `; expect` comments."""

import re
from pathlib import Path

import pytest

from lanelens import Settings, Severity, Snapshot
from lanelens.ir.source import decode
from support.text import describe

CASES = Path(__file__).parent.parent / "cases"
EXAMPLES = Path(__file__).parent.parent.parent / "examples"
FAULTY_EXAMPLES = sorted(set(EXAMPLES.glob("*.ll")) - set(EXAMPLES.glob("*-fixed.ll")))


def each_case(folder):
    return pytest.mark.parametrize(
        "path", sorted((CASES / folder).glob("*.ll")), ids=lambda path: path.stem
    )


def lines_of(finding):
    own = range(finding.range.line, finding.range.end_line + 1)
    return {*own, *(note.range.line for note in finding.related)}


def check_case(path, **settings):
    text = decode(path.read_bytes())
    subject = Snapshot(re.sub(r"; expect[-:][^\r\n]*", "", text), Settings().overridden(settings))
    if verdict := re.match(r"; expect-verdict: (not-)?(\w+)", text):
        [row] = subject.compare()
        assert (row.verdict == verdict[2]) != bool(verdict[1]), row.reason
        assert bool(row.witness) == (row.verdict == "mismatch")
        return
    marks = {
        number: found[1]
        for number, line in enumerate(text.split("\n"), 1)
        if (found := re.search(r"; expect: ([-\w]+)", line))
    }
    findings = subject.findings()
    loud = [each for each in findings if each.severity <= Severity.WARNING]
    advice = [each for each in findings if each.rule in ("phi/break", "phi/keep")]
    said = {line: each.rule.replace("/", "-") for each in advice for line in lines_of(each)}
    said |= {each.range.line: each.rule.replace("/", "-") for each in advice}
    for each in loud:
        family = each.rule.partition("/")[0]
        assert any(marks.get(line) == family for line in lines_of(each)), describe([each])
        said |= {line: family for line in lines_of(each) if marks.get(line) == family}
    assert {line: said.get(line) for line in marks} == marks, describe(findings)
    assert not advice or any(mark.startswith("phi-") for mark in marks.values())
    assert not [each for each in findings if each.rule.startswith("internal/")]
