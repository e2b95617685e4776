"""C loops are vectorized by LLVM, given one fault, and run natively. None that differs is proved.

LANELENS_LOOPS sets how many there are for each fault, and LANELENS_SEED where they start.
"""

import os
import random
import subprocess
from collections import Counter

import pytest

from support.compilers import SOURCES
from support.loops import FAULTS, c_loop, vectorized
from support.programs import run
from support.text import snapshot

COUNT = int(os.environ.get("LANELENS_LOOPS", "1"))
SEED = int(os.environ.get("LANELENS_SEED", "0"))
POOL = 60


def generated(width, interleave):
    """Each pair with the name of its fault, and the rest of the module."""
    source = random.Random(f"{SEED} {width}")
    program = "".join(c_loop(f"tgt{number}", source) for number in range(POOL))
    pool, rest = vectorized(program, width, interleave)
    pool = [(number, *each) for number, each in enumerate(pool) if "vector.body" in each[1]]
    pairs = []
    for fault in [*FAULTS, "none", "none"] * COUNT:
        for number, src, tgt in source.sample(pool, len(pool)):
            if (faulty := FAULTS[fault](tgt, source)) != tgt or fault == "none":
                text = (src + faulty).replace(f"@src{number}(", f"@src{len(pairs)}(")
                pairs.append((fault, text.replace(f"@tgt{number}(", f"@tgt{len(pairs)}(")))
                break
    return pairs, rest


def told_apart(pairs, rest, folder):
    (folder / "loops.ll").write_text(rest + "".join(text for _, text in pairs))
    listed = "-DPAIRS=" + " ".join(f"X({number})" for number in range(len(pairs)))
    run("clang", listed, "-o", folder / "run", SOURCES / "loop_driver.c", folder / "loops.ll")
    done = subprocess.run([folder / "run"], capture_output=True, text=True, check=True, cwd=folder)
    return [each == "1" for each in done.stdout.split()]


@pytest.mark.parametrize(("width", "interleave"), [(4, 2), (8, 1)])
def test_no_verdict_contradicts_execution(width, interleave, tmp_path):
    pairs, rest = generated(width, interleave)
    verdicts, shown = Counter(), set()
    for (fault, text), differs in zip(pairs, told_apart(pairs, rest, tmp_path), strict=True):
        [row] = snapshot(rest + text, compare={"defined_inputs": True}).compare()
        assert not (differs and row.verdict == "equivalent"), (fault, rest + text)
        assert fault != "none" or not (differs or row.verdict == "mismatch"), rest + text
        verdicts[row.verdict, differs] += 1
        shown |= {fault} if differs else set()
    print(f"by verdict, and by whether execution told them apart: {verdicts}")
    assert len(shown) > len(FAULTS) // 2
    assert verdicts["mismatch", True] > 4 * verdicts["unknown", True]
    assert verdicts["equivalent", False]
