"""Asks `opt` and LaneLens the same question: on which lines does a PHI get broken?"""

import re

from support.programs import run
from support.text import snapshot

TRIPLE = 'target triple = "amdgcn-amd-amdhsa"\n'
_PHI = re.compile(r"(\bphi <.*\])(.*)")


def phi_lines(text):
    return {number for number, line in enumerate(text.split("\n"), 1) if _PHI.search(line)}


def broken_by_opt(text, *flags):
    """Each PHI is tagged with its line, and its slices do not inherit the tag."""
    lines = text.split("\n")
    tagged = (_PHI.sub(rf"\1, !line.{n} !{{}}\2", line) for n, line in enumerate(lines, 1))
    after = run("opt", "-S", "-passes=amdgpu-codegenprepare", *flags, stdin="\n".join(tagged))
    return phi_lines(text) - set(map(int, re.findall(r"!line\.(\d+)", after.stdout)))


def broken_by_hints(findings):
    """A hint's own line outranks a mention in another hint."""
    rules = {note.range.line: each.rule for each in findings for note in each.related}
    rules |= {each.range.line: each.rule for each in findings}
    return {line for line, rule in rules.items() if rule == "phi/break"}


def hints(text, **settings):
    findings = snapshot(text, llvm={"verify": False}, **settings).findings()
    assert not [each for each in findings if each.rule.startswith(("syntax/", "internal/"))]
    return [each for each in findings if each.rule.startswith("phi/")]


def loop(body, *, vector="<4 x float>", incoming="%a", before="", attributes=""):
    """A function whose one PHI takes `%next`, which `body` defines below it. T is the type."""
    text = f"""{TRIPLE}
define void @f(T %a, T %b, i32 %i, i1 %c, ptr %p) {attributes} {{
entry:
  {before}
  br label %loop
loop:
  %v = phi T [ {incoming}, %entry ], [ %next, %loop ]
  store T %v, ptr %p
  {body}
  br i1 %c, label %loop, label %done
done:
  ret void
}}
"""
    return re.sub(r"\bT\b", vector, text).replace("\n  \n", "\n")


def ladder(votes, name="@f", vector="<4 x float>"):
    """A chain with one member for each truth value, which says whether that member votes."""
    lines = [f"define {vector} {name}({vector} %v0, i1 %c) {{", "b0:"]
    for n, vote in enumerate(votes, 1):
        other = "zeroinitializer" if vote else "%v0"
        lines += [
            f"  br i1 %c, label %b{n}, label %side{n}\nside{n}:\n  br label %b{n}\nb{n}:",
            f"  %v{n} = phi {vector} [ %v{n - 1}, %b{n - 1} ], [ {other}, %side{n} ]",
        ]
    return "\n".join([*lines, f"  ret {vector} %v{len(votes)}", "}\n"])
