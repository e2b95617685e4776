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
