"""IR as real compilers emit it, from the files in `tests/sources`."""

from pathlib import Path

from support.programs import run

SOURCES = Path(__file__).parent.parent / "sources"


def clang(name, *flags):
    return run("clang", "-S", "-emit-llvm", "-o", "-", *flags, SOURCES / name).stdout


def rustc(name, folder, *flags):
    output = folder / "out.ll"
    run("rustc", "--crate-type=lib", "--emit=llvm-ir", "-o", output, *flags, SOURCES / name)
    return output.read_text()
