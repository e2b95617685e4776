"""Each limit gives a finding, in a process whose memory is capped."""

import json
import subprocess
import sys

import pytest

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
from lanelens_server.cli import main
sys.exit(main(sys.argv[1:]))
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")


def capped(tmp_path, text, verb, *flags, statuses=(0, 1)):
    (tmp_path / "a.ll").write_text(text)
    command = [sys.executable, "-c", CAPPED, verb, tmp_path / "a.ll", *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode in statuses, done.stderr
    assert "Traceback" not in done.stderr
    return done


def rules(tmp_path, text):
    return [
        row["rule"] for row in json.loads(capped(tmp_path, text, "check", "--format=json").stdout)
    ]


OTHER_FAULT = "\ndefine i8 @other() {\n  ret i8 %gone\n}\n"


def test_file_size(tmp_path):
    done = capped(tmp_path, " " * (257 << 20), "check", "--format=json", statuses=[2])
    assert [row["rule"] for row in json.loads(done.stdout)] == ["limit/file-size"]


@pytest.mark.parametrize(
    "text",
    [
        f"@g = external global {'[1 x ' * 50_000}i8{']' * 50_000}",
        f"!0 = {'!{' * 50_000}{'}' * 50_000}",
        f"@g = global ptr {'getelementptr (i8, ptr ' * 50_000}null{', i8 1)' * 50_000}",
    ],
    ids=["type", "metadata", "constant"],
)
def test_nesting(tmp_path, text):
    found = [each for each in rules(tmp_path, text + OTHER_FAULT) if each != "llvm/unavailable"]
    assert found == ["limit/nesting", "syntax/undefined-name"]


def pair(body, lanes):
    vector = f"<{lanes} x i8>"
    return "".join(
        f"define {vector} @{name}({vector} %v0) {{\n{body}}}\n" for name in ("src", "tgt")
    )


@pytest.mark.parametrize("lanes", [4097, 2_000_000_000])
def test_lanes(tmp_path, lanes):
    text = pair(f"  %r = add <{lanes} x i8> %v0, %v0\n  ret <{lanes} x i8> %r\n", lanes)
    found = rules(tmp_path, text + OTHER_FAULT)
    assert "limit/lanes" in found
    assert found[-1] == "syntax/undefined-name"


def chain(length):
    steps = "".join(f"  %v{n + 1} = xor <2 x i8> %v{n}, %v0\n" for n in range(length))
    return f"{steps}  ret <2 x i8> %v{length}\n"


def test_graph_nodes(tmp_path):
    done = capped(tmp_path, pair(chain(2500), 2), "graph", "--function=tgt", "--kind=lanes")
    assert "truncated" in done.stderr
    assert 1000 < done.stdout.count(' [id="n') <= 2000


def test_a_chain_100_000_deep_hits_no_recursion_limit(tmp_path):
    text = pair(chain(100_000), 2)
    assert [
        each for each in rules(tmp_path, text) if not each.startswith(("limit/", "lanes/unproved"))
    ] == []
    assert (
        "%v99999"
        in capped(
            tmp_path, text, "graph", "--function=tgt", "--kind=lanes", "--focus=%v100000"
        ).stdout
    )
