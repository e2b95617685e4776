"""Documents and diagnostics, through the real server."""

from pathlib import Path

import pytest
from lsprotocol import types as lsp
from pygls.uris import to_fs_path

from support.cases import CASES
from support.editor import editor

CLEAN = """\
define i32 @first(i32 %count) {
  %twice = add i32 %count, %count
  ret i32 %twice
}

define i32 @second(i32 %a) {
  %b = add i32 %a, 1
  %c = add i32 %b, 2
  ret i32 %c
}
"""


async def test_a_typo_is_reported_on_its_range_and_goes_when_undone():
    async with editor() as ed:
        ed.open(CLEAN)
        await ed.expect()
        ed.replace("ret i32 %twice", "ret i32 %twcie")
        [found] = await ed.expect("syntax/undefined-name")
        assert ed.covered(found.range) == "%twcie"
        assert "did you mean '%twice'?" in found.message
        assert (found.severity, found.source) == (lsp.DiagnosticSeverity.Error, "lanelens")
        ed.replace("%twcie", "%twice")
        await ed.expect()


async def test_llvms_finding_has_a_related_place_and_moves_with_edits_without_blinking():
    async with editor() as ed:
        ed.open(CLEAN.replace("%b = add i32 %a", "%b = add i32 %c"))
        [found] = await ed.expect("llvm/verify")
        assert ed.covered(found.range) == "%b = add i32 %c, 1"
        assert ed.covered(found.related_information[0].location.range) == "%c = add i32 %b, 2"
        ed.published.clear()
        ed.replace("  ret i32 %twice", "  ; more\n  ; lines\n  ret i32 %twice")
        await ed.diagnostics()
        ed.replace("  ret i32 %c", "  ; within the same function\n  ret i32 %c")
        await ed.diagnostics()
        ed.replace("ret i32 %twice", "ret i32")
        await ed.expect("llvm/verify", "syntax/unexpected-text")
        assert all("llvm/verify" in [d.code for d in each.diagnostics] for each in ed.published)
        assert ed.covered(ed.published[-1].diagnostics[-1].range) == "%b = add i32 %c, 1"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
async def test_positions_count_in_the_negotiated_encoding(encoding):
    async with editor(encoding) as ed:
        ed.open(
            '; \f \u2028 \x85\r\ndefine i8 @f(i8 %"é😀") {\r\n  %r = add i8 %"é😀", 1\r\n  ret i8 %r\r\n}'
        )
        await ed.expect()
        ed.replace(", 1", ", %gone")
        [found] = await ed.expect("syntax/undefined-name")
        assert ed.covered(found.range) == "%gone"


async def test_a_crash_in_llvm_is_one_finding_and_the_next_edit_works():
    async with editor() as ed:
        ed.open((CASES / "kills-llvmlite/huge-splat.ll").read_text())
        found, _ = await ed.expect("llvm/unavailable", "limit/lanes")
        assert found.severity == lsp.DiagnosticSeverity.Information
        ed.change((0, len(ed.text), "define i64 @f(i32 %a) {\n  ret i64 %a\n}\n"))
        await ed.expect("llvm/parse")


async def test_closing_a_file_clears_its_diagnostics():
    async with editor() as ed:
        ed.open("define void @f() {\n}\n")
        await ed.expect("syntax/missing-terminator")
        ed.close()
        assert await ed.hover("@f") is None
        assert list(ed.published[-1].diagnostics) == []


async def test_the_editor_gets_the_nearest_300_findings_and_is_told_of_the_rest():
    async with editor() as ed:
        ed.open("".join(f"define i8 @f{n}() {{\n  ret i8 %gone{n}\n}}\n" for n in range(400)))
        await ed.diagnostics(lambda found: "100 more" in found[-1].message)
        ed.replace("%gone399", "%last")
        found = await ed.diagnostics()
        assert [each.code for each in found] == ["syntax/undefined-name"] * 300 + ["limit/findings"]
        assert ed.covered(found[299].range) == "%last"


async def test_settings_come_from_the_file_then_the_editor_and_apply_at_once(tmp_path):
    def severities(found):
        return [each.severity for each in found]

    settings = tmp_path / "lanelens.toml"
    settings.write_text('[rules]\nsyntax = "warning"\n')
    async with editor() as ed:
        ed.open("define i8 @f() {\n  ret i8 %gone\n}\n", (tmp_path / "sub/a.ll").as_uri())
        await ed.diagnostics(lambda found: severities(found) == [lsp.DiagnosticSeverity.Warning])
        settings.write_text('[rules]\nsyntax = "off"\n')
        ed.client.workspace_did_change_watched_files(lsp.DidChangeWatchedFilesParams([]))
        await ed.expect()
        values = {"lanelens": {"rules": {"syntax": "hint"}, "server": {"path": "x"}}}
        ed.client.workspace_did_change_configuration(lsp.DidChangeConfigurationParams(values))
        await ed.diagnostics(lambda found: severities(found) == [lsp.DiagnosticSeverity.Hint])


async def test_a_bad_settings_file_is_named_and_the_defaults_hold(tmp_path):
    (tmp_path / "lanelens.toml").write_text("[phi]\n\ntreshold = 64\n")
    async with editor() as ed:
        ed.open("define i8 @f() {\n  ret i8 %gone\n}\n", (tmp_path / "a.ll").as_uri())
        await ed.expect("syntax/undefined-name")
        [shown] = ed.client.messages
        assert (
            "lanelens.toml:3: unknown setting 'phi.treshold'; did you mean 'threshold'?"
            in shown.message
        )


@pytest.mark.parametrize(("trusted", "rule"), [(True, "llvm/unavailable"), (False, "llvm/parse")])
async def test_an_untrusted_workspace_cannot_choose_the_assembler(tmp_path, trusted, rule):
    (tmp_path / "lanelens.toml").write_text('[llvm]\nassembler = "llvm-as-absent"\n')
    async with editor(trusted=trusted) as ed:
        ed.open("define i64 @f(i32 %a) {\n  ret i64 %a\n}\n", (tmp_path / "a.ll").as_uri())
        await ed.expect(rule)


async def test_a_diagnostic_links_to_its_rules_page():
    async with editor() as ed:
        ed.open("define i8 @f() {\n  ret i8 %gone\n}\n")
        [found] = await ed.expect("syntax/undefined-name")
        page = Path(to_fs_path(found.code_description.href))
        assert page.read_text().startswith("# syntax/undefined-name\n")


async def test_a_misspelt_rule_in_an_ignore_comment_gets_a_hint():
    async with editor() as ed:
        ed.open(
            "define i8 @f() {\n  ret i8 %gone ; lanelens: ignore[amx, syntax/undefnied-name]\n}\n"
        )
        _, found = await ed.expect("syntax/undefined-name", "syntax/unknown-rule")
        assert ed.covered(found.range) == "syntax/undefnied-name"
        assert "did you mean 'syntax/undefined-name'?" in found.message
        ed.replace("undefnied", "undefined")
        await ed.expect()


async def test_a_misspelt_global_is_found_among_thousands():
    declared = "".join(f"declare void @kernel{n}_step()\n" for n in range(3000))
    calls = "  call void @kenrel1234_step()\n  call void @kernel77_setp()\n"
    async with editor() as ed:
        ed.open(f"define void @f() {{\n{calls}  ret void\n}}\n{declared}")
        found = await ed.expect("syntax/undefined-name", "syntax/undefined-name")
        assert [each.message.split("'")[-2] for each in found] == [
            "@kernel1234_step",
            "@kernel77_step",
        ]


async def test_settings_are_asked_for_when_the_client_brings_none():
    async with editor(configuration={"rules": {"syntax": "off"}}) as ed:
        ed.open("define i8 @f() {\n  ret i8 %gone\n}\n")
        await ed.expect()
        ed.client.set_configuration({}, section="lanelens")
        ed.client.workspace_did_change_configuration(lsp.DidChangeConfigurationParams(None))
        await ed.expect("syntax/undefined-name")
