from support.cases import EXAMPLES, check_case, each_case
from support.text import snapshot


@each_case("phi")
def test_case(path):
    check_case(path)


def test_the_example_is_one_vote_short_and_its_twin_is_broken():
    [kept] = snapshot((EXAMPLES / "phi-chain.ll").read_text()).findings()
    [broken] = snapshot((EXAMPLES / "phi-chain-fixed.ll").read_text()).findings()
    assert (kept.rule, broken.rule) == ("phi/keep", "phi/break")
    assert kept.message == (
        "Chain of 3 <4 x float> PHIs is kept whole: 1 has a breakable input, 2 are needed."
    )
    assert [note.message for note in kept.related] == [
        "%colour has no breakable input",
        "%result has no breakable input",
    ]
