"""Help with typing: completion, signatures, renaming, formatting and semantic colours."""

from lsprotocol import types as lsp

from lanelens.core.prose import printable
from lanelens.editing import colours, completion, indent, rename, signature_help
from lanelens.ir.span import Span
from lanelens_server.lsp.navigation import found_at
from lanelens_server.lsp.server import Server
from lanelens_server.lsp.store import View

_COMPLETION_KINDS = {
    completion.Kind.VALUE: lsp.CompletionItemKind.Variable,
    completion.Kind.LABEL: lsp.CompletionItemKind.Reference,
    completion.Kind.FUNCTION: lsp.CompletionItemKind.Function,
    completion.Kind.GLOBAL: lsp.CompletionItemKind.Constant,
    completion.Kind.TYPE: lsp.CompletionItemKind.Struct,
    completion.Kind.KEYWORD: lsp.CompletionItemKind.Keyword,
}
_MAX_COLOURED = 300_000
"""Characters. A larger file gets its colours range by range, since each edit asks again."""


def register(server: Server) -> None:
    legend = lsp.SemanticTokensLegend(colours.TYPES, colours.MODIFIERS)
    on = server.on_request
    on(lsp.TEXT_DOCUMENT_COMPLETION, _complete, lsp.CompletionOptions(["%", "@", "#"]))
    on(lsp.TEXT_DOCUMENT_SIGNATURE_HELP, _signature, lsp.SignatureHelpOptions(["(", ","]))
    on(lsp.TEXT_DOCUMENT_PREPARE_RENAME, _prepare_rename)
    on(lsp.TEXT_DOCUMENT_RENAME, _rename)
    on(lsp.TEXT_DOCUMENT_FORMATTING, _format)
    on(lsp.TEXT_DOCUMENT_RANGE_FORMATTING, _format)
    on(lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, _all_colours, legend)
    on(lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE, _some_colours, legend)


def _complete(
    server: Server, view: View, params: lsp.CompletionParams
) -> lsp.CompletionList | None:
    answer = completion.complete(view.snapshot, view.positions.offset(params.position))
    if answer is None:
        return None
    declared, older = "text_document.completion.completion_item_kind", lsp.CompletionItemKind.Value
    word = view.positions.range(answer.word)
    items = [
        lsp.CompletionItem(
            label=printable(each.text),
            kind=server.kind(declared, _COMPLETION_KINDS[each.kind], older),
            detail=printable(each.detail) or None,
            sort_text=f"{rank:04}",
            text_edit=lsp.TextEdit(word, each.text),
            additional_text_edits=view.text_edits([each.declaration]) if each.declaration else None,
        )
        for rank, each in enumerate(answer.candidates)
    ]
    return lsp.CompletionList(not answer.is_complete, items)


def _signature(
    server: Server, view: View, params: lsp.SignatureHelpParams
) -> lsp.SignatureHelp | None:
    callee = signature_help.callee_at(view.snapshot, view.positions.offset(params.position))
    if callee is None:
        return None
    label, parameters, width = f"{printable(callee.head)}(", [], view.positions.width
    takes_offsets = server.supports(
        "text_document.signature_help.signature_information.parameter_information"
        ".label_offset_support"
    )
    for number, parameter in enumerate(callee.parameters):
        label += ", " if number else ""
        start = width(label)
        label += printable(parameter)
        place = start, width(label)
        parameters.append(
            lsp.ParameterInformation(place if takes_offsets else printable(parameter))
        )
    signature = lsp.SignatureInformation(f"{label})", parameters=parameters)
    return lsp.SignatureHelp([signature], active_signature=0, active_parameter=callee.active)


def _prepare_rename(_: Server, view: View, params: lsp.PrepareRenameParams) -> lsp.Range | None:
    found = found_at(view, params.position)
    if found is None:
        return None
    rename.check_renamable(found)
    return view.positions.range(found.mention.span)


def _rename(server: Server, view: View, params: lsp.RenameParams) -> lsp.WorkspaceEdit | None:
    found = found_at(view, params.position)
    return server.workspace_edit(view, rename.rename(found, params.new_name)) if found else None


def _format(
    _: Server, view: View, params: lsp.DocumentFormattingParams | lsp.DocumentRangeFormattingParams
) -> list[lsp.TextEdit]:
    span = view.snapshot.document.span
    if isinstance(params, lsp.DocumentRangeFormattingParams):
        span = view.positions.span(params.range)
    return view.text_edits(sorted(indent.reindent(view.snapshot, span)))


def _all_colours(
    _server: Server, view: View, _: lsp.SemanticTokensParams
) -> lsp.SemanticTokens | None:
    document = view.snapshot.document
    return _tokens(view, document.span) if len(document) <= _MAX_COLOURED else None


def _some_colours(
    _: Server, view: View, params: lsp.SemanticTokensRangeParams
) -> lsp.SemanticTokens:
    start, end = view.positions.span(params.range)
    return _tokens(view, Span(start, min(end, start + _MAX_COLOURED)))


def _tokens(view: View, span: Span) -> lsp.SemanticTokens:
    locate, width = view.snapshot.document.locate, view.positions.width
    data: list[int] = []
    last_line = last_column = 0
    for each in colours.colours(view.snapshot, span):
        (line, before), (end_line, through) = locate(each.span.start), locate(each.span.end)
        if line == end_line:
            column = width(before)
            bits = sum(1 << colours.MODIFIERS.index(name) for name in each.modifiers)
            step = column - last_column if line == last_line else column
            data += (
                line - last_line,
                step,
                width(through) - column,
                colours.TYPES.index(each.type),
                bits,
            )
            last_line, last_column = line, column
    return lsp.SemanticTokens(data)
