"""The server's state, and how a request reaches a snapshot."""

import asyncio
import json
import logging
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, TypeVar, cast

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from lanelens.core.analysis import Edit, RequestError
from lanelens.core.prose import printable
from lanelens_server.lsp.configuration import Configuration
from lanelens_server.lsp.diagnostics import diagnostics
from lanelens_server.lsp.pairing import Pairings
from lanelens_server.lsp.progress import Progress
from lanelens_server.lsp.protocol import Protocol, converter
from lanelens_server.lsp.routine import outdated, routine_queues
from lanelens_server.lsp.scheduler import Scheduler
from lanelens_server.lsp.scratch import Scratch
from lanelens_server.lsp.store import View
from lanelens_server.version import version

Result = TypeVar("Result")
Kind = TypeVar("Kind", lsp.SymbolKind, lsp.CompletionItemKind)
Handler = Callable[["Server", View, Any], object]

_FIRST_KINDS = 18
_DECLINED = (lsp.LSPErrorCodes.RequestFailed, lsp.LSPErrorCodes.ContentModified)

_log = logging.getLogger(__name__)


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("lanelens", version(), protocol_cls=Protocol, converter_factory=converter)
        self.views: dict[str, View] = {}
        self.pairings = Pairings(self.views)
        self.configuration = Configuration(self.complain)
        self.scheduler = Scheduler(self)
        self.scratch = Scratch()
        self.has_client_commands = False
        self._requests = ThreadPoolExecutor(8, "request")
        self._routine = routine_queues()

    @property
    def was_shut_down(self) -> bool:
        return cast("Protocol", self.protocol).was_shut_down

    @property
    def encoding(self) -> str:
        chosen = self.workspace.position_encoding
        return str(getattr(chosen, "value", chosen))

    def supports(self, capability: str) -> Any:
        """A client capability by its dotted path, or None."""
        found: Any = self.client_capabilities
        for name in capability.split("."):
            found = getattr(found, name, None)
        return found

    def on_request(self, method: str, handler: Handler, options: object = None) -> None:
        """Answers a request about one file in a thread, from the version current on arrival."""
        queue = self._routine.get(method)

        async def answer(params: Any) -> object:
            about = getattr(params, "text_document", None) or params.item
            view = self.views.get(about.uri)
            self.scheduler.last_asked = time.monotonic()
            if view and queue:
                await self.scheduler.edits_checked()
            return view and await self.in_thread(respond, view, params, pool=queue)

        def respond(view: View, params: Any) -> object:
            if queue and self.views.get(view.uri, view).version != view.version:
                raise outdated()
            return cast("Protocol", self.protocol).to_json(handler(self, view, params))

        self.feature(method, options)(answer)

    async def in_thread(
        self, work: Callable[..., Result], *arguments: object, pool: Executor | None = None
    ) -> Result:
        try:
            return await asyncio.get_running_loop().run_in_executor(
                pool or self._requests, work, *arguments
            )
        except RequestError as error:
            raise failure(str(error)) from None

    def workspace_edit(self, view: View, edits: Iterable[Edit]) -> lsp.WorkspaceEdit:
        """With the version where the client can check it, so that a stale edit is refused."""
        text_edits = view.text_edits(edits)
        if not self.supports("workspace.workspace_edit.document_changes"):
            return lsp.WorkspaceEdit(changes={view.uri: text_edits})
        document = lsp.OptionalVersionedTextDocumentIdentifier(view.uri, view.version)
        return lsp.WorkspaceEdit(document_changes=[lsp.TextDocumentEdit(document, text_edits)])

    def markup(self, capability: str, markdown: str, text: str) -> lsp.MarkupContent:
        if lsp.MarkupKind.Markdown not in (self.supports(capability) or ()):
            return lsp.MarkupContent(lsp.MarkupKind.PlainText, text)
        return lsp.MarkupContent(lsp.MarkupKind.Markdown, markdown)

    def kind(self, capability: str, kind: Kind, older: Kind) -> Kind:
        """A client that lists no symbol or completion kinds knows only the first eighteen."""
        is_known = kind <= _FIRST_KINDS or self.supports(f"{capability}.value_set")
        return kind if is_known else older

    def publish(self, view: View) -> None:
        declared = self.supports("text_document.publish_diagnostics")
        found = diagnostics(
            view, self.scratch, declared or lsp.PublishDiagnosticsClientCapabilities()
        )
        params = lsp.PublishDiagnosticsParams(view.uri, found, view.version)
        self.text_document_publish_diagnostics(params)

    def refresh_assists(self) -> None:
        if self.supports("workspace.code_lens.refresh_support"):
            self.workspace_code_lens_refresh(None)
        if self.supports("workspace.inlay_hint.refresh_support"):
            self.workspace_inlay_hint_refresh(None)

    def begin_progress(self, title: str, cancel: Callable[[], object]) -> Progress:
        return Progress(self, title, cancel)

    def complain(self, message: str) -> None:
        self.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Error, printable(message)))

    def report_server_error(self, error: Exception, source: object) -> None:
        """pygls would show each in a pop-up. They belong in the log, which has them already."""
        if isinstance(error, json.JSONDecodeError | UnicodeDecodeError):
            cast("Protocol", self.protocol).refuse(None, lsp.ErrorCodes.ParseError, str(error))
        elif getattr(error, "code", None) not in _DECLINED:
            _log.error("%s %s", error, getattr(error, "data", None) or "")

    def shutdown(self) -> None:
        """pygls would wait here for a thread that is blocked on standard input."""


def failure(message: str) -> JsonRpcException:
    return JsonRpcException(printable(message), lsp.LSPErrorCodes.RequestFailed.value)


def is_worth_logging(record: logging.LogRecord) -> bool:
    """A declined request and a late cancellation are routine, whatever pygls thinks."""
    error = record.exc_info[1] if record.exc_info else None
    is_declined = getattr(error, "code", None) in _DECLINED
    return not is_declined and "unknown message id" not in str(record.msg)
