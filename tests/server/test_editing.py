"""The everyday features, through the real server."""

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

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
