"""The language server."""

import contextlib
import gc
import logging
import os
import sys
from typing import NoReturn

from lanelens.worker.client import end_idle_workers
from lanelens_server.lsp import assists, commands, navigation, sync, workspace_symbols, writing
from lanelens_server.lsp.server import Server, is_worth_logging


def run() -> NoReturn:
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
    logging.getLogger("pygls.protocol.json_rpc").addFilter(is_worth_logging)
    # Analysis runs in threads, and at the default a keystroke waits 5 ms at each hand-over.
    sys.setswitchinterval(0.0005)
    server = Server()
    for feature in (sync, assists, commands, navigation, workspace_symbols, writing):
        feature.register(server)
    gc.freeze()
    gc.set_threshold(5000, 10, 30)  # More often than in a batch run, so that each pause is short.
    replies, sys.stdout = sys.stdout.buffer, sys.stderr  # A stray print would corrupt the stream.
    try:
        server.start_io(sys.stdin.buffer, replies)
    finally:
        server.scratch.remove()
        end_idle_workers()
        with contextlib.suppress(OSError):
            sys.stderr.flush()
        # Threads may be in the middle of a large function. Busy workers end when their pipe does.
        os._exit(0 if server.was_shut_down else 1)
