"""Progress for long work, which the user can cancel."""

import asyncio
import contextlib
import uuid
from collections.abc import Callable

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

_QUIET_SECONDS = 0.5


class Progress:
    """A context in which `report` may be called from any thread.

    Without a token from the client, nothing shows unless the work turns out to be slow.
    """

    def __init__(
        self,
        server: LanguageServer,
        title: str,
        cancel: Callable[[], object],
        token: lsp.ProgressToken | None = None,
    ) -> None:
        self._server, self._title, self._cancel, self._token = server, title, cancel, token
        self._loop = asyncio.get_running_loop()
        self._is_showing = False
        self._waiting: asyncio.Task[None] | None = None

    def __enter__(self) -> "Progress":
        window = self._server.client_capabilities.window
        if self._token is not None:
            self._begin(self._token)
        elif window and window.work_done_progress:
            self._waiting = self._loop.create_task(self._begin_when_slow())
        return self

    def __exit__(self, *_: object) -> None:
        if self._waiting:
            self._waiting.cancel()
        if self._is_showing and self._token is not None:
            self._is_showing = False
            self._server.work_done_progress.end(self._token, lsp.WorkDoneProgressEnd())

    def report(self, message: str) -> None:
        self._loop.call_soon_threadsafe(self._report, message)

    def _report(self, message: str) -> None:
        if self._is_showing and self._token is not None:
            update = lsp.WorkDoneProgressReport(cancellable=True, message=message)
            self._server.work_done_progress.report(self._token, update)

    async def _begin_when_slow(self) -> None:
        await asyncio.sleep(_QUIET_SECONDS)
        token = str(uuid.uuid4())
        with contextlib.suppress(JsonRpcException):
            params = lsp.WorkDoneProgressCreateParams(token)
            await self._server.window_work_done_progress_create_async(params)
            self._begin(token)

    def _begin(self, token: lsp.ProgressToken) -> None:
        self._token, self._is_showing = token, True
        progress = self._server.work_done_progress
        progress.begin(token, lsp.WorkDoneProgressBegin(self._title, cancellable=True))
        progress.tokens[token].add_done_callback(lambda _: self._cancel())
