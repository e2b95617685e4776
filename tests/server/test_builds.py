"""The commands that run a compiler or lead to its source, through the real server."""

import asyncio
from pathlib import Path

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.uris import to_fs_path

from support.builds import (
    ADD4,
    KERNELS,
    X86,
    clang_that,
    line_of,
    miscompiling_clang,
    write_database,
)
from support.editor import editor, soon
from support.programs import llvm_accepts, program, run


def read(uri):
    return Path(to_fs_path(uri)).read_text()


@pytest.fixture
def source(tmp_path):
    (tmp_path / "k.c").write_text(ADD4)
    return tmp_path / "k.c"


def scalar_ir(source, *flags):
    flags = [*X86, "-fno-slp-vectorize", *flags, "-S", "-emit-llvm", "-o-"]
    return run("clang", *flags, source).stdout


async def test_a_mismatch_is_published_on_the_source_and_opens_as_a_pair(source):
    (source.parent / "build").mkdir()
    command = [miscompiling_clang(source.parent), *X86, "-c", "../k.c"]
    write_database(source.parent / "build", ("../k.c", command))
    async with editor() as ed:
        result = await ed.command("validate", uri=source.as_uri())
        assert result["summary"] == "k.c: 0 equivalent, 1 mismatch, 0 unknown."
        [published] = ed.published
        [found] = published.diagnostics
        assert (published.uri, found.code) == (source.as_uri(), "lanes/mismatch")
        assert "a[0] - b[0]" in found.message
        assert found.range.start.line + 1 == line_of(ADD4, "a[0] +=")
        before, after = (each.location.uri for each in found.related_information)
        assert llvm_accepts(read(before))
        ed.open(read(after), after)
        await ed.diagnostics(lambda all: "lanes/mismatch" in [each.code for each in all])


async def test_without_a_compile_command_flags_are_needed(source):
    source.write_text(KERNELS)
    async with editor(clientCommands=True) as ed:
        assert await ed.command("validate", uri=source.as_uri()) is None
        result = await ed.command("validate", uri=source.as_uri(), flags=" ".join(X86))
        lines = [row["changed"][0]["range"]["start"]["line"] + 1 for row in result["rows"]]
        assert lines == [line_of(KERNELS, "a[0] +="), line_of(KERNELS, "for (")]
        assert ed.published == []
        with pytest.raises(JsonRpcException, match="unknown argument: '-fnonsense'"):
            await ed.command("validate", uri=source.as_uri(), flags="-fnonsense")


async def test_cancelling_ends_the_compiler(source):
    hangs = clang_that(source.parent / "cc", "touch asleep; sleep 1000")
    async with editor() as ed:
        params = lsp.ExecuteCommandParams(
            "lanelens.validate", [{"uri": source.as_uri(), "flags": hangs}]
        )
        request = ed.client.protocol.send_request(lsp.WORKSPACE_EXECUTE_COMMAND, params, msg_id="v")
        await soon((source.parent / "asleep").exists)
        ed.client.cancel_request(lsp.CancelParams("v"))
        with pytest.raises(JsonRpcException):
            await asyncio.wrap_future(request)
        await soon(lambda: not ed.process.children(recursive=True))


async def test_a_pass_runs_on_the_buffer_and_its_result_is_paired_with_it(source):
    text = scalar_ir(source)
    async with editor() as ed:
        ed.open(text.replace("target triple", "; RUN: opt -mtriple=x86_64-linux-gnu\n; "))
        result = await ed.command("runPass", passes="slp-vectorizer")
        assert "<4 x i32>" in read(result["uri"])
        await soon(lambda: [each.uri for each in ed.client.shown_documents] == [result["uri"]])
        with pytest.raises(JsonRpcException, match="unknown pass name 'nonsense'"):
            await ed.command("runPass", passes=f"{program('opt')} nonsense")
        ed.open(read(result["uri"]), result["uri"])
        [row] = await ed.command("compare")
        assert (row["vector"], row["verdict"]) == ("add4", "equivalent")


CALLED_WITH_SEVEN = """
define internal i32 @next(i32 %x) noinline {
  %r = add i32 %x, 1
  store i32 %r, ptr @out
  ret i32 0
}
define void @main() {
  call i32 @next(i32 7)
  ret void
}
@out = global i32 0
"""


@pytest.mark.parametrize(
    ("passes", "verdict"), [("ipsccp", "unknown"), ("-O2", "unknown"), ("gvn", "equivalent")]
)
async def test_a_pass_that_knows_the_callers_gives_no_mismatch(passes, verdict):
    async with editor() as ed:
        ed.open(CALLED_WITH_SEVEN)
        result = await ed.command("runPass", passes=passes)
        ed.open(read(result["uri"]), result["uri"])
        verdicts = {row["vector"]: row["verdict"] for row in await ed.command("compare")}
        assert verdicts["next"] == verdict
        assert "mismatch" not in verdicts.values()


async def test_an_instruction_leads_to_its_source_line(source):
    text = ADD4.replace("  a[0] +=", "  /* é😀 */ a[0] +=")
    source.write_text(text, encoding="utf-8")
    async with editor() as ed:
        ed.open(scalar_ir(source, "-g"))
        at = ed.at("store i32")
        found = await ed.command("source", position={"line": at.line, "character": at.character})
        start = {"line": 2, "character": len("  /* é😀 */ a[0] ".encode("utf-16-le")) // 2}
        assert (found["uri"], found["range"]["start"]) == (source.as_uri(), start)
        ed.open(scalar_ir(source))
        with pytest.raises(JsonRpcException, match="no !dbg lines"):
            await ed.command("source", function="add4")


async def test_an_untrusted_workspace_runs_nothing(source):
    write_database(source.parent, ("k.c", [clang_that(source.parent / "cc", "touch ran"), "k.c"]))
    async with editor(trusted=False) as ed:
        ed.open("define void @f() {\n  ret void\n}\n")
        for name, arguments in {
            "validate": {"uri": source.as_uri()},
            "runPass": {"passes": "instcombine"},
            "source": {"function": "f"},
        }.items():
            with pytest.raises(JsonRpcException, match="trusted workspace"):
                await ed.command(name, **arguments)
    assert not (source.parent / "ran").exists()
