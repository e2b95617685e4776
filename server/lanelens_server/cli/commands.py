"""What each subcommand does. Each returns the exit status."""

import argparse
import json
import re
import sys
from collections import Counter
from functools import partial
from pathlib import Path

from lanelens.core.analysis import Comparison, ReportRequest, RequestError
from lanelens.core.findings import Finding, Severity
from lanelens.ir.names import canonical, encode, nearest, plain
from lanelens.snapshot import assists
from lanelens.snapshot.registry import REPORTS, RULES
from lanelens.snapshot.snapshot import Snapshot
from lanelens_server import records
from lanelens_server.cli import text
from lanelens_server.cli.batch import Batch
from lanelens_server.cli.coverage import Coverage, report_missing_proofs
from lanelens_server.cli.inputs import Input, InputError, gather
from lanelens_server.cli.status import BAD_INPUT, CLEAN, FAULTY, complain

_NO_PAIRS = (
    "No pairs found. Name two functions @src and @tgt, or pass --pair or --scalar BEFORE.ll."
)


def _batch(options: argparse.Namespace) -> Batch:
    return Batch(*gather(options.paths, options), options.jobs)


def _only_file(options: argparse.Namespace) -> Snapshot:
    if Path(options.file).is_dir():
        raise InputError(f"'{options.file}' is a folder; name one file")
    return gather([options.file], options)[0][0].load()


def _print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def _status(batch: Batch, *, is_faulty: bool) -> int:
    return BAD_INPUT if batch.failed else FAULTY if is_faulty else CLEAN


def _check_one(source: Input, *, colour: bool | None) -> tuple[list[Finding], str, Coverage]:
    """Also the text to print, unless `colour` is None: the source lines are at hand only here."""
    snapshot = source.load()
    findings = snapshot.findings()
    rows = snapshot.compare() if snapshot.settings.compare.require_proof else []
    coverage = Coverage.of(source, snapshot, findings, rows)
    if colour is None:
        return findings, "", coverage
    printer = text.Printer(snapshot, source.shown_name, colour=colour)
    printed = "".join(f"{line}\n" for each in findings for line in printer.finding(each))
    return findings, printed, coverage


def check(options: argparse.Namespace) -> int:
    batch = _batch(options)
    colour = text.wants_colour(options.color) if options.format == "text" else None
    found: list[tuple[str, Finding]] = []
    covered: list[Coverage] = []
    for source, (findings, printed, coverage) in batch.results(partial(_check_one, colour=colour)):
        sys.stdout.write(printed)
        found += [(source.shown_name, each) for each in findings]
        covered.append(coverage)
    severities = Counter(finding.severity for _, finding in found)
    if options.format == "json":
        _print_json([records.finding_record(*each) for each in found])
    elif options.format == "sarif":
        _print_json(records.sarif(found))
    elif covered:
        print(text.summary(severities, len(covered)))
    lacks_proof = report_missing_proofs(covered)
    return _status(batch, is_faulty=lacks_proof or Severity.ERROR in severities)


def _compare_one(source: Input, function: str | None) -> tuple[list[Comparison], Coverage]:
    snapshot = source.load()
    if snapshot.refusal:
        raise InputError(f"{source.shown_name}: {snapshot.refusal.problem.message}")
    name = function and plain(canonical(function) if function[0] == "@" else f"@{function}")
    rows = snapshot.compare(function=name)
    if name and not rows:
        rows = [row for row in snapshot.compare() if plain(f"@{row.scalar}") == name]
    # A broken header hides its pair, and only LLVM can vouch for what was proved.
    asks_llvm = snapshot.settings.compare.require_proof or not (rows or function)
    return rows, Coverage.of(source, snapshot, snapshot.findings() if asks_llvm else [], rows)


def compare(options: argparse.Namespace) -> int:
    batch = _batch(options)
    rows: list[tuple[str, Comparison]] = []
    covered: list[Coverage] = []
    work = partial(_compare_one, function=options.function)
    for source, (comparisons, coverage) in batch.results(work):
        covered.append(coverage)
        if coverage.invalidity:
            complain(f"{source.shown_name}:{coverage.invalidity}")
        for row in comparisons:
            rows.append((source.shown_name, row))
            if options.format == "text":
                print(*text.comparison(source.shown_name, row), sep="\n")
    if options.format == "json":
        _print_json([records.comparison_record(*each) for each in rows])
    elif len(rows) > 1:
        print(f"{text.verdict_totals(Counter(row.verdict for _, row in rows))}.")
    if not rows and not batch.failed:
        if options.function:
            raise RequestError(f"no pair has the function '{options.function}'")
        if options.format == "text":
            print(_NO_PAIRS)
    if options.reproducer:
        _write_reproducers(options.reproducer, rows)
    is_faulty = (
        report_missing_proofs(covered)
        or any(each.invalidity for each in covered)
        or any(row.verdict == "mismatch" or row.is_broken for _, row in rows)
    )
    return _status(batch, is_faulty=is_faulty)


def _write_reproducers(folder: Path, rows: list[tuple[str, Comparison]]) -> None:
    """Never over another file: the folder may be the one that holds the inputs."""
    for name, row in rows:
        if row.reproducer is None:
            continue
        stem = re.sub(r"[^-\w.]+", "_", f"{Path(name).stem}.{row.vector}", flags=re.ASCII)[:150]
        data, path, copies = encode(row.reproducer), folder / f"{stem}.ll", 1
        try:
            folder.mkdir(parents=True, exist_ok=True)
            while path.exists() and path.read_bytes() != data:
                copies += 1
                path = folder / f"{stem}.{copies}.ll"
            path.write_bytes(data)
        except OSError as error:
            raise InputError(f"cannot write '{path}': {error.strerror}") from None
        print(f"lanelens: wrote {path}", file=sys.stderr)


def graph(options: argparse.Namespace) -> int:
    paths = options.paths and [each.split(",") for each in options.paths]
    drawing = _only_file(options).graph(
        options.function, options.kind, focus=options.focus, depth=options.depth, paths=paths
    )
    sys.stdout.buffer.write(drawing.dot.encode())
    if drawing.truncated:
        print("lanelens: note: the graph is truncated; narrow it with --focus", file=sys.stderr)
    return CLEAN


def report(options: argparse.Namespace) -> int:
    given = {name: getattr(options, f"option_{name}") for name in REPORTS[options.command].options}
    request = ReportRequest(
        {name: value for name, value in given.items() if value is not None},
        lambda step: print(step, file=sys.stderr) if sys.stderr.isatty() else None,
    )
    snapshot = _only_file(options)
    result = assists.report(snapshot, options.command, options.function, request)
    if options.format == "json":
        _print_json(result.data)
    elif result.action:
        sys.stdout.buffer.write(encode(assists.apply(snapshot.text, result.action)))
    else:
        print(result.text)
    return CLEAN


def explain(options: argparse.Namespace) -> int:
    if options.rule_id is None:
        width = max(map(len, RULES))
        for rule in RULES.values():
            print(f"{rule.id:{width}}  {rule.severity!s:11}  {rule.summary}")
    elif options.rule_id in RULES:
        rule = RULES[options.rule_id]
        print(f"{rule.id} ({rule.default})\n\n{rule.page}")
    else:
        near = nearest(options.rule_id, RULES)
        hint = f"did you mean '{near}'?" if near else "'lanelens explain' lists them"
        raise RequestError(f"there is no rule '{options.rule_id}'; {hint}")
    return CLEAN


def serve(_: argparse.Namespace) -> int:
    from lanelens_server.lsp import run  # noqa: PLC0415 - lsprotocol takes half a second.

    run()
