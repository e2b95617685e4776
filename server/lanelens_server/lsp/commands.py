"""`workspace/executeCommand`. docs/protocol.md is the contract."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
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
from lanelens_server.lsp import builds
from lanelens_server.lsp.arguments import Arguments
from lanelens_server.lsp.progress import Progress
from lanelens_server.lsp.protocol import converter
from lanelens_server.lsp.scheduler import Cause
from lanelens_server.lsp.server import Server, failure
from lanelens_server.lsp.store import View, path_of
from lanelens_server.lsp.sync import up_to_date
from lanelens_server.records import Record, comparison_record
from lanelens_server.version import version

Token = lsp.ProgressToken | None
Command = Callable[[Server, Arguments, Token], Awaitable[Any]]


def register(server: Server) -> None:
    commands: dict[str, Command] = {
        "lanelens.graph": _graph,
        "lanelens.graphKinds": _graph_kinds,
        "lanelens.compare": _compare,
        "lanelens.pair": _pair,
        "lanelens.apply": _apply,
        "lanelens.show": _show,
        "lanelens.status": _status,
        "lanelens.validate": builds.validate,
        "lanelens.runPass": builds.run_pass,
        "lanelens.source": builds.source,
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
    view, cancelled = arguments.view(), Event()
    focus, place = arguments.optional("focus", str), arguments.position(view, "focusPosition")
    if focus and place is not None:
        focus = await server.in_thread(assists.renumbered_focus, view.snapshot, focus, place)
    draw = partial(
        view.snapshot.graph,
        arguments.function(view),
        arguments.required("kind", str),
        focus=focus,
        depth=arguments.optional("depth", int),
        paths=arguments.paths(),
        cancelled=cancelled,
    )
    try:
        drawing, positions = await server.in_thread(draw), view.positions
    finally:
        cancelled.set()
    return {
        "dot": drawing.dot,
        "nodes": {name: positions.range(span) for name, span in drawing.nodes.items()},
        "moreRanges": {
            name: list(map(positions.range, spans)) for name, spans in drawing.more_spans.items()
        },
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


async def _pair(server: Server, arguments: Arguments, _: Token) -> None:
    view, uri = arguments.view(), arguments.optional("scalar", str)
    if uri and (pairing := server.pairings.read(uri, view)[0]).fault:
        raise failure(f"cannot compare with {pairing.name}: {pairing.fault}")
    if uri and pairing.uri == view.uri:
        raise failure(f"{pairing.name} cannot be its own scalar file; choose another")
    server.pairings.chosen[view.uri] = uri or None
    up_to_date(server, view)


async def _compare(server: Server, arguments: Arguments, token: Token) -> list[Record]:
    if "scalar" in arguments.values:
        await _pair(server, arguments, token)
    view, cancelled = arguments.view(), Event()
    if view.pairing and view.pairing.fault:
        raise failure(f"cannot compare with {view.pairing.name}: {view.pairing.fault}")
    work = partial(view.snapshot.compare, cancelled=cancelled)
    rows = await _cancellable(server, "Comparing", token, cancelled, lambda _: work())
    if (now := server.views.get(view.uri)) and now.snapshot is view.snapshot:
        # The solver may have answered what a cancelled or killed check had left open.
        server.views[now.uri] = replace(now, snapshot=now.snapshot.with_scalar(now.snapshot.scalar))
        server.scheduler.start(server.views[now.uri], Cause.INPUTS)
    return [comparison_record(str(view.snapshot.path or view.uri), row) for row in rows]


async def _apply(server: Server, arguments: Arguments, _: Token) -> None:
    """For clients whose code actions can only be commands."""
    edit = converter().structure(arguments.required("edit", dict), lsp.WorkspaceEdit)
    await server.workspace_apply_edit_async(lsp.ApplyWorkspaceEditParams(edit))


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
