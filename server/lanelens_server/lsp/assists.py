"""What the analyses offer in the editor: hover, code actions, code lenses and inlay hints."""

import heapq
from collections.abc import Sequence

from lsprotocol import types as lsp

from lanelens.core.analysis import Action, Lens
from lanelens.core.prose import printable
from lanelens.editing import describe, rename
from lanelens.ir.span import Span
from lanelens.snapshot import assists
from lanelens_server.lsp.server import Server
from lanelens_server.lsp.store import Pairing, View

_LENS_SECONDS = 0.2
_MAX_LENSES = 500
_ACTION_KINDS = [lsp.CodeActionKind.QuickFix, lsp.CodeActionKind.RefactorRewrite]


def register(server: Server) -> None:
    server.on_request(lsp.TEXT_DOCUMENT_HOVER, _hover)
    server.on_request(lsp.TEXT_DOCUMENT_CODE_ACTION, _actions, lsp.CodeActionOptions(_ACTION_KINDS))
    server.on_request(lsp.TEXT_DOCUMENT_CODE_LENS, _lenses)
    server.on_request(lsp.TEXT_DOCUMENT_INLAY_HINT, _inlay_hints)


def _hover(server: Server, view: View, params: lsp.HoverParams) -> lsp.Hover | None:
    answer = describe.hover(view.snapshot, view.positions.offset(params.position), view.link)
    if answer is None:
        return None
    contents = server.markup("text_document.hover.content_format", answer.markdown, answer.text)
    return lsp.Hover(contents, view.positions.range(answer.span))


def _actions(
    server: Server, view: View, params: lsp.CodeActionParams
) -> Sequence[lsp.CodeAction | lsp.Command]:
    shows_declined = server.supports("text_document.code_action.disabled_support")
    wanted = [getattr(kind, "value", kind) for kind in params.context.only or [""]]
    offered = [
        _code_action(server, view, action, params.context)
        for source in (assists.actions, rename.repeat_actions, rename.numbering_actions)
        for action in source(view.snapshot, view.positions.span(params.range))
        if (shows_declined or not action.declined) and _kind(action).value.startswith(tuple(wanted))
    ]
    if server.supports("text_document.code_action.code_action_literal_support"):
        return offered
    return [
        lsp.Command(each.title, "lanelens.apply", arguments=[{"edit": each.edit}])
        for each in offered
        if each.edit and server.supports("workspace.apply_edit")
    ]


def _kind(action: Action) -> lsp.CodeActionKind:
    return lsp.CodeActionKind.QuickFix if action.fixes else lsp.CodeActionKind.RefactorRewrite


def _code_action(
    server: Server, view: View, action: Action, context: lsp.CodeActionContext
) -> lsp.CodeAction:
    may_prefer = server.supports("text_document.code_action.is_preferred_support")
    return lsp.CodeAction(
        title=printable(action.title),
        kind=_kind(action),
        diagnostics=[each for each in context.diagnostics if each.code == action.fixes] or None,
        is_preferred=(may_prefer and action.is_preferred) or None,
        disabled=lsp.CodeActionDisabled(printable(action.declined)) if action.declined else None,
        edit=None if action.declined else server.workspace_edit(view, action.edits),
    )


def _lenses(server: Server, view: View, _: lsp.CodeLensParams) -> list[lsp.CodeLens]:
    known = assists.lenses(view.snapshot, _LENS_SECONDS)
    nearest = heapq.nsmallest(
        _MAX_LENSES, known, key=lambda lens: abs(lens.span.start - view.focus)
    )
    lenses = [_code_lens(server, view, each) for each in sorted(nearest, key=lambda e: e.span)]
    return [*lenses, _pairing_lens(server, view, view.pairing)] if view.pairing else lenses


def _pairing_lens(server: Server, view: View, pairing: Pairing) -> lsp.CodeLens:
    why = ", because of its name" if pairing.is_by_name else ""
    title = printable(f"Paired with {pairing.name}{why}: stop comparing")
    command = "lanelens.stopComparing" if server.has_client_commands else "lanelens.pair"
    argument = {"uri": view.uri, "scalar": None}
    first_line = view.positions.range(Span(0, 0))
    return lsp.CodeLens(first_line, lsp.Command(title, command, arguments=[argument]))


def _code_lens(server: Server, view: View, lens: Lens) -> lsp.CodeLens:
    lines, title = view.positions.range(lens.span), printable(lens.title)
    if not lens.graph and not lens.report:
        return lsp.CodeLens(lines, lsp.Command(title, ""))
    what = {"kind": lens.graph} if lens.graph else {"report": lens.report}
    suffix = ("Graph" if lens.graph else "Report") if server.has_client_commands else ""
    position = {"line": lines.start.line, "character": lines.start.character}
    argument = {"uri": view.uri, "position": position, **what}
    return lsp.CodeLens(lines, lsp.Command(title, f"lanelens.show{suffix}", arguments=[argument]))


def _inlay_hints(server: Server, view: View, params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    positions = view.positions
    span = positions.span(params.range)
    server.scheduler.look_at(view, span)  # No other request tells what is on the screen.
    return [
        lsp.InlayHint(positions.position(hint.offset), printable(hint.label), padding_left=True)
        for hint in assists.inlay_hints(view.snapshot, span)
    ]
