"""Hover says the same whether or not its functions were prepared, kept or dropped."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

from lsprotocol import types as lsp

from lanelens import Snapshot
from lanelens.snapshot import assists
from lanelens.snapshot.shelf import CAPACITY
from support.editor import editor


def function(number):
    body = "".join(f"  %v{n + 1} = add <2 x i32> %v{n}, splat (i32 {number})\n" for n in range(99))
    return f"define <2 x i32> @f{number}(<2 x i32> %v0) {{\n{body}  ret <2 x i32> %v99\n}}\n"


TEXT = "".join(map(function, range(CAPACITY + 2)))
PLACES = [TEXT.index("%v1 = ", TEXT.index(f"@f{n}(")) for n in range(CAPACITY + 2)]


def test_threads_that_hover_and_prepare_get_the_answers_of_a_fresh_snapshot():
    expected = {at: assists.explain(Snapshot(TEXT), at) for at in PLACES}
    assert len({each.text for each in expected.values()}) == len(PLACES)
    shared = Snapshot(TEXT)

    def hover(at):
        assists.prepare_hover(shared, shared.document.span, Event())
        return assists.explain(shared, at) == expected[at]

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(hover, PLACES * 4))
    assert sum(shared.shelf.at(at) is not None for at in PLACES) == CAPACITY


def test_nothing_is_prepared_for_a_version_that_is_stale():
    snapshot, stale = Snapshot(TEXT), Event()
    stale.set()
    assists.prepare_hover(snapshot, snapshot.document.span, stale)
    assert snapshot.shelf.at(PLACES[0]) is None
    assists.prepare_hover(snapshot, snapshot.document.span, Event())
    assert snapshot.shelf.at(PLACES[0]) is not None


async def test_an_edit_shows_in_the_hover_of_a_function_that_was_in_sight():
    async with editor() as ed:
        ed.open(function(7))
        screen = lsp.Range(ed.position(0), ed.position(len(ed.text)))
        await ed.client.text_document_inlay_hint_async(lsp.InlayHintParams(ed.document, screen))
        assert "+ 7" in await ed.hover("%v1 = ")
        ed.replace("i32 7", "i32 8")
        assert "+ 8" in await ed.hover("%v1 = ")
