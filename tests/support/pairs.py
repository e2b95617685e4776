"""The verdicts on the pairs in a text."""

from textwrap import dedent

from lanelens import Snapshot
from lanelens.pairs import pairs_of
from support.text import snapshot


def rows(text, **options):
    return [
        (each.scalar, each.vector, each.verdict)
        for each in Snapshot(dedent(text), **options).compare()
    ]


def pairs(text, scalar=None, **settings):
    """The pairs as the prover gets them."""
    subject = snapshot(text, **settings)
    subject = Snapshot(subject.text, subject.settings, scalar=scalar and Snapshot(scalar))
    subjects = subject.subjects().within(subject.document.span)
    return [pair for each in subjects for pair in pairs_of(each.fn)]
