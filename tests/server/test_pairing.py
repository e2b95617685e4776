"""A verdict follows the scalar file and the settings, though the client reports no change."""

from copy import copy

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from support.editor import editor, soon

ADD = "define i8 @f(i8 %a, i8 %b) {\n  %r = add i8 %a, %b\n  ret i8 %r\n}\n"
SUB = ADD.replace("add", "sub")
VECTOR = ADD.replace("%a, %b\n", "%b, %a\n")


async def titles(ed):
    return [each.command.title for each in await ed.lenses()]


async def verdicts(ed, **arguments):
    return [row["verdict"] for row in await ed.command("compare", **arguments)]


def second_buffer(ed, text, uri):
    other = copy(ed)
    other.open(text, uri)
    return other


async def test_a_sibling_is_followed_as_it_is_created_changed_and_deleted(tmp_path):
    before = tmp_path / "x-before.ll"
    async with editor() as ed:
        ed.open(VECTOR, (tmp_path / "x-after.ll").as_uri())
        await ed.expect()
        assert await titles(ed) == []
        before.write_text(SUB)
        await ed.expect("lanes/mismatch")
        ed.asked.clear()
        before.write_text(ADD)
        await ed.expect()
        await soon(lambda: len(ed.asked) == 2)  # Both lenses and inlay hints are refreshed.
        verdict, pairing = await titles(ed)
        assert verdict.startswith("✓ equivalent to @f in x-before.ll")
        assert pairing == "Paired with x-before.ll, because of its name: stop comparing"
        before.write_text(SUB)
        assert await verdicts(ed) == ["mismatch"]
        await ed.expect("lanes/mismatch")
        before.unlink()
        await ed.expect()
        assert await titles(ed) == []


async def test_an_open_buffer_counts_over_the_disk_until_it_is_closed(tmp_path):
    before = tmp_path / "x y-scalar.ll"
    before.write_text(ADD)
    async with editor() as ed:
        ed.open(VECTOR, (tmp_path / "x y-vector.ll").as_uri())
        assert await verdicts(ed) == ["equivalent"]
        scalar = second_buffer(ed, ADD, before.as_uri().replace("-scalar", "%2Dscalar"))
        scalar.replace("add", "sub")
        [found] = await ed.expect("lanes/mismatch")
        assert scalar.uri in [each.location.uri for each in found.related_information]
        scalar.close()
        await ed.expect()


async def test_an_untitled_scalar_buffer_is_followed_and_missed():
    async with editor() as ed:
        scalar = second_buffer(ed, f"\n\n\n\n\n{ADD}", "untitled:Untitled-1")
        ed.open(VECTOR)
        assert await verdicts(ed, scalar=scalar.uri) == ["equivalent"]
        scalar.replace("add", "sub")
        [found] = await ed.expect("lanes/mismatch")
        [there] = [e.location for e in found.related_information if e.location.uri == scalar.uri]
        assert there.range.start.line > 4
        scalar.close()
        [found] = await ed.expect("lanes/unproved")
        assert found.message.startswith("nothing is compared with Untitled-1")


async def test_a_chosen_file_outlasts_closing_and_is_missed_when_it_goes(tmp_path):
    scalar = tmp_path / "reference.ll"
    scalar.write_text(SUB)
    async with editor() as ed:
        ed.open(VECTOR)
        await ed.command("pair", scalar=scalar.as_uri())
        ed.close()
        ed.open(VECTOR)
        await ed.expect("lanes/mismatch")
        scalar.unlink()
        [found] = await ed.expect("lanes/unproved")
        assert "reference.ll: there is no such file" in found.message
        with pytest.raises(JsonRpcException, match=r"cannot compare with reference\.ll"):
            await verdicts(ed)
        scalar.write_bytes(b"BC\xc0\xde")
        await ed.diagnostics(lambda found: "bitcode" in found[0].message)


async def test_a_pairing_by_name_is_ended_by_its_lens_or_from_the_start(tmp_path):
    (tmp_path / "x.src.ll").write_text(SUB)
    uri = (tmp_path / "x.tgt.ll").as_uri()
    async with editor() as ed:
        ed.open(VECTOR, uri)
        await ed.expect("lanes/mismatch")
        stop = (await ed.lenses())[-1].command
        await ed.client.workspace_execute_command_async(
            lsp.ExecuteCommandParams(stop.command, stop.arguments)
        )
        await ed.expect()
        ed.close()
        ed.open(VECTOR, uri)
        assert await verdicts(ed) == []
    async with editor(pairings={uri: None}) as ed:
        ed.open(VECTOR, uri)
        assert await verdicts(ed) == []


async def test_lenses_and_hints_are_refreshed_after_compare_and_a_change_of_settings(tmp_path):
    async with editor() as ed:
        ed.open(SUB.replace("@f", "@src") + ADD.replace("@f", "@tgt"), (tmp_path / "a.ll").as_uri())
        await ed.expect("lanes/mismatch")
        ed.asked.clear()
        await verdicts(ed)
        await soon(lambda: len(ed.asked) == 2)
        ed.asked.clear()
        (tmp_path / "lanelens.toml").write_text('[rules]\nlanes = "off"\n')
        await ed.expect()
        await soon(lambda: len(ed.asked) == 2)
