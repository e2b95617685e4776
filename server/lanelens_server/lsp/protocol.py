"""Where pygls's protocol must behave differently: it must answer everything, and store nothing."""

import contextlib
import json
from dataclasses import dataclass
from enum import Enum
from typing import Any

from cattrs import Converter
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, default_converter

_OWN = (
    lsp.TEXT_DOCUMENT_DID_OPEN,
    lsp.TEXT_DOCUMENT_DID_CHANGE,
    lsp.TEXT_DOCUMENT_DID_CLOSE,
    lsp.WORKSPACE_EXECUTE_COMMAND,
)


@dataclass(frozen=True, slots=True)
class Converted:
    """A result as JSON values, which pygls need not walk once more on the event loop."""

    value: object


def converter() -> Converter:
    made: Converter = default_converter()  # type: ignore[no-untyped-call]
    made.register_unstructure_hook(Converted, lambda result: result.value)
    for each in vars(lsp).values():
        if isinstance(each, type) and issubclass(each, Enum):
            made.register_structure_hook(each, _member_or_value)
    return made


def _member_or_value(value: object, enumeration: type[Enum]) -> object:
    """A newer client may send values that we do not know, and LSP says to put up with them."""
    with contextlib.suppress(ValueError):
        return enumeration(value)
    return value


class Protocol(LanguageServerProtocol):
    def __init__(self, server: LanguageServer, converter: Converter) -> None:
        super().__init__(server, converter)
        self._to_json = converter.unstructure
        self._has_begun = False
        self.was_shut_down = False
        for method in _OWN:
            del self.fm.builtin_features[method]

    def structure_message(self, data: dict[str, Any]) -> Any:
        try:
            return super().structure_message(data)
        except JsonRpcException:  # pygls would drop the request, and the client wait for ever.
            if "id" in data and "method" in data:
                message = f"the parameters of '{data['method']}' do not follow the protocol"
                self.refuse(data["id"], lsp.ErrorCodes.InvalidParams, message)
            raise

    def handle_message(self, message: Any) -> None:
        codes, method = lsp.ErrorCodes, getattr(message, "method", "")
        is_object = isinstance(message, dict)
        request_id = message.get("id") if is_object else getattr(message, "id", None)
        is_request = method and hasattr(message, "id")
        if getattr(message, "jsonrpc", None) != self.VERSION:
            self.refuse(request_id, codes.InvalidRequest, "this is no JSON-RPC 2.0 message")
        elif is_request and self.was_shut_down:
            self.refuse(request_id, codes.InvalidRequest, "the server has been shut down")
        elif self._has_begun or method in (lsp.INITIALIZE, lsp.EXIT):
            self._has_begun = True
            self.was_shut_down |= method == lsp.SHUTDOWN
            super().handle_message(message)
        elif is_request:
            self.refuse(request_id, codes.ServerNotInitialized, "send 'initialize' first")

    def to_json(self, result: object) -> Converted:
        """For a long answer this is slow, so it is done in the request's thread."""
        return Converted(self._to_json(result))

    def refuse(self, request_id: object, code: int, message: str) -> None:
        """pygls has no public way to answer what never reaches a handler."""
        error = {"code": int(code), "message": message}
        body = json.dumps({"jsonrpc": self.VERSION, "id": request_id, "error": error}).encode()
        if self.writer:
            self.writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
