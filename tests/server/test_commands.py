"""The commands and code lenses of docs/protocol.md, through the real server."""

from pathlib import Path

import pytest
from lsprotocol import types as lsp
from pygls.uris import to_fs_path

from support.cases import EXAMPLES
from support.editor import editor

HADD = (EXAMPLES / "hadd.ll").read_text()
SCALAR, VECTOR = (
    f"define void @f{body}" for body in HADD.replace("@tgt", "@src").split("define void @src")[1:]
)


async def test_a_scalar_file_stays_paired_until_it_is_let_go(tmp_path):
    (tmp_path / "scalar.ll").write_text(SCALAR)
    scalar = (tmp_path / "scalar.ll").as_uri()
    async with editor() as ed:
        ed.open(VECTOR)
        await ed.expect()
        [row] = await ed.command("compare", scalar=scalar)
        assert (row["vector"], row["verdict"]) == ("f", "mismatch")
        ed.replace("  ret void", "  ; an edit\n  ret void")
        [found] = await ed.expect("lanes/mismatch")
        assert scalar in [each.location.uri for each in found.related_information]
        assert await ed.command("compare", scalar=None) == []
        await ed.expect()


async def test_an_edit_to_the_scalar_twin_changes_the_vector_functions_verdict():
    async with editor() as ed:
        ed.open((EXAMPLES / "hadd-fixed.ll").read_text())
        await ed.expect()
        assert "equivalent" in (await ed.lenses())[0].command.title
        ed.replace("add i32 %x4, %x5", "sub i32 %x4, %x5")
        await ed.expect("lanes/mismatch")
        assert "differs" in (await ed.lenses())[0].command.title


async def test_graph_kinds_and_status():
    async with editor() as ed:
        ed.open(HADD)
        answer = await ed.command("graphKinds", position=ed.at("%odd ="))
        assert (answer["function"], answer["hasErrors"]) == ("tgt", False)
        assert {each["name"] for each in answer["kinds"]} == {
            "ddg",
            "lanes",
            "scalarized",
            "compare",
            "cfg",
        }
        assert (await ed.command("status"))["llvm"].startswith("22.")


async def test_the_scalar_twin_arrives_as_an_edit():
    async with editor() as ed:
        ed.open(VECTOR)
        [change] = (await ed.command("scalarize", function="f"))["edit"]["documentChanges"]
        assert change["textDocument"]["version"] == ed.version
        ed.apply(
            [
                lsp.TextEdit(
                    lsp.Range(*(lsp.Position(**each["range"][end]) for end in ("start", "end"))),
                    each["newText"],
                )
                for each in change["edits"]
            ]
        )
        assert [row["verdict"] for row in await ed.command("compare")] == ["equivalent"]


@pytest.mark.parametrize(
    ("in_client", "command"), [(True, "lanelens.showReport"), (False, "lanelens.show")]
)
async def test_a_lens_runs_in_the_client_or_else_opens_a_file(in_client, command):
    async with editor(clientCommands=in_client) as ed:
        ed.open((EXAMPLES / "phi-chain.ll").read_text())
        [lens] = [
            each.command for each in await ed.lenses() if "report" in each.command.arguments[0]
        ]
        assert (lens.command, lens.arguments[0]["report"]) == (command, "registers")
        await ed.command("show", **lens.arguments[0], cpu="gfx900")
        await ed.command("status")
        [shown] = ed.client.shown_documents
        page = Path(to_fs_path(shown.uri)).read_text()
        assert page.count("gfx900") == 1
        assert "VGPRs" in page


async def test_a_slice_stays_with_a_store_as_instructions_come_before_it():
    async with editor() as ed:
        ed.open("define void @f(ptr noalias %p, ptr %q) {\n  store i8 1, ptr %p\n  ret void\n}\n")
        ed.replace("  store", "  store i8 2, ptr %q\n  store")
        place = ed.at("store i8 1")
        graph = await ed.command("graph", function="f", kind="ddg", focus="#0", focusPosition=place)
        assert "ptr %p" in graph["dot"]
        assert "%q" not in graph["dot"]
