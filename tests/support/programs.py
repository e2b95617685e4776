"""Outside programs that judge our answers."""

import os
import shutil
import subprocess
import sys

import pytest

LLVM_TOOLS = {"llvm-as", "opt", "llc", "lli", "clang", "clang++", "llvm-config"}


def missing(what):
    """Skips the test, except in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def program(name):
    return shutil.which(f"{name}-22" if name in LLVM_TOOLS else name) or missing(name)


def run(name, *arguments, stdin="", check=True):
    done = subprocess.run(
        [program(name), *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        timeout=120,
        check=False,
    )
    assert not check or done.returncode == 0, f"{name}: {done.stderr}"
    return done


def llvm_accepts(text):
    return run("llvm-as", "-disable-output", stdin=text, check=False).returncode == 0


def render(dot):
    """The SVG of a graph, which Graphviz must take without a warning."""
    done = run("dot", "-Tsvg", stdin=dot)
    assert done.stderr == ""
    return done.stdout


def lanelens(*arguments, stdin=b"", cwd=None):
    """Runs the real command."""
    done = subprocess.run(
        [sys.executable, "-P", "-m", "lanelens_server", *map(str, arguments)],
        input=stdin,
        capture_output=True,
        cwd=cwd,
        timeout=300,
        check=False,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done
