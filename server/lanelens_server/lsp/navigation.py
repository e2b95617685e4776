"""Getting around: definitions, references, outlines, folds and the call hierarchy."""

from itertools import islice

from lsprotocol import types as lsp

from lanelens.core.prose import printable
from lanelens.editing import calls, outline, symbols
from lanelens.editing.outline import Entry, Kind
from lanelens_server.lsp.server import Server
from lanelens_server.lsp.store import View

SYMBOL_KINDS = {
    Kind.SECTION: lsp.SymbolKind.Module,
    Kind.FUNCTION: lsp.SymbolKind.Function,
    Kind.DECLARATION: lsp.SymbolKind.Interface,
    Kind.BLOCK: lsp.SymbolKind.Key,
    Kind.GLOBAL: lsp.SymbolKind.Variable,
    Kind.TYPE: lsp.SymbolKind.Struct,
    Kind.ATTRIBUTES: lsp.SymbolKind.Property,
    Kind.METADATA: lsp.SymbolKind.Object,
}
_MAX_REFERENCES = 10_000
_HIGHLIGHT_CHUNKS = 50
"""To each side. Highlights are asked for at every move of the cursor, and few are in view."""


def register(server: Server) -> None:
    server.on_request(lsp.TEXT_DOCUMENT_DEFINITION, _definition)
    server.on_request(lsp.TEXT_DOCUMENT_REFERENCES, _references)
    server.on_request(lsp.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT, _highlights)
    server.on_request(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL, _outline)
    server.on_request(lsp.TEXT_DOCUMENT_FOLDING_RANGE, _folds)
    server.on_request(lsp.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY, _prepare_calls)
    server.on_request(lsp.CALL_HIERARCHY_INCOMING_CALLS, _incoming)
    server.on_request(lsp.CALL_HIERARCHY_OUTGOING_CALLS, _outgoing)


def found_at(view: View, position: lsp.Position) -> symbols.Found | None:
    return symbols.symbol_at(view.snapshot, view.positions.offset(position))


def _definition(_: Server, view: View, params: lsp.DefinitionParams) -> lsp.Location | None:
    found = found_at(view, params.position)
    span = symbols.definition_of(found) if found else None
    return view.location(span) if span else None


def _references(_: Server, view: View, params: lsp.ReferenceParams) -> list[lsp.Location]:
    found = found_at(view, params.position)
    mentions = islice(symbols.all_mentions(found), _MAX_REFERENCES) if found else ()
    wants_all = params.context.include_declaration
    return [view.location(each.span) for each in mentions if wants_all or not each.is_definition]


def _highlights(
    _: Server, view: View, params: lsp.DocumentHighlightParams
) -> list[lsp.DocumentHighlight]:
    found = found_at(view, params.position)
    if found is None:
        return []
    count = len(view.snapshot.document.chunks)
    near = range(
        max(0, found.chunk - _HIGHLIGHT_CHUNKS), min(count, found.chunk + _HIGHLIGHT_CHUNKS)
    )
    kinds = lsp.DocumentHighlightKind
    return [
        lsp.DocumentHighlight(
            view.positions.range(each.span), kinds.Write if each.is_definition else kinds.Read
        )
        for each in islice(symbols.all_mentions(found, near), _MAX_REFERENCES)
    ]


def _outline(
    server: Server, view: View, _: lsp.DocumentSymbolParams
) -> list[lsp.DocumentSymbol] | list[lsp.SymbolInformation]:
    positions = view.positions

    def kind_of(entry: Entry) -> lsp.SymbolKind:
        declared = "text_document.document_symbol.symbol_kind"
        return server.kind(declared, SYMBOL_KINDS[entry.kind], lsp.SymbolKind.Field)

    def nested(entry: Entry) -> lsp.DocumentSymbol:
        return lsp.DocumentSymbol(
            name=printable(entry.name),
            kind=kind_of(entry),
            range=positions.range(entry.span),
            selection_range=positions.range(entry.name_span),
            children=[nested(each) for each in entry.children] or None,
        )

    def flat(entry: Entry, container: str | None) -> list[lsp.SymbolInformation]:
        name, kind = printable(entry.name), kind_of(entry)
        own = lsp.SymbolInformation(view.location(entry.span), name, kind, container_name=container)
        return [own, *(symbol for child in entry.children for symbol in flat(child, name))]

    entries = outline.outline(view.snapshot, view.focus)
    if server.supports("text_document.document_symbol.hierarchical_document_symbol_support"):
        return [nested(each) for each in entries]
    return [symbol for each in entries for symbol in flat(each, None)]


def _folds(_server: Server, view: View, _: lsp.FoldingRangeParams) -> list[lsp.FoldingRange]:
    locate = view.snapshot.document.locate
    lines = sorted(
        (locate(span.start)[0], locate(span.end)[0], is_comment)
        for span, is_comment in outline.folds(view.snapshot, view.focus)
    )
    return [
        lsp.FoldingRange(first, last, kind=lsp.FoldingRangeKind.Comment if is_comment else None)
        for first, last, is_comment in lines
        if first < last
    ]


def _call_item(view: View, entry: Entry) -> lsp.CallHierarchyItem:
    return lsp.CallHierarchyItem(
        name=printable(entry.name),
        kind=SYMBOL_KINDS[entry.kind],
        uri=view.uri,
        range=view.positions.range(entry.span),
        selection_range=view.positions.range(entry.name_span),
    )


def _prepare_calls(
    _: Server, view: View, params: lsp.CallHierarchyPrepareParams
) -> list[lsp.CallHierarchyItem] | None:
    found = found_at(view, params.position)
    entry = calls.function_entry(found) if found else None
    return [_call_item(view, entry)] if entry else None


def _incoming(
    _: Server, view: View, params: lsp.CallHierarchyIncomingCallsParams
) -> list[lsp.CallHierarchyIncomingCall]:
    found = found_at(view, params.item.selection_range.start)
    return [
        lsp.CallHierarchyIncomingCall(
            _call_item(view, caller), list(map(view.positions.range, sites))
        )
        for caller, sites in (calls.incoming(found) if found else ())
    ]


def _outgoing(
    _: Server, view: View, params: lsp.CallHierarchyOutgoingCallsParams
) -> list[lsp.CallHierarchyOutgoingCall]:
    found = found_at(view, params.item.selection_range.start)
    return [
        lsp.CallHierarchyOutgoingCall(
            _call_item(view, callee), list(map(view.positions.range, sites))
        )
        for callee, sites in (calls.outgoing(found) if found else ())
    ]
