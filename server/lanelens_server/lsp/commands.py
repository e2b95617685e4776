"""`workspace/executeCommand`. docs/protocol.md is the contract."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from threading import Event
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcInvalidParams

from lanelens.core.analysis import ReportRequest
from lanelens.ir.names import plain
from lanelens.llvm.client import llvm_version
from lanelens.snapshot import assists
from lanelens.snapshot.registry import GRAPHS, REPORTS
from lanelens.snapshot.snapshot import Snapshot
from lanelens_server.lsp.arguments import Arguments
from lanelens_server.lsp.progress import Progress
from lanelens_server.lsp.server import Server, failure
from lanelens_server.lsp.store import View, path_of
from lanelens_server.lsp.sync import pair_with
from lanelens_server.records import Record, comparison_record
from lanelens_server.version import version

Token = lsp.ProgressToken | None
Command = Callable[[Server, Arguments, Token], Awaitable[Any]]


def register(server: Server) -> None:
    commands: dict[str, Command] = {
        "lanelens.graph": _graph,
        "lanelens.graphKinds": _graph_kinds,
        "lanelens.compare": _compare,
        "lanelens.show": _show,
        "lanelens.status": _status,
        **{f"lanelens.{name}": partial(_report, name) for name in REPORTS},
    }
    server.protocol.fm.commands.update(commands)  # pygls announces these; `execute` runs them.

    async def execute(params: lsp.ExecuteCommandParams) -> Any:
        if params.command not in commands:
            raise JsonRpcInvalidParams(f"there is no command '{params.command}'")
        arguments = Arguments(server, params.arguments)
        return await commands[params.command](server, arguments, params.work_done_token)

    server.feature(lsp.WORKSPACE_EXECUTE_COMMAND)(execute)


async def _graph(server: Server, arguments: Arguments, _: Token) -> Record:
    view = arguments.view()
    draw = partial(
        view.snapshot.graph,
        arguments.function(view),
        arguments.required("kind", str),
        focus=arguments.optional("focus", str),
        depth=arguments.optional("depth", int),
        paths=arguments.paths(),
    )
    drawing, positions = await server.in_thread(draw), view.positions
    return {
        "dot": drawing.dot,
        "nodes": {name: positions.range(span) for name, span in drawing.nodes.items()},
        "focus": drawing.focus,
        "function": plain(drawing.function),
        "version": view.version,
        "truncated": drawing.truncated,
        "paths": drawing.paths,
    }


async def _graph_kinds(server: Server, arguments: Arguments, _: Token) -> Record:
    view = arguments.view()

    def describe(function: str | int) -> Record:
        fn, _, start = view.snapshot.subjects().require(function)
        return {
            "function": plain(fn.function.name),
            "range": view.positions.range(fn.function.span.shifted(start)),
            "hasErrors": fn.function.has_errors,
            "kinds": [
                {"name": name, "description": GRAPHS[name].description}
                for name in assists.graph_kinds(view.snapshot, function)
            ],
        }

    return await server.in_thread(describe, arguments.function(view))


def _scalar_file(server: Server, uri: str) -> Snapshot:
    path = path_of(uri)
    if uri in server.views:
        return Snapshot(server.views[uri].snapshot.text, path=path)
    if path is None:
        raise failure(f"{uri} is neither open nor a file; open or save it first")
    try:
        return Snapshot.read(path)
    except OSError as error:
        raise failure(f"cannot read '{path}': {error.strerror}") from None


async def _compare(server: Server, arguments: Arguments, token: Token) -> list[Record]:
    view = arguments.view()
    if "scalar" in arguments.values:
        uri = arguments.optional("scalar", str)
        view = pair_with(server, view, _scalar_file(server, uri) if uri else None)
    cancelled = Event()
    work = partial(view.snapshot.compare, cancelled=cancelled)
    rows = await _cancellable(server, "Comparing", token, cancelled, lambda _: work())
    return [comparison_record(str(view.snapshot.path or view.uri), row) for row in rows]


async def _report(name: str, server: Server, arguments: Arguments, token: Token) -> Record:
    view = arguments.view()
    function, cancelled = arguments.function(view), Event()
    given = {option: arguments.optional(option, str) for option in REPORTS[name].options}

    def run(progress: Progress) -> assists.Reported:
        options = {option: value for option, value in given.items() if value}
        request = ReportRequest(options, progress.report, cancelled)
        return assists.report(view.snapshot, name, function, request, view.link)

    result = await _cancellable(server, f"LaneLens: {name}", token, cancelled, run)
    return _report_record(server, view, result)


def _report_record(server: Server, view: View, result: assists.Reported) -> Record:
    record: Record = {
        "title": result.title,
        "markdown": result.markdown,
        "text": result.text,
        "data": result.data,
        "version": view.version,
    }
    if result.action:
        record["edit"] = server.workspace_edit(view, result.action.edits)
    return record


async def _cancellable(
    server: Server, title: str, token: Token, cancelled: Event, work: Callable[[Progress], Any]
) -> Any:
    """The client may cancel the request or its progress. Either ends the worker."""
    task = asyncio.current_task()
    assert task is not None
    try:
        with Progress(server, title, task.cancel, token) as progress:
            return await server.in_thread(work, progress)
    finally:
        cancelled.set()


async def _show(server: Server, arguments: Arguments, token: Token) -> None:
    if (name := arguments.optional("report", str)) is None:
        graph = await _graph(server, arguments, token)
        file, text = f"{graph['function']}.{arguments.values['kind']}.dot", graph["dot"]
    elif name in REPORTS:
        report = await _report(name, server, arguments, token)
        file, text = f"{name}.md", f"{report['markdown']}\n"
    else:
        raise failure(f"there is no '{name}' report; the reports are {', '.join(REPORTS)}")
    uri = server.scratch.write(file, text)
    if server.supports("window.show_document.support"):
        server.window_show_document(lsp.ShowDocumentParams(uri, take_focus=True))
    else:
        server.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Info, f"Written to {uri}"))


async def _status(server: Server, _arguments: Arguments, _token: Token) -> Record:
    root = server.workspace.root_uri and path_of(f"{server.workspace.root_uri}/any.ll")
    settings = server.configuration.settings_for(root or None)
    return {"version": version(), "llvm": await server.in_thread(llvm_version, settings.llvm)}
