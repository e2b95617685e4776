"""The commands that run the user's compiler, or lead to its source. See docs/protocol.md."""

import asyncio
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from lsprotocol import types as lsp

from lanelens.core.locations import SourcePlace
from lanelens.core.prose import printable
from lanelens.ir.document import Document
from lanelens.ir.names import spell
from lanelens.ir.source import decode
from lanelens.ir.target import Target
from lanelens.snapshot.snapshot import Snapshot
from lanelens.snapshot.sources import source_at
from lanelens.validate.commands import DATABASE, BuildError, Command
from lanelens.validate.requests import command_for, run_passes, split_pair
from lanelens_server.cli.entries import source_spot
from lanelens_server.cli.text import verdict_totals
from lanelens_server.lsp.arguments import Arguments
from lanelens_server.lsp.positions import Positions
from lanelens_server.lsp.progress import Progress
from lanelens_server.lsp.server import Server, failure
from lanelens_server.lsp.store import path_of
from lanelens_server.records import Record

Token = lsp.ProgressToken | None

_SHOWN_AS = {
    "mismatch": (lsp.DiagnosticSeverity.Error, "lanes/mismatch"),
    "unknown": (lsp.DiagnosticSeverity.Information, "lanes/unproved"),
    "equivalent": (lsp.DiagnosticSeverity.Hint, None),
}


def _require_trust(server: Server) -> None:
    if not server.configuration.is_trusted:
        raise failure("this command works only in a trusted workspace; trust the folder first")


@contextmanager
def _working(server: Server, title: str, token: Token) -> Iterator[Path]:
    """Shows progress, which cancels the request, and gives a folder to work in."""
    task = asyncio.current_task()
    assert task is not None
    with (
        Progress(server, title, task.cancel, token),
        tempfile.TemporaryDirectory(prefix="lanelens-", ignore_cleanup_errors=True) as scratch,
    ):
        try:
            yield Path(scratch)
        except BuildError as error:
            raise failure(str(error)) from None


async def validate(server: Server, arguments: Arguments, token: Token) -> Record | None:
    _require_trust(server)
    uri, flags = arguments.required("uri", str), arguments.optional("flags", str)
    source = path_of(uri)
    if source is None or not source.is_file():
        raise failure("the compiler reads the file from disk; save it first")
    with _working(server, f"Validating {source.name}", token) as scratch:
        command = await server.in_thread(command_for, source, flags, scratch)
        if command is None:
            _tell(server, f"No {DATABASE} has a command for {source.name}; give its flags.")
            return None
        rows, notes = await _run_validate(command, scratch)
        shown = await server.in_thread(_shown_rows, server, rows, command, uri)
    totals = verdict_totals(Counter(row["verdict"] for row in rows))
    summary = " ".join([f"{source.name}: {totals if rows else 'nothing was vectorized'}.", *notes])
    if not server.has_client_commands:
        _publish(server, uri, shown)
    _tell(server, summary)
    return {"summary": summary, "rows": shown}


async def _run_validate(command: Command, scratch: Path) -> tuple[list[Record], list[str]]:
    """In a process of its own, so that proving holds up no keystroke and can be ended at once."""
    entry = {
        "directory": str(command.directory),
        "file": command.file,
        "arguments": command.arguments,
    }
    (scratch / DATABASE).write_text(json.dumps([entry]))
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "lanelens_server", "validate", "--format=json"),
        *("--no-require-proof", "--keep-all", "--keep", str(scratch), "-p", str(scratch)),
        cwd=scratch,  # So that every path in the rows is absolute.
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        output, errors = await process.communicate()
    finally:
        if process.returncode is None:
            process.terminate()
    said = [each.partition(": ") for each in f"\n{decode(errors)}".split("\nlanelens: ")[1:]]
    if process.returncode not in (0, 1) or not output:
        causes = [text.strip() for level, _, text in said if level == "error"]
        raise BuildError("\n".join(causes) or f"validating ended with status {process.returncode}")
    return json.loads(output), [f"Note: {text.strip()}." for _, _, text in said]


def _shown_rows(server: Server, rows: list[Record], command: Command, uri: str) -> list[Record]:
    def location(record: Record) -> lsp.Location:
        place = SourcePlace(record["path"], "", record["line"], record["column"])
        found = _location(server, place, command.directory)
        is_own = path_of(found.uri) == command.path
        return lsp.Location(uri, found.range) if is_own else found

    shown = []
    top = lsp.Location(uri, lsp.Range(lsp.Position(0, 0), lsp.Position(0, 0)))
    for row in rows:
        kept = Path(row.pop("kept"))
        modules = split_pair(decode(kept.read_bytes()), spell("@", row["function"]))
        before, after = (
            server.scratch.write(f"{kept.stem}-{when}.ll", text)
            for when, text in zip(("before", "after"), modules, strict=True)
        )
        places = {
            "location": location(row["source"]) if row["source"] else top,
            "changed": [location(each) for each in row["changed"]] or [top],
        }
        shown.append({**row, **places, "before": before, "after": after})
    return shown


def _publish(server: Server, uri: str, rows: list[Record]) -> None:
    """For a client that has no code of ours. They stand until the file is validated again."""
    start = lsp.Range(lsp.Position(0, 0), lsp.Position(0, 0))
    diagnostics = []
    for row in rows:
        severity, rule = _SHOWN_AS[row["verdict"]]
        message = printable(f"{row['pass']}: {row['verdict']}: {row['reason']}")
        related = [
            lsp.DiagnosticRelatedInformation(lsp.Location(row[when], start), f"the IR {when}")
            for when in ("before", "after")
        ]
        for place in [row["location"]] if row["verdict"] == "mismatch" else row["changed"]:
            lines = place.range if place.uri == uri else start
            diagnostics.append(
                lsp.Diagnostic(
                    lines, message, severity, rule, source="lanelens", related_information=related
                )
            )
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, diagnostics))


async def run_pass(server: Server, arguments: Arguments, token: Token) -> Record:
    _require_trust(server)
    view, passes, cancelled = arguments.view(), arguments.required("passes", str), Event()
    snapshot, path = view.snapshot, view.snapshot.path

    def run(scratch: Path) -> str:
        folder = path.parent if path and path.parent.is_dir() else scratch
        return run_passes(snapshot.text, passes, _target(snapshot), folder, scratch, cancelled)

    try:
        with _working(server, "Running opt", token) as scratch:
            result = await server.in_thread(run, scratch)
    finally:
        cancelled.set()
    words = (word.removeprefix("-passes=") for word in passes.split())
    title = next(
        (word for word in words if not word.startswith(("-", "opt")) and "/" not in word), "opt"
    )
    uri = server.scratch.write(f"{path.stem if path else 'untitled'}.{title[:60]}.ll", result)
    if not server.has_client_commands:
        server.pairings.chosen[uri] = view.uri
        _show(server, lsp.ShowDocumentParams(uri, take_focus=True))
    return {"uri": uri}


def _target(snapshot: Snapshot) -> Target:
    """What the analyses take it to be. A test often names it only on a `RUN:` line."""
    subject = next(snapshot.subjects().within(snapshot.document.span), None)
    return subject.fn.scope.target if subject else Target()


async def source(server: Server, arguments: Arguments, _: Token) -> lsp.Location:
    _require_trust(server)
    view = arguments.view()
    where, snapshot = arguments.function(view), view.snapshot

    def find() -> lsp.Location:
        subject = snapshot.subjects().require(where)
        offset = where if isinstance(where, int) else subject.start + subject.fn.function.span.start
        place = source_at(snapshot, offset)
        if place is None:
            raise failure("this function has no !dbg lines; compile it with -gline-tables-only")
        near = snapshot.path.parent if snapshot.path else Path(server.workspace.root_path or "")
        if not place.path(near).is_file():
            raise failure(f"the source is {place.path(near)}:{place.line}, which is not here")
        return _location(server, place, near)

    found = await server.in_thread(find)
    if not server.has_client_commands:
        _show(server, lsp.ShowDocumentParams(found.uri, take_focus=True, selection=found.range))
    return found


def _location(server: Server, place: SourcePlace, near: Path) -> lsp.Location:
    spot, positions = source_spot(place, near), Positions(Document(), server.encoding)
    assert spot.range is not None
    start, end = (
        lsp.Position(place.line - 1, positions.width((spot.text or "")[: column - 1]))
        for column in (spot.range.column, spot.range.end_column)
    )
    return lsp.Location(place.path(near).absolute().as_uri(), lsp.Range(start, end))


def _show(server: Server, params: lsp.ShowDocumentParams) -> None:
    if server.supports("window.show_document.support"):
        server.window_show_document(params)
    else:
        _tell(server, f"See {params.uri}")


def _tell(server: Server, message: str) -> None:
    """A client with code of ours shows the command's result in its own way."""
    if not server.has_client_commands:
        server.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Info, printable(message)))
