"""What cannot be checked is said, and nothing outlives the command."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from support.builds import ADD4, X86, clang_that, script, write_database
from support.programs import lanelens, program

CLEAN = "define void @f() {\n  ret void\n}\n"
LANELENS = [sys.executable, "-P", "-m", "lanelens_server"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "good.ll").write_text(CLEAN)
    return tmp_path


def refused(folder, *arguments):
    done = lanelens(*arguments, cwd=folder)
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    return done


def test_links_that_loop_pipes_and_huge_files_cost_only_themselves(folder):
    (folder / "loop.ll").symlink_to("loop.ll")
    os.mkfifo(folder / "pipe.ll")
    with (folder / "huge.ll").open("wb") as file:
        file.truncate(1 << 40)  # Sparse, and far too large to read.
    done = refused(folder, "check", ".")
    assert "loop.ll': Too many levels of symbolic links" in done.stderr
    assert "pipe.ll': it is a pipe" in done.stderr
    assert "huge.ll is past the size limit" in done.stderr
    assert "[limit/file-size]" in done.stdout
    assert done.stdout.endswith("No findings in 1 file.\n")
    assert "over 256 MB" in refused(folder, "compare", "huge.ll").stderr


def test_a_pipe_that_is_named_is_read():
    assert lanelens("check", "/dev/stdin", stdin=CLEAN.encode()).returncode == 0


def test_a_missing_assembler_and_a_scalar_file_of_bitcode(folder):
    for name in ("llvm-as-absent", "./llvm-as"):
        assert name in refused(folder, "check", "--llvm-as", name, "good.ll").stderr
    (folder / "old.bc").write_bytes(b"BC\xc0\xde5\x14\0\0")
    assert "llvm-dis" in refused(folder, "compare", "--scalar", "old.bc", "good.ll").stderr


def test_settings_cannot_run_a_program_of_the_checkout(folder, monkeypatch):
    script(folder / "llvm-as-own", "touch ran")
    (folder / "lanelens.toml").write_text('[llvm]\nassembler = "llvm-as-own"\n')
    monkeypatch.setenv("PATH", f":.:{os.environ['PATH']}")
    refused(folder, "check", "good.ll")
    assert not (folder / "ran").exists()


def test_a_file_that_llvm_could_not_judge_is_in_the_summary(folder):
    dies = script(folder / "llvm-as", 'echo "LLVM version 22.1"; [ "$1" = --version ] || exit 9')
    (folder / "good.ll").write_text(CLEAN.replace("@f", "@src") + CLEAN.replace("@f", "@tgt"))
    done = lanelens("check", "--llvm-as", dies, folder)
    assert done.returncode == 0
    assert done.stdout.endswith("LLVM could not judge 1 file.\n")
    for command in ("check", "compare"):
        assert lanelens(command, "--require-proof", "--llvm-as", dies, folder).returncode == 1


def test_a_full_disk(folder):
    with open("/dev/full", "w") as full:
        command = [*LANELENS, "check", folder]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 2
    assert done.stderr == "lanelens: error: cannot write the results: No space left on device\n"


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def start(folder, *arguments):
    """Returns once a `sleep` is among its descendants."""
    (folder / "tmp").mkdir()
    process = psutil.Popen(
        [*LANELENS, *arguments],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder / "tmp")},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    until((folder / "asleep").exists)
    return process, process.children(recursive=True)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def hanging(folder, command):
    sleeps = "sleep 1000 & echo $PPID > pid; mv pid asleep; wait"
    if command == "check":
        (folder / "other.ll").write_text(CLEAN)
        return ["check", "--llvm-as", script(folder / "llvm-as", sleeps), "."]
    (folder / "k.c").write_text(ADD4)
    compilers = clang_that(folder / "cc", sleeps), program("clang")
    write_database(folder, *(("k.c", [each, *X86, "k.c"]) for each in compilers))
    return ["validate", "-p", "."]


@pytest.mark.parametrize(
    ("command", "jobs", "ending"),
    [
        ("check", "1", signal.SIGTERM),
        ("check", "2", signal.SIGTERM),
        ("validate", "1", signal.SIGINT),
        ("validate", "2", signal.SIGTERM),
    ],
)
def test_a_signal_leaves_no_process_and_no_file(folder, command, jobs, ending):
    process, children = start(folder, *hanging(folder, command), "--jobs", jobs)
    process.send_signal(ending)
    assert process.communicate(timeout=120)[1] == ""
    assert process.returncode == 128 + ending
    until(lambda: all(map(is_gone, children)))
    assert list((folder / "tmp").iterdir()) == []


def test_a_pool_process_that_dies_costs_one_file(folder):
    process, children = start(folder, *hanging(folder, "validate"), "--jobs=2", "--format=json")
    os.kill(int((folder / "asleep").read_text()), signal.SIGKILL)
    output, errors = process.communicate(timeout=120)
    for orphan in children:
        with contextlib.suppress(psutil.NoSuchProcess):
            orphan.kill()  # A real compiler would have finished by itself.
    assert process.returncode == 2
    assert "k.c is not checked: its process died (SIGKILL)" in errors
    assert len(json.loads(output)) == 1
    assert list((folder / "tmp").iterdir()) == []
