"""The pairs that are cut out of a compiler's dumps. LLVM judges them."""

import re
from pathlib import Path

import pytest

from lanelens.validate import changes
from lanelens.validate.changes import DEFAULT_PASSES, Changes
from lanelens.validate.commands import split_by_file
from lanelens.validate.compilers import Compiler
from lanelens.validate.excerpt import excerpt
from lanelens.validate.printed import PrintedModule
from support.builds import KERNELS, X86, clang_that, line_of
from support.programs import llvm_accepts, program, run

AWKWARD = """\
#include <stddef.h>
struct Pixel { float r, g, b, a; };
struct Image { Pixel corner; Pixel *rows; };
struct Guard { ~Guard(); };
int src[64];
static const int table[4] = {3, 1, 4, 1};
const char *const names[] = {"a !0 #0 @src", "b, comdat"};
__attribute__((noinline)) inline int helper(int x) { return names[x & 1][0]; }
extern "C" int base(int x) { return x; }
int other(int) __attribute__((alias("base")));
template <int N> __attribute__((noinline)) void blend(Image *images, size_t n) {
  Guard guard;
  Pixel &p = images[n].corner;
  p.r *= N; p.g *= N; p.b *= N; p.a *= N;
  if (n) blend<N>(images, helper(n) + other(table[n & 3]));
}
template void blend<3>(Image *, size_t);
static void copy(int *__restrict to, const int *__restrict from) { *to = *from; }
void gather(int *a, int *b, int n) {
  for (int i = 0; i < n; i++) copy(a + i, b + i), src[i] += 1;
}
int dispatch(int *__restrict a, int *__restrict b, int which) {
  static void *const labels[] = {&&add, &&done};
  goto *labels[which];
add:
  a[0] += b[0]; a[1] += b[1]; a[2] += b[2]; a[3] += b[3];
done:
  return which;
}
"""


def changes_in(folder, text, *flags, name="k.c", compiler=None, passes=DEFAULT_PASSES):
    (folder / name).write_text(text)
    scratch = folder / f"scratch{len(list(folder.iterdir()))}"
    scratch.mkdir()
    [command] = split_by_file([compiler or program("clang"), *X86, *flags, name], folder)
    return Changes(Compiler(command, scratch, 120), passes).all()


def printed_changes(path, *flags):
    options = ["-print-changed=quiet", f"-filter-passes={','.join(DEFAULT_PASSES)}"]
    options = [word for each in options for word in ("-mllvm", each)]
    log = run("clang", *X86, *flags, *options, "-c", path, "-o", "/dev/null").stderr
    return re.findall(r"IR Dump After \w+ on (\S+)", log)


@pytest.fixture
def as_large(monkeypatch):
    return lambda: monkeypatch.setattr(changes, "_starts_small", lambda _: False)


@pytest.mark.parametrize("flags", [[], ["-g", "-O3", "-march=x86-64-v3"]])
def test_each_change_is_a_module_that_llvm_accepts(tmp_path, flags):
    found = changes_in(tmp_path, AWKWARD, *flags, name="k.cpp")
    assert [each.function for each in found] == printed_changes(tmp_path / "k.cpp", *flags)
    assert {"blend<3>", "gather", "dispatch"} <= {each.excerpt.title for each in found}
    for each in found:
        assert llvm_accepts(each.excerpt.text), each.excerpt.text
        assert "!DI" not in each.excerpt.text
        assert each.excerpt.src == "@src.1"


def test_the_pass_makes_tgt_of_src_again(tmp_path):
    """So nothing that it relied on was left out."""
    for change in changes_in(tmp_path, AWKWARD, name="k.cpp", passes=["slp-vectorizer"]):
        pair = change.excerpt
        module = PrintedModule(run("opt", "-S", "-passes=slp-vectorizer", stdin=pair.text).stdout)
        again = module.definition(pair.src).replace(pair.src, pair.tgt)
        assert again == module.definition(pair.tgt)


@pytest.mark.parametrize(
    "fault",
    [
        "",
        'case "$*" in *-print-pass-numbers*) exec $clang -mllvm -print-pass-numbers-x "$@";; esac',
        'case "$*" in *-pass-number=*) exit 1;; esac',
        'case "$*" in *-pass-number=*) exec $clang "$@" -O1;; esac',
    ],
    ids=["numbered", "no-numbers", "no-lists-of-numbers", "other-code-when-numbered"],
)
def test_every_way_of_dumping_gives_the_same_pairs(tmp_path, as_large, fault):
    expected = changes_in(tmp_path, KERNELS)
    as_large()
    compiler = clang_that(tmp_path / "cc", f'{fault}\nexec $clang "$@"')
    assert len(expected) == 2
    assert changes_in(tmp_path, KERNELS, compiler=compiler) == expected


def test_line_tables_that_change_the_code_are_left_out(tmp_path, as_large):
    as_large()
    body = 'case "$*" in *line-tables*) exec $clang "$@" -mavx2;; esac\nexec $clang "$@"'
    found = changes_in(tmp_path, KERNELS, compiler=clang_that(tmp_path / "cc", body))
    assert [each.excerpt.changed for each in found] == [(), ()]
    assert not any("<8 x i32>" in each.excerpt.text for each in found)


def test_a_large_module_is_not_printed_around_every_pass(tmp_path):
    text = KERNELS + "".join(f"int f{n}(int x) {{ return x * {n}; }}\n" for n in range(150))
    compiler = clang_that(tmp_path / "cc", 'echo "$*" >> runs\n$clang "$@"\nsleep 0.2')
    assert len(changes_in(tmp_path, text, compiler=compiler)) == 2
    assert "-print-after-pass-number" in (tmp_path / "runs").read_text()


def test_changes_lie_on_the_loop_or_the_code(tmp_path):
    lines = {
        each.pass_name: [(Path(place.file).name, place.line) for place in each.excerpt.changed]
        for each in changes_in(tmp_path, KERNELS)
    }
    assert lines == {
        "slp-vectorizer": [("k.c", line_of(KERNELS, "a[0] +="))],
        "loop-vectorize": [("k.c", line_of(KERNELS, "for ("))],
    }


def test_loop_passes_are_cut_out_and_module_passes_are_not(tmp_path):
    found = changes_in(tmp_path, KERNELS, passes=["indvars", "globalopt"])
    assert {(each.pass_name, each.function, bool(each.excerpt)) for each in found} == {
        ("indvars", "scale", True),
        ("globalopt", "[module]", False),
    }


def test_equal_nodes_become_one_and_distinct_nodes_stay_apart():
    def module(first, second, nodes):
        loads = f"  %a = load i8, ptr %p, !alias.scope {first}\n  %b = load i8, ptr %p, !noalias {second}"
        return PrintedModule(f"\ndefine void @f(ptr %p) {{\n{loads}\n  ret void\n}}\n\n{nodes}")

    scopes = "!0 = !{!1}\n!1 = distinct !{!1, !2}\n!2 = distinct !{!2}\n!3 = !{!4}\n!4 = distinct !{!4, !2}\n"
    pair = excerpt("@f", module("!0", "!3", scopes), module("!3", "!3", scopes), places_src=False)
    assert llvm_accepts(pair.text)
    src_scope, src_noalias, tgt_scope, tgt_noalias = re.findall(r"%p, \S+ (!\d+)", pair.text)
    assert src_scope != src_noalias
    assert tgt_scope == tgt_noalias == src_scope
