"""The requests that an editor sends after each edit without the user asking.

All threads share one interpreter lock, so eight such requests at once would slow a keystroke's
diagnostics ninefold, and pile up while typing goes on. They therefore wait for those diagnostics,
run one at a time, and are dropped once the text has moved on. Requests about the whole file have a
queue of their own, lest they hold up those about the screen.
"""

from concurrent.futures import ThreadPoolExecutor

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

_ABOUT_THE_FILE = (
    lsp.TEXT_DOCUMENT_CODE_LENS,
    lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL,
    lsp.TEXT_DOCUMENT_FOLDING_RANGE,
    lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL,
)
_ABOUT_THE_SCREEN = (
    lsp.TEXT_DOCUMENT_CODE_ACTION,
    lsp.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT,
    lsp.TEXT_DOCUMENT_INLAY_HINT,
    lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE,
)


def routine_queues() -> dict[str, ThreadPoolExecutor]:
    """By method."""
    return {
        **dict.fromkeys(_ABOUT_THE_FILE, ThreadPoolExecutor(1, "file")),
        **dict.fromkeys(_ABOUT_THE_SCREEN, ThreadPoolExecutor(1, "screen")),
    }


def outdated() -> JsonRpcException:
    return JsonRpcException("the text has changed", lsp.LSPErrorCodes.ContentModified.value)
