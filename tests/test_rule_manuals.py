import re

import pytest

from lanelens.snapshot.registry import RULES
from support.text import rules

EXAMPLE = re.compile(r"```llvm\n(.*?)```", re.DOTALL)
WITH_EXAMPLES = [rule for rule in RULES.values() if rule.check or EXAMPLE.search(rule.page)]


@pytest.mark.parametrize("rule", WITH_EXAMPLES, ids=lambda rule: rule.id)
def test_the_first_example_raises_the_rule_and_the_last_does_not(rule):
    faulty, *_, clean = EXAMPLE.findall(rule.page)
    turned_on = {rule.id: "on"}
    assert rule.id in rules(faulty, rules=turned_on)
    raised = rules(clean, rules=turned_on)
    assert rule.id not in raised
    assert not [each for each in raised if each.startswith(("syntax/", "llvm/", "internal/"))]


def respelt(text, pattern, replacement):
    """Strings and comments stay as they are."""
    return re.sub(
        rf'(?P<kept>"[^"]*"|;.*)|{pattern}', lambda m: m["kept"] or replacement(m[0]), text
    )


NAME = r"[%@][a-zA-Z_.][-\w.$]*"
SPELLINGS = {
    "quoted": (NAME, lambda name: f'{name[0]}"{name[1:]}"'),
    "escaped": (NAME, lambda name: f'{name[0]}"\\{ord(name[1]):02X}{name[2:]}"'),
    "tabs": (" ", lambda _: "\t"),
    "a word a line": (" ", lambda _: "\n"),
    "block comments": (" ", lambda _: "/* , */"),
    "spaced out": (r"[,()<>\[\]=]", lambda sign: f" {sign} "),
    "tight": (" *[,=] *", str.strip),
}
ANALYSED = [rule for rule in WITH_EXAMPLES if not rule.id.startswith(("syntax/", "llvm/"))]


@pytest.mark.parametrize("rule", ANALYSED, ids=lambda rule: rule.id)
def test_spelling_changes_no_finding(rule):
    """Valid IR is parsed only if its text passes a quick test, which must not rely on spelling."""
    settings = {"rules": {rule.id: "on"}}
    for example in EXAMPLE.findall(rule.page):
        expected = sorted(rules(example, **settings))
        for name, spelling in SPELLINGS.items():
            assert sorted(rules(respelt(example, *spelling), **settings)) == expected, name
