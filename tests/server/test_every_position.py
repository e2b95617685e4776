"""Every request, at every position of truncated and mutated files, gets an answer."""

import asyncio
import os
import random
import re

import pytest
from lsprotocol import converters
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from lanelens.snapshot.registry import GRAPHS
from support.cases import FAULTY_EXAMPLES
from support.editor import editor
from support.edits import place, random_edit

CONVERTER = converters.get_converter()
MUTANTS = int(os.environ.get("LANELENS_MUTANTS", "1"))
AT_POSITION = [
    lsp.TEXT_DOCUMENT_HOVER,
    lsp.TEXT_DOCUMENT_DEFINITION,
    lsp.TEXT_DOCUMENT_REFERENCES,
    lsp.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT,
    lsp.TEXT_DOCUMENT_COMPLETION,
    lsp.TEXT_DOCUMENT_SIGNATURE_HELP,
    lsp.TEXT_DOCUMENT_PREPARE_RENAME,
    lsp.TEXT_DOCUMENT_RENAME,
    lsp.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY,
    lsp.TEXT_DOCUMENT_CODE_ACTION,
]
OF_FILE = [
    lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL,
    lsp.TEXT_DOCUMENT_FOLDING_RANGE,
    lsp.TEXT_DOCUMENT_FORMATTING,
    lsp.TEXT_DOCUMENT_RANGE_FORMATTING,
    lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL,
    lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE,
    lsp.TEXT_DOCUMENT_CODE_LENS,
    lsp.TEXT_DOCUMENT_INLAY_HINT,
]


async def answered(request):
    """A reasoned refusal is an answer too."""
    try:
        await request
    except JsonRpcException as error:
        assert error.code == lsp.LSPErrorCodes.RequestFailed, error.data


def ask(ed, method, start, end):
    params = {
        "textDocument": ed.document,
        "position": start,
        "range": lsp.Range(start, end),
        "context": {
            "includeDeclaration": True,
            "diagnostics": [],
            "triggerKind": 1,
            "isRetrigger": False,
        },
        "options": {"tabSize": 2, "insertSpaces": True},
        "newName": "other",
    }
    params = CONVERTER.structure(CONVERTER.unstructure(params), lsp.METHOD_TO_TYPES[method][2])
    return answered(ed.client.protocol.send_request_async(method, params))


def damaged(path):
    rng = random.Random(path.name)
    whole = re.sub(r"(?m)^;.*\n", "", path.read_text())
    for _ in range(MUTANTS):
        text = whole[: rng.randrange(len(whole) * 2 // 3, len(whole))]
        for _ in range(2):
            start, end, inserted = place(text, random_edit(rng))
            text = text[:start] + inserted + text[min(end, start + 9) :]
        yield text


@pytest.mark.parametrize("path", FAULTY_EXAMPLES, ids=lambda path: path.stem)
async def test_every_request(path):
    async with editor() as ed:
        for text in damaged(path):
            ed.open(text)
            assert "internal/error" not in [each.code for each in await ed.diagnostics()]
            end = lsp.Position(10_000, 0)
            await asyncio.gather(*(ask(ed, method, lsp.Position(0, 0), end) for method in OF_FILE))
            # Every position within a run of letters or blanks gets the same answer as its ends.
            for offset in sorted(
                {
                    0,
                    len(text),
                    *(n for m in re.finditer(r"[a-z]+|\d+| +|.", text) for n in m.span()),
                }
            ):
                at = ed.position(offset)
                await asyncio.gather(*(ask(ed, method, at, at) for method in AT_POSITION))
            for function in re.finditer("define", text):
                at = ed.position(function.start())
                await asyncio.gather(
                    *(answered(ed.command("graph", kind=kind, position=at)) for kind in GRAPHS)
                )
