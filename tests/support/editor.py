"""An editor, as far as the real server process can tell."""

import asyncio
import contextlib
import inspect
import os
import sys
from collections import Counter
from pathlib import Path

import psutil
from lsprotocol import types as lsp
from pytest_lsp import ClientServerConfig, client_capabilities

PATIENCE = int(os.environ.get("LANELENS_PATIENCE", "120"))
URI = "file:///lanelens-test/kernel.ll"
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def position(text, offset, encoding):
    codec, unit = CODECS[encoding]
    before = text[:offset].replace("\r\n", "\n").replace("\r", "\n")
    return lsp.Position(before.count("\n"), len(before.rpartition("\n")[2].encode(codec)) // unit)


async def soon(condition):
    """Waits until a condition, which may be a coroutine function, holds."""
    async with asyncio.timeout(PATIENCE):
        while not (await result if inspect.isawaitable(result := condition()) else result):
            await asyncio.sleep(0.05)


class Editor:
    """Holds one file. Places in it are given as pieces of its text, never as columns."""

    def __init__(self, client, encoding):
        self.client = client
        self.encoding = encoding
        self.codec, self.unit = CODECS[encoding]
        self.uri, self.text, self.version = URI, "", 0
        self.published = []
        self._news = asyncio.Event()
        client.protocol.fm.features[lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] = self._receive
        self.asked = Counter()
        """The server's requests that need no answer, by method."""
        for method in (
            lsp.CLIENT_REGISTER_CAPABILITY,
            lsp.WORKSPACE_CODE_LENS_REFRESH,
            lsp.WORKSPACE_INLAY_HINT_REFRESH,
        ):
            client.protocol.fm.features[method] = lambda _, name=method: self.asked.update([name])

    def _receive(self, params):
        self.published.append(params)
        self._news.set()

    @property
    def process(self):
        return psutil.Process(self.client._server.pid)

    @property
    def document(self):
        return lsp.TextDocumentIdentifier(self.uri)

    def open(self, text, uri=URI):
        self.uri, self.text, self.version = uri, text, self.version + 1
        item = lsp.TextDocumentItem(uri, "llvm", self.version, text)
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))

    def close(self):
        self.client.text_document_did_close(lsp.DidCloseTextDocumentParams(self.document))

    def position(self, offset):
        return position(self.text, offset, self.encoding)

    def offset(self, position):
        lines = self.text.encode().splitlines(keepends=True)
        line = b"".join(lines[position.line : position.line + 1]).decode()
        before = line.encode(self.codec)[: position.character * self.unit].decode(self.codec)
        return len(b"".join(lines[: position.line]).decode()) + len(before)

    def at(self, piece):
        """The position of ‸ in a piece of the text, or of the piece's start."""
        return self.position(self.text.index(piece.replace("‸", "")) + max(0, piece.find("‸")))

    def covered(self, lines):
        return self.text[self.offset(lines.start) : self.offset(lines.end)]

    def change(self, *edits):
        """One notification with several (start, end, text), each applied after the one before."""
        changes = []
        for start, end, text in edits:
            lines = lsp.Range(self.position(start), self.position(end))
            changes.append(lsp.TextDocumentContentChangePartial(lines, text))
            self.text = self.text[:start] + text + self.text[end:]
        self.version += 1
        document = lsp.VersionedTextDocumentIdentifier(self.version, self.uri)
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, changes))

    def replace(self, old, new):
        start = self.text.index(old)
        self.change((start, start + len(old), new))

    def apply(self, edit):
        """Takes a WorkspaceEdit or a list of TextEdits."""
        if isinstance(edit, lsp.WorkspaceEdit):
            edit = edit.changes[self.uri] if edit.changes else edit.document_changes[0].edits
        edits = [(self.offset(e.range.start), self.offset(e.range.end), e.new_text) for e in edit]
        self.change(*sorted(edits, key=lambda each: each[:2])[::-1])

    async def diagnostics(self, until=lambda _: True):
        """The latest diagnostics of the current version, once `until` holds of them."""
        latest = None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE):
                while True:
                    self._news.clear()
                    for params in self.published:
                        if (params.uri, params.version) == (self.uri, self.version):
                            latest = list(params.diagnostics)
                    if latest is not None and until(latest):
                        return latest
                    await self._news.wait()
        raise AssertionError(f"gave up waiting; the last diagnostics were {latest}")

    async def expect(self, *codes):
        """Waits until exactly these rules are published."""
        return await self.diagnostics(lambda found: sorted(d.code for d in found) == sorted(codes))

    async def hover(self, piece):
        params = lsp.HoverParams(self.document, self.at(piece))
        answer = await self.client.text_document_hover_async(params)
        return answer and answer.contents.value

    async def actions(self, piece):
        lines = lsp.Range(self.at(piece), self.at(piece))
        params = lsp.CodeActionParams(self.document, lines, lsp.CodeActionContext([]))
        return await self.client.text_document_code_action_async(params)

    async def lenses(self):
        return await self.client.text_document_code_lens_async(lsp.CodeLensParams(self.document))

    async def probe(self, what):
        """Needs `probed=True`."""
        return await self.client.protocol.send_request_async(f"probe/{what}", {})

    async def command(self, name, **arguments):
        params = lsp.ExecuteCommandParams(f"lanelens.{name}", [{"uri": self.uri, **arguments}])
        return await self.client.workspace_execute_command_async(params)


@contextlib.asynccontextmanager
async def editor(encoding="utf-16", *, probed=False, configuration=None, **options):
    """`options` are the initialization options, and `configuration` is given when asked for."""
    command = [sys.executable, "-m", "lanelens_server", "serve", "--stdio"]
    if probed:
        command = [sys.executable, "-P", str(Path(__file__).with_name("probed_server.py"))]
    client = await ClientServerConfig(server_command=command).start()
    client.set_configuration(configuration, section="lanelens")
    capabilities = client_capabilities("visual-studio-code")
    capabilities.general = lsp.GeneralClientCapabilities(position_encodings=[encoding])
    capabilities.workspace.inlay_hint = lsp.InlayHintWorkspaceClientCapabilities(True)
    session = Editor(client, encoding)
    try:
        result = await client.initialize_session(
            lsp.InitializeParams(capabilities, initialization_options=options)
        )
        session.capabilities = result.capabilities
        yield session
    finally:
        await asyncio.wait_for(client.shutdown_session(), PATIENCE)
        await client.stop()
