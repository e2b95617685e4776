"""Tests pass text through these helpers, so that the internals stay free to move."""

import re
from textwrap import dedent

from lanelens import Settings, Snapshot
from lanelens.ir.span import Span
from lanelens.snapshot import assists

CURSOR = "‸"
_CARET = re.compile(r"\s*;\s*(\^) ([-\w]+/[-\w]+)(?: (.*))?")


def snapshot(text, **settings):
    """Settings are given by table: `snapshot(text, phi={"threshold": 64})`."""
    return Snapshot(dedent(text), Settings().overridden(settings))


def rules(text, /, **settings):
    return [finding.rule for finding in snapshot(text, **settings).findings()]


def check(text, **settings):
    """Fails on a missing finding and on an unexpected one, hints included.

    A comment `; ^ family/rule` expects a finding that covers the caret's column on the line above.
    Any words after the rule must occur in the message. Returns the findings.
    """
    subject = snapshot(text, **settings)
    findings = subject.findings()
    unexpected, line = list(findings), 0
    for number, content in enumerate(subject.text.split("\n"), 1):
        mark = _CARET.fullmatch(content.rstrip("\r"))
        if mark is None:
            line = number
            continue
        place = (line, mark.start(1) + 1)
        matches = [
            each
            for each in unexpected
            if each.rule == mark[2]
            and each.range[:2] <= place < each.range[2:]
            and (mark[3] or "") in each.message
        ]
        assert matches, f"no {mark[2]} at {place}; found {describe(findings)}"
        unexpected.remove(matches[0])
    assert not unexpected, f"unexpected {describe(unexpected)}"
    return findings


def describe(findings):
    return [
        f"{each.range.line}:{each.range.column} {each.rule}: {each.message}" for each in findings
    ]


def at_cursor(text, **settings):
    """A snapshot of the text without its ‸, and the offset where that stood."""
    text = dedent(text)
    return Snapshot(text.replace(CURSOR, ""), Settings().overridden(settings)), text.index(CURSOR)


def hover(text, **settings):
    """The plain text of the hover at ‸, or None."""
    answer = assists.explain(*at_cursor(text, **settings))
    return answer and answer.text


def fixes(text, **settings):
    """By title, the text after each action that is offered at ‸ and not declined."""
    subject, offset = at_cursor(text, **settings)
    offered = assists.actions(subject, Span(offset, offset))
    return {each.title: assists.apply(subject.text, each) for each in offered if not each.declined}
