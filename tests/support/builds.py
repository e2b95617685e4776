"""Small C files, and compilers that misbehave."""

import json

from support.programs import lanelens, program

X86 = ["--target=x86_64-linux-gnu", "-O2"]
KERNELS = """\
static inline unsigned twice(unsigned x) { return x * 2; }
void add4(unsigned *restrict a, const unsigned *restrict b) {
  a[0] += b[0]; a[1] += b[1]; a[2] += b[2]; a[3] += b[3];
}
void scale(unsigned *a, const unsigned *b, int n) {
  a[-1] = 0;
  for (int i = 0; i < n; i++)
    a[i] = twice(b[i]);
}
"""
ADD4 = KERNELS[: KERNELS.index("void scale")]


def line_of(text, piece):
    return text[: text.index(piece)].count("\n") + 1


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


def clang_that(path, body):
    """Gives clang's version, and otherwise runs `body`, in which $clang is the real one."""
    version = 'if [ "$1" = --version ]; then exec $clang "$@"; fi'
    return script(path, f"clang={program('clang')}\n{version}\n{body}")


def miscompiling_clang(folder):
    """Its dumps show a vector addition as a subtraction."""
    fault = "s/= add <4 x i32>/= sub <4 x i32>/"
    return clang_that(folder / "faulty-clang", f'$clang "$@" 2>&1 | sed "{fault}" >&2')


def write_database(folder, *entries):
    """Each entry is a file's name and its command."""
    rows = [{"directory": ".", "file": file, "arguments": words} for file, words in entries]
    (folder / "compile_commands.json").write_text(json.dumps(rows))


def validate(folder, *arguments, stdin=b""):
    done = lanelens("validate", "--format=json", *arguments, cwd=folder, stdin=stdin)
    assert "Traceback" not in done.stderr
    done.rows = json.loads(done.stdout)
    return done
