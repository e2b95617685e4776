"""Generated functions, judged by LLVM's verifier. LANELENS_FULL_SIZE=1 runs many more."""

from collections import Counter

from convergence.shapes import OURS_ALONE, facts, seeded
from convergence.token_functions import token_function, verifier_complaint
from lanelens import Severity, Snapshot
from lanelens.convergence.faults import Broken
from lanelens.convergence.operations import operations
from lanelens.ir.span import Span
from lanelens.snapshot import assists


def errors(text):
    findings = Snapshot(text, OURS_ALONE).findings()
    assert all(each.rule.startswith("convergence/") for each in findings), (text, findings)
    return [each for each in findings if each.severity is Severity.ERROR]


def test_our_rules_alone_agree_with_the_verifier():
    raised, verdicts = set(), Counter()
    for rng in seeded(700, 5000):
        text = token_function(rng, damage=rng.choice([0, 0, 1, 1, 2, 4]))
        found, complaint = errors(text), verifier_complaint(text)
        assert bool(found) == bool(complaint), (text, found, complaint)
        raised |= {each.rule for each in found}
        verdicts["invalid" if found else "valid"] += 1
    print(verdicts)
    assert raised == set(Broken)
    assert min(verdicts.values()) > verdicts.total() / 4


def test_none_of_llvms_messages_shows_beside_ours():
    texts = [token_function(rng, damage=2) for rng in seeded(100, 1000)]
    bodies = (
        text.partition("\ndeclare")[0].replace("@f(", f"@f{n}(") for n, text in enumerate(texts)
    )
    module = "".join(bodies) + texts[0][texts[0].index("\ndeclare") :]
    families = {each.rule.partition("/")[0] for each in Snapshot(module).findings()}
    assert families == {"convergence"}


def test_every_fix_removes_its_finding_and_adds_none():
    tally, fixed = Counter(), set()
    for rng in seeded(250, 5000):
        text = token_function(rng, damage=rng.choice([1, 1, 2]))
        subject, found = Snapshot(text, OURS_ALONE), errors(text)
        before = Counter(each.rule for each in found)
        for finding in found:
            offered = assists.actions(subject, Span(finding.span.start, finding.span.start))
            actions = [each for each in offered if each.fixes == finding.rule and not each.declined]
            for action in actions:
                result = assists.apply(text, action)
                after = Counter(each.rule for each in errors(result))
                assert after <= before - Counter([finding.rule]), (text, action.title, result)
                assert bool(after) == bool(verifier_complaint(result)), (text, action.title, result)
                fixed.add(finding.rule)
            tally["findings"] += 1
            tally["fixes"] += len(actions)
            tally["findings with a fix"] += bool(actions)
    print(tally)
    assert fixed == set(Broken)
    assert tally["findings with a fix"] > 0.95 * tally["findings"]


def test_inferred_tokens_pass_the_verifier():
    tally = Counter()
    for rng in seeded(300, 5000):
        reducible = rng.random() < 0.8
        text = token_function(rng, damage=0, controlled=False, reducible=reducible)
        actions = list(assists.actions(Snapshot(text, OURS_ALONE), Span(0, 0)))
        actions = [each for each in actions if each.title.startswith("Add convergence control")]
        assert bool(actions) == bool(operations(facts(text)).all), text
        for action in actions:
            if action.declined:
                assert not reducible, text
                assert "also entered at" in action.declined
            else:
                result = assists.apply(text, action)
                assert "convergencectrl" in result
                assert not verifier_complaint(result), (text, result)
            tally["declined" if action.declined else "applied"] += 1
    print(tally)
    assert tally["applied"] > tally["declined"] > 0
