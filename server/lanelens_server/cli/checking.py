"""`lanelens check` and `lanelens compare`. Each returns the exit status."""

import argparse
import sys
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lanelens.core.analysis import Comparison, RequestError
from lanelens.core.findings import Finding, Problem, Range, Severity
from lanelens.ir.names import canonical, plain
from lanelens.ir.span import Span
from lanelens.snapshot.outcome import is_enabled
from lanelens.snapshot.shown import severity_of
from lanelens.snapshot.snapshot import Snapshot
from lanelens.snapshot.sources import source_at
from lanelens.syntax.rules import FILE_SIZE
from lanelens_server import records
from lanelens_server.cli import sarif, text
from lanelens_server.cli.batch import Batch
from lanelens_server.cli.coverage import Coverage, report_missing_proofs
from lanelens_server.cli.entries import entry_of, folder_of, source_record
from lanelens_server.cli.inputs import TOO_LARGE, Input, TooLargeError, gather
from lanelens_server.cli.output import JsonArray, print_json, write_module
from lanelens_server.cli.status import InputError, complain
from lanelens_server.records import Record

_NO_PAIRS = (
    "No pairs found. Name two functions @src and @tgt, or pass --pair or --scalar BEFORE.ll."
)


@dataclass(frozen=True, slots=True)
class _Checked:
    """A file's findings, laid out where its lines are at hand."""

    printed: str
    records: list[Record]
    severities: Counter[Severity]
    coverage: Coverage | None
    """None for a file past the size limit."""


def _check_one(source: Input, *, form: str, colour: bool) -> _Checked:
    try:
        snapshot = source.load()
        findings = snapshot.findings()
        rows = snapshot.compare() if snapshot.settings.compare.require_proof else []
        coverage = Coverage.of(source, snapshot, findings, rows)
    except TooLargeError:
        snapshot, coverage = Snapshot("", source.settings), None
        findings = [_too_large(snapshot)] if is_enabled(FILE_SIZE, snapshot.settings) else []
    name, found = source.shown_name, []
    printed: list[str] = []
    for each in findings:
        if form == "json":
            place = source_record(source_at(snapshot, each.span.start), folder_of(snapshot))
            found.append(records.finding_record(name, each, place))
        elif form == "sarif":
            found.append(sarif.result(entry_of(snapshot, name, each)))
        else:
            printed += text.Printer(colour=colour).entry(entry_of(snapshot, name, each))
    severities = Counter(each.severity for each in findings)
    return _Checked("".join(f"{line}\n" for line in printed), found, severities, coverage)


def _too_large(snapshot: Snapshot) -> Finding:
    problem = Problem(Span(0, 1), TOO_LARGE)
    severity = severity_of(FILE_SIZE, problem, snapshot.settings)
    return Finding(FILE_SIZE.id, severity, problem.message, problem.span, Range(1, 1, 1, 2))


def check(options: argparse.Namespace) -> int:
    batch = Batch(*gather(options.paths, options), options.jobs)
    work = partial(_check_one, form=options.format, colour=text.wants_colour(options.color))
    found: list[Record] = []
    covered: list[Coverage] = []
    severities: Counter[Severity] = Counter()
    with batch.results(work) as results:
        for source, checked in results:
            sys.stdout.write(checked.printed)
            found += checked.records
            if checked.coverage:
                covered.append(checked.coverage)
                severities += checked.severities
            else:
                batch.report(f"{source.shown_name} is past the size limit, and is not checked")
    if options.format == "json":
        print_json(found)
    elif options.format == "sarif":
        print_json(sarif.log(found, is_complete=not batch.failed))
    elif covered:
        print(text.summary(severities, len(covered), sum(each.is_unjudged for each in covered)))
    return batch.status(is_faulty=report_missing_proofs(covered) or Severity.ERROR in severities)


@dataclass(frozen=True, slots=True)
class _Compared:
    rows: list[tuple[Comparison, Record | None]]
    """Each with its source place."""
    is_at_source: bool
    coverage: Coverage


def _compare_one(source: Input, function: str | None) -> _Compared:
    snapshot = source.load()
    if snapshot.refusal:
        raise InputError(f"{source.shown_name}: {snapshot.refusal.problem.message}")
    name = function and plain(canonical(function) if function[0] == "@" else f"@{function}")
    rows = snapshot.compare(function=name)
    if name and not rows:
        rows = [row for row in snapshot.compare() if plain(f"@{row.scalar}") == name]
    # A broken header hides its pair, and only LLVM can vouch for what was proved.
    asks_llvm = snapshot.settings.compare.require_proof or not (rows or function)
    findings = snapshot.findings() if asks_llvm and not source.command else []
    places = (source_at(snapshot, row.span.start) if row.span else None for row in rows)
    return _Compared(
        [
            (row, source_record(at, folder_of(snapshot)))
            for row, at in zip(rows, places, strict=True)
        ],
        snapshot.settings.compare.at_source,
        Coverage.of(source, snapshot, findings, rows),
    )


def compare(options: argparse.Namespace) -> int:
    batch = Batch(*gather(options.paths, options), options.jobs, is_slow=bool(options.compiler))
    array, is_faulty = JsonArray(), False
    covered: list[Coverage] = []
    verdicts: Counter[str] = Counter()
    with batch.results(partial(_compare_one, function=options.function)) as results:
        for source, compared in results:
            name = source.shown_name
            covered.append(compared.coverage)
            if invalidity := compared.coverage.invalidity:
                complain(f"{name}:{invalidity}")
                is_faulty = True
            for row, place in compared.rows:
                verdicts[row.verdict] += 1
                is_faulty |= row.verdict == "mismatch" or row.is_broken
                if options.format == "json":
                    array.extend([records.comparison_record(name, row, place)])
                else:
                    at_source = place and compared.is_at_source
                    where = (
                        "{path}:{line}:{column}".format(**place) if at_source and place else name
                    )
                    print(*text.comparison(where, row), sep="\n")
                title = f"{Path(name).stem}.{row.vector}"
                if options.reproducer and row.reproducer:
                    _write_witness(batch, options.reproducer, title, row.reproducer, ".ll")
                if options.c_test and row.c_test:
                    _write_witness(batch, options.c_test, title, row.c_test, ".c")
    if options.format == "json":
        array.close()
    elif verdicts.total() > 1:
        print(f"{text.verdict_totals(verdicts)}.")
    if not verdicts and not batch.failed:
        if options.function:
            raise RequestError(f"no pair has the function '{options.function}'")
        if options.format == "text":
            print(_NO_PAIRS)
    return batch.status(is_faulty=report_missing_proofs(covered) or is_faulty)


def _write_witness(batch: Batch[Input], folder: Path, title: str, text: str, suffix: str) -> None:
    try:
        path = write_module(folder, title, text, suffix)
    except InputError as error:
        batch.report(str(error))
    else:
        print(f"lanelens: wrote {path}", file=sys.stderr)
