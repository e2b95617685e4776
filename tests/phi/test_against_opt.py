"""`LANELENS_PHI_FUNCTIONS=3000` makes this the full-size comparison."""

import os
from random import Random

import pytest

from phi.oracle import TRIPLE, broken_by_hints, broken_by_opt, hints, ladder, phi_lines
from phi.random_phis import gpu_module

FUNCTIONS = int(os.environ.get("LANELENS_PHI_FUNCTIONS", "300"))
BATCH = 100
FLAG = "-amdgpu-codegenprepare-"


def compare(text, *flags, **settings):
    expected = broken_by_opt(text, *flags)
    findings = hints(text, phi=settings)
    lines = text.split("\n")
    assert not [f"{n}: {lines[n - 1]}" for n in sorted(broken_by_hints(findings) ^ expected)]
    assert not [each.message for each in findings if "may be" in each.message]
    return expected


@pytest.mark.parametrize("seed", range(-(-FUNCTIONS // BATCH)))
def test_every_generated_phi_is_predicted(seed):
    text = gpu_module(Random(seed), BATCH)
    broken, total = len(compare(text)), len(phi_lines(text))
    print(f"{total} PHIs, {broken} broken")
    assert 0.15 < broken / total < 0.85


@pytest.mark.parametrize("threshold", [16, 64, 127])
def test_the_threshold_setting_is_llvms_flag(threshold):
    text = gpu_module(Random(threshold), 60)
    assert compare(text, f"{FLAG}break-large-phis-threshold={threshold}", threshold=threshold)


def test_the_force_setting_is_llvms_flag():
    text = gpu_module(Random("force"), 60)
    assert compare(text, f"{FLAG}force-break-large-phis", force=True) > broken_by_opt(text)


@pytest.mark.parametrize(("size", "needed"), list(enumerate([1, 2, 2, 3, 4, 4, 5, 6, 6], 1)))
def test_a_chain_breaks_at_two_thirds_and_not_one_vote_below(size, needed):
    for votes in (needed - 1, needed):
        members = Random(size).sample([n < votes for n in range(size)], size)
        assert len(compare(TRIPLE + ladder(members))) == (size if votes == needed else 0)
