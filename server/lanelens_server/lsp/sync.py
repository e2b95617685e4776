"""Keeps the open files and their settings in step with the editor."""

import asyncio
import contextlib
import gc
from collections.abc import Mapping
from dataclasses import replace

from lsprotocol import types as lsp

from lanelens.core.settings import FILE_NAME
from lanelens.snapshot.files import read_text, scalar_sibling
from lanelens.snapshot.snapshot import Snapshot
from lanelens_server.lsp.server import Server
from lanelens_server.lsp.store import View, path_of

_COLLECT_AFTER_SECONDS = 1.0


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


def _initialized(ls: Server, _: lsp.InitializedParams) -> None:
    if ls.supports("workspace.did_change_watched_files.dynamic_registration"):
        options = {"watchers": [{"globPattern": f"**/{FILE_NAME}"}]}
        watch = lsp.Registration("settings", lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        ls.client_register_capability(lsp.RegistrationParams([watch]))


def _shutdown(ls: Server, _: None) -> None:
    for uri in ls.views:
        ls.scheduler.stop(uri)


def _show(server: Server, view: View, *, is_edit: bool = False) -> None:
    server.views[view.uri] = view
    server.scheduler.start(view, is_edit=is_edit)


def _did_open(ls: Server, params: lsp.DidOpenTextDocumentParams) -> None:
    document = params.text_document
    path, scalar = path_of(document.uri), None
    with contextlib.suppress(OSError):
        if sibling := path and scalar_sibling(path):
            scalar = Snapshot(read_text(sibling), path=sibling)
    snapshot = Snapshot(
        document.text, ls.configuration.settings_for(path), path=path, scalar=scalar
    )
    _show(ls, View(document.uri, document.version, snapshot, ls.encoding))


def _did_change(ls: Server, params: lsp.DidChangeTextDocumentParams) -> None:
    if view := ls.views.get(params.text_document.uri):
        _show(ls, view.changed(params.text_document.version, params.content_changes), is_edit=True)


def _did_close(ls: Server, params: lsp.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    ls.scheduler.stop(uri)
    if ls.views.pop(uri, None):
        ls.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, []))
        # Parsed functions are cyclic, and an idle server would otherwise never collect them.
        asyncio.get_running_loop().call_later(_COLLECT_AFTER_SECONDS, gc.collect)


def pair_with(server: Server, view: View, scalar: Snapshot | None) -> View:
    """Starts afresh on the same text, with this scalar file and today's settings."""
    old = view.snapshot
    settings = server.configuration.settings_for(old.path)
    view = replace(view, snapshot=Snapshot(old.text, settings, path=old.path, scalar=scalar))
    _show(server, view)
    return view


def _reconsider(server: Server, saved: str = "") -> None:
    for view in list(server.views.values()):
        snapshot, scalar = view.snapshot, view.snapshot.scalar
        if scalar and scalar.path and scalar.path == path_of(saved):
            with contextlib.suppress(OSError):
                pair_with(server, view, Snapshot(read_text(scalar.path), path=scalar.path))
        elif server.configuration.settings_for(snapshot.path) != snapshot.settings:
            pair_with(server, view, scalar)


def _did_save(ls: Server, params: lsp.DidSaveTextDocumentParams) -> None:
    _reconsider(ls, params.text_document.uri)


def _watched_files_changed(ls: Server, _: lsp.DidChangeWatchedFilesParams) -> None:
    _reconsider(ls)


def _did_change_configuration(ls: Server, params: lsp.DidChangeConfigurationParams) -> None:
    if isinstance(params.settings, Mapping) and "lanelens" in params.settings:
        ls.configuration.set_from_editor(params.settings["lanelens"])
    _reconsider(ls)
