"""The server survives whatever it is sent, and leaves nothing behind."""

import asyncio
import contextlib
import json
import random
import subprocess
import sys
import time
from collections import Counter
from functools import partial
from threading import Timer

import psutil
import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcRequestCancelled

from lanelens import Snapshot
from support.cases import CASES
from support.editor import PATIENCE, editor, soon
from support.edits import SAMPLE, place, random_edit
from support.programs import program

HANGS = (CASES / "kills-llvmlite/di-scope-cycle.ll").read_text()


def are(expected, found):
    return [(each.code, each.message, each.range) for each in found] == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
async def test_random_edits_leave_the_diagnostics_of_a_fresh_start(encoding):
    rng = random.Random(encoding)
    async with editor(encoding) as ed:
        for _ in range(4):
            ed.open(SAMPLE)
            for _ in range(4):
                edits, text = [], ed.text
                for _ in range(rng.randint(1, 3)):
                    start, end, inserted = place(text, random_edit(rng))
                    edits.append((start, end, inserted))
                    text = text[:start] + inserted + text[end:]
                ed.change(*edits)
                if rng.random() < 0.5:
                    await ed.diagnostics()
            fresh = await asyncio.to_thread(Snapshot(ed.text).findings)
            expected = [(f.rule, f.message, lsp.Range(*map(ed.position, f.span))) for f in fresh]
            await ed.diagnostics(partial(are, expected))
            ed.close()


async def test_edits_leak_nothing():
    async def type_on(count):
        for number in range(count):
            at = ed.text.index("i32 %n, ") + 8
            ed.change((at, ed.text.index("\n", at), str(number)))
            if number % 5 == 0:
                await ed.diagnostics()
                await ed.hover("%v‸7 =")
                ed.published.clear()

    async def census():
        return Counter(dict(await ed.probe("objects")))

    async def is_level():
        # Anything that each edit kept would show 500 times. Timers let go a little later.
        await type_on(1)
        return max((await census() - warm).values(), default=0) < 100

    async with editor(probed=True) as ed:
        body = "".join(f"  %v{n} = add i32 %n, {n}\n" for n in range(20))
        ed.open(f"define void @f(i32 %n) {{\n{body}  ret void\n}}\n")
        await type_on(20)
        warm = await census()
        await type_on(500)
        await soon(is_level)


async def test_closing_many_files_costs_one_collection_and_leaves_none_of_them():
    async with editor(probed=True, settings={"llvm": {"verify": False}}) as ed:
        uris = [f"file:///lanelens-test/{number}.ll" for number in range(30)]
        for uri in uris:
            ed.open("define i8 @f() {\n  ret i8 0\n}\n", uri)
            await ed.expect()
        before = await ed.probe("collections")
        for ed.uri in uris:
            ed.close()

        async def collections():
            return await ed.probe("collections") - before

        await soon(collections)
        await asyncio.sleep(1)
        assert await collections() == 1
        assert "Snapshot" not in dict(await ed.probe("objects"))


async def test_a_cancelled_graph_stops_computing():
    async def is_drawing():
        return "Snapshot.graph" in await ed.probe("running")

    async def is_idle():
        return not await is_drawing()

    body = "".join(f"  %v{n + 1} = add <64 x i32> %v{n}, %v0\n" for n in range(1500))
    async with editor(probed=True, settings={"llvm": {"verify": False}}) as ed:
        ed.open(f"define <64 x i32> @f(<64 x i32> %v0) {{\n{body}  ret <64 x i32> %v1500\n}}\n")
        await ed.expect()
        arguments = [{"uri": ed.uri, "function": "f", "kind": "lanes"}]
        params = lsp.ExecuteCommandParams("lanelens.graph", arguments)
        asked = asyncio.wrap_future(
            ed.client.protocol.send_request(lsp.WORKSPACE_EXECUTE_COMMAND, params, msg_id="graph")
        )
        await soon(is_drawing)
        ed.client.cancel_request(lsp.CancelParams("graph"))
        with pytest.raises(JsonRpcRequestCancelled):
            await asked
        await soon(is_idle)
        assert await ed.probe("drawings") == 0
        await ed.command("graph", function="f", kind="cfg")
        assert await ed.probe("drawings") == 1


class Wire:
    """A client that can say what no library would let it."""

    def __init__(self):
        command = [sys.executable, "-m", "lanelens_server", "serve"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(self, body):
        data = body if isinstance(body, bytes) else json.dumps({"jsonrpc": "2.0", **body}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(data), data))
        self.process.stdin.flush()

    def receive(self):
        length = int(self.process.stdout.readline().split(b":")[1])
        while self.process.stdout.readline().strip():
            pass
        return json.loads(self.process.stdout.read(length))

    def ask(self, body):
        self.send(body)
        while "method" in (message := self.receive()):
            pass
        return message

    def start(self, text, capabilities=None, **settings):
        options = {"settings": settings}
        params = {"capabilities": capabilities or {}, "initializationOptions": options}
        assert "result" in self.ask({"id": 0, "method": "initialize", "params": params})
        document = {"uri": "untitled:a", "languageId": "llvm", "version": 1, "text": text}
        self.send({"method": "textDocument/didOpen", "params": {"textDocument": document}})


@pytest.fixture
def wire():
    client = Wire()
    with client.process:
        watchdog = Timer(PATIENCE, client.process.kill)  # Or a missing answer blocks for ever.
        watchdog.start()
        yield client
        watchdog.cancel()
        client.process.kill()


def test_malformed_requests_get_an_error_and_the_server_goes_on(wire):
    def code(method, params=None):
        return wire.ask({"id": 7, "method": method, "params": params})["error"]["code"]

    def command(*arguments, name="lanelens.graph"):
        return code("workspace/executeCommand", {"command": name, "arguments": arguments})

    here = {"textDocument": {"uri": "untitled:a"}, "position": {"line": 0, "character": 14}}
    assert code("textDocument/hover", here) == lsp.ErrorCodes.ServerNotInitialized
    wire.start("define void @f() {\n  ret void\n}")
    assert wire.ask(b"{not json")["error"]["code"] == lsp.ErrorCodes.ParseError
    assert wire.ask(b'"\xff"')["error"]["code"] == lsp.ErrorCodes.ParseError
    for body in (b"[]", b"7", b'{"id": 3}', b'{"jsonrpc": "1.0", "id": 3, "method": "shutdown"}'):
        assert wire.ask(body)["error"]["code"] == lsp.ErrorCodes.InvalidRequest
    assert code("no/such") == lsp.ErrorCodes.MethodNotFound
    assert code("textDocument/hover") == lsp.ErrorCodes.InvalidParams
    assert (
        code("textDocument/hover", {**here, "position": {"line": -1}})
        == lsp.ErrorCodes.InvalidParams
    )
    graph = {"uri": "untitled:a", "kind": "cfg", "function": "f"}
    for bad in (
        7,
        {},
        {**graph, "depth": "2"},
        {**graph, "function": None},
        {**graph, "paths": [1]},
    ):
        assert command(bad) == lsp.ErrorCodes.InvalidParams
    assert command(name="lanelens.none") == lsp.ErrorCodes.InvalidParams
    for unmet in (
        {**graph, "kind": "pie"},
        {**graph, "uri": "untitled:b"},
        {**graph, "function": "g"},
    ):
        assert command(unmet) == lsp.LSPErrorCodes.RequestFailed
    wire.send({"method": "textDocument/didChange", "params": {"contentChanges": 1}})
    assert (
        "@f"
        in wire.ask({"id": 8, "method": "textDocument/hover", "params": here})["result"][
            "contents"
        ]["value"]
    )
    assert wire.ask({"id": 9, "method": "shutdown"}) == {"jsonrpc": "2.0", "id": 9, "result": None}
    assert code("textDocument/hover", here) == lsp.ErrorCodes.InvalidRequest
    wire.send({"method": "exit"})
    assert wire.process.wait(PATIENCE) == 0


def test_routine_requests_about_old_text_are_dropped_and_the_others_answered(wire):
    body = "".join(f"  %v{n} = add i32 %n, {n}\n" for n in range(3000))
    wire.start(f"define void @f(i32 %n) {{\n{body}  ret void\n}}")
    here = {"textDocument": {"uri": "untitled:a"}, "position": {"line": 1, "character": 3}}
    start, messages = {"line": 1, "character": 0}, []
    for version in range(2, 12):
        change = {"range": {"start": start, "end": start}, "text": " "}
        document = {"uri": "untitled:a", "version": version}
        params = {"textDocument": document, "contentChanges": [change]}
        messages.append({"method": "textDocument/didChange", "params": params})
        messages += [
            {"id": f"{method} {version}", "method": f"textDocument/{method}", "params": here}
            for method in ("documentSymbol", "hover")
        ]
    for each in messages:
        wire.send(each)
    answers = {}
    while len(answers) < 20:
        if "method" not in (message := wire.receive()):
            answers[message["id"]] = message
    assert answers["documentSymbol 11"]["result"][0]["name"] == "@f"
    failed = {name: each["error"]["code"] for name, each in answers.items() if "error" in each}
    assert set(failed.values()) == {lsp.LSPErrorCodes.ContentModified}
    assert all(name.startswith("documentSymbol") for name in failed)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("ending", ["killed", "input closed"])
def test_no_worker_outlives_the_server_even_while_llvm_hangs(wire, ending):
    wire.start(HANGS, llvm={"timeout": 1000})
    [worker] = eventually(psutil.Process(wire.process.pid).children)
    eventually(lambda: worker.cpu_times().user > 1.5)
    if ending == "killed":
        wire.process.kill()
    else:
        wire.process.stdin.close()
    wire.process.wait(PATIENCE)
    eventually(lambda: is_gone(worker))


async def test_while_llvm_hangs_requests_are_answered_and_an_edit_ends_the_wait():
    async with editor(settings={"llvm": {"timeout": 1000}}) as ed:
        ed.open(HANGS)
        await ed.expect()
        [worker] = await asyncio.to_thread(eventually, ed.process.children)
        await asyncio.to_thread(eventually, lambda: worker.cpu_times().user > 1.5)
        assert "@f" in await ed.hover("@‸f")
        ed.change((0, len(ed.text), "define i64 @f(i32 %a) {\n  ret i64 %a\n}\n"))
        await ed.expect("llvm/parse")
        await asyncio.to_thread(eventually, lambda: is_gone(worker))


async def test_slow_work_shows_progress_and_can_be_cancelled():
    async with editor(settings={"llvm": {"timeout": 1000}}) as ed:
        ed.open(HANGS)
        await asyncio.to_thread(eventually, lambda: any(ed.client.progress_reports.values()))
        [(token, reports)] = ed.client.progress_reports.items()
        assert reports[0].title == "Checking kernel.ll"
        [worker] = ed.process.children()
        ed.client.window_work_done_progress_cancel(lsp.WorkDoneProgressCancelParams(token))
        await asyncio.to_thread(eventually, lambda: is_gone(worker))
        assert reports[-1].kind == "end"


async def test_a_worker_that_is_killed_from_outside_is_replaced_and_leaves_no_mark(tmp_path):
    """The assembler waits at a gate, so that the kill comes in the middle of a call."""
    gate, assembler = tmp_path / "gate", tmp_path / "llvm-as"
    wait = f"touch {tmp_path}/$PPID; while [ ! -e {gate} ]; do sleep 0.1; done"
    assembler.write_text(f'#!/bin/sh\n{wait}\nexec {program("llvm-as")} "$@"\n')
    assembler.chmod(0o755)

    async def kill_the_worker():
        def waiting():
            return [each for each in ed.process.children() if (tmp_path / str(each.pid)).exists()]

        await soon(waiting)
        [worker] = waiting()
        (tmp_path / str(worker.pid)).unlink()
        worker.kill()

    async with editor(settings={"llvm": {"assembler": str(assembler)}}) as ed:
        ed.open("define i64 @f(i32 %a) {\n  ret i64 %a\n}\n")
        await kill_the_worker()
        await kill_the_worker()
        [found] = await ed.expect("llvm/unavailable")
        assert "killed from outside" in found.message
        ed.change((0, 0, " "), (0, 1, ""))
        await kill_the_worker()
        gate.touch()
        await ed.expect("llvm/parse")


def test_values_of_a_newer_protocol_are_put_up_with(wire):
    newer = {
        "general": {"positionEncodings": ["utf-64", "utf-8"]},
        "workspace": {"workspaceEdit": {"failureHandling": "ask", "resourceOperations": ["link"]}},
        "textDocument": {
            "hover": {"contentFormat": ["asciidoc", "markdown"]},
            "completion": {"completionItemKind": {"valueSet": [1, 99]}, "insertTextMode": 9},
            "documentSymbol": {"symbolKind": {"valueSet": [99]}, "tagSupport": {"valueSet": [9]}},
            "publishDiagnostics": {"tagSupport": {"valueSet": [9]}},
            "rename": {"prepareSupportDefaultBehavior": 9},
        },
    }
    wire.start("define void @f() {\n  ret void\n}", newer)
    here = {"textDocument": {"uri": "untitled:a"}, "position": {"line": 0, "character": 13}}
    hover = wire.ask({"id": 1, "method": "textDocument/hover", "params": here})
    assert hover["result"]["contents"]["kind"] == "markdown"
    typed = {**here, "context": {"triggerKind": 9}}
    assert "result" in wire.ask({"id": 2, "method": "textDocument/completion", "params": typed})


def test_a_client_gets_only_what_it_declared(wire):
    def ask(method, line=0, character=0, **more):
        place = {"line": line, "character": character}
        params = {"textDocument": {"uri": "untitled:a"}, "position": place, **more}
        return wire.ask({"id": 1, "method": f"textDocument/{method}", "params": params})["result"]

    text = "%T = type {}\ndefine void @f(i8 %0) {\nb:\n  %0 = add i8 1, 1\n  call void @f(i8 1)\n  ret void\n}"
    wire.start(text, {"workspace": {"applyEdit": True}})
    while not (published := wire.receive()["params"].get("diagnostics")):
        pass
    assert set(published[0]) == {"range", "message", "severity", "code", "source"}
    assert ask("hover", 1, 13)["contents"]["kind"] == "plaintext"
    assert max(each["kind"] for each in ask("documentSymbol")) <= 18
    assert max(each["kind"] for each in ask("completion", 4, 7)["items"]) <= 18
    assert ask("signatureHelp", 4, 15)["signatures"][0]["parameters"] == [{"label": "i8"}]
    header = {"line": 3, "character": 3}
    action, *_ = ask(
        "codeAction", range={"start": header, "end": header}, context={"diagnostics": []}
    )
    wire.send({"id": 2, "method": "workspace/executeCommand", "params": action})
    while (request := wire.receive())["method"] != "workspace/applyEdit":
        pass
    assert request["params"]["edit"]["changes"]["untitled:a"]
