"""The everyday features, through the real server."""

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from support.cases import EXAMPLES
from support.editor import editor

TEXT = """\
declare i32 @"é😀"(i32)

define i32 @caller(i32 %0) {
entry:
%"😀" = call i32 @"é😀"(i32 %0)
  br label %done
done:
  %7 = call i32 @"é😀"(i32 %"😀")
  ret i32 %7
}
"""


async def test_navigation():
    async with editor() as ed:
        ed.open(TEXT)
        client, use = ed.client, ed.at('(i32 %"‸😀")')
        home = await client.text_document_definition_async(lsp.DefinitionParams(ed.document, use))
        assert (home.range.start.line, ed.covered(home.range)) == (4, '%"😀"')

        params = lsp.ReferenceParams(
            lsp.ReferenceContext(include_declaration=False), ed.document, ed.at('@‸"é')
        )
        references = await client.text_document_references_async(params)
        assert [(each.range.start.line, ed.covered(each.range)) for each in references] == [
            (4, '@"é😀"'),
            (7, '@"é😀"'),
        ]

        marks = await client.text_document_document_highlight_async(
            lsp.DocumentHighlightParams(ed.document, use)
        )
        assert [each.kind for each in marks] == [
            lsp.DocumentHighlightKind.Write,
            lsp.DocumentHighlightKind.Read,
        ]

        _, caller = await client.text_document_document_symbol_async(
            lsp.DocumentSymbolParams(ed.document)
        )
        assert [each.name for each in caller.children] == ["%entry", "%done"]

        folds = await client.text_document_folding_range_async(lsp.FoldingRangeParams(ed.document))
        assert [(each.start_line, each.end_line) for each in folds] == [(2, 8), (3, 5), (6, 8)]

        params = lsp.CallHierarchyPrepareParams(ed.document, ed.at('@‸"é'))
        [callee] = await client.text_document_prepare_call_hierarchy_async(params)
        [incoming] = await client.call_hierarchy_incoming_calls_async(
            lsp.CallHierarchyIncomingCallsParams(callee)
        )
        assert (incoming.from_.name, len(incoming.from_ranges)) == ("@caller", 2)
        params = lsp.CallHierarchyOutgoingCallsParams(incoming.from_)
        assert [each.to for each in await client.call_hierarchy_outgoing_calls_async(params)] == [
            callee
        ]


async def test_workspace_symbols_cover_open_and_unopened_files(tmp_path):
    (tmp_path / "other.ll").write_text("@color = global i8 0\n@unrelated = global i8 0\n")
    async with editor() as ed:
        added = lsp.WorkspaceFoldersChangeEvent(
            [lsp.WorkspaceFolder(tmp_path.as_uri(), "root")], []
        )
        ed.client.workspace_did_change_workspace_folders(lsp.DidChangeWorkspaceFoldersParams(added))
        ed.open(TEXT)
        found = await ed.client.workspace_symbol_async(lsp.WorkspaceSymbolParams("CLR"))
        assert [(each.name, each.location.uri) for each in found] == [
            ("@caller", ed.uri),
            ("@color", (tmp_path / "other.ll").as_uri()),
        ]


async def test_writing():
    async with editor() as ed:
        ed.open(TEXT)
        client = ed.client
        params = lsp.DocumentFormattingParams(
            ed.document, lsp.FormattingOptions(4, insert_spaces=False)
        )
        ed.apply(await client.text_document_formatting_async(params))
        ed.apply(
            await client.text_document_rename_async(
                lsp.RenameParams(ed.document, ed.at('%‸"😀'), "first")
            )
        )
        ed.apply(
            next(
                each.edit for each in await ed.actions("@caller") if each.title == "Renumber values"
            )
        )
        assert '\n  %first = call i32 @"é😀"(i32 %0)\n' in ed.text
        assert '%1 = call i32 @"é😀"(i32 %first)' in ed.text
        await ed.expect()

        with pytest.raises(JsonRpcException, match="already defined"):
            await client.text_document_rename_async(
                lsp.RenameParams(ed.document, ed.at("%‸first"), "done")
            )

        ed.replace("(i32 %first)", "(i32 %")
        position = ed.at("(i32 %‸\n")
        offered = await client.text_document_completion_async(
            lsp.CompletionParams(ed.document, position)
        )
        assert [each.label for each in offered.items] == ["%first", "%0"]
        assert ed.covered(offered.items[0].text_edit.range) == "%"
        help_ = await client.text_document_signature_help_async(
            lsp.SignatureHelpParams(ed.document, position)
        )
        assert help_.signatures[0].label == 'i32 @"é😀"(i32)'
        assert "Argument 0 of" in await ed.hover("(i32 %‸0)")


async def test_semantic_tokens_tell_the_kinds_of_names_apart():
    async with editor() as ed:
        ed.open(TEXT)
        tokens = await ed.client.text_document_semantic_tokens_full_async(
            lsp.SemanticTokensParams(ed.document)
        )
        legend, seen = ed.capabilities.semantic_tokens_provider.legend, {}
        line = column = 0
        for at in range(0, len(tokens.data), 5):
            down, right, length, kind, _ = tokens.data[at : at + 5]
            line, column = line + down, right + (0 if down else column)
            lines = lsp.Range(lsp.Position(line, column), lsp.Position(line, column + length))
            seen[ed.covered(lines)] = legend.token_types[kind]
        assert seen == {
            **dict.fromkeys(['@"é😀"', "@caller"], "function"),
            **dict.fromkeys(["entry", "done", "%done"], "label"),
            **dict.fromkeys(['%"😀"', "%7"], "variable"),
            "%0": "parameter",
        }


TWICE = """\
define i8 @f(i8 %a) {
  %40 = add i8 %a, 1
  %b = add i8 %40, 2
  %40 = mul i8 %40, %b
  ret i8 %40
}
"""


async def test_renaming_one_of_two_definitions_takes_only_its_own_uses():
    async with editor() as ed:
        for place in ("%‸40 = mul", "ret i8 %‸40"):
            ed.open(TWICE)
            params = lsp.RenameParams(ed.document, ed.at(place), "c")
            ed.apply(await ed.client.text_document_rename_async(params))
            assert ed.text == TWICE.replace("%40 = mul", "%c = mul").replace(
                "ret i8 %40", "ret i8 %c"
            )
            await ed.expect()
        ed.open("declare void @g()\ndeclare i8 @g()\n@p = global ptr @g\n")
        params = lsp.RenameParams(ed.document, ed.at("i8 @‸g"), "h")
        ed.apply(await ed.client.text_document_rename_async(params))
        assert ed.text == "declare void @g()\ndeclare i8 @h()\n@p = global ptr @g\n"


async def test_a_quick_fix_renames_the_second_definition():
    async with editor() as ed:
        ed.open(TWICE)
        await ed.expect("syntax/repeated-name")
        [fix] = await ed.actions("%40 = mul")
        assert fix.title == "Rename this %40, and the uses that follow it, to %v40.1"
        ed.apply(fix.edit)
        await ed.expect()
        assert "%v40.1 = mul i8 %40, %b\n  ret i8 %v40.1" in ed.text


async def test_completion_offers_only_overloads_that_can_exist():
    async def offered(typed):
        header = "define void @f(<4 x i32> %v, <4 x float> %w, <8 x i8> %b, float %x, ptr %p) {"
        ed.open(f"{header}\n  call {typed}\n  ret void\n}}\n")
        params = lsp.CompletionParams(ed.document, ed.at(f"{typed}‸"))
        items = (await ed.client.text_document_completion_async(params)).items
        name = typed.rpartition(" ")[2]
        return {each.label.removeprefix(name) for each in items if each.label.startswith(name)}

    async with editor() as ed:
        assert await offered("void @llvm.memset.p0") == {".i64", ".i32"}
        assert await offered("<4 x i32> @llvm.fptosi.sat") == {".v4i32.v4f32"}
        assert await offered("<4 x float> @llvm.powi") == {".v4f32.i64", ".v4f32.i32"}
        assert await offered("float @llvm.vector.reduce.add") == set()
        assert await offered("i32 @llvm.vector.reduce.add") == {".v4i32"}
        assert await offered("<8 x i8> @llvm.bswap") == set()


async def test_the_hover_of_a_phi_leads_with_its_vote():
    async with editor() as ed:
        ed.open((EXAMPLES / "phi-chain.ll").read_text())
        hover = await ed.hover("‸ = phi")
        assert hover.startswith("**Chain of")
        assert "| Lane" in hover
