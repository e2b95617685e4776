"""`lanelens validate`, and `compare` on a compiler's command, as a user runs them."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from support.builds import (
    ADD4,
    KERNELS,
    X86,
    clang_that,
    line_of,
    miscompiling_clang,
    script,
    validate,
    write_database,
)
from support.cases import EXAMPLES
from support.programs import lanelens, llvm_accepts, program, run


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "k.c").write_text(ADD4)
    return tmp_path


def test_a_row_for_each_change_and_nothing_written(folder):
    (folder / "k.c").write_text(KERNELS)
    (folder / "other.c").write_text(ADD4)
    writing = "-MD -MF k.d -Wp,-MMD,w.d -MJ k.json -save-temps -ftime-trace -fstack-usage --coverage -g -gsplit-dwarf -fsave-optimization-record --serialize-diagnostics k.dia -Xclang -dependency-dot -Xclang k.dot -Werror -Rpass=.* -mllvm -print-after-all -D NAME=no.c -lm -o program"
    done = validate(folder, "--", program("clang"), *X86, "k.c", "other.c", *writing.split())
    assert (done.returncode, done.stderr) == (0, "")
    assert sorted(each.name for each in folder.iterdir()) == ["k.c", "other.c"]
    assert {row["path"] for row in done.rows} == {"k.c", "other.c"}
    assert done.rows[0] | {"reason": "", "assumptions": [], "changed": []} == {
        "path": "k.c",
        "scalar": "add4",
        "vector": "add4",
        "function": "add4",
        "pass": "slp-vectorizer",
        "verdict": "equivalent",
        "reason": "",
        "assumptions": [],
        "witness": None,
        "source": {"path": "k.c", "line": 3, "column": done.rows[0]["source"]["column"]},
        "changed": [],
        "kept": None,
    }


def test_a_miscompile_leads_the_report_and_its_kept_pair_shows_it_again(folder):
    command = ["--keep", "kept", "--", miscompiling_clang(folder), *X86, "-c", "k.c"]
    done = lanelens("validate", *command, cwd=folder)
    lines = done.stdout.splitlines()
    assert done.returncode == 1
    assert lines[0].startswith("k.c:3:8: error: slp-vectorizer changes what add4 does: ")
    assert lines[1].endswith(ADD4.splitlines()[2])
    assert "witness" in done.stdout
    assert lines[-1] == "1 change in 1 file: 0 equivalent, 1 mismatch, 0 unknown."
    [kept] = (folder / "kept").iterdir()
    assert llvm_accepts(kept.read_text())
    assert lanelens("compare", kept).returncode == 1


def test_strict_takes_the_assumption_away(folder):
    for flags, is_assumed in (([], True), (["--strict"], False)):
        command = [*flags, "--keep=kept", "--keep-all", "--", program("clang"), *X86, "k.c"]
        [row] = validate(folder, *command).rows
        assert ("assume defined-inputs" in (folder / row["kept"]).read_text()) == is_assumed


def test_unknowns_are_grouped_and_fail_only_if_a_proof_is_required(folder):
    (folder / "other.c").write_text(ADD4)
    command = ["--passes=globalopt", "--", program("clang"), *X86, "k.c", "other.c"]
    done = lanelens("validate", *command, cwd=folder)
    assert done.returncode == 0
    assert done.stdout.splitlines()[0].startswith("2 unknown: the pass may use what it knows")
    assert lanelens("validate", "--require-proof", *command, cwd=folder).returncode == 1


def test_a_run_that_judges_nothing_says_why(folder):
    done = lanelens("validate", "--require-proof", "--", program("clang"), "k.c", cwd=folder)
    assert done.returncode == 1
    assert "never ran; check the level" in done.stderr
    done = validate(
        folder, "--passes=slp-vectoriser", "--", program("clang"), "-O2", "-flto", "k.c"
    )
    assert "slp-vectoriser never ran" in done.stderr
    assert "link time" in done.stderr


def test_a_database_as_build_systems_write_it(tmp_path):
    (tmp_path / "my src").mkdir()
    (tmp_path / "build").mkdir()
    for name in "abc":
        (tmp_path / f"my src/{name}.c").write_text(ADD4.replace("add4", "NAME"))
    (tmp_path / "build/flags.rsp").write_bytes(b"\xef\xbb\xbf-DNAME='from_file'\r\n-o c.o -MD")
    clang = shlex.join([program("clang"), *X86])
    entries = [
        {"file": "../my src/a.c", "command": f"ccache {clang} -DNAME=one -c '../my src/a.c'"},
        {"file": "../my src/b.c", "arguments": [*clang.split(), "-c", "--", "../my src/b.c"]},
        {"file": "../my src/c.c", "command": f'{clang} @flags.rsp -c "../my src/c.c"'},
        {"file": "start.S", "command": "as start.S"},
    ]
    database = json.dumps([each | {"directory": str(tmp_path / "build")} for each in entries])
    (tmp_path / "build/compile_commands.json").write_text(database, encoding="utf-8-sig")
    done = validate(tmp_path, "-p", "build", "--jobs=2")
    assert done.returncode == 0
    assert [(row["path"], row["source"]["path"], row["function"]) for row in done.rows] == [
        ("my src/a.c", "my src/a.c", "one"),
        ("my src/b.c", "my src/b.c", "NAME"),
        ("my src/c.c", "my src/c.c", "from_file"),
    ]
    assert len(list((tmp_path / "build").iterdir())) == 2
    done = validate(tmp_path, "-p", "build/compile_commands.json", "my src/b.c", "absent.c")
    assert (done.returncode, len(done.rows)) == (2, 1)
    assert "no command that compiles 'absent.c'" in done.stderr


def test_quick_effort_leaves_a_costly_change_unknown_and_judges_the_next(tmp_path):
    outputs, inputs = "abcd", "vwxyz"
    (tmp_path / "k.c").write_text(f"""
        void costly({"".join(f"short *{each}, " for each in outputs + inputs)}int n) {{
          for (int i = 0; i < n; i++) {{
            {"".join(f"{out}[i] = v[i] + {other}[i];" for out, other in zip(outputs, inputs[1:], strict=True))}
          }}
        }}
        void cheap(int *a, int n) {{ for (int i = 0; i < n; i++) a[i] += 1; }}
    """)
    flags = ["--target=aarch64-linux-gnu", "-march=armv8-a+sve", "-O2"]
    flags += ["-mllvm", "-prefer-predicate-over-epilogue=predicate-dont-vectorize"]
    command = ["--passes=loop-vectorize", "--", program("clang"), *flags, "k.c"]
    quick = validate(tmp_path, "--effort=quick", *command)
    assert quick.returncode == 0
    assert [row["verdict"] for row in quick.rows] == ["unknown", "equivalent"]
    assert "try full effort; no difference in" in quick.rows[0]["reason"]
    assert [row["verdict"] for row in validate(tmp_path, *command).rows] == ["equivalent"] * 2


def test_progress_shows_on_a_terminal_only(tmp_path):
    (tmp_path / "k.c").write_text(ADD4)
    arguments = ["validate", "--", program("clang"), *X86, "k.c"]
    assert lanelens(*arguments, cwd=tmp_path).stderr == ""
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as errors:
        command = [sys.executable, "-P", "-m", "lanelens_server", *arguments]
        subprocess.run(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=errors, check=True)
        assert b"0 of 1 files" in shown.read(1000)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (None, "CMAKE_EXPORT"),
        ("[", "is no JSON"),
        ("{}", "an array"),
        ("[{}]", "entry 1: it needs"),
    ],
)
def test_a_bad_database(tmp_path, text, complaint):
    if text:
        (tmp_path / "compile_commands.json").write_text(text)
    done = lanelens("validate", "-p", tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr


def test_a_compiler_that_goes_wrong_costs_only_its_file(folder):
    (folder / "typo.c").write_text("int f(void) { return x; }")
    compilers = {
        "it is 'cc (GCC) 12'": script(folder / "gcc", "echo 'cc (GCC) 12'"),
        "cannot run 'absent-clang'": "absent-clang",
        "made no progress for 3 s": clang_that(folder / "hangs", "sleep 1000"),
        "crashed (SIGSEGV)": clang_that(folder / "crashes", "kill -SEGV $$"),
        "ran no LLVM pass": clang_that(folder / "idles", "true"),
    }
    write_database(
        folder,
        *(("k.c", [each, *X86, "k.c"]) for each in compilers.values()),
        ("typo.c", [program("clang"), "typo.c"]),
        ("k.c", [program("clang"), *X86, "k.c"]),
    )
    done = validate(folder, "-p", ".", "--timeout=3")
    assert (done.returncode, [row["verdict"] for row in done.rows]) == (2, ["equivalent"])
    for complaint in (*compilers, "typo.c:1:22: error: use of undeclared identifier"):
        assert complaint in done.stderr


def test_opt_on_a_file_or_on_standard_input(folder):
    text = run(
        "clang", *X86, "-fno-slp-vectorize", "-S", "-emit-llvm", "-o-", folder / "k.c"
    ).stdout
    (folder / "k.ll").write_text(text)
    opt = ["--", program("opt"), "-passes=slp-vectorizer", "-S", "-o", "out.ll"]
    for done in (validate(folder, *opt, "k.ll"), validate(folder, *opt, stdin=text.encode())):
        assert [(row["verdict"], row["source"]) for row in done.rows] == [("equivalent", None)]
    assert not (folder / "out.ll").exists()


def test_host_and_device_code_of_one_command(folder):
    device = "__attribute__((device)) int pick(__attribute__((ext_vector_type(4))) int *p) { return (*p)[1]; }"
    (folder / "k.hip").write_text(ADD4.replace("restrict", "__restrict") + device)
    flags = ["-nogpulib", "-nogpuinc", "--offload-arch=gfx90a", "--offload-arch=gfx1100", "-c"]
    done = validate(folder, "--passes=sroa", "--", program("clang"), *X86, *flags, "k.hip")
    assert sorted(row["function"][:7] for row in done.rows) == ["_Z4add4", "_Z4pick", "_Z4pick"]


def test_rustc(tmp_path):
    text = "#[inline(never)]\npub fn add(a: &mut [u32; 4], b: &[u32; 4]) {\n    for i in 0..4 {\n        a[i] = a[i].wrapping_add(b[i]);\n    }\n}\n"
    (tmp_path / "k.rs").write_text(text)
    flags = ["-O", "--crate-type=lib", "--emit=dep-info,link", "-C", "incremental=cache", "k.rs"]
    [row] = validate(tmp_path, "--", program("rustc"), *flags).rows
    assert (row["verdict"], row["source"]["path"], row["source"]["line"]) == (
        "equivalent",
        "k.rs",
        4,
    )
    assert [each.name for each in tmp_path.iterdir()] == ["k.rs"]


@pytest.mark.parametrize("language", ["c", "c++"])
def test_compare_compiles_static_routines_and_reports_on_their_lines(tmp_path, language):
    text = (EXAMPLES / "dsp.c").read_text()
    (tmp_path / "dsp.c").write_text(text)
    command = [program("clang"), *X86, "-ffreestanding", "-x", language, "dsp.c", "-o", "dsp"]
    done = lanelens(
        "compare", "--values-only", "--pair", "*_C=*_SSE2", "--", *command, cwd=tmp_path
    )
    assert done.returncode == 1
    assert "difference_C -> difference_SSE2: equivalent" in done.stdout
    assert f"dsp.c:{line_of(text, '_mm_srli')}:18: halve_C -> halve_SSE2: mismatch" in done.stdout
    assert [each.name for each in tmp_path.iterdir()] == ["dsp.c"]


def test_compare_still_takes_paths_after_two_dashes(tmp_path):
    (tmp_path / "-odd.ll").write_text((EXAMPLES / "hadd.ll").read_text())
    assert lanelens("compare", "--", "-odd.ll", cwd=tmp_path).returncode == 1
