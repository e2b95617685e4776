"""Where pygls's protocol must behave differently: it must answer everything, and store nothing."""

import contextlib
from collections.abc import Iterator
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.protocol import LanguageServerProtocol

_OWN = (
    lsp.TEXT_DOCUMENT_DID_OPEN,
    lsp.TEXT_DOCUMENT_DID_CHANGE,
    lsp.TEXT_DOCUMENT_DID_CLOSE,
    lsp.WORKSPACE_EXECUTE_COMMAND,
)


class Protocol(LanguageServerProtocol):
    def _register_builtin_features(self) -> None:
        super()._register_builtin_features()  # type: ignore[no-untyped-call]
        for method in _OWN:
            del self.fm.builtin_features[method]

    @property
    def was_shut_down(self) -> bool:
        return self._shutdown

    def structure_message(self, data: dict[str, Any]) -> Any:
        with self._answering(data):
            return super().structure_message(data)

    def handle_message(self, message: Any) -> None:
        is_request = hasattr(message, "id") and hasattr(message, "method")
        if getattr(message, "jsonrpc", None) != self.VERSION:
            is_object = isinstance(message, dict)
            request_id = message.get("id") if is_object else getattr(message, "id", None)
            self.refuse(
                request_id, lsp.ErrorCodes.InvalidRequest, "this is no JSON-RPC 2.0 message"
            )
        elif is_request and self._shutdown:
            self.refuse(message.id, lsp.ErrorCodes.InvalidRequest, "the server has been shut down")
        elif self._workspace is None and getattr(message, "method", "") not in (
            "initialize",
            "exit",
        ):
            if is_request:
                self.refuse(
                    message.id, lsp.ErrorCodes.ServerNotInitialized, "send 'initialize' first"
                )
        else:
            super().handle_message(message)

    def to_json(self, result: object) -> object:
        """For a long answer this is slow, so it is done in the request's thread."""
        return self._converter.unstructure(result)

    def _send_response(
        self, msg_id: str | int, result: Any = None, error: lsp.ResponseError | None = None
    ) -> None:
        if error is None:  # pygls would walk the whole result once more, on the event loop.
            self._send_data({"jsonrpc": "2.0", "id": msg_id, "result": result})
        else:
            super()._send_response(msg_id, result, error)

    def refuse(self, request_id: object, code: int, message: str) -> None:
        error = {"code": int(code), "message": message}
        self._send_data({"jsonrpc": "2.0", "id": request_id, "error": error})

    @contextlib.contextmanager
    def _answering(self, data: dict[str, Any]) -> Iterator[None]:
        """pygls drops a request whose parameters it cannot read, and the client waits for ever."""
        try:
            yield
        except JsonRpcException:
            if "id" in data and "method" in data:
                message = f"the parameters of '{data['method']}' do not follow the protocol"
                self.refuse(data["id"], lsp.ErrorCodes.InvalidParams, message)
            raise
