"""Keeps the open files and their settings in step with the editor."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError, Future
from dataclasses import replace

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from lanelens.core.settings import FILE_NAME
from lanelens.snapshot.snapshot import Snapshot
from lanelens_server.lsp.scheduler import Cause
from lanelens_server.lsp.server import Server
from lanelens_server.lsp.store import View, path_of

_POLL_SECONDS = 1.0
"""Not every client watches files, and none watches outside its workspace."""


def register(server: Server) -> None:
    server.feature(lsp.INITIALIZE)(_initialize)
    server.feature(lsp.INITIALIZED)(_initialized)
    server.feature(lsp.SHUTDOWN)(_shutdown)
    server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)(_did_open)
    server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)(_did_change)
    server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)(_did_close)
    server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)(_did_save)
    server.feature(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)(_watched_files_changed)
    server.feature(lsp.WORKSPACE_DID_CHANGE_CONFIGURATION)(_did_change_configuration)


def _initialize(ls: Server, params: lsp.InitializeParams) -> None:
    options = params.initialization_options
    if isinstance(options, Mapping):
        ls.configuration.is_trusted = options.get("trusted") in (True, None)
        ls.has_client_commands = options.get("clientCommands") is True
        ls.configuration.set_from_editor(options.get("settings"))
        if isinstance(pairings := options.get("pairings"), Mapping):
            ls.pairings.chosen |= {k: v for k, v in pairings.items() if isinstance(v, str | None)}


def _initialized(ls: Server, _: lsp.InitializedParams) -> None:
    if ls.supports("workspace.did_change_watched_files.dynamic_registration"):
        options = {"watchers": [{"globPattern": f"**/{FILE_NAME}"}]}
        watch = lsp.Registration("settings", lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        ls.client_register_capability(lsp.RegistrationParams([watch]))
    if not ls.configuration.is_from_editor:
        _ask_for_settings(ls)
    _poll(ls)


def _poll(server: Server) -> None:
    if not server.was_shut_down:
        asyncio.get_running_loop().call_later(_POLL_SECONDS, _poll, server)
        _reconsider(server)


def _ask_for_settings(server: Server) -> None:
    def answered(answer: Future[Sequence[object]]) -> None:
        with contextlib.suppress(JsonRpcException, CancelledError):
            server.configuration.set_from_editor(next(iter(answer.result() or ()), None))
            _reconsider(server)

    if server.supports("workspace.configuration"):
        params = lsp.ConfigurationParams([lsp.ConfigurationItem(section="lanelens")])
        server.workspace_configuration(params).add_done_callback(answered)


def _shutdown(ls: Server, _: None) -> None:
    for uri in ls.views:
        ls.scheduler.stop(uri)


def _did_open(ls: Server, params: lsp.DidOpenTextDocumentParams) -> None:
    document = params.text_document
    path = path_of(document.uri)
    snapshot = Snapshot(document.text, ls.configuration.settings_for(path), path=path)
    view = ls.pairings.current(View(document.uri, document.version, snapshot, ls.encoding))
    ls.views[view.uri] = view
    ls.scheduler.start(view, Cause.OPENED)
    _follow(ls, view)


def _did_change(ls: Server, params: lsp.DidChangeTextDocumentParams) -> None:
    if view := ls.views.get(params.text_document.uri):
        view = view.changed(params.text_document.version, params.content_changes)
        ls.views[view.uri] = view
        ls.scheduler.start(view, Cause.EDITED)
        _follow(ls, view)


def _did_close(ls: Server, params: lsp.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    ls.scheduler.stop(uri)
    if view := ls.views.pop(uri, None):
        ls.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, []))
        if view.snapshot.path is None:  # The next untitled buffer gets the same name.
            ls.pairings.chosen.pop(uri, None)
        _follow(ls, view)
        ls.scheduler.collect_when_idle(is_owed=True)


def _follow(server: Server, scalar: View) -> None:
    """Brings up to date the files that are compared with this one."""
    name = scalar.snapshot.path and scalar.snapshot.path.name
    for view in list(server.views.values()):
        if view.pairing and (view.pairing.uri == scalar.uri or view.pairing.name == name):
            up_to_date(server, view)


def up_to_date(server: Server, old: View) -> View:
    """With today's settings and scalar file. If either has changed, the file is checked again."""
    view, path = old, old.snapshot.path
    if (settings := server.configuration.settings_for(path)) != view.snapshot.settings:
        snapshot = Snapshot(view.snapshot.text, settings, path=path, scalar=view.snapshot.scalar)
        view = replace(view, snapshot=snapshot)
    view = server.views[view.uri] = server.pairings.current(view)
    if view.snapshot is not old.snapshot or view.pairing != old.pairing:
        server.scheduler.start(view, Cause.INPUTS)
    return view


def _reconsider(server: Server) -> None:
    for view in list(server.views.values()):
        up_to_date(server, view)


def _did_save(ls: Server, _: lsp.DidSaveTextDocumentParams) -> None:
    _reconsider(ls)


def _watched_files_changed(ls: Server, _: lsp.DidChangeWatchedFilesParams) -> None:
    _reconsider(ls)


def _did_change_configuration(ls: Server, params: lsp.DidChangeConfigurationParams) -> None:
    if isinstance(params.settings, Mapping) and "lanelens" in params.settings:
        ls.configuration.set_from_editor(params.settings["lanelens"])
    else:
        _ask_for_settings(ls)
    _reconsider(ls)
