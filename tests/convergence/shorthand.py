"""Spells out the token intrinsics and bundles, which would fill the lines of every test."""

import re
from textwrap import dedent

from lanelens import Snapshot
from support.text import describe

DECLARATIONS = """
declare void @sync() convergent
declare i32 @sum(i32) convergent
declare i1 @choose()
"""


def body(text):
    """`entry()`, `anchor()` and `loop()` call the intrinsics, `sync()` a convergent function.

    `<%t>` is a bundle with the token `%t`.
    """
    text = re.sub(
        r"\b(entry|anchor|loop)\(\)",
        r"call token @llvm.experimental.convergence.\g<0>",
        dedent(text),
    )
    text = re.sub(r"(?<!@)\bsync\(\)", "call void @sync()", text)
    return re.sub(r"<(‸?%[^>]+|poison)>", r'[ "convergencectrl"(token \1) ]', text)


def module(text):
    return body(text) + DECLARATIONS


def marked(text):
    """Checks a module in which `; ! rule` marks the line of each finding, and `; ~` of each note.

    Any words after a mark must occur in the message.
    """
    text = module(text)
    findings = Snapshot(text).findings()
    found = [(each.range.line, "!", f"{each.rule} {each.message}") for each in findings]
    found += [(note.range.line, "~", note.message) for each in findings for note in each.related]
    for number, line in enumerate(text.split("\n"), 1):
        for kind, words in re.findall(r"; ([!~]) ?([^;]*)", line):
            rule, _, rest = words.strip().partition(" ")
            pattern = (
                rf"convergence/{rule} .*{re.escape(rest)}"
                if kind == "!"
                else re.escape(words.strip())
            )
            matches = [
                each for each in found if each[:2] == (number, kind) and re.search(pattern, each[2])
            ]
            assert matches, (line, found)
            found.remove(matches[0])
    assert not found, (found, describe(findings))
